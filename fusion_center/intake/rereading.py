"""Gives the decisions that an earlier version of the hub could not read another try, when a hub starts."""

from collections.abc import Callable, Collection
from contextlib import suppress

from fusion_center.intake.inbox import Letter
from fusion_center.store import Session
from fusion_center.store.unread import Unread
from shared.protocol import topics
from shared.protocol.messages import BadMessage, Delivery, decode, encode

AT_ONCE = 1000


class Rereader:
    def __init__(self) -> None:
        self._after: dict[str, Unread | None] = {}  # the last one tried, by structure

    @property
    def pending(self) -> set[str]:
        return set(self._after)

    def serve(self, db: Session, structures: Collection[str]) -> None:
        """These are new in this worker's care."""
        if structures:
            self._after |= dict.fromkeys(db.unread.structures().intersection(structures))

    def letters(self, db: Session, knows: Callable[[str, str], bool]) -> list[Letter]:
        """The next few that can be read now, as if sent again. They must be stored in this transaction."""
        if not self._after:
            return []
        structure, after = self._after.popitem()
        page, read = db.unread.page(structure, after, AT_ONCE), {}
        if len(page) == AT_ONCE:
            self._after[structure] = page[-1]
        for kept in (each for each in page if knows(structure, each.gateway)):
            with suppress(BadMessage):
                delivery = decode(Delivery, kept.payload)
                if delivery.age_s is not None:
                    age_s = delivery.age_s + max(db.now_s - kept.received_s, 0)
                    delivery = delivery.model_copy(update={"age_s": age_s})
                read[kept] = Letter(topics.up(structure, kept.gateway, "decision"), encode(delivery))
        db.unread.remove(list(read))
        return list(read.values())
