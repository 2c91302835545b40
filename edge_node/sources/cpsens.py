"""Raw samples over MQTT in the CP-SENS format: binary `TOPIC/data`, described by JSON `TOPIC/metadata`."""

import struct
from typing import Literal

import numpy as np
from pydantic import AliasPath, BaseModel, Field

from edge_node.sources.channels import MappedChannel
from edge_node.sources.mqtt import MqttSettings, MqttSource
from edge_node.sources.packets import Assembler
from shared.arrays import Floats
from shared.signals.blocks import Block
from shared.units import parse_unit

HEADER = struct.Struct("<HHQQQ")  # its own length, version, seconds, nanoseconds, sample counter
TYPES = {"float": "<f4", "double": "<f8"}


class Metadata(BaseModel):
    rate_hz: float = Field(validation_alias=AliasPath("Analysis chain", 0, "Sampling"), ge=1, le=1e6)
    type: Literal["float", "double"] = Field(validation_alias=AliasPath("Data", "Type"))
    samples: int = Field(-1, validation_alias=AliasPath("Data", "Samples"))  # in a packet; -1 if it varies
    unit: str = Field("", validation_alias=AliasPath("Data", "Unit"), max_length=100)


def parse_data(payload: bytes, metadata: Metadata) -> tuple[int, Floats]:
    """A packet's sample counter and samples. Its time is ignored: some senders leave it zero."""
    if len(payload) < HEADER.size:
        raise ValueError("no header")
    length, *_, counter = HEADER.unpack_from(payload)
    values = np.frombuffer(payload[length:], TYPES[metadata.type])
    if length < HEADER.size or not len(values) or metadata.samples not in (-1, len(values)):
        raise ValueError("not as its metadata says")
    if counter >= 2**52:
        raise ValueError("no device has counted so far")
    with np.errstate(invalid="ignore"):
        return counter, values.astype(float)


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
            counter, values = parse_data(payload, metadata)
            values = _in_own_unit(values, metadata, self._channels[channel])
            self._assembler.add(channel, counter, values, arrived_s)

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
