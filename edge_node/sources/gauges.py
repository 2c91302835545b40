"""Slow gauges (strain, deflection, temperature), which give one reading at a time: over MQTT or IIO."""

import json
import math
import re
import time
from typing import Any, Literal

import numpy as np
from pydantic import Field

from edge_node.sources.channels import MappedChannel, convert
from edge_node.sources.iio_device import Device, IioDeviceSettings
from edge_node.sources.live import LiveSource, Stream
from edge_node.sources.mqtt import MqttSettings, MqttSource
from edge_node.sources.source import WAIT_S
from edge_node.sources.timing import steady_time
from shared.signals.blocks import Block

MAX_READING_BYTES = 4096


def reading(channel: MappedChannel, value: float, time_s: float) -> Block:
    """One sample has no rate. Its block lasts a moment, so that it says nothing of the time after it."""
    return Block((channel.name,), convert([channel], np.array([[value]])), 1 / WAIT_S, time_s)


def parse_reading(payload: bytes, field: str) -> float:
    """A number as text, or JSON that has one at `field`. Raises ValueError for anything else."""
    try:
        if len(payload) > MAX_READING_BYTES:
            raise ValueError("too long")
        value = _at(json.loads(payload), field) if payload.lstrip().startswith((b"{", b"[")) else payload
        if isinstance(value, bool) or not math.isfinite(number := float(value)):
            raise ValueError("not a reading")
    except (LookupError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError("not a reading") from error
    return number


def _at(value: Any, path: str) -> Any:
    """`DS18B20.Temperature` or `readings.0.value`. A key that has a dot of its own is found too."""
    if isinstance(value, dict) and path in value:
        return value[path]
    step, _, rest = path.partition(".")
    inner = value[int(step) if isinstance(value, list) else step]
    return _at(inner, rest) if rest else inner


class MqttGaugesSettings(MqttSettings):
    kind: Literal["mqtt-gauges"] = "mqtt-gauges"
    field: str = "value"  # where a JSON message keeps its reading

    @property
    def topics(self) -> list[str]:
        """A channel may be `TOPIC#FIELD`, so that one message can feed several."""
        return [re.sub(r"(?<=[^/])#.+", "", channel) for channel in self.channels]

    def open(self) -> "MqttGauges":
        return MqttGauges(self).start()


class MqttGauges(MqttSource):
    patience_s = 900.0
    retained = False  # a reading that the broker kept may be a year old

    def __init__(self, settings: MqttGaugesSettings) -> None:
        super().__init__("gauges", settings.broker, settings.topics)
        self._settings = settings
        self._readings: list[Block] = []

    def accept(self, topic: str, payload: bytes, arrived_s: float) -> None:
        for key, channel in self._settings.channels.items():
            own, _, field = key.partition("#")
            if own != topic:
                continue
            field = field or self._settings.field
            try:
                self._readings.append(reading(channel, parse_reading(payload, field), arrived_s))
                self.ailing.pop(key, None)
            except ValueError:
                self.bad_packets += 1
                self.ailing[key] = f'{topic} brought no number, alone or in JSON at "{field}": check `field`'

    def take(self, now_s: float) -> list[Block]:
        readings, self._readings = self._readings, []
        return readings


class IioGaugesSettings(IioDeviceSettings):
    kind: Literal["iio-gauges"] = "iio-gauges"
    every_s: float = Field(5.0, ge=WAIT_S, le=600)

    def open(self) -> "IioGauges":
        return IioGauges(self).start()


class IioGauges(LiveSource):
    def __init__(self, settings: IioGaugesSettings) -> None:
        super().__init__(f"IIO device {settings.device}")
        self.patience_s += 2 * settings.every_s
        self._settings = settings

    def stream(self) -> Stream:
        device = Device(self._settings)
        while True:
            blocks = []
            for name, channel in self._settings.channels.items():
                try:
                    blocks.append(reading(channel, device.value(name), steady_time()))
                    self.ailing.pop(name, None)
                except (OSError, ValueError) as error:  # the other gauges carry on
                    self.bad_packets += 1
                    self.ailing[name] = f"cannot read {name}: {error}"
            yield blocks
            for _ in range(round(self._settings.every_s / WAIT_S)):
                time.sleep(WAIT_S)
                yield []
