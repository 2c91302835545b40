"""Deletes old decisions, assessments and raw windows. Alerts, and what they rest on, stay."""

from collections import defaultdict
from typing import Any

from sqlalchemy import ColumnElement, Table, bindparam, delete, false, insert, or_, select, true, update

from fusion_center.store.database import Session
from fusion_center.store.decisions import runs
from fusion_center.store.schema import alerts, assessments, decisions, events, pruned, raw_windows

STEP = 1000  # rows of one gateway at a time, so that intake never waits long


def prune(db: Session, structure: str, age_s: float, windows: int) -> bool:
    """Deletes some of what is both older than `age_s` and not among the last `windows`. True when done.

    The count keeps a clock that leaps ahead from emptying the store.
    """
    old_s = db.now_s - age_s
    done = True
    for track in db.gateways.tracks(structure):
        own = decisions.c.structure == structure, decisions.c.gateway == track.name
        if (cut_s := _cut(db, decisions, (*own, decisions.c.evidence == true()), old_s, windows)) is not None:
            expired = select(decisions.c.epoch, decisions.c.seq).where(
                *own,
                decisions.c.evidence.in_([false(), true()]),  # lets the index be used
                decisions.c.time_s < cut_s,
                decisions.c.received_s < old_s,
            )
            rows = db.connection.execute(expired.limit(STEP)).all()
            by_epoch = defaultdict(list)
            for epoch, seq in rows:
                by_epoch[epoch].append(seq)
            for epoch, seqs in by_epoch.items():
                _forget(db, {"structure": structure, "gateway": track.name, "epoch": epoch}, seqs)
            done &= len(rows) < STEP
    mine = assessments.c.structure == structure
    if done and (cut_s := _cut(db, assessments, (mine,), old_s, windows)) is not None:
        alerted = select(alerts.c.id).where(  # late evidence may have its episode read again
            alerts.c.structure == structure,
            alerts.c.spells != "[]",
            alerts.c.since_s <= assessments.c.time_s,
            or_(alerts.c.until_s.is_(None), alerts.c.until_s >= assessments.c.time_s),
        )
        times = select(assessments.c.time_s).where(mine, assessments.c.time_s < cut_s, ~alerted.exists())
        times = times.limit(STEP).correlate(None)
        done = (
            db.connection.execute(delete(assessments).where(mine, assessments.c.time_s.in_(times))).rowcount
            < STEP
        )
        _ = raw_windows.c
        db.connection.execute(
            delete(raw_windows).where(_.structure == structure, _.time_s < cut_s, _.requested_s < old_s)
        )
        _ = events.c  # each event's report stays, and a strong one's samples too
        weak = _.structure == structure, _.strong == false(), _.received_s < old_s, _.samples.is_not(None)
        db.connection.execute(update(events).where(*weak, _.time_s < cut_s).values(samples=None))
    return done


def _cut(
    db: Session, table: Table, own: tuple[ColumnElement[bool], ...], old_s: float, windows: int
) -> float | None:
    query = select(table.c.time_s).where(*own).order_by(table.c.time_s.desc()).offset(windows - 1).limit(1)
    kept_s: float | None = db.connection.scalar(query)
    return None if kept_s is None else min(kept_s, old_s)


def _forget(db: Session, outbox: dict[str, Any], seqs: list[int]) -> None:
    """Deletes decisions, and keeps their numbers as runs, merged with the runs that were there."""

    def of(table: Table) -> list[ColumnElement[bool]]:
        return [table.c[column] == value for column, value in outbox.items()]

    gone = runs(seqs)
    between = decisions.c.seq.between(bindparam("first"), bindparam("last"))
    db.connection.execute(
        delete(decisions).where(*of(decisions), between), [{"first": a, "last": b} for a, b in gone]
    )
    before = db.connection.execute(
        delete(pruned).where(*of(pruned)).returning(pruned.c.first_seq, pruned.c.last_seq)
    )
    merged: list[dict[str, Any]] = []
    for first, last in sorted([*gone, *((a, b) for a, b in before)]):
        if merged and first == merged[-1]["last_seq"] + 1:
            merged[-1]["last_seq"] = last
        else:
            merged.append({**outbox, "first_seq": first, "last_seq": last})
    db.connection.execute(insert(pruned), merged)
