"""Grading a part by its four indicators: deflection, strain, the SVMs' loss and modal curvature."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fusion_center import grading
from fusion_center.diagnosis.sequential import HOUR, Test
from shared.arrays import Flags, Floats
from shared.site import Grading, Indicator

TABLES = "hub/tables.npz"
TRUSTED = 4.0  # standard deviations of a reading's mean
LEAST_ERROR = 0.25  # of one window's scatter: what averaging leaves of weather's effect on a curvature rate


class GradeTables:
    """Arrays are (causes, indicators): the reading behind each indicator, and its five edges."""

    def __init__(self, arrays: Mapping[str, Any], settings: Grading) -> None:
        self.edges, self.sources, self._method = arrays["edges"], arrays["sources"], settings.method
        self._network = grading.Network(*(arrays[f"network.{name}"] for name in grading.Network._fields))
        self._weights = np.array([settings.weights.get(name, 1e-9) for name in grading.INDICATORS])

    def read(self, row: int, loss: float, test: Test, ages: Flags) -> tuple[Floats, dict[Indicator, str]]:
        """The part's trusted readings at these ages, NaN for the rest, and why each was left out."""
        readings = np.full(len(grading.INDICATORS), np.nan)
        left_out: dict[Indicator, str] = {}
        for column, (indicator, source) in enumerate(zip(grading.INDICATORS, self.sources[row], strict=True)):
            if indicator == "svm":
                readings[column] = loss
            elif source:
                ((gateway, at),) = np.argwhere(test.residuals.readings == source)
                values, noise = (
                    test.evidence.readings[gateway, ages, at],
                    test.residuals.reading_noise[gateway, at],
                )
                if not len(values := values[np.isfinite(values)].astype(float)):
                    left_out[indicator] = f"{source} gives no reading"
                    continue
                if indicator == "curvature":  # a magnitude, to which noise adds
                    reading, lasting = np.sqrt(max(np.mean(values**2) - noise, 0)), LEAST_ERROR**2 * noise
                else:
                    reading, lasting = abs(values.mean()), test.lasting[gateway, HOUR, at]
                if min(reading, self.edges[row, column, 3]) > TRUSTED * np.sqrt(
                    noise / len(values) + lasting
                ):
                    readings[column] = reading
                else:
                    left_out[indicator] = f"{source} cannot tell this change from its healthy scatter"
        return readings, left_out

    def grade(self, row: int, readings: Floats) -> grading.Graded:
        fused = self.edges[row], self._weights, self._network
        graded = grading.grade(readings[None], *fused)
        if self._method == "median":  # which is what that reports
            return graded
        return replace(graded, grade=np.array([grading.grade_by(self._method, readings, *fused)]))
