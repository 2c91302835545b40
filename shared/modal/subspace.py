"""Covariance-driven subspace identification, weighted by canonical variates, with each pole's uncertainty.

The covariances between later and earlier samples fill a block Hankel matrix H0, and those one lag further
fill H1. Within the leading singular vectors of H0, a pole λ has vectors l and r with l H1 r = λ l H0 r.
That ratio is linear in the covariances above and below, so leaving out one batch at a time (the jackknife)
gives its uncertainty for a few products. It stays right when the loading differs from batch to batch.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from shared.arrays import Complexes, Flags, Floats
from shared.modal.drift import reunited
from shared.modal.octave import FIRST_LAGS, Octave
from shared.modal.shapes import upright
from shared.signals.lags import block_matrix

SAMPLES_A_ROW = 16  # of the Hankel matrix, at the least
NOISE_EDGE = 2.5  # a random matrix's largest singular value over its median one
ORDERS = 8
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
    def complexity(self) -> float:
        return float(2 * np.sum(self.shape.imag**2))

    @property
    def place_std_hz(self) -> float:
        return float(np.hypot(self.frequency_std_hz, self.frequency_hz * self.damping_std))


def poles_by_order(
    octave: Octave, live: Flags, rate_hz: float, low_hz: float, high_hz: float
) -> dict[int, list[Pole]]:
    """The live channels' poles between two frequencies, from the order that the noise allows upwards."""
    rows = block_rows(octave, int(live.sum()))
    whiteners, counts = _whiteners(octave, live, rows), octave.pairs[:, live][:, :, live].clip(1)
    total = octave.sums[:, live][:, :, live] / counts
    subspaces = [Subspace(total[first:], *whiteners, rows) for first in FIRST_LAGS]
    # The median misjudges the noise where channels nearly copy one another. Random shaking gives this much.
    by_chance = 0 if octave.struck else 2 * np.sqrt(len(whiteners[0]) / octave.samples)
    clear = subspaces[0].count_over(by_chance)
    step = 2 * max(1, round(clear / 40))
    orders = [n for n in range(clear + 2, clear + 2 + ORDERS * step, step) if n <= 0.8 * len(whiteners[0])]
    found: dict[int, list[Pole]] = {}
    for turn, first in enumerate(FIRST_LAGS):
        subspace = subspaces.pop(0)  # so that its batches are freed before the next one's are made
        if own := orders[turn :: len(FIRST_LAGS)]:
            subspace.narrow(
                own[-1], ((batch[:, live][:, :, live] / counts)[first:] for batch in octave.batches)
            )
            found |= {order: subspace.poles(order, rate_hz, low_hz, high_hz) for order in own}
    return dict(sorted(found.items()))


class Subspace:
    """One weighted Hankel matrix's singular vectors. `narrow` makes it ready to give poles."""

    def __init__(self, covariances: Floats, later: Floats, earlier: Floats, rows: int) -> None:
        self._lags, self._channels = np.add.outer(np.arange(rows + 1), np.arange(rows)), covariances.shape[1]
        self._hankel, self._later, self._earlier = block_matrix(covariances, self._lags), later, earlier
        self._weighted = later @ self._hankel[: len(later)] @ earlier.T
        squares, vectors = np.linalg.eigh(self._weighted @ self._weighted.T)
        self._values = np.sqrt(squares[::-1].clip(1e-14 * squares[-1] + 1e-300))
        self._vectors = vectors[:, ::-1]
        self._noise = NOISE_EDGE * np.median(self._values)

    def count_over(self, least: float) -> int:
        """How many singular values stand over this, and over the noise."""
        return int(np.count_nonzero(self._values > max(least, self._noise)))

    def narrow(self, order: int, batches: Iterable[Floats]) -> None:
        """Keep H0, H1 and the first block row of the total, and then of each batch, within the subspace."""
        vectors, values, channels = self._vectors[:, :order], self._values[:order], self._channels
        left = (vectors / np.sqrt(values)).T @ self._later
        right = self._earlier.T @ (self._weighted.T @ vectors / values**1.5)
        parts = []
        for hankel in chain([self._hankel], (block_matrix(batch, self._lags) for batch in batches)):
            narrowed = hankel @ right
            parts.append(
                (left @ narrowed[:-channels], left @ narrowed[channels:], narrowed[:channels].copy())
            )
        self._h0, self._h1, self._outputs = (np.array(each) for each in zip(*parts, strict=True))
        self._inputs = left @ self._hankel[:-channels, :channels]

    def poles(self, order: int, rate_hz: float, low_hz: float, high_hz: float) -> list[Pole]:
        h0, h1 = self._h0[1:, :order, :order], self._h1[1:, :order, :order]  # the total's H0 is the identity
        total, outputs = self._outputs[0, :, :order], self._outputs[1:, :, :order]
        every_root, vectors = (part.astype(complex) for part in np.linalg.eig(self._h1[0, :order, :order]))
        inverse, every_shape = np.linalg.inv(vectors), total @ vectors
        hz, damping = _modal(every_root, rate_hz)
        at = (every_root.imag > 0) & (low_hz < hz) & (hz < high_hz) & (abs(damping) < MOST_DAMPING)
        if not at.any():
            return []
        weights, inputs = _times(h0, vectors[:, at]), inverse[at] @ self._inputs[:order]
        stepped, shares = _times(h1, vectors[:, at]), _diagonals(inverse[at], weights)
        stds = np.linalg.norm(_diagonals(inverse[at], stepped) - every_root[at] * shares, axis=0)
        lefts, rights = reunited(every_root[at], stds, every_shape[:, at].T, inputs, shares.T)
        left, right, weights = lefts @ inverse[at], vectors[:, at] @ rights.T, weights @ rights.T
        roots = (lefts * rights) @ every_root[at]

        misfits = stepped @ rights.T - roots * weights
        # What is left without each batch. One batch may hold all of an impact, and leave too little to ask.
        rest = np.maximum(1 - _diagonals(left, weights).real, 0.3)
        hz, damping = _modal(roots, rate_hz)
        hz_without, damping_without = _modal(roots - _diagonals(left, misfits) / rest, rate_hz)

        # A shape errs by what lies outside the subspace, and by what it takes up of the other poles' shapes.
        apart = roots - every_root[:, None]
        apart[at] = np.where(rights.T != 0, np.inf, apart[at])
        errors = _times(outputs, right) - total @ weights + every_shape @ (inverse @ misfits / apart)
        turns = upright((total @ right).T)
        shapes, errors = total @ right * turns, errors * turns / rest[:, None]
        errors -= shapes * (shapes.conj() * errors).sum(axis=1, keepdims=True)

        scale = np.sqrt(self._values[:order])
        sizes = np.linalg.norm(left / scale, axis=1) * np.linalg.norm(right.T / scale, axis=1)
        powers = 2 * np.abs((lefts @ inputs * shapes.T).sum(axis=1) / turns / roots)
        columns = (
            *(hz, _jackknife(hz_without), damping, _jackknife(damping_without)),
            *(shapes.T, _jackknife(errors.real).T, np.sqrt(powers), 1 / (sizes * self._noise)),
        )
        return [Pole(order, *values) for values in zip(*columns, strict=True)]


def _modal(roots: Complexes, rate_hz: float) -> tuple[Floats, Floats]:
    exponents = np.log(roots + 1e-300) * rate_hz
    return np.abs(exponents) / (2 * np.pi), -exponents.real / np.abs(exponents).clip(1e-300)


def block_rows(octave: Octave, channels: int) -> int:
    """As many as the samples can bear."""
    return min(octave.block_rows, octave.samples // (SAMPLES_A_ROW * channels))


def _whiteners(octave: Octave, live: Flags, rows: int) -> tuple[Floats, Floats]:
    """What makes the later samples, and the earlier ones, uncorrelated: a weak mode then counts in full."""
    covariances = np.fft.irfft(octave.spectrum[:, live][:, :, live], axis=0) / octave.samples
    scales = np.tile(np.diag(covariances[0]) ** -0.5, rows)
    toeplitz = block_matrix(covariances, np.subtract.outer(np.arange(rows), np.arange(rows)))
    # The ridge is for channels that copy one another, and for signals that have no noise.
    lower = np.linalg.cholesky(toeplitz * np.outer(scales, scales) + 1e-8 * np.eye(len(scales)))
    later = np.linalg.inv(lower) * scales
    return later, later.reshape(len(later), rows, -1)[:, ::-1].reshape(later.shape)


def _times(real: Floats, other: Complexes) -> Complexes:
    """At the cost of a real product."""
    product: Complexes = (real @ np.ascontiguousarray(other).view(float)).view(complex)
    return product


def _diagonals(left: Complexes, batches: Complexes) -> Complexes:
    """Of `left` times each batch, as (batches, poles)."""
    diagonals: Complexes = np.einsum("pn,bnp->bp", left, batches)
    return diagonals


def _jackknife(without_each: Floats) -> Floats:
    """Widened by Student's factor, to first order, since it comes from few batches."""
    freedom = max(len(without_each) - 1, 1)
    spread: Floats = without_each.std(axis=0) * np.sqrt(freedom) * (1 + 1.3 / freedom)
    return spread
