"""Learns new loadings from the gateways' hourly means; see `Loadings` for how they are then used.

Only how the hours of one week differ from each other is learned. What they have in common has no say, so
neither has a loss that was there already, or that grows slowly. A loss that begins is a difference, but in
one week alone, so the hub also waits for a loading to come and go in a second week.
"""

from collections.abc import Sequence

import numpy as np

from fusion_center.store import Stored
from fusion_center.training.calibration import span_of
from shared.arrays import Floats, Integers
from shared.model.bundle import Bundle, npz
from shared.model.loadings import Loadings, hour_from_bytes
from shared.model.pattern import Pattern
from shared.units import DAY_S

SIGNATURES = "hub/signatures.npz"
WEEK_S = 7 * DAY_S
FEWEST_HOURS, MOST_HOURS = 4, 600  # of one gateway; more are thinned evenly
MOST_LOADINGS, MOST_AT_ONCE = 96, 24  # of one gateway, in all and in one growth
CLEAR = 1.1  # a loading's variance is this many times the largest that noise gives (Marchenko and Pastur)
ONE_WEEK = 0.8  # a pattern with this share of its variance in one week has not been seen to return
REACH, NOISE_REACH = 3.0, 2.0  # standard deviations, of a loading and of a window's noise, that are taken out


def signatures_file(
    gateways: Sequence[str], patterns: Sequence[Pattern], signatures: Sequence[Floats]
) -> bytes:
    """For each gateway, orthonormal rows that span the deviations which the frame's causes would give."""
    spans = {}
    for gateway, pattern, own in zip(gateways, patterns, signatures, strict=True):
        rows = pattern.whiten(own)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30
        spans[gateway] = (span_of(rows).T @ rows).astype(np.float16)
    return npz(spans)


def new_loadings(bundle: Bundle, gateway: str, decisions: Sequence[Stored], trusted: bool) -> Loadings | None:
    """Those that the bundle lacks. Hours that a user has `trusted` to be healthy need no second week."""
    sent = [each for each in decisions if each.gateway == gateway and each.decision.hour]
    if len(sent) < FEWEST_HOURS:
        return None
    watched, known = bundle.arrays(SIGNATURES)[gateway].astype(np.float32), Loadings.load(bundle, gateway)
    read = [
        (each.time_s, values)
        for each in sent[:: -(-len(sent) // MOST_HOURS)]
        if (values := hour_from_bytes(each.decision.hour, watched.shape[1])) is not None
    ]
    if len(read) < FEWEST_HOURS:
        return None
    times_s, table = np.array([each[0] for each in read]), np.array([each[1] for each in read])
    windows, hours = table[:, 0], known.left(table[:, 1:]) if known else table[:, 1:]
    weeks = np.unique((times_s - times_s.min()) // WEEK_S, return_inverse=True)[1]

    swings = _swings(hours, windows, weeks)
    seen = swings @ watched.T @ watched
    unseen = swings - seen - (swings @ known.directions.T @ known.directions if known else 0)
    series = _beyond_noise(unseen)
    if not trusted:
        series = _returning(series, weeks)
    mixing, sizes, directions = np.linalg.svd(series.T @ unseen, full_matrices=False)
    count = min(len(sizes), MOST_AT_ONCE, MOST_LOADINGS - (len(known.limits) if known else 0))
    if count < 1:
        return None
    sizes, directions, series = sizes[:count], directions[:count], series @ mixing[:, :count]
    limits = REACH * sizes / np.sqrt(windows.sum())
    if trusted:  # the loading may have been there all the time, and only its strength have varied
        limits = np.maximum(limits, np.abs(hours @ directions.T).max(axis=0))
    return Loadings(directions, series.T @ seen / sizes[:, None], limits + NOISE_REACH)


def _swings(hours: Floats, windows: Floats, weeks: Integers) -> Floats:
    """Each hour less its week's mean, scaled so that the noise is one window's."""
    shares = (weeks == np.arange(weeks.max() + 1)[:, None]) * windows
    means = shares @ hours / shares.sum(axis=1, keepdims=True)
    swings: Floats = (hours - means[weeks]) * np.sqrt(windows)[:, None]
    return swings


def _beyond_noise(rows: Floats) -> Floats:
    """(hours, patterns), orthonormal: the courses in time of the patterns that noise would not give."""
    energies, series = np.linalg.eigh(rows.astype(float) @ rows.T.astype(float))
    noise = max(float(np.median(energies[-min(rows.shape) :])) / max(rows.shape), 1.0)
    kept: Floats = series[:, energies > CLEAR * noise * np.sqrt(rows.shape).sum() ** 2]
    return kept


def _returning(series: Floats, weeks: Integers) -> Floats:
    """Without any mixture of them that belongs to one week."""
    for week in np.unique(weeks):
        own = series[weeks == week]
        shares, mixtures = np.linalg.eigh(own.T @ own)
        series = series @ mixtures[:, shares < ONE_WEEK]
    return series
