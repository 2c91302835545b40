"""Scoring a site by simulation, or a model on labelled recordings."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lamella.workflows.analyze import analyze
from lamella.workflows.trials import Trials, commissioned
from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.protocol.verdict import HEALTHY, Assessment
from shared.recordings import ReadOptions
from shared.site import Site
from shared.tables import read_manifest
from simulator.conditions import CONDITIONS, Conditions
from simulator.scenario import Scenario

CONFIDENT = 0.9
CLOSE = 0.1  # of loss
ALARMS = ("changed", "damaged")


@dataclass(frozen=True)
class Trial:
    """What was done to the structure, and what the hub then said."""

    damage: dict[str, float]
    said: Assessment

    @property
    def first(self) -> bool:
        """A damaged member heads the findings or, without any, the candidates."""
        ranked = (*self.said.findings, *self.said.candidates)
        return bool(ranked) and self._owner(ranked[0].member) in self.damage

    @property
    def found(self) -> bool:
        """The findings are the damaged members, and no other."""
        return {self._owner(finding.member) for finding in self.said.findings} == set(self.damage)

    @property
    def listed(self) -> bool:
        """Every damaged member is a finding, or one of the candidates."""
        return set(self.damage) <= {
            self._owner(each.member) for each in (*self.said.findings, *self.said.candidates)
        }

    @property
    def sized(self) -> bool:
        return self.found and all(
            abs(f.loss - self.damage[self._owner(f.member)]) <= CLOSE for f in self.said.findings
        )

    @property
    def confident(self) -> list[bool]:
        """Whether each confident finding is right."""
        return [self._owner(f.member) in self.damage for f in self.said.findings if f.confidence >= CONFIDENT]

    def _owner(self, part: str) -> str:
        """A connection counts for its member: whoever inspects the one stands before the other."""
        return part if part in self.damage else part.rpartition("@")[0] or part


def evaluate_site(
    site: Site,
    conditions: Conditions = CONDITIONS["all"],
    loss: float = 0.5,
    hours: float = 1.0,
    members: int | None = None,
    healthy_hours: float = 24.0,
    seed: int = 1,
    progress: Progress = quiet,
) -> dict[str, Any]:
    """Simulate the `site` under `conditions`, commission it, and damage each member in turn.

    Each loses the share `loss` of its stiffness for so many `hours`. `members` limits the trial to that many,
    drawn by `seed`, which also draws the real structure. False alarms are counted over `healthy_hours`.

        evaluate_site(read_site("bridge"), loss=0.3, members=10)["right_finding"]
    """
    names = [member.name for member in site.watched]
    if not names:
        raise InputError(f"the site {site.name!r} has no frame to simulate: evaluate it on --recordings")
    if members and members < len(names):
        names = [names[row] for row in sorted(np.random.default_rng(seed).permutation(len(names))[:members])]
    with tempfile.TemporaryDirectory() as scratch:
        rig = Trials(commissioned(site, conditions, seed, Path(scratch), progress), conditions, seed)
        trials = []
        for name in names:
            trials.append(Trial({name: loss}, rig.run(Scenario({name: loss}), rig.windows(hours))))
            progress("Damaging each member", len(trials) / len(names))
        healthy, windows = Counter[str](), rig.windows(healthy_hours)
        for _ in rig.follow(windows=windows):
            healthy[rig.assess().state] += 1
            progress("Watching the healthy structure", healthy.total() / windows)
    return {
        "simulated": True,
        "members": len(trials),
        "loss": loss,
        "hours": hours,
        **shares(trials),
        "healthy_windows": windows,
        "false_alarms": sum(healthy[state] for state in ALARMS),
        "healthy_called_intact": healthy["intact"] / windows,
        "missed": {
            name: trial.said.state for name, trial in zip(names, trials, strict=True) if not trial.found
        },
    }


def shares(trials: Sequence[Trial]) -> dict[str, float]:
    return {
        name: sum(map(test, trials)) / len(trials)
        for name, test in {
            "right_member_first": lambda trial: trial.first,
            "right_finding": lambda trial: trial.found,
            "found_or_listed": lambda trial: trial.listed,
            "size_within_0.1": lambda trial: trial.sized,
            "confidently_wrong": lambda trial: not all(trial.confident),
            "called_intact": lambda trial: "intact" in map(trial.said.grade, trial.damage),
        }.items()
    }


def evaluate_recordings(
    model: Path | str, manifest: Path | str, options: ReadOptions | None = None, progress: Progress = quiet
) -> dict[str, Any]:
    """Score the `model` folder on the recordings in `manifest`, a table with the columns `file` and `label`.

    Scores are shares of the files, 0 to 1. `options` supply what a file does not state.

        evaluate_recordings("model", "held-out.csv")["changed_caught"]
    """
    rows = read_manifest(Path(manifest))
    results = analyze(model, [file for file, _ in rows], options, progress=progress)
    said = [(label, result.assessment) for (_, label), result in zip(rows, results, strict=True)]
    healthy = [each.state in ALARMS for label, each in said if label == HEALTHY]
    changed = [each.state for label, each in said if label != HEALTHY]
    confusion: dict[str, Counter[str]] = {}
    for label, each in said:
        confusion.setdefault(label, Counter())[each.label or each.state] += 1
    return {
        "simulated": False,
        "files": len(said),
        "right_label": sum(label.casefold() == (each.label or "").casefold() for label, each in said)
        / len(said),
        "changed_caught": sum(state in ALARMS for state in changed) / len(changed) if changed else None,
        "called_intact": changed.count("intact") / len(changed) if changed else None,
        "healthy_flagged": sum(healthy) / len(healthy) if healthy else None,
        "confusion": confusion,
        "errors": [result.error for result in results if result.error],
    }
