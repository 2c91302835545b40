"""Learning, from healthy windows' lagged covariances, the modes that can be followed one by one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shared.arrays import Complexes, Flags, Floats
from shared.signals.features import matrix_function
from shared.signals.lags import hankel_of, toeplitz_of, unstretched
from shared.signals.poles import LEAST_HEARD, MOST_STRETCH, STRETCH, Poles
from shared.site import Sampling

RIDGE = 1e-4  # for channels that copy one another
# A direction belongs to the structure if its past and future correlate by this much, and well over chance.
LEAST_CORRELATION, OVER_CHANCE = 0.1, 1.5
LEAST_DAMPING, MOST_DAMPING = 0.002, 0.05  # a tone has less; a load's own resonance, more
HIGHEST_SHARE = 0.93  # of Nyquist
LEAST_FOUND, WELL_HEARD = 0.9, 2 * LEAST_HEARD  # a mode is followed if this share of windows hear it so well
FEWEST_MODES, MOST_SHAPES = 3, 48
MOST_CHANGES = 600  # of all modes together: a window costs the cube of this
MOST_TRIED = 40  # windows in which the noise is measured
USUAL_SHARE = 0.4  # of the windows, that are at least as good as a *usual* one: a fan may spoil half
MEAN_S = 3 * 3600.0  # the readings are made the best for a mean over this long

# What a healthy structure's modes may lastingly do, as standard deviations: one frequency, one damping,
# one channel of one shape, a channel's gain, and a turn between neighbouring channels.
FREQUENCY, DAMPING, SHAPE, GAIN, TURN = 0.0005, 0.3, 0.003, 0.03, 0.01
# Among overlapping modes some stay hidden, until another wind wakes them and they lean on their neighbours.
# That lasts, as this share of one window's variance; and by the second for each overlapping mode, squared.
LEANING, CROWDING = 0.02, 0.003
# A reading is kept if its error is under this. Coarser ones would see nothing before they saturate.
COARSEST_FREQUENCY, COARSEST_SHAPE = 0.005, 0.04


def learn_poles(lagged: Floats, tones_hz: Sequence[Floats], stretches: Floats, sampling: Sampling) -> Poles:
    """From (windows, lags, channels, channels) in time order, and each window's tones and stretch."""
    # The day's heat would smear each mode, so every window is first brought to one temperature.
    lagged = np.array([*map(unstretched, lagged, np.nan_to_num(stretches).clip(-MOST_STRETCH, MOST_STRETCH))])
    if not (poles := _identified(lagged, sampling)):
        return Poles.none()

    tried = slice(None, None, -(-len(lagged) // MOST_TRIED))
    heard = np.quantile([poles.match(each).heard for each in lagged[tried]], 1 - LEAST_FOUND, axis=0)
    clearest = np.argsort(-heard)[: MOST_CHANGES // poles.templates.shape[1]]
    if len(clearest := clearest[heard[clearest] >= WELL_HEARD]) < FEWEST_MODES:
        return Poles.none()
    poles = _only(poles, np.isin(np.arange(len(heard)), clearest))
    matched = [poles.match(each) for each in lagged[tried]]
    deviates = [
        each.scores.ravel() / np.sqrt(np.abs(each.information.diagonal()) + 1e-30) for each in matched
    ]
    poles = replace(poles, noise=float(np.median(np.var(deviates, axis=0, ddof=1))))
    every = np.arange(1 + len(poles.harmless))
    variances = [poles.estimates(*each, every)[1] for each in zip(matched, tones_hz[tried], strict=True)]
    usual = np.quantile(variances, USUAL_SHARE, axis=0)

    errors = np.sqrt(usual[1:]).reshape(poles.templates.shape[:2])
    modes = np.flatnonzero(errors[:, 0] <= COARSEST_FREQUENCY)
    if len(modes) < FEWEST_MODES:
        return Poles.none()
    finest = np.sort(errors[:, 2:], axis=None)[:MOST_SHAPES][-1]
    shapes = np.argwhere(errors[:, 2:] <= min(finest, COARSEST_SHAPE))
    poles = replace(poles, followed=np.vstack([np.column_stack([modes, np.full(len(modes), -1)]), shapes]))
    return replace(poles, variances=usual[poles.columns])


def _only(poles: Poles, modes: Flags) -> Poles:
    """The rest are too faint, or belong to a machine or a load. Windows may still ring with them."""
    changes = modes.repeat(poles.templates.shape[1])
    by_mode = {
        name: getattr(poles, name)[modes]
        for name in ("frequencies_hz", "logs", "lefts", "templates", "leaning")
    }
    return replace(poles, **by_mode, harmless=poles.harmless[np.ix_(changes, changes)])


def _identified(windows: Floats, sampling: Sampling) -> Poles | None:
    """Covariance-driven subspace identification, weighted by canonical variates. No reading is chosen."""
    lagged = windows.mean(axis=0, dtype=float)
    hankel, channels = hankel_of(lagged), lagged.shape[1]
    blocks = len(hankel) // channels
    later, earlier = _whitener(lagged, blocks), _whitener(lagged.swapaxes(1, 2), blocks).T
    left, correlations, right = np.linalg.svd(later @ hankel @ earlier)
    later, earlier = left.T @ later, earlier @ right.T
    by_chance = 2 * np.sqrt(len(later) / (len(windows) * sampling.window_samples))
    order = min(int(np.sum(correlations > max(LEAST_CORRELATION, OVER_CHANCE * by_chance))), len(later) // 2)
    if order < 2 * FEWEST_MODES:
        return None

    # One sample later, each decay is the same but for its pole: the complex factor by which it turns.
    decays, weights = np.linalg.inv(later)[:, :order], _whitener(lagged, blocks - 1)
    step = np.linalg.lstsq(weights @ decays[:-channels], weights @ decays[channels:])[0]
    poles, vectors = (each.astype(complex) for each in np.linalg.eig(step))
    logs = np.log(poles + 1e-300)
    damping = -logs.real / logs.imag.clip(1e-9)
    modes = np.flatnonzero(
        (logs.imag < HIGHEST_SHARE * np.pi) & (damping > LEAST_DAMPING) & (damping < MOST_DAMPING)
    )
    if len(modes) < FEWEST_MODES:
        return None
    modes = modes[logs.imag[modes].argsort()]
    changes, shapes = zip(*(_changes(logs[m], decays @ vectors[:, m], channels) for m in modes), strict=True)
    ringing = logs[(logs.imag > 0) & (damping < 2 * MOST_DAMPING)]
    apart = (logs.imag[modes, None] - ringing.imag) / (logs.real[modes, None] + ringing.real)
    return replace(
        Poles.none(),
        frequencies_hz=logs.imag[modes] / (2 * np.pi) * sampling.rate_hz,
        logs=logs[modes],
        later=later.astype(np.float32),
        earlier=earlier[:, :order].astype(np.float32),
        lefts=np.linalg.inv(vectors)[modes].astype(np.complex64),
        templates=(np.array(changes) @ later[order:].T).astype(np.complex64),
        harmless=_harmless(np.array(shapes)),
        leaning=LEANING + CROWDING * (np.sum(1 / (1 + apart**2), axis=1) - 1) ** 2,
        windows=max(MEAN_S / sampling.window_s, 1),
    )


def _changes(log_pole: complex, decay: Complexes, channels: int) -> tuple[Complexes, Floats]:
    """What a unit of each change adds to one mode's decay, as (changes, size); and its real shape."""
    lags = np.arange(len(decay) // channels)
    ringing = np.exp(log_pole * lags)
    shape = ringing.conj() @ decay.reshape(-1, channels) / np.vdot(ringing, ringing)
    unit = np.exp(0.5j * np.angle(shape @ shape)) * np.abs(shape).max()
    of_pole = np.outer([log_pole, log_pole.real], np.kron(lags * ringing, shape))
    return np.vstack([of_pole, np.kron(ringing, unit * np.eye(channels))]), (shape / unit).real


def _harmless(shapes: Floats) -> Floats:
    """The covariance of the changes that say nothing of damage. A sensor's channels lie side by side."""
    modes, channels = shapes.shape
    eye = np.eye(channels)
    pairs = [(one, other) for one in range(channels) for other in range(one + 1, min(one + 3, channels))]
    mixings = [GAIN * np.diag(row) for row in eye]
    mixings += [
        TURN * (np.outer(eye[one], eye[other]) - np.outer(eye[other], eye[one])) for one, other in pairs
    ]
    shared = np.pad(shapes @ np.array(mixings), ((0, 1), (0, 0), (2, 0)))
    shared[-1, :, 0] = STRETCH
    rows = shared.reshape(len(shared), -1)
    covariance: Floats = rows.T @ rows + np.diag(
        np.tile([FREQUENCY, DAMPING, *[SHAPE] * channels], modes) ** 2
    )
    return covariance


def _whitener(lagged: Floats, blocks: int) -> Floats:
    """What makes a run of so many samples uncorrelated, so that a weak mode counts in full."""
    scales = np.tile(lagged[0].diagonal() ** -0.5, blocks)
    toeplitz = toeplitz_of(lagged, blocks) * np.outer(scales, scales)
    whitener: Floats = scales * matrix_function(toeplitz, lambda sizes: (sizes.clip(0) + RIDGE) ** -0.5).real
    return whitener
