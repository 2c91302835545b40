"""Samples on their way from a sensor or a file to the features."""

from dataclasses import dataclass, field

from shared.arrays import Floats
from shared.protocol.decision import SensorFault


@dataclass(frozen=True)
class Block:
    """Evenly spaced samples of channels on one clock, as a source or a file delivers them.

    Values are in m/s², strain (m/m), mm and °C where the unit is known. NaN marks a missing or invalid
    sample. After a gap, a block just starts later than the one before it ended.
    """

    channels: tuple[str, ...]
    samples: Floats  # (samples, channels)
    rate_hz: float  # the true rate where a clock has measured it, else the stated one
    start_s: float  # Unix time of the first sample, or seconds into a recording that carries no date
    nominal_hz: float | None = None  # the rate that the sensor was set to, where a clock measures rate_hz

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / self.rate_hz


@dataclass(frozen=True)
class Window:
    """One gateway's conditioned samples: what one decision is made from."""

    start_s: float
    samples: Floats  # (accelerometer channels, window_samples), at the site's rate, in the site's order
    gauges: dict[str, float] = field(default_factory=dict)  # the mean of each working slow gauge
    faults: tuple[SensorFault, ...] = ()
    # In `samples` a faulty channel is zeros, and a short gap or a lone spike holds stand-ins. Where there are
    # any, this is what the sensors really gave, with NaN for what they did not. It is for people to look at.
    measured: Floats | None = None
    # The largest share of stand-ins in a working channel. They are drawn from the window's own spectrum, so
    # its band covariances stay right on average, but their variance grows by about three times this share.
    filled: float = 0.0
