"""The one test for change: has any residual's mean, over any recent span of time, left zero?"""

from functools import cache, cached_property
from statistics import NormalDist

import numpy as np

from fusion_center.diagnosis.course import Course, follow, over_windows
from fusion_center.diagnosis.history import Evidence
from fusion_center.diagnosis.residuals import Residuals
from shared.arrays import Flags, Floats, Integers
from shared.units import DAY_S

FALSE_ALARM_S = 10 * 365 * DAY_S  # the mean time between false alarms, if residuals scatter as calibrated
DOUBTED_SHARE = 0.003  # of a healthy structure's time, in which chance alone withholds `intact`
SPANS_S = (0, 400, 800, 1800, 3600, 7200, 14400, np.inf)  # back from the newest window
HOUR = SPANS_S.index(3600)
MOST_ALONE = 12
INDEPENDENT_SPANS = 3  # they overlap, so they count as about this many
LEAST_SHARE = 0.7  # of the smallest loss that has a grade: a smaller change is none, however sure
CONTRARY = 0.6  # a score that falls is no damage, so it counts only this much, as a sign of some other change
DOUBLING_C = 10.0  # this far outside the baseline's temperatures, the scores' lasting variance is doubled
# It grows by these shares in a frost, and in a thaw, that the baseline did not have. A frame that was fitted
# while frozen says little of how its supports give.
FROST_WIDENING, THAW_WIDENING = 0.5, 2.5
FOOTING_WIDENING = 4.0  # and by this share more for supports and bearings, which are what freezes
PASSING_S, PASSING_WINDOWS = 120.0, 2  # a blow or a gust lasts no longer than the longer of these


@cache
def alarm_level(tests: int, window_s: float) -> float:
    """In standard deviations."""
    return _level(window_s / FALSE_ALARM_S, tests)


@cache
def doubt_level(tests: int, share: float = DOUBTED_SHARE) -> float:
    return _level(share, tests)


def _level(chance: float, tests: int) -> float:
    return -NormalDist().inv_cdf(chance / (2 * INDEPENDENT_SPANS * max(tests, 1)))


@cache
def spans(window_s: float, memory: int) -> tuple[Integers, Floats]:
    """The age at which each span ends, and the ages that it holds, as (spans, ages).

    After those of SPANS_S come a few recent windows each by itself, for damage that comes and goes.
    """
    lengths = np.round(np.array(SPANS_S) / window_s).clip(np.arange(1, len(SPANS_S) + 1) ** 0.5 // 1, memory)
    alone = np.arange(1, min(over_windows(window_s, memory), MOST_ALONE))
    within = np.vstack([np.arange(memory) < lengths[:, None], np.arange(memory) == alone[:, None]])
    return np.append(lengths, alone + 1).astype(int), within.astype(np.float32)


class Test:
    """Deviates are in standard deviations. Arrays of scores are (spans, scores) once fused over the gateways,
    and those of readings are (gateways, spans, readings).
    """

    def __init__(self, residuals: Residuals, evidence: Evidence, scores: Floats | None = None) -> None:
        """`scores` are tested in place of the evidence's own."""
        self.residuals, self.evidence = residuals, evidence
        self.scores = evidence.scores if scores is None else scores
        self.alarm, self.doubt = alarm_level(residuals.tests, evidence.window_s), doubt_level(residuals.tests)
        self.lengths, within = spans(evidence.window_s, evidence.heard.shape[1])
        self.within: Flags = within > 0
        # Each gateway's windows are summed over every span at once.
        blind, expected = np.isnan(evidence.beyond_c), evidence.expected
        strange = FROST_WIDENING * expected.frozen + THAW_WIDENING * expected.thawed if expected else 0
        weighed = evidence.weights, evidence.weights > 0, evidence.heard
        weather = np.fmax(evidence.beyond_c, 0), blind, evidence.heard * strange
        sums = np.array([*weighed, *weather], np.float32) @ within.T
        self.weights: Floats = sums[0]  # (gateways, spans)
        self.counts: Floats = sums[1]
        beyond_c, blindness, strangeness = sums[3:] / np.maximum(sums[2], 1)
        self.widening: Floats = 1 + (beyond_c / DOUBLING_C) ** 2 + strangeness
        self.score_lasting: Floats = residuals.lasting
        if expected and (frost := float((expected.frozen + expected.thawed).max())):
            footings = 1 + np.float32(FOOTING_WIDENING * frost) * residuals.is_footing
            self.score_lasting = residuals.lasting * footings
        self._test_scores(within)
        self._test_readings(within, blindness)

    def _test_scores(self, within: Floats) -> None:
        residuals, evidence = self.residuals, self.evidence
        gains = self.gains(self.counts, self.widening)
        self.precisions: Floats = np.einsum("gsc,gc,gs->sc", gains, residuals.answers, self.weights)
        pulls = np.einsum("gsc,gsc->sc", gains, (within * evidence.weights[:, None]) @ self.scores)
        self.sizes: Floats = pulls / np.maximum(self.precisions, 1e-12)  # as shares of the answers
        matters = np.abs(self.sizes) > (LEAST_SHARE * residuals.least).astype(np.float32)
        deviates = self.sizes * np.sqrt(self.precisions) * matters
        self.score_deviates: Floats = np.maximum(deviates, CONTRARY * deviates)

    def _test_readings(self, within: Floats, blindness: Floats) -> None:
        """`blindness` is the share of each span in which a gateway had no temperature."""
        residuals, evidence, expected = self.residuals, self.evidence, self.evidence.expected
        read = np.isfinite(evidence.readings)
        doubts = (expected.doubts, expected.below, expected.above) if expected else ()
        terms = np.where(read, [read, evidence.readings, *doubts], 0)
        sums = within @ (terms if evidence.reading_weights is None else terms * evidence.reading_weights)
        reads, means = np.maximum(sums[0], 1e-30), sums[1:] / np.maximum(sums[0], 1e-30)
        self.means: Floats = means[0]
        # With no thermometer working, the temperature may be anywhere in the baseline's range.
        blind_c = blindness * np.fmax(residuals.ranges_c[:, 1:] - residuals.ranges_c[:, :1], 0) / 4
        self.lasting: Floats = (
            residuals.reading_lasting[:, None] + (blind_c[..., None] * residuals.slopes[:, None]) ** 2
        )
        if (
            evidence.reading_weights is not None
        ):  # what adds to a reading's noise adds to its lasting error too
            self.lasting *= np.maximum(within @ terms[0] / reads, 1)
        if expected:
            doubt, below, above = means[1:]
            self.lasting += doubt**2
            self.means -= np.minimum(np.maximum(self.means, below), above)
        noise = residuals.reading_noise[:, None] / reads
        self.errors: Floats = np.sqrt(noise + self.lasting)
        self.reading_deviates: Floats = self.means / self.errors

    def gains(self, counts: Floats | int, widening: Floats) -> Floats:
        """(gateways, spans, scores): each gateway's say in a fused score, for a window of unit weight."""
        residuals = self.residuals
        lasting = (counts * widening)[..., None] * self.score_lasting[:, None]
        gains: Floats = residuals.answers[:, None] / (residuals.noise[:, None] + lasting)
        return gains

    @cached_property
    def strongest(self) -> float:
        return float(
            max(np.abs(each).max(initial=0) for each in (self.score_deviates, self.reading_deviates))
        )

    @cached_property
    def moved(self) -> Flags:
        """(gateways, readings): those that raise an alarm."""
        flags: Flags = np.abs(self.reading_deviates).max(axis=1) >= self.alarm
        return flags

    @cached_property
    def course(self) -> Course:
        """That of the residual which is furthest from zero."""
        residuals, evidence = self.residuals, self.evidence
        if np.abs(self.score_deviates).max(initial=0) == self.strongest:
            span, score = np.unravel_index(np.abs(self.score_deviates).argmax(), self.score_deviates.shape)
            gains = self.gains(3, self.widening[:, span, None])[..., score] * evidence.weights
            precisions = residuals.answers[:, score] @ gains
            series = np.sum(gains * self.scores[..., score], axis=0) / precisions.clip(1e-30)
            variances = np.where(precisions > 0, 1 / precisions.clip(1e-30), np.inf)
            sign, error = np.sign(self.sizes[span, score]), self.precisions[:, score].max() ** -0.5
        else:
            at = np.unravel_index(np.abs(self.reading_deviates).argmax(), self.reading_deviates.shape)
            gateway, span, reading = at
            series = evidence.readings[gateway, :, reading]
            variances = np.where(
                np.isnan(series), np.inf, residuals.reading_noise[gateway, reading] + self.lasting[at]
            )
            if evidence.reading_weights is not None:
                variances = variances / evidence.reading_weights[gateway, :, reading]
            sign, error = np.sign(self.means[at]), self.errors[gateway, :, reading].min()
        return follow(
            sign * np.nan_to_num(series), variances, self.doubt * error, self.within[span], evidence.window_s
        )

    @property
    def passing_windows(self) -> int:
        return max(PASSING_WINDOWS, self.evidence.windows(PASSING_S))

    def lasted(self, course: Course, windows: int) -> bool:
        """Whether it has shown in more than so many windows, or in all that a short recording has."""
        return course.windows > min(windows, course.heard.sum() - 1)


def current_test(test: Test) -> Test:
    """The same test, less any change that is over and any blow or gust that has passed."""
    while test.strongest >= test.doubt and test.course.calm:
        course, ages = test.course, np.arange(len(test.course.heard))
        if course.over:
            kept = ages < course.shown.argmax()
        elif course.spells == 1 and course.windows <= test.passing_windows:
            kept = ~course.shown | (ages > course.onset)
        else:
            break
        test = Test(test.residuals, test.evidence.only(kept), test.scores)
    return test
