"""The cases of the accuracy tables, run on one simulated structure."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks.recipe import HEALTHY, Recipe, simulated_features
from fusion_center.diagnosis.monitor import Monitor
from lamella.workflows.evaluate import ALARMS, Trial
from lamella.workflows.trials import Trials, commissioned
from shared.arrays import Floats
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment
from shared.site import Site
from simulator import faults
from simulator.conditions import CONDITIONS, FIELD
from simulator.scenario import Scenario
from simulator.weather import MEAN_C

Scores = dict[str, list[bool]]  # each case's outcomes
SNOW = 20 / 200  # kg/m², over the dead load
RECIPE_HOURS = 6  # of the healthy ones, on which the paper's recipe votes: it is slow


class AccuracyRig:
    """Each case takes the next members of a fixed shuffle, beginning at place `first`."""

    def __init__(
        self,
        site: Site,
        conditions: str,
        seed: int,
        first: int = 0,
        recipe: Recipe | None = None,
        days: int = 1,
    ) -> None:
        self.site, self.scores = site, defaultdict[str, list[bool]](list)
        self._rng, self._recipe = np.random.default_rng(seed), recipe
        self._scratch = tempfile.TemporaryDirectory()
        self._bundle = commissioned(site, CONDITIONS[conditions], seed, Path(self._scratch.name), days=days)
        self._trials = Trials(self._bundle, CONDITIONS[conditions], seed, 1)
        self._hour = self._trials.windows(1)
        self.among(site.member_names, first)
        self._seen: list[Floats] = []
        self.found: dict[str, bool] = {}  # by member, in the last of `losses`
        if recipe:
            self._trials.tap = self._keep

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def among(self, members: Sequence[str], first: int = 0) -> None:
        self._all = np.random.default_rng(0).permutation(members).tolist()
        self._next: Iterator[str] = islice(cycle(self._all), first, None)

    def heard_members(self, loss: float, shift: float) -> list[str]:
        """Those whose loss moves, by that much, a mode that the sensors feel within 20 dB of the best."""
        built = self._trials.simulation.built
        squares, shapes = built.modes_below(0.45 * self.site.sampling.rate_hz)
        felt = np.linalg.norm(built.frame.sensed @ shapes, axis=0)
        shares = (built.strains.T @ shapes[:, felt > felt.max() / 10]) ** 2 / squares[felt > felt.max() / 10]
        moved = {name: loss / 2 * shares[built.frame.columns(name)].sum(axis=0).max() for name in self._all}
        return [name for name in self._all if moved[name] >= shift]

    def losses(self, count: int, loss: float, hours: float) -> None:
        name = f"{loss:.0%} loss, {f'{hours:g} h' if hours else 'one window'}"
        for member in islice(self._next, count):
            trial = self._damage({member: loss}, self._trials.windows(hours))
            self.found[member] = trial.found
            self.scores[f"{name}: right member first"].append(trial.first)
            if hours:
                self.scores[f"{name}: the right member is the finding"].append(trial.found)
                self.scores[f"{name}: graded intact"].append(trial.said.grade(member) == "intact")
            if self._recipe:
                self.scores[f"{name}: the paper's recipe"].append(self._recipe.vote(self._seen) == member)

    def second_members(self, count: int) -> None:
        for first, second in zip(islice(self._next, count), self._next, strict=False):
            before = self._trials.windows(1.5)
            for step, _ in enumerate(
                self._trials.follow(Scenario({first: 0.5}), before + self._hour // 2), 1
            ):
                if step == before:
                    self._trials.simulation.scenario = Scenario({first: 0.5, second: 0.5})
            said = self._scored({first: 0.5, second: 0.5}, self._trials.monitor).said
            sized = any(each.member == second and abs(each.loss - 0.5) <= 0.1 for each in said.findings)
            self.scores["a second member, half an hour on: named, with its loss within 0.1"].append(sized)

    def dead_channels(self, count: int) -> None:
        for member in islice(self._next, count):
            dead = {str(self._rng.choice(self.site.channels(g.name))): "dead" for g in self.site.gateways}
            self._trials.run(Scenario({member: 0.4}, faults=dead), self._hour)
            found = self._scored({member: 0.4}, self._trials.monitor).found
            self.scores["a dead channel on every gateway, 40% loss, 1 h: right member"].append(found)

    def sizes(self, count: int) -> None:
        for member in islice(self._next, count):
            trial = self._damage({member: self._rng.uniform(0.2, 0.8)}, self._hour)
            self.scores["20% to 80% loss, one hour: size within 0.1"].append(trial.sized)

    def pairs(self, count: int) -> None:
        for member in islice(self._next, count):
            other = self._rng.choice([name for name in self._all if name != member])
            trial = self._damage({member: 0.5, str(other): 0.5}, self._hour)
            self.scores["two members at 50%, one hour: both named"].append(trial.found)
            missed = "intact" in map(trial.said.grade, trial.damage)
            self.scores["two members at 50%, one hour: one wrongly called intact"].append(missed)
            self.scores["two members at 50%, one hour: a confident wrong member"].append(
                not all(trial.confident)
            )

    def conflicts(self, count: int) -> None:
        """The same hour of decisions is heard four ways. The lies are another member's true signature."""
        members = list(islice(self._next, count))
        hours = [self._decisions(Scenario({member: 0.5})) for member in members]
        for member, hour, other in zip(members, hours, [*hours[1:], hours[0]], strict=True):
            bad = self._rng.choice(self._bundle.manifest.gateways)
            random = (30 * self._rng.standard_normal(len(hour[0][1].scores) // 2)).astype("<f2").tobytes()
            lies = {
                "one gateway silent, 50% loss, one hour: right member": [None] * len(hour),
                "one gateway sending random scores, 50% loss, one hour: right member": [
                    decision.model_copy(update={"scores": random}) for _, decision in hour
                ],
                "one gateway naming another member, 50% loss, one hour: right member": [
                    lie for _, lie in other
                ],
            }
            for name, said in lies.items():
                monitor = self._trials.led_in(hour[0][1].time_s)
                for (gateway, decision), lie in zip(hour, said, strict=True):
                    if heard := lie if gateway == bad else decision:
                        monitor.add(gateway, heard, decision.time_s)
                self.scores[name].append(self._scored({member: 0.5}, monitor).found)

    def snow(self) -> None:
        for side_deg in (None, None, *self._rng.uniform(0, 360, 4)):
            said = self._follow(Scenario(snow=SNOW, snow_side_deg=side_deg))
            spoiled = any(each.state == "intact" or each.findings or each.sensor_faults for each in said)
            self.scores["snow, even or on one side: changed"].append(
                said[-1].state == "changed" and not spoiled
            )

    def soft_supports(self) -> None:
        for support in self.site.supports[::5]:
            near = {
                member.name for member in self.site.members if support.joint in (member.start, member.end)
            }
            said = self._follow(Scenario(soft={support.joint: 10 ** self._rng.uniform(-2, 0)}))
            named = {finding.member for each in said for finding in each.findings}
            right = (
                said[-1].state in ALARMS
                and named <= {*near, support.joint}
                and not any(each.sensor_faults for each in said)
            )
            self.scores["a soft support: changed, or a finding at that support"].append(right)

    def temperatures(self) -> None:
        for sign in (-1, 1):
            said = self._follow(Scenario(temperature_c=MEAN_C + sign * (FIELD.swing_c + 10)))
            right = all("outside the commissioned range" in " ".join(each.reasons) for each in said)
            name = "10 °C outside the commissioned range: says so, and names no member"
            self.scores[name].append(right and not any(each.state in ALARMS for each in said))

    def sensor_faults(self) -> None:
        sensors = [sensor for sensor in self.site.sensors if sensor.kind == "accelerometer"]
        for kind in faults.KINDS:
            sensor = sensors[self._rng.integers(len(sensors))]
            target = sensor.name if kind == "rotated" else str(self._rng.choice(sensor.channels))
            said = self._follow(Scenario(faults={target: kind}), 8)
            named = {(fault.gateway, fault.channel, fault.kind) for fault in said[-1].sensor_faults}
            own = sensor.gateway, "*" if kind in faults.CLOCK_FAULTS else target, kind
            right = own in named and len(named) == (2 if kind == "swapped" else 1)
            name = "each sensor fault: named, with no change or damage reported"
            self.scores[name].append(right and not any(each.state in ALARMS for each in said))

    def disturbances(self) -> None:
        joints = [joint.name for joint in self.site.joints if joint.z_m > 0]
        for _ in range(4):
            for event in (
                Scenario(impact=str(self._rng.choice(joints))),
                Scenario(gust=self._rng.uniform(3, 20)),
            ):
                said = []
                for _ in self._trials.follow(event, 6):
                    self._trials.simulation.scenario = Scenario()
                    said.append(self._trials.assess())
                calm = not any(each.state in ALARMS or each.sensor_faults for each in said)
                self.scores["an impact or a gust: neither a fault nor a change"].append(
                    calm and said[-1].state == "intact"
                )

    def healthy(self, hours: int) -> None:
        """The verdict after every window counts for false alarms, and that after each hour for `intact`."""
        self._seen.clear()
        alarmed = False
        for step, _ in enumerate(self._trials.follow(windows=hours * self._hour), 1):
            state = self._trials.assess().state
            alarmed |= state in ALARMS
            if step % self._hour == 0:
                self.scores["healthy hours: with a false alarm"].append(alarmed)
                self.scores["healthy hours: intact"].append(state == "intact")
                if self._recipe and step <= RECIPE_HOURS * self._hour:
                    named = self._recipe.vote(self._seen) != HEALTHY
                    self.scores["healthy hours: the paper's recipe names a member"].append(named)
                if step == RECIPE_HOURS * self._hour:
                    self._trials.tap = None
                self._seen.clear()
                alarmed = False

    def _damage(self, damage: dict[str, float], windows: int) -> Trial:
        self._seen.clear()
        self._trials.run(Scenario(damage), windows)
        return self._scored(damage, self._trials.monitor)

    def _scored(self, damage: dict[str, float], monitor: Monitor) -> Trial:
        trial = Trial(damage, monitor.assess())
        self.scores["findings at 90% confidence or more: right"] += trial.confident
        if trial.said.state in ALARMS:
            self.scores["a change is reported: the member is a finding or a candidate"].append(trial.listed)
        self.scores["findings: the interval holds the loss"] += [
            each.loss_interval[0] <= damage[each.member] <= each.loss_interval[1]
            for each in trial.said.findings
            if each.member in damage
        ]
        return trial

    def _decisions(self, scenario: Scenario) -> list[tuple[str, Decision]]:
        return [pair for window in self._trials.follow(scenario, self._hour) for pair in window]

    def _follow(self, scenario: Scenario, windows: int = 0) -> list[Assessment]:
        return [self._trials.assess() for _ in self._trials.follow(scenario, windows or self._hour)]

    def _keep(self, blocks: list) -> None:
        if self._trials.simulation.scenario.faults == {}:
            self._seen.append(simulated_features(self.site, blocks))
