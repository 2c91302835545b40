"""Following each mode by itself, though modes overlap and the loading changes.

The covariances between later and earlier samples fill a block Hankel matrix H0, and those one lag further
fill H1. The step from H0 to H1 turns each mode by its own frequency, and the loading, which is in both,
cancels. Commissioning finds the modes' directions, as subspace identification does. A window then only has
to say how far the step turns each of them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from shared.arrays import Complexes, Floats, Integers

SIZE = 288  # rows of the Hankel matrix: with fewer, close modes and tones leak into one another
FEWEST_BLOCKS, MOST_BLOCKS = 6, 48
SAMPLES_A_ROW = 12
STRANGERS = 2  # further directions in each window: room for a tone that the baseline never heard
FAINT = 0.12  # a direction that correlates less than this in a window is mostly noise there
LEAST_HEARD = 0.6  # the share of a mode that must lie in stronger directions


def lag_count(channels: int, samples: int) -> int:
    """How many lagged covariances a window gives; none if it is too short for so many channels."""
    blocks = min(SIZE // channels, MOST_BLOCKS, samples // (SAMPLES_A_ROW * channels))
    return 2 * blocks + 1 if blocks >= FEWEST_BLOCKS else 0


def lagged_covariances(samples: Floats, lags: int) -> Floats:
    """(channels, samples) to (lags, channels, channels), free of the shaking's level."""
    lagged = np.empty((lags, len(samples), len(samples)), np.float32)
    if lags:
        scaled = (samples / (np.linalg.norm(samples) + 1e-100)).astype(np.float32)
        earlier = scaled[:, :-lags].T.copy()
        for lag in range(lags):
            lagged[lag] = scaled[:, lag : lag - lags] @ earlier
    return lagged


def block_matrix(covariances: Floats, lags: Integers) -> Floats:
    """The matrix whose blocks are the covariances at these (rows, columns) lags."""
    return covariances[lags].transpose(0, 2, 1, 3).reshape(len(lags) * covariances.shape[1], -1)


@dataclass(frozen=True)
class Poles:
    """What commissioning learns. A pole is the complex factor by which one sample's step turns a mode."""

    frequencies_hz: Floats  # (modes,) rising
    poles: Complexes  # (modes,)
    later: Floats  # (size, size): `later @ H0 @ earlier` is diagonal, and holds the correlations
    earlier: Floats
    correlations: Floats  # (order,) of the directions that belong to the structure
    lefts: Complexes  # (modes, order) the step's eigenvectors in those directions
    rights: Complexes
    offsets: Floats  # (modes,) what a healthy window reads on average
    weights: Floats  # (modes,) in their common shift
    usual_misfits: Floats  # (channels,) a healthy window's

    @classmethod
    def none(cls) -> Self:
        row, table = np.zeros(0), np.zeros((0, 0))
        return cls(row, row + 0j, table, table, row, table + 0j, table + 0j, row, row, row)

    @property
    def count(self) -> int:
        """Of the shifts that `shifts` gives."""
        return len(self.poles) + bool(len(self.poles))

    def shifts(self, lagged: Floats) -> Floats:
        """The logarithm of the modes' frequencies together, then of each against the others; NaN if unheard.

        Heat moves all modes alike, so it has little effect on any but the first.
        """
        if not len(self.poles) or not lagged.any():
            return np.full(self.count, np.nan)
        own = self.moves(lagged) - self.offsets
        weights = np.where(np.isnan(own), 0, self.weights)
        if np.count_nonzero(weights) < 2:
            return np.full(self.count, np.nan)
        weighted = np.nan_to_num(own) * weights
        others = (weighted.sum() - weighted) / (weights.sum() - weights)
        return np.append(weighted.sum() / weights.sum(), own - others)

    def misfits(self, lagged: Floats) -> Floats:
        """How far each channel's motion lies outside the healthy modes' shapes, over how far it usually does.

        Shapes change most near damage. It says where a change is, but is no evidence that there is one.
        """
        if not len(self.poles) or not lagged.any():
            return np.full(len(self.usual_misfits), np.nan)
        order, channels = len(self.correlations), lagged.shape[1]
        now = self.later @ (hankel_of(lagged)[:-channels] @ self.earlier[:, :order])
        inside, outside = now[:order], now[order:]
        level = np.median(np.abs(inside.diagonal()) / self.correlations) + 1e-30
        gram = inside.T @ inside + (FAINT * level) ** 2 * np.eye(order)
        motion = self._motions[:, order:] @ outside @ np.linalg.solve(gram, inside.T)
        misfits: Floats = np.sum(motion.reshape(-1, channels, order) ** 2, axis=(0, 2)) / self.usual_misfits
        return misfits

    @cached_property
    def _motions(self) -> Floats:
        """Each direction, as a run of samples."""
        return np.linalg.inv(self.later)

    def moves(self, lagged: Floats) -> Floats:
        """Each mode's move in log frequency."""
        order, channels = len(self.correlations), lagged.shape[1]
        hankel = hankel_of(lagged) @ self.earlier
        now, stepped = self.later @ hankel[:-channels], self.later[:order] @ hankel[channels:]
        rows, columns = _strongest(now[order:, order:])
        now, stepped = (np.hstack([each[:, :order], each[:, order:] @ columns]) for each in (now, stepped))
        now = np.vstack([now[:order], rows.T @ now[order:]]).astype(float)

        level = np.median(np.abs(now.diagonal()[:order]) / self.correlations) + 1e-30
        gram = now @ now.T + (FAINT * level) ** 2 * np.eye(len(now))
        alone = np.linalg.solve(gram, now)[:order].T @ self.rights.T  # the past that excites each mode alone
        heard, turned = (np.sum(self.lefts @ each * alone.T, axis=1) for each in (now[:order], stepped))
        moves = np.log1p((np.angle(turned * (heard * self.poles).conj()) / np.angle(self.poles)).clip(-0.9))
        return np.where(np.abs(heard) >= LEAST_HEARD, moves, np.nan)


def hankel_of(lagged: Floats) -> Floats:
    """H0 and one more row of blocks, with which it holds H1 too. Lag 0 is left out, as noise is all there."""
    blocks = np.arange(len(lagged) // 2 + 1)
    return block_matrix(lagged, 1 + np.add.outer(blocks, blocks[:-1]))


def _strongest(matrix: Floats) -> tuple[Floats, Floats]:
    """Bases of its STRANGERS strongest rows and columns, by power iteration."""
    columns = matrix[np.argsort(-np.linalg.norm(matrix, axis=1))[:STRANGERS]].T
    for _ in range(3):
        rows = np.linalg.qr(matrix @ columns)[0]
        columns = np.linalg.qr(matrix.T @ rows)[0]
    return rows, columns
