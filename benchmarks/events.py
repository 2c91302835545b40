"""Events against their targets: each is one, measured and told in time, and the weather is none."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.figure import Figure, at_least, at_most
from edge_node.events.recorder import EventRecorder
from fusion_center.events.joining import Event, Felt, joined
from lamella.examples import example_texts
from lamella.workflows.analyze import Analysis, judge
from lamella.workflows.offline import Offline
from lamella.workflows.trials import commissioned
from shared.model.bundle import Bundle
from shared.signals.blocks import Block
from shared.site import Site
from shared.site_files import read_site
from shared.units import DAY_S
from simulator.conditions import CONDITIONS
from simulator.events import QUAKE_S
from simulator.scenario import HEALTHY, Earthquake, Scenario
from simulator.simulation import Simulation

SEED = 41
STRUCTURES = ("dome", "footbridge", "hall")
PEAKS_G = (0.01, 0.01, 0.03, 0.1, 0.47)
TRIALS = 20
QUIET_DAYS = {"dome": 30, "footbridge": 2, "hall": 1}


class Heard(NamedTuple):
    events: list[Event]
    delays_s: list[float]  # from each report's end until it was made
    peak_m_s2: float  # of the samples, while it truly lasted


def measure() -> list[Figure]:
    figures = [
        figure for name in STRUCTURES for figure in (*detection(name), weather(name, QUIET_DAYS[name]))
    ]
    with tempfile.TemporaryDirectory() as folder:
        return [*figures, *damage(commissioned(example("dome"), CONDITIONS["all"], SEED, Path(folder)))]


def damage(bundle: Bundle, trials: int = TRIALS) -> Iterator[Figure]:
    """Two healthy hours, then an earthquake that halves a member's stiffness, then an hour."""
    site, rng, offline = bundle.site, np.random.default_rng(SEED), Offline(bundle)
    window_s, named, never, wrong = site.sampling.window_s, 0, 0, 0
    hour = int(3600 / window_s)
    for trial, member in enumerate(map(str, rng.choice(site.member_names, trials, replace=False))):
        start_s, at_s = rng.uniform(1, 30) * DAY_S, (2 * hour + rng.uniform()) * window_s
        simulation = Simulation(site, CONDITIONS["all"].held(), SEED, trial, start_s)
        quake = Earthquake((0.05, 0.2, 0.47)[trial % 3], at_s)
        simulation.scenario = Scenario(damage={member: 0.5}, damage_at_s=at_s, earthquake=quake)
        blocks = [(name, own[0]) for _ in range(3 * hour + 1) for name, own in simulation.step().items()]
        judge(
            result := Analysis(member), bundle, offline, [*blocks, *((g.name, None) for g in site.gateways)]
        )
        after = [said for said in result.history if said.time_s + window_s > start_s + at_s]
        named += any(finding.member == member for said in after for finding in said.findings)
        never += all(said.state != "intact" for said in after)
        wrong += any(said.grade(member) == "intact" for said in after)
    yield at_least("An event halves a member: share named within the hour", named / trials, 0.9)
    yield at_least("An event halves a member: share in which the state is never intact", never / trials, 1)
    yield at_most("An event halves a member: share in which it is ever graded intact", wrong / trials, 0)


def detection(name: str, trials: int = TRIALS) -> Iterator[Figure]:
    site, rng = example(name), np.random.default_rng(SEED)
    simulation = Simulation(site, CONDITIONS["all"].held(), SEED)
    held = {support.joint for support in site.supports}
    joints = [joint.name for joint in site.joints if joint.name not in held]
    errors, delays_s = [], []
    for kind in ("earthquakes from 0.01 g", "impacts"):
        single = 0
        for trial in range(trials):
            simulation.time_s = rng.uniform(1, 30) * DAY_S
            at_s = simulation.time_s + rng.uniform(1.1, 1.9) * site.sampling.window_s
            quake = Scenario(earthquake=Earthquake(PEAKS_G[trial % len(PEAKS_G)], at_s))
            blow = [HEALTHY, Scenario(impact=str(rng.choice(joints))), HEALTHY]
            window_s = site.sampling.window_s
            struck_s = simulation.time_s + window_s, simulation.time_s + 2 * window_s
            given = (blow, struck_s) if kind == "impacts" else ([quake] * 4, (at_s, at_s + QUAKE_S))
            heard = listen(simulation, *given)
            single += len(heard.events) == 1
            delays_s += heard.delays_s
            errors += [abs(event.peak.m_s2 / heard.peak_m_s2 - 1) for event in heard.events]
        yield at_least(f"{name}, {kind}: share that are one event", single / trials, 1)
    yield at_most(f"{name}: largest error of a peak", max(errors), 0.02)
    yield at_most(f"{name}: longest time from an event's end to its report, s", max(delays_s), 10)


def weather(name: str, days: float) -> Figure:
    site = example(name)
    simulation = Simulation(site, CONDITIONS["all"], SEED)
    recorders, found = {gateway.name: EventRecorder(site, gateway.name) for gateway in site.gateways}, []
    while simulation.time_s < days * DAY_S:
        for gateway, (block,) in simulation.step().items():
            found += [Felt(gateway, r.start_s, False, r) for r, _ in recorders[gateway].push(block)]
    return at_most(f"{name}: events in {days:g} × 24 h of wind, traffic and a fan", len(joined(found)), 0)


def listen(simulation: Simulation, scenarios: list[Scenario], during_s: tuple[float, float]) -> Heard:
    """One window for each scenario, given to new gateways a second at a time."""
    site, steps = simulation.site, []
    for scenario in scenarios:
        if scenario is not simulation.scenario:
            simulation.scenario = scenario
        steps.append(simulation.step())
    found, delays_s, second, peak_m_s2 = [], [], round(simulation.rate_hz), 0.0
    for gateway in steps[0]:
        recorder, first = EventRecorder(site, gateway), steps[0][gateway][0]
        samples = np.vstack([step[gateway][0].samples for step in steps])
        since, until = (round((time_s - first.start_s) * first.rate_hz) for time_s in during_s)
        peak_m_s2 = np.abs(samples[since:until, : len(site.channels(gateway))]).max(initial=peak_m_s2)
        for at in range(0, len(samples), second):
            block = Block(
                first.channels, samples[at : at + second], first.rate_hz, first.start_s + at / first.rate_hz
            )
            for report in (report for report, _ in recorder.push(block) if report.over):
                found.append(Felt(gateway, report.start_s, False, report))
                delays_s.append(block.end_s - found[-1].until_s)
    return Heard(joined(found), delays_s, float(peak_m_s2))


def example(name: str) -> Site:
    with tempfile.TemporaryDirectory() as folder:
        for file, text in example_texts(name).items():
            Path(folder, file).write_text(text, encoding="utf-8")
        return read_site(Path(folder))
