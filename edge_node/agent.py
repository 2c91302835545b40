"""The running gateway: one loop from sources to decisions to the outbox, and from the hub's messages back."""

import logging
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import time as wall_time

from edge_node import clock
from edge_node.delivery.bulletins import Courier
from edge_node.delivery.heartbeat import Heartbeat
from edge_node.delivery.outbox import Outbox
from edge_node.delivery.raw_windows import RawWindows
from edge_node.delivery.resuming import Resumption
from edge_node.delivery.uplink import Uplink
from edge_node.events.modes import ModeReporter
from edge_node.scoring.models import Models, same_windows
from edge_node.settings import GatewaySettings
from edge_node.sources import Source
from edge_node.sources.replay import Replay
from edge_node.windowing.stream import WindowStream, problems_of
from shared.model.bundle import Bundle
from shared.progress import Progress, quiet
from shared.protocol import topics
from shared.protocol.bulletins import Receipt
from shared.protocol.link import Link
from shared.protocol.messages import MAX_PROBLEM, Ack, BadMessage, Command, RawWindow, Status, decode, encode
from shared.service.watchdog import Watchdog
from shared.signals.blocks import Window

log = logging.getLogger(__name__)

IDLE_S = 0.5  # the longest wait for samples, and so for an answer to the hub
BUSY_S = 0.002  # the same, while a backlog is draining
CHORES_S = 0.5
LISTED_WINDOWS = 12
LISTED_PROBLEMS = 20


class Agent:
    """`folder` holds its state. `recording` names what a replay plays, so that a restart can resume it."""

    def __init__(
        self,
        settings: GatewaySettings,
        bundle: Bundle,
        folder: Path,
        sources: Sequence[Source],
        recording: str = "",
    ) -> None:
        name, site, budgets = settings.name, bundle.site, settings.budgets
        self._name, self._sources = name, sources
        self._models = Models(bundle, name, folder / "models")
        self._site = self._models.bundle.site  # the one that windows are cut for
        self._windows = WindowStream(sources, self._site, name)
        self._modes = ModeReporter(self._site, name)
        self._limit = int(budgets.outbox_days * 86400 / self._site.sampling.window_s) + 1
        self.outbox = Outbox(folder / "outbox", self._limit)
        self._evidence = RawWindows(
            folder / "windows", budgets.recent_windows, int(budgets.evidence_mb * 1e6)
        )
        self._flag = folder / "commissioning"
        self._commissioning = self._flag.exists()
        self._resumption = None
        if recording and isinstance(replay := sources[0], Replay):
            self._resumption = Resumption(replay, recording, bundle.version, self.outbox, folder / "bookmark")
        self._last: Window | None = None

        self._up = partial(topics.up, site.name, name)
        self._down = partial(topics.down, site.name, name)
        self._inbox: deque[tuple[str, bytes, float]] = deque(maxlen=1024)
        self._commands: deque[Command] = deque()
        self._new_link = threading.Event()
        self._link = Link(
            settings.broker,
            f"lamella-{site.name}-{name}",
            [self._down("+")],
            lambda topic, payload: self._inbox.append((topic, payload, clock.uptime_s())),
            self._new_link.set,
            retained=False,
        )
        self._expires_s = settings.broker.certificate_expires_s()
        self._uplink = Uplink(self.outbox, self._publish_decision)
        self._courier = Courier(folder / "bulletins", budgets.events_mb * 1e6, self._link, self._up)
        self._heartbeat = Heartbeat()
        self._bad_messages = 0
        self._busy_until_s = 0.0

    @property
    def made(self) -> int:
        """Decisions of this run; in a replay, with those from before a restart."""
        return self._resumption.windows if self._resumption else self.outbox.made

    def run(self, stop: threading.Event, progress: Progress = quiet) -> None:
        """Until `stop` is set, or the sources have ended and the hub has acknowledged everything."""
        watchdog = Watchdog()
        chores_due_s = 0.0
        with self._link:
            watchdog.ready()
            try:
                while not stop.is_set() and (
                    self.outbox.backlog or not self._windows.ended or self._courier.is_busy
                ):
                    watchdog.beat()
                    self._read(stop)
                    heard = self._listen()
                    while self._commands:  # between reads, so that no window meets a model cut otherwise
                        self._obey(self._commands.popleft())
                    now_s = clock.uptime_s()
                    if heard or now_s >= chores_due_s:
                        self._send(now_s)
                        self._report(now_s)
                    if now_s >= chores_due_s:
                        chores_due_s = now_s + CHORES_S
                        made, backlog = self.made, self.outbox.backlog
                        progress(
                            f"{made} decisions, {backlog} unacknowledged", 1 - backlog / max(made, backlog, 1)
                        )
                if not stop.is_set():
                    self._link.publish(self._up("status"), encode(self.status()))
                    self.outbox.forget()
                    if self._resumption:
                        self._resumption.forget()
            finally:
                self.outbox.flush()

    def status(self) -> Status:
        problems = [
            *self.outbox.problems,
            self._models.problem,
            self._evidence.problem,
            *self._courier.problems,
            *problems_of(self._sources),
        ]
        if self._bad_messages:
            problems.append(f"skipped {self._bad_messages} bad messages from the hub")
        return Status(
            clock_s=wall_time(),
            model=self._models.bundle.version,
            edition=self._models.edition if self._models.edition != self._models.bundle.version else None,
            backlog=self.outbox.backlog,
            dropped=self.outbox.dropped,
            commissioning=self._commissioning,
            problems=tuple(p.encode(errors="replace").decode()[:MAX_PROBLEM] for p in problems if p)[
                :LISTED_PROBLEMS
            ],
            refused_model=self._models.refused,
            saved_windows=self._evidence.saved_times(LISTED_WINDOWS),
            certificate_expires_s=self._expires_s,
        )

    def _read(self, stop: threading.Event) -> None:
        wait_s = BUSY_S if clock.uptime_s() < self._busy_until_s else IDLE_S
        # A recording can wait for the hub, where sensors cannot.
        if self._windows.ended or (self._windows.replay and self.outbox.backlog >= self._limit / 2):
            stop.wait(min(wait_s, 0.05))
            return
        if (site := self._models.bundle.site) is not self._site:
            if not same_windows(site, self._site):
                self._windows, self._last = WindowStream(self._sources, site, self._name), None
                self._modes = ModeReporter(site, self._name)
            self._site = site
        windows = self._windows.read(wait_s)
        for event in self._windows.events:
            self._courier.add_event(event)
            if event.report.is_strong(self._site.alerts):
                self._modes.shaken(event.report)
        for window, age_s in windows:
            if not (self._resumption and self._resumption.was_decided(window)):
                self._decide(window, age_s)

    def _decide(self, window: Window, age_s: float) -> None:
        decision = self._models.decide(window, self._commissioning)
        self.outbox.add(decision, age_s, self._windows.replay)
        site, self._last = self._site, window
        raw = RawWindow(
            time_s=window.start_s,
            rate_hz=site.sampling.rate_hz,
            channels=site.channels(self._name),
            samples=(window.samples if window.measured is None else window.measured).astype("<f4").tobytes(),
        )
        self._evidence.add(raw, decision)
        self._listen()  # first, since an acknowledgement that has come in time is no time-out
        self._send(clock.uptime_s(), new=1)
        for modes in self._modes.add(window, decision):
            self._courier.add_modes(self._windows.aged(modes))

    def _send(self, now_s: float, new: int = 0) -> None:
        self._courier.send(now_s, self.outbox.backlog)
        if self._link.connected:
            self._uplink.send(now_s, new)

    def _publish_decision(self, payload: bytes) -> bool:
        topic = self._up("decision")  # repeats of a large one must not pile up behind it
        return not self._link.is_busy(topic) and self._link.publish(topic, payload)

    def _report(self, now_s: float) -> None:
        if self._link.connected:
            status = self.status()
            if self._heartbeat.is_due(status, now_s) and self._link.publish(
                self._up("status"), encode(status)
            ):
                self._heartbeat.sent(status, now_s)

    def _listen(self) -> bool:
        """Whether there was news."""
        heard = bool(self._inbox)
        if self._new_link.is_set():
            self._new_link.clear()
            self._start_afresh()
            heard = True
        while self._inbox:
            topic, payload, at_s = self._inbox.popleft()
            try:
                if topic == self._down("ack"):
                    self._uplink.acknowledge(decode(Ack, payload), at_s)
                    self._busy_until_s = at_s + IDLE_S if self.outbox.backlog else 0.0
                elif topic == self._down("receipt"):
                    self._courier.hear(decode(Receipt, payload))
                    self._busy_until_s = at_s + IDLE_S
                elif topic == self._down("command"):
                    self._commands.append(decode(Command, payload))
            except BadMessage as error:
                if not self._bad_messages:
                    log.warning("skipped a bad message on %s: %s", topic, error)
                self._bad_messages += 1
        return heard

    def _start_afresh(self) -> None:
        self._uplink.restart()
        self._courier.restart()
        self._heartbeat.hurry()
        self._busy_until_s = clock.uptime_s() + IDLE_S

    def _obey(self, command: Command) -> None:
        if command == Command():
            self._start_afresh()
        if command.commissioning is not None:
            self._commissioning = command.commissioning
            with suppress(OSError):  # if it is forgotten, the hub will say it again
                self._flag.touch() if command.commissioning else self._flag.unlink()
        if command.bundle is not None:
            self._models.roll_out(command.bundle, command.model, self._last)
        if command.send_window is not None:
            rate_hz = self._models.bundle.site.sampling.rate_hz
            gone = RawWindow(time_s=command.send_window, rate_hz=rate_hz, channels=(), samples=b"")
            self._link.publish(self._up("window"), encode(self._evidence.find(command.send_window) or gone))
