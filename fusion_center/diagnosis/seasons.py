"""What the seasons do to the slow readings, beyond the straight line that each gateway takes out itself.

Only the hub knows this, since it takes a day's history of the temperature. So it can grow while the gateways'
models, and all the evidence that they have sent, stay as they are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fusion_center.diagnosis.residuals import Residuals
from fusion_center.diagnosis.warmth import Warmth
from shared.arrays import Floats

FROST_REACH = 3.0  # standard deviations: how far the frost's effect may be from its estimate


def mean_of(values: Floats) -> Floats:
    """Over the gateways that have one; NaN where none has."""
    known = np.isfinite(values)
    counts = known.sum(axis=0)
    means: Floats = np.where(known, values, 0).sum(axis=0) / np.where(counts, counts, np.nan)
    return means


def common_shifts(readings: Floats) -> Floats:
    """(gateways, times): how far all frequencies have moved together, by all the gateways."""
    return np.broadcast_to(mean_of(readings[..., 0]), readings.shape[:2])


def borrowed(residuals: Residuals, readings: Floats, temperatures_c: Floats) -> tuple[Floats, Floats]:
    """The readings and (gateways, times) temperatures, with the others' thermometers for one that lacks."""
    lacking = np.isnan(temperatures_c)
    if not lacking.any():
        return readings, temperatures_c
    temperatures_c = np.where(lacking, mean_of(temperatures_c), temperatures_c)
    warmer_c = temperatures_c - residuals.ranges_c.sum(axis=1, keepdims=True) / 2
    warmer_c = np.where(lacking & np.isfinite(warmer_c), warmer_c, 0)
    return readings - warmer_c[..., None] * residuals.slopes[:, None], temperatures_c


@dataclass(frozen=True)
class Expected:
    """Of the healthy readings: (gateways, times, readings)."""

    means: Floats
    doubts: Floats  # their standard deviations, beyond those at commissioning
    below: Floats  # how far off the frost may put them, by coming or going sooner than is usual
    above: Floats
    frozen: Floats  # (times,) how much more frost there is than at commissioning, 0 to 1
    thawed: Floats  # and how much less there may be


@dataclass(frozen=True)
class Seasons:
    """Arrays are (gateways, readings), or (gateways, knots, readings).

    The knots are temperatures, and span those that are known. A site with no thermometer has the frequencies'
    common shift in their place.
    """

    knots: Floats  # (gateways, knots), rising
    offsets: Floats  # at each knot; zero over the range of the commissioning
    errors: Floats  # their standard deviations
    lags: Floats  # for each °C of `Warmth.lags_c`
    usual_lag_c: float  # the standard deviation of that
    frosts: Floats  # frozen through, less thawed
    frost_errors: Floats
    first_frost: float  # at commissioning
    frost_known: bool  # whether its effect has been measured

    @classmethod
    def plain(cls, residuals: Residuals) -> Self:
        """They add nothing."""
        none = np.zeros(residuals.readings.shape)
        ends = np.stack([none, none], axis=1)
        return cls(np.nan_to_num(residuals.ranges_c), ends, ends, none, 0.0, none, none, 0.0, False)

    def beyond(self, places: Floats) -> Floats:
        """How far (gateways, times) temperatures lie outside the knots."""
        outside: Floats = np.maximum(np.maximum(self.knots[:, :1] - places, places - self.knots[:, -1:]), 0)
        return outside

    def at(self, table: Floats, places: Floats) -> Floats:
        """`offsets` or `errors` at (gateways, times) places. They are level outside the knots."""
        count, rows = self.knots.shape[1], np.arange(len(places))[:, None]
        if count == 2:
            return np.zeros((*places.shape, table.shape[2]))
        middles = self.knots[:, [0, -1]].mean(axis=1)
        steps = np.array(
            [
                np.interp(np.nan_to_num(own, nan=middle), knots, np.arange(count))
                for own, knots, middle in zip(places, self.knots, middles, strict=True)
            ]
        )
        below = steps.astype(int).clip(max=count - 2)
        share = (steps - below)[..., None]
        values: Floats = table[rows, below] * (1 - share) + table[rows, below + 1] * share
        return values

    def expected(self, temperatures_c: Floats, warmth: Warmth, slope_errors: Floats) -> Expected:
        """At (gateways, times) temperatures."""
        # Where the last night is not known, it is taken to have been as like the commissioning's as it can.
        limit = np.where(warmth.unheard > 0.5, warmth.most_frost, warmth.frost)
        frost = np.minimum(np.maximum(self.first_frost, warmth.frost), limit)
        colder, less, more = frost - self.first_frost, warmth.least_frost - frost, warmth.most_frost - frost
        beyond_c = np.fmax(self.beyond(temperatures_c), 0)[..., None]  # 0 for NaN
        variances = (self.at(self.errors, temperatures_c) + beyond_c * slope_errors[:, None]) ** 2 + _effects(
            (colder**2, self.frost_errors**2), (warmth.unlagged**2, (self.usual_lag_c * self.lags) ** 2)
        )
        # A frost that nobody saw excuses a move only in the direction that frost is known to take.
        size = np.abs(self.frosts)
        furthest = np.copysign(size + np.minimum(FROST_REACH * self.frost_errors, size), self.frosts)
        rises, falls = np.maximum(furthest, 0), np.minimum(furthest, 0)
        return Expected(
            means=self.at(self.offsets, temperatures_c)
            + _effects((warmth.lags_c, self.lags), (colder, self.frosts)),
            doubts=np.sqrt(variances),
            below=_effects((less, rises), (more, falls)),
            above=_effects((more, rises), (less, falls)),
            frozen=np.maximum(colder, 0),
            thawed=np.maximum(self.first_frost - warmth.least_frost, 0),
        )


def _effects(*causes: tuple[Floats, Floats]) -> Floats:
    """(gateways, times, readings), from each cause's sizes (times,) and slopes (gateways, readings)."""
    sizes, slopes = zip(*causes, strict=True)
    effects: Floats = np.array(sizes).T @ np.array(slopes).swapaxes(0, 1)
    return effects
