"""How often Lamella is right: on the simulated dome in `field` conditions, and on a laboratory frame.

Everything starts from samples and passes through the product's own pipeline. The seeds here, and the model
errors that they draw, are kept out of training and tuning.
"""

import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import lamella
from benchmarks import laboratory
from benchmarks.cases import AccuracyRig, Scores
from benchmarks.figure import Figure, at_least, at_most
from benchmarks.recipe import Recipe
from benchmarks.speed.commands import run
from simulator.dome import dome

SEEDS = (80_001, 80_002, 80_003, 80_004)  # four real domes, each damaged in a quarter of the members
NOISES_UG_RTHZ = (100, 400)
FOOTBRIDGE = "footbridge, 50% loss, one hour: a finding with the right member"
# Each case's share of right answers, and its target.
LEAST = {
    FOOTBRIDGE: 0.9,
    "50% loss, one window: right member first": 0.95,
    "25% loss, one hour: a finding with the right member": 0.95,
    "10% loss, six hours: a finding with the right member": 0.8,
    "20% to 80% loss, one hour: size within 0.1": 0.9,
    "two members at 50%, one hour: both named": 0.8,
    "one gateway silent, 50% loss, one hour: right member": 0.9,
    "one gateway sending random scores, 50% loss, one hour: right member": 0.9,
    "one gateway naming another member, 50% loss, one hour: right member": 0.9,
    "snow, even or on one side: changed": 1,
    "a soft support: changed, or a finding at that support": 1,
    "10 °C outside the commissioned range: says so, and names no member": 1,
    "each sensor fault: named, with no change or damage reported": 1,
    "an impact or a gust: neither a fault nor a change": 1,
    "findings of 90% confidence or more: right": 0.9,
}
MOST = {
    "two members at 50%, one hour: a confident wrong member": 0.05,
    "healthy, 720 hours: share of windows with a finding or a change": 0,
}


def measure() -> list[Figure]:
    figures = _training()
    recipe = Recipe.on_frame(dome("field"))
    with ProcessPoolExecutor(2) as pool:
        jobs = [pool.submit(_healthy_month, recipe), pool.submit(_footbridge)]
        jobs += [pool.submit(_damaged, quarter, recipe) for quarter in range(len(SEEDS))]
        jobs += [pool.submit(_noisy, noise, half) for noise in NOISES_UG_RTHZ for half in (0, 1)]
        scores: Scores = defaultdict(list)
        for job in jobs:
            for name, outcomes in job.result().items():
                scores[name] += outcomes
    for name, outcomes in scores.items():
        titled, share = f"{name} (simulated, n = {len(outcomes)})", float(np.mean(outcomes))
        if name in LEAST:
            figures.append(at_least(titled, share, LEAST[name]))
        else:
            figures.append(at_most(titled, share, MOST[name]) if name in MOST else Figure(titled, share))
    return figures + laboratory.measure()


def _healthy_month(recipe: Recipe) -> Scores:
    with AccuracyRig(SEEDS[0], recipe=recipe, weather_seed=1) as rig:
        rig.healthy(days=30)
    return rig.scores


def _damaged(quarter: int, recipe: Recipe) -> Scores:
    with AccuracyRig(SEEDS[quarter], quarter, len(SEEDS), recipe) as rig:
        for case in (rig.one_window, rig.one_hour, rig.six_hours, rig.sizes, rig.pairs, rig.conflicts):
            case()
        for case in (rig.snow, rig.soft_supports, rig.temperatures, rig.sensor_faults, rig.disturbances):
            case()
    return rig.scores


def _noisy(noise_ug_rthz: float, half: int) -> Scores:
    with AccuracyRig(SEEDS[half], half, 2, noise_ug_rthz=noise_ug_rthz) as rig:
        for case in (rig.one_window, rig.half_lost, rig.one_hour):
            case()
        rig.healthy(days=1)
    return {f"{noise_ug_rthz} µg/√Hz, {name}": outcomes for name, outcomes in rig.scores.items()}


def _footbridge() -> Scores:
    """The second example as `lamella init` writes it, with nothing tuned for it."""
    with tempfile.TemporaryDirectory() as folder:
        lamella.init_site(folder, "footbridge")
        site = lamella.read_site(Path(folder))
    scored = lamella.evaluate_site(site, healthy_hours=6, seed=SEEDS[0])
    alarms, windows = scored["false_alarms"], scored["healthy_windows"]
    return {
        FOOTBRIDGE: [member.name not in scored["missed"] for member in site.members],
        "footbridge, healthy, six hours: share of windows with a finding or a change": [
            n < alarms for n in range(windows)
        ],
    }


def _training() -> list[Figure]:
    with tempfile.TemporaryDirectory() as model:
        seconds, peak_mb = run("train", "--example", "field", "--out", model)
    return [
        at_most("training the dome: seconds", seconds, 60),
        at_most("training the dome: MB", peak_mb, 2000),
    ]
