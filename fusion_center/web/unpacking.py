"""The arrays in a gateway's messages, whose lengths and values nothing has checked."""

import math

import numpy as np

from shared.arrays import Floats
from shared.protocol.decision import Decision
from shared.protocol.messages import RawWindow

MOST_BANDS = 256


def band_db(decision: Decision) -> list[float | None]:
    levels = np.frombuffer(decision.band_db, "<f2", min(len(decision.band_db) // 2, MOST_BANDS))
    return [round(level, 2) if math.isfinite(level) else None for level in levels.tolist()]


def raw_samples(window: RawWindow) -> Floats:
    """(channels, samples); no channels if there is not a sample for each."""
    channels = len(window.channels)
    length = len(window.samples) // (4 * channels) if channels else 0
    if not length:
        return np.empty((0, 0))
    return np.frombuffer(window.samples, "<f4", channels * length).reshape(channels, length)
