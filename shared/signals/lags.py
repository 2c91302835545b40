"""The covariances between a window's channels at each lag, and the matrices that they fill."""

import numpy as np

from shared.arrays import Floats, Integers
from shared.signals.features import taper

SIZE = 256  # rows of the Hankel matrix: with fewer, close modes leak into one another
FEWEST_BLOCKS, MOST_BLOCKS = 5, 48
SAMPLES_A_ROW = 12
FIRST_LAG = 3  # the sensors' noise and most of the loads' own colour are in the lags before it
SPARE_LAGS = 6  # after the last, so that the lags can be stretched


def lag_count(channels: int, samples: int) -> int:
    """How many lagged covariances a window gives; none if it is too short for so many channels."""
    blocks = min(SIZE // channels, MOST_BLOCKS, samples // (SAMPLES_A_ROW * channels))
    return FIRST_LAG + 2 * blocks - 1 + SPARE_LAGS if blocks >= FEWEST_BLOCKS else 0


def lagged_covariances(samples: Floats, lags: int) -> Floats:
    """(channels, samples) to (lags, channels, channels), free of the shaking's level."""
    lagged = np.empty((lags, len(samples), len(samples)), np.float32)
    if lags:
        scaled = (samples * taper(samples.shape[1]) / (np.linalg.norm(samples) + 1e-100)).astype(np.float32)
        earlier = scaled.T.copy()
        for lag in range(lags):
            lagged[lag] = scaled[:, lag:] @ earlier[: len(earlier) - lag]
    return lagged


def block_matrix(covariances: Floats, lags: Integers) -> Floats:
    """The matrix whose blocks are the covariances at these (rows, columns) lags."""
    return covariances[lags].transpose(0, 2, 1, 3).reshape(len(lags) * covariances.shape[1], -1)


def hankel_of(lagged: Floats, later: int = 0) -> Floats:
    """The covariance of a run of later samples with a run of earlier ones, newest first."""
    blocks = np.arange((len(lagged) + 1 - FIRST_LAG - SPARE_LAGS) // 2)
    return block_matrix(lagged, FIRST_LAG + later + np.add.outer(blocks, blocks))


def toeplitz_of(lagged: Floats, blocks: int) -> Floats:
    """The covariance of a run of so many samples with itself."""
    both_ways, lags = np.concatenate([lagged, lagged[:0:-1].swapaxes(1, 2)]), np.arange(blocks)
    return block_matrix(both_ways, np.subtract.outer(lags, lags))


def unstretched(lagged: Floats, stretch: float) -> Floats:
    """As they would be with every frequency divided by exp(stretch)."""
    both_ways = np.concatenate([lagged[:0:-1].swapaxes(1, 2), lagged])
    known = np.arange(1 - len(lagged), len(lagged))
    wanted = np.minimum(np.arange(len(lagged)) * np.exp(-stretch), len(lagged) - 1)[:, None]
    # They are faded out for the interpolation and in again after it, or their abrupt end would ring.
    fading = np.cos(np.pi / 2 * known / len(lagged)) / np.cos(np.pi / 2 * wanted / len(lagged))
    return np.tensordot((np.sinc(wanted - known) * fading).astype(lagged.dtype), both_ways, 1)
