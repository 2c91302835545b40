"""Alerts, each with a log of everything that happened to it. Nothing here is ever deleted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, bindparam, false, func, insert, or_, select, true, update

from fusion_center.store.schema import Queries, alert_events, alerts
from shared.errors import InputError

Kind = Literal[
    "damage", "added_load", "event", "sensor", "silence", "certificate", "unknown", "unjudged", "hub"
]
Level = Literal["warning", "changed", "minor", "moderate", "severe"]
What = Literal[
    "raised",
    "escalated",
    "narrowed",
    "corrected",
    "reminded",
    "ended",
    "withdrawn",
    "answered",
    "acknowledged",
    "noted",
]
LEVELS: tuple[Level, ...] = get_args(Level)
MUST_BE_SEEN: tuple[Kind, ...] = ("damage", "added_load", "event", "unjudged")  # open until acknowledged
MAX_NOTE = 4000

_ = alerts.c
_OWN = _.structure == bindparam("of_structure")
_ACTIVE = select(alerts).where(_.open == true(), _OWN, _.ended_s.is_(None))
_OPEN = (
    select(alerts)
    .where(_.open == true(), _.structure.in_(bindparam("structures", expanding=True)))
    .order_by(_.id)
)
_CHANGE = update(alerts).where(_.id == bindparam("alert")).returning(*_)


@dataclass(slots=True)
class Spell:
    """A stretch of time in which one subject of an alert, such as a member, did not get better."""

    name: str  # empty for the structure as a whole
    since_s: float  # its first and last windows, on the structure's time scale
    last_s: float
    level: Level  # the worst
    amount: float  # the largest: a member's loss, or a load
    words: str  # what its last window showed
    told_level: Level | None = None  # what the last notice said; None before the first
    told_amount: float = 0.0
    better: int = 0  # windows in a row that have shown it better
    over: bool = False


@dataclass(frozen=True)
class Alert:
    id: int
    structure: str
    kind: Kind  # "damage" covers a change whose place is uncertain, at the level "changed"
    level: Level  # the worst so far
    subjects: tuple[str, ...]  # the members, channels or gateways that it is about
    text: str  # it follows the findings
    raised_s: float  # by the hub's clock, as are the next two
    ended_s: float | None
    acknowledged_s: float | None  # an escalation clears it, as does an end in doubt
    note: str  # the newest; the log has them all
    open: bool  # it has not ended, or it must be seen and nobody has acknowledged it
    since_s: float  # when its cause began: long before `raised_s` if the evidence came late
    until_s: float | None  # when its cause was known to be over
    revision: int  # rises with all that clears an acknowledgement, which names the one that it saw
    acknowledged_by: str
    notified_s: float  # when people were last told
    spells: tuple[Spell, ...]  # oldest first; only of the kinds that are drawn from the history
    sealed: bool  # late evidence no longer changes it


@dataclass(frozen=True)
class AlertEvent:
    time_s: float
    what: What
    text: str  # the alert's text then, or the note
    by: str  # empty for the hub


_SPELLS = TypeAdapter(tuple[Spell, ...])


def _alert(row: Any) -> Alert:
    return Alert(**{**row._mapping, "spells": _SPELLS.validate_json(row.spells)})


class Alerts(Queries):
    def get(self, id: int) -> Alert | None:
        row = self._run(select(alerts).where(_.id == id)).first() if 0 < id < 2**31 else None
        return None if row is None else _alert(row)

    def page(
        self,
        structure: str | None = None,
        only_open: bool = False,
        since_s: float | None = None,
        until_s: float | None = None,
        before_id: int | None = None,
        limit: int | None = 100,
    ) -> list[Alert]:
        """Newest first; with a period, those whose cause lasted into it.

        The last one's id is the next page's `before_id`.
        """
        wanted: list[ColumnElement[bool]] = [_.open == true()] if only_open else []
        if structure is not None:
            wanted.append(_.structure == structure)
        if since_s is not None:
            wanted.append(or_(_.until_s.is_(None), _.until_s >= since_s))
        if until_s is not None:
            wanted.append(_.since_s < until_s)
        if before_id is not None:
            wanted.append(_.id < min(max(before_id, 0), 2**31 - 1))
        query = select(alerts).where(*wanted).order_by(_.id.desc()).limit(limit)
        return [_alert(row) for row in self._run(query)]

    def open_counts(self) -> dict[str, int]:
        """By structure; those with none are left out."""
        query = select(_.structure, func.count()).where(_.open == true()).group_by(_.structure)
        return {structure: count for structure, count in self._run(query)}  # noqa: C416 (a result has keys)

    def open_of(self, structures: Collection[str]) -> list[Alert]:
        """Oldest first."""
        return (
            [_alert(row) for row in self._run(_OPEN, {"structures": list(structures)})] if structures else []
        )

    def events(self, id: int) -> list[AlertEvent]:
        """Its log, oldest first."""
        query = select(*list(alert_events.c)[2:]).where(alert_events.c.alert == id)
        return [AlertEvent(*row) for row in self._run(query.order_by(alert_events.c.id))]

    def add_note(self, id: int, note: str, by: str = "") -> Alert:
        """To any alert, open or not. It acknowledges nothing."""
        self._for_note(id, note)
        if not note.strip():
            raise InputError("the note is empty: write what was seen or done")
        return self._step(id, "noted", note, {"note": note}, by)

    def acknowledge(self, id: int, note: str = "", by: str = "", seen: int | None = None) -> Alert:
        """`seen` is the `revision` that its sender had before them.

        If the alert has moved on since, the note is logged, and the alert is returned as it was otherwise.
        """
        alert, noted = self._for_note(id, note), {"note": note} if note.strip() else {}
        if seen not in (None, alert.revision):
            return self._step(id, "noted", note, noted, by) if noted else alert
        changes = {"acknowledged_s": self._now_s, "acknowledged_by": by, "open": alert.ended_s is None}
        return self._step(id, "acknowledged", note, changes | noted, by)

    def active(self, structure: str) -> list[Alert]:
        """Those that have not ended: at most one of each kind."""
        return [_alert(row) for row in self._run(_ACTIVE, {"of_structure": structure})]

    def unsealed(self, structure: str, kinds: Collection[Kind], since_s: float) -> list[Alert]:
        """Those that evidence from this time on may change, in the order in which their causes began."""
        query = select(alerts).where(_OWN, _.kind.in_(kinds), _.sealed == false())
        query = query.where(or_(_.until_s.is_(None), _.until_s >= since_s)).order_by(_.since_s)
        return [_alert(row) for row in self._run(query, {"of_structure": structure})]

    def unacknowledged(self, kinds: Collection[Kind]) -> list[tuple[int, str, float]]:
        """The id, the structure and the `notified_s` of each."""
        query = select(_.id, _.structure, _.notified_s).where(_.open == true(), _.acknowledged_s.is_(None))
        return [(id, name, at_s) for id, name, at_s in self._run(query.where(_.kind.in_(kinds)))]

    def begin(
        self, structure: str, kind: Kind, level: Level, subjects: tuple[str, ...], text: str, **more: Any
    ) -> Alert:
        fields = {"structure": structure, "kind": kind, "level": level, "subjects": subjects, "text": text}
        times = dict.fromkeys(("raised_s", "since_s", "notified_s"), self._now_s)
        blank = {
            "note": "",
            "open": True,
            "revision": 1,
            "acknowledged_by": "",
            "spells": (),
            "sealed": False,
        }
        new = self._run(insert(alerts).returning(*_), _stored(fields | times | blank | more))
        alert = _alert(new.one())
        self._log(alert.id, "raised", text)
        return alert

    def escalate(self, id: int, level: Level, subjects: tuple[str, ...], text: str, **more: Any) -> Alert:
        """There is something that nobody has seen yet."""
        changes = {"level": level, "subjects": subjects, "text": text, **more}
        return self._step(id, "escalated", text, changes | self._unseen(id))

    def amend(self, id: int, what: What | None, text: str, **more: Any) -> Alert:
        """Leaves the acknowledgement as it is. With no `what`, it is no step of the log."""
        changes = {"text": text, **more}
        return self._step(id, what, text, changes) if what else self._change(id, changes)

    def remind(self, id: int) -> Alert:
        return self._step(id, "reminded", "", {"notified_s": self._now_s})

    def end(self, id: int, doubt: str = "", what: What = "ended", **more: Any) -> Alert:
        """With a doubt that it is really over, it stays open until somebody acknowledges it anew."""
        alert, changes = self._locked(id), {"ended_s": self._now_s, "until_s": self._now_s, **more}
        if doubt:
            changes |= {"text": f"{more.get('text', alert.text)} {doubt}", **self._unseen(id)}
        else:
            changes["open"] = alert.kind in MUST_BE_SEEN and alert.acknowledged_s is None
        return self._step(id, what, doubt, changes)

    def _locked(self, id: int) -> Alert:
        """So that an acknowledgement and an escalation cannot pass each other."""
        return _alert(self._run(select(alerts).where(_.id == id).with_for_update()).one())

    def _for_note(self, id: int, note: str) -> Alert:
        if len(note) > MAX_NOTE:
            raise InputError(f"the note has {len(note)} characters: shorten it to {MAX_NOTE}")
        if self.get(id) is None:
            raise InputError(f"there is no alert {id}: `lamella status` lists the open ones")
        return self._locked(id)

    def _unseen(self, id: int) -> dict[str, Any]:
        cleared = {"acknowledged_s": None, "acknowledged_by": "", "open": True}
        return {**cleared, "revision": self._locked(id).revision + 1, "notified_s": self._now_s}

    def _step(self, id: int, what: What, text: str, changes: Mapping[str, Any], by: str = "") -> Alert:
        self._log(id, what, text, by)
        return self._change(id, changes)

    def _change(self, id: int, changes: Mapping[str, Any]) -> Alert:
        return _alert(self._run(_CHANGE, {"alert": id, **_stored(changes)}).one())

    def _log(self, id: int, what: What, text: str, by: str = "") -> None:
        self._run(insert(alert_events).values(alert=id, time_s=self._now_s, what=what, text=text, by=by))


def _stored(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _SPELLS.dump_json(v).decode() if key == "spells" else v for key, v in fields.items()}
