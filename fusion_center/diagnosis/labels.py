"""Naming the trained state that recent windows are like, for a model trained on labelled recordings."""

from dataclasses import dataclass

import numpy as np

from fusion_center.diagnosis.history import Evidence
from shared.arrays import Flags, Floats

LABELS = "hub/labels.npz"
MOST_UNLIKE = 0.2  # of a state's squared distance from healthy: how far off it a window may lie
MOST_SHIFT = 0.015  # and how far off its frequencies, beyond their own range
ANOTHER_MODE = 0.08  # a frequency further off than this is a neighbouring mode, taken for one that moved far


@dataclass(frozen=True)
class Labels:
    """A decision's scores are each label's SVM, then how far the features go towards each label's centre."""

    names: np.ndarray
    lengths: Floats  # of each label's centre
    features: int
    spreads: Floats  # the largest mean square of its own windows about it
    shifts: Floats  # (labels, shifts) of its frequencies
    shift_ranges: Floats

    def name(self, evidence: Evidence, ages: Flags) -> str | None:
        """None where the windows are like no trained state: an SVM always answers, even then."""
        ages = ages & (evidence.weights[0] > 0)
        if not ages.any():
            return None
        margins, towards = np.split(evidence.scores[0, ages].astype(float), 2, axis=1)
        best = int(margins.mean(axis=0).argmax())
        length = self.lengths[best]
        distance = np.median(
            evidence.energies[0, ages] + (length - 2 * towards[:, best]) * length / self.features
        )
        off = np.abs(evidence.readings[0, ages, : self.shifts.shape[1]] - self.shifts[best])
        out_of_tune = ((off > MOST_SHIFT + self.shift_ranges[best]) & (off < ANOTHER_MODE)).mean(axis=0) > 0.5
        alike = distance <= 2 * self.spreads[best] + MOST_UNLIKE * length**2 / self.features
        return str(self.names[best]) if alike and not out_of_tune.any() else None
