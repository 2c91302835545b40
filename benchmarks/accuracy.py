"""How often Lamella is right: on simulated structures in each of the conditions, and on a laboratory frame.

Everything starts from samples and passes through the product's own pipeline. The seeds here, and the
structures that they build, are kept out of training and tuning.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

import lamella
from benchmarks import laboratory
from benchmarks.cases import AccuracyRig, Scores
from benchmarks.figure import Figure, at_least, at_most
from benchmarks.recipe import Recipe
from lamella.workflows.check.layouts import sights_of
from shared.progress import quiet
from simulator.dome import dome
from simulator.hall import hall

SEED = 92_001
MONTH_H = 30 * 24
SINGLE = ("traffic", "wind", "fan", "as-built", "sun", "seasons")
# Targets, by the end of a figure's name. The first that fits holds.
LEAST = {
    "all: 40% loss, 1 h: the right member is the finding": 0.9,
    "40% loss, 1 h: the right member is the finding": 0.95,
    "20% loss, 6 h: the right member is the finding": 0.8,
    "25% loss, 1 h: the right member is the finding": 0.95,
    "10% loss, 6 h: the right member is the finding": 0.8,
    "hall, full drawing: 50% loss, 1 h: the right member is the finding": 0.85,
    "hall, bare drawing: 50% loss, 1 h: the right member is the finding": 0.6,
    "one window: right member first": 0.9,
    "healthy hours: intact": 0.95,
    "the member is a finding or a candidate": 0.95,
    "confidence or more: right": 0.95,
    "named, with its loss within 0.1": 0.85,
    "size within 0.1": 0.9,
    "both named": 0.8,
    "h: right member": 0.9,
    "one hour: right member": 0.9,
    "says will be seen: found": 0.9,
    "on one side: changed": 1,
    "a finding at that support": 1,
    "names no member": 1,
    "no change or damage reported": 1,
    "neither a fault nor a change": 1,
}
MOST = {
    "with a false alarm": 0,
    "graded intact": 0.002,
    "called intact": 0.002,
    "a confident wrong member": 0.05,
}


def measure() -> list[Figure]:
    with ProcessPoolExecutor(2) as pool:
        return figures_of([job.result() for job in map(pool.submit, jobs())]) + laboratory.measure()


def jobs() -> list[Callable[[], Scores]]:
    return [
        *(partial(_dome_in_all, quarter) for quarter in range(4)),
        _textbook,
        partial(_hall, "full"),
        partial(_hall, "bare"),
        *(partial(_dome_in, conditions) for conditions in SINGLE),
        _footbridge,
        *(partial(_healthy_hall, drawing) for drawing in ("full", "bare")),
    ]


def figures_of(results: Iterable[Scores]) -> list[Figure]:
    scores: Scores = defaultdict(list)
    for result in results:
        for name, outcomes in result.items():
            scores[name] += outcomes
    figures = []
    for name, outcomes in filter(lambda pair: pair[1], scores.items()):
        titled, share = f"{name} (simulated, n = {len(outcomes)})", float(np.mean(outcomes))
        judged = [at_least(titled, share, target) for end, target in LEAST.items() if name.endswith(end)]
        judged += [at_most(titled, share, target) for end, target in MOST.items() if name.endswith(end)]
        figures.append(judged[0] if judged else Figure(titled, share))
    return figures


@cache
def _recipe() -> Recipe:
    return Recipe.on_frame(dome())


def _titled(title: str, rig: AccuracyRig) -> Scores:
    return {f"{title}: {name}": outcomes for name, outcomes in rig.scores.items()}


def _against_check(rig: AccuracyRig) -> None:
    seen = [s.member for s in sights_of(rig.site, quiet) if s.seen and not s.mistaken_for]
    rig.scores["members that check says will be seen: found"] += [
        rig.found[m] for m in seen if m in rig.found
    ]


def _dome_in_all(quarter: int) -> Scores:
    """Four domes, each damaged in a quarter of the members."""
    with AccuracyRig(dome(), "all", SEED + quarter, 44 * quarter, _recipe() if quarter == 0 else None) as rig:
        rig.losses(44, 0.4, 1)
        if quarter == 0:
            _against_check(rig)
        rig.losses(6, 0.2, 6)
        rig.losses(6, 0.99, 0.5)
        rig.healthy(MONTH_H // 4)
    return _titled("dome, all", rig)


def _dome_in(conditions: str) -> Scores:
    number = SINGLE.index(conditions)
    with AccuracyRig(dome(), conditions, SEED + 10 + number, 20 * number, _recipe()) as rig:
        rig.losses(20, 0.4, 1)
        rig.healthy(16)
    return _titled(f"dome, {conditions}", rig)


def _textbook() -> Scores:
    with AccuracyRig(dome(), "textbook", SEED + 20, recipe=_recipe()) as rig:
        for count, loss, hours in ((24, 0.4, 1), (44, 0.5, 0), (24, 0.25, 1), (8, 0.1, 6)):
            rig.losses(count, loss, hours)
        for counted in (rig.sizes, rig.pairs, rig.conflicts, rig.second_members, rig.dead_channels):
            counted(12)
        for case in (rig.snow, rig.soft_supports, rig.temperatures, rig.sensor_faults, rig.disturbances):
            case()
        rig.healthy(12)
    return _titled("dome, textbook", rig)


def _hall(drawing: str) -> Scores:
    """Commissioned on a week, in which the wind blows from every side."""
    with AccuracyRig(hall(drawing), "all", SEED + 30, days=7) as rig:
        rig.among(rig.heard_members(0.5, 0.003))
        rig.losses(40, 0.5, 1)
        _against_check(rig)
    return _titled(f"hall, {drawing} drawing", rig)


def _healthy_hall(drawing: str) -> Scores:
    """Commissioned on a day, so that most winds are new to it."""
    with AccuracyRig(hall(drawing), "all", SEED + 31) as rig:
        rig.healthy(MONTH_H // 2)
    return _titled(f"hall, {drawing} drawing, a day's baseline", rig)


def _footbridge() -> Scores:
    """As `lamella init` writes it, with nothing tuned for it."""
    with tempfile.TemporaryDirectory() as folder:
        lamella.init_site(folder, "footbridge")
        site = lamella.read_site(Path(folder))
    with AccuracyRig(site, "all", SEED + 40) as rig:
        rig.losses(12, 0.4, 1)
        rig.healthy(24)
    return _titled("footbridge, all", rig)
