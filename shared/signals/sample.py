"""Everything that is kept of a window: what a decision is made from, and a baseline learned from."""

from dataclasses import dataclass

import numpy as np

from shared.arrays import Complexes, Floats
from shared.signals.blocks import Window
from shared.signals.curvature import lines
from shared.signals.features import band_covariances, flatten, packet_gains, spectrum_of, unflatten
from shared.signals.summary import Summariser
from shared.site import Site

STRETCHES = 32


@dataclass(frozen=True)
class Sample:
    time_s: float
    covariances: Complexes  # (bands, channels, channels)
    burst: float  # the energy of the window's liveliest stretch over its mean: high for an impact
    temperature_c: float  # NaN without a working thermometer
    gauges: Floats  # strain and deflection; NaN where at fault
    summary: Floats  # for the modes

    def to_bytes(self) -> bytes:
        size = np.abs(self.covariances).max() + 1e-300  # keeps any unit within float32's range
        head = np.array([size, self.burst, self.temperature_c, *self.gauges], "<f8")
        body = flatten(self.covariances / size).astype("<f4")
        return head.tobytes() + body.tobytes() + self.summary.astype("<f2").tobytes()


class Sampler:
    """Makes one gateway's samples."""

    def __init__(self, site: Site, gateway: str) -> None:
        sampling = site.sampling
        self.channels = site.channels(gateway)
        self.gauges = tuple(s.name for s in site.gauges(gateway) if s.kind != "temperature")
        self.thermometers = tuple(s.name for s in site.gauges(gateway) if s.kind == "temperature")
        self.lines = lines(site, gateway)
        self.summariser = Summariser(sampling.window_samples, sampling.rate_hz, self.lines)
        self._gains = packet_gains(sampling.wavelet, sampling.level, sampling.window_samples)

    def shaken(self, window: Window) -> bool:
        """Whether every accelerometer worked."""
        return all(fault.channel in (*self.gauges, *self.thermometers) for fault in window.faults)

    def temperature_c(self, window: Window) -> float:
        read = [window.gauges[name] for name in self.thermometers if name in window.gauges]
        return sum(read) / len(read) if read else np.nan

    def readings(self, window: Window) -> Floats:
        return np.array([window.gauges.get(name, np.nan) for name in self.gauges])

    def of(self, window: Window) -> Sample:
        centred = window.samples - window.samples.mean(axis=1, keepdims=True)
        power = np.einsum("cs,cs->s", centred, centred)
        stretches = power[: len(power) // STRETCHES * STRETCHES].reshape(STRETCHES, -1).sum(axis=1)
        spectrum = spectrum_of(window.samples)
        return Sample(
            time_s=window.start_s,
            covariances=band_covariances(spectrum, self._gains),
            burst=float(stretches.max() / (stretches.mean() + 1e-300)),
            temperature_c=self.temperature_c(window),
            gauges=self.readings(window),
            summary=self.summariser.summarise(spectrum),
        )

    def from_bytes(self, data: bytes, time_s: float) -> Sample:
        """Raises ValueError unless the data is one of this gateway's samples."""
        features = len(self._gains) * len(self.channels) ** 2
        layout = [
            ("head", "<f8", 3 + len(self.gauges)),
            ("body", "<f4", features),
            ("summary", "<f2", self.summariser.size),
        ]
        (record,) = np.frombuffer(data, np.dtype([(name, kind, (size,)) for name, kind, size in layout]))
        head, body, summary = record
        if not all(np.isfinite(part).all() for part in (head[:2], body, summary)):
            raise ValueError("a sample that is not finite")
        covariances = unflatten(body.astype(float), len(self.channels)) * head[0]
        return Sample(time_s, covariances, float(head[1]), float(head[2]), head[3:], summary)
