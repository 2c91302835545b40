"""Copies one store into another of either kind: what backup, restore and move all do."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlalchemy import Executable, LargeBinary, column, delete, func, insert, select, table, text

from fusion_center.store.database import Session, Store
from fusion_center.store.schema import Packed, metadata, workers
from shared.errors import InputError
from shared.progress import Progress, quiet

ROWS = 1000  # at a time


def copy(
    source: Store,
    target: Store,
    replace: bool = False,
    progress: Progress = quiet,
    finish: Callable[[Session, Session], object] = lambda old, new: None,
) -> dict[str, int]:
    """One moment of the source, in one transaction of the target. Returns each table's rows.

    Workers are left out. A hub that runs on the target thus finds itself forgotten, and reads the store
    afresh; until one does, the copied states read as unknown. `finish` ends both transactions.
    """
    if source.name == target.name or (source.path and target.path and source.path.samefile(target.path)):
        raise InputError(f"{source.name} cannot be copied onto itself: name another store")
    tables = [each for each in metadata.sorted_tables if each is not workers]
    with source.read() as old, target.write() as new:

        def read(query: Executable) -> Iterator[Sequence[Any]]:
            with source.explained():  # or the target would get the blame
                yield from old.connection.execute(query.execution_options(yield_per=ROWS)).partitions()

        write = new.connection.execute
        if not target.path:  # every transaction of a hub begins by reading this table, so hubs now wait
            write(text("LOCK TABLE workers IN ACCESS EXCLUSIVE MODE"))
        if not replace and any(write(select(1).select_from(each).limit(1)).first() for each in tables):
            raise InputError(f"{target.name} is not empty: back it up, then add --replace to overwrite it")
        for each in reversed(metadata.sorted_tables):
            write(delete(each))
        counts = {t.name: rows[0][0] for t in tables for rows in read(select(func.count()).select_from(t))}
        copied = 0
        for each in tables:
            # Messages are copied as the bytes that they are.
            kinds = {c.name: LargeBinary() if isinstance(c.type, Packed) else c.type for c in each.c}
            plain = table(each.name, *(column(name, kind) for name, kind in kinds.items()))
            for rows in read(select(plain)):
                write(insert(plain), [dict(zip(kinds, row, strict=True)) for row in rows])
                copied += len(rows)
                progress(f"Copying {each.name}", copied / sum(counts.values()))
            if not target.path and "id" in each.c:
                sequence = func.pg_get_serial_sequence(each.name, "id")
                write(select(func.setval(sequence, func.coalesce(func.max(each.c.id), 1))))
        finish(old, new)
    return counts
