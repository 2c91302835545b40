"""The structures in one worker's care. It has no socket and no clock, and works within one transaction."""

import logging
import math
from collections.abc import Collection, Mapping, Sequence

from fusion_center.alerts.notices import wording
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.intake.inbox import Letter
from fusion_center.intake.sorting import Intake, Outgoing
from fusion_center.monitoring.structure import MonitoredStructure
from fusion_center.publishing import states
from fusion_center.publishing.commands import Commander
from fusion_center.store import Session
from fusion_center.store.retention import prune
from shared.model.bundle import Bundle
from shared.units import DAY_S

log = logging.getLogger(__name__)

UNPROMPTED_AT_ONCE = 4  # assessments that no decision asks for; each may have to rebuild its monitor


class Fleet:
    """What it returns is to be sent after the commit. If the transaction fails, it must be dropped."""

    def __init__(
        self,
        worker: str,
        targets: Sequence[str] = (),
        retention_days: float | None = None,
        certificate_expires_s: float | None = None,
    ) -> None:
        self.structures: dict[str, MonitoredStructure] = {}
        self.due: set[str] = set()  # structures to assess even if nothing arrives
        self._worker, self._targets = worker, targets
        self._retention_days, self._expires_s = retention_days, certificate_expires_s
        self._commander = Commander()
        self._first: str | None = None  # the structure whose alerts tell of the hub's own certificate
        self._unpruned: list[str] = []
        self._prune_at_s = -math.inf

    def serve(self, db: Session, bundles: Mapping[str, Bundle], steady_s: float) -> None:
        """From now on these structures, with these bundles."""
        self.structures = {name: monitored for name, monitored in self.structures.items() if name in bundles}
        self.due &= bundles.keys()
        self._first = min(bundles, default=None)
        for name, bundle in bundles.items():
            if name not in self.structures or self.structures[name].bundle is not bundle:
                monitored = self.structures[name] = MonitoredStructure(db, bundle, self._worker, steady_s)
                self._save([monitored], db)
                self.due.add(name)
                self._commander.doubtful.add(name)

    def take(self, db: Session, letters: Sequence[Letter], steady_s: float) -> list[Outgoing]:
        """Stores a batch, and assesses each structure once that has a new decision in it."""
        intake = Intake(letters, self._knows, db.now_s)
        arrivals = [
            arrival
            for name, messages in intake.by_structure.items()
            for arrival in self.structures[name].receive(db, messages, intake.set_aside)
        ]
        db.decisions.add(arrivals)
        for entry, payload in intake.rejects.values():
            db.set_aside.add(entry, payload)
        self._commander.doubtful.update(intake.by_structure)

        names = {arrival.structure for arrival in arrivals}
        self.due -= names
        names.update(self.due.pop() for _ in range(min(UNPROMPTED_AT_ONCE, len(self.due))))
        states = self._assess(db, names, steady_s)
        self._save([self.structures[name] for name in names | intake.by_structure.keys()], db)
        return [*intake.acknowledgements(), *states]

    def chores(self, db: Session, steady_s: float) -> list[Outgoing]:
        """What time alone, or another process, calls for. About once a second is enough."""
        self.due.update(name for name, monitored in self.structures.items() if monitored.is_due(db.now_s))
        if self._retention_days:
            self._prune(db, self._retention_days * DAY_S, steady_s)
        return list(self._commander.commands(db, self.structures, steady_s))

    def _knows(self, structure: str, gateway: str) -> bool:
        return structure in self.structures and gateway in self.structures[structure].tracks

    def _assess(self, db: Session, names: Collection[str], steady_s: float) -> list[Outgoing]:
        verdicts, history = [], []
        for name in names:
            monitored = self.structures[name]
            verdict, moment = monitored.assess(db)
            verdicts.append(verdict)
            if moment:
                history.append((name, moment))
            for news in monitored.alert(
                db, verdict, steady_s, self._expires_s if name == self._first else None
            ):
                log.info("%s: alert %d %s: %r", name, news.alert.id, news.what, news.alert.text)
                db.notices.add(self._targets, *wording(news))
        db.structures.assess(verdicts)
        db.assessments.add(history)
        return [states.state(verdict, self._worker) for verdict in verdicts]

    def _save(self, structures: Sequence[MonitoredStructure], db: Session) -> None:
        db.gateways.save(monitored.tracks[name] for monitored in structures for name in monitored.changed)
        for monitored in structures:
            monitored.changed.clear()

    def _prune(self, db: Session, age_s: float, steady_s: float) -> None:
        if not self._unpruned and steady_s >= self._prune_at_s and self.structures:
            self._unpruned, self._prune_at_s = list(self.structures), steady_s + DAY_S / 4
        if self._unpruned:
            monitored = self.structures.get(self._unpruned[-1])
            windows = math.ceil(age_s / monitored.timeline.window_s) if monitored else 0
            if not monitored or prune(db, monitored.name, age_s, max(windows, Monitor.MEMORY)):
                self._unpruned.pop()
