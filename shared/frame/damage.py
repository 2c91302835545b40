"""What a loss means at a member's end that is drawn rigid, and at a support that is drawn fixed.

Neither has a stiffness of its own to lose, so each is given a spring: the greater the loss, the softer.
"""

import numpy as np
from scipy import sparse

from shared.frame.assembly import Frame

HALF_SOFT = 0.3  # a fixed support's spring at a loss of a half, over the stiffness of the members there
LEAST_LEFT = 1e-6  # of its stiffness, so that a total loss leaves the frame solvable
_SLIPPING = np.array([0, 3, 4, 5])  # a loose end slips along the member, and turns


class LooseEnd:
    """With its far end held, the member keeps `1 - loss` of its stiffness against a pull or a turn here."""

    def __init__(self, frame: Frame, name: str) -> None:
        member, end = frame.member_ends[name]
        segment, stations = frame.beams.outer[member, end], frame.mesh.stations[member]
        self._shorter = 1 / np.diff(stations)[-end]  # the end's segment is so much stiffer than the member
        strained = frame.beams.local[segment, 6 * end + _SLIPPING]
        strained = strained[strained.any(axis=1)]
        weights = sparse.lil_array((frame.strains.shape[1], len(strained)))
        own = np.flatnonzero(frame.kept // 6 == segment)
        weights[own] = (strained.T / np.linalg.norm(strained, axis=1))[frame.kept[own] % 6]
        self.weights = weights.tocsc()  # orthonormal mixtures of the frame's columns, which the slip relieves

    def lost(self, loss: float) -> float:
        return float(self._shorter * loss / (self._shorter * loss + max(1 - loss, LEAST_LEFT)))


def soft_share(loss: float) -> float:
    """The spring under a fixed support, as `Structure.soft` takes it."""
    return HALF_SOFT * max(1 - loss, LEAST_LEFT) / loss
