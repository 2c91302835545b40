"""One structure's events on a running hub: bulletins go in, and an alert and then its answer come out."""

from collections.abc import Sequence

from fusion_center.alerts.lifecycle import News
from fusion_center.events import wording
from fusion_center.events.aftermath import awaiting
from fusion_center.events.joining import TOGETHER_S, Event, Felt, joined
from fusion_center.events.modes import compared, follow_modes
from fusion_center.intake.timeline import Timeline
from fusion_center.store import Alert, Session
from shared.protocol.bulletins import SOON_SAMPLES, Bulletin, EventReport, EventSamples, ModesReport
from shared.protocol.verdict import Assessment
from shared.site import Alerting, Sampling

CLOCK_SLACK_S = 3.0  # a gateway's clock is believed if it agrees this well with the hub's, less the age


class EventDesk:
    def __init__(
        self, db: Session, structure: str, timeline: Timeline, settings: Alerting, sampling: Sampling
    ) -> None:
        self._name, self._timeline, self._settings = structure, timeline, settings
        self._window_s, self._patience_s = sampling.window_s, timeline.slots.patience_s
        self._modes_s = SOON_SAMPLES / sampling.rate_hz + self._patience_s  # an answer waits so long
        self._strong = joined(db.events.strong(structure))
        self.has_news = False  # so that the structure is to be assessed at once

    def receive(self, db: Session, gateway: str, bulletin: Bulletin, received_s: float) -> float | None:
        """Returns the time from which the history must be judged anew, if it must."""
        time_s = _placed(bulletin, received_s)
        if isinstance(bulletin, EventSamples):
            db.events.add_samples(self._name, gateway, bulletin)
        elif isinstance(bulletin, ModesReport):
            follow_modes(db, self._name, gateway, time_s, bulletin)
            self.has_news |= not all(event.answer for event in self._strong)
        elif isinstance(bulletin, EventReport):
            felt = Felt(gateway, time_s, bulletin.is_strong(self._settings), bulletin)
            if db.events.add(self._name, felt):
                before, self._strong = self._strong, joined(db.events.strong(self._name))
                self.has_news |= before != self._strong
                return time_s if before != self._strong else None
        return None

    def present(self, assessment: Assessment) -> Assessment:
        """An event counts from the moment that it is heard of, and not only once its window is judged."""
        event = next(filter(self._has_happened, reversed(self._strong)), None)
        waits = event and assessment.time_s < event.calm_s
        return awaiting(assessment, event, self._window_s) if event and waits else assessment

    def alert(self, db: Session, assessment: Assessment) -> list[News]:
        """One alert tells of all the strong events since the last answer. `assessment` is the present one."""
        self.has_news = False
        if not (events := [self._whole(db, event) for event in self._strong if not event.answer]):
            return []
        last, story = events[-1], wording.happened(events)
        due_s = last.due_s(self._window_s)
        alert = next((each for each in db.alerts.active(self._name) if each.kind == "event"), None)
        if last.replayed:
            late = assessment.time_s + self._window_s >= due_s
        else:  # after an outage the event comes first, and the decisions that answer it need time to follow
            late = db.now_s >= max(due_s, (alert.raised_s if alert else db.now_s) + self._patience_s)
        text, news = f"{story} {wording.overdue(assessment) if late else wording.promised(due_s)}", []
        gateways = tuple(sorted({felt.gateway for event in events for felt in event.reports}))
        if not alert:
            alert = db.alerts.begin(self._name, "event", "warning", gateways, text, since_s=events[0].start_s)
            news.append(News("raised", alert))
        if answer := self._answer(db, events, assessment, late):
            db.alerts.amend(alert.id, "answered", f"{story} {answer}", subjects=gateways)
            news = [News("answered", db.alerts.end(alert.id, until_s=assessment.time_s))]
        elif not news:
            news = self._follow(db, alert, events, gateways, text, late)
        reports = [felt for event in events for felt in event.reports if answer or not felt.alert]
        if reports:
            db.events.mark(self._name, reports, alert.id, assessment if answer else None)
            self._strong = joined(db.events.strong(self._name))
        return news

    def _has_happened(self, event: Event) -> bool:
        """A replay that has begun again may not have got there yet."""
        newest_s = max(track.time_s or 0 for track in self._timeline.tracks.values())
        return not event.replayed or event.start_s <= newest_s + self._patience_s

    def _follow(
        self,
        db: Session,
        alert: Alert,
        events: Sequence[Event],
        gateways: tuple[str, ...],
        text: str,
        late: bool,
    ) -> list[News]:
        if not all(event.alert for event in events) or (late and wording.OVERDUE not in alert.text):
            return [News("escalated", db.alerts.escalate(alert.id, alert.level, gateways, text))]
        if text != alert.text:
            db.alerts.amend(alert.id, None, text, subjects=gateways)
        return []

    def _answer(self, db: Session, events: Sequence[Event], said: Assessment, late: bool) -> str | None:
        """A change whose place is uncertain gets the whole hour in which to be located."""
        since_s = said.time_s - events[-1].calm_s
        settled = said.state in ("intact", "damaged") or (said.state == "changed" and late)
        if since_s < 0 or said.answer_due_s or not settled:
            return None
        modes = compared(db, self._name, Event(tuple(felt for event in events for felt in event.reports)))
        return (
            f"{wording.found(said)} {wording.modes_moved(modes)}"
            if modes or since_s > self._modes_s
            else None
        )

    def _whole(self, db: Session, strong: Event) -> Event:
        """With the reports of the gateways that felt it less."""
        until_s = strong.start_s + strong.duration_s + TOGETHER_S
        return Event(tuple(db.events.between(self._name, strong.start_s - TOGETHER_S, until_s)))


def _placed(bulletin: Bulletin, received_s: float) -> float:
    """Its start on the structure's time scale."""
    if bulletin.replay:
        return bulletin.start_s
    if bulletin.age_s is None or bulletin.age_s > received_s:
        return min(max(bulletin.start_s, 0.0), received_s)
    began_s = received_s - bulletin.age_s
    return bulletin.start_s if abs(bulletin.start_s - began_s) <= CLOCK_SLACK_S else began_s
