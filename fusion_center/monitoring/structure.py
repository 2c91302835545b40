"""One structure on a running hub: its gateways' messages go in, and assessments and alerts come out."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

from fusion_center.alerts.concerns import concerns
from fusion_center.alerts.lifecycle import AlertLifecycle, News
from fusion_center.events.aftermath import Aftermath
from fusion_center.events.desk import EventDesk
from fusion_center.intake.sorting import Received
from fusion_center.intake.timeline import SLACK_S, Slots, Timeline
from fusion_center.monitoring.chronicle import Chronicle
from fusion_center.monitoring.judge import CannotJudge, Judge, Revisions
from fusion_center.store import Session, Stored
from fusion_center.store.decisions import Arrival
from fusion_center.store.gateways import Track
from fusion_center.store.set_aside import Reason
from fusion_center.store.structures import Verdict
from shared.model.bundle import Bundle
from shared.protocol.bulletins import Bulletin
from shared.protocol.decision import Decision
from shared.protocol.messages import Delivery, RawWindow, Status, encode
from shared.protocol.verdict import Assessment
from shared.site import Alerting

log = logging.getLogger(__name__)

GRACE_S = 10.0  # for the hub to renew an assessment before it expires
Refuse = Callable[[str, str, Reason, str, bytes], None]  # structure, gateway, reason, detail, payload
Outboxes = dict[tuple[str, str], dict[int, tuple[Delivery, float, bytes]]]  # by gateway and epoch, then seq


def recall(db: Session, bundle: Bundle) -> Aftermath:
    """The hub's monitor of a structure, rebuilt from the store, so that it can explain a member."""
    slots = Slots(bundle.manifest.sampling.window_s)
    judged_s = db.structures.bookmark(bundle.manifest.name).judged_s
    return Judge(db, Revisions(bundle), slots, math.inf if judged_s is None else slots.of(judged_s)).monitor


class MonitoredStructure:
    """It runs ahead of the store within a transaction, so it must be dropped if that fails."""

    def __init__(self, db: Session, bundle: Bundle, settings: Alerting, worker: str, steady_s: float) -> None:
        self.bundle, self.settings = bundle, settings
        self.name, gateways = bundle.manifest.name, bundle.manifest.gateways
        window_s = bundle.manifest.sampling.window_s
        db.structures.register(self.name, bundle.path, bundle.version, bundle.commissioned, window_s, worker)
        known = {track.name: track for track in db.gateways.tracks(self.name)}
        db.gateways.remove(self.name, known.keys() - gateways)
        self.timeline = Timeline((known.get(name) or Track(self.name, name) for name in gateways), window_s)
        self.tracks = self.timeline.tracks
        self.changed = self.tracks.keys() - known  # gateways whose tracks are still to be saved
        self.chronicle = Chronicle(db, bundle, self.timeline, settings)
        self.events = EventDesk(db, self.name, self.timeline, settings, bundle.manifest.sampling)
        self.assessed_s = self.due_s = -math.inf
        self.trouble: str | None = None  # why its bundle cannot judge
        self.unjudged: dict[str, str] = {}  # why, by gateway, since the last assessment
        self._alarm = AlertLifecycle(self.name, db.alerts.active(self.name), self.timeline.slots.step_s)
        self._highest: dict[
            str, tuple[str, int]
        ] = {}  # by gateway: its last epoch, and the number stored in it
        self._steady_s = steady_s
        self._judged_s: float | None = None

    def is_due(self, now_s: float, steady_s: float) -> bool:
        return not self.assessed_s - SLACK_S <= now_s < self.due_s or self.chronicle.has_work(steady_s)

    def receive(
        self, db: Session, messages: Sequence[Received], refuse: Refuse, steady_s: float
    ) -> list[Arrival]:
        """Returns the decisions that are new, for the caller to store before it asks for an assessment."""
        timeline, placed, went_back = self.timeline, [], False
        for (gateway, epoch), deliveries in self._sort(db, messages, refuse, steady_s).items():
            for seq in sorted(self._unseen(db, gateway, epoch, deliveries)):
                delivery, received_s, _ = deliveries[seq]
                time_s = timeline.place(delivery, received_s)
                if timeline.note(self.tracks[gateway], delivery, time_s, received_s):
                    db.decisions.supersede(self.name, gateway, time_s - timeline.window_s / 2)
                    went_back = True
                placed.append((gateway, time_s, deliveries[seq]))
        arrivals, evidence = [], []
        for gateway, time_s, (delivery, received_s, payload) in placed:
            decision, sampled_s = delivery.decision, None
            if counts := timeline.is_evidence(self.tracks[gateway], delivery, time_s, received_s):
                evidence.append(Stored(gateway, time_s, decision))
            else:
                self._pass_over(gateway, decision, "the time of a window that shows a change is unknown")
            if counts and decision.sample:
                sampled_s = timeline.began_s(delivery, received_s) or (None if delivery.replay else time_s)
            key = self.name, gateway, delivery.epoch, delivery.seq
            arrivals.append(Arrival(*key, time_s, counts, received_s, sampled_s, decision.novelty, payload))
        self.chronicle.take(evidence, went_back, steady_s)
        return arrivals

    def assess(self, db: Session, refuse: Refuse, steady_s: float) -> Verdict:
        """Brings the history up to date, and gives the present state."""
        timeline, now_s = self.timeline, db.now_s
        self.changed.update(track.name for track in timeline.lapse(now_s))
        assessment, silent = self._judge(db, steady_s)
        assessment = self.events.present(assessment)
        for (gateway, time_s, decision), misfit in self.chronicle.unjudged:
            self._pass_over(
                gateway, decision, misfit or f"model {decision.model} shows a change, and is not the hub's"
            )
            if misfit:
                db.decisions.discount(self.name, gateway, time_s)
                refuse(self.name, gateway, "unfit", misfit, encode(decision))
        self.chronicle.unjudged.clear()
        patience_s, step_s = timeline.slots.patience_s, timeline.slots.step_s
        made_s = [track.made_s or 0 for track in timeline.current if track.name not in silent]
        expires_s = min(made_s, default=now_s) + patience_s
        awaited_s = (
            timeline.next_deadline_s(now_s) if self.chronicle.is_waiting or timeline.replay else math.inf
        )
        self.assessed_s, self.due_s = now_s, min(expires_s, now_s + step_s, awaited_s)
        return Verdict(self.name, assessment, now_s, expires_s + GRACE_S, silent, self.chronicle.bookmark)

    def alert(
        self,
        db: Session,
        verdict: Verdict,
        steady_s: float,
        own_expiry_s: float | None,
        ailments: Mapping[str, str],
    ) -> list[News]:
        """The last two are of the hub itself, where this structure is to tell of them."""
        timeline = self.timeline
        judged_s = verdict.bookmark.judged_s if timeline.replay else None
        # Alerts wait for so many windows, and in a replay those pass faster than the clock.
        replayed_s = 0 if judged_s is None or self._judged_s is None else judged_s - self._judged_s
        passed_s = max(
            steady_s - self._steady_s, min(replayed_s, timeline.slots.patience_s)
        )  # a gap shows nothing
        self._steady_s, self._judged_s = steady_s, judged_s
        stopped = [
            name
            for name in verdict.silent
            if (track := self.tracks[name]).time_s is not None
            and (track.lapsed or timeline.is_overdue(track, db.now_s))
        ]
        expiries = {name: t.status.certificate_expires_s for name, t in self.tracks.items() if t.status}
        if self.trouble:
            ailments = {str(self.bundle.path): self.trouble, **ailments}
        found = concerns(verdict, stopped, {**expiries, "the hub": own_expiry_s}, self.unjudged, ailments)
        ledger, self.unjudged = self.chronicle.ledger, {}
        news, ledger.news = ledger.news, []
        return [*news, *self.events.alert(db, verdict.assessment), *self._alarm.update(db, found, passed_s)]

    def _sort(self, db: Session, messages: Sequence[Received], refuse: Refuse, steady_s: float) -> Outboxes:
        """Deals with statuses, bulletins and raw windows, and returns the deliveries."""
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
                if not message.backlog and self.timeline.is_overdue(track, received_s):
                    track.lapsed, self.due_s = True, -math.inf
            elif isinstance(message, Bulletin):
                if (shaken_s := self.events.receive(db, gateway, message, received_s)) is not None:
                    self.chronicle.shaken(shaken_s, steady_s)
            elif isinstance(message, RawWindow) and not db.windows.receive(self.name, gateway, message):
                refuse(self.name, gateway, "unasked", "a raw window that nobody asked for", payload)
        return outboxes

    def _unseen(self, db: Session, gateway: str, epoch: str, seqs: Collection[int]) -> Collection[int]:
        """Decisions that come in order need no look in the store."""
        known, highest = self._highest.get(gateway, (None, -1))
        if known != epoch:
            highest = db.decisions.highest(self.name, gateway, epoch)
        self._highest[gateway] = epoch, max(highest, *seqs)
        return seqs if min(seqs) > highest else db.decisions.unseen(self.name, gateway, epoch, seqs)

    def _pass_over(self, gateway: str, decision: Decision, why: str) -> None:
        if (decision.novelty or 0) > 1:  # nobody need be woken for a window like the baseline's
            self.unjudged[gateway] = why

    def _judge(self, db: Session, steady_s: float) -> tuple[Assessment, tuple[str, ...]]:
        before, self.trouble = self.trouble, None
        try:
            self.chronicle.advance(db, steady_s)
            assessment, silent = self.chronicle.present(db, {track.name for track in self.timeline.current})
        except CannotJudge as error:
            self.trouble = f"the hub cannot assess it: {error}"
            if self.trouble != before:
                log.error("%s: %s", self.name, self.trouble)
            unknown = Assessment(time_s=0, state="unknown", reasons=(self.trouble,), unknown="all")
            return unknown, tuple(sorted(self.tracks))
        if others := [name for name in silent if self.tracks[name].model not in (None, self.bundle.version)]:
            reason = f"another model than the hub's runs on {', '.join(others)}: see `lamella rollout`"
            assessment = assessment.model_copy(update={"reasons": (*assessment.reasons, reason)})
        return assessment, silent
