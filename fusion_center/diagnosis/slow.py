"""Finds a loss that is too small for a few hours' evidence, from four weeks' of it.

Over weeks the noise and most of the weather average out. So the usual test and locator are given the median
of the days' scores, with a smaller variance. A median pays no heed to a stormy week.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fusion_center.diagnosis.drift import losses_in
from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.diagnosis.warmth import HOUR_S, PAST_HOURS
from fusion_center.store import Stored
from shared.model.bundle import Bundle
from shared.model.record import SlowLoss
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment
from shared.units import DAY_S

SPAN_S, FEWEST_DAYS = 28 * DAY_S, 14
# The share of an hour's lasting variance that is left. It is mostly the commissioning day's own weather.
LEFT = 0.25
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
    """As if every gateway had sent its typical decision for as long as a monitor remembers."""
    record = bundle.manifest.commissioning
    afresh = {"commissioning": record and record.model_copy(update={"slow_loss": None})}
    monitor = Monitor(replace(bundle, manifest=bundle.manifest.model_copy(update=afresh)))
    windows_s = bundle.manifest.sampling.window_s * np.arange(monitor.MEMORY)
    for gateway in bundle.manifest.gateways:
        if not (typical := _typical([each for each in decisions if each.gateway == gateway])):
            return None
        for time_s in np.append(-HOUR_S * np.arange(PAST_HOURS, 0, -1), windows_s).tolist():
            monitor.add(gateway, typical, SPAN_S + time_s)
    return monitor.assess()


def _typical(decisions: Sequence[Stored]) -> Decision | None:
    """Of one gateway. It has scores alone, and a temperature that gives the days' usual frost."""
    days = np.unique([each.time_s // DAY_S for each in decisions], return_inverse=True)[1]
    if not decisions or days.max() + 1 < FEWEST_DAYS:
        return None
    made = [each.decision for each in decisions]
    scores = np.array([np.frombuffer(each.scores, "<f2") for each in made], np.float32)
    spreads = np.array([each.spread for each in made])
    weights = (days == np.arange(days.max() + 1)[:, None]) / spreads.clip(0.1)
    temperatures_c = np.array([each.temperature_c for each in made], float)
    coldest_c = np.fmin.reduce(np.where(weights > 0, temperatures_c, np.nan), axis=1)
    coldest_c = coldest_c[np.isfinite(coldest_c)]
    return Decision(
        model=made[0].model,
        time_s=0,
        scores=np.median(weights @ scores / weights.sum(axis=1)[:, None], axis=0).astype("<f2").tobytes(),
        spread=LEFT * max(float(np.median(spreads)), 1.0),
        shifts=np.full(len(made[0].shifts) // 2, np.nan, "<f2").tobytes(),
        temperature_c=float(np.median(coldest_c)) if len(coldest_c) else None,
    )
