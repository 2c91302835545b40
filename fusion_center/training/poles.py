"""Learning, from healthy windows' lagged covariances, the modes that can be followed one by one."""

from dataclasses import replace

import numpy as np

from shared.arrays import Floats
from shared.signals.features import matrix_function
from shared.signals.poles import Poles, block_matrix, hankel_of
from shared.site import Sampling

RIDGE = 1e-4  # for channels that copy one another
# A direction belongs to the structure if its past and future correlate by this much, and well over chance.
LEAST_CORRELATION, OVER_CHANCE = 0.1, 1.5
LEAST_DAMPING, MOST_DAMPING = 0.002, 0.05  # a tone has less; a load's own resonance, more
HIGHEST_SHARE = 0.93  # of Nyquist
MOST_SCATTER = 0.007  # of one window's shift; a mode that is followed less closely only coarsens the coverage
LEAST_FOUND = 0.9  # the share of healthy windows in which a mode must be heard
FEWEST_MODES, MOST_MODES = 3, 16
MOST_WINDOWS = 120  # that are tried, to choose the modes by


def learn_poles(lagged: Floats, sampling: Sampling) -> Poles:
    """From (windows, lags, channels, channels) in time order. There may be none."""
    found = _identified(lagged.mean(axis=0, dtype=float), len(lagged), sampling)
    if len(found.poles) < FEWEST_MODES:
        return Poles.none()
    tried = lagged[:: -(-len(lagged) // MOST_WINDOWS)]
    moves = np.ma.masked_invalid([found.moves(each) for each in tried])
    heard = moves.count(axis=0) >= LEAST_FOUND * len(moves)
    scatter = np.where(heard, np.diff(moves, axis=0).std(axis=0).filled(1) / np.sqrt(2), 1)
    kept = np.sort([mode for mode in scatter.argsort()[:MOST_MODES] if scatter[mode] <= MOST_SCATTER])
    if len(kept) < FEWEST_MODES:
        return Poles.none()
    by_mode = {name: getattr(found, name)[kept] for name in ("frequencies_hz", "poles", "lefts", "rights")}
    by_mode |= {"offsets": moves.mean(axis=0).data[kept], "weights": scatter[kept] ** -2}
    return replace(found, **by_mode, usual_misfits=np.mean([found.misfits(each) for each in tried], axis=0))


def _identified(lagged: Floats, windows: int, sampling: Sampling) -> Poles:
    """Covariance-driven subspace identification, weighted by canonical variates."""
    hankel, channels = hankel_of(lagged), lagged.shape[1]
    later, earlier = _whitener(lagged), _whitener(lagged.swapaxes(1, 2)).T
    left, correlations, right = np.linalg.svd(later @ hankel[:-channels] @ earlier)
    later, earlier = left.T @ later, earlier @ right.T
    by_chance = 2 * np.sqrt(len(later) / (windows * sampling.window_samples))
    order = min(np.sum(correlations > max(LEAST_CORRELATION, OVER_CHANCE * by_chance)), len(later) // 2)

    step = later[:order] @ hankel[channels:] @ earlier[:, :order] / correlations[:order]
    poles, vectors = (each.astype(complex) for each in np.linalg.eig(step))
    turns = np.angle(poles)
    damping = -np.log(np.abs(poles) + 1e-300) / turns.clip(1e-9)
    modes = (turns < HIGHEST_SHARE * np.pi) & (damping > LEAST_DAMPING) & (damping < MOST_DAMPING)
    kept = np.flatnonzero(modes)[turns[modes].argsort()]
    return Poles(
        frequencies_hz=turns[kept] / (2 * np.pi) * sampling.rate_hz,
        poles=poles[kept],
        later=later.astype(np.float32),
        earlier=earlier.astype(np.float32),
        correlations=correlations[:order],
        lefts=np.linalg.inv(vectors)[kept],
        rights=vectors.T[kept],
        offsets=np.zeros(len(kept)),
        weights=np.ones(len(kept)),
        usual_misfits=np.ones(channels),
    )


def _whitener(lagged: Floats) -> Floats:
    """What makes a run of samples uncorrelated, so that a weak mode counts in full."""
    blocks = np.arange(len(lagged) // 2)
    both_ways = np.concatenate([lagged, lagged[:0:-1].swapaxes(1, 2)])
    scales = np.tile(lagged[0].diagonal() ** -0.5, len(blocks))
    toeplitz = block_matrix(both_ways, np.subtract.outer(blocks, blocks)) * np.outer(scales, scales)
    whitener: Floats = scales * matrix_function(toeplitz, lambda sizes: (sizes.clip(0) + RIDGE) ** -0.5).real
    return whitener
