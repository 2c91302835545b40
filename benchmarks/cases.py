"""The cases of the accuracy table, run on one simulated dome."""

import tempfile
from collections import defaultdict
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
from simulator import faults
from simulator.dome import dome
from simulator.scenario import FIELD, MEAN_C, Scenario

Scores = dict[str, list[bool]]  # each case's outcomes
SNOW = 20 / 200  # kg/m², over the dead load
RECIPE_HOURS = 120  # of the healthy month that the paper's recipe votes on: it is slow


class AccuracyRig:
    """Takes every `parts`th member, from number `part` of a fixed shuffle."""

    def __init__(
        self,
        seed: int,
        part: int = 0,
        parts: int = 1,
        recipe: Recipe | None = None,
        noise_ug_rthz: float = 25.0,
        weather_seed: int = 0,
    ) -> None:
        site = dome("field")
        self.site = site.model_copy(
            update={"ambient": site.ambient.model_copy(update={"noise_ug_rthz": noise_ug_rthz})}
        )
        self.scores: Scores = defaultdict(list)
        self._rng, self._recipe = np.random.default_rng(seed), recipe
        self._all = np.random.default_rng(0).permutation([member.name for member in site.members]).tolist()
        self._members, self._supports = self._all[part::parts], site.supports[part::parts]
        self._scratch = tempfile.TemporaryDirectory()
        self._bundle = commissioned(self.site, FIELD, seed, Path(self._scratch.name))
        self._trials = Trials(self._bundle, FIELD, seed, weather_seed)
        self._hour = self._trials.windows(1)
        self._seen: list[Floats] = []
        if recipe:
            self._trials.tap = self._keep

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def one_window(self) -> None:
        self._each_member("50% loss, one window: right member first", 0.5, 1, "first")

    def half_lost(self) -> None:
        self._each_member("50% loss, one hour: a finding with the right member", 0.5, self._hour)

    def one_hour(self) -> None:
        self._each_member("25% loss, one hour: a finding with the right member", 0.25, self._hour)

    def six_hours(self) -> None:
        self._each_member(
            "10% loss, six hours: a finding with the right member", 0.1, self._trials.windows(6)
        )

    def sizes(self) -> None:
        for member in self._members:
            trial = self._damage({member: self._rng.uniform(0.2, 0.8)}, self._hour)
            self.scores["20% to 80% loss, one hour: size within 0.1"].append(trial.sized)

    def pairs(self) -> None:
        for member in self._members:
            other = self._rng.choice([name for name in self._all if name != member])
            trial = self._damage({member: 0.5, str(other): 0.5}, self._hour)
            self.scores["two members at 50%, one hour: both named"].append(trial.found)
            missed = "intact" in map(trial.said.grade, trial.damage)
            self.scores["two members at 50%, one hour: one wrongly called intact"].append(missed)
            self.scores["two members at 50%, one hour: a confident wrong member"].append(
                not all(trial.confident)
            )

    def conflicts(self) -> None:
        """The same hour of decisions is heard four ways. The lies are another member's true signature."""
        hours = [self._decisions(Scenario({member: 0.5})) for member in self._members]
        for member, hour, other in zip(self._members, hours, [*hours[1:], hours[0]], strict=True):
            bad = self._rng.choice(self._bundle.manifest.gateways)
            random = (30 * self._rng.standard_normal(len(self._all))).astype("<f2").tobytes()
            lies = {
                "50% loss, one hour: a finding with the right member": [decision for _, decision in hour],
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
        for side_deg in (None, None, *self._rng.uniform(0, 360, 6)):
            said = self._follow(Scenario(snow=SNOW, snow_side_deg=side_deg))
            spoiled = any(each.state == "intact" or each.findings or each.sensor_faults for each in said)
            self.scores["snow, even or on one side: changed"].append(
                said[-1].state == "changed" and not spoiled
            )

    def soft_supports(self) -> None:
        for support in self._supports:
            near = {
                member.name for member in self.site.members if support.joint in (member.start, member.end)
            }
            said = self._follow(Scenario(soft={support.joint: 10 ** self._rng.uniform(-2, 0)}))
            named = {finding.member for each in said for finding in each.findings}
            right = (
                said[-1].state in ALARMS and named <= near and not any(each.sensor_faults for each in said)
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
        for kind in faults.KINDS * 3:
            sensor = sensors[self._rng.integers(len(sensors))]
            target = sensor.name if kind == "rotated" else str(self._rng.choice(sensor.channels))
            said = self._follow(Scenario(faults={target: kind}), 8)
            named = {(fault.gateway, fault.channel, fault.kind) for fault in said[-1].sensor_faults}
            right = named == {(sensor.gateway, "*" if kind in faults.CLOCK_FAULTS else target, kind)}
            name = "each sensor fault: named, with no change or damage reported"
            self.scores[name].append(right and not any(each.state in ALARMS for each in said))

    def disturbances(self) -> None:
        joints = [joint.name for joint in self.site.joints if joint.z_m > 0]
        for _ in range(5):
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

    def healthy(self, days: int) -> None:
        votes = (
            self.scores["the paper's recipe: healthy hours in which it names a member"]
            if self._recipe
            else []
        )
        self._seen.clear()
        for _ in self._trials.follow(windows=self._trials.windows(24 * days)):
            said = self._trials.assess()
            self.scores[f"healthy, {24 * days} hours: share of windows with a finding or a change"].append(
                said.state in ALARMS
            )
            self.scores[f"healthy, {24 * days} hours: share of windows called intact"].append(
                said.state == "intact"
            )
            if len(self._seen) == self._hour:
                if self._recipe and len(votes) < RECIPE_HOURS:
                    votes.append(self._recipe.vote(self._seen) != HEALTHY)
                self._seen.clear()

    def _each_member(self, name: str, loss: float, windows: int, measure: str = "found") -> None:
        for member in self._members:
            trial = self._damage({member: loss}, windows)
            self.scores[name].append(getattr(trial, measure))
            self.scores[f"{name.split(':')[0]}: wrongly called intact"].append(
                trial.said.grade(member) == "intact"
            )
            if self._recipe:
                self.scores[f"the paper's recipe: {name}"].append(self._recipe.vote(self._seen) == member)

    def _damage(self, damage: dict[str, float], windows: int) -> Trial:
        self._seen.clear()
        self._trials.run(Scenario(damage), windows)
        return self._scored(damage, self._trials.monitor)

    def _scored(self, damage: dict[str, float], monitor: Monitor) -> Trial:
        trial = Trial(damage, monitor.assess())
        self.scores["findings of 90% confidence or more: right"] += trial.confident
        doubtful = [finding.member in damage for finding in trial.said.findings if finding.confidence < 0.9]
        if doubtful:
            self.scores["findings of 60% to 90% confidence: right"] += doubtful
        return trial

    def _decisions(self, scenario: Scenario) -> list[tuple[str, Decision]]:
        return [pair for window in self._trials.follow(scenario, self._hour) for pair in window]

    def _follow(self, scenario: Scenario, windows: int = 0) -> list[Assessment]:
        return [self._trials.assess() for _ in self._trials.follow(scenario, windows or self._hour)]

    def _keep(self, blocks: list) -> None:
        if self._trials.simulation.scenario.faults == {}:
            self._seen.append(simulated_features(self.site, blocks))
