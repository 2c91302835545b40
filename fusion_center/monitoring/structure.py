"""One structure on a running hub: its gateways' messages go in, and assessments and alerts come out."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from fusion_center.alerts.concerns import concerns, doubt
from fusion_center.alerts.lifecycle import AlertLifecycle, News
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.intake.sorting import Received
from fusion_center.intake.timeline import SLACK_S, Timeline
from fusion_center.store import Moment, Session
from fusion_center.store.decisions import Arrival
from fusion_center.store.gateways import Track
from fusion_center.store.set_aside import Reason
from fusion_center.store.structures import Verdict
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.protocol.messages import Delivery, RawWindow, Status
from shared.protocol.verdict import Assessment

log = logging.getLogger(__name__)

GRACE_S = 10.0  # for the hub to renew an assessment before it expires
Refuse = Callable[[str, str, Reason, str, bytes], None]  # structure, gateway, reason, detail, payload
Outboxes = dict[tuple[str, str], dict[int, tuple[Delivery, float, bytes]]]  # by gateway and epoch, then seq


def recall(db: Session, bundle: Bundle) -> Monitor:
    """The hub's monitor of a structure, rebuilt from the store, so that it can explain a member."""
    timeline = Timeline(db.gateways.tracks(bundle.manifest.name), bundle.manifest.sampling.window_s)
    monitor = Monitor(bundle)
    MonitorFeed(db, bundle, monitor).advance(db, timeline)
    return monitor


class MonitorFeed:
    """Gives a monitor the stored decisions up to the structure's newest window, and none beyond."""

    def __init__(self, db: Session, bundle: Bundle, monitor: Monitor) -> None:
        self.monitor = monitor
        self.newest_s: dict[str, float] = {}  # of each gateway's decisions that the monitor could use
        self.front_s = self._until_s = -math.inf
        self._structure, self._model = bundle.manifest.name, bundle.version
        self._held_s = db.decisions.latest_s(self._structure)  # the store has nothing later to give

    def advance(self, db: Session, timeline: Timeline) -> None:
        if (front_s := timeline.front_s()) is None or front_s <= self.front_s:
            return
        after_s, self.front_s, self._until_s = self._until_s, front_s, front_s + timeline.window_s / 2
        if after_s < self._held_s:
            for stored in db.decisions.newest(self._structure, Monitor.MEMORY, self._until_s, after_s):
                self.add(*stored)

    def add(self, gateway: str, time_s: float, decision: Decision) -> str | None:
        """Why the decision does not fit the model, if it does not."""
        if time_s > self._until_s:
            self._held_s = max(self._held_s, time_s)
        elif decision.model == self._model:
            try:
                self.monitor.add(gateway, decision, time_s)
            except Exception as error:  # whatever a decision holds, it must not stop the others
                return str(error) or repr(error)
            self.newest_s[gateway] = max(time_s, self.newest_s.get(gateway, -math.inf))
        return None


class MonitoredStructure:
    """It runs ahead of the store within a transaction, so it must be dropped if that fails."""

    def __init__(self, db: Session, bundle: Bundle, worker: str, steady_s: float) -> None:
        self.bundle = bundle
        self.name, gateways = bundle.manifest.name, bundle.manifest.gateways
        window_s = bundle.manifest.sampling.window_s
        db.structures.register(self.name, bundle.path, bundle.version, bundle.commissioned, window_s, worker)
        known = {track.name: track for track in db.gateways.tracks(self.name)}
        db.gateways.remove(self.name, known.keys() - gateways)
        self.timeline = Timeline((known.get(name) or Track(self.name, name) for name in gateways), window_s)
        self.tracks = self.timeline.tracks
        self.changed = self.tracks.keys() - known  # gateways whose tracks are still to be saved
        self.assessed_s = self.due_s = -math.inf
        self._evidence: MonitorFeed | None = None  # built when first needed, as that takes a while
        self._trouble: str | None = None
        self._alarm = AlertLifecycle(self.name, db.alerts.active(self.name), self.timeline.step_s)
        self._steady_s = steady_s
        self._front_s: float | None = None

    def is_due(self, now_s: float) -> bool:
        return not self.assessed_s - SLACK_S <= now_s < self.due_s

    def receive(self, db: Session, messages: Sequence[Received], refuse: Refuse) -> list[Arrival]:
        """Returns the decisions that are new, for the caller to store."""
        timeline, placed = self.timeline, []
        for (gateway, epoch), deliveries in self._sort(db, messages, refuse).items():
            for seq in sorted(db.decisions.unseen(self.name, gateway, epoch, deliveries)):
                delivery, received_s, _ = deliveries[seq]
                time_s = timeline.place(delivery, received_s)
                if timeline.note(self.tracks[gateway], delivery, time_s, received_s):
                    db.decisions.supersede(self.name, gateway, time_s - timeline.window_s / 2)
                    self._evidence = None
                placed.append((gateway, time_s, deliveries[seq]))
        if not placed:
            return []
        evidence, arrivals = self._advanced(db), []
        for gateway, time_s, (delivery, received_s, payload) in placed:
            decision, sampled_s = delivery.decision, None
            counts = timeline.is_evidence(self.tracks[gateway], delivery, time_s, received_s)
            if counts and evidence and (misfit := evidence.add(gateway, time_s, decision)):
                refuse(self.name, gateway, "unfit", misfit, payload)
                continue
            if counts and decision.sample:
                sampled_s = timeline.began_s(delivery, received_s) or (None if delivery.replay else time_s)
            key = self.name, gateway, delivery.epoch, delivery.seq
            arrivals.append(Arrival(*key, time_s, counts, received_s, sampled_s, decision.novelty, payload))
        return arrivals

    def assess(self, db: Session) -> tuple[Verdict, Moment | None]:
        """The present state, and its place in the history."""
        evidence, timeline, now_s = self._advanced(db), self.timeline, db.now_s
        heard = [
            track
            for track in timeline.current
            if evidence
            and evidence.newest_s.get(track.name, -math.inf) > evidence.front_s - timeline.patience_s
        ]
        silent = tuple(sorted(self.tracks.keys() - {track.name for track in heard}))
        assessment = self._judge(evidence, silent)
        expires_s = min((track.made_s or 0 for track in heard), default=now_s) + timeline.patience_s
        self.assessed_s, self.due_s = now_s, min(expires_s, now_s + timeline.step_s)
        verdict = Verdict(self.name, assessment, now_s, expires_s + GRACE_S, silent)
        if (front_s := timeline.front_s()) is None:
            return verdict, None
        idle = max(now_s - timeline.made_s, 0) / timeline.window_s  # the history goes on through a silence
        window = round(front_s / timeline.window_s) + round(idle)
        return verdict, Moment(window * timeline.window_s, assessment)

    def alert(self, db: Session, verdict: Verdict, steady_s: float, own_expiry_s: float | None) -> list[News]:
        """`own_expiry_s` is when the hub's certificate expires, if this structure is to tell of that."""
        timeline = self.timeline
        front_s = timeline.front_s() if timeline.replay else None
        # Alerts wait for so many windows, and in a replay those pass faster than the clock.
        replayed_s = 0 if front_s is None or self._front_s is None else front_s - self._front_s
        passed_s = max(steady_s - self._steady_s, min(replayed_s, timeline.patience_s))  # a gap shows nothing
        self._steady_s, self._front_s = steady_s, front_s
        stopped = [
            name
            for name in verdict.silent
            if (track := self.tracks[name]).time_s is not None
            and (track.lapsed or (track.replay and not timeline.keeps_pace(track, db.now_s)))
        ]
        expiries = {name: t.status.certificate_expires_s for name, t in self.tracks.items() if t.status}
        found = concerns(verdict, stopped, {**expiries, "the hub": own_expiry_s})
        return self._alarm.update(
            db, found, passed_s, partial(doubt, db, self.bundle.version, verdict.assessment)
        )

    def _sort(self, db: Session, messages: Sequence[Received], refuse: Refuse) -> Outboxes:
        """Deals with statuses and raw windows, and returns the deliveries."""
        outboxes: Outboxes = defaultdict(dict)
        for gateway, message, received_s, payload in messages:
            track = self.tracks[gateway]
            track.heard_s = received_s
            self.changed.add(gateway)
            if isinstance(message, Delivery):
                outboxes[gateway, message.epoch].setdefault(message.seq, (message, received_s, payload))
            elif isinstance(message, Status):
                known = track.status.saved_windows if track.status else ()
                db.windows.offer(self.name, gateway, set(message.saved_windows).difference(known))
                track.status, track.model = message, message.model
                track.clock_offset_s = message.clock_s - received_s
            elif isinstance(message, RawWindow) and not db.windows.receive(self.name, gateway, message):
                refuse(self.name, gateway, "unasked", "a raw window that nobody asked for", payload)
        return outboxes

    def _advanced(self, db: Session) -> MonitorFeed | None:
        """None if the bundle cannot be read."""
        timeline = self.timeline
        self.changed.update(track.name for track in timeline.lapse(db.now_s))
        if not self._evidence or (timeline.front_s() or 0) < self._evidence.front_s - timeline.window_s / 2:
            self._evidence = None
            with self._contained():
                monitor = Monitor(self.bundle)
            if self._trouble:
                return None
            self._evidence = MonitorFeed(db, self.bundle, monitor)
        self._evidence.advance(db, timeline)
        return self._evidence

    @contextmanager
    def _contained(self) -> Iterator[None]:
        """One structure's trouble makes it unknown, and must not stop the others."""
        before, self._trouble = self._trouble, None
        try:
            yield
        except Exception as error:
            self._trouble = f"the hub cannot assess it: {error}"
            if self._trouble != before:
                log.error("%s: %s", self.name, self._trouble, exc_info=not isinstance(error, InputError))

    def _judge(self, evidence: MonitorFeed | None, silent: Sequence[str]) -> Assessment:
        if evidence:
            with self._contained():
                assessment = evidence.monitor.assess(silent)
        if self._trouble:
            return Assessment(time_s=0, state="unknown", reasons=(self._trouble,), unknown="all")
        if others := [name for name in silent if self.tracks[name].model not in (None, self.bundle.version)]:
            reason = f"another model than the hub's runs on {', '.join(others)}: see `lamella rollout`"
            return assessment.model_copy(update={"reasons": (*assessment.reasons, reason)})
        return assessment
