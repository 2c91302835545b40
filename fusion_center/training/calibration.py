"""How far each residual scatters on the healthy structure: from window to window, and lastingly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_center.diagnosis.residuals import memory
from shared.arrays import Floats
from shared.site import Site

LASTING_S = 3600.0  # loads and weather are taken to stay as they are for this long
MOST_DIRECTIONS = 192
LEAST_DIRECTION = 0.05  # weaker combinations of the scores would drown in their rounding
BASELINE_ERROR = 2.0  # a baseline's own error is this many windows' variance, over the windows that made it


@dataclass(frozen=True)
class Scatter:
    """Variances. That of a mean of n windows is `noise / n + lasting`."""

    noise: Floats
    lasting: Floats

    def over(self, windows: float) -> Floats:
        return self.noise / windows + self.lasting


def lasting_windows(site: Site) -> int:
    """How many windows last LASTING_S, as far as the hub remembers."""
    window_s = site.sampling.window_s
    return max(1, min(round(LASTING_S / window_s), memory(window_s)))


def scatter_of(series: Floats, run: int, drawn: Floats | None = None) -> Scatter:
    """From healthy windows (windows, residuals) in time order, NaN where there is none, and drawn loadings.

    `run` windows last LASTING_S.
    """
    counts = np.isfinite(series).sum(axis=0).clip(1)
    steps = np.diff(series, axis=0)
    noise = np.nansum(steps**2, axis=0) / np.isfinite(steps).sum(axis=0).clip(1) / 2
    run = max(2, min(run, len(series) // 6))
    runs = series[: len(series) // run * run].reshape(-1, run, series.shape[1])
    means = np.nansum(runs, axis=1) / np.isfinite(runs).sum(axis=1).clip(1)
    lasting = (np.mean(means**2, axis=0) - noise / run).clip(0)
    if drawn is not None:
        lasting = np.maximum(lasting, np.mean(drawn**2, axis=0))
    return Scatter(noise, lasting + BASELINE_ERROR * noise / counts)


def aligned(times_s: Sequence[Floats], series: Sequence[Floats], window_s: float) -> Floats:
    """Several gateways' windows side by side, as (gateways, windows, residuals); NaN where one has none."""
    every = np.concatenate(times_s)
    slots = np.unique(np.round((every - every.min()) / window_s), return_inverse=True)[1]
    if len(series) == 1:  # recordings that carry no date all begin at the same time
        slots = np.arange(len(every))
    table = np.full((len(series), slots.max() + 1, series[0].shape[1]), np.nan, np.float32)
    for row, own, values in zip(
        table, np.split(slots, np.cumsum(list(map(len, times_s)))), series, strict=False
    ):
        row[own] = values
    return table


def together(healthy: Floats, drawn: Floats, answers: Floats, run: int) -> Scatter:
    """Each gateway's scatter (gateways, scores), widened by how far the gateways err together.

    They feel the same gusts. `healthy` and `drawn` are (gateways, windows or draws, scores).
    """
    own = [scatter_of(each, run, draws) for each, draws in zip(healthy, drawn, strict=True)]
    noise, lasting = np.array([each.noise for each in own]), np.array([each.lasting for each in own])
    noise, lasting = noise.clip(1e-6), lasting.clip(1e-8)
    weights = answers / (noise / run + lasting) + 1e-9
    fused = scatter_of(
        *(np.sum(weights[:, None] * healthy, axis=0), run), np.sum(weights[:, None] * drawn, axis=0)
    )
    noise = noise * (fused.noise / np.sum(weights**2 * noise, axis=0)).clip(1)
    lasting = lasting * (fused.lasting / np.sum(weights**2 * lasting, axis=0)).clip(1)
    # A score that the draws happen to spare is unlikely to be spared by every real wind.
    return Scatter(noise, np.maximum(lasting, np.median(lasting, axis=1, keepdims=True)))


def span_of(weights: Floats) -> Floats:
    """(scores, directions): what turns the scores of these SVMs into orthonormal coordinates."""
    left, sizes, _ = np.linalg.svd(weights, full_matrices=False)
    kept = min(MOST_DIRECTIONS, int((sizes > LEAST_DIRECTION).sum()))
    span: Floats = left[:, :kept] / sizes[:kept]
    return span


def independent(span: Floats, healthy: Floats, drawn: Floats, run: int) -> tuple[Floats, Scatter]:
    """A basis (scores, directions) in which an hour's mean scores are independent, and of unit variance.

    `healthy` and `drawn` are scores, by window and by draw.
    """
    kept, basis = span.shape[1], np.zeros((len(span), min(MOST_DIRECTIONS, len(span))), np.float32)
    if not kept:
        return basis, Scatter(np.zeros(1), np.zeros(1))
    seen, weather = healthy @ span, drawn @ span
    scatter = scatter_of(seen, run, weather)
    # The draws show which directions loads favour; the windows, only how much there is in all.
    lasting = weather.T @ weather / len(weather)
    lasting = (lasting + np.diag(2 * scatter.lasting - lasting.diagonal())) / 2
    variances, axes = np.linalg.eigh(lasting + np.diag(scatter.noise / run))
    mixing = axes / np.sqrt(variances)
    basis[:, :kept] = span @ mixing
    noise = np.mean(scatter.noise @ mixing**2)
    return basis, Scatter(np.array([noise]), np.array([1 - noise / run]))
