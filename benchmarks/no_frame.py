"""What the modes alone show: simulated structures, watched by a site that has no frame and no gauges."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, at_least, at_most
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.training.poles import HIGHEST_SHARE
from lamella import examples, read_site
from lamella.workflows.models import Gatherer, learned, written
from lamella.workflows.offline import Offline
from shared.progress import quiet
from shared.protocol.verdict import Assessment
from shared.site import Site
from shared.units import DAY_S
from simulator.conditions import CONDITIONS
from simulator.dome import dome
from simulator.draws import HOUR_S
from simulator.scenario import HEALTHY, Scenario
from simulator.simulation import Simulation

SEED = 80_031  # kept out of tuning


class FramelessRig:
    def __init__(self, site: Site, conditions: str, seed: int, out: Path) -> None:
        world = CONDITIONS[conditions].held()
        sensors = tuple(each for each in site.sensors if each.kind in ("accelerometer", "temperature"))
        site = site.model_copy(update={"sensors": sensors})
        bare = site.model_copy(update={"members": (), "supports": ()})
        first_day, gatherer = Simulation(site, world, seed), Gatherer(bare)
        while first_day.time_s < DAY_S:
            for gateway, (block,) in first_day.step().items():
                gatherer.push(gateway, block)
        self._bundle = written(out, bare, learned(bare, gatherer.samples, None, quiet), ())
        self._offline = Offline(self._bundle)
        self._simulation = Simulation(site, world, seed, weather_seed=1, start_s=DAY_S)
        self.members: list[str] = np.random.default_rng(seed).permutation(site.member_names).tolist()

    def verdicts(self, scenario: Scenario, hours: int) -> Iterator[Assessment]:
        """After each window."""
        simulation, monitor = self._simulation, Monitor(self._bundle)
        simulation.time_s += 0.382 * DAY_S  # each trial begins at another hour of the day
        simulation.scenario = scenario
        self._offline.restart()
        end_s = simulation.time_s + HOUR_S * hours
        while simulation.time_s < end_s:
            for gateway, (block,) in simulation.step().items():
                for decision in self._offline.decide(gateway, block):
                    monitor.add(gateway, decision, decision.time_s)
            yield monitor.assess()

    def true_shift(self, damage: dict[str, float]) -> float:
        """The largest, of any mode that the sampling takes in, whether or not it is followed."""
        built = self._simulation.built
        heard = built.frequencies_hz < HIGHEST_SHARE * self._simulation.rate_hz / 2
        return float(np.max(1 - built.damaged(damage).frequencies_hz[heard] / built.frequencies_hz[heard]))

    def damaged(self, loss: float, hours: int, members: int) -> Counter[str]:
        """A trial ends when it first reads `changed`, since that raises the alert."""
        counts = Counter[str]()
        for member in self.members[:members]:
            for said in self.verdicts(Scenario({member: loss}), hours):
                if said.state == "changed":
                    break
            counts[said.state] += 1
            if said.state == "intact":
                stated = said.coverage.frequency_shift if said.coverage else None
                counts["within coverage"] += self.true_shift({member: loss}) > (stated or 0)
        return counts


def measure() -> list[Figure]:
    footbridge = read_site(Path(examples.__file__).parent / "footbridge")
    return [
        *under(dome("field"), "all", [(0.5, 6), (0.99, 1)], 30, 72),
        *under(dome("field"), "textbook", [(0.5, 1), (0.9, 1)], 20, 6),
        *under(footbridge, "all", [(0.5, 6)], 10, 24),
    ]


def under(
    site: Site, conditions: str, cases: list[tuple[float, int]], members: int, healthy_hours: int
) -> list[Figure]:
    """Each case is a loss, and the hours for which it is watched."""
    with tempfile.TemporaryDirectory() as folder:
        rig = FramelessRig(site, conditions, SEED, Path(folder))
        said = list(rig.verdicts(HEALTHY, healthy_hours))
        states, title = Counter(each.state for each in said), f"no frame, {site.name}, {conditions}"
        stated = [each.coverage.frequency_shift for each in said if each.coverage]
        figures = [
            at_most(f"{title}, {healthy_hours} healthy hours: verdicts changed", states["changed"], 0),
            at_least(f"{title}, healthy: share of the time intact", states["intact"] / len(said), 0.95),
            Figure(f"{title}: the usual stated coverage", float(np.median(list(filter(None, stated))))),
        ]
        for loss, hours in cases:
            counts, case = rig.damaged(loss, hours, members), f"{title}, {loss:.0%} loss, {hours} h"
            name, share = f"{case}: changed, of {members}", counts["changed"] / members
            figures += [
                at_least(name, share, 0.85) if (conditions, loss) == ("all", 0.5) else Figure(name, share),
                Figure(f"{case}: intact", counts["intact"]),
                at_most(f"{case}: intact, with a shift over the coverage", counts["within coverage"], 0),
            ]
    return figures
