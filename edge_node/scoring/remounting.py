"""Telling a turned or rescaled sensor from a change in the structure."""

import numpy as np

from shared.arrays import Complexes, Floats
from shared.model.baseline import Baseline
from shared.model.mounting import corrections, gain_and_turn, sensor_rows
from shared.model.pattern import log_level
from shared.protocol.decision import SensorFault
from shared.site import Site

MOST_LEFT = 0.25  # the share of a window's excess energy that may remain once its sensors are put right
MOST_SENSORS = 3
NOTICEABLE = 0.03  # a smaller gain or turn is already absorbed by the baseline


class Remounting:
    def __init__(self, site: Site, gateway: str, baseline: Baseline) -> None:
        self._baseline = baseline
        self._sensors = site.accelerometers(gateway)
        self._rows = sensor_rows(site, gateway)

    def check(
        self, covariances: Complexes, terms: Floats, deviation: Floats
    ) -> tuple[list[SensorFault], Floats]:
        """The sensors whose correction makes the window healthy again, or nearly so, and its deviation then.

        A drift too small to be a fault is just corrected.
        """
        pattern, limits = self._baseline.pattern, self._baseline.limits
        level = float(log_level(covariances, pattern.reference))
        expected, loudness = pattern.expected(terms, level), limits.loudness(deviation, level)
        enough = max(1, MOST_LEFT * loudness + (1 - MOST_LEFT) / limits.energy)
        found: list[SensorFault] = []
        for _ in range(MOST_SENSORS):
            trials = []
            for index, mixing in enumerate(corrections(covariances, expected, self._rows)):
                if max(gain_and_turn(mixing)) > NOTICEABLE:
                    corrected = mixing @ covariances @ mixing.T
                    left = pattern.deviation(corrected, terms)[0]
                    trials.append((limits.loudness(left, level), index, mixing, corrected, left))
            if not trials or (best := min(trials))[0] > 1.02 * loudness:
                break
            loudness, index, mixing, covariances, left = best
            found += self._name(index, mixing)
            if loudness <= enough:
                return list(dict.fromkeys(found)), left
        return [], deviation

    def _name(self, index: int, mixing: Floats) -> list[SensorFault]:
        sensor, rows, limits = self._sensors[index], self._rows[index], self._baseline.limits
        gain, turn = gain_and_turn(mixing)
        if max(gain / limits.gain, turn / limits.turn) <= 1:
            return []
        if turn > gain:
            return [SensorFault(channel=sensor.name, kind="rotated")]
        gains = np.abs(np.log(np.linalg.norm(mixing[rows, rows], axis=0)))
        changed = [
            channel for channel, own in zip(sensor.channels, gains, strict=True) if own > gains.max() / 2
        ]
        return [SensorFault(channel=channel, kind="rescaled") for channel in changed]
