"""Findings stand between two searches for their causes, for as long as every window is like those before.

A search costs ten times the rest of a verdict, and damage may stay for months. The searches are made at fixed
times, so what stands depends on the evidence alone, and a monitor that is rebuilt says the same.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fusion_center.diagnosis.findings import Explanation
from fusion_center.diagnosis.history import Evidence, History
from fusion_center.diagnosis.seasons import mean_of
from fusion_center.diagnosis.sequential import Test, doubt_level

STANDS_S = 1800.0  # from one search to the next, at most
SEARCHED_SHARE = 0.1  # of steady windows, in which chance alone calls for one between those
SURE = 0.8  # the confidence under which a few more windows might take a finding back
LEAST_SHAKING = 0.5  # of the weight of the earlier windows: with less, the newest could hide a change


class Standing:
    def __init__(self, history: History, search: Callable[[Evidence], Explanation]) -> None:
        self._history, self._search = history, search
        self._searched_s = -math.inf
        self._found: tuple[float, Explanation] | None = None  # and the time of its newest window

    def doubt(self, time_s: float) -> None:
        """A window of this time has been added. If it is late, the last search went without it."""
        if time_s <= self._searched_s:
            self._searched_s = -math.inf

    def explanation(self, test: Test) -> Explanation | None:
        """None where the causes must be searched for afresh."""
        evidence = test.evidence
        memory = evidence.heard.shape[1]
        recent = min(evidence.windows(STANDS_S), memory // 4)
        if not is_steady(test, recent):
            return None
        period_s = recent * evidence.window_s
        if (due_s := evidence.newest_s // period_s * period_s) != self._searched_s:
            # The oldest windows are left out, as those that have come since may have taken their places.
            then = self._history.evidence(due_s, memory - recent - 1)
            self._found = (then.newest_s, self._search(then)) if then else None
            self._searched_s = due_s
        if not self._found or not _is_settled(said := self._found[1]):
            return None
        return _carried(said, evidence, round((evidence.newest_s - self._found[0]) / evidence.window_s))


def is_steady(test: Test, recent: int) -> bool:
    """The test for change, on the `recent` windows, with twice as many before them as their baseline."""
    evidence, now, before = test.evidence, slice(recent), slice(recent, 3 * recent)
    weights = evidence.weights[:, before]
    counts = np.count_nonzero(weights, axis=1)
    shaking = evidence.weights[:, now].mean(axis=1) >= LEAST_SHAKING * weights.mean(axis=1)
    breaking = evidence.strange[:, :2].all(axis=1)  # see `broken`
    if not (counts.min() > recent and shaking.all()) or breaking.any():
        return False
    scores = (weights / weights.sum(axis=1, keepdims=True))[:, None] @ evidence.scores[:, before]
    # A signature varies with the loading, so the scores that it moves scatter more than when healthy.
    scatter = (weights[:, None] @ (evidence.scores[:, before] - scores) ** 2)[:, 0] / (counts[:, None] - 1)
    residuals = replace(test.residuals, noise=np.maximum(test.residuals.noise, scatter, dtype=np.float32))
    readings = mean_of(evidence.readings[:, before].swapaxes(0, 1))[:, None]
    newest = replace(
        evidence,
        heard=evidence.heard[:, now],
        weights=evidence.weights[:, now],
        scores=evidence.scores[:, now] - scores,
        energies=evidence.energies[:, now],
        readings=evidence.readings[:, now] - np.where(np.isnan(readings), 0, readings),
        beyond_c=evidence.beyond_c[:, now],
        expected=None,  # so nothing is excused
        reading_weights=None,
    )
    return Test(residuals, newest).strongest < doubt_level(test.residuals.tests, SEARCHED_SHARE)


def _is_settled(said: Explanation) -> bool:
    """Whether sure findings that do not come and go are the whole of it."""
    more = said.unexplained or said.candidates or said.added_load
    firm = all(each.confidence >= SURE and not each.intermittent for each in said.findings)
    return bool(said.findings) and firm and not more


def _carried(said: Explanation, evidence: Evidence, since: int) -> Explanation:
    """As it stands `since` windows later."""
    heard = evidence.weights.sum(axis=0) > 0
    more = int(np.count_nonzero(heard[:since]))
    return replace(
        said,
        findings=[each.model_copy(update={"windows": each.windows + more}) for each in said.findings],
        plateaus={
            name: np.concatenate([heard[:since], ages, np.zeros_like(heard)])[: len(heard)]
            for name, ages in said.plateaus.items()
        },
    )
