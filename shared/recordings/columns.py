"""What every format's reader hands over: columns of numbers, before any is known for time or a channel."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from shared.arrays import Floats
from shared.units import split_heading

MAX_COLUMNS = 1024
CHUNK_VALUES = 2**17

Kind = Literal["number", "date", "clock"]  # a date is in Unix seconds, a clock in seconds since midnight
Chunks = Callable[[], Iterator[tuple[Floats, float]]]  # (rows, columns) and the share of the file read


class Unreadable(Exception):
    """The cause and the remedy. `reading` adds the file's name."""


@dataclass(frozen=True)
class Column:
    name: str = ""  # "" if the file gives none
    unit: str = ""  # as the file spells it
    kind: Kind = "number"

    @classmethod
    def headed(cls, heading: str, unit: str = "", kind: Kind = "number") -> "Column":
        name, own_unit = split_heading(heading)
        # In "acc_n", "gauge_s" or "Temp_Min" the ending is part of the name, and no unit.
        if own_unit and heading[-1] not in ")]\uff09\uff3d" and not _ends_in_unit(name, own_unit):
            name, own_unit = heading, ""
        return cls(name or heading, unit or own_unit, kind)


def _ends_in_unit(name: str, ending: str) -> bool:
    name, ending = name.casefold(), ending.casefold()
    if ending == "g":
        return "acc" in name or name.endswith(("x", "y", "z"))
    if ending == "s":
        return name in ("t", "zeit") or "time" in name or "elapsed" in name
    return len(ending) > 1 and ending not in ("min", "in", "count", "strain", "ft", "days")


@dataclass(frozen=True)
class Columns:
    columns: Sequence[Column]
    chunks: Chunks  # from the start, each time it is called
    rate_hz: float | None = None  # if the file states one
    own_time: bool = False  # the reader made the first column from `rate_hz`; all the others are channels
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set, which grows while reading
    marks: tuple[float, ...] = ()  # the values that this kind of file writes for "no reading"


def sliced(rows: int, width: int, read: Callable[[slice], Floats]) -> Chunks:
    """Chunks of anything that can be read by rows."""

    def chunks() -> Iterator[tuple[Floats, float]]:
        step = max(CHUNK_VALUES // width, 256)
        for start in range(0, rows, step):
            stop = min(start + step, rows)
            yield np.array(read(slice(start, stop)), dtype=float), stop / rows

    return chunks
