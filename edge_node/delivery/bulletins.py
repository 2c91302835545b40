"""Gets a gateway's events and modes to the hub: an event at once, and the rest when the link has room."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge_node import clock
from edge_node.delivery.heartbeat import BEHIND
from edge_node.delivery.spool import PAGE_BYTES, Spool
from edge_node.events.recorder import Recorded
from shared.protocol import topics
from shared.protocol.bulletins import BULLETINS, ModesReport, Receipt
from shared.protocol.link import Link

MOST_REPORTS = 1000  # of events, and of modes: six weeks of those
PATIENCE_S = 15.0  # a hub that gives no receipt for this long is taken not to know bulletins


class Courier:
    """`up` gives the topic of a kind of message."""

    def __init__(
        self, folder: Path, samples_bytes: float, link: Link, up: Callable[[topics.Up], str]
    ) -> None:
        self._link, self._up = link, up
        self._spools = {
            name: Spool(
                folder / name, kind, samples_bytes if name == "samples" else MOST_REPORTS * PAGE_BYTES
            )
            for name, kind in BULLETINS.items()
        }
        self._moved_s = clock.uptime_s()

    @property
    def problems(self) -> list[str | None]:
        return [spool.problem for spool in self._spools.values()]

    @property
    def is_busy(self) -> bool:
        """Whether a finished replay should wait for it."""
        waiting = any(spool.waiting for spool in self._spools.values())
        return waiting and clock.uptime_s() < self._moved_s + PATIENCE_S

    def add_event(self, event: Recorded) -> None:
        peak_m_s2 = max(peak.m_s2 for peak in event.report.peaks)
        self._spools["event"].add(event.report, peak_m_s2)
        self._send("event", clock.uptime_s())  # first, as the samples may take a while to write
        self._spools["samples"].add(event.samples, peak_m_s2)
        self._moved_s = clock.uptime_s()

    def add_modes(self, modes: ModesReport) -> None:
        self._spools["modes"].add(modes)
        self._moved_s = clock.uptime_s()

    def send(self, now_s: float, backlog: int) -> None:
        """`backlog` counts the decisions that wait."""
        if backlog or not self._link.connected or self._link.is_busy(self._up("samples")):
            self._moved_s = now_s
        self._send("event", now_s)
        self._send("modes", now_s)
        if backlog <= BEHIND and not self._spools["event"].waiting:
            self._send("samples", now_s)

    def hear(self, receipt: Receipt) -> None:
        self._moved_s = clock.uptime_s()
        for spool in self._spools.values():
            spool.remove(receipt.tickets)

    def restart(self) -> None:
        """The link or the hub is new."""
        for spool in self._spools.values():
            spool.hurry()

    def _send(self, name: topics.Up, now_s: float) -> None:
        if self._link.connected and not self._link.is_busy(topic := self._up(name)):
            self._spools[name].send(now_s, partial(self._link.publish, topic))
