"""Judges a structure's windows one after another, each decision by the revision of the model that made it."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby

from fusion_center.diagnosis.monitor import Monitor
from fusion_center.diagnosis.warmth import HOUR_S, LONGEST_THAW_H
from fusion_center.events.aftermath import Aftermath
from fusion_center.events.joining import joined
from fusion_center.intake.timeline import Slots
from fusion_center.store import Session, Stored
from fusion_center.store.assessments import Judged, severity
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.protocol.verdict import Assessment, Finding

log = logging.getLogger(__name__)


class CannotJudge(Exception):
    """The hub's bundle cannot be read. The decisions wait in the store until it can."""


class Revisions:
    """Monitors for the hub's bundle, and for the other revisions in its folder."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle

    @cached_property
    def memory(self) -> int:
        """How many of each gateway's decisions rebuild a monitor."""
        return self.own_monitor().MEMORY

    def own_monitor(self) -> Monitor:
        try:
            monitor = Monitor(self.bundle)
        except Exception as error:  # one structure's trouble must not stop the others
            raise CannotJudge(str(error)) from error
        self.memory = monitor.MEMORY
        return monitor

    def other_monitor(self, version: str) -> Monitor | None:
        """None if the folder has no such revision that can be read."""
        if version in self._numbers:
            try:
                return Monitor(Bundle.open(self.bundle.path, self._numbers[version]))
            except Exception as error:
                log.info("decisions of model %s cannot be judged: %s", version, error)
                del self._numbers[version]
        return None

    @cached_property
    def _numbers(self) -> dict[str, int]:
        with suppress(InputError, OSError):
            return {Bundle(self.bundle.path, each).version: each.revision for each in self.bundle.revisions()}
        return {}


class Judge:
    """It starts as it would stand had it judged every window up to and including the slot `through`."""

    def __init__(self, db: Session, revisions: Revisions, slots: Slots, through: float) -> None:
        self._revisions, self._slots = revisions, slots
        self._version, manifest = revisions.bundle.version, revisions.bundle.manifest
        self._gateways = manifest.gateways
        self._events = joined(db.events.strong(manifest.name))
        self.monitor = Aftermath(revisions.own_monitor(), self._events, slots.window_s, revisions.own_monitor)
        self._monitors = {self._version: self.monitor}
        self._added: Counter[str] = Counter()  # by version
        self.newest: dict[str, Stored] = {}  # of each gateway's decisions that a monitor could use
        self.unjudged: list[tuple[Stored, str | None]] = []  # with why it is unfit, if its model is known
        self._trouble: str | None = None
        self._previous = db.assessments.before(manifest.name, slots.end_s(through))
        recent = db.decisions.newest(manifest.name, revisions.memory, slots.end_s(through))
        in_use = {self._version, *{each.gateway: each.decision.model for each in recent}.values()}
        for stored in (*_earlier_hours(db, manifest.name, recent), *recent):
            if stored.decision.model in in_use:
                self._add(stored)
        self.unjudged.clear()  # they were reported when they came

    def judge(self, decisions: Iterable[Stored]) -> Iterator[tuple[Judged, bool]]:
        """From decisions in time order: each slot's verdict, and whether all of its own went into it."""
        for slot, own in groupby(decisions, lambda stored: self._slots.of(stored.time_s)):
            if any(added := [self._add(stored) for stored in own]):
                yield self.conclude(slot, self.silent), all(added) and not self._trouble

    def amend(self, slot: float, decisions: Iterable[Stored]) -> Judged | None:
        """The newest slot's verdict anew, with those late decisions that are their gateways' newest."""
        added = [
            self._add(stored)
            for stored in decisions
            if stored.gateway not in self.newest or stored.time_s > self.newest[stored.gateway].time_s
        ]
        return self.conclude(slot, self.silent) if any(added) else None

    @property
    def silent(self) -> tuple[str, ...]:
        """The gateways that had nothing recent when the newest window was made."""
        times_s = {name: stored.time_s for name, stored in self.newest.items()}
        old_s = max(times_s.values(), default=0) - self._slots.patience_s
        return tuple(sorted(name for name in self._gateways if times_s.get(name, -math.inf) <= old_s))

    def conclude(self, slot: float, silent: Collection[str]) -> Judged:
        """The verdict that goes into the history."""
        self._previous = self.assess(slot, silent)
        if len(self._monitors) > 1:
            in_use = {self._version, *(stored.decision.model for stored in self.newest.values())}
            self._monitors = {version: self._monitors[version] for version in in_use}
        return self._previous

    def assess(self, slot: float, silent: Collection[str]) -> Judged:
        models = {name: stored.decision.model for name, stored in self.newest.items()}
        heard = {model for name, model in models.items() if name not in silent}
        versions = tuple(sorted(heard or set(models.values()) or {self._version}))
        self._trouble = None
        said = [
            self._ask(version, [g for g in self._gateways if g in silent or models.get(g) != version])
            for version in versions
        ]
        assessment = said[0] if len(said) == 1 else _together(said, silent)
        held = self._held(assessment, versions)
        names = tuple(finding.member for finding in held)
        return Judged(self._slots.time_s(slot), _holding(assessment, held), versions, names)

    def _add(self, stored: Stored) -> bool:
        version = stored.decision.model
        if not (monitor := self._monitors.get(version) or self._other_monitor(version)):
            self.unjudged.append((stored, None))
            return False
        try:
            monitor.add(stored.gateway, stored.decision, stored.time_s)
        except Exception as error:  # whatever a decision holds, it must not stop the others
            self.unjudged.append((stored, str(error) or repr(error)))
            return False
        self._monitors[version], self.newest[stored.gateway] = monitor, stored
        self._added[version] += 1
        return True

    def _other_monitor(self, version: str) -> Aftermath | None:
        if not (whole := self._revisions.other_monitor(version)):
            return None
        return Aftermath(
            whole, self._events, self._slots.window_s, lambda: self._revisions.other_monitor(version)
        )

    def _ask(self, version: str, silent: Sequence[str]) -> Assessment:
        try:
            return self._monitors[version].assess(silent)
        except Exception as error:
            if version == self._version and isinstance(error, InputError | OSError):
                raise CannotJudge(str(error)) from error
            self._trouble = f"the hub cannot assess it: {error}"
            if not self._previous or self._trouble not in self._previous.assessment.reasons:
                log.exception("%s: %s", self._revisions.bundle.manifest.name, self._trouble)
            return Assessment(time_s=0, state="unknown", reasons=(self._trouble,), unknown="all")

    def _held(self, assessment: Assessment, versions: tuple[str, ...]) -> list[Finding]:
        """A new revision's monitor starts with no evidence, so earlier findings stand until it can tell."""
        before = self._previous
        if not before or (before.models == versions and not before.held):
            return []
        grown = all(self._added[each] >= self._revisions.memory * len(self._gateways) for each in versions)
        visible = assessment.coverage.loss if assessment.coverage and not grown else None

        def is_settled(finding: Finding) -> bool:
            if any(each.member == finding.member for each in assessment.findings):
                return True
            return assessment.grade(finding.member) == "intact" and finding.loss >= (visible or 0)

        return [
            finding
            for finding in before.assessment.findings
            if (before.models != versions or finding.member in before.held) and not is_settled(finding)
        ]


def _earlier_hours(db: Session, structure: str, recent: Sequence[Stored]) -> Iterator[Stored]:
    """Each gateway's first decision of each hour before these, by which a monitor knows of frost."""
    oldest = {each.gateway: each for each in reversed(recent)}
    for gateway, time_s, decision in oldest.values():
        if decision.temperature_c is not None:
            since_s = (time_s // HOUR_S - LONGEST_THAW_H - 1) * HOUR_S
            hours = LONGEST_THAW_H + 2
            for each in db.decisions.trend(structure, gateway, since_s, since_s + hours * HOUR_S, hours):
                if each.time_s < time_s:
                    yield Stored(gateway, each.time_s, each.decision)


def _together(said: Sequence[Assessment], silent: Collection[str]) -> Assessment:
    """Of gateways that run different revisions: each monitor took the others' gateways for silent."""
    ranked = sorted(said, key=severity, reverse=True)
    findings: dict[str, Finding] = {}
    for finding in (finding for each in ranked for finding in each.findings):
        findings.setdefault(finding.member, finding)
    faults = (f for each in ranked for f in each.sensor_faults if f.kind != "silent" or f.gateway in silent)
    return ranked[0].model_copy(
        update={
            "time_s": max(each.time_s for each in said),
            "findings": tuple(findings.values()),
            "sensor_faults": tuple(dict.fromkeys(faults)),
            "added_load": next((each.added_load for each in ranked if each.added_load), None),
            "reasons": (*ranked[0].reasons, "the gateways run different revisions of the model"),
        }
    )


def _holding(assessment: Assessment, held: Sequence[Finding]) -> Assessment:
    if not held:
        return assessment
    findings, names = (*assessment.findings, *held), ", ".join(finding.member for finding in held)
    reasons = (*assessment.reasons, f"an earlier model named {names}, which this one cannot yet rule out")
    changes = {"state": "damaged", "findings": findings, "label": findings[0].member, "reasons": reasons}
    return assessment.model_copy(update=changes)
