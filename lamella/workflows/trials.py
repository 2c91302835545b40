"""Simulated structures, commissioned and then put to the test through the product's own pipeline."""

import hashlib
import math
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs

import edge_node
import fusion_center
import shared
import simulator
from fusion_center.diagnosis.monitor import Monitor
from lamella.workflows.commission import add_baseline
from lamella.workflows.models import simulated_samples
from lamella.workflows.offline import Offline
from shared.errors import InputError
from shared.model.baseline import ENOUGH_S, ENOUGH_WINDOWS
from shared.model.bundle import Bundle
from shared.progress import Progress, quiet
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment
from shared.signals.blocks import Block
from shared.site import Site
from shared.units import DAY_S
from simulator.conditions import FIELD, PAPER, Conditions
from simulator.dome import Example, dome
from simulator.scenario import HEALTHY, Scenario
from simulator.simulation import Simulation

CONDITIONS: dict[Example, Conditions] = {"paper": PAPER, "field": FIELD}
MOST_SIMULATED = 500  # windows of the commissioning day; past that they are spread over it
# Healthy hours, and windows at most, before each trial, so that the hub has to find when the change began.
LEAD_IN_H, MOST_LEAD_IN = 2, 72


def commissioned(
    site: Site, conditions: Conditions, seed: int, out: Path, progress: Progress = quiet, days: int = 1
) -> Bundle:
    """Trained on the site's design, and commissioned on healthy days of the structure that `seed` builds."""
    window_s = site.sampling.window_s
    windows = max(ENOUGH_WINDOWS, math.ceil(days * ENOUGH_S / window_s))
    stride = math.ceil(windows / MOST_SIMULATED)
    samples = simulated_samples(
        Simulation(site, conditions.held(), seed), math.ceil(windows / stride), progress, stride
    )
    return add_baseline(Bundle.write(out, site, "frame", {}, None), samples, progress)


def commissioned_example(example: Example, seed: int, progress: Progress = quiet) -> Bundle:
    """The same for a built-in example, kept in the user's cache for as long as the code stays the same."""
    code = hashlib.sha256()
    for package in (shared, edge_node, fusion_center, simulator):
        for file in sorted(Path(package.__path__[0]).rglob("*.py")):
            code.update(file.read_bytes())
    cache = platformdirs.user_cache_path("lamella", ensure_exists=True)
    folder = cache / f"{example}-{seed}-{code.hexdigest()[:12]}"
    try:
        return Bundle.open(folder)
    except InputError:
        for stale in cache.glob(f"{example}-{seed}-*"):
            shutil.rmtree(stale, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            made = commissioned(dome(example), CONDITIONS[example], seed, Path(scratch) / "model", progress)
            if not folder.exists():  # another demo may have been quicker
                made.path.rename(folder)
        return Bundle.open(folder)


class Trials:
    """A commissioned structure in weather that it has not seen. The truth reaches only the simulator."""

    def __init__(self, bundle: Bundle, conditions: Conditions, seed: int, weather_seed: int = 0) -> None:
        self.simulation = Simulation(bundle.site, conditions.held(), seed, weather_seed, start_s=DAY_S)
        self.tap: Callable[[list[Block]], None] | None = None  # is shown each window's samples
        self._bundle, self._offline = bundle, Offline(bundle)
        self._window_s = bundle.manifest.sampling.window_s
        self._lead_in = [
            pair for _ in range(min(self.windows(LEAD_IN_H), MOST_LEAD_IN)) for pair in self._step()
        ]
        self._lead_in_end_s = self.simulation.time_s
        self.monitor = self.led_in(self._lead_in_end_s)

    def windows(self, hours: float) -> int:
        return max(1, round(hours * 3600 / self._window_s))

    def run(self, scenario: Scenario, windows: int) -> Assessment:
        """The assessment after so many windows of the scenario."""
        for _ in self.follow(scenario, windows):
            pass
        return self.assess()

    def follow(self, scenario: Scenario = HEALTHY, windows: int = 1) -> Iterator[list[tuple[str, Decision]]]:
        """Pauses after each window, with its decisions."""
        self.simulation.time_s += 0.382 * DAY_S  # each trial begins at another hour of the day
        self.simulation.scenario = scenario
        self._offline.restart()
        self.monitor = self.led_in(self.simulation.time_s)
        for _ in range(windows):
            decisions = self._step()
            for gateway, decision in decisions:
                self.monitor.add(gateway, decision, decision.time_s)
            yield decisions

    def led_in(self, until_s: float) -> Monitor:
        """A monitor that has watched the healthy structure up to then."""
        monitor = Monitor(self._bundle)
        for gateway, decision in self._lead_in:
            monitor.add(gateway, decision, decision.time_s + until_s - self._lead_in_end_s)
        return monitor

    def assess(self) -> Assessment:
        return self.monitor.assess()

    def _step(self) -> list[tuple[str, Decision]]:
        blocks = [(gateway, block) for gateway, own in self.simulation.step().items() for block in own]
        if self.tap:
            self.tap([block for _, block in blocks])
        return [
            (gateway, decision)
            for gateway, block in blocks
            for decision in self._offline.decide(gateway, block)
        ]
