"""The three methods side by side, and the one grade that is reported."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fusion_center.grading import fuzzy, matter_element
from fusion_center.grading.learning import example_network
from fusion_center.grading.network import Network
from fusion_center.grading.tables import (
    INDEX_EDGES,
    PAPER_EDGES,
    PAPER_WEIGHTS,
    SEVERE,
    TIE,
    UNKNOWN,
    Placed,
    interval,
    place,
    strongest,
)
from fusion_center.grading.weights import Weights, shares
from shared.arrays import Flags, Floats, Integers
from shared.site import GradingMethod

LATTICE = 4  # cells to a grade


@dataclass(frozen=True)
class Graded:
    """One row a member. Grades are places in `GRADES`; an unknown member's numbers are NaN."""

    grade: Integers  # the reported one
    fuzzy_grade: Integers
    memberships: Floats  # (members, 4)
    fuzzy_index: Floats
    matter_element_grade: Integers
    correlations: Floats  # (members, 4)
    fnn_grade: Integers
    fnn_index: Floats
    readings: Floats  # (members, indicators), as given
    present: Flags  # (members, indicators)
    own_grades: Integers  # (members, indicators)
    shares: Floats  # (members, indicators)
    edges: Floats  # (members, indicators, 5)

    @property
    def disagree(self) -> Flags:
        """Whether any method's own grade differs from the reported one."""
        methods = np.stack([self.fuzzy_grade, self.matter_element_grade, self.fnn_grade])
        return np.asarray((methods != self.grade).any(axis=0))


def grade(
    readings: ArrayLike,
    tables: ArrayLike = PAPER_EDGES,
    weights: Weights = PAPER_WEIGHTS,
    network: Network | None = None,
) -> Graded:
    """Grade `readings` (members, indicators), NaN where absent, by `tables` ([members,] indicators, 5).

    Readings are in their table's units. The paper's indicators are deflection (mm), strain (m/m), svm (the
    share of stiffness lost) and curvature (a relative change). `weights` say how much each counts. Without a
    `network`, the worked example's is trained on first use.

        grade([[9.17, 0.0018, 0.5, 0.38]]).grade  # places in GRADES, one a member
    """
    placed = place(readings, tables)
    share = shares(weights, placed.present)
    memberships = fuzzy.memberships(placed, share)
    fuzzy_index = fuzzy.index(memberships)
    correlations = matter_element.correlations(placed, share)
    fnn_index = (network or example_network(len(share))).answer(placed)
    grades = strongest(memberships), strongest(correlations), interval(fnn_index, INDEX_EDGES)
    unknown = np.flatnonzero(~placed.present.any(axis=0))
    for method in grades:
        method[unknown] = UNKNOWN
    for numbers in (memberships, fuzzy_index, correlations, fnn_index):
        numbers[..., unknown] = np.nan
    return Graded(
        grade=_reported(placed, share),
        fuzzy_grade=grades[0],
        memberships=memberships.T,
        fuzzy_index=fuzzy_index,
        matter_element_grade=grades[1],
        correlations=correlations.T,
        fnn_grade=grades[2],
        fnn_index=fnn_index,
        readings=np.array(readings, dtype=float, ndmin=2),
        present=placed.present.T,
        own_grades=np.where(placed.present, placed.grades, UNKNOWN).T,
        shares=share.T,
        edges=np.broadcast_to(placed.edges, (len(placed.edges), *share.shape)).T,
    )


def grade_by(
    method: GradingMethod, readings: Floats, table: Floats, weights: Weights, network: Network | None = None
) -> int:
    """One member's reported grade by a chosen method, made safe.

    A method's own grade may improve as a reading worsens, so it is taken at its worst over all milder
    readings, on a lattice; and it is at most one step below the worst reading.
    """
    placed = place(readings, table)
    if method == "median" or not placed.present.any():
        return int(_reported(placed, shares(weights, placed.present))[0])
    cells = LATTICE if placed.present.sum() < 4 else LATTICE // 2
    starts = np.arange(0, SEVERE + 1, 1 / cells)
    axes = [
        np.interp(starts[starts <= position + TIE] + 0.5 / cells, range(SEVERE + 2), edges)
        if present
        else [np.nan]
        for position, present, edges in zip(placed.positions[:, 0], placed.present[:, 0], table, strict=True)
    ]
    milder = grade(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes)), table, weights, network)
    return int(max(getattr(milder, f"{method}_grade").max(), placed.grades.max() - 1))


def _reported(placed: Placed, share: Floats) -> Integers:
    """The worst grade that half the weight reaches, and at most one step below the worst reading.

    A reading's membership of "at least this grade" is 0.5 on the edge, and 0 or 1 a quarter of an interval
    away. Nothing here falls as a reading rises, which none of the paper's methods can promise.
    """
    reaches = 2 * placed.positions - (2 * np.arange(1, SEVERE + 1)[:, None, None] - 0.5)
    reaches.clip(0, 1, out=reaches)
    median = (np.einsum("gim,im->gm", reaches, share) >= 0.5 - TIE).sum(axis=0, dtype=np.int8)
    return np.where(placed.present.any(axis=0), np.maximum(median, placed.grades.max(axis=0) - 1), UNKNOWN)
