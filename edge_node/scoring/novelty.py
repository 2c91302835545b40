"""Whether the vibration has left its baseline, judged from healthy data alone.

A change must be physically meaningful as well as statistically visible.
"""

import numpy as np

from shared.arrays import Floats
from shared.model.baseline import DRIFT_WINDOWS, Baseline

# Stiffness and mass move frequencies. Where these are known to have stayed put, a new balance between the
# channels comes from remounted sensors or from another kind of shaking, unless it is gross.
STEADY_SHIFT = 0.005
STEADY_MODES = 3
GROSS = 10.0  # times the healthy limit


class Novelty:
    """Each measure is 1 at the edge of healthy behaviour.

    `slack` is how far a temperature that is unknown or unfamiliar may have moved each frequency.
    """

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._drift = np.zeros(len(baseline.pattern.scatter), np.float32)
        self._mean_shifts, self._counts = np.zeros((2, len(baseline.modes.scatter)))

    def of_frequencies(self, shifts: Floats, slack: Floats) -> float:
        return float(np.nan_to_num(np.abs(shifts) / (self._baseline.shift_limits(1) + slack)).max(initial=0))

    def of_pattern(self, loudness: float, shifts: Floats) -> float:
        return loudness / (GROSS if self._steady(shifts) else 1)

    def lasting(self, deviation: Floats, loudness: float, shifts: Floats, slack: Floats) -> float:
        """Takes the window into running means, in which a small lasting change outgrows the noise.

        What is past its limit in one window speaks for itself, and must leave no trace if it was a gust.
        """
        if loudness <= 1:
            self._drift += (deviation - self._drift) / DRIFT_WINDOWS
        taken = np.abs(shifts) <= self._baseline.shift_limits(1) + slack
        self._counts = np.minimum(self._counts + taken, DRIFT_WINDOWS)
        self._mean_shifts[taken] += (shifts - self._mean_shifts)[taken] / self._counts[taken]
        drifted = self.of_pattern(float(np.mean(self._drift**2)) / self._baseline.limits.drift, shifts)
        return max(drifted, float((np.abs(self._mean_shifts) / self._limits(slack)).max(initial=0)))

    def resolution(self, shifts: Floats, slack: Floats) -> float:
        """The smallest shift of frequency that would have shown by now; infinite with no mode in sight."""
        return float(
            (self._limits(slack) + slack)[~np.isnan(shifts) & ~self._baseline.limits.tones].min(
                initial=np.inf
            )
        )

    def _limits(self, slack: Floats) -> Floats:
        return self._baseline.shift_limits(self._counts.clip(1)) + slack

    def _steady(self, shifts: Floats) -> bool:
        pinned = np.abs(shifts) + 2 * self._baseline.modes.scatter < STEADY_SHIFT
        within = (np.abs(shifts) < self._baseline.shift_limits(1)).all()
        return bool(within and (pinned & ~self._baseline.limits.tones).sum() >= STEADY_MODES)
