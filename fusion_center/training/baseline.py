"""Learning one gateway's healthy pattern."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, stats
from sklearn.utils.extmath import randomized_svd

from fusion_center.training.observed import Observed
from shared.arrays import Floats
from shared.model.mounting import Mounting, sensor_rows
from shared.model.pattern import Pattern, log_ratio, usable, whitener
from shared.site import Site

FOLDS = 4
MOST_LEARNED = 48  # directions of nuisance that the windows add to those given
LEAST_NUISANCE = 0.3  # a direction is kept if it adds this share to the variance of a long mean
BAND_LEVEL, DRIFT = (
    0.03,
    0.005,
)  # standard deviations: of any one band's log power, and of a sensor's mounting
LEAST_MISFIT = 1.15  # the healthy limit is this many times the usual misfit at least
FAMILIAR = 0.95  # the share of the baseline's own windows that count in full
LEAST_REMOUNT = 0.15  # a smaller change of gain, or turn in radians, is ordinary drift


@dataclass(frozen=True)
class Learned:
    pattern: Pattern
    deviations: Floats  # (windows, features), each from a fit that left its own stretch of time out
    usual_misfit: float
    familiar: float  # see `Norms`, for these three
    misfit: float
    remount: float
    given: Pattern  # before any nuisance was learned from the windows
    changes: Floats  # and their changes from it


def learn_pattern(
    site: Site, gateway: str, observed: Observed, drawn: Floats | None, lasting_windows: float
) -> Learned:
    """`drawn` (draws, features) holds log ratios that the healthy structure could show besides."""
    pattern, changes = given_pattern(site, gateway, observed, drawn, lasting_windows)
    given = pattern
    # An impact or a visit during commissioning must not widen the limits.
    misfits = pattern.misfits(changes)
    ordinary = misfits < np.median(misfits) + 8 * stats.median_abs_deviation(misfits, scale="normal") + 0.5
    folds = np.arange(len(changes)) * min(3 * FOLDS, len(changes)) // len(changes) % FOLDS
    deviations = np.empty_like(changes)
    for out in (folds == fold for fold in range(FOLDS)):
        own = _with_learned(pattern, changes[ordinary & ~out])
        deviations[out], misfits[out] = own.whiten(changes[out]), own.misfits(changes[out])
    deviations[~ordinary] = 0
    pattern, logs = _with_learned(pattern, changes[ordinary]), np.log(misfits[ordinary])
    mounting = Mounting(pattern, sensor_rows(site, gateway))
    remounts = [np.abs(mounting.error(each)).max() for each in deviations]
    limit = max(logs.mean() + 3 * logs.std(), np.median(logs) + np.log(LEAST_MISFIT))
    remount = max(LEAST_REMOUNT, 3 * float(np.quantile(remounts, 0.9)))
    usual, familiar = np.quantile(misfits[ordinary], [0.5, FAMILIAR]).tolist()
    return Learned(pattern, deviations, usual, familiar, float(np.exp(limit)), remount, given, changes)


def given_pattern(
    site: Site, gateway: str, observed: Observed, drawn: Floats | None, lasting_windows: float
) -> tuple[Pattern, Floats]:
    """The pattern before any nuisance is learned from the windows, and their changes from it."""
    reference = usable(observed.mean_covariances())
    ratios = log_ratio(usable(observed.covariances), whitener(reference, observed.floor), observed.floor)
    slips = observed.slips[:, None] / (observed.slips.std() + 0.002)
    terms = np.hstack([np.ones_like(slips), slips, slips**2])
    fitted = np.linalg.solve(terms.T @ terms + np.diag([0, 1, 1]), terms.T @ ratios)
    changes = (ratios - terms @ fitted).astype(np.float32)

    bands, features = len(reference), ratios.shape[1]
    none = np.zeros((0, features), np.float32)
    pattern = Pattern(
        reference, fitted[0], np.ones(features), none, np.zeros(0), lasting_windows, observed.floor
    )
    given = [
        BAND_LEVEL * (not site.ambient.steady) * np.kron(np.eye(bands), np.eye(reference.shape[1]).ravel()),
        DRIFT * Mounting(pattern, sensor_rows(site, gateway)).directions,
        none if drawn is None else drawn / np.sqrt(len(drawn)),
    ]
    # Noise is what differs between neighbouring windows, once their loads have been allowed for.
    steps = np.diff(changes, axis=0) / np.sqrt(2)
    loads = randomized_svd(steps, max(1, min(8, len(steps) // 8, features // 8)), random_state=0)[2]
    steps = (steps - steps @ loads.T @ loads).reshape(len(steps), bands, -1)
    scatter = np.sqrt(np.mean(steps**2, axis=(0, 2)) / (1 - len(loads) / min(len(steps), features)))
    pattern = replace(pattern, weights=(1 / scatter.clip(1e-3)).repeat(features // bands).astype(np.float32))
    pattern = _with_nuisance(pattern, (np.vstack(given) * pattern.weights).astype(np.float32))
    return pattern, changes


def _with_learned(pattern: Pattern, changes: Floats) -> Pattern:
    """Adds the directions in which these windows vary more than noise would (the Marchenko-Pastur edge)."""
    windows, features = changes.shape
    count = min(MOST_LEARNED, windows // 6, features // 6)
    if not count:
        return pattern
    rest = replace(pattern, windows=1).whiten(changes)
    amounts, sizes, _ = randomized_svd(rest, count, n_iter=2, random_state=0)
    noise = np.median(np.mean(rest**2, axis=1))
    strong = sizes**2 > 1.1 * noise * (np.sqrt(windows) + np.sqrt(features)) ** 2
    rows = (amounts[:, strong].T @ (changes * pattern.weights)) / np.float32(np.sqrt(windows))
    known = pattern.nuisance * np.sqrt(pattern.variances, dtype=np.float32)[:, None]
    return _with_nuisance(pattern, np.vstack([known, rows])) if len(rows) else pattern


def _with_nuisance(pattern: Pattern, rows: Floats) -> Pattern:
    """The nuisance is each of these rows times a number of unit variance."""
    if len(rows) > rows.shape[1]:
        rows = linalg.qr(rows, mode="r")[0][: rows.shape[1]]
    variances, mixing = linalg.eigh(rows.astype(float) @ rows.astype(float).T, driver="evd")
    kept = variances * pattern.windows > LEAST_NUISANCE
    nuisance = (mixing[:, kept] / np.sqrt(variances[kept])).T @ rows
    return replace(pattern, nuisance=nuisance.astype(np.float32), variances=variances[kept])
