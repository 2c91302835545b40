"""What a frame model predicts on average, worked out without drawing any samples."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.interpolate import make_interp_spline

from shared.arrays import Complexes, Floats
from shared.frame.outcome import Outcome
from shared.frame.response import anti_alias
from shared.frame.snow import snow_cover
from shared.frame.structure import Structure, gauge_row
from shared.frame.weakening import Weakening
from shared.signals.features import band_covariances, packet_gains
from shared.site import Sampling
from shared.units import G_M_S2

MOST_SNOW = 0.25  # the share of the dead load that is added at size 1
MOST_DROP = 0.3  # of the first frequency; further down the response is taken to be smooth
HALF_SOFT = 0.3  # a support's stiffness at size 0.5; see `Structure`
SIDES_DEG = (None, *range(0, 360, 45))


class Expectation:
    """A `shared.frame.outcome.FrameModel`. Covariances are a window's, at each of the shaking's `levels`."""

    def __init__(self, healthy: Structure, levels: Sequence[float] = (1.0,)) -> None:
        self.structure, self.site, self.levels = healthy, healthy.frame.site, np.array(levels)
        sampling = self.site.sampling
        self.hz, self._gains = _quadrature(sampling, self.site.ambient.damping, healthy.frequencies_hz[0])
        self._noise = (1e-6 * G_M_S2) ** 2 * sampling.rate_hz / 2 * self._gains.sum(axis=1)
        self._splits = np.cumsum([len(self.site.channels(each.name)) for each in self.site.gateways])[:-1]
        self.weakening = Weakening(healthy, self.hz)

        self._gauges = [sensor for sensor in self.site.sensors if sensor.kind in ("strain", "deflection")]
        rows = [gauge_row(healthy.frame, gauge) for gauge in self._gauges]
        self._gauge_rows = np.reshape(rows, (len(rows), len(healthy.free)))
        self._supports = [each.joint for each in self.site.supports if {"x", "y", "z"} & set(each.fixed)]
        self.rivals = [
            *(
                f"added load such as snow, {'spread evenly' if side is None else 'on one side'}"
                for side in SIDES_DEG
            ),
            *(f"a soft support at joint {joint}" for joint in self._supports),
        ]

    def healthy(self) -> Outcome:
        return self.outcome(self.weakening.transfer, self.structure.sag_m)

    def warmed(self) -> Outcome:
        return self.outcome(self.weakening.response.transfer(self.hz, self.site.ambient.damping, 0.997))

    def weakened(self, member: str, losses: Sequence[float]) -> list[Outcome]:
        pairs = zip(
            self.weakening.weakened(member, losses), self.weakening.sags_m(member, losses), strict=True
        )
        return [self.outcome(*pair) for pair in pairs]

    def rival(self, index: int, sizes: Sequence[float]) -> list[Outcome]:
        if index < len(SIDES_DEG):
            answers = self.weakening.loaded(
                MOST_SNOW * snow_cover(self.structure.frame, SIDES_DEG[index]), sizes
            )
        else:
            shares = [HALF_SOFT * (1 / size - 1) for size in sizes]
            answers = self.weakening.softened(self._supports[index - len(SIDES_DEG)], shares)
        return [self.outcome(each) for each in answers]

    def spectra(self, member: str, losses: Sequence[float], gateway: int) -> Iterator[Complexes]:
        bins = np.fft.rfftfreq(self.site.sampling.window_samples, 1 / self.site.sampling.rate_hz)
        for transfer in self.weakening.weakened(member, losses):
            yield make_interp_spline(self.hz, self._by_gateway(transfer)[gateway], k=1, axis=-1)(bins)

    def outcome(self, transfer: Complexes, sag_m: Floats | None = None) -> Outcome:
        powers = self.levels[:, None, None, None] ** 2
        readings = (
            () if sag_m is None else zip(self._gauges, (self._gauge_rows @ sag_m).tolist(), strict=True)
        )
        return Outcome(
            [
                self.noisy(powers * signal, self.site.ambient.noise_ug_rthz)
                for signal in self.signals(transfer)
            ],
            {gauge.name: reading for gauge, reading in readings},
        )

    def signals(self, transfer: Complexes) -> list[Complexes]:
        """Each gateway's covariances at the design level of shaking, free of noise."""
        return [band_covariances(each, self._gains) for each in self._by_gateway(transfer)]

    def noisy(self, signal: Complexes, noise_ug_rthz: float) -> Complexes:
        blurred: Complexes = signal + noise_ug_rthz**2 * self._noise[:, None, None] * np.eye(signal.shape[-1])
        return blurred

    def _by_gateway(self, transfer: Complexes) -> list[Complexes]:
        """Filtered, as (inputs, channels, frequencies)."""
        filtered = transfer * anti_alias(self.hz, self.site.sampling.rate_hz)[:, None, None]
        return np.split(filtered.T, self._splits, axis=1)


def _quadrature(sampling: Sampling, damping: float, first_hz: float) -> tuple[Floats, Floats]:
    """Frequencies just close enough for a resonance at each, and each band's weights on them.

    The response is taken as straight between them, so a weight gathers the gains of the bins around it.
    """
    bins = np.fft.rfftfreq(sampling.window_samples, 1 / sampling.rate_hz)
    lowest_hz = first_hz * (1 - MOST_DROP)
    steps = np.maximum(damping * bins / 1.5, (lowest_hz - bins) / 4)
    steps = np.minimum(steps, bins[-1] / (4 << sampling.level)).clip(bins[1])
    places = np.append(0, np.cumsum(bins[1] / steps[1:]))
    hz = np.interp(np.linspace(0, places[-1], math.ceil(places[-1] - 1e-6) + 1), places, bins)
    below, beyond = np.divmod(np.interp(bins, hz, range(len(hz))), 1)
    gains = (
        packet_gains(sampling.wavelet, sampling.level, sampling.window_samples).T * sampling.window_samples
    )
    weights = np.zeros((len(hz) + 1, gains.shape[1]), np.float32)
    np.add.at(weights, below.astype(int), gains * (1 - beyond[:, None]))
    np.add.at(weights, below.astype(int) + 1, gains * beyond[:, None])
    return hz, weights[:-1].T
