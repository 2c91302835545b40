"""Which of a device's channels is which of the site's, and how its values become Lamella's units."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from edge_node.sources.source import AnySourceSettings
from shared.arrays import Floats
from shared.site import Name, Part
from shared.units import parse_unit

WORKING_UNITS = ("m/s²", "m/m", "mm", "°C")


class MappedChannel(Part):
    """The device's value, times `scale` plus `offset`, is in `unit`. A name alone may stand for all this."""

    name: Name
    scale: float = 1.0
    offset: float = 0.0
    unit: str | None = None  # m/s², strain, mm or °C if not given

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.scale == 0:
            raise ValueError("a scale of 0 would hide the sensor: leave it out, or give its calibration")
        if self.unit is not None and getattr(parse_unit(self.unit), "working", None) not in WORKING_UNITS:
            raise ValueError(f"unknown unit {self.unit!r}: use one such as m/s2, g, microstrain, mm or degC")
        return self

    def convert(self, values: Floats) -> Floats:
        values = values * self.scale + self.offset
        unit = parse_unit(self.unit or "")
        return values * unit.factor + unit.offset if unit else values


class MappedSettings(AnySourceSettings):
    channels: Annotated[dict[Name, MappedChannel], Field(min_length=1)]  # by the device's name for each

    @property
    def feeds(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.channels.values())


def convert(channels: Iterable[MappedChannel], values: Floats) -> Floats:
    """One column for each channel. What is not finite comes out as NaN."""
    with np.errstate(all="ignore"):
        columns = [channel.convert(column) for channel, column in zip(channels, values.T, strict=True)]
    samples = np.column_stack(columns)
    return np.where(np.isfinite(samples), samples, np.nan)
