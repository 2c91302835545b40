"""What the SVMs' scores would be under every cause of change that training tried, at every size."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from shared.arrays import Floats

ATLAS = "hub/atlas.npz"
SIZES = np.array([0.1, 0.3, 0.45, 0.6, 0.75, 0.87, 0.95, 0.995])  # at which the frame is solved
LOSSES = np.append([0.01, 0.02, 0.03], np.linspace(0.04, 1, 49))  # the sizes that are told apart

# A part of the drawing that has lost stiffness, a fixed support that has given way, a bearing that has
# seized, or added load.
CauseKind = Literal["part", "support", "seized", "load"]


def at_size(values: Floats, size: float | Floats) -> Floats:
    """Interpolates values given at SIZES along their last axis."""
    weights = [np.interp(size, (0, *SIZES), row) for row in np.eye(len(SIZES) + 1)[1:]]
    return values @ np.array(weights, np.float32)


@dataclass(frozen=True)
class Atlas:
    names: np.ndarray  # (causes,) of parts; for a load, the side on which it lies, or nothing
    kinds: np.ndarray
    regions: np.ndarray
    odds: Floats  # of each cause before the evidence, where a watched member's are 1
    basis: Floats  # (gateways, scores, directions) makes an hour's scores independent and of unit variance
    noise: Floats  # (gateways,) the variance in each direction, as in `Residuals`
    lasting: Floats
    templates: Floats  # (gateways, causes, sizes, directions)
    stretches: Floats  # (causes, sizes)
    gauges: Floats  # (causes, sizes, gauges)
    tonnes: Floats  # (causes,) of a load of size 1
    kg_m2: Floats  # and over the roof that it covers; NaN where the frame has no roof
    distances_m: Floats  # (causes, accelerometers)


class Templates:
    """The atlas made ready for matching. The stretch, in percent, is a *witness* beside the gateways."""

    def __init__(self, atlas: Atlas) -> None:
        self.atlas = atlas
        self.knots = np.pad(atlas.templates, ((0, 1), (0, 0), (0, 0), (0, 0))).astype(np.float32)
        self.knots[-1, :, :, 0] = 100 * atlas.stretches
        self.between = at_size(np.eye(len(SIZES), dtype=np.float32), LOSSES)  # (sizes, LOSSES)
        grams = self.knots @ self.knots.swapaxes(2, 3)
        self.energies = (grams @ self.between * self.between).sum(axis=2)  # (witnesses, causes, LOSSES)
        self.ranks = np.append(atlas.basis.any(axis=1).sum(axis=1), 1)

    @cached_property
    def as_scores(self) -> Floats:
        """(gateways, directions, scores): what undoes `Atlas.basis`."""
        inverses: Floats = np.linalg.pinv(self.atlas.basis, 1e-5)
        return inverses

    @cached_property
    def breaks(self) -> Floats:
        """(gateways, directions, causes): the mean of the two greatest sizes."""
        breaks: Floats = self.knots[:-1, :, -2:].mean(axis=2).swapaxes(1, 2)
        return breaks

    def of(self, cause: int) -> Floats:
        """(witnesses, LOSSES, directions)"""
        templates: Floats = self.between.T @ self.knots[:, cause]
        return templates

    def products(self, vectors: Floats, losses: slice = slice(None)) -> Floats:
        """Of (witnesses, vectors, directions) with every template: (witnesses, vectors, causes, losses)."""
        witnesses, causes, sizes, directions = self.knots.shape
        flat = vectors.astype(np.float32) @ self.knots.reshape(witnesses, -1, directions).swapaxes(1, 2)
        return (flat.reshape(-1, sizes) @ self.between[:, losses]).reshape(
            witnesses, vectors.shape[1], causes, -1
        )
