"""The simulated dome, and all that has been done to it. Only its sensors' samples leave it."""

import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lamella.workflows.trials import CONDITIONS
from shared.errors import InputError
from shared.signals.blocks import Block
from simulator.dome import Example, dome
from simulator.faults import KINDS
from simulator.scenario import HEALTHY, Scenario
from simulator.simulation import Simulation

WEATHER_SEED = 1  # commissioning saw other weather


class World:
    """The page's threads say what is to happen, and the next `step` brings it about.

    They keep no solved frame: SciPy's sparse factors must not outlive the thread that made them.
    """

    def __init__(self, example: Example, seed: int) -> None:
        self.example, self.seed, self.site = example, seed, dome(example)
        self.window_s = self.site.sampling.window_s
        self.scenario = HEALTHY
        self.unplugged: frozenset[str] = frozenset()
        self._start_s = round(time.time() / self.window_s) * self.window_s
        self._simulation = Simulation(self.site, CONDITIONS[example], seed, WEATHER_SEED, self._start_s)
        self._lock = threading.Lock()

    @property
    def elapsed_s(self) -> float:
        return self._simulation.time_s - self._start_s

    def check(self, damage: Mapping[str, float]) -> None:
        Scenario(dict(damage)).applied(self._simulation.built)

    def damage(self, losses: Mapping[str, float]) -> None:
        """A loss of 0 mends a member."""
        self.check(losses)
        with self._lock:
            damage = {member: loss for member, loss in {**self.scenario.damage, **losses}.items() if loss}
            self.scenario = replace(self.scenario, damage=damage)

    def spoil(self, sensor: str, kind: str | None) -> None:
        """No kind of fault mends it."""
        names = [each.name for each in self.site.sensors if each.kind == "accelerometer"]
        if sensor not in names or kind not in (*KINDS, None):
            raise InputError(
                f"cannot simulate that: name one of {', '.join(names)}, and of {', '.join(KINDS)}"
            )
        with self._lock:
            faults = {name: fault for name, fault in {**self.scenario.faults, sensor: kind}.items() if fault}
            self.scenario = replace(self.scenario, faults=faults)

    def plug(self, gateway: str, plugged: bool) -> None:
        names = [each.name for each in self.site.gateways]
        if gateway not in names:
            raise InputError(f"the dome has no gateway {gateway!r}: name one of {', '.join(names)}")
        with self._lock:
            self.unplugged = self.unplugged - {gateway} if plugged else self.unplugged | {gateway}

    def disturb(self, wind: bool | None = None, fan: bool | None = None) -> None:
        """Neither is damage, and the baseline saw neither. What is not given stays as it is."""
        asked: dict[str, Any] = {
            name: on for name, on in {"wind": wind, "fan": fan}.items() if on is not None
        }
        with self._lock:
            self.scenario = replace(self.scenario, **asked)

    def step(self) -> dict[str, list[Block]]:
        """The next window of each gateway that is plugged in."""
        if self._simulation.scenario != self.scenario:
            self._simulation.scenario = self.scenario
        return {name: own for name, own in self._simulation.step().items() if name not in self.unplugged}

    def in_words(self) -> str:
        done = [
            *(f"member {name} has lost {loss:.0%}" for name, loss in self.scenario.damage.items()),
            *(f"sensor {name} is {kind}" for name, kind in self.scenario.faults.items()),
            *(f"gateway {name} is unplugged" for name in sorted(self.unplugged)),
        ]
        around = {"wind is blowing": self.scenario.wind, "a fan is running": self.scenario.fan}
        return "; ".join([*(done or ["healthy"]), *(words for words, on in around.items() if on)])
