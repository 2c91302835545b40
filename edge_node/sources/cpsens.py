"""Raw samples over MQTT in the CP-SENS format: binary `TOPIC/data`, described by JSON `TOPIC/metadata`."""

import struct
from typing import Literal, NamedTuple

import numpy as np
from pydantic import AliasPath, BaseModel, Field, field_validator

from edge_node.sources.channels import MappedChannel
from edge_node.sources.mqtt import MqttSettings, MqttSource
from edge_node.sources.packets import EXACT, Assembler
from shared.arrays import Floats
from shared.signals.blocks import Block
from shared.units import parse_unit

# Its own length, its version, seconds and nanoseconds; and from version 2 on, a sample counter.
HEADERS = {20: "HHQQ", 28: "HHQQQ"}
TYPES = {"float": "f4", "double": "f8"}


class Step(BaseModel):
    rate_hz: float | None = Field(None, validation_alias="Sampling", ge=1, le=1e6)


class Metadata(BaseModel):
    chain: tuple[Step, ...] = Field(validation_alias="Analysis chain")
    type: Literal["float", "double"] = Field(validation_alias=AliasPath("Data", "Type"))
    samples: int = Field(-1, validation_alias=AliasPath("Data", "Samples"))  # in a packet; -1 if it varies
    unit: str = Field("", validation_alias=AliasPath("Data", "Unit"), max_length=100)

    @field_validator("chain")
    @classmethod
    def _with_a_rate(cls, chain: tuple[Step, ...]) -> tuple[Step, ...]:
        if not (rated := tuple(step for step in chain if step.rate_hz)):
            raise ValueError("no step states its sampling")
        return rated

    @property
    def rate_hz(self) -> float:
        """What comes out of the chain: any step may have decimated."""
        return self.chain[-1].rate_hz or 0.0


class DataPacket(NamedTuple):
    position: float | None  # of its first sample, in samples; None if it has neither a counter nor a time
    counted: bool  # by the counter, which is exact, and not by the time
    values: Floats


def parse_data(payload: bytes, metadata: Metadata) -> DataPacket:
    """The time counts only where there is no counter, since some senders leave it zero."""
    order = "<" if payload[:1] != b"\0" else ">"  # a sender writes its own, and no header is 256 bytes long
    length = max(payload[:2], default=0)
    if not min(HEADERS) <= length <= len(payload) or all(payload[:2]):
        raise ValueError("no header")
    layout = HEADERS[max(size for size in HEADERS if size <= length)]
    _, _, seconds, nanoseconds, *counter = struct.unpack_from(order + layout, payload)
    values = np.frombuffer(payload[length:], order + TYPES[metadata.type])
    if not len(values) or metadata.samples not in (-1, len(values)):
        raise ValueError("not as its metadata says")
    position = counter[0] if counter else (seconds + nanoseconds / 1e9) * metadata.rate_hz or None
    if position and position >= 2**52:
        raise ValueError("no device has counted so far")
    with np.errstate(invalid="ignore"):
        return DataPacket(position, bool(counter), values.astype(float))


class CpSensSettings(MqttSettings):
    """A channel's topic is like `cpsens/DAQ/MODULE/1/acc/raw`. All must share one sample counter."""

    kind: Literal["cpsens"] = "cpsens"

    def open(self) -> "CpSens":
        return CpSens(self).start()


class CpSens(MqttSource):
    patience_s = 60.0

    def __init__(self, settings: CpSensSettings) -> None:
        topics = [f"{topic}/{leaf}" for leaf in ("metadata", "data") for topic in settings.channels]
        super().__init__("CP-SENS", settings.broker, topics)
        self._channels = settings.channels
        self._metadata: dict[str, Metadata] = {}
        self._assembler: Assembler | None = None
        self._received = 0  # samples in packets that have neither a counter nor a time

    def accept(self, topic: str, payload: bytes, arrived_s: float) -> None:
        channel, _, leaf = topic.rpartition("/")
        if leaf == "metadata":
            self._describe(channel, Metadata.model_validate_json(payload))
            return
        metadata = self._metadata.get(channel)
        if metadata is None or self._assembler is None:
            self.ailing[channel] = f"nothing has come on {channel}/metadata: have its sender retain that"
        elif metadata.rate_hz != self._assembler.clock.stated_hz:
            self.ailing[channel] = f"{channel} runs at {metadata.rate_hz:g} Hz: give all channels one rate"
        else:
            self.ailing.pop(channel, None)
            position, counted, values = parse_data(payload, metadata)
            if position is None and len(self._channels) > 1:
                self.ailing[channel] = f"{channel} has no counter or time to align by: update its sender"
                return
            if position is None:
                position, self._received = self._received, self._received + len(values)
            self._assembler.slack = EXACT if counted else max(EXACT, len(values) / 5)
            values = _in_own_unit(values, metadata, self._channels[channel])
            self._assembler.add(channel, position, values, arrived_s)

    def take(self, now_s: float) -> list[Block]:
        return self._assembler.take(now_s) if self._assembler else []

    def _describe(self, channel: str, metadata: Metadata) -> None:
        self._metadata[channel] = metadata
        rates_hz = {known.rate_hz for known in self._metadata.values()}
        if self._assembler is None or self._assembler.clock.stated_hz not in rates_hz:
            self._assembler = Assembler(self._channels, metadata.rate_hz)


def _in_own_unit(values: Floats, metadata: Metadata, channel: MappedChannel) -> Floats:
    """An acceleration's unit is taken from the metadata, unless the settings name one."""
    unit = parse_unit(metadata.unit)
    with np.errstate(over="ignore"):
        return values * unit.factor if unit and unit.working == "m/s²" and not channel.unit else values
