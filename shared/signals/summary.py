"""A window's spectrum, boiled down to what its modes are learned and tracked from."""

from collections.abc import Sequence

import numpy as np

from shared.arrays import Complexes, Floats
from shared.signals.curvature import Line

STEPS = 2048  # geometric steps from the lowest bin to the highest; those finer than a bin merge
SHAPE_VALUES = 2560  # with the power, a summary stays under 8 KB
PAIRS = np.triu_indices(3)
SQUARE = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])  # where each entry of a 3 x 3 matrix is among PAIRS


class Summariser:
    """A summary holds the power of all channels together in fine cells, then, in coarser bands, the
    covariances between the three sensors of each line. It is float16, and free of the shaking's level.
    """

    def __init__(self, samples: int, rate_hz: float, lines: Sequence[Line] = ()) -> None:
        self.bin_hz = rate_hz / samples
        edges = np.unique(np.geomspace(1, samples // 2 + 1, STEPS).round().astype(int))
        self._starts, self._widths = edges[:-1], np.diff(edges)
        self.hz: Floats = (edges[:-1] + edges[1:] - 1) / 2 * self.bin_hz  # of each cell

        self._triples = np.array([triple for line in lines for triple in line.triples], int).reshape(-1, 3)
        sizes = [len(line.triples) for line in lines]
        self.owners: Floats = np.repeat(np.eye(len(lines)), sizes, axis=0)
        self.weights: Floats = self.owners @ np.reshape([line.weights for line in lines], (-1, 3))
        bands = min(len(self.hz), SHAPE_VALUES // (6 * max(1, len(self._triples))))
        self._band_cells = np.linspace(0, len(self.hz), bands, endpoint=False).astype(int)
        self._band_hz = np.add.reduceat(self.hz, self._band_cells) / np.diff(
            [*self._band_cells, len(self.hz)]
        )
        self.size = len(self.hz) + bands * 6 * len(self._triples)

    def summarise(self, spectrum: Complexes) -> Floats:
        """From a window's (channels, bins), or from transfer functions as (inputs, channels, bins)."""
        # Seen as real numbers, the real part of a cross-spectrum is a plain product.
        parts = np.ascontiguousarray(spectrum, np.complex128).view(np.float64)
        parts = parts.reshape(-1, *parts.shape[-2:])
        power = np.add.reduceat(np.einsum("icb,icb->b", parts, parts), 2 * self._starts)
        density = power / self._widths
        amplitudes = np.sqrt(density / max(density.max(), 1e-300)) * 1024  # mid-range for float16
        pairs = zip(self._triples[:, PAIRS[0]].flat, self._triples[:, PAIRS[1]].flat, strict=True)
        starts = 2 * self._starts[self._band_cells]
        cross = [np.add.reduceat(np.einsum("ib,ib->b", parts[:, i], parts[:, j]), starts) for i, j in pairs]
        totals = np.add.reduceat(power, self._band_cells).clip(1e-300)
        shares = np.reshape(cross, (-1, len(starts))) / totals
        return np.concatenate([amplitudes, shares.ravel()]).astype(np.float16)

    def power(self, summaries: Floats) -> Floats:
        """Spectral density in each cell, as (..., cells)."""
        density: Floats = summaries[..., : len(self.hz)].astype(np.float64) ** 2 + 1e-12
        return density

    def bridged(self, summaries: Floats, low: int, high: int) -> Floats:
        """With the power between two cells replaced by a slope from the one to the other."""
        bridged = summaries.copy()
        ends = np.sqrt(self.power(summaries)[..., [low, high]])
        bridged[..., low : high + 1] = np.geomspace(ends[..., 0], ends[..., 1], high + 1 - low, axis=-1)
        return bridged

    def covariances(self, summary: Floats, hz: Floats, half_widths: Floats) -> Floats:
        """The lines' covariances across each resonance, as (modes, triples, 3, 3), in shares of its power."""
        totals = np.add.reduceat(self.power(summary) * self._widths, self._band_cells)
        spacing = np.interp(hz, self._band_hz[1:], np.diff(self._band_hz))
        reach = np.maximum(2 * half_widths * hz, 1.5 * spacing)
        weights = totals * (1 - np.abs(self._band_hz - hz[:, None]) / reach[:, None]).clip(0)
        shares = summary[len(self.hz) :].astype(np.float64).reshape(-1, len(totals))
        upper = weights @ shares.T / weights.sum(axis=1, keepdims=True).clip(1e-300)
        square: Floats = upper.reshape(len(hz), len(self._triples), 6)[..., SQUARE]
        return square
