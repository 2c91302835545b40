"""A structure in one state of health, solved for what its sensors feel."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from shared.arrays import Floats
from shared.frame.response import STIFF_ABOVE, Response
from shared.frame.structure import Structure, gauge_row
from shared.site import Sensor
from simulator.weather import MEAN_C, STIFFENING_PER_C, stiffening

MIXED_BELOW = 1.5  # uneven heat changes the modes up to this many times the highest frequency sampled


class Solved:
    def __init__(
        self, structure: Structure, sensed: sparse.csr_array, gauges: Sequence[Sensor], top_hz: float
    ) -> None:
        self.structure, self._sensed = structure, sensed
        self._squares, self._shapes = structure.modes_below(STIFF_ABOVE * top_hz)
        self._mixed = int(np.searchsorted(self._squares, (2 * np.pi * MIXED_BELOW * top_hz) ** 2))
        self._gauge_rows = np.reshape([gauge_row(structure.frame, g) for g in gauges], (-1, sensed.shape[1]))
        self._sag, self._swell = self._gauge_rows @ structure.sag_m, self._gauge_rows @ structure.swell_m

    def response(self, pushes: Floats, ground: Floats | None = None) -> Response:
        """To each column of forces on the freedoms, with that column of `ground` motion, if any."""
        outputs, inputs = self._sensed @ self._shapes, self._shapes.T @ -pushes
        static = self._sensed @ self.structure.displace(-pushes) - outputs / self._squares @ inputs
        direct = np.zeros_like(static) if ground is None else self._sensed @ ground
        return Response(self._squares, outputs, inputs, static, direct)

    def warmed(self, response: Response, warmer_c: Floats) -> Response:
        """With each member that much warmer than the rest. The new modes are mixtures of the old."""
        if not warmer_c.any():
            return response
        strained, low = self._strained, slice(self._mixed)
        change = strained.T @ (self._softening(warmer_c)[:, None] * strained)
        squares, outputs, inputs = response.squares.copy(), response.outputs.copy(), response.inputs.copy()
        squares[low], mixtures = np.linalg.eigh(np.diag(squares[low]) + change)
        outputs[:, low], inputs[low] = outputs[:, low] @ mixtures, mixtures.T @ inputs[low]
        return replace(response, squares=squares, outputs=outputs, inputs=inputs)

    def gauges(self, steel_c: float, warmer_c: Floats) -> Floats:
        """The strains and deflections under dead load and heat."""
        values: Floats = self._sag / stiffening(steel_c) ** 2 + self._swell * (steel_c - MEAN_C)
        if warmer_c.any():
            structure, strains = self.structure, self.structure.strains
            shed_n = strains @ (self._softening(warmer_c) * (strains.T @ structure.sag_m))
            values += self._gauge_rows @ (structure.swelled_m(warmer_c) - structure.displace(shed_n))
        return values

    def _softening(self, warmer_c: Floats) -> Floats:
        """The change of stiffness of each column of the strains."""
        frame = self.structure.frame
        by_part = np.pad(2 * STIFFENING_PER_C * warmer_c, (0, len(frame.parts) - len(warmer_c)))
        by_column: Floats = by_part[frame.owners]
        return by_column

    @cached_property
    def _strained(self) -> Floats:
        return np.asarray(self.structure.strains.T @ self._shapes[:, : self._mixed])
