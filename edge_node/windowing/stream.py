"""A gateway's windows and events, each with its age, from whatever its sources deliver or fail to."""

from collections.abc import Sequence
from dataclasses import replace
from time import time as wall_time
from typing import TypeVar

import numpy as np

from edge_node.events.recorder import EventRecorder, Recorded
from edge_node.sources import Source, read_all, steady_time
from edge_node.windowing.conditioning import Conditioner
from shared.protocol.bulletins import Bulletin
from shared.signals.blocks import Block, Window
from shared.site import Site

TICK_S = 2.0
B = TypeVar("B", bound=Bulletin)


class WindowStream:
    def __init__(self, sources: Sequence[Source], site: Site, gateway: str) -> None:
        self._sources = sources
        self.replay = any(source.replay for source in sources)
        self._conditioner = Conditioner(site, gateway, live=not self.replay)
        self._recorder = EventRecorder(site, gateway)
        self.events: list[Recorded] = []  # those of the last `read`
        self._step_s: float | None = None  # of the wall clock, while an event goes on
        self._heard_s = steady_time()

    @property
    def ended(self) -> bool:
        return all(source.ended for source in self._sources)

    def read(self, wait_s: float) -> list[tuple[Window, float]]:
        """The windows completed since the last call, and the seconds since each began (0 in a replay)."""
        blocks = read_all(self._sources, wait_s)
        now_s = steady_time()
        if not blocks and not self.replay and now_s - self._heard_s > TICK_S:
            # A block of no channels keeps time passing, so that dead sensors give "silent" windows.
            blocks = [Block((), np.empty((1, 0)), 1 / TICK_S, now_s - TICK_S)]
        if blocks:
            self._heard_s = now_s
        windows = [window for block in blocks for window in self._conditioner.push(block)]
        events = [event for block in blocks for event in self._recorder.push(block)]
        if self.ended:
            windows += self._conditioner.flush()
            events += self._recorder.flush()
        self.events = [self._dated(event) for event in events]
        if self.replay:
            return [(window, 0.0) for window in windows]
        # Sources keep steady time, so that a step of the wall clock moves a window's date and nothing else.
        step_s = _clock_step_s()
        return [(replace(w, start_s=w.start_s + step_s), max(0.0, now_s - w.start_s)) for w in windows]

    def aged(self, bulletin: B) -> B:
        """One that is dated by the windows."""
        age_s = None if self.replay else max(0.0, wall_time() - bulletin.start_s)
        return bulletin.model_copy(update={"age_s": age_s, "replay": self.replay})

    def _dated(self, event: Recorded) -> Recorded:
        said: dict[str, object] = {"replay": True}
        if not self.replay:  # its start names it, and so must not move from one report to the next
            step_s = _clock_step_s() if self._step_s is None else self._step_s
            start_s, self._step_s = event.report.start_s, None if event.report.over else step_s
            said = {"start_s": start_s + step_s, "age_s": max(0.0, steady_time() - start_s)}
        return Recorded(event.report.model_copy(update=said), event.samples.model_copy(update=said))


def _clock_step_s() -> float:
    return round(wall_time() - steady_time(), 2)


def problems_of(sources: Sequence[Source]) -> list[str]:
    problems = [problem for source in sources for problem in source.problems]
    bad_packets = sum(source.bad_packets for source in sources)
    return problems + ([f"skipped {bad_packets} bad packets from sensors"] if bad_packets else [])
