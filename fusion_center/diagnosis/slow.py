"""Finds a loss that is too small for a few hours' evidence, from four weeks' of it.

Over weeks the noise and most of the weather average out. So the usual test and locator are given the median
of the days' scores, with a smaller variance. A median pays no heed to a stormy week.
"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from fusion_center.diagnosis.drift import losses_in
from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.diagnosis.seasons import Seasons
from fusion_center.diagnosis.sequential import FROST_WIDENING, THAW_WIDENING
from fusion_center.diagnosis.warmth import FROZEN_C, HOUR_S, PAST_HOURS
from fusion_center.store import Stored
from shared.model.bundle import Bundle
from shared.model.record import SlowLoss
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment
from shared.units import DAY_S

SPAN_S, FEWEST_DAYS = 28 * DAY_S, 14
# The share of an hour's lasting variance that is left. It is mostly the commissioning day's own weather.
LEFT = 0.25
LEFT_UNMEASURED = 1.0  # with no thermometer, a season's frost cannot be allowed for
MEDIAN_WORTH = 2 / np.pi  # a median of so many values is as sure as a mean of this share of them
RECENT_S = 3 * DAY_S  # a loss of which these last days show under half has been repaired


def slow_loss(bundle: Bundle, decisions: Sequence[Stored]) -> SlowLoss | None:
    """From windows spread over SPAN_S. What the bundle remembers stands until they show that it is gone."""
    knowledge, record = Knowledge.of(bundle), bundle.manifest.commissioning
    known = record.slow_loss if record else None
    own = [each for each in decisions if each.decision.model == bundle.version and each.decision.scores]
    if not (residuals := knowledge.residuals) or not residuals.locates or not own:
        return known
    times_s, found = [each.time_s for each in own], None
    said = _pooled_verdict(bundle, own)
    if said and said.findings and not said.added_load:
        same = known if known and known.finding.member == said.label else None
        told = {"onset_s": same.finding.onset_s if same else min(times_s), "windows": len(set(times_s))}
        found_s = same.found_s if same else max(times_s)
        found = SlowLoss(found_s=found_s, finding=said.findings[0].model_copy(update=told))
    recent = losses_in(knowledge, [each for each in own if each.time_s > max(times_s) - RECENT_S])
    for each in filter(None, (found, known)):
        rows = (residuals.names == each.finding.member) & (residuals.kinds != "load")
        if (
            not recent[rows].max(initial=0) < min(each.finding.loss, residuals.moderate) / 2
        ):  # NaN if none was seen
            return each
    return None


def _pooled_verdict(bundle: Bundle, decisions: Sequence[Stored]) -> Assessment | None:
    """As if every gateway had sent its typical scores, so often that their noise is that of the medians."""
    manifest, coldest_c = bundle.manifest, _usual_night_c(decisions)
    record = manifest.commissioning and manifest.commissioning.model_copy(update={"slow_loss": None})
    monitor = Monitor(replace(bundle, manifest=manifest.model_copy(update={"commissioning": record})))
    left = _left(Knowledge.of(bundle).seasons, coldest_c)
    air = Decision(model=bundle.version, time_s=0, temperature_c=coldest_c)  # which gives the usual frost
    for gateway in manifest.gateways:
        own = [each for each in decisions if each.gateway == gateway]
        if not (typical := _typical(own, air, left)):
            return None
        for hour in range(PAST_HOURS, 0, -1):
            monitor.add(gateway, air, SPAN_S - hour * HOUR_S)
        for window in range(min(round(left * MEDIAN_WORTH * len(own)), monitor.MEMORY)):
            monitor.add(gateway, typical, SPAN_S + window * manifest.sampling.window_s)
    return monitor.assess()


def _usual_night_c(decisions: Sequence[Stored]) -> float | None:
    """The median of the days' lowest temperatures."""
    lowest_c: dict[float, float] = {}
    for _, time_s, decision in decisions:
        if (now_c := decision.temperature_c) is not None:
            lowest_c[time_s // DAY_S] = min(lowest_c.get(time_s // DAY_S, now_c), now_c)
    return median(lowest_c.values()) if lowest_c else None


def _left(seasons: Seasons | None, coldest_c: float | None) -> float:
    """The share of the variance that is left. What a frost or a thaw adds to it does not average out."""
    if not seasons or coldest_c is None:
        return LEFT_UNMEASURED
    colder = min(max(coldest_c / FROZEN_C, 0), 1) - seasons.first_frost
    added = max(FROST_WIDENING * colder, -THAW_WIDENING * colder)
    return float((LEFT + added) / (1 + added))


def _typical(decisions: Sequence[Stored], air: Decision, left: float) -> Decision | None:
    """Of one gateway. It has scores and no readings."""
    days = np.unique([each.time_s // DAY_S for each in decisions], return_inverse=True)[1]
    if not decisions or days.max() + 1 < FEWEST_DAYS:
        return None
    made = [each.decision for each in decisions]
    scores = np.array([np.frombuffer(each.scores, "<f2") for each in made], np.float32)
    spreads = np.array([each.spread for each in made])
    weights = (days == np.arange(days.max() + 1)[:, None]) / spreads.clip(0.1)
    typical = np.median(weights @ scores / weights.sum(axis=1)[:, None], axis=0)
    said = {
        "scores": typical.astype("<f2").tobytes(),
        "spread": left * max(float(np.median(spreads)), 1.0),
        "shifts": np.full(len(made[0].shifts) // 2, np.nan, "<f2").tobytes(),
    }
    return air.model_copy(update=said)
