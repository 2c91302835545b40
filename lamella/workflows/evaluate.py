"""Scoring a site by simulation, or a model on labelled recordings."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lamella.workflows.analyze import analyze
from lamella.workflows.trials import Trials, commissioned
from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.protocol.verdict import HEALTHY, Assessment, Candidate
from shared.recordings import ReadOptions
from shared.site import Site
from shared.tables import read_manifest
from simulator.conditions import CONDITIONS, Conditions
from simulator.scenario import Scenario

CONFIDENT = 0.9
CLOSE = 0.1  # of loss
ALARMS = ("changed", "damaged")

Parts = Literal["members", "connections", "bearings"]


@dataclass(frozen=True)
class Trial:
    """What was done to the structure, and what the hub then said."""

    damage: dict[str, float]
    said: Assessment

    @property
    def first(self) -> bool:
        """A damaged part heads the findings or, without any, the candidates."""
        return any(self._meant(each.member) for each in self._named[:1])

    @property
    def found(self) -> bool:
        """The findings are the damaged parts, and no other."""
        meant = [self._meant(finding.member) for finding in self.said.findings]
        return all(meant) and set().union(*meant) == set(self.damage)

    @property
    def exact(self) -> bool:
        """The same, with each connection named as itself and not as its member."""
        return {finding.member for finding in self.said.findings} == set(self.damage)

    @property
    def listed(self) -> bool:
        """Every damaged part is a finding, or one of the candidates."""
        return set().union(*(self._meant(each.member) for each in self._named)) == set(self.damage)

    @property
    def sized(self) -> bool:
        losses = {each.member: each.loss for each in self._named}
        return self.found and all(
            abs(losses.get(part, np.inf) - loss) <= CLOSE for part, loss in self.damage.items()
        )

    @property
    def confident(self) -> list[bool]:
        """Whether each confident finding is right."""
        return [bool(self._meant(f.member)) for f in self.said.findings if f.confidence >= CONFIDENT]

    @property
    def mistaken(self) -> list[str]:
        """The findings that are wrong."""
        return [finding.member for finding in self.said.findings if not self._meant(finding.member)]

    @property
    def _named(self) -> tuple[Candidate, ...]:
        return *self.said.findings, *self.said.candidates

    def _meant(self, name: str) -> set[str]:
        """The damaged parts that a name points to. A member includes its connections, but not the reverse."""
        return {part for part in self.damage if name in (part, part.rpartition("@")[0])}


def evaluate_site(
    site: Site,
    conditions: Conditions = CONDITIONS["all"],
    loss: float = 0.5,
    hours: float = 1.0,
    members: int | None = None,
    healthy_hours: float = 24.0,
    seed: int = 1,
    progress: Progress = quiet,
    *,
    parts: Parts = "members",
) -> dict[str, Any]:
    """Simulate the `site` under `conditions`, commission it, and damage each of its `parts` in turn.

    Each loses the share `loss` of its stiffness for so many `hours`. `members` limits the trial to that many,
    drawn by `seed`, which also draws the real structure. False alarms are counted over `healthy_hours`.

        evaluate_site(read_site("bridge"), loss=0.3, members=10)["right_finding"]
    """
    if not site.members:
        raise InputError(f"the site {site.name!r} has no frame to simulate: evaluate it on --recordings")
    names = _names(site, parts)
    if members and members < len(names):
        names = [names[row] for row in sorted(np.random.default_rng(seed).permutation(len(names))[:members])]
    with tempfile.TemporaryDirectory() as scratch:
        rig = Trials(commissioned(site, conditions, seed, Path(scratch), progress), conditions, seed)
        trials = []
        for name in names:
            trials.append(Trial({name: loss}, rig.run(Scenario({name: loss}), rig.windows(hours))))
            progress(f"Damaging the {parts}", len(trials) / len(names))
        healthy, windows = Counter[str](), rig.windows(healthy_hours)
        for _ in rig.follow(windows=windows):
            healthy[rig.assess().state] += 1
            progress("Watching the healthy structure", healthy.total() / windows)
    return {
        "simulated": True,
        "parts": parts,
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
        "mistaken_for": {name: t.mistaken for name, t in zip(names, trials, strict=True) if t.mistaken},
    }


def _names(site: Site, parts: Parts) -> list[str]:
    names = {
        "members": [member.name for member in site.watched],
        "connections": [name for member in site.watched for name in member.connections],
        "bearings": [site.bearing_name(support.joint) for support in site.supports],
    }
    if parts not in names:
        raise InputError(f"cannot damage {parts!r}: name one of {', '.join(names)}")
    return names[parts]


def shares(trials: Sequence[Trial]) -> dict[str, float]:
    return {
        name: sum(map(test, trials)) / len(trials)
        for name, test in {
            "right_member_first": lambda trial: trial.first,
            "right_finding": lambda trial: trial.found,
            "exact_part": lambda trial: trial.exact,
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
