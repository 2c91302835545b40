"""The demo's hub and gateways: the commands that run in the field, each in a process of its own."""

import json
import os
import re
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from deploy.processes import Child, python
from edge_node.sources.folder import END
from fusion_center.store import Store
from lamella.workflows.simulate import UNITS
from shared.model.bundle import Bundle
from shared.recordings import write_recording
from shared.signals.blocks import Block

PATIENCE_S = 120.0
IN_FLIGHT = 2  # windows; a gateway that fell further behind the others would count as silent


def _lamella(name: str, folder: Path, settings: Mapping[str, object], *arguments: str) -> Child:
    """Keys may be dotted. What JSON makes of these strings, numbers and lists is TOML too."""
    file = folder / f"{name}.toml"
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
    file.write_text("".join(lines), encoding="utf-8")
    return Child(python("lamella", *arguments, "--config", file), folder / f"{name}.log")


class GatewayProcess:
    """It replays whatever is dropped into its folder."""

    def __init__(self, name: str, folder: Path, bundle: Bundle, broker_url: str) -> None:
        self.inlet = folder / name
        self.inlet.mkdir()
        self.unheard: deque[tuple[float, Path]] = deque()  # windows that the hub has yet to get
        settings = {"name": name, "model": str(bundle.path.absolute()), "state": "state"}
        more = {"broker.url": broker_url, "budgets.evidence_mb": 20}
        self.process = _lamella(name, folder, settings | more, "edge", "--json")
        with (folder / f"{name}.toml").open("a") as file:
            file.write(f'[[sources]]\nkind = "replay"\nfolder = "{name}"\nspeed = 0\n')

    def heard(self, until_s: float) -> None:
        while self.unheard and self.unheard[0][0] <= until_s:
            self.unheard.popleft()[1].unlink()

    @property
    def sent(self) -> int:
        """By its own account, which it gives whenever it ends."""
        return sum(map(int, re.findall(r'^  "decisions": (\d+)', self.process.output(), re.MULTILINE)))


class Stack:
    def __init__(self, folder: Path, bundle: Bundle, store: Store, broker_url: str) -> None:
        self._store, self._site = store, bundle.site
        self._units = {name: UNITS[s.kind] for s in self._site.sensors for name in s.channels}
        settings = {"models": [str(bundle.path.absolute())], "store": store.name, "broker.url": broker_url}
        self._hub = _lamella("hub", folder, settings | {"web.enabled": False}, "hub")
        self._gateways = {
            name: GatewayProcess(name, folder, bundle, broker_url) for name in bundle.manifest.gateways
        }

    def __enter__(self) -> Self:
        for child in self._children():
            child.start()
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children():
            child.kill()

    def feed(self, window: Mapping[str, Sequence[Block]]) -> None:
        """A gateway that gets nothing is unplugged from its sensors.

        It keeps running, as the hub would take a replay that stops answering for one that has ended.
        """
        for name, gateway in self._gateways.items():
            if blocks := window.get(name):
                path = gateway.inlet / f"{blocks[0].start_s:016.3f}.npy"
                write_recording(path, blocks, self._units)
                os.utime(path, (0, 0))  # else the gateway would wait to see whether it still grows
                gateway.unheard.append((blocks[0].start_s, path))
        self._wait(lambda: self._unheard() < IN_FLIGHT, self._children())

    def drain(self) -> None:
        """Waits until the hub has heard of every window."""
        self._wait(lambda: not self._unheard(), self._children())

    def finish(self) -> int:
        """Ends the recordings, and waits until the hub has all that the gateways sent. Returns how many."""
        for gateway in self._gateways.values():
            (gateway.inlet / END).touch()
        self._wait(lambda: all(g.process.returncode == 0 for g in self._gateways.values()), [self._hub])
        return sum(gateway.sent for gateway in self._gateways.values())

    def _children(self) -> list[Child]:
        return [self._hub, *(gateway.process for gateway in self._gateways.values())]

    def _unheard(self) -> int:
        with self._store.read() as db:
            for track in db.gateways.tracks(self._site.name):
                self._gateways[track.name].heard((track.time_s or 0) + 0.75 * self._site.sampling.window_s)
        return max(len(gateway.unheard) for gateway in self._gateways.values())

    def _wait(self, done: Callable[[], bool], needed: Sequence[Child]) -> None:
        for _ in range(round(PATIENCE_S / 0.05)):  # counted, so that a laptop may sleep meanwhile
            for child in self._children():
                if child.returncode or (child in needed and not child.running):
                    raise ChildProcessError(f"{' '.join(child.command)} has ended\n{child.output()[-2000:]}")
            if done():
                return
            time.sleep(0.05)
        logs = "".join(child.output()[-400:] for child in self._children())
        raise ChildProcessError(f"the hub has heard nothing for {PATIENCE_S:g} s: is the broker up?\n{logs}")
