"""Which columns are time, which are channels, and which only count rows or flag another's validity."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from shared.arrays import Floats
from shared.recordings.clock import pace_of
from shared.recordings.columns import Column, Columns, Unreadable
from shared.recordings.options import ReadOptions
from shared.units import parse_unit

TIME_NAME = re.compile(
    r"(?i)(?<![a-z])(date|datum|(date|unix|epoch|up|run|elapsed|sample|rel)?time(stamp)?s?|zeit(stempel)?|temps"
    r"|tiempo|tempo|tijd|epoch|elapsed|seconds|millis|micros|x_value)(?-i:(?![a-z]))"
)
_COUNTER_NAME = re.compile(
    r"(?i)(index|idx|i|n|no|nr|#|id|row|record|scan|seq(uence)?|count(er)?|samples?|unnamed: ?0)"
    r"([ _]?(no|nr|#|id|number|index|count))?\.?"
)
_FLAG_NAME = re.compile(r"(?i)(.*?)[\s:_.-]*(?<![a-z])valid")


@dataclass
class Roles:
    time: list[int] = field(default_factory=list)  # a date and a time of day add up
    counts_rows: bool = False  # `time` is a row counter: it shows gaps, but no rate
    channels: list[int] = field(default_factory=list)
    flags: dict[int, list[int]] = field(default_factory=dict)  # a flag, and the columns that it speaks for


def assign(source: Columns, head: Floats, options: ReadOptions) -> Roles:
    columns, roles = source.columns, Roles()
    every = range(len(columns))
    if source.own_time:
        return Roles(time=[0], channels=list(every[1:]))
    timelike = [at for at in every if _is_time(columns[at], head[:, at])]
    if any(pace_of(head[:, at]) for at in timelike):  # then a "rise time" that goes up and down is a channel
        timelike = [at for at in timelike if np.count_nonzero(np.diff(head[:, at]) < 0) <= len(head) / 4]
    counters = [at for at in every if at not in timelike and _is_counter(columns[at], head[:, at], at)]
    rest = [at for at in every if at not in counters and at not in timelike]
    stamped = [at for at in timelike if np.isfinite(head[:, at]).any()]

    if options.time_column is not None:
        if options.time_column.casefold() != "none":
            roles.time = [find([column.name for column in columns], options.time_column, "--time-column")]
    elif stamped:
        roles.time = _best_time(columns, head, stamped)
    elif len(rest) > 1 and not columns[rest[0]].unit and _is_ramp(head[:, rest[0]]):
        roles.time = rest[:1]
        source.notes["Took a column that rises evenly for time; if it is not, give --time-column none"] = None
    elif counters:
        roles.time, roles.counts_rows = counters[:1], True

    others = {*timelike, *counters, *roles.time} | _on_other_clocks(source, head, stamped, roles.time)
    roles.channels = [at for at in every if at not in others]
    for at in list(roles.channels):
        flag = _FLAG_NAME.fullmatch(columns[at].name)
        if flag and np.isin(np.nan_to_num(head[:, at]), (0, 1)).all():
            roles.channels.remove(at)
            roles.flags[at] = [c for c in every if flag[1].casefold() in ("", columns[c].name.casefold())]
    return roles


def find(names: Sequence[str], asked: str, option: str) -> int:
    """The place of a name, or of a number from 1."""
    for same in (str, str.casefold):
        for spelling in (asked.strip(), Column.headed(asked).name):
            if same(spelling) in (spelled := [same(name) for name in names]):
                return spelled.index(same(spelling))
    if asked.strip().isdecimal() and 1 <= int(asked) <= len(names):
        return int(asked) - 1
    choices = ", ".join(name or str(at + 1) for at, name in enumerate(names))
    raise Unreadable(f'nothing is named "{asked}": give {option} one of {choices}')


def _is_time(column: Column, values: Floats) -> bool:
    unit = parse_unit(column.unit)
    if column.kind != "number":
        return True
    if unit and unit.working != "s":
        return False
    if TIME_NAME.search(column.name):
        return True
    # "T" may as well be a temperature, and "s" a southern sensor.
    hinted = unit or column.name.casefold() in ("t", "ts", "s", "sec", "ms", "us")
    return bool(hinted) and pace_of(values) is not None and (bool(unit) or _is_ramp(values, fewest=2))


def _is_ramp(values: Floats, fewest: int = 8) -> bool:
    if len(values) < fewest or not values[-1] > values[0]:
        return False
    steps = np.diff(values)
    usual = np.median(steps[np.isfinite(steps)]) if np.isfinite(steps).any() else 0.0
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= 0.6 * usual) >= 0.9)


def is_counter_name(name: str) -> bool:
    return bool(_COUNTER_NAME.fullmatch(name))


def _is_counter(column: Column, values: Floats, at: int) -> bool:
    named = is_counter_name(column.name) or (at == 0 and not column.name)
    return named and len(values) > 1 and np.mean(np.diff(values) == 1) >= 0.9


def _best_time(columns: Sequence[Column], head: Floats, stamped: list[int]) -> list[int]:
    days = [at for at in stamped if columns[at].kind == "date" and not np.nansum(head[:, at] % 86400)]
    clocks = [at for at in stamped if columns[at].kind == "clock"]
    choices = [[days[0], clocks[0]]] if days and clocks else []
    choices += [[at] for at in stamped]

    def merit(choice: list[int]) -> tuple[bool, bool, bool]:
        pace = pace_of(head[:, choice].sum(axis=1))
        first = columns[choice[0]]
        return (
            pace is not None,
            bool(pace and pace.tick < 1.5 * pace.step),
            bool(first.unit or first.kind != "number"),
        )

    return max(choices, key=merit)


def _on_other_clocks(source: Columns, head: Floats, stamped: list[int], time: list[int]) -> set[int]:
    """Some loggers put a time column before each group of channels, and groups may differ in rate."""
    leaders = [at for at in stamped if at + 1 not in stamped and at + 1 < len(source.columns)]
    if len(leaders) < 2 or not time or time[0] not in leaders or not (own := pace_of(head[:, time[0]])):
        return set()
    left_out: set[int] = set()
    for leader, end in zip(leaders, [*leaders[1:], len(source.columns)], strict=True):
        pace, column = pace_of(head[:, leader]), source.columns[leader]
        if pace and column.unit == source.columns[time[0]].unit and abs(pace.step / own.step - 1) > 0.01:
            left_out.update(range(leader, end))
            names = ", ".join(other.name for other in source.columns[leader + 1 : end])
            source.notes[f"Left out {names}, at another rate; --time-column {leader + 1} reads them"] = None
    return left_out
