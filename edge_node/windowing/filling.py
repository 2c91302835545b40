"""Stand-ins for lost samples, which leave a window's spectrum as it would have been.

Zeros or straight lines would smear each resonance over the whole band, and even the best prediction is
quieter than the truth: either would look like a change in the structure. So an autoregressive model of all
channels is fitted to the samples that did come, and the lost ones are drawn at random from what that model
allows between their neighbours. Only the window itself is used, so no baseline can make it look healthier.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shared.arrays import Flags, Floats, Integers

STATES = 128  # channels times order: room for several dozen modes
MAX_ORDER = 32
ROWS_PER_STATE = 6  # the fewest samples from which a coefficient is fitted
MAX_ROWS = 6000
OVERSAMPLING = (2, 4)  # a fast source is modelled at about so many times the site's rate
GAP_STEPS = 10  # and, within that, in about so many steps to a gap
TOUCHED = 0.3  # the share of its raw samples that a resampled one may lack
REFITS = 3  # where losses are so scattered that the model has to be fitted to stand-ins as well


def fill(raw: Sequence[Floats], ratio: float) -> None:
    """Replaces each NaN in each channel's samples, from a source `ratio` times as fast as the site."""
    # A fast source is modelled on means of a few samples: the longer its gaps, the further it must remember.
    usual = np.median(np.concatenate([holes(np.isnan(row))[1] for row in raw]))
    step = max(1, int(np.clip(usual / GAP_STEPS, ratio / OVERSAMPLING[1], ratio / OVERSAMPLING[0])))
    for row in raw if step > 1 else ():
        _bridge(row, step // 2)
    coarse = np.array([_grouped(row, step).mean(axis=1, dtype=np.float64) for row in raw])
    if np.isnan(coarse).any():
        for row, means in zip(raw, _drawn(coarse.T).T, strict=True):
            lost = np.flatnonzero(np.isnan(row))
            row[lost] = np.interp((lost - (step - 1) / 2) / step, np.arange(len(means)), means)
            # Straight lines between the means do not keep those means, and would damp the top of the band.
            row[lost] += (means - _grouped(row, step).mean(axis=1, dtype=np.float64))[lost // step]


def refilled(samples: Floats, lost: Flags) -> Floats:
    """A faster source once resampled, with its gaps drawn again. `lost` marks its raw samples.

    The first draw is good enough to pass the filter, but its model was spent on all the vibration that the
    filter removes, and some of that leaks into the band at each gap's edges.
    """
    size, span = samples.shape[1], lost.shape[1]
    edges = ((np.arange(size) - 0.5) * span / size).round().astype(int).clip(0)
    touched = np.add.reduceat(lost, edges, axis=1, dtype=np.int32) > TOUCHED * span / size
    if not touched.any() or touched.mean(axis=1).max() > 0.5:
        return samples
    return _drawn(np.where(touched, np.nan, samples).T).T


def holes(lost: Flags) -> tuple[Integers, Integers]:
    """Where each run of lost samples begins, and its length."""
    edges = np.flatnonzero(np.diff(lost, prepend=False, append=False))
    return edges[::2], edges[1::2] - edges[::2]


def _bridge(row: Floats, longest: int) -> None:
    """Over a small part of the shortest period that matters, a straight line is as good as the truth."""
    lost = np.isnan(row)
    lengths = holes(lost)[1]
    if len(brief := np.flatnonzero(lost)[np.repeat(lengths <= longest, lengths)]):
        row[brief] = np.interp(brief, np.flatnonzero(~lost), row[~lost])


def _grouped(row: Floats, step: int) -> Floats:
    return np.pad(row, (0, -len(row) % step), "edge").reshape(-1, step)


def _drawn(samples: Floats) -> Floats:
    """(samples, channels), with a draw in place of each NaN."""
    count, channels = samples.shape
    order = max(1, min(MAX_ORDER, max(STATES // channels, 4), count // (3 * ROWS_PER_STATE * channels)))
    lost = np.isnan(samples)
    values = samples.copy()
    for column, gone in zip(values.T, lost.T, strict=True):
        column[gone] = np.interp(np.flatnonzero(gone), np.flatnonzero(~gone), column[~gone])
    mean, size = values.mean(axis=0), values.std(axis=0) + 1e-300
    values = (values - mean) / size

    whole = np.flatnonzero(~sliding_window_view(lost.any(axis=1), order + 1).any(axis=1))
    enough = len(whole) >= ROWS_PER_STATE * order * channels
    rng = np.random.default_rng(np.flatnonzero(lost)[:8])  # the same recording gives the same result
    for _ in range(1 if enough else REFITS):
        rows = whole if enough else np.arange(count - order)
        values = _draw(values, lost, _whitener(values, rows[:: 1 + len(rows) // MAX_ROWS], order), rng)
    return np.where(lost, values * size + mean, samples)


def _stretches(values: Floats, length: int) -> Floats:
    """Each run of `length` samples of all channels as one row, without copying."""
    channels = values.shape[1]
    return sliding_window_view(values.ravel(), length * channels)[::channels]


def _whitener(values: Floats, rows: Integers, order: int) -> Floats:
    """The filter (channels, order + 1, channels) that turns the vibration into independent unit noise."""
    channels = values.shape[1]
    stretches = _stretches(values, order + 1)[rows]
    products = stretches.T @ stretches / max(len(rows) - order * channels, 1)
    products += 1e-10 * np.eye(len(products))  # channels may repeat each other, or be free of noise
    whitener: Floats = np.linalg.inv(np.linalg.cholesky(products))[-channels:]
    return whitener.reshape(channels, order + 1, channels)


def _draw(values: Floats, lost: Flags, whitener: Floats, rng: "np.random.Generator") -> Floats:
    """The least-squares values that make the filter's output match fresh noise, which is an exact draw."""
    channels, taps, _ = whitener.shape
    order = taps - 1
    # What lies just outside the window is unknown too.
    padded = np.pad(values, ((2 * order, 2 * order), (0, 0)), "edge")
    unknown = np.pad(np.pad(lost, ((order, order), (0, 0)), constant_values=True), ((order, order), (0, 0)))
    times, columns = np.nonzero(unknown)

    touched = np.flatnonzero(sliding_window_view(unknown.any(axis=1), taps).any(axis=1))
    misfit = np.zeros((len(padded) - order, channels))
    misfit[touched] = rng.standard_normal((len(touched), channels))
    misfit[touched] -= _stretches(padded, taps)[touched] @ whitener.reshape(channels, -1).T
    moments, at = np.unique(times, return_inverse=True)
    backwards = whitener[:, ::-1].transpose(1, 0, 2).reshape(-1, channels)
    pull = (_stretches(misfit, taps)[moments - order] @ backwards)[at, columns]

    padded[times, columns] += _solve(whitener, times, columns, pull)
    return padded[2 * order : -2 * order]


def _solve(whitener: Floats, times: Integers, columns: Integers, pull: Floats) -> Floats:
    """The normal equations. In groups as long as the filter, each is tied to its two neighbours alone."""
    channels, taps, _ = whitener.shape
    ties = np.zeros((4 * taps + 1, channels, channels))  # by lag, which counts from the end if negative
    for lag in range(taps):
        ties[lag] = whitener[:, lag:].reshape(-1, channels).T @ whitener[:, : taps - lag].reshape(
            -1, channels
        )
        ties[-lag] = ties[lag].T

    def between(one: slice, other: slice) -> Floats:
        tied: Floats = ties[times[one, None] - times[other], columns[one, None], columns[other]]
        return tied

    edges = [0]
    while edges[-1] < len(times):
        edges.append(int(times.searchsorted(times[edges[-1]] + taps)))
    groups = [slice(*pair) for pair in pairwise(edges)]

    result, carried = pull.copy(), []
    spent: Floats | float = 0.0
    for group, following in zip(groups, [*groups[1:], None], strict=True):
        own = between(group, group) - spent
        if following and times[following.start] - times[group.stop - 1] < taps:
            tie = between(group, following)
            solved = np.linalg.solve(own, np.column_stack([result[group], tie]))
            result[group], spent = solved[:, 0], tie.T @ solved[:, 1:]
            result[following] -= tie.T @ solved[:, 0]
            carried.append((group, following, solved[:, 1:]))
        else:
            result[group], spent = np.linalg.solve(own, result[group]), 0.0
    for group, following, share in reversed(carried):
        result[group] -= share @ result[following]
    return result
