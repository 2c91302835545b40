"""A gateway's healthy pattern of band covariances, and how far a window departs from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shared.arrays import Complexes, Floats
from shared.signals.features import flatten, matrix_function, unflatten

# Directions this much weaker than a band's mean are not trusted: there a 3% error in a sensor's gain or in
# the frame model would outweigh any damage.
FLOOR = 0.01


def floored(covariances: Complexes) -> Complexes:
    channels = covariances.shape[-1]
    means = np.trace(covariances, axis1=-2, axis2=-1).real / channels
    floor = FLOOR * means + 1e-9 * means.mean(axis=-1, keepdims=True) + 1e-100
    lifted: Complexes = covariances + floor[..., None, None] * np.eye(channels)
    return lifted


def whitener(reference: Complexes) -> Complexes:
    return matrix_function(floored(reference), lambda values: values**-0.5)


def log_ratio(covariances: Complexes, whitening: Complexes) -> Floats:
    """The matrix logarithm of each band over its reference, flattened.

    Taken there, sampling noise is nearly alike in every direction, and a member's damage looks nearly the
    same on the real structure as on its model.
    """
    return flatten(matrix_function(whitening @ floored(covariances) @ whitening, np.log))


@dataclass(frozen=True)
class Pattern:
    reference: Complexes  # (bands, channels, channels) at the usual level of shaking
    trend: Floats  # (3, features): the log ratio's dependence on the temperature's terms
    by_level: Floats  # (features,) its slope on `log_level`
    scatter: Floats  # (features,)
    nuisance: Floats  # orthonormal rows along which shaking, damping, heat and sensors' gains move it
    reach: Floats  # how far healthy windows went along each of those rows

    @cached_property
    def whitening(self) -> Complexes:
        return whitener(self.reference)

    def expected(self, terms: Floats, level: float) -> Complexes:
        """The healthy covariances, floor included, at a temperature and a level of shaking."""
        root = np.linalg.inv(self.whitening)
        near = min(max(level, -2), 2)  # further off, as in another unit, it is a plain factor
        ratio = unflatten(terms @ self.trend + near * self.by_level, self.reference.shape[-1])
        expected: Complexes = root @ matrix_function(ratio, np.exp) @ root * np.exp(level - near)
        return expected

    def split(self, change: Floats) -> tuple[Floats, Floats]:
        """A change of log ratio as the part that weather cannot explain, and the rest by nuisance row."""
        scaled = (change / self.scatter).astype(np.float32)
        along = scaled @ self.nuisance.T
        return scaled - along @ self.nuisance, along

    def deviation(self, covariances: Complexes, terms: Floats) -> tuple[Floats, Floats]:
        """The first part is what the SVMs see: when healthy, noise of about unit variance."""
        return self.split(log_ratio(covariances, self.whitening) - terms @ self.trend)


def band_ratios(covariances: Complexes, reference: Complexes) -> Floats:
    """Logarithms of each channel's band energies over the reference's: (..., bands, channels)."""
    now, usual = (np.diagonal(floored(each), axis1=-2, axis2=-1).real for each in (covariances, reference))
    ratios: Floats = np.log(now / usual)
    return ratios


def log_level(covariances: Complexes, reference: Complexes) -> Floats:
    """The logarithm of how much more energy there is than usual, whatever one odd channel says."""
    level: Floats = np.median(band_ratios(covariances, reference).mean(axis=-2), axis=-1)
    return level
