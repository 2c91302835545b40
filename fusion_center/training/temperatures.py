"""Extends a baseline's readings to new temperatures.

It cannot learn damage. The readings that are expected at known temperatures never move. Beyond those, only
*slopes* are learned, each within a fortnight and joined on to what is known: a lasting offset, which is what
damage gives, has no say in them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.monitor import unpacked
from fusion_center.diagnosis.residuals import Residuals
from fusion_center.diagnosis.seasons import Seasons, borrowed, common_shifts, mean_of
from fusion_center.diagnosis.warmth import hindsight
from fusion_center.store import Stored
from fusion_center.training.regression import regress
from shared.arrays import Flags, Floats
from shared.model.bundle import Bundle
from shared.units import DAY_S

BATCH_S = 14 * DAY_S
LEAST_WINDOWS = 12
OUTLIERS = 2  # so many of the coldest and the warmest windows extend nothing
LEAST_STEP_C = {"hub": 2.0, "user": 0.5}  # a smaller extension is not worth a revision
AIR_C = (-70.0, 80.0)  # beyond these a thermometer is wrong
SHIFT_PER_C = 0.001  # with no thermometer: the common shift that counts as a degree,
MOST_SHIFT = 0.045  # and the most that is ever put down to the seasons
FROST_SPREAD = 0.25  # the standard deviation of the frost within a batch, from which its effect is measured
FROST_ERROR = 0.1  # the share of that effect that always stays in doubt


@dataclass(frozen=True)
class _Batch:
    readings: Floats  # (gateways, times, readings)
    temperatures_c: Floats  # (gateways, times)
    weather: Floats  # (times, 3) as `hindsight` gives it
    days: float


@dataclass(frozen=True)
class NewTemperatures:
    seasons: Seasons
    range_c: tuple[float, float] | None  # None with no thermometer
    words: str


def new_temperatures(
    knowledge: Knowledge, residuals: Residuals, decisions: Sequence[Stored], by: Literal["hub", "user"]
) -> NewTemperatures | None:
    seasons = before = knowledge.seasons or Seasons.plain(residuals)
    for batch in _batches(knowledge.bundle, residuals, decisions):
        if residuals.has_thermometer:
            seasons = _by_temperature(
                _with_frost(seasons, residuals, batch), residuals, batch, LEAST_STEP_C[by]
            )
        else:
            seasons = _by_common_shift(seasons, residuals, batch, LEAST_STEP_C[by] * SHIFT_PER_C)
    if seasons is before:
        return None
    low, high = _range(seasons)
    range_c = (round(low, 1), round(high, 1)) if residuals.has_thermometer else None
    return NewTemperatures(seasons, range_c, _in_words(before, seasons, residuals))


def _batches(bundle: Bundle, residuals: Residuals, decisions: Sequence[Stored]) -> Iterator[_Batch]:
    gateways, times_s = bundle.manifest.gateways, np.array([each.time_s for each in decisions])
    slots = np.round((times_s - times_s.min()) / bundle.manifest.sampling.window_s)
    _, firsts, columns = np.unique(slots, return_index=True, return_inverse=True)
    readings = np.full((len(gateways), len(firsts), residuals.readings.shape[1]), np.nan)
    temperatures_c, times_s = np.full(readings.shape[:2], np.nan), times_s[firsts]
    for (gateway, _, decision), column in zip(decisions, columns, strict=True):
        row = gateways.index(gateway)
        read = unpacked(residuals, row, decision)[1]
        readings[row, column, : len(read)] = read
        if decision.temperature_c is not None and AIR_C[0] < decision.temperature_c < AIR_C[1]:
            temperatures_c[row, column] = decision.temperature_c
        elif decision.temperature_c is not None:
            readings[row, column] = np.nan
    weather = hindsight(times_s, mean_of(temperatures_c))
    readings, temperatures_c = borrowed(residuals, readings, temperatures_c)
    numbers = (times_s - times_s[0]) // BATCH_S
    for own in (numbers == number for number in np.unique(numbers)):
        if own.sum() >= LEAST_WINDOWS:
            days = len(np.unique(times_s[own] // 3600)) / 24
            yield _Batch(readings[:, own], temperatures_c[:, own], weather[own], days)


def _with_frost(seasons: Seasons, residuals: Residuals, batch: _Batch) -> Seasons:
    """Its effect is measured once, in the first batch that holds both frost and thaw."""
    if seasons.frost_known or batch.weather[:, 2].std() < FROST_SPREAD:
        return seasons
    left = _less_lag_and_frost(seasons, batch) - seasons.at(seasons.offsets, batch.temperatures_c)
    frosts, errors = seasons.frosts.copy(), seasons.frost_errors.copy()
    for gateway, reading in np.ndindex(frosts.shape):
        terms = np.column_stack([batch.temperatures_c[gateway], batch.weather[:, 2]])
        priors = np.array([residuals.slope_errors[gateway, reading], errors[gateway, reading]])
        slopes, doubts = regress(terms, left[gateway, :, reading], priors, batch.days)
        frosts[gateway, reading] += slopes[1]
        errors[gateway, reading] = min(np.hypot(doubts[1], FROST_ERROR * frosts[gateway, reading]), priors[1])
    return replace(seasons, frosts=frosts, frost_errors=errors, frost_known=True)


def _by_temperature(seasons: Seasons, residuals: Residuals, batch: _Batch, least_c: float) -> Seasons:
    left, places = _less_lag_and_frost(seasons, batch), batch.temperatures_c
    for end, reach in _reaches(seasons, places, least_c):
        slopes, doubts = _slopes(left, places, residuals.slope_errors, batch.days)
        before, span = seasons, np.abs(reach)[:, None]
        seasons = _extended(before, end, reach, slopes, doubts * span)
        # An offset that is left widens the doubt, but never beyond what it was before this growth.
        new = (before.beyond(places) > 0) & ((places - before.knots[:, [end]]) * reach[:, None] > 0)
        offset = np.abs(_mean_where(left - seasons.at(seasons.offsets, places), new))
        most = before.errors[:, end] + span * residuals.slope_errors
        seasons.errors[:, end] = np.minimum(np.maximum(seasons.errors[:, end], offset / 2), most)
    return seasons


def _by_common_shift(seasons: Seasons, residuals: Residuals, batch: _Batch, least: float) -> Seasons:
    """Each reading is expected to move with the common shift as it does from day to night."""
    places, together = common_shifts(batch.readings), (residuals.is_shift & ~residuals.apart) * 1.0
    spreads = np.sqrt(np.nan_to_num(residuals.reading_lasting, posinf=0)) / SHIFT_PER_C * residuals.is_gauge
    left = batch.readings - places[..., None] * together[:, None]
    for end, reach in _reaches(seasons, places.clip(-MOST_SHIFT, MOST_SHIFT), least):
        slopes = _slopes(left, places, spreads + 0.3 * residuals.is_shift, batch.days)[0]
        seasons = _extended(seasons, end, reach, together + slopes, np.zeros(slopes.shape))
    return seasons


def _less_lag_and_frost(seasons: Seasons, batch: _Batch) -> Floats:
    _, lags_c, frost = batch.weather.T[..., None]
    effect = lags_c * seasons.lags[:, None] + (frost - seasons.first_frost) * seasons.frosts[:, None]
    left: Floats = batch.readings - effect
    return left


def _reaches(seasons: Seasons, places: Floats, least: float) -> Iterator[tuple[int, Floats]]:
    """Each end of the knots that these (gateways, times) places pass, and by how much for each gateway."""
    for end, sign in ((0, -1), (-1, 1)):
        passed = np.sort(np.nan_to_num(sign * (places - seasons.knots[:, [end]])), axis=1)[:, -1 - OUTLIERS]
        if passed.max() >= least:
            yield end, sign * passed.clip(0)


def _slopes(readings: Floats, places: Floats, priors: Floats, days: float) -> tuple[Floats, Floats]:
    slopes, doubts = np.zeros((2, *priors.shape))
    for at in np.ndindex(priors.shape):
        values, prior = readings[at[0], :, at[1]], np.array([priors[at]])
        (slopes[at],), (doubts[at],) = regress(places[at[0], :, None], values, prior, days)
    return slopes, doubts


def _extended(seasons: Seasons, end: int, reach: Floats, slopes: Floats, errors: Floats) -> Seasons:
    def joined(table: Floats, step: Floats) -> Floats:
        return np.insert(table, 0 if end == 0 else table.shape[1], table[:, end] + step, axis=1)

    return replace(
        seasons,
        knots=joined(seasons.knots, reach),
        offsets=joined(seasons.offsets, slopes * reach[:, None]),
        errors=joined(seasons.errors, errors),
    )


def _mean_where(readings: Floats, times: Flags) -> Floats:
    counted = np.isfinite(readings) & times[..., None]
    means: Floats = np.where(counted, readings, 0).sum(axis=1) / counted.sum(axis=1).clip(1)
    return means


def _range(seasons: Seasons) -> tuple[float, float]:
    return float(seasons.knots[:, 0].max()), float(seasons.knots[:, -1].min())


def _in_words(before: Seasons, after: Seasons, residuals: Residuals) -> str:
    (low, high), added = _range(after), []
    colder, warmer = (after.knots[:, [0, -1]] != before.knots[:, [0, -1]]).any(axis=0)
    if not residuals.has_thermometer:
        return f"a common shift of the frequencies from {low:+.1%} to {high:+.1%}"
    added += [f"temperatures down to {low:z.0f} °C"] * int(colder)
    added += [f"temperatures up to {high:z.0f} °C"] * int(warmer)
    if after.frost_known and not before.frost_known:
        added.append(f"frost, which moves the frequencies by {after.frosts[:, 0].mean():+z.1%}")
    return ", and ".join(added)
