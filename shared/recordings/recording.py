"""A recording: its channels and rate at once, its samples as a stream."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.recordings import roles
from shared.recordings.clock import (
    RATE_TOLERANCE,
    UNIX_S,
    Pace,
    RunCutter,
    days_before_1970,
    pace_of,
    time_unit,
)
from shared.recordings.columns import MAX_COLUMNS, Columns, Unreadable
from shared.recordings.marks import blank_marks
from shared.recordings.options import ReadOptions
from shared.recordings.ordering import Stamped, in_order
from shared.signals.blocks import Block
from shared.units import DAY_S, Unit, convert, parse_unit

RATES_HZ = (1e-7, 1e8)
_HEAD_ROWS = 4096


class NoRate(InputError):
    """Neither the file nor the user gave a sample rate."""


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str  # as the file or the user spelled it; "" if neither did

    @property
    def conversion(self) -> Unit:
        return parse_unit(self.unit) or Unit(self.unit, 1.0)

    @property
    def working_unit(self) -> str:
        """The unit of this channel's samples in a block."""
        return self.conversion.working


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong. Libraries raise every kind of error for a bad one."""
    try:
        yield
    except (InputError, ModuleNotFoundError):
        raise
    except Unreadable as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:
        cause = str(error) or type(error).__name__
        raise InputError(
            f"{path} cannot be read ({cause}): if it is damaged, copy or export it again"
        ) from error


class Recording:
    """Made by `open_recording`."""

    def __init__(
        self, path: Path, source: Columns, options: ReadOptions, default_rate_hz: float | None
    ) -> None:
        if len(source.columns) > MAX_COLUMNS:
            raise Unreadable(
                f"it has over {MAX_COLUMNS} columns, the limit: give each sample a row of its own"
            )
        self.path, self._source = path, source
        head = _head(source)
        if head.shape[1] > max(64, 4 * len(head)) and not any(column.name for column in source.columns):
            raise Unreadable("it is far wider than long: give each sample a row, and each channel a column")
        self._roles = roles.assign(source, head, options)
        self._choose_channels(options)
        self._pace: Pace | None = None
        self._size_s = 1.0  # of the time column's unit
        self.rate_hz = self._find_rate(head, options, default_rate_hz)
        if not RATES_HZ[0] <= self.rate_hz <= RATES_HZ[1]:
            raise Unreadable(
                f"{self.rate_hz:g} Hz is no sample rate: check --rate, --time-column and --time-unit"
            )
        first = float(self._times(head)[0]) if self._pace else 0.0
        self._zero = days_before_1970(first) if self._size_s == DAY_S else 0
        self.start_s = (
            self._pace.start((self._times(head) - self._zero) * self._size_s) if self._pace else 0.0
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(channel.name for channel in self.channels)

    @property
    def dated(self) -> bool:
        """Whether blocks are in Unix time."""
        return self.start_s > UNIX_S

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed or left out, for the user to see. Reading the blocks may add more."""
        return tuple(self._source.notes)

    def blocks(self, progress: Progress = quiet) -> Iterator[Block]:
        """From the start, each time. Each block begins where the last one ended, except after a gap."""
        with reading(self.path):
            chunks = self._reported(progress)
            yield from self._timed(chunks, self._pace) if self._pace else self._counted(chunks)

    def _reported(self, progress: Progress) -> Iterator[Floats]:
        for values, share in self._source.chunks():
            yield values
            progress(f"Reading {self.path.name}", share)

    def _counted(self, chunks: Iterable[Floats]) -> Iterator[Block]:
        count = 0
        for values in chunks:
            yield Block(self.names, self._samples(values), self.rate_hz, self.start_s + count / self.rate_hz)
            count += len(values)

    def _timed(self, chunks: Iterable[Floats], pace: Pace) -> Iterator[Block]:
        cutter = RunCutter(pace)
        for times, values in self._stamped(chunks):
            samples = self._samples(values)
            for rows, start_s, rate_hz in cutter.runs((times - self._zero) * self._size_s):
                if abs(rate_hz / self.rate_hz - 1) > RATE_TOLERANCE:
                    self._source.notes["The rate changes within the file; its time stamps are followed"] = (
                        None
                    )
                yield Block(self.names, samples[rows], rate_hz, start_s)

    def _stamped(self, chunks: Iterable[Floats]) -> Iterator[Stamped]:
        stamped = ((times, values[: len(times)]) for values in chunks if len(times := self._stamps(values)))
        if self._source.own_time:
            return stamped
        time_of_day = [self._source.columns[at].kind for at in self._roles.time] == ["clock"]
        return in_order(stamped, time_of_day, self._source.notes)

    def _choose_channels(self, options: ReadOptions) -> None:
        columns = [self._source.columns[at] for at in self._roles.channels]
        if not columns:
            raise Unreadable("it has no channel beside its time: add one, or give --time-column none")
        self.named = any(column.name for column in columns)  # False: the names ch1, ch2... are made up
        names: list[str] = []
        for number, column in enumerate(columns, 1):
            name = column.name or f"ch{number}"
            names.append(f"{name} #{number}" if name in names else name)
        asked = re.split(r",(?![^(]*\))", options.channels) if options.channels else names
        chosen = list(
            dict.fromkeys(names.index(n) if n in names else roles.find(names, n, "--channels") for n in asked)
        )
        self._roles.channels = [self._roles.channels[at] for at in chosen]
        self.channels = tuple(Channel(names[at], columns[at].unit or options.unit or "") for at in chosen)
        units = enumerate(channel.conversion for channel in self.channels)
        self._conversions = [(at, unit) for at, unit in units if unit.factor != 1 or unit.offset]

    def _find_rate(self, head: Floats, options: ReadOptions, default_hz: float | None) -> float:
        stated_hz, asked_hz = self._source.rate_hz, options.rate_hz
        pace = self._measure(head)
        size_s = self._time_unit(float(self._times(head)[0]), pace, options, default_hz) if pace else None
        own_hz = pace.scaled(size_s).rate_hz if pace and size_s else stated_hz
        if own_hz and asked_hz and abs(asked_hz / own_hz - 1) > RATE_TOLERANCE:
            remedy = (
                ", or overrule its clock with --time-unit or --time-column none"
                if size_s and not self._source.own_time
                else ""
            )
            raise Unreadable(
                f"its own rate is {own_hz:.6g} Hz, not {asked_hz:g} Hz: leave out --rate{remedy}"
            )
        # A header's step is often rounded, so the user's word refines it; a clock is a measurement.
        rate_hz = own_hz if size_s else asked_hz or stated_hz or default_hz
        if not rate_hz:
            also = (
                ", or the unit of its time column with --time-unit"
                if pace and not self._roles.counts_rows
                else ""
            )
            raise NoRate(f"{self.path} carries no sample rate: give it in Hz with --rate{also}")
        if pace:
            self._size_s = size_s or 1 / (pace.tick * rate_hz)
            self._pace = pace.scaled(self._size_s) if size_s else Pace.at(rate_hz)
        return rate_hz

    def _measure(self, head: Floats) -> Pace | None:
        if not self._roles.time or len(head) < 2:
            return None
        if self._source.own_time and self._source.rate_hz:
            return Pace.at(self._source.rate_hz)
        if (pace := pace_of(self._times(head))) is None:
            name = self._source.columns[self._roles.time[0]].name or self._roles.time[0] + 1
            raise Unreadable(
                f'the time in column "{name}" does not run forward: sort the rows oldest first, '
                "name another column with --time-column, or give --time-column none and --rate"
            )
        return pace

    def _time_unit(
        self, first: float, pace: Pace, options: ReadOptions, default_hz: float | None
    ) -> float | None:
        """In seconds; None if the time column only counts rows."""
        column = self._source.columns[self._roles.time[0]]
        if column.kind != "number" or self._source.own_time:
            return 1.0
        for stated in (
            options.time_unit or "",
            column.unit,
            re.split(r"[\s_]|(?<=[a-z])(?=[A-Z])", column.name)[-1],
        ):
            if (unit := parse_unit(stated)) and unit.working == "s":
                return unit.factor
        name, guessed = time_unit(first, pace, options.rate_hz or self._source.rate_hz or default_hz)
        if name is None or self._roles.counts_rows:
            return None
        if guessed:
            self._source.notes[f"Time has no unit: assumed {name}; if it is another, give --time-unit"] = None
        return convert(1.0, name, "s")

    def _times(self, head: Floats) -> Floats:
        return np.concatenate([[], *(times for times, _ in self._stamped([head]))])

    def _stamps(self, values: Floats) -> Floats:
        """The rows' stamps, up to the last row that has one."""
        times: Floats = values[:, self._roles.time].sum(axis=1)
        known = np.flatnonzero(np.isfinite(times))
        if len(known) in (0, len(times)):
            return times[known]
        # A row that lost its stamp still took its turn.
        self._source.notes["Some rows have no time; those after the last time are left out"] = None
        filled: Floats = np.interp(np.arange(known[-1] + 1), known, times[known])
        if len(known) > 1:
            step = (times[known[1]] - times[known[0]]) / (known[1] - known[0])
            filled[: known[0]] -= step * np.arange(known[0], 0, -1)
        return filled

    def _samples(self, values: Floats) -> Floats:
        for flag, flagged in self._roles.flags.items():
            values[np.ix_(values[:, flag] == 0, flagged)] = np.nan
        samples = values[:, self._roles.channels]
        blank_marks(samples, self._source.marks)
        for at, unit in self._conversions:
            samples[:, at] *= unit.factor
            samples[:, at] += unit.offset
        return samples


def _head(source: Columns) -> Floats:
    parts = []
    for values, _ in source.chunks():
        parts.append(values)
        if sum(map(len, parts)) >= _HEAD_ROWS:
            break
    if not sum(map(len, parts)):
        raise Unreadable("it holds no samples: export it again")
    return np.concatenate(parts)
