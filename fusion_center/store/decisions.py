"""The gateways' decisions, each held once."""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgpack
from sqlalchemy import Executable, LargeBinary, bindparam, func, select, true, type_coerce, union_all, update

from fusion_center.store.schema import Queries, decisions, gateways, pruned
from fusion_center.store.spans import Spans
from shared.protocol.decision import Decision

_ = decisions.c
_OF_GATEWAY = (_.structure == bindparam("of_structure"), _.gateway == bindparam("of_gateway"))
_EVIDENCE = (*_OF_GATEWAY, _.evidence == true())
_RUNS = [  # of numbers that have been stored: which outbox's, the first, and the last
    ([table.c[key] == bindparam(key) for key in ("structure", "gateway", "epoch")], first, last)
    for table, first, last in ((decisions, _.seq, _.seq), (pruned, pruned.c.first_seq, pruned.c.last_seq))
]
_KNOWN = union_all(
    *(
        select(first, last).where(*own, first <= bindparam("high"), last >= bindparam("low"))
        for own, first, last in _RUNS
    )
)
_HIGHEST = union_all(*(select(func.max(last)).where(*own) for own, _first, last in _RUNS))
_BETWEEN = (
    select(_.gateway, _.time_s, _.decision)
    .where(*_EVIDENCE, _.time_s > bindparam("after_s"), _.time_s <= bindparam("until_s"))
    .order_by(_.time_s.desc())
    .limit(bindparam("limit"))
)
_FOLLOWING = _BETWEEN.order_by(None).order_by(_.time_s)
_GATEWAYS = select(gateways.c.name).where(gateways.c.structure == bindparam("structure")).order_by("name")
_NEAR = 1000  # sequence numbers this close are looked up as one range


class Stored(NamedTuple):
    gateway: str
    time_s: float  # the window's start on the structure's time scale; `decision.time_s` is the gateway's
    decision: Decision


class Arrival(NamedTuple):
    """What the hub writes of a decision, in the order of the table's columns."""

    structure: str
    gateway: str
    epoch: str
    seq: int
    time_s: float
    evidence: bool  # False if its time cannot be trusted: it is kept, and counts for nothing
    received_s: float
    sampled_s: float | None  # when its sample was taken, by the hub's clock
    novelty: float | None
    payload: bytes  # the encoded Delivery


class TrendPoint(NamedTuple):
    time_s: float
    decision: Decision  # the first of its span: frequencies, temperature, gauges
    novelty: float | None  # the highest of its span


class Decisions(Queries):
    """Periods include `since_s` and exclude `until_s`."""

    def count(self, structure: str | None = None) -> int:
        query = select(func.count()).select_from(decisions)
        return self._run(query.where(_.structure == structure) if structure else query).scalar_one()

    def newest(
        self, structure: str, limit: int, until_s: float = math.inf, after_s: float = -math.inf
    ) -> list[Stored]:
        """Each gateway's last `limit` after one time and up to another, oldest first."""
        span = {"of_structure": structure, "after_s": after_s, "until_s": until_s, "limit": limit}
        found = [
            Stored(*row)
            for gateway in self._gateways(structure)
            for row in self._run(_BETWEEN, {"of_gateway": gateway, **span})
        ]
        return sorted(found, key=lambda stored: stored.time_s)

    def following(
        self, structure: str, after_s: float, until_s: float, limit: int
    ) -> tuple[list[Stored], float | None]:
        """Each gateway's next `limit`, oldest first; and from when on some were left out, if any were."""
        span = {"of_structure": structure, "after_s": after_s, "until_s": until_s, "limit": limit}
        pages = [
            [Stored(*row) for row in self._run(_FOLLOWING, {"of_gateway": gateway, **span})]
            for gateway in self._gateways(structure)
        ]
        cut_s = min((page[-1].time_s for page in pages if len(page) == limit), default=None)
        return sorted((stored for page in pages for stored in page), key=lambda stored: stored.time_s), cut_s

    def forgotten_s(self, structure: str, time_s: float, memory: int) -> float:
        """By when every gateway had made `memory` decisions since a time; infinite if one has not yet."""
        query = select(_.time_s).where(*_EVIDENCE, _.time_s > time_s).order_by(_.time_s).offset(memory - 1)
        keys = ({"of_structure": structure, "of_gateway": gateway} for gateway in self._gateways(structure))
        times_s = [self._run(query.limit(1), key).scalar() for key in keys]
        return max((math.inf if each is None else each for each in times_s), default=math.inf)

    def page(
        self,
        structure: str,
        gateway: str,
        since_s: float = -math.inf,
        until_s: float = math.inf,
        limit: int = 100,
    ) -> list[Stored]:
        """Newest first. The last one's time is the `until_s` of the next page."""
        span = {"after_s": math.nextafter(since_s, -math.inf), "until_s": math.nextafter(until_s, -math.inf)}
        rows = self._run(_BETWEEN, {"of_structure": structure, "of_gateway": gateway, "limit": limit, **span})
        return [Stored(*row) for row in rows]

    def trend(
        self, structure: str, gateway: str, since_s: float, until_s: float, points: int = 400
    ) -> list[TrendPoint]:
        """One for each of `points` equal spans, oldest first. An empty span is left out."""
        rows = self._run(_trend(since_s, until_s, points), {"of_structure": structure, "of_gateway": gateway})
        return [TrendPoint(*row[1:]) for row in rows if row[1] is not None]

    def samples(self, structure: str, since_s: float, limit: int = 5000) -> dict[str, list[Decision]]:
        """Each gateway's last `limit` with a sample taken since then by the hub's clock, oldest first."""
        query = select(_.decision).where(*_OF_GATEWAY, _.sampled_s >= since_s)
        query = query.order_by(_.sampled_s.desc()).limit(limit)
        return {
            gateway: list(self._run(query, {"of_structure": structure, "of_gateway": gateway}).scalars())[
                ::-1
            ]
            for gateway in self._gateways(structure)
        }

    def hours(self, structure: str, gateways: Sequence[str], since_s: float, until_s: float) -> list[Stored]:
        """Those that carry an `hour`, each gateway's oldest first."""
        find = func.instr if self._connection.dialect.name == "sqlite" else func.pg_catalog.position
        query = _FOLLOWING.where(find(type_coerce(_.decision, LargeBinary), msgpack.packb("hour")) > 0)
        span = {"of_structure": structure, "after_s": since_s, "until_s": until_s, "limit": 5000}
        rows = (self._run(query, {"of_gateway": gateway, **span}) for gateway in gateways)
        return [Stored(*row) for own in rows for row in own if row.decision.hour]

    def unseen(self, structure: str, gateway: str, epoch: str, seqs: Collection[int]) -> set[int]:
        """Those that the store does not hold, and never held."""
        fresh = set(seqs)
        for low, high in runs(seqs, gap=_NEAR):
            key = {"structure": structure, "gateway": gateway, "epoch": epoch, "low": low, "high": high}
            for first, last in self._run(_KNOWN, key):
                fresh -= {first} if first == last else {seq for seq in fresh if first <= seq <= last}
        return fresh

    def highest(self, structure: str, gateway: str, epoch: str) -> int:
        """Every number above this one is `unseen`."""
        key = {"structure": structure, "gateway": gateway, "epoch": epoch}
        return max((seq for seq in self._run(_HIGHEST, key).scalars() if seq is not None), default=-1)

    def add(self, arrivals: Sequence[Arrival]) -> None:
        """They must be `unseen`."""
        if arrivals:  # straight to the driver, which saves a tenth of the hub's time in a backlog
            marks = ", ".join(["?" if self._connection.dialect.name == "sqlite" else "%s"] * len(_))
            insert = f"INSERT INTO decisions ({', '.join(_.keys())}) VALUES ({marks})"
            self._connection.exec_driver_sql(insert, list(arrivals))

    def supersede(self, structure: str, gateway: str, after_s: float) -> None:
        """A gateway's time has gone back: what it sent for later times is no longer evidence of them."""
        change = update(decisions).where(*_EVIDENCE, _.time_s > after_s).values(evidence=False)
        self._run(change, {"of_structure": structure, "of_gateway": gateway})

    def discount(self, structure: str, gateway: str, time_s: float) -> None:
        """It does not fit its model: it is kept, and is no evidence."""
        change = update(decisions).where(*_EVIDENCE, _.time_s == time_s).values(evidence=False)
        self._run(change, {"of_structure": structure, "of_gateway": gateway})

    def _gateways(self, structure: str) -> list[str]:
        return list(self._run(_GATEWAYS, {"structure": structure}).scalars())


@lru_cache(maxsize=16)
def _trend(since_s: float, until_s: float, points: int) -> Executable:
    """Cached, as building it costs more than running it, and each gateway is asked the same."""
    span = Spans(since_s, until_s, points)
    within = (*_EVIDENCE, span.hold(_.time_s))
    first = (select(column).where(*within).order_by(_.time_s).limit(1) for column in (_.time_s, _.decision))
    parts = (part.scalar_subquery() for part in (*first, select(func.max(_.novelty)).where(*within)))
    return select(span.start_s, *parts).order_by(span.start_s)


def runs(seqs: Collection[int], gap: int = 1) -> list[tuple[int, int]]:
    """The first and last of each run of numbers that are at most `gap` apart."""
    found: list[tuple[int, int]] = []
    for seq in sorted(seqs):
        if found and seq - found[-1][1] <= gap:
            found[-1] = (found[-1][0], seq)
        else:
            found.append((seq, seq))
    return found
