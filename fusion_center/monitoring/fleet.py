"""The structures in one worker's care. It has no socket and no clock, and works within one transaction."""

import logging
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from fusion_center.alerts.lifecycle import News
from fusion_center.alerts.notices import wording
from fusion_center.alerts.sightings import TRAILS
from fusion_center.intake.inbox import Letter
from fusion_center.intake.rereading import Rereader
from fusion_center.intake.sorting import Intake, Outgoing
from fusion_center.monitoring.judge import CannotJudge
from fusion_center.monitoring.structure import MonitoredStructure
from fusion_center.publishing import states
from fusion_center.publishing.commands import Commander
from fusion_center.store import Session
from fusion_center.store.retention import prune
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.site import Alerting
from shared.units import DAY_S

log = logging.getLogger(__name__)

UNPROMPTED_AT_ONCE = 4  # assessments that no decision asks for; each may have to rebuild its monitor
REMINDERS_S = 10.0  # how often they are looked for


class Fleet:
    """What it returns is to be sent after the commit. If the transaction fails, it must be dropped."""

    def __init__(
        self,
        worker: str,
        targets: Sequence[str] = (),
        retention_days: float | None = None,
        certificate_expires_s: float | None = None,
        alerting: Mapping[str, Alerting] | None = None,
    ) -> None:
        """`targets` are the keys of those who get notices. `alerting` overrides the sites' own, by name."""
        self.structures: dict[str, MonitoredStructure] = {}
        self.due: set[str] = set()  # structures to assess even if nothing arrives
        self._worker, self._targets, self._alerting = worker, targets, alerting or {}
        self._retention_days, self._expires_s = retention_days, certificate_expires_s
        self._commander, self._rereader = Commander(), Rereader()
        self._first: str | None = None  # the structure whose alerts tell of the hub itself
        self._ailments: dict[str, dict[str, str]] = {}  # by the structure that tells of them
        self._unpruned: list[str] = []
        self._prune_at_s = self._remind_at_s = -math.inf

    @property
    def trouble(self) -> str | None:
        return next(
            (f"{each.name}: {each.trouble}" for each in self.structures.values() if each.trouble), None
        )

    def serve(self, db: Session, bundles: Mapping[str, Bundle], steady_s: float) -> None:
        """From now on these structures, with these bundles."""
        self._rereader.serve(db, bundles.keys() - self.structures.keys())
        self.structures = {name: monitored for name, monitored in self.structures.items() if name in bundles}
        self.due &= bundles.keys()
        self._first = min(bundles, default=None)
        for name, bundle in bundles.items():
            if name not in self.structures or self.structures[name].bundle is not bundle:
                monitored = MonitoredStructure(db, bundle, self._settings(bundle), self._worker, steady_s)
                self.structures[name] = monitored
                self._save([monitored], db)
                self.due.add(name)
                self._commander.doubtful.add(name)

    def suffer(self, ailments: Mapping[str, str]) -> None:
        """What is wrong with the hub now, by part. A bundle's part is its folder."""
        owners = {str(each.bundle.path): each.name for each in self.structures.values()} if ailments else {}
        before, self._ailments = self._ailments, {}
        for part, words in ailments.items():
            if name := owners.get(part, self._first):
                self._ailments.setdefault(name, {})[part] = words
        self.due.update(name for name in self.structures if before.get(name) != self._ailments.get(name))

    def take(self, db: Session, letters: Sequence[Letter], steady_s: float) -> list[Outgoing]:
        """Stores a batch, and judges every window that it completes."""
        intake = Intake([*letters, *self._rereader.letters(db, self._knows)], self._knows, db.now_s)
        arrivals = [
            arrival
            for name, messages in intake.by_structure.items()
            for arrival in self.structures[name].receive(db, messages, intake.set_aside, steady_s)
        ]
        db.decisions.add(arrivals)
        db.unread.add(intake.unread.values())
        for (name, gateway), why in intake.unreadable.items():
            self.structures[name].unjudged[gateway] = why
        self._commander.doubtful.update(intake.by_structure)

        names = {arrival.structure for arrival in arrivals} | {name for name, _ in intake.unreadable}
        names.update(name for name in intake.by_structure if self.structures[name].events.has_news)
        self.due -= names
        names.update(self.due.pop() for _ in range(min(UNPROMPTED_AT_ONCE, len(self.due))))
        states = self._assess(db, names, intake, steady_s)
        for entry, payload in intake.rejects.values():
            db.set_aside.add(entry, payload)
        self._save([self.structures[name] for name in names | intake.by_structure.keys()], db)
        self.due.update(self._rereader.pending & self.structures.keys())
        return [*intake.acknowledgements(), *states]

    def chores(self, db: Session, steady_s: float) -> list[Outgoing]:
        """What time alone, or another process, calls for. About once a second is enough."""
        due = {name for name, monitored in self.structures.items() if monitored.is_due(db.now_s, steady_s)}
        self.due |= due
        self._commander.doubtful |= due
        if self._retention_days:
            self._prune(db, self._retention_days * DAY_S, steady_s)
        if steady_s >= self._remind_at_s:
            self._remind_at_s = steady_s + REMINDERS_S
            self._remind(db)
        return list(self._commander.commands(db, self.structures, steady_s))

    def _settings(self, bundle: Bundle) -> Alerting:
        own = Alerting()
        with suppress(InputError, OSError):  # a bundle that cannot be read is reported as such
            own = bundle.site.alerts
        given = self._alerting.get(bundle.manifest.name)
        return own.model_copy(update=given.model_dump(exclude_unset=True)) if given else own

    def _knows(self, structure: str, gateway: str) -> bool:
        return structure in self.structures and gateway in self.structures[structure].tracks

    def _assess(self, db: Session, names: Collection[str], intake: Intake, steady_s: float) -> list[Outgoing]:
        verdicts, history = [], []
        for name in names:
            monitored = self.structures[name]
            verdicts.append(verdict := monitored.assess(db, intake.set_aside, steady_s))
            history += [(name, row) for row in monitored.chronicle.rows]
            monitored.chronicle.rows.clear()
            expires_s = self._expires_s if name == self._first else None
            for news in monitored.alert(db, verdict, steady_s, expires_s, self._ailments.get(name, {})):
                self._tell(db, news)
            if monitored.chronicle.has_work(steady_s):
                self.due.add(name)
        db.structures.assess(verdicts)
        db.assessments.add(history)
        alerts = defaultdict(list)
        for alert in db.alerts.open_of(names):
            alerts[alert.structure].append(alert)
        return [states.state(verdict, self._worker, alerts[verdict.structure]) for verdict in verdicts]

    def _remind(self, db: Session) -> None:
        for id, name, notified_s in db.alerts.unacknowledged(TRAILS):
            monitored = self.structures.get(name)
            if monitored and abs(db.now_s - notified_s) >= 3600 * monitored.settings.remind_hours:
                self._tell(db, News("reminded", db.alerts.remind(id)))

    def _tell(self, db: Session, news: News) -> None:
        log.info("%s: alert %d %s: %r", news.alert.structure, news.alert.id, news.what, news.alert.text)
        db.notices.add(self._targets, *wording(news, db.now_s))

    def _save(self, structures: Sequence[MonitoredStructure], db: Session) -> None:
        db.gateways.save(monitored.tracks[name] for monitored in structures for name in monitored.changed)
        for monitored in structures:
            monitored.changed.clear()

    def _prune(self, db: Session, age_s: float, steady_s: float) -> None:
        if not self._unpruned and steady_s >= self._prune_at_s and self.structures:
            self._unpruned, self._prune_at_s = list(self.structures), steady_s + DAY_S / 4
        if self._unpruned and (monitored := self.structures.get(name := self._unpruned.pop())):
            with suppress(CannotJudge):
                windows = math.ceil(age_s / monitored.timeline.window_s)
                if not prune(db, name, age_s, max(windows, monitored.chronicle.revisions.memory)):
                    self._unpruned.append(name)
