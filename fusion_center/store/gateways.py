"""What was last heard from each gateway."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import and_, bindparam, delete, func, select

from fusion_center.store.schema import Queries, decisions, gateways
from fusion_center.store.structures import Structures
from shared.protocol.decision import Decision, SensorFault
from shared.protocol.messages import Status

_TRACKS = select(gateways).where(gateways.c.structure == bindparam("structure")).order_by(gateways.c.name)
_NEWEST = and_(
    decisions.c.structure == gateways.c.structure,
    decisions.c.gateway == gateways.c.name,
    decisions.c.epoch == gateways.c.epoch,
    decisions.c.seq == gateways.c.seq,
)


@dataclass(slots=True)
class Track:
    """The hub's own record of a gateway. Times are by the hub's clock."""

    structure: str
    name: str
    heard_s: float | None = None
    status: Status | None = None
    clock_offset_s: float | None = None
    model: str | None = None
    # Its newest decision of known age:
    epoch: str | None = None
    seq: int | None = None
    time_s: float | None = None  # the window's start, on the structure's time scale
    made_s: float | None = None
    replay: bool = False
    lapsed: bool = True  # it is no longer current, whatever the clock does next


@dataclass(frozen=True)
class GatewayState:
    name: str
    silent: bool  # it gives no current evidence, or no running hub can tell
    heard_s: float | None  # its last message of any kind, by the hub's clock
    status: Status | None  # backlog, dropped, problems, saved windows, certificate
    clock_offset_s: float | None  # how far its clock is ahead of the hub's
    model: str | None  # the Bundle.version that it runs
    time_s: float | None  # the start of its newest window
    decision: Decision | None  # that window's
    samples: int  # windows gathered for a baseline, while one is being learned or there is none

    @property
    def faults(self) -> tuple[SensorFault, ...]:
        return self.decision.faults if self.decision else ()


class GatewayTracks(Queries):
    def of(self, structure: str) -> list[GatewayState]:
        state = Structures(self._connection, self._now_s).get(structure)
        if state is None:
            return []
        since_s = state.commissioning_since_s
        if not state.commissioned:
            since_s = since_s or 0.0
        samples = select(func.count()).where(
            decisions.c.structure == structure, decisions.c.sampled_s >= (since_s or 0.0)
        )

        def described(row: Any) -> GatewayState:
            own = samples.where(decisions.c.gateway == row.name)
            count = 0 if since_s is None else self._run(own).scalar_one()
            heard = row.heard_s, row.status, row.clock_offset_s, row.model, row.time_s, row.decision
            return GatewayState(row.name, state.stale or row.name in state.silent, *heard, count)

        query = _TRACKS.add_columns(decisions.c.decision).outerjoin(decisions, _NEWEST)
        return [described(row) for row in self._run(query, {"structure": structure}).all()]

    def tracks(self, structure: str) -> list[Track]:
        return [Track(*row) for row in self._run(_TRACKS, {"structure": structure})]

    def all(self) -> list[Track]:
        """Of every structure, in one query."""
        query = select(gateways).order_by(gateways.c.structure, gateways.c.name)
        return [Track(*row) for row in self._run(query)]

    def save(self, tracks: Iterable[Track]) -> None:
        self._upsert(gateways, [{key: getattr(track, key) for key in Track.__slots__} for track in tracks])

    def remove(self, structure: str, names: Collection[str]) -> None:
        if names:
            self._run(delete(gateways).where(gateways.c.structure == structure, gateways.c.name.in_(names)))
