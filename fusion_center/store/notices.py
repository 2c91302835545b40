"""Notices that are still to be sent.

A target is known by a key made from its URL, which may hold a password and so stays out of the store.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select, update

from fusion_center.store.schema import Queries, notice_targets, notices

LONGEST_WAIT_S = 600.0
_ = notices.c


class Notice(NamedTuple):
    id: int
    target: str
    title: str
    body: str
    attempts: int
    due_s: float
    sending: bool  # a worker has claimed it until `due_s`


class Notices(Queries):
    def add(self, targets: Sequence[str], title: str, body: str) -> None:
        fields = {"title": title, "body": body, "attempts": 0, "due_s": self._now_s, "sending": False}
        if targets:
            self._run(insert(notices), [{"target": target, **fields} for target in targets])

    def keep(self, targets: Sequence[str]) -> None:
        """These are the targets now.

        What waited for one that has gone passes to those that are new, as its URL may have been mended.
        """
        known = set(self._run(select(notice_targets.c.key)).scalars())
        gone = _.target.not_in(targets)
        missed = self._run(select(_.title, _.body).where(gone).order_by(_.id)).all()
        for title, body in dict.fromkeys(missed):
            self.add([target for target in targets if target not in known], title, body)
        self._run(delete(notices).where(gone))
        self._run(delete(notice_targets).where(notice_targets.c.key.not_in(targets)))
        self._upsert(notice_targets, [{"key": target} for target in targets])

    def rename(self, old: str, targets: Sequence[str]) -> None:
        """Gives what waits under one key to these targets."""
        for title, body in self._run(select(_.title, _.body).where(_.target == old).order_by(_.id)).all():
            self.add(targets, title, body)
        self._run(delete(notices).where(_.target == old))

    def failing(self) -> int:
        """How many have failed, and wait for another try."""
        return self._run(select(func.count()).where(_.attempts > 0)).scalar_one()

    def due(self, target: str) -> list[Notice]:
        """All of the target's, oldest first, once any is due: so they keep their order where they can."""
        waiting = [
            Notice(*row) for row in self._run(select(notices).where(_.target == target).order_by(_.id))
        ]
        later = [each for each in waiting if 0 < each.due_s - self._now_s <= 2 * LONGEST_WAIT_S]
        return [] if any(each.sending for each in later) or len(later) == len(waiting) else waiting

    def claim(self, notice: Notice, for_s: float) -> bool:
        """Keeps other workers off the target while this is sent. False if one of them was quicker."""
        change = update(notices).where(_.id == notice.id, _.due_s == notice.due_s)
        return bool(self._run(change.values(due_s=self._now_s + for_s, sending=True)).rowcount)

    def sent(self, notice: Notice) -> None:
        self._run(delete(notices).where(_.id == notice.id))

    def failed(self, notice: Notice) -> None:
        wait_s = min(2.0 ** min(notice.attempts, 20), LONGEST_WAIT_S)
        change = update(notices).where(_.id == notice.id)
        self._run(change.values(attempts=notice.attempts + 1, due_s=self._now_s + wait_s, sending=False))
