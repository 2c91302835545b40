"""After a strong event, `intact` must be earned again. The hub, `analyze` and `report` all judge by this.

Hours of healthy windows from before an event say nothing of the structure after it. So a second monitor is
given only the windows since, and no member is intact unless that one finds it so. The first goes on beside
it, so that nothing that was found before the event is lost.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Literal

from fusion_center.diagnosis.detail import MemberDetail
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.events.joining import Event, moment
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment

GRAVEST_FIRST = ("damaged", "changed", "unknown", "intact")
BY_SHAKING = ("clipped", "spiking", "stuck")  # what hard shaking makes a sound sensor seem


class Aftermath:
    """A monitor that knows of events. It must be given them all before any window."""

    def __init__(
        self,
        whole: Monitor,
        events: Iterable[Event],
        window_s: float,
        new_monitor: Callable[[], Monitor | None],
    ) -> None:
        self._new_monitor, self._window_s = new_monitor, window_s
        self._events = [event for event in events if event.strong]
        self.whole = whole
        self._event: Event | None = None  # the last one that the windows have reached
        self._fresh: Monitor | None = None

    def add(self, gateway: str, decision: Decision, time_s: float) -> None:
        self.whole.add(gateway, self.excused(decision, time_s), time_s)
        if (event := self._reached(time_s)) and event is not self._event:
            self._event, self._fresh = event, None
            self._events = self._events[self._events.index(event) :]
        if self._event and time_s > self._event.calm_s + (self.whole.MEMORY + 1) * self._window_s:
            self._events.remove(self._event)  # the first monitor holds nothing from before it any more
            self._event = self._fresh = None
        if self._event and time_s >= self._event.calm_s:
            self._fresh = self._fresh or self._new_monitor()
        if self._event and time_s >= self._event.calm_s and self._fresh:
            self._fresh.add(gateway, decision, time_s)

    def excused(self, decision: Decision, time_s: float) -> Decision:
        """Without the faults that are an event's doing."""
        if decision.faults and any(
            event.start_s - self._window_s < time_s < event.calm_s for event in self._events
        ):
            faults = tuple(fault for fault in decision.faults if fault.kind not in BY_SHAKING)
            return decision.model_copy(update={"faults": faults})
        return decision

    def assess(self, silent: Collection[str] = ()) -> Assessment:
        whole = self.whole.assess(silent)
        if not self._event:
            return whole
        if not self._fresh:
            return awaiting(whole, self._event, self._window_s)
        fresh = self._fresh.assess(silent)
        # Of equals the fresh one, whose estimates are not thinned by the healthy windows before.
        first, second = sorted((fresh, whole), key=lambda said: GRAVEST_FIRST.index(said.state))
        named = {finding.member for finding in first.findings}
        both = first.model_copy(
            update={
                "findings": (*first.findings, *(f for f in second.findings if f.member not in named)),
                "unknown": _either(fresh.unknown, whole.unknown),
                "coverage": fresh.coverage,
                "sensor_faults": whole.sensor_faults,
                "added_load": first.added_load or second.added_load,
            }
        )
        return _with_promise(both, self._event, self._window_s) if fresh.state == "unknown" else both

    def explain(self, member: str, silent: Collection[str] = ()) -> MemberDetail:
        whole = self.whole.explain(member, silent)
        fresh = self._fresh.explain(member, silent) if self._fresh else whole
        return whole if whole.finding and not fresh.finding else fresh

    def _reached(self, time_s: float) -> Event | None:
        begun = (event for event in reversed(self._events) if event.start_s < time_s + self._window_s)
        return next(begun, None)


def awaiting(before: Assessment, event: Event, window_s: float) -> Assessment:
    """What is left of a verdict when no window since the event has been judged."""
    if before.answer_due_s == event.due_s(window_s):
        return before
    changes: dict[str, object] = {"unknown": "all", "coverage": None}
    if before.state == "intact":
        changes |= {"state": "unknown", "label": None}
    return _with_promise(before.model_copy(update=changes), event, window_s)


def _with_promise(said: Assessment, event: Event, window_s: float) -> Assessment:
    due_s, reason = (
        event.due_s(window_s),
        f"it must be checked afresh after the strong event at {moment(event.start_s)}",
    )
    if said.time_s + window_s >= due_s:
        return said.model_copy(update={"reasons": (*said.reasons, reason)})
    reasons = (f"{reason}; an answer is expected by {moment(due_s)}", *said.reasons)
    return said.model_copy(update={"reasons": reasons, "answer_due_s": due_s})


Unknown = tuple[str, ...] | Literal["all"]


def _either(one: Unknown, other: Unknown) -> Unknown:
    return "all" if "all" in (one, other) else tuple(dict.fromkeys([*one, *other]))
