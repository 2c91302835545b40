"""Text with one row for each reading (time, channel, value), turned into a column for each channel."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from shared.arrays import Floats, Integers
from shared.recordings.columns import MAX_COLUMNS, Column, Columns, Unreadable, sliced
from shared.recordings.ordering import in_order
from shared.recordings.readers.layout import TextLayout
from shared.recordings.roles import TIME_NAME, is_counter_name

MAX_VALUES = 2**24  # the whole file is held, since its last rows may belong beside its first

_CHANNEL = re.compile(
    r"(?i)_?((sensor|channel|ch|node|device|axis|tag|signal|variable|parameter|field|kanal)[ _]?(id|name|no)?"
    r"|id|name)"
)
_VALUE = re.compile(r"(?i)_?(value|val|reading|measurement|data|wert|messwert)")
_UNIT = re.compile(r"(?i)units?|einheit")


def label_places(layout: TextLayout, names: Mapping[int, str]) -> list[int]:
    """The columns that say which channel a row is of, and any that gives its unit. None in most files."""
    has_value = any(_VALUE.fullmatch(Column.headed(name).name) for name in names.values())
    places = []
    for at, kind in enumerate(layout.kinds):
        cells = [row[at] for row in layout.body if at < len(row)]
        headed = bool(_CHANNEL.fullmatch(names.get(at, "")))
        if any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in cells) or _UNIT.fullmatch(names.get(at, "")):
            continue
        turns = 2 * sum(a != b for a, b in pairwise(cells)) > len(cells) > 4 * len(set(cells))
        if (
            (headed and turns)
            or (headed and has_value and (kind == "text" or 2 * len(set(cells)) < len(cells)))
            or (kind == "text" and turns and _repeats_time(layout))
        ):
            places.append(at)
    return places and places + [at for at, name in names.items() if _UNIT.fullmatch(name)][:1]


def _repeats_time(layout: TextLayout) -> bool:
    """Whatever the heading, rows that share a time and have a single value are readings."""
    stamps = [row[0] for row in layout.body]
    return len(layout.kinds) == 3 and 2 * len(set(stamps)) <= len(stamps) + 2


def pivoted(source: Columns, labelled: Mapping[int, Mapping[str, int]]) -> Columns:
    """`labelled` gives the places of the columns of labels, and the number that stands for each label."""
    parts, count = [], 0
    for values, _ in source.chunks():
        parts.append(values)
        _require_room(count := count + values.size)
    table, columns = np.concatenate(parts), source.columns
    texts = {at: list(codes) for at, codes in labelled.items()}
    units = [at for at in labelled if _UNIT.fullmatch(columns[at].name)]
    naming = [at for at in labelled if at not in units]
    rest = [
        at for at, column in enumerate(columns) if at not in labelled and not is_counter_name(column.name)
    ]
    timing = [at for at in rest if _is_time(columns[at])] or rest[: len(rest) > 1 and not columns[0].name]
    valued = [at for at in rest if at not in timing]
    timing = timing[:2] if [columns[at].kind for at in timing[:2]] == ["date", "clock"] else timing[:1]
    table = table[np.isfinite(table[:, naming + timing]).all(axis=1)]

    key = np.ravel_multi_index(table[:, naming].T.astype(int), [len(texts[at]) for at in naming])
    order = np.argsort(key, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(key[order])) + 1)
    if len(groups) * len(valued) > MAX_COLUMNS:
        raise Unreadable(f"its rows name over {MAX_COLUMNS} channels, the limit: export fewer")
    of_day = [columns[at].kind for at in timing] == ["clock"]
    stamped = [_stamped(table[rows], timing, of_day, source.notes) for rows in groups]
    times, places = _shared_rows([stamps for stamps, _ in stamped])

    _require_room(len(times) * len(groups) * len(valued))
    wide, made = np.full((len(times), 1 + len(groups) * len(valued)), np.nan), []
    wide[:, 0] = times
    for (_, rows), place in zip(stamped, places, strict=True):
        label = ".".join(texts[at][int(rows[0, at])] for at in naming)
        unit = "".join(texts[at][int(rows[0, at])] for at in units if np.isfinite(rows[0, at]))
        for at in valued:
            own = Column.headed(label if len(valued) == 1 else f"{label}.{columns[at].name}")
            made.append(Column(own.name, own.unit or unit or columns[at].unit))
            wide[place, len(made)] = rows[:, at]
    kept = wide if timing else wide[:, 1:]
    time = [Column(columns[at].name or "time", columns[at].unit, columns[at].kind) for at in timing[:1]]
    chunks = sliced(len(kept), kept.shape[1], kept.__getitem__)
    return Columns([*time, *made], chunks, source.rate_hz, notes=source.notes, marks=source.marks)


def _require_room(values: int) -> None:
    if values > MAX_VALUES:
        raise Unreadable(
            f"a file with a row for each reading is read whole, up to {MAX_VALUES:,} cells: "
            "split it, or export it with a column for each channel"
        )


def _is_time(column: Column) -> bool:
    return (
        column.kind != "number"
        or column.name.casefold() in ("t", "ts")
        or bool(TIME_NAME.search(column.name))
    )


def _stamped(rows: Floats, timing: list[int], of_day: bool, notes: dict[str, None]) -> tuple[Floats, Floats]:
    """One channel's times and rows."""
    chunks = list(in_order([(rows[:, timing].sum(axis=1), rows)], of_day, notes))
    times, rows = (np.concatenate(parts) for parts in zip(*chunks, strict=True))
    if (np.diff(times) < 0).any():
        raise Unreadable("a channel's time steps back: sort the rows oldest first, or split the file there")
    return times, rows


def _shared_rows(stamps: Sequence[Floats]) -> tuple[Floats, list[Integers]]:
    """The time of each row, and the row of each reading. A logger may read its channels one after another."""
    fullest = np.unique(max(stamps, key=len))
    reach = float(np.median(np.diff(fullest))) / 2 if len(fullest) > 1 else 0.0
    keys = []
    for times in stamps:
        nearest = fullest[((fullest[1:] + fullest[:-1]) / 2).searchsorted(times)]
        # One shift for the whole channel, so that jitter cannot put two of its readings in one row.
        shifted = times - np.median(times - nearest)
        nearest = fullest[((fullest[1:] + fullest[:-1]) / 2).searchsorted(shifted)]
        snapped = np.where(np.abs(shifted - nearest) <= reach, nearest, shifted)
        # Under a coarse clock, the readings with one stamp take their turns. Complex numbers sort as pairs.
        keys.append(snapped + 1j * (np.arange(len(times)) - snapped.searchsorted(snapped)))
    rows = np.unique(np.concatenate(keys))
    if not reach:
        return rows.real, [rows.searchsorted(key) for key in keys]
    # Rows that the fullest channel lacks are named a little differently by each of the others.
    new = np.concatenate([[True], (np.diff(rows.real) > reach) | (np.diff(rows.imag) != 0)])
    return rows.real[new], [(np.cumsum(new) - 1)[rows.searchsorted(key)] for key in keys]
