"""What the user can say about a file that the file does not say itself."""

import math
from dataclasses import dataclass

from shared.errors import InputError
from shared.units import parse_unit


@dataclass(frozen=True)
class ReadOptions:
    """What a recording's file may not state. Each field is also an option of the commands that read one.

    ReadOptions(rate_hz=500, unit="g", channels="1,2,3")
    """

    rate_hz: float | None = None  # refused if it contradicts the file
    unit: str | None = None  # of the channels that state none
    time_column: str | None = None  # a heading, a number from 1, or "none"
    time_unit: str | None = None
    variable: str | None = None  # a variable, a sheet or a TDMS group
    channels: str | None = None  # names or numbers from 1, separated by commas
    month_first: bool = False  # 01/02/2024 is in January

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not (math.isfinite(self.rate_hz) and self.rate_hz > 0):
            raise InputError(f"--rate {self.rate_hz:g} is no sample rate: give a positive number of Hz")
        if self.unit and not parse_unit(self.unit):
            raise InputError(f'--unit "{self.unit}" is not known: give one such as g, mg, m/s2 or um/m')
        if self.time_unit and not ((unit := parse_unit(self.time_unit)) and unit.working == "s"):
            raise InputError(
                f'--time-unit "{self.time_unit}" is not known: give s, ms, us, ns, min, h or days'
            )
