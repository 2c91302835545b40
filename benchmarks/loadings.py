"""Whether the hub's growth by loadings helps, and whether it learns damage.

The dome is commissioned under all conditions. From then on one of its joints is hammered in every other hour,
which the frame's drawn loadings do not foresee. The baseline grows from 16 days of such hours, once while the
dome is healthy, and once while a member loses stiffness unreported.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, at_least
from benchmarks.seasons import (
    DAYS,
    FIRST_SEED,
    HOUR_S,
    Years,
    commissioning_day,
    conditions_from,
    judged,
    named,
)
from edge_node.scoring.hours import Rota
from fusion_center.training.growth import grow
from lamella.workflows.models import written
from shared.model.bundle import Bundle
from shared.units import DAY_S
from simulator.conditions import Conditions
from simulator.dome import dome
from simulator.scenario import Scenario

HOURS, WINDOWS, EVERY_H = 64, 9, 6  # a hub has twice the hours in that time, and twice the windows in each
APRIL = 2  # the dome of the seasons' benchmark that is used
TRIALS, STRUCK = 8, "J14"
CREEPING = 0.15  # the loss that the weakened member reaches, in three steps


def grown(bundle: Bundle, conditions: Conditions, seed: int, weakened: str | None = None) -> Bundle:
    window_s, decisions = bundle.manifest.sampling.window_s, []
    years = Years(bundle, conditions, seed, Rota(WINDOWS * window_s, HOUR_S))
    for hour in range(HOURS):
        damage = {weakened: CREEPING * (4 * hour // HOURS) / 3} if weakened else {}
        times_s = 2 * DAY_S + hour * EVERY_H * HOUR_S + 1 + window_s * np.arange(WINDOWS)
        decisions += years.decisions(times_s, Scenario(damage, impact=STRUCK if hour % 2 else None))
    return grow(bundle, decisions, "hub", temperatures=False)


def compared(first: Bundle, conditions: Conditions, seed: int, folder: Path) -> list[Figure]:
    members = np.random.default_rng(seed).choice(first.site.member_names, TRIALS, replace=False).tolist()
    copies = (Bundle.open(shutil.copytree(first.path, folder / name)) for name in "ab")
    later, figures = grown(next(copies), conditions, seed), []
    for title, bundle in (("as commissioned", first), ("grown", later)):
        years, starts_s = Years(bundle, conditions, seed), (20 + 0.3 * np.arange(TRIALS)) * DAY_S
        healthy = [years.look(bundle, each, Scenario(impact=STRUCK)) for each in starts_s]
        checked = [(each.coverage and each.coverage.members_checked) or 0 for each in healthy]
        found = [
            member in named(years.look(bundle, each, Scenario({member: 0.4}, impact=STRUCK)))
            for member, each in zip(members, starts_s, strict=True)
        ]
        figures += [
            Figure(f"{title}: hammered hours intact, of {TRIALS}", sum(e.state == "intact" for e in healthy)),
            Figure(f"{title}: members checked in them, median", float(np.median(checked))),
            Figure(f"{title}: 40% losses named in them, of {TRIALS}", sum(found)),
        ]

    weakened, losses = "105", []
    for bundle in (first, grown(next(copies), conditions, seed, weakened)):
        decisions = Years(bundle, conditions, seed).hours(bundle, 20 * DAY_S, 2, Scenario({weakened: 0.3}))
        losses.append(
            sum(each.loss for each in judged(bundle, decisions).findings if each.member == weakened)
        )
    kept = losses[1] / max(losses[0], 1e-9)
    return [*figures, at_least("share of a loss still seen, after growing while it crept in", kept, 0.9)]


def measure() -> list[Figure]:
    site, conditions, seed = dome("field"), conditions_from(DAYS[APRIL]), FIRST_SEED + APRIL
    with tempfile.TemporaryDirectory() as name:
        first = written(Path(name, "first"), site, commissioning_day(site, conditions, seed), ())
        return compared(first, conditions, seed, Path(name))
