"""Seeded histories of damage, repair, outage, reordering, restart and acknowledgement.

Each befalls two structures on one hub. The twin's decisions all come on time.
"""

import json
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.figure import Figure, at_least, at_most
from benchmarks.telling import audit
from benchmarks.telling.stand_in import MEMBERS, TARGET, WINDOW_S, HandHub, hand_hub
from fusion_center.intake.inbox import Letter
from fusion_center.intake.sorting import Outgoing
from fusion_center.store import Session

HISTORIES, TOGETHER = 1000, 25  # so many share a hub, and its restarts
WINDOWS = 64
LOSSES = (0.1, 0.25, 0.35, 0.45, 0.55, 0.7, 0.85)


class Life:
    """What befalls one structure, and what its operator does."""

    def __init__(self, seed: int) -> None:
        self.name, self.twin = f"s{seed}", f"twin{seed}"
        self._random = rng = random.Random(seed)
        self._losses = {gateway: [0.0] * WINDOWS for gateway in MEMBERS}
        self._dead: dict[str, set[int]] = defaultdict(set)  # windows for which no decision is made
        self._cut: dict[str, set[int]] = defaultdict(set)
        watched = rng.sample(list(MEMBERS), 2)
        for _ in range(rng.randint(1, 4)):
            gateway, loss = rng.choice(watched), rng.choice(LOSSES)
            for window in self._span(rng.choice((2, 5, 12, 40))):
                self._losses[gateway][window] = loss
        for lost, count, longest in ((self._dead, rng.randint(0, 1), 30), (self._cut, rng.randint(1, 3), 45)):
            for _ in range(count):
                span = self._span(longest)
                for gateway in rng.sample(list(MEMBERS), rng.choice((1, 2, 4, 4))):
                    lost[gateway].update(span)
        self._outbox: dict[str, list[tuple[int, float]]] = defaultdict(list)
        self._read: dict[int, int] = {}  # the revision of each alert on the operator's screen
        self.told = audit.Told()

    def make(self, hub: HandHub, window: int) -> list[Letter]:
        """Fills the outboxes, and returns the twin's decisions."""
        made, began_s = (
            [gateway for gateway in MEMBERS if window not in self._dead[gateway]],
            hub.now_s - WINDOW_S,
        )
        for gateway in made:
            self._outbox[gateway].append((window, began_s))
        return [hub.letter(self.twin, g, window, began_s, self._losses[g][window]) for g in made]

    def send(self, hub: HandHub, window: int) -> list[Letter]:
        """A part of each outbox: newest first, or in any order, some twice, and some from before a reboot."""
        rng, letters = self._random, []
        for gateway, outbox in self._outbox.items():
            if outbox and window not in self._cut[gateway]:
                if rng.random() < 0.3:
                    rng.shuffle(outbox)
                for _ in range(min(len(outbox), rng.choice((1, 4, 50)))):
                    seq, began_s = outbox.pop()
                    aged = window - seq < 3 or rng.random() < 0.8
                    letter = hub.letter(self.name, gateway, seq, began_s, self._losses[gateway][seq], aged)
                    letters += [letter] * rng.choice((1, 1, 2))
        return letters

    def operate(self, db: Session) -> None:
        """Acts on the screen as it was last drawn, perhaps long ago, and draws it again."""
        if self._random.random() > 0.15:
            return
        for id, revision in self._read.items():
            self.told.notes.append(note := f"note {len(self.told.notes)}")
            if self._random.random() < 0.3:
                db.alerts.add_note(id, note, "ana")
                continue
            before, after = db.alerts.get(id), db.alerts.acknowledge(id, note, "ben", revision)
            unseen = before and before.revision != revision and before.acknowledged_s is None
            self.told.silenced += bool(unseen and after.acknowledged_s)
        self._read = {alert.id: alert.revision for alert in db.alerts.page(self.name, only_open=True)}

    def _span(self, longest: int) -> range:
        first = self._random.randrange(WINDOWS - 2)
        return range(first, min(first + self._random.randint(2, longest), WINDOWS))


def run(seeds: Sequence[int], folder: Path) -> Counter[str]:
    """How often each thing was seen: see `audit`."""
    lives, rng = {life.name: life for life in map(Life, seeds)}, random.Random(seeds[0])
    with hand_hub(folder, [name for life in lives.values() for name in (life.name, life.twin)]) as hub:

        def turn(letters: Sequence[Letter] = (), after_s: float = 0) -> None:
            if rng.random() < 0.02:
                hub.restart()
            _listen(hub, lives, hub.turn(letters, after_s))

        def work_off(after_s: float) -> None:
            turn(after_s=after_s)
            while hub.fleet.due:
                _listen(hub, lives, hub.turn(chores=False))

        start_s = hub.now_s
        for window in range(WINDOWS + 1):  # in the last, every link is back, and nothing more is made
            hub.now_s = start_s + (window + 1) * WINDOW_S
            made = [each for life in lives.values() if window < WINDOWS for each in life.make(hub, window)]
            for _ in range(2 if window < WINDOWS else WINDOWS):
                if letters := made + [each for life in lives.values() for each in life.send(hub, window)]:
                    turn(letters)
                    turn(after_s=rng.choice((0.1, 2)))
                made = []
            work_off(0)
            with hub.store.write() as db:
                for life in lives.values():
                    life.operate(db)
        work_off(WINDOW_S)
        hub.restart()
        work_off(0)
        found: Counter[str] = Counter()
        with audit.Auditor(hub.store) as auditor:
            for life in lives.values():
                found.update(auditor.audit(life.name, life.twin, life.told))
        return found


def _listen(hub: HandHub, lives: dict[str, Life], sent: Iterable[Outgoing]) -> None:
    """As the operator's phone and an MQTT subscriber do."""
    for topic, payload, _ in sent:
        if life := lives.get(topic.removeprefix("lamella/state/")):
            life.told.state = json.loads(payload)
    with hub.store.write() as db:
        for notice in db.notices.due(TARGET):
            db.notices.sent(notice)
            if life := lives.get(notice.title.split(": ")[1]):
                life.told.notices.append((db.now_s, notice.title, notice.body))


def measure(histories: int = HISTORIES) -> list[Figure]:
    found: Counter[str] = Counter()
    for first in range(0, histories, TOGETHER):
        with tempfile.TemporaryDirectory() as folder:
            found.update(run(range(first, min(first + TOGETHER, histories)), Path(folder)))
    return [
        at_least("histories", found["histories"], HISTORIES),
        *(Figure(f"histories: {name}", found[name]) for name in audit.COUNTS),
        *(at_most(f"histories: {name}", found[name], 0) for name in audit.FAULTS),
    ]
