"""When a window happened, whose evidence is current, and how far a structure's time has come.

A gateway's clock is believed only where it agrees with the hub's clock less the decision's age. A replay
keeps its recording's time, so there the gateways vote on what time it is.
"""

import math
from collections.abc import Iterable
from statistics import median_low

from fusion_center.store.gateways import Track
from shared.protocol.messages import Delivery

PATIENCE_WINDOWS = 2.5  # one decision may go missing
SHORTEST_STEP_S = 12.0  # a network's hiccup lasts as long, however short the windows are
SLACK_S = 5.0  # for the way from a gateway to the hub
LATEST_S = 1e11  # no calendar shows a time beyond this
REPLAY_PAUSE_S = 10.0
EDGE = 0.4913  # of a slot, in windows past its time: clear of the round times at which windows begin


class Slots:
    """A structure's time, cut into windows' lengths. Its history has a verdict for each that has data."""

    def __init__(self, window_s: float) -> None:
        self.window_s = window_s
        self.step_s = max(window_s, SHORTEST_STEP_S)
        self.patience_s = PATIENCE_WINDOWS * self.step_s
        self.lead = math.ceil(self.patience_s / window_s)  # slots by which current gateways may differ

    def of(self, time_s: float) -> float:
        """A whole number, or infinite."""
        return -((EDGE - time_s / self.window_s) // 1) if math.isfinite(time_s) else time_s

    def time_s(self, slot: float) -> float:
        return slot * self.window_s + 0.0  # never -0.0

    def end_s(self, slot: float) -> float:
        """The latest start of a window in it."""
        return (slot + EDGE) * self.window_s


class Timeline:
    def __init__(self, tracks: Iterable[Track], window_s: float) -> None:
        self.tracks = {track.name: track for track in tracks}
        self.window_s, self.slots = window_s, Slots(window_s)
        self._pace_s: dict[str, float] = {}  # a replay's longest recent pause between two decisions

    def place(self, delivery: Delivery, received_s: float) -> float:
        """The window's start on the structure's time scale."""
        stated_s = delivery.decision.time_s
        if delivery.replay:
            return min(max(stated_s, -LATEST_S), LATEST_S)
        if (began_s := self.began_s(delivery, received_s)) is None:
            return min(max(stated_s, 0.0), received_s)
        return stated_s if abs(stated_s - began_s) <= max(self.window_s / 4, 1.0) else began_s

    def began_s(self, delivery: Delivery, received_s: float) -> float | None:
        """What the decision's age counts from, by the hub's clock. None if nobody knows."""
        return None if delivery.age_s is None or delivery.age_s > received_s else received_s - delivery.age_s

    def note(self, track: Track, delivery: Delivery, time_s: float, received_s: float) -> bool:
        """Makes it the gateway's newest if it is. True if the gateway's time went back with it."""
        if (began_s := self.began_s(delivery, received_s)) is None:
            return False
        made_s = began_s if delivery.replay else min(began_s + self.window_s, received_s)
        if track.made_s is not None and track.seq is not None and track.made_s <= received_s + SLACK_S:
            if delivery.epoch == track.epoch:
                newer = delivery.seq > track.seq or made_s > track.made_s + self.slots.step_s / 2
            else:
                newer = made_s > track.made_s
            if not newer:
                return False
            self._pace_s[track.name] = max(made_s - track.made_s, 0.8 * self._pace_s.get(track.name, 0))
        went_back = track.time_s is not None and time_s < track.time_s - self.window_s / 2
        track.epoch, track.seq, track.time_s, track.made_s = delivery.epoch, delivery.seq, time_s, made_s
        track.replay, track.lapsed = delivery.replay, False
        track.model = track.status.model if track.status else delivery.decision.model
        return went_back

    def is_evidence(self, track: Track, delivery: Delivery, time_s: float, received_s: float) -> bool:
        """False where an older decision would take the place of a current one."""
        if self.began_s(delivery, received_s) is None:
            return delivery.replay or time_s + 1.5 * self.window_s < received_s
        return track.time_s is None or time_s <= track.time_s + self.window_s / 2

    def lapse(self, now_s: float) -> list[Track]:
        """Marks, and returns, the gateways whose newest decision has just ceased to be current."""
        lapsed = [
            track
            for track in self.current
            if not -SLACK_S <= now_s - (track.made_s or 0) < self.slots.patience_s
        ]
        for track in lapsed:
            track.lapsed = True
        return lapsed

    @property
    def current(self) -> list[Track]:
        return [track for track in self.tracks.values() if not track.lapsed]

    @property
    def replay(self) -> bool:
        return all(track.replay for track in self._dated)

    @property
    def made_s(self) -> float:
        """When the last decision was made."""
        return max((track.made_s or 0 for track in self._dated), default=-math.inf)

    def keeps_pace(self, track: Track, at_s: float) -> bool:
        return not track.lapsed and (track.name not in self._pace_s or at_s <= self._deadline_s(track))

    def is_overdue(self, track: Track, at_s: float) -> bool:
        """Of a replay, which has either ended or lost its sensors: if it still answers, the latter."""
        return track.replay and not track.lapsed and not self.keeps_pace(track, at_s)

    def complete_slot(self, now_s: float, reach: int) -> float:
        """The last slot for which no more decisions are expected.

        A replay that runs ahead of the others is followed once they pause, for `reach` slots at most.
        """
        if not (current := self.current):
            return math.inf if self.replay else self.slots.of(now_s)
        front_s, expected = self.front_s() or 0, [t for t in current if now_s < self._deadline_s(t)]
        front = self.slots.of(front_s)
        if not expected and self.replay:
            return front + reach
        near_s = [t.time_s or 0 for t in expected if (t.time_s or 0) > front_s - self.slots.patience_s]
        return self.slots.of(min([front_s, *near_s]))

    def next_deadline_s(self, now_s: float) -> float:
        """When the next of the expected decisions will be overdue."""
        return min((at_s for t in self.current if (at_s := self._deadline_s(t)) > now_s), default=math.inf)

    def _deadline_s(self, track: Track) -> float:
        if track.replay:
            return (track.made_s or 0) + max(REPLAY_PAUSE_S, 3 * self._pace_s.get(track.name, 0))
        return (track.made_s or 0) + self.window_s + max(self.window_s / 4, SLACK_S)

    def front_s(self) -> float | None:
        """The start of the structure's newest window. One replay that runs far ahead does not move it."""
        dated = self._dated
        if live := [track.time_s or 0 for track in dated if not track.replay]:
            return max(live)
        made_s = self.made_s
        voters = [track for track in dated if self.keeps_pace(track, made_s)] or dated
        return median_low(track.time_s or 0 for track in voters) if voters else None

    @property
    def _dated(self) -> list[Track]:
        return self.current or [track for track in self.tracks.values() if track.time_s is not None]
