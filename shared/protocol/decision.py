"""What a gateway concludes from one window."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

FaultKind = Literal[
    "dead",
    "stuck",
    "clipped",
    "spiking",
    "non-finite",
    "gapped",
    "rescaled",
    "rotated",
    "wrong-rate",
    "silent",
    "noise",
    "duplicated",
    "swapped",
]
Label = Annotated[str, Field(min_length=1, max_length=200)]


class Message(BaseModel):
    """Anything that crosses the network or is stored: immutable, and free of NaN and infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class SensorFault(Message):
    channel: Label  # a channel ("a1.z"), a whole sensor ("a1"), or "*" for all of a gateway's
    kind: FaultKind


class Decision(Message):
    """One window, as one gateway sees it. Every change is measured from the baseline named in `model`."""

    model: Label  # Bundle.version: the models and the baseline
    time_s: float  # when the window began
    faults: tuple[SensorFault, ...] = ()
    # The SVMs' scores, region after region, as little-endian float16: 0 when healthy, with noise of about 1.
    # Empty where the model has no SVMs, there is no baseline yet, or no accelerometer works.
    scores: bytes = b""
    spread: float = Field(1.0, gt=0)  # their variance over the usual: more in a calm, a gust or with a fault
    # The logarithm of all frequencies together, then of each peak's, then the poles' (see `Poles.shifts`),
    # less what the temperature leads one to expect, as little-endian float16; NaN where there is none.
    shifts: bytes = b""
    spreads: bytes = b""  # the variance of each of the poles' shifts over the usual, as little-endian float16
    # The largest score or shift, over the size at which one window alone shows a change.
    # None where the vibration could not be judged.
    novelty: float | None = None
    resolution: float | None = None  # in decisions of model format 1: the smallest visible shift
    energy: float | None = None  # the mean square of what the SVMs were given
    band_db: bytes = b""  # each band's energy over the baseline's, low to high, as little-endian float16
    frequencies_hz: tuple[float | None, ...] = ()  # the baseline's modes; None where one was not found
    resonance_hz: float | None = Field(None, gt=0, lt=1e9)  # with no frame: a peak that the baseline lacks
    temperature_c: float | None = None
    beyond_c: float = 0.0  # how far the temperature lies outside the commissioned range
    gauges: dict[Label, float] = Field(default_factory=dict)  # changes, compensated for temperature
    curvature: tuple[float | None, ...] = ()  # modal curvature rate on each of the gateway's sensor lines
    sample: bytes = b""  # while commissioning: the window's features, from which a baseline is learned
    # A few times a day, with a frame: how many windows the hour had, then the mean of what the SVMs were
    # given before any grown loading was taken out, as little-endian float16. Loadings are learned from it.
    hour: bytes = b""
