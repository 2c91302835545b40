"""Covariance-driven subspace identification, weighted by canonical variates, with each pole's uncertainty.

The covariances between later and earlier samples fill a block Hankel matrix H0, and those one lag further
fill H1. Within the leading singular vectors of H0, a pole λ has vectors l and r with l H1 r = λ l H0 r.
That ratio is linear in the covariances above and below, so leaving out one batch at a time (the jackknife)
gives its uncertainty for a few products. It stays right when the loading differs from batch to batch.
"""

from dataclasses import dataclass

import numpy as np

from shared.arrays import Complexes, Flags, Floats, Integers
from shared.modal.octave import Octave
from shared.modal.shapes import upright

SAMPLES_A_ROW = 16  # of the Hankel matrix, at the least
NOISE_EDGE = 2.5  # a random matrix's largest singular value over its median one
ORDERS = 9
MOST_DAMPING = 0.15


@dataclass(frozen=True)
class Pole:
    order: int
    frequency_hz: float
    frequency_std_hz: float
    damping: float
    damping_std: float
    shape: Complexes  # of unit length, and as nearly real as it can be turned
    shape_std: Floats  # of the real part
    rms: float  # of this pole's part of the signal, over all channels
    strength: float  # the least change to the Hankel matrix that would remove the pole, over the noise in it

    @property
    def place_hz(self) -> complex:
        """In the complex plane: the frequency, and half the width of the peak."""
        return self.frequency_hz * complex(1, self.damping)

    @property
    def place_std_hz(self) -> float:
        return float(np.hypot(self.frequency_std_hz, self.frequency_hz * self.damping_std))


class Subspace:
    """The live channels of one octave, ready to give their poles at any order."""

    def __init__(self, octave: Octave, live: Flags, rate_hz: float) -> None:
        self._rate_hz, self._channels = rate_hz, int(live.sum())
        rows = block_rows(octave, self._channels)
        pairs = octave.pairs[:, live][:, :, live].clip(1)
        batches = [batch[:, live][:, :, live] / pairs for batch in octave.batches]
        lags = 1 + np.add.outer(np.arange(rows + 1), np.arange(rows))
        size = rows * self._channels

        later, earlier = _whiteners(octave, live, rows)
        left, values, right = np.linalg.svd(later @ _blocks(np.sum(batches, axis=0), lags[:-1]) @ earlier.T)
        self._noise = max(NOISE_EDGE * np.median(values), 1e-9 * values[0])
        clear = int(np.count_nonzero(values > self._noise))
        step = 2 * max(1, round(clear / 40))
        self.orders = [n for n in range(clear + 2, clear + 2 + ORDERS * step, step) if n <= 0.8 * size]
        top = max(self.orders, default=0)
        self._roots = np.sqrt(values[:top].clip(1e-12 * values[0]))
        left, right = (left[:, :top] / self._roots).T @ later, earlier.T @ (right[:top].T / self._roots)

        # Each batch's H0, H1 and first block row, within the subspace. Over all batches, H0 sums to identity.
        narrowed = np.array([_blocks(batch, lags) @ right for batch in batches])
        self._h0, self._h1 = left @ narrowed[:, :size], left @ narrowed[:, self._channels :]
        self._outputs = narrowed[:, : self._channels].copy()
        self._inputs = left @ _blocks(np.sum(batches, axis=0), lags[:-1, :1])

    def poles(self, order: int, low_hz: float, high_hz: float) -> list[Pole]:
        roots, vectors = np.linalg.eig(self._h1[:, :order, :order].sum(axis=0))
        roots, inverse = roots.astype(complex), np.linalg.pinv(vectors.astype(complex), 1e-14)
        hz, damping = self._modal(roots)
        at = np.flatnonzero((roots.imag > 0) & (low_hz < hz) & (hz < high_hz) & (abs(damping) < MOST_DAMPING))
        right, left = vectors[:, at].astype(complex), inverse[at]

        weights = _times(self._h0[:, :order, :order], right)
        misfits = _times(self._h1[:, :order, :order], right) - roots[at] * weights
        # What is left without each batch. One batch may hold all of an impact, and leave too little to ask.
        rest = np.maximum(1 - np.einsum("pn,bnp->bp", left, weights).real, 0.3)
        hz_without, damping_without = self._modal(roots[at] - np.einsum("pn,bnp->bp", left, misfits) / rest)

        outputs = self._outputs[:, :, :order]
        every_shape = outputs.sum(axis=0) @ vectors
        apart = roots[at] - roots[:, None]
        apart[apart == 0] = np.inf
        # A shape errs by what lies outside the subspace, and by what it takes up of the other poles' shapes.
        outside = _times(outputs, right) - outputs.sum(axis=0) @ weights
        errors = (outside + every_shape @ (inverse @ misfits / apart)) / rest[:, None]
        turns = upright(every_shape[:, at].T)
        shapes, errors = every_shape[:, at] * turns, errors * turns
        errors -= shapes * (shapes.conj() * errors).sum(axis=1, keepdims=True)

        scale = self._roots[:order]
        sizes = np.linalg.norm(left / scale, axis=1) * np.linalg.norm(right.T / scale, axis=1)
        powers = 2 * np.abs((left @ self._inputs[:order] * shapes.T).sum(axis=1) / turns / roots[at])
        columns = (
            *(hz[at], _jackknife(hz_without), damping[at], _jackknife(damping_without)),
            *(shapes.T, _jackknife(errors.real).T, np.sqrt(powers), 1 / (sizes * self._noise)),
        )
        return [Pole(order, *values) for values in zip(*columns, strict=True)]

    def _modal(self, roots: Complexes) -> tuple[Floats, Floats]:
        exponents = np.log(roots + 1e-300) * self._rate_hz
        return np.abs(exponents) / (2 * np.pi), -exponents.real / np.abs(exponents).clip(1e-300)


def block_rows(octave: Octave, channels: int) -> int:
    """As many as the samples can bear."""
    return min(octave.block_rows, octave.samples // (SAMPLES_A_ROW * channels))


def _whiteners(octave: Octave, live: Flags, rows: int) -> tuple[Floats, Floats]:
    """What makes the later samples, and the earlier ones, uncorrelated: a weak mode then counts in full."""
    covariances = np.fft.irfft(octave.spectrum[:, live][:, :, live], axis=0)
    scales = np.tile(np.diag(covariances[0]) ** -0.5, rows)
    toeplitz = _blocks(covariances, np.subtract.outer(np.arange(rows), np.arange(rows)))
    # The ridge is for channels that copy one another, and for signals that have no noise.
    lower = np.linalg.cholesky(toeplitz * np.outer(scales, scales) + 1e-8 * np.eye(len(scales)))
    later = np.linalg.inv(lower) * scales
    return later, later.reshape(len(later), rows, -1)[:, ::-1].reshape(later.shape)


def _blocks(covariances: Floats, lags: Integers) -> Floats:
    return covariances[lags].transpose(0, 2, 1, 3).reshape(len(lags) * covariances.shape[1], -1)


def _times(real: Floats, other: Complexes) -> Complexes:
    """At the cost of a real product."""
    product: Complexes = (real @ np.ascontiguousarray(other).view(float)).view(complex)
    return product


def _jackknife(without_each: Floats) -> Floats:
    spread: Floats = without_each.std(axis=0) * np.sqrt(len(without_each) - 1)
    return spread
