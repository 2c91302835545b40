"""From a frame's transfer functions to the band covariances that its gateways would measure."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from shared.arrays import Complexes, Floats
from shared.frame.response import anti_alias
from shared.signals.features import flatten, packet_gains, stretched, unflatten
from shared.site import Site
from shared.units import G_M_S2

MOST_DROP = 0.3  # of the first frequency; further down the response is taken to be smooth
STRETCH_STEP = 0.0005
STEPS = 1.2  # frequencies to a resonance's half-width, which gives its power to within 0.2%


class Bands:
    """`hz` are just close enough for a resonance at each, and `gains` are each band's weights on them.

    A *density* is (frequencies, values): each gateway's cross-spectra, flattened side by side.
    """

    def __init__(self, site: Site, damping: float, first_hz: float) -> None:
        sampling = site.sampling
        bins = np.fft.rfftfreq(sampling.window_samples, 1 / sampling.rate_hz)
        steps = np.maximum(damping * bins / STEPS, (first_hz * (1 - MOST_DROP) - bins) / 4)
        steps = np.minimum(steps, bins[-1] / (2 << sampling.level)).clip(bins[1])
        places = np.append(0, np.cumsum(bins[1] / steps[1:]))
        self.hz = np.interp(np.linspace(0, places[-1], math.ceil(places[-1] - 1e-6) + 1), places, bins)

        # The response is taken as straight between them, so a weight gathers the gains of the bins around it.
        below, beyond = np.divmod(np.interp(bins, self.hz, range(len(self.hz))), 1)
        ends = np.tile(np.arange(len(bins)), 2), np.concatenate([below, below + 1]).clip(max=len(self.hz) - 1)
        self._gather = sparse.csr_array(
            (np.concatenate([1 - beyond, beyond]), (ends[0], ends[1].astype(int)))
        )
        self._packets = (
            packet_gains(sampling.wavelet, sampling.level, sampling.window_samples) * len(bins) * 2
        )
        self.filter: Floats = anti_alias(self.hz, sampling.rate_hz) ** 2
        self._stretched: dict[int, tuple[Floats, Floats]] = {}
        self.gains, self.white = self._weights(0.0)  # the latter of sensors' noise, which no filter shapes
        self.noise = (site.ambient.noise_ug_rthz * 1e-6 * G_M_S2) ** 2 * sampling.rate_hz / 2

        self.channels = [len(site.channels(gateway.name)) for gateway in site.gateways]
        self.rows = [slice(*pair) for pair in pairwise(np.cumsum([0, *self.channels]).tolist())]
        self._splits = np.cumsum(np.square(self.channels))[:-1]
        self._diagonal = np.concatenate([np.eye(count).ravel() for count in self.channels])

    def _weights(self, stretch: float) -> tuple[Floats, Floats]:
        """Those of bands that a gateway has moved by so much."""
        key = round(stretch / STRETCH_STEP)
        if key not in self._stretched:
            weights = stretched(self._packets, key * STRETCH_STEP) @ self._gather
            self._stretched[key] = weights * self.filter, weights.sum(axis=1)
        return self._stretched[key]

    def density(self, transfer: Complexes) -> Floats:
        """Of independent inputs of unit power, from (frequencies, channels, inputs)."""
        own = [transfer[:, rows] for rows in self.rows]
        return np.hstack([flatten((each @ each.conj().swapaxes(1, 2))[:, None]) for each in own])

    def crossed(self, left: Complexes, right: Complexes) -> Floats:
        """The density `left @ right` plus its conjugate transpose, from (..., frequencies, channels, n) and
        (..., frequencies, n, channels).
        """
        halves = [left[..., rows, :] @ right[..., rows] for rows in self.rows]
        whole = [(half + half.conj().swapaxes(-1, -2))[..., None, :, :] for half in halves]
        return np.concatenate([flatten(each) for each in whole], axis=-1)

    def power(self, density: Floats) -> float:
        return float(self.gains.sum(axis=0) @ density @ self._diagonal)

    def covariances(self, density: Floats, noise: float = 0.0) -> list[Complexes]:
        """Each gateway's (..., bands, channels, channels), from (..., frequencies, values)."""
        banded = self.gains @ density + noise * self.white[:, None] * self._diagonal
        return [
            unflatten(each.reshape(*each.shape[:-2], -1), count)
            for each, count in zip(np.split(banded, self._splits, axis=-1), self.channels, strict=True)
        ]

    def powers(self, densities: Floats, noise: float) -> Iterator[Floats]:
        """Each gateway's (..., frequencies), summed over its channels."""
        for own, count in zip(np.split(densities, self._splits, axis=-1), self.channels, strict=True):
            yield own[..., :: count + 1].sum(axis=-1) * self.filter + count * noise

    def moved(self, densities: Floats, noise: float, stretches: Floats) -> Iterator[Complexes]:
        """As `covariances` of (cases, frequencies, values), in bands moved by (gateways, cases)."""
        split = np.split(densities, self._splits, axis=-1)
        for own, count, moves in zip(split, self.channels, stretches, strict=True):
            gains, white = map(np.array, zip(*map(self._weights, moves.tolist()), strict=True))
            banded = gains @ own + noise * white[..., None] * np.eye(count).ravel()
            yield unflatten(banded.reshape(len(own), -1), count)
