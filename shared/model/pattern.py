"""A gateway's healthy pattern of band covariances, and how a window departs from it whatever its loading."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from shared.arrays import Complexes, Flags, Floats
from shared.signals.features import flatten, matrix_function, unflatten

# Directions this much weaker than a band's mean are not trusted: there a slight change in a sensor, or in
# where a blow falls, would outweigh any damage.
FLOOR = 0.01
LEAK = 0.015  # the share of a misfit beyond the familiar that may fall on any one score


def usable_bands(count: int) -> Flags:
    """Drift spoils the lowest band, and the sensors' filters the highest. A few wide bands all count."""
    bands = np.arange(count)
    usable: Flags = (count < 16) | ((bands > 0) & (bands + 1 <= 0.94 * count))
    return usable


def usable(covariances: Complexes) -> Complexes:
    return covariances[..., usable_bands(covariances.shape[-3]), :, :]


def floored(covariances: Complexes, share: float = FLOOR) -> Complexes:
    channels = covariances.shape[-1]
    means = np.trace(covariances, axis1=-2, axis2=-1).real / channels
    floor = share * means + 1e-9 * means.mean(axis=-1, keepdims=True) + 1e-100
    lifted: Complexes = covariances + floor[..., None, None] * np.eye(channels)
    return lifted


def whitener(reference: Complexes, floor: float = FLOOR) -> Complexes:
    return matrix_function(floored(reference, floor), lambda values: values**-0.5)


def log_ratio(covariances: Complexes, whitening: Complexes, floor: float = FLOOR) -> Floats:
    """The matrix logarithm of each band over its reference, flattened.

    Taken there, sampling noise is nearly alike in every direction, and a member's damage looks nearly the
    same on the real structure as on its model.
    """
    ratios = (whitening @ floored(covariances, floor) @ whitening).astype(np.complex64)
    return flatten(matrix_function(ratios, lambda values: np.log(values.clip(1e-30))))


def powers(covariances: Complexes) -> Floats:
    """Each channel's, in each band: (..., bands, channels)."""
    diagonal: Floats = np.diagonal(covariances, axis1=-2, axis2=-1).real
    return diagonal


def explained(deviations: Floats, causes: Floats) -> Floats:
    """The misfit of (..., features) that the likeliest of these rows of `Pattern.matched` accounts for."""
    misfits: Floats = (deviations @ causes.T).max(axis=-1, initial=0) ** 2 / deviations.shape[-1]
    return misfits


def leak(excess: float | Floats, features: int) -> Floats:
    """How many times their usual variance a window's scores have, for a misfit so far beyond the familiar."""
    factor: Floats = 1 + LEAK * features * np.maximum(excess, 0)
    return factor


@dataclass(frozen=True)
class Departure:
    deviation: Floats  # what the SVMs see: noise of at most unit variance, and little of any loading
    misfit: float  # the mean square that no healthy loading explains; about 1 when healthy


@dataclass(frozen=True)
class Pattern:
    """A healthy window's log ratio, times `weights`, is `mean` plus unit noise plus a *nuisance*: what loads,
    weather and damping add. The nuisance lasts for hours, so it weighs `windows` times more in a long mean.
    """

    reference: Complexes  # (usable bands, channels, channels)
    mean: Floats  # (features,)
    weights: Floats  # (features,), alike within a band
    nuisance: Floats  # orthonormal rows
    variances: Floats  # along each of those rows
    windows: float
    floor: float

    @cached_property
    def whitening(self) -> Complexes:
        return whitener(self.reference, self.floor)

    def ratios(self, covariances: Complexes) -> Floats:
        return log_ratio(covariances, self.whitening, self.floor)

    def whiten(self, changes: Floats) -> Floats:
        """Changes of log ratio (..., features), each direction shrunk by how far loads could move it."""
        scaled = (changes * self.weights).astype(np.float32)
        whitened: Floats = scaled - (scaled @ self.nuisance.T * self._removed) @ self.nuisance
        return whitened

    def eased(self, deviations: Floats, windows: float) -> Floats:
        """As they would be, had the nuisance been taken to last for so many windows only."""
        more = (np.sqrt((1 + self.windows * self.variances) / (1 + windows * self.variances)) - 1).astype(
            "f4"
        )
        eased: Floats = deviations + (deviations @ self.nuisance.T * more) @ self.nuisance
        return eased

    def matched(self, deviations: Floats) -> Floats:
        """For each of these causes, the row that gives its share of any misfit: see `explained`."""
        shown = self.eased(deviations.astype(np.float32), 1)
        return self.eased(shown / np.linalg.norm(shown, axis=1, keepdims=True).clip(1e-12), 1)

    def misfits(self, changes: Floats) -> Floats:
        """As in `Departure`, of changes of log ratio (..., features)."""
        scaled = (changes * self.weights).astype(np.float32)
        allowed = (scaled @ self.nuisance.T) ** 2 @ (self.variances / (1 + self.variances))
        misfits: Floats = (np.sum(scaled**2, axis=-1, dtype=float) - allowed) / scaled.shape[-1]
        return misfits

    def departure(self, covariances: Complexes, missing: tuple[int, ...] = ()) -> Departure:
        """Of the usable bands, without the channels in the `missing` rows."""
        if missing:
            return self._without(missing)(covariances)
        change = self.ratios(covariances) - self.mean
        return Departure(self.whiten(change), float(self.misfits(change)))

    def level(self, covariances: Complexes, missing: tuple[int, ...] = ()) -> Floats:
        """The logarithm of the power over the reference's, whatever one odd channel says."""
        now, usual = (
            np.delete(powers(each).sum(axis=-2), missing, -1) for each in (covariances, self.reference)
        )
        level: Floats = np.median(np.log((now + 1e-300) / (usual + 1e-300)), axis=-1)
        return level

    @cached_property
    def _removed(self) -> Floats:
        return (1 - (1 + self.windows * self.variances) ** -0.5).astype(np.float32)

    @cached_property
    def _without(self) -> Callable[[tuple[int, ...]], "_Partial"]:
        return lru_cache(2)(lambda missing: _Partial(self, missing))


class _Partial:
    """The pattern as some of its channels see it. The rest are filled in with the likeliest nuisance."""

    def __init__(self, pattern: Pattern, missing: tuple[int, ...]) -> None:
        self._pattern, self._missing = pattern, list(missing)
        self._kept = np.delete(np.arange(pattern.reference.shape[1]), missing)
        self._root = matrix_function(
            self._own(floored(pattern.reference, pattern.floor)), lambda values: values**-0.5
        )
        # Orthonormal rows that span what the kept channels see of the whitened ones.
        self._axes = (self._root @ np.linalg.inv(pattern.whitening)[:, self._kept]).astype(np.complex64)
        self._mean = self._seen(pattern.mean)
        self._weights = pattern.weights.reshape(len(self._root), -1)[:, 0].repeat(len(self._kept) ** 2)
        self._nuisance = np.array([self._seen(row) for row in pattern.nuisance], np.float32)
        self._nuisance = self._nuisance.reshape(len(pattern.nuisance), len(self._mean))
        gram = self._nuisance @ self._nuisance.T
        self._likeliest = np.linalg.inv(gram + np.diag(1 / (pattern.windows * pattern.variances)))
        self._explained = np.linalg.inv(gram + np.diag(1 / pattern.variances))

    def __call__(self, covariances: Complexes) -> Departure:
        pattern, usual = self._pattern, powers(self._pattern.reference)
        # The floor goes by the mean of all channels, so the missing ones are given their usual share.
        shares = powers(covariances)[:, self._kept].sum(axis=1) / usual[:, self._kept].sum(axis=1)
        filled = covariances.copy()
        filled[:, self._missing, self._missing] = usual[:, self._missing] * shares[:, None]
        logs = matrix_function(self._root @ self._own(floored(filled, pattern.floor)) @ self._root, np.log)
        scaled = ((flatten(logs) - self._mean) * self._weights).astype(np.float32)
        along = self._nuisance @ scaled
        amounts = (self._likeliest @ along).astype(np.float32)
        rest = unflatten(scaled - amounts @ self._nuisance, len(self._kept))
        whole = flatten(self._axes.conj().swapaxes(1, 2) @ rest @ self._axes) + amounts @ pattern.nuisance
        misfit = (scaled @ scaled - along @ self._explained @ along) / len(scaled)
        return Departure(pattern.whiten(whole / pattern.weights), float(misfit))

    def _own(self, covariances: Complexes) -> Complexes:
        return covariances[:, self._kept][:, :, self._kept]

    def _seen(self, features: Floats) -> Floats:
        matrices = unflatten(features, self._axes.shape[2])
        return flatten(self._axes @ matrices @ self._axes.conj().swapaxes(1, 2))
