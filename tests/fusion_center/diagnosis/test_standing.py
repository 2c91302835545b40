"""Findings that stand between searches, against a search at every window."""

from unittest.mock import patch

import pytest

from fusion_center.diagnosis.locator import Locator
from fusion_center.diagnosis.monitor import Monitor
from lamella.workflows.trials import Trials
from simulator.conditions import FIELD
from simulator.scenario import Scenario
from tests.support.structures import SEED

FIRST, SECOND, STEADY = "B1-C2", "A0-B1", 76


@pytest.fixture(scope="module")
def windows(tower_bundle):
    trials, made = Trials(tower_bundle, FIELD, SEED), []
    for window in trials.follow(Scenario({FIRST: 0.5}), STEADY + 3):
        made.append(window)
        if len(made) == STEADY:
            trials.simulation.scenario = Scenario({FIRST: 0.5, SECOND: 0.3})
    return made


def fed(monitor, windows):
    for gateway, decision in (pair for window in windows for pair in window):
        monitor.add(gateway, decision, decision.time_s)
    return monitor


def searched(bundle, windows):
    with patch("fusion_center.diagnosis.standing.is_steady", return_value=False):
        return fed(Monitor(bundle), windows).assess()


def test_steady_damage_is_seldom_searched_for_and_a_rebuilt_monitor_agrees(tower_bundle, windows):
    monitor = fed(Monitor(tower_bundle), windows[:56])
    with patch.object(Locator, "locate", autospec=True, side_effect=Locator.locate) as locate:
        said = {end: fed(monitor, windows[end - 1 : end]).assess() for end in range(57, STEADY + 1)}
    assert locate.call_count < len(said) / 3
    for end in list(said)[::6]:
        assert said[end] == fed(Monitor(tower_bundle), windows[:end]).assess()
        (stands,), (fresh,) = said[end].findings, searched(tower_bundle, windows[:end]).findings
        assert (stands.member, stands.grade, stands.windows) == (fresh.member, fresh.grade, fresh.windows)
        assert stands.loss == pytest.approx(fresh.loss, abs=0.02)
    assert monitor.explain(FIRST).finding == said[STEADY].findings[0]


def test_a_late_window_goes_into_the_search(tower_bundle, windows):
    monitor = fed(Monitor(tower_bundle), windows[10:STEADY])
    monitor.assess()
    assert fed(monitor, windows[:10]).assess() == fed(Monitor(tower_bundle), windows[:STEADY]).assess()


def test_a_second_member_is_found_no_later(tower_bundle, windows):
    monitor = fed(Monitor(tower_bundle), windows[:STEADY])
    monitor.assess()
    for end in range(STEADY + 1, len(windows) + 1):
        said = fed(monitor, windows[end - 1 : end]).assess()
        assert said == searched(tower_bundle, windows[:end])
    assert {finding.member for finding in said.findings} == {FIRST, SECOND}
