"""Everything that is kept of a window: what a decision is made from, and a baseline learned from."""

import math
from dataclasses import dataclass

import numpy as np

from shared.arrays import Complexes, Floats
from shared.signals.blocks import Window
from shared.signals.curvature import lines
from shared.signals.features import band_covariances, flatten, packet_gains, spectrum_of, stretched, unflatten
from shared.signals.lags import lag_count, lagged_covariances
from shared.signals.stretch import outline, stretch_of
from shared.signals.summary import Summariser
from shared.signals.tones import MOST_RIDGES, without_tones
from shared.site import Site

PIECES = 32


@dataclass(frozen=True)
class Sample:
    time_s: float
    covariances: Complexes  # (bands, channels, channels)
    stretch: float  # by which the bands were moved; NaN where they were not
    burst: float  # the energy of the window's liveliest piece over its mean: high for an impact
    temperature_c: float  # NaN without a working thermometer
    gauges: Floats  # strain and deflection; NaN where at fault
    summary: Floats  # for the modes
    lagged: Floats  # (lags, channels, channels), for the poles; no lags with a frame or a faulty channel
    tones_hz: Floats  # those that were taken out; they are sent only with the lags

    def to_bytes(self) -> bytes:
        size = np.abs(self.covariances).max() + 1e-300  # keeps any unit within float32's range
        head = np.array([size, self.burst, self.stretch, self.temperature_c, *self.gauges], "<f8")
        body = flatten(self.covariances / size).astype("<f4")
        tones_hz = np.append(self.tones_hz, np.zeros(MOST_RIDGES))[: MOST_RIDGES * bool(len(self.lagged))]
        parts = head, body, self.summary.astype("<f2"), np.append(self.lagged, tones_hz).astype("<f4")
        return b"".join(part.tobytes() for part in parts)


class Sampler:
    """Makes one gateway's samples."""

    def __init__(self, site: Site, gateway: str) -> None:
        sampling = site.sampling
        self.channels = site.channels(gateway)
        self.gauges = tuple(s.name for s in site.gauges(gateway) if s.kind != "temperature")
        self.thermometers = tuple(s.name for s in site.gauges(gateway) if s.kind == "temperature")
        self.lines = lines(site, gateway)
        self.summariser = Summariser(sampling.window_samples, sampling.rate_hz, self.lines)
        # A frame's scores see all that the poles would.
        self._lags = 0 if site.members else lag_count(len(self.channels), sampling.window_samples)
        self._rate_hz = sampling.rate_hz
        self._gains = packet_gains(sampling.wavelet, sampling.level, sampling.window_samples)

    def missing(self, window: Window) -> tuple[int, ...]:
        """The rows of the accelerometer channels that are at fault."""
        named = {fault.channel for fault in window.faults}
        return tuple(row for row, channel in enumerate(self.channels) if {"*", channel} & named)

    def temperature_c(self, window: Window) -> float:
        read = [window.gauges[name] for name in self.thermometers if name in window.gauges]
        return sum(read) / len(read) if read else np.nan

    def readings(self, window: Window) -> Floats:
        return np.array([window.gauges.get(name, np.nan) for name in self.gauges])

    def outline(self, summaries: Floats) -> Floats:
        return outline(self.summariser.hz, np.log(self.summariser.power(summaries)))

    def of(self, window: Window, usual_outline: Floats | None = None) -> Sample:
        """Given the healthy outline, the bands follow the frequencies' common shift."""
        samples = np.array(window.samples, float)
        samples[list(self.missing(window))] = 0
        samples, tones = without_tones(samples - samples.mean(axis=1, keepdims=True))
        power = np.einsum("cs,cs->s", samples, samples)
        pieces = power[: len(power) // PIECES * PIECES].reshape(PIECES, -1).sum(axis=1)
        spectrum, gains, stretch = spectrum_of(samples), self._gains, math.nan
        summary = self.summariser.summarise(spectrum)
        if usual_outline is not None:
            stretch = stretch_of(self.outline(summary), usual_outline)
        if math.isfinite(stretch):
            gains = stretched(gains, stretch)
        return Sample(
            time_s=window.start_s,
            covariances=band_covariances(spectrum, gains),
            stretch=stretch,
            burst=float(pieces.max() / (pieces.mean() + 1e-300)),
            temperature_c=self.temperature_c(window),
            gauges=self.readings(window),
            summary=summary,
            lagged=lagged_covariances(samples, 0 if self.missing(window) else self._lags),
            tones_hz=tones * self._rate_hz,
        )

    def from_bytes(self, data: bytes, time_s: float) -> Sample:
        """Raises ValueError unless the data is one of this gateway's samples."""
        features = len(self._gains) * len(self.channels) ** 2
        rest = 4 * features + 2 * self.summariser.size
        unstretched = len(data) == 8 * (3 + len(self.gauges)) + rest  # format 1 had no stretch or lags
        if unstretched:
            data = data[:16] + np.array(np.nan, "<f8").tobytes() + data[16:]
        channels = len(self.channels)
        lags = self._lags if len(data) > 8 * (4 + len(self.gauges)) + rest else 0
        layout = [
            ("head", "<f8", 4 + len(self.gauges)),
            ("body", "<f4", features),
            ("summary", "<f2", self.summariser.size),
            ("lagged", "<f4", lags * channels**2),
            ("tones_hz", "<f4", MOST_RIDGES * bool(lags)),
        ]
        (record,) = np.frombuffer(data, np.dtype([(name, kind, (size,)) for name, kind, size in layout]))
        head, body, summary, lagged, tones_hz = record
        if not all(np.isfinite(part).all() for part in (head[:2], body, summary, lagged, tones_hz)):
            raise ValueError("a sample that is not finite")
        size, burst, stretch, temperature_c = head[:4].tolist()
        covariances = unflatten(body.astype(float), channels) * size
        lagged = lagged.reshape(lags, channels, channels)
        tones_hz = tones_hz[tones_hz > 0]
        return Sample(time_s, covariances, stretch, burst, temperature_c, head[4:], summary, lagged, tones_hz)
