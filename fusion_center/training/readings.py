"""How one gateway's slow readings, its frequencies and gauges, follow the weather and scatter about that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fusion_center.diagnosis.residuals import reading_names
from fusion_center.diagnosis.warmth import hindsight
from fusion_center.training.calibration import Scatter, scatter_of
from fusion_center.training.observed import LEAST_WINDOWS, Observed
from fusion_center.training.regression import regress
from shared.arrays import Floats
from shared.errors import InputError
from shared.model.trend import Trend
from shared.site import Site
from shared.units import DAY_S

# For frequencies and each kind of gauge: how far a degree may move one, and its least lasting scatter.
PER_C = {"shift": 0.001, "strain": 12e-6, "deflection": 0.2}
LEAST_LASTING = {"shift": 0.0015, "strain": 3e-6, "deflection": 0.03}
SLOPE_ERROR = 0.3  # outside the known temperatures, a slope may be off by this share
FROST_RISE, FROST_ERROR = 0.015, 0.005  # of the frequencies, until it has been measured
WIDEST = 3.0  # standard deviations within which every healthy reading must lie
STEEL_C = 1.0  # the standard deviation of the structure's temperature about its thermometers', at the least
OTHER_WINDS = 2.0  # winds that the baseline never saw multiply the lasting variance of single modes
ONE_DAY = 1.5  # a day shows only some of the weather: its readings' lasting variance counts so many times
ONE_SKY = 4.0  # and a gauge's, which the sun moves, and the sun was that of one day's clouds


@dataclass(frozen=True)
class Followed:
    """Arrays are (readings,). See `Seasons` for the hub's part."""

    names: list[str]
    weather: Floats  # (windows, 3) as `hindsight` gives it
    trend: Trend
    lags: Floats
    frosts: Floats
    frost_errors: Floats
    scatter: Scatter
    least: Floats  # the least lasting variance
    unseen: Floats  # the variance of the hub's part, which a gateway cannot take out


def follow_readings(site: Site, index: int, observed: Sequence[Observed], run: int) -> Followed:
    own, gateway, shifts = observed[index], site.gateways[index].name, observed[index].shift_count
    kinds = ["shift"] * shifts + [s.kind for s in site.gauges(gateway) if s.kind != "temperature"]
    names = reading_names(site, gateway, own.modes.frequencies_hz, own.poles)[: len(kinds)]
    for name, count in list(zip(names, np.isfinite(own.readings).sum(axis=0), strict=True))[shifts:]:
        if count < LEAST_WINDOWS:
            raise InputError(
                f"{name} gave {count} usable readings, too few for a baseline: "
                "mend it, or take it out of the site's sensors and train again"
            )
    temperatures_c = own.temperatures_c
    for other in observed:
        if not np.isfinite(temperatures_c).any():  # another gateway's thermometer stands in
            temperatures_c = np.interp(own.times_s, other.times_s, other.temperatures_c)
    low_c, high_c = np.fmin.reduce(temperatures_c), np.fmax.reduce(temperatures_c)
    weather, days = hindsight(own.times_s, temperatures_c), max(1.0, float(np.ptp(own.times_s)) / DAY_S)
    terms = np.nan_to_num(weather - [(low_c + high_c) / 2, 0, weather[:, 2].mean()])

    is_shift, per_c = np.arange(len(kinds)) < shifts, np.array([PER_C[kind] for kind in kinds])
    expected = np.outer([0, 0, FROST_RISE], is_shift & ~own.apart)
    priors = np.array([per_c, per_c, np.where(is_shift, FROST_ERROR, STEEL_C * per_c)])
    recorded = len(terms) * site.sampling.window_s / DAY_S
    left = own.readings - terms @ expected
    slopes, errors = np.transpose(
        [regress(terms, *each, recorded) for each in zip(left.T, priors.T, strict=True)], (1, 2, 0)
    )
    slopes += expected
    changes = own.readings - terms @ slopes
    middles = np.nansum(changes, axis=0) / np.isfinite(changes).sum(axis=0).clip(1)
    changes -= middles
    trend = Trend(
        float(low_c), float(high_c), middles, slopes[0], np.hypot(errors[0], SLOPE_ERROR * slopes[0])
    )

    scatter = scatter_of(changes, run)
    # A tracker now and then slips to a neighbouring peak, far more often than Gaussian noise would.
    widest = np.nan_to_num(np.abs(changes)).max(axis=0) / WIDEST
    scatter = replace(scatter, noise=np.maximum(scatter.noise, widest**2 - scatter.lasting))
    least = np.array([LEAST_LASTING[kind] for kind in kinds])
    least[own.apart] = own.least_apart(scatter.noise[own.apart])
    least = np.maximum(least, STEEL_C * np.abs(trend.slopes)) ** 2
    # A frequency that healthy windows often lose, or a machine's hum, is no evidence.
    lost = np.isnan(own.readings).mean(axis=0) > np.where(
        own.apart, 0.8, 0.2
    )  # a tone may hide a mode by day
    least[:shifts][lost[:shifts] | np.pad(own.tones, (1, own.poles.count))] = np.inf
    unseen_days = np.where(is_shift, ONE_DAY, ONE_SKY) ** (1 / days)
    scatter = replace(scatter, lasting=np.maximum(scatter.lasting * unseen_days, least))
    scatter = replace(scatter, lasting=scatter.lasting * np.where(own.apart, OTHER_WINDS, 1))
    # Frost moves a gauge as the heat does: by holding the structure more firmly.
    frost_errors = np.where(is_shift, errors[2], np.minimum(errors[2], STEEL_C * np.abs(trend.slopes)))
    unseen = np.var(terms[:, 1:] @ slopes[1:], axis=0)
    return Followed(names, weather, trend, slopes[1], slopes[2], frost_errors, scatter, least, unseen)
