"""What each kind of damage would look like to the gateways."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shared.arrays import Complexes, Floats
from shared.frame.outcome import FrameModel, Outcome
from shared.model.pattern import Pattern, log_ratio, whitener

SIZES = (0.05, 0.15, 0.3, 0.45, 0.6, 0.72, 0.82, 0.9, 0.96, 0.995)  # the losses at which the model is solved


class Seen(NamedTuple):
    """One gateway's deviations, as (outcomes, levels of shaking, features) in units of noise."""

    whole: Floats
    usable: Floats  # without the part that heat could mimic: what the SVMs may lean on


class Signatures:
    """The model's changes from its own healthy state, seen as each gateway sees changes from its baseline.

    Only differences cross from the model to the real structure, so most of the model's error cancels.
    """

    def __init__(self, model: FrameModel, patterns: Sequence[Pattern]) -> None:
        sides = zip(patterns, model.healthy().covariances, model.warmed().covariances, strict=True)
        self._gateways = [_Gateway(*each) for each in sides]

    def of(self, outcomes: Sequence[Outcome]) -> list[Seen]:
        return [
            gateway.deviations(np.array([each.covariances[index] for each in outcomes]))
            for index, gateway in enumerate(self._gateways)
        ]


class _Gateway:
    def __init__(self, pattern: Pattern, healthy: Complexes, warmed: Complexes) -> None:
        self._pattern, self._whitening = pattern, whitener(healthy.mean(axis=0))
        self._healthy = log_ratio(healthy, self._whitening)
        heat = (log_ratio(warmed, self._whitening) - self._healthy).mean(axis=0)
        left, along = pattern.split(heat)
        # A baseline knows heat's direction only as well as its windows show it. A signature that leaned on
        # what is left of that direction would follow the day's temperature, so it is taken out exactly.
        self._heat_left = left * bool(pattern.trend[2].any() or along @ along > left @ left)
        self._heat_share = heat / pattern.scatter**2 / (np.sum((heat / pattern.scatter) ** 2) + 1e-12)

    def deviations(self, covariances: Complexes) -> Seen:
        change = log_ratio(covariances, self._whitening) - self._healthy
        whole = self._pattern.split(change)[0]
        return Seen(
            whole, whole - (change @ self._heat_share).astype(np.float32)[..., None] * self._heat_left
        )


def at_loss(values: Floats, loss: float) -> Floats:
    """Interpolates values given at SIZES along their last axis."""
    weights = [np.interp(loss, (0, *SIZES), row) for row in np.eye(len(SIZES) + 1)[1:]]
    return values @ np.array(weights, np.float32)
