"""Causes that look alike share the probability, and `evaluate` holds a finding to its word."""

from types import SimpleNamespace

import numpy as np
import pytest

from fusion_center.diagnosis.atlas import LOSSES
from fusion_center.diagnosis.chances import Chances, places_of, signature_variance
from lamella.workflows.evaluate import Trial
from shared.protocol.verdict import Assessment, Finding
from tests.support.buildings import everything

MEMBER, START, END, OTHER = NAMES = "A3-B3", "A3-B3@A3", "A3-B3@B3", "A1-B1"
ATLAS = SimpleNamespace(names=np.array(NAMES), kinds=np.array(["part"] * 4), odds=np.ones(4))
PLACES = places_of(everything(), ATLAS)


def chances(apart, energy, unexplained=0.0):
    """Each cause's signature differs from the change by a share of its size."""
    costs = energy * (np.square(apart)[:, None] + (LOSSES - 0.5) ** 2)
    located = SimpleNamespace(costs=costs, gains=np.array([energy]))
    return Chances(located, ATLAS, PLACES, signature_variance(unexplained))


@pytest.mark.parametrize("energy", [300, 3e4])
def test_however_long_it_is_watched_like_ends_leave_the_member_named_with_both_beside_it(energy):
    weighed = chances([0.07, 0, 0.05, 0.8], energy)
    first, second = weighed.ranked().values()
    assert (first.member, second.member) == (MEMBER, OTHER)
    assert 0.95 < first.confidence <= 1 - second.confidence
    assert {end.member: 0.2 < end.confidence < 0.5 for end in weighed.ends(0)} == {START: True, END: True}


def test_an_end_that_looks_like_nothing_else_is_named_itself():
    first, *_ = chances([0.5, 0.5, 0, 0.8], 1000).ranked().values()
    assert (first.member, first.confidence > 0.9) == (END, True)


def test_a_poor_frame_is_less_sure_between_like_members():
    good, poor = (chances([0, 0.8, 0.8, 0.2], 1000, share).causes[0] for share in (0.005, 0.1))
    assert 0.5 < poor < 0.75 < 0.85 < good


@pytest.mark.parametrize(
    ("damaged", "named", "found", "exact"),
    [
        (END, END, True, True),
        (END, MEMBER, True, False),
        (END, START, False, False),
        (MEMBER, END, False, False),
    ],
)
def test_a_member_counts_for_its_connection_but_a_wrong_end_is_wrong(damaged, named, found, exact):
    finding = Finding(member=named, loss=0.9, confidence=0.95, grade="severe")
    trial = Trial({damaged: 0.9}, Assessment(time_s=0, state="damaged", findings=(finding,)))
    assert (trial.found, trial.first, trial.confident, trial.exact) == (found, found, [found], exact)
    assert trial.mistaken == ([] if found else [named])


def test_a_connection_is_intact_only_if_its_member_is():
    finding = Finding(member=MEMBER, loss=0.5, confidence=0.95, grade="moderate")
    said = Assessment(time_s=0, state="damaged", findings=(finding,), unknown=(OTHER,))
    assert [*said.grades([END, "A1-B1@A1", "A2-B2@A2"]).values()] == ["unknown", "unknown", "intact"]
