"""What a gateway tells beside its decisions: events, their samples, and its modes. Each gets a `Receipt`."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from shared.arrays import Floats
from shared.protocol import topics
from shared.protocol.decision import Label, Message
from shared.site import Alerting

MOST_MODES = 64
MOST_SHAPE = 128  # channels
SHAPE_PEAK = 127
SOON_SAMPLES = 2**14  # the first modes after a strong event come from so many, as somebody waits for them
UNFINISHED_S = 60.0  # shaking that was not seen to end is taken to go on for so long

Time = Annotated[float, Field(ge=-1e11, le=1e11)]
Size = Annotated[float, Field(ge=0, le=1e18)]
Rate = Annotated[float, Field(ge=1e-3, le=1e7)]


class Bulletin(Message):
    """Its kind, its gateway and `start_s` identify it. One that says more may follow, under a new ticket."""

    ticket: Label = "-"  # which the receipt names
    start_s: Time  # by the gateway's clock
    duration_s: float = Field(ge=0, le=86400)
    age_s: Size | None = None  # from `start_s` to this sending; None after a reboot, and in a replay
    replay: bool = False


class ChannelPeak(Message):
    channel: Label
    m_s2: Size  # from its level before the event. If it clipped, the truth is higher
    m_s: Size
    clipped: bool = False


class EventReport(Bulletin):
    peaks: tuple[ChannelPeak, ...] = Field(min_length=1)  # of each channel that measured anything
    over: bool = True  # False while the shaking goes on, and for good if the power failed during it

    @property
    def shaken_s(self) -> float:
        """For how long from its start a window is no evidence of the structure after it."""
        return self.duration_s + (0 if self.over else UNFINISHED_S)

    def is_strong(self, levels: Alerting) -> bool:
        return any(
            peak.clipped or peak.m_s2 >= levels.event_m_s2 or 1000 * peak.m_s >= levels.event_mm_s
            for peak in self.peaks
        )


class EventSamples(Bulletin):
    """From before an event until after it, as the sensors gave them."""

    lead_s: Size  # from the first sample to `start_s`
    rate_hz: Rate
    channels: tuple[Label, ...] = Field(min_length=1)
    samples: bytes = Field(min_length=8)  # (channels, samples), little-endian float32; NaN where missing

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.samples) % (4 * len(self.channels)):
            raise ValueError("its samples do not fit its channels")
        return self

    @property
    def rows(self) -> Floats:
        return np.frombuffer(self.samples, "<f4").reshape(len(self.channels), -1)


class ReportedMode(Message):
    frequency_hz: Rate
    frequency_std_hz: Size
    damping: float = Field(ge=-1, le=1)
    shape: bytes = Field(min_length=1, max_length=MOST_SHAPE)  # a signed byte for each channel

    @property
    def amplitudes(self) -> Floats:
        return np.frombuffer(self.shape, np.int8) / SHAPE_PEAK


class ModesReport(Bulletin):
    """The modes that a gateway found in about an hour."""

    temperature_c: float | None = None
    modes: tuple[ReportedMode, ...] = Field((), max_length=MOST_MODES)

    @model_validator(mode="after")
    def _has_one_layout(self) -> Self:
        if len({len(mode.shape) for mode in self.modes}) > 1 or not all(any(m.shape) for m in self.modes):
            raise ValueError("its shapes differ in length, or one is empty")
        return self


class Receipt(Message):
    """The hub has committed these bulletins."""

    tickets: tuple[Label, ...]


BULLETINS: dict[topics.Up, type[Bulletin]] = {
    "event": EventReport,
    "modes": ModesReport,
    "samples": EventSamples,
}
