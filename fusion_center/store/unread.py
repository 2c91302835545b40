"""Decisions that this version cannot read. They are kept whole, for a later version that can."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, tuple_

from fusion_center.store.schema import Queries, unread

_KEY = tuple(unread.primary_key)


class Unread(NamedTuple):
    structure: str
    gateway: str
    epoch: str
    seq: int
    received_s: float
    payload: bytes


class UnreadDecisions(Queries):
    def add(self, kept: Collection[Unread]) -> None:
        self._upsert(unread, [each._asdict() for each in kept])

    def structures(self) -> set[str]:
        return set(self._run(select(unread.c.structure).distinct()).scalars())

    def page(self, structure: str, after: Unread | None, limit: int) -> list[Unread]:
        query = select(unread).where(unread.c.structure == structure).order_by(*_KEY).limit(limit)
        if after:
            query = query.where(tuple_(*_KEY) > after[: len(_KEY)])
        return [Unread(*row) for row in self._run(query)]

    def remove(self, read: Sequence[Unread]) -> None:
        if read:
            same = (column == bindparam(column.name) for column in _KEY)
            self._run(delete(unread).where(*same), [each._asdict() for each in read])
