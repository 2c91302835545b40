"""What training SVMs gives, whether on a frame or on labelled recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_center.training.calibration import Scatter
from shared.arrays import Flags, Floats, Integers
from shared.model.baseline import LEVELS


@dataclass(frozen=True)
class Scored:
    """See `Residuals` for the arrays, and `Norms` for the next three, which are by gateway."""

    files: dict[str, bytes]
    names: np.ndarray
    kinds: np.ndarray
    watched: Flags
    homes: Integers
    sees: Flags
    answers: Floats
    least: Floats
    scatter: Scatter
    scales: Sequence[Floats]
    causes: Sequence[Floats]
    clarity: Floats
    signatures: Sequence[Floats] = ()  # with a frame, by gateway: each cause's log ratios at a moderate size

    @classmethod
    def none(cls, features: Sequence[int]) -> "Scored":
        """For a model with no SVMs, whose gateways have so many features."""
        gateways = len(features)
        words, row, table = np.zeros(0, str), np.zeros(0), np.zeros((gateways, 0))
        rows, clarity = [row] * gateways, np.ones((gateways, len(LEVELS)))
        scatter = Scatter(table, table)
        return cls(
            {},
            words,
            words,
            row > 0,
            row.astype(int),
            table > 0,
            table,
            row,
            scatter,
            rows,
            [np.zeros((0, count)) for count in features],
            clarity,
        )
