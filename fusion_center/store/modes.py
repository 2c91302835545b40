"""Each gateway's modes, hour by hour, and the numbers by which they are followed."""

from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import select

from fusion_center.store.schema import Queries, mode_hours, mode_tracks
from fusion_center.store.spans import Spans
from shared.modal.following import ModeTracks
from shared.protocol.bulletins import ModesReport, ReportedMode

_ = mode_hours.c
_HOURS = select(_.time_s, _.report, _.numbers)
_TRACKS = TypeAdapter(ModeTracks)


class FollowedHour(NamedTuple):
    time_s: float  # its start on the structure's time scale
    report: ModesReport
    numbers: tuple[int, ...]  # of each mode: the same mode keeps its number from hour to hour

    @property
    def modes(self) -> dict[int, ReportedMode]:
        return dict(zip(self.numbers, self.report.modes, strict=True))


def _hour(row: Any) -> FollowedHour:
    return FollowedHour(row.time_s, row.report, tuple(map(int, row.numbers)))


class ModeHours(Queries):
    def has(self, structure: str, gateway: str, report: ModesReport) -> bool:
        own = _.structure == structure, _.gateway == gateway, _.start_s == report.start_s
        held = self._run(select(_.report).where(*own)).scalar()
        return held is not None and held.modes == report.modes

    def tracks(self, structure: str, gateway: str) -> ModeTracks:
        own = mode_tracks.c.structure == structure, mode_tracks.c.gateway == gateway
        stored = self._run(select(mode_tracks.c.tracks).where(*own)).scalar()
        return _TRACKS.validate_json(stored) if stored else ModeTracks()

    def add(self, structure: str, gateway: str, hour: FollowedHour, tracks: ModeTracks) -> None:
        key = {"structure": structure, "gateway": gateway}
        said = hour._asdict() | {"start_s": hour.report.start_s, "numbers": tuple(map(str, hour.numbers))}
        self._upsert(mode_hours, [key | said])
        self._upsert(mode_tracks, [key | {"tracks": _TRACKS.dump_json(tracks).decode()}])

    def between(
        self, structure: str, gateway: str, since_s: float, until_s: float, limit: int | None = None
    ) -> list[FollowedHour]:
        """Those that began in a period, or the last `limit` of them. Oldest first."""
        query = _HOURS.where(_.structure == structure, _.gateway == gateway).order_by(_.time_s.desc())
        query = query.where(_.time_s >= since_s, _.time_s < until_s).limit(limit)
        return [_hour(row) for row in self._run(query)][::-1]

    def thinned(
        self, structure: str, gateway: str, since_s: float, until_s: float, points: int = 400
    ) -> list[FollowedHour]:
        """The first of each of `points` equal spans, oldest first."""
        span, own = Spans(since_s, until_s, points), (_.structure == structure, _.gateway == gateway)
        first = select(_.time_s).where(*own, span.hold(_.time_s)).order_by(_.time_s).limit(1)
        times = [time_s for _start_s, time_s in self._run(select(span.start_s, first.scalar_subquery()))]
        return [_hour(row) for row in self._run(_HOURS.where(*own, _.time_s.in_(times)).order_by(_.time_s))]
