"""Fitting the frame, its loads and its sensors' mounting to the healthy structure's band covariances.

The misfit is the matrix logarithm of the measured covariances over the model's. Bands are first merged, so
that peaks can find each other, and each counts only as far as the model fits it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from fusion_center.training.physics.bands import Bands
from fusion_center.training.physics.dynamics import Dynamics
from fusion_center.training.physics.loading import Loading, better_mixing
from fusion_center.training.physics.slopes import slopes
from fusion_center.training.physics.unknowns import Unknowns
from shared.arrays import Complexes, Floats
from shared.model.pattern import floored, usable_bands, whitener
from shared.progress import Progress, quiet
from shared.signals.features import flatten, matrix_function
from shared.site import Site

MOST_OFF, SCAN_STEP = 0.36, 0.02  # errors in the drawing's frequencies that are looked for, as logarithms
BLURS = (0.06, 0.06, 0.04, 0.04, 0.02, 0.02, 0.01, 0, 0, 0, 0, 0)  # of each round, as shares of the band
LOAD_STEPS = 3  # in each round
DISTRUST = (
    10.0  # what a fit leaves is far from independent noise, so its variance counts this many times over
)
LEAST_MISFIT = 0.01
LONGEST_STEP = 2.0  # in standard deviations of the prior
LOAD_FREEDOM = 0.5  # the standard deviation, in one round, of a colour's knot, the noise or a mode's load


@dataclass(frozen=True)
class Fit:
    unknowns: Unknowns
    values: Floats
    doubt: Floats  # a root of their covariance, given the measurements
    dynamics: Dynamics
    loading: Loading
    bands: Bands
    misfits: list[Floats]  # each gateway's root mean square in each band

    def density(self, dynamics: Dynamics) -> Floats:
        """Of that structure, under the fitted loads."""
        transfers = self.loading.transfers(dynamics, self.bands.hz)
        return self.bands.density(np.concatenate(transfers, axis=2))


class _Misfit:
    """The model against the measurements, in bands merged by `blend` (merged bands, bands)."""

    def __init__(self, model: list[Complexes], measured: Sequence[Complexes], blend: Floats) -> None:
        self.blend, self.whitenings = blend, [whitener(np.tensordot(blend, each, 1)) for each in model]
        self.logs = [
            matrix_function(root @ floored(np.tensordot(blend, each, 1)) @ root, np.log)
            for root, each in zip(self.whitenings, measured, strict=True)
        ]
        self.squares = [np.mean(np.abs(each) ** 2, axis=(1, 2)) + LEAST_MISFIT**2 for each in self.logs]
        # A band of noise alone fits perfectly, and must not outweigh those that hold the modes.
        self.variances = [np.maximum(each, np.median(each)) for each in self.squares]

    def sizes(self) -> list[Floats]:
        return [np.sqrt(each) for each in self.squares]

    def levels(self) -> Floats:
        """The logarithm of the power that each band lacks."""
        levels: Floats = np.mean(
            [np.linalg.eigvalsh(each)[:, -len(each.T) // 2 :].mean(axis=1) for each in self.logs], 0
        )
        return levels

    def load_weights(self, gains: Floats) -> tuple[list[Complexes], list[Complexes]]:
        """See `better_mixing`."""
        heard, wanted, typical = [], [], np.median(np.concatenate(self.variances))
        for root, logs, variances in zip(self.whitenings, self.logs, self.variances, strict=True):
            weights = (self.blend @ gains).T * np.sqrt(typical / variances)
            heard.append(np.tensordot(weights, root @ root, 1))
            wanted.append(np.tensordot(weights, root @ logs @ root, 1))
        return heard, wanted


def fit_frame(
    site: Site, measured: Sequence[Complexes], progress: Progress = quiet, as_drawn: bool = False
) -> Fit:
    """`measured` holds each gateway's mean band covariances. `as_drawn` fits the loads alone."""
    unknowns = Unknowns(site)
    values, precision = np.zeros(len(unknowns.prior)), np.linalg.inv(unknowns.prior)
    dynamics = unknowns.dynamics(values)
    bands = Bands(site, dynamics.damping, dynamics.hz[0])
    power = sum(float(np.einsum("bii->", each[usable_bands(len(each))]).real) for each in measured)
    loading = Loading.first_guess(dynamics, bands, power)
    if as_drawn:
        for _ in range(3):
            loading, misfit = _fit_loads(dynamics, loading, bands, measured, _blend(len(bands.white), 0))
            loading = loading.coloured(misfit.levels(), misfit.blend)
        return Fit(unknowns, values, np.zeros(0), dynamics, loading, bands, misfit.sizes())
    values[unknowns.stiffness] = 2 * _overall_stretch(dynamics, loading, bands, measured)
    for done, blur in enumerate(BLURS):
        progress("Fitting the frame to the measurements", done / len(BLURS))
        dynamics = unknowns.dynamics(values)
        bands = Bands(site, dynamics.damping, dynamics.hz[0])
        loading, misfit = _fit_loads(dynamics, loading, bands, measured, _blend(len(bands.white), blur))
        normal, pull = _normal_equations(slopes(unknowns, dynamics, loading, bands), misfit)
        normal += linalg.block_diag(precision, np.eye(len(pull) - len(values)) / LOAD_FREEDOM**2)
        pull[: len(values)] -= precision @ values
        step, of_loads = np.split(linalg.solve(normal, pull, assume_a="pos"), [len(values)])
        share = 1 / max(1, np.abs(step / np.sqrt(unknowns.prior.diagonal())).max() / LONGEST_STEP)
        values = values + share * step
        colours, noise, _ = np.split(share * of_loads.clip(-1, 1), loading.colours.size + np.arange(2))
        loading = replace(
            loading, colours=loading.colours + colours.reshape(2, -1), noise=loading.noise * np.exp(noise[0])
        )
    dynamics = unknowns.dynamics(values)
    loading, misfit = _fit_loads(dynamics, loading, bands, measured, _blend(len(bands.white), 0))
    doubt = np.linalg.cholesky(np.linalg.inv(normal)[: len(values), : len(values)])
    return Fit(unknowns, values, doubt, dynamics, loading, bands, misfit.sizes())


def _blend(count: int, blur: float) -> Floats:
    """Overlapping groups of the usable bands."""
    usable, width = np.flatnonzero(usable_bands(count)), max(1.0, 2 * blur * count)
    middles = np.linspace(usable[0], usable[-1], round((len(usable) - 1) / width) + 1)
    weights: Floats = (1 - np.abs(np.arange(count) - middles[:, None]) / width).clip(0) * usable_bands(count)
    return weights


def _overall_stretch(
    dynamics: Dynamics, loading: Loading, bands: Bands, measured: Sequence[Complexes]
) -> float:
    """The common error of the frequencies at which the shapes fit best, whatever the loads' colour."""
    blend, costs = _blend(len(bands.white), 0.02), []
    stretches = np.arange(-MOST_OFF, MOST_OFF + SCAN_STEP / 2, SCAN_STEP)
    for stretch in stretches:
        density = bands.density(np.concatenate(loading.transfers(dynamics, bands.hz, stretch), axis=2))
        cost = 0.0
        for logs in _Misfit(bands.covariances(density, loading.noise), measured, blend).logs:
            levels = np.einsum("bii->b", logs).real / logs.shape[1]
            colour = np.polynomial.Polynomial.fit(range(len(levels)), levels, min(2, len(levels) - 1))
            cost += np.sum(
                np.abs(logs - colour(np.arange(len(levels)))[:, None, None] * np.eye(len(logs.T))) ** 2
            )
        costs.append(cost * (1 + stretch**2))  # between like fits, the drawing decides
    return float(stretches[np.argmin(costs)])


def _fit_loads(
    dynamics: Dynamics, loading: Loading, bands: Bands, measured: Sequence[Complexes], blend: Floats
) -> tuple[Loading, _Misfit]:
    transfers = loading.transfers(dynamics, bands.hz)

    def misfit() -> _Misfit:
        model = bands.covariances(bands.density(np.concatenate(transfers, axis=2)), loading.noise)
        return _Misfit(model, measured, blend)

    for _ in range(LOAD_STEPS):
        weights = misfit().load_weights(bands.gains)
        mixings = [better_mixing(each, bands, *weights) for each in transfers]
        transfers = [each @ mixing for each, mixing in zip(transfers, mixings, strict=True)]
        loading = loading.mixed(mixings)
    return loading, misfit()


def _normal_equations(changes: list[Complexes], misfit: _Misfit) -> tuple[Floats, Floats]:
    normal, pull = np.zeros((len(changes[0]),) * 2), np.zeros(len(changes[0]))
    for own, root, logs, variances in zip(
        changes, misfit.whitenings, misfit.logs, misfit.variances, strict=True
    ):
        weights = (DISTRUST * variances[:, None, None]) ** -0.5
        merged = np.tensordot(misfit.blend.astype(np.float32), own, (1, 1))
        size = len(root.T)
        # Whitening from both sides, as two large products for each band.
        right = (merged.reshape(len(root), -1, size) @ root).reshape(merged.shape)
        both = right.conj().swapaxes(2, 3).reshape(len(root), -1, size) @ (root * weights)
        jacobian = flatten(both.reshape(merged.shape).swapaxes(0, 1))
        normal += jacobian @ jacobian.T
        pull += jacobian @ flatten(logs * weights)
    return normal, pull
