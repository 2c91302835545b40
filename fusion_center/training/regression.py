"""How a reading follows the weather: Bayesian regression on windows that are not independent."""

import numpy as np

from shared.arrays import Floats

SAMPLES_A_DAY = 4  # weather is alike for hours, so a day's windows are worth a few independent ones


def regress(terms: Floats, values: Floats, priors: Floats, days: float = 1.0) -> tuple[Floats, Floats]:
    """The slopes of values on (windows, terms) in time order, and their standard deviations.

    Beforehand, each slope is zero give or take its prior. The values' mean has no say.
    """
    read = np.isfinite(values) & np.isfinite(terms).all(axis=1)
    if read.sum() < 2 * (terms.shape[1] + 1):
        return np.zeros(len(priors)), priors
    x, y = (terms[read] - terms[read].mean(axis=0)) * priors, values[read] - values[read].mean()
    left = y - x @ np.linalg.lstsq(x, y, rcond=1e-6)[0]
    passing = np.mean(np.diff(left) ** 2) / 2
    noise = passing + max(left @ left - passing * len(left), 0) / (SAMPLES_A_DAY * max(days, 1))
    noise = max(noise, 1e-12 * np.sum(x**2), 1e-60)
    covariance = np.linalg.inv(x.T @ x / noise + np.eye(len(priors)))
    return priors * (covariance @ x.T @ y / noise), priors * np.sqrt(covariance.diagonal())
