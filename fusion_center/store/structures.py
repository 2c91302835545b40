"""Each structure's present state, its bundle, and its commissioning."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, select, update

from fusion_center.store.assessments import severity
from fusion_center.store.schema import Queries, baselines, gateways, structures, workers
from fusion_center.store.workers import LEASE_S
from shared.errors import InputError
from shared.protocol.verdict import Assessment

_PROGRESS = structures.c.judged_s, structures.c.late_since_s, structures.c.late_until_s
_STATES = select(*list(structures.c)[: -len(_PROGRESS)], workers.c.seen_s).outerjoin(
    workers, (workers.c.name == structures.c.worker) & ~workers.c.stopped
)
_ASSESS = update(structures).where(structures.c.name == bindparam("structure"))
_BOOKMARK = select(*_PROGRESS).where(structures.c.name == bindparam("structure"))
_UNASSESSED = Assessment(time_s=0, state="unknown", reasons=("nothing has been assessed yet",), unknown="all")
_STALE = Assessment(
    time_s=0,
    state="unknown",
    reasons=("the last assessment has expired: the hub is stopped, or cannot write to its store",),
    unknown="all",
)


@dataclass(frozen=True)
class StructureState:
    name: str
    assessment: Assessment  # what holds now: `unknown` throughout once it is stale
    stale: bool  # no running hub stands behind `last_known`
    last_known: Assessment | None
    assessed_s: float | None  # by the hub's clock
    valid_until_s: float | None
    silent: tuple[str, ...]  # gateways without current evidence, as of `last_known`
    bundle_path: Path
    model: str  # Bundle.version
    commissioned: bool
    commissioning_since_s: float | None
    window_s: float


class JudgingMark(NamedTuple):
    """How far a structure has been judged, so that a hub that starts goes on from there."""

    judged_s: float | None = None  # the newest window
    late_since_s: float | None = None  # the span of the late evidence that is still to be judged
    late_until_s: float | None = None


class Verdict(NamedTuple):
    """What the hub writes of a structure."""

    structure: str
    assessment: Assessment
    assessed_s: float
    valid_until_s: float
    silent: tuple[str, ...]
    bookmark: JudgingMark = JudgingMark()


@dataclass(frozen=True)
class BaselineUse:
    model: str
    first_used_s: float
    commissioned: bool
    bundle_path: str


class Structures(Queries):
    def all(self) -> list[StructureState]:
        """Worst first."""
        states = [self._state(row) for row in self._run(_STATES)]
        return sorted(states, key=lambda state: (-severity(state.assessment), state.name))

    def get(self, name: str) -> StructureState | None:
        row = self._run(_STATES.where(structures.c.name == name)).first()
        return None if row is None else self._state(row)

    def require(self, name: str) -> StructureState:
        state = self.get(name)
        if state is None:
            raise InputError(f"the hub has no structure {name!r}: start it with that structure's --model")
        return state

    def baselines(self, name: str) -> list[BaselineUse]:
        """Every version of its bundle that was ever in use, newest first."""
        query = select(*list(baselines.c)[1:]).where(baselines.c.structure == name)
        return [BaselineUse(*row) for row in self._run(query.order_by(baselines.c.first_used_s.desc()))]

    def begin_commissioning(self, name: str) -> float:
        """Has the gateways send samples. Returns when that began, which is earlier if it was under way."""
        since_s = self.require(name).commissioning_since_s or self._now_s
        self._run(_ASSESS, {"structure": name, "commissioning_since_s": since_s})
        return since_s

    def end_commissioning(self, name: str) -> None:
        self._run(_ASSESS, {"structure": name, "commissioning_since_s": None})

    def commissioning(self) -> set[str]:
        query = select(structures.c.name).where(structures.c.commissioning_since_s.is_not(None))
        return set(self._run(query).scalars())

    def register(
        self, name: str, bundle_path: Path, model: str, commissioned: bool, window_s: float, worker: str
    ) -> None:
        """From now on this worker assesses the structure, with this bundle."""
        bundle = {"model": model, "commissioned": commissioned, "bundle_path": str(bundle_path.absolute())}
        self._upsert(structures, [{"name": name, "window_s": window_s, "worker": worker, **bundle}])
        known = select(baselines.c.model).where(baselines.c.structure == name, baselines.c.model == model)
        if not self._run(known).first():
            self._upsert(baselines, [{"structure": name, "first_used_s": self._now_s, **bundle}])

    def relocate(self, name: str, bundle_path: Path) -> None:
        self._run(_ASSESS, {"structure": name, "bundle_path": str(bundle_path.absolute())})

    def retire(self, name: str) -> None:
        """Takes it off the overview. Its history, alerts and baselines stay."""
        self._run(delete(structures).where(structures.c.name == name))
        self._run(delete(gateways).where(gateways.c.structure == name))

    def assess(self, verdicts: Sequence[Verdict]) -> None:
        if verdicts:
            keys = (*Verdict._fields[:-1], *JudgingMark._fields)
            self._run(
                _ASSESS, [dict(zip(keys, (*each[:-1], *each.bookmark), strict=True)) for each in verdicts]
            )

    def bookmark(self, name: str) -> JudgingMark:
        return JudgingMark(*self._run(_BOOKMARK, {"structure": name}).first() or ())

    def _state(self, row: Sequence[Any]) -> StructureState:
        """The one place that decides whether an assessment still holds."""
        name, path, model, commissioned, window_s, _, since_s, last, assessed_s, until_s, silent, seen_s = row
        shown, stale = _UNASSESSED, True
        if last is not None:
            until_s = assessed_s if seen_s is None else min(until_s, seen_s + LEASE_S)
            # Something written in the future means that the clock went back, so its age is unknown.
            stale = seen_s is None or not max(assessed_s, seen_s) - LEASE_S < self._now_s < until_s
            shown = _STALE.model_copy(update={"time_s": last.time_s}) if stale else last
        bundle = Path(path), model, commissioned, since_s, window_s
        return StructureState(name, shown, stale, last, assessed_s, until_s, silent, *bundle)
