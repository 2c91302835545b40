"""Years of the simulated dome, under all conditions and real temperatures, with nobody touching it.

A year is sampled: one hour in every three weeks is judged in full. Before each, the baseline grows as the hub
would have it, from a day and a half that ended two days earlier, or from the four days that show the first
frost best. Four weeks are sampled too, by eight windows on every other day.
"""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, at_least, at_most
from edge_node.scoring.hours import SPARING, Rota
from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.diagnosis.slow import slow_loss
from fusion_center.monitoring.growing import DELAY_S
from fusion_center.store import Stored
from fusion_center.training.growth import grow
from fusion_center.training.guard import first_change
from fusion_center.training.temperatures import FROST_SPREAD
from lamella.workflows.models import learned, simulated_samples, written
from lamella.workflows.offline import Offline
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment
from shared.site import Site
from shared.units import DAY_S
from simulator.conditions import CONDITIONS, Conditions
from simulator.dome import dome
from simulator.records import climate_of
from simulator.scenario import HEALTHY, Scenario
from simulator.simulation import Simulation

DATA = Path(os.environ.get("LAMELLA_DATA") or Path(__file__).parents[2] / "shared" / "data")
DAYS = date(2013, 10, 15), date(2014, 1, 15), date(2014, 4, 15), date(2014, 7, 15)  # of commissioning
FIRST_SEED, VISIT_DAYS, HOUR_S = 7301, 21, 3600.0
LOSSES, SLOW_LOSSES, SNAPS = 4, 5, 2  # cases for each structure
SNOW_KG_M2 = 10, 20, 40, 80
SLOW_DAY = 243  # on which a loss of 30% a year reaches 20%
Tally = dict[str, list[float]]


def conditions_from(day: date) -> Conditions:
    return replace(CONDITIONS["all"], climate=climate_of(DATA / "weather" / "temperature.csv", day))


class Years:
    """One commissioned structure, which can be looked at on any day."""

    def __init__(self, bundle: Bundle, conditions: Conditions, seed: int, rota: Rota = SPARING) -> None:
        self.simulation = Simulation(bundle.site, conditions, seed, 0, start_s=DAY_S)
        self._offline, self._window_s = Offline(bundle, rota), bundle.manifest.sampling.window_s

    def decisions(self, times_s: Iterable[float], scenario: Scenario = HEALTHY) -> list[Stored]:
        made = []
        for time_s in times_s:
            self.simulation.time_s, self.simulation.scenario = time_s, scenario
            for gateway, blocks in self.simulation.step().items():
                own = [each for block in (*blocks, None) for each in self._offline.decide(gateway, block)]
                made += [Stored(gateway, each.time_s, each) for each in own]
        return made

    def hours(
        self, bundle: Bundle, start_s: float, hours: float, scenario: Scenario = HEALTHY
    ) -> list[Stored]:
        """Every window, after the thermometers' readings of the day and a half before."""
        past = [
            Stored(gateway, at_s, Decision(model=bundle.version, time_s=at_s, temperature_c=air_c))
            for at_s in start_s - HOUR_S * np.arange(38, 0, -1)
            for air_c in [self.simulation.weather.air_c(at_s)]
            for gateway in bundle.manifest.gateways
        ]
        return past + self.decisions(np.arange(start_s, start_s + hours * HOUR_S, self._window_s), scenario)

    def look(
        self, bundle: Bundle, start_s: float, scenario: Scenario = HEALTHY, hours: float = 1
    ) -> Assessment:
        return judged(bundle, self.hours(bundle, start_s, hours, scenario))

    def watched(self, bundle: Bundle, now_s: float, scenario: Scenario = HEALTHY) -> Bundle:
        """With the slow loss on record that the four weeks until now leave. Nothing is written."""
        times_s = (now_s // DAY_S - np.arange(27, 0, -2)[:, None] + (np.arange(8) + 0.5) / 8) * DAY_S
        found = slow_loss(bundle, self.decisions(times_s.ravel(), scenario))
        record = bundle.manifest.commissioning.model_copy(update={"slow_loss": found})
        return replace(bundle, manifest=bundle.manifest.model_copy(update={"commissioning": record}))

    def still_named(self, bundle: Bundle, since_s: float, member: str, loss: Scenario) -> bool:
        """Three months later: by two hours, or else by the record that its first four weeks made."""
        later_s = since_s + 91 * DAY_S
        if member in named(self.look(bundle, later_s, loss, 2)):
            return True
        bundle = self.watched(bundle, since_s + 28 * DAY_S, loss)
        return on_record(self.watched(bundle, later_s, loss)) == member

    def grown(self, bundle: Bundle, now_s: float) -> Bundle:
        weather, seasons, until_s = self.simulation.weather, Knowledge.of(bundle).seasons, now_s - DELAY_S
        batches_s = []
        if not seasons.frost_known:
            days_s = [until_s - back * DAY_S - 2 * HOUR_S * np.arange(48, 0, -1) for back in range(0, 20, 2)]
            spreads = [np.std([*map(weather.frost, each)]) * (each[0] > DAY_S) for each in days_s]
            batches_s += [days_s[np.argmax(spreads)]] * int(max(spreads) > FROST_SPREAD)
        times_s = until_s - 1.5 * HOUR_S * np.arange(24, 0, -1)
        if seasons.beyond(np.array([[*map(weather.air_c, times_s)]])).max() >= 2:
            batches_s.append(times_s)  # nothing would come of simulating others
        for decisions in map(self.decisions, batches_s):
            if not first_change(bundle, decisions):
                bundle = grow(bundle, decisions, "hub", loadings=False)
        return bundle


def judged(bundle: Bundle, decisions: Iterable[Stored]) -> Assessment:
    monitor = Monitor(bundle)
    for gateway, time_s, decision in decisions:
        monitor.add(gateway, decision, time_s)
    return monitor.assess()


def named(said: Assessment) -> list[str]:
    return [finding.member for finding in said.findings]


def on_record(bundle: Bundle) -> str | None:
    slow = bundle.manifest.commissioning.slow_loss
    return slow and slow.finding.member


def lifetime(bundle: Bundle, conditions: Conditions, seed: int, tally: Tally) -> None:
    years, rng, members = (
        Years(bundle, conditions, seed),
        np.random.default_rng(seed),
        bundle.site.member_names,
    )
    visits = [(bundle, 2 * DAY_S)]
    for day in range(VISIT_DAYS // 2, 730, VISIT_DAYS):
        now_s, began_s = (day + rng.uniform()) * DAY_S, time.process_time()
        bundle = years.grown(bundle, now_s)
        tally["growth_s"].append(time.process_time() - began_s)
        said = years.look(bundle, now_s)
        tally[f"intact {1 + day // 365}"].append(said.state == "intact")
        tally["false"].append(said.state in ("changed", "damaged"))
        visits += [(bundle, now_s)] * (day < 365)
        if day % (13 * VISIT_DAYS) == VISIT_DAYS // 2 + 2 * VISIT_DAYS:
            tally["slow false"].append(bool(on_record(years.watched(bundle, now_s))))
    tally["bytes"].append(sum(file.stat().st_size for file in bundle.path.rglob("*") if file.is_file()))

    for member in rng.choice(members, LOSSES, replace=False).tolist():
        # Once something is found, the baseline stops growing.
        (then, now_s), loss = visits[rng.integers(len(visits))], Scenario(damage={member: 0.4})
        decisions = years.hours(then, now_s, 1, loss)
        if member not in named(judged(then, decisions)):
            decisions = years.hours(then, now_s, 4, loss)
        tally["named"].append(found := member in named(judged(then, decisions)))
        tally["refused"].append(bool(first_change(then, decisions)))
        tally["kept"] += [years.still_named(then, now_s, member, loss)] if found else []
    then = [bundle for bundle, now_s in visits if now_s < SLOW_DAY * DAY_S][-1]
    for member in rng.choice(members, SLOW_LOSSES, replace=False).tolist():
        loss = Scenario(damage={member: 0.3 * (SLOW_DAY - 14) / 365})  # half-way through the four weeks
        found = on_record(years.watched(then, SLOW_DAY * DAY_S, loss))
        tally["slow"].append(found == member)
        tally["slow wrong"].append(found not in (None, member))
    coldest_s = min(np.arange(2, 365) * DAY_S + 3 * HOUR_S, key=years.simulation.weather.air_c)
    for member in rng.choice(members, SNAPS, replace=False).tolist():
        said = years.look(visits[0][0], coldest_s, Scenario(damage={member: 0.5}))
        tally["snap"].append(said.state == "intact")
    snowy = [visit for visit in visits if years.simulation.weather.air_c(visit[1]) < 3]
    for kg_m2 in SNOW_KG_M2:
        then, now_s = snowy[rng.integers(len(snowy))]
        said = years.look(then, now_s, Scenario(snow_kg_m2=kg_m2))
        tally["snow"].append(((said.added_load and said.added_load.kg_m2) or 0) / kg_m2 - 1)
        tally["blamed"].append(bool(said.findings))
        member = str(rng.choice(members))
        said = years.look(then, now_s, Scenario(snow_kg_m2=kg_m2, damage={member: 0.5}))
        tally["under snow"].append(member in named(said))


def commissioning_day(site: Site, conditions: Conditions, seed: int, member: str | None = None):
    """Every other window. The member loses 40% at about noon."""
    simulation = Simulation(site, conditions, seed)
    if member:
        noon_s = np.random.default_rng(seed).uniform(10, 14) * HOUR_S
        simulation.scenario = Scenario(damage={member: 0.4}, damage_at_s=noon_s)
    stride = round(DAY_S / site.sampling.window_s / 211)
    return learned(site, simulated_samples(simulation, 211, stride=stride))


def figures(tally: Tally) -> list[Figure]:
    def share(name: str, key: str) -> tuple[str, float]:
        return f"{name} ({len(tally[key])} cases)", float(np.mean(tally[key]))

    tally["weighed"] = [abs(error) <= 0.2 for error in tally["snow"]]
    return [
        at_least(*share("healthy hours intact, first year", "intact 1"), 0.9),
        at_least(*share("healthy hours intact, second year", "intact 2"), 0.98),
        at_most(*share("healthy hours changed or damaged", "false"), 0),
        at_least(*share("40% loss named within 4 hours", "named"), 0.9),
        at_least(*share("and still named three months later", "kept"), 1),
        at_least(*share("a slow loss named before 20%", "slow"), 0.9),
        Figure(*share("another member named for it", "slow wrong")),
        at_most(*share("a slow loss named in four healthy weeks", "slow false"), 0),
        at_most(*share("50% loss in an unseen cold snap called intact", "snap"), 0),
        at_least(*share("commissioning again refused after a 40% loss", "refused"), 0.95),
        at_least(*share("commissioning refused for a 40% loss half-way", "half-way"), 0.95),
        at_most(*share("a healthy first commissioning refused", "healthy refused"), 0.02),
        at_least(*share("snow weighed within 20%", "weighed"), 1),
        at_most(*share("a member blamed for snow", "blamed"), 0),
        Figure(*share("50% loss under snow named", "under snow")),
        at_most("model after two years, MB", max(tally["bytes"]) / 1e6, 100),
        at_most("one growth with the simulating of its windows, CPU seconds", max(tally["growth_s"]), 120),
    ]


def measure() -> list[Figure]:
    site = dome("field")
    tally: Tally = defaultdict(list)
    for seed, day in enumerate(DAYS, FIRST_SEED):
        conditions = conditions_from(day)
        trained = commissioning_day(site, conditions, seed)
        tally["healthy refused"].append(bool(trained.step))
        with tempfile.TemporaryDirectory() as folder:
            lifetime(written(Path(folder), site, trained, ()), conditions, seed, tally)
        member = str(np.random.default_rng(seed).choice(site.member_names))
        tally["half-way"].append(bool(commissioning_day(site, conditions, seed, member).step))
    return figures(tally)
