"""Grade tables, and readings placed in them.

A table gives each indicator five rising edges, which bound the four grades.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from shared.arrays import Flags, Floats, Integers
from shared.protocol.verdict import Grade
from shared.site import Indicator

INDICATORS: tuple[Indicator, ...] = get_args(Indicator)
GRADES: tuple[Grade, ...] = get_args(Grade)  # in arrays, a grade is its place here
SEVERE, UNKNOWN = GRADES.index("severe"), GRADES.index("unknown")

# The paper's Table 2 (deflection in mm), its weights, and its Table 3: the damage index of each grade.
PAPER_EDGES = np.array(
    [
        [0, 3, 8, 15, 30],
        [0, 0.001, 0.003, 0.008, 0.02],
        [0, 0.05, 0.1, 0.5, 1],
        [0, 0.1, 0.25, 0.6, 1],
    ]
)
PAPER_WEIGHTS = np.array([0.2, 0.25, 0.4, 0.15])
INDEX_EDGES = np.array([0, 0.1, 0.3, 0.6, 1])

TIE = 1e-9  # values this close are equal, so that rounding never picks the better grade


@dataclass(frozen=True)
class Placed:
    """Readings in their tables. Members run along the last axis, where numpy is fastest."""

    values: Floats  # (indicators, members): magnitudes held within the scale; its start where absent
    present: Flags  # (indicators, members)
    edges: Floats  # (5, indicators, members or 1)
    grades: Integers  # (indicators, members): each reading's own interval; 0 where absent

    @cached_property
    def positions(self) -> Floats:
        """Each reading on a scale common to all tables: 0 to 1 is intact, 3 to 4 severe; 0 where absent."""
        low, high = self.edges[:-1], self.edges[1:]
        passed = self.values - low
        passed /= high - low
        positions: Floats = passed.clip(0, 1, out=passed).sum(axis=0)
        return positions


def place(readings: ArrayLike, tables: ArrayLike) -> Placed:
    """Take readings (members, indicators) and tables ([members,] indicators, 5).

    An indicator is absent where its reading or its edges are NaN.
    """
    values = np.abs(np.array(readings, dtype=float, ndmin=2).T, order="C")
    edges = np.array(tables, dtype=float, ndmin=3).T.copy()
    if edges.shape[:2] != (len(INDEX_EDGES), len(values)) or (edges[1:] <= edges[:-1]).any():
        raise ValueError("a grade table needs five rising edges for each indicator")
    untabled = np.isnan(edges).any(axis=0)
    if untabled.any():
        edges[:, untabled] = INDEX_EDGES[:, None]
        values = np.where(untabled, np.nan, values)
    present = ~np.isnan(values)
    np.minimum(np.fmax(values, edges[0], out=values), edges[-1], out=values)
    return Placed(values, present, edges, interval(values, edges))


def scale(readings: ArrayLike, tables: ArrayLike) -> Floats:
    """Readings as the network takes them: (members, indicators) positions, NaN where absent."""
    placed = place(readings, tables)
    return np.where(placed.present, placed.positions, np.nan).T


def interval(values: Floats, edges: Floats) -> Integers:
    """The grade whose interval holds each value. An edge belongs to the worse grade."""
    grades = np.zeros(values.shape, np.int8)
    for edge in edges[1:-1] * (1 - TIE):
        grades += values >= edge
    return grades


def strongest(scores: Floats) -> Integers:
    """The grade with the highest of (4, members) scores. A tie goes to the worse grade."""
    leading = scores >= scores.max(axis=0) - TIE
    grades: Integers = (leading * np.arange(len(scores), dtype=np.int8)[:, None]).max(axis=0)
    return grades


def damage_index(values: ArrayLike, edges: ArrayLike) -> Floats:
    """Values carried from one row of five edges onto Table 3: a network's targets, from simulated losses."""
    return np.asarray(np.interp(np.asarray(values, float), np.asarray(edges, float), INDEX_EDGES))
