"""A gateway's windows, each with its age, from whatever its sources deliver or fail to."""

from collections.abc import Sequence
from dataclasses import replace
from time import time as wall_time

import numpy as np

from edge_node.sources import Source, read_all, steady_time
from edge_node.windowing.conditioning import Conditioner
from shared.signals.blocks import Block, Window
from shared.site import Site

TICK_S = 2.0


class WindowStream:
    def __init__(self, sources: Sequence[Source], site: Site, gateway: str) -> None:
        self._sources = sources
        self.replay = any(source.replay for source in sources)
        self._conditioner = Conditioner(site, gateway, live=not self.replay)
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
        if self.ended:
            windows += self._conditioner.flush()
        if self.replay:
            return [(window, 0.0) for window in windows]
        # Sources keep steady time, so that a step of the wall clock moves a window's date and nothing else.
        step_s = round(wall_time() - steady_time(), 2)
        return [(replace(w, start_s=w.start_s + step_s), max(0.0, now_s - w.start_s)) for w in windows]


def problems_of(sources: Sequence[Source]) -> list[str]:
    problems = [problem for source in sources for problem in source.problems]
    bad_packets = sum(source.bad_packets for source in sources)
    return problems + ([f"skipped {bad_packets} bad packets from sensors"] if bad_packets else [])
