"""What is kept of a stream at one sample rate. None of it grows with the stream's length."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shared.arrays import Complexes, Flags, Floats, Integers
from shared.modal.impacts import DRIFT_BINS, STRUCK, clear_of, distortion, onsets
from shared.modal.mending import mend

HOP = 192  # samples from one stretch to the next
RAMP = 64  # over which one stretch fades into the next. A sharp edge would smear strong modes over weak ones
LAGS = 64
OVERLAP = RAMP + LAGS
STRETCH = HOP + OVERLAP
TAPS = 33  # flat up to PASSBAND of the halved rate, and shut to all that would fold into that
PASSBAND = 0.34
FEWEST_BLOCK_ROWS = 4
# Filters bend the first few lags. Hankel matrices that begin at different ones show how much that matters.
FIRST_LAGS = (1, 3)
MOST_BATCHES = 32  # their scatter gives the uncertainty. When they run out, neighbours are merged
ALIASING = 2e-4  # what the filter lets fold over is at most this share of its size
EXCERPT_HOPS = 4


class Octave:
    """Covariances in batches, a coarse spectrum, and excerpts spread evenly over the stream."""

    def __init__(
        self, channels: int, hankel_size: int, most_excerpts: int, values_at_once: int, spiky: bool
    ) -> None:
        self.block_rows = min(max(hankel_size // channels, FEWEST_BLOCK_ROWS), (LAGS - max(FIRST_LAGS)) // 2)
        self.samples = 0
        # As (lags, later channel, earlier channel): sums of products, and how many products each one has.
        self.sums, self.pairs = np.zeros((2, 2 * self.block_rows + max(FIRST_LAGS), channels, channels))
        self.batches: list[Floats] = []  # the same sums in parts, in single precision
        self.spectrum: Complexes = np.zeros((STRETCH // 2 + 1, channels, channels), complex)
        self._waiting: Floats = np.empty((channels, 0))
        self._at_once = max(values_at_once // (channels * STRETCH), 1)  # stretches
        self._spiky, self._most_excerpts = spiky, most_excerpts
        self._stretches, self._batch_stretches = 0, 1
        self._blows: Integers = np.zeros(1, int)  # a recording may have been started by one
        self._after_blows = 0.0
        self._hops: list[Floats] = []
        self._hops_seen, self._excerpt_step = 0, 1

    @property
    def excerpts(self) -> Floats:
        """As (excerpts, channels, samples)."""
        starts = range(0, len(self._hops) - EXCERPT_HOPS + 1, EXCERPT_HOPS)
        return np.array([np.hstack(self._hops[at : at + EXCERPT_HOPS]) for at in starts])

    @property
    def struck(self) -> bool:
        """Whether much of the motion is the ringing just after blows."""
        return bool(self._after_blows > STRUCK * np.einsum("fcc->", self.spectrum[DRIFT_BINS:]).real)

    def add(self, rows: Floats, last: bool) -> Floats:
        """Take (channels, samples), and return those at half the rate that have become known.

        `last` says that what comes next does not follow on from these.
        """
        rows = np.hstack([self._waiting, rows])
        count, most = max(rows.shape[1] - OVERLAP, 0) // HOP, self._at_once
        count -= 0 if last else count % most  # a few stretches of many channels cost as much as many do
        halved = [rows[:, :0]]
        for done in range(0, count, most):
            span = rows[:, done * HOP : min(done + most, count) * HOP + OVERLAP]
            halved.append(self._take(sliding_window_view(span, STRETCH, axis=1)[:, ::HOP].copy(), HOP // 2))
        rest = rows[:, count * HOP :].copy() if count else rows
        if last and rest.shape[1] >= OVERLAP:
            halved.append(self._take(rest[:, None], (rest.shape[1] - TAPS) // 2 + 1))
        self._waiting = rest
        if last:
            self._waiting, self._blows = rest[:, :0], np.zeros(1, int)
        return np.hstack(halved)

    def _take(self, stretches: Floats, halves: int) -> Floats:
        """`stretches` is (channels, stretches, samples). Each gives `halves` samples at half the rate."""
        missing = mend(stretches, self._spiky)
        length = stretches.shape[-1]
        halving = _halving()[:length, :halves]
        halved = stretches @ halving
        if missing.any():
            halved[missing @ halving > 0.6] = np.nan  # a lone bridged sample is good enough at half the rate
        trends = _trends(length)
        stretches -= stretches @ trends @ trends.T
        if length >= OVERLAP + RAMP:
            self._correlate(stretches, missing)
        if length == STRETCH:
            self._keep_excerpts(stretches)
        return halved.reshape(len(halved), -1)

    def _correlate(self, stretches: Floats, missing: Flags) -> None:
        lags, (_, count, length) = len(self.pairs), stretches.shape
        blows = np.union1d(self._blows, onsets(stretches, HOP))
        self._blows = blows[blows > count * HOP - OVERLAP] - count * HOP
        places = np.arange(length - LAGS) + 0.5
        clear = clear_of(blows, HOP * np.arange(count)[:, None] + places, RAMP)
        weights = _fade(np.minimum(places, places[::-1]) / RAMP) * _fade(clear)
        later, earlier = _transformed(stretches, weights)
        self._add_products(later, earlier)
        ringing = earlier[:, clear.min(axis=1) < 1]
        self._after_blows += float(np.sum(np.abs(ringing[..., DRIFT_BINS:]) ** 2))
        self.spectrum += _cross(earlier, earlier) + distortion(ringing)
        if missing.any():
            self.pairs += _by_lag(_cross(*_transformed(1.0 - missing, weights)), lags)
        else:
            self.pairs += weights.sum()
        self.samples += int(np.count_nonzero(~missing[..., :-OVERLAP].all(axis=0)))

    def _add_products(self, later: Complexes, earlier: Complexes) -> None:
        while later.size:
            if self._stretches % self._batch_stretches == 0:
                if len(self.batches) == MOST_BATCHES:
                    self.batches = [a + b for a, b in zip(self.batches[::2], self.batches[1::2], strict=True)]
                    self._batch_stretches *= 2
                self.batches.append(np.zeros(self.sums.shape, np.float32))
            count = min(self._batch_stretches - self._stretches % self._batch_stretches, later.shape[1])
            sums = _by_lag(_cross(later[:, :count], earlier[:, :count]), len(self.sums))
            self.sums += sums
            self.batches[-1] += sums
            later, earlier, self._stretches = later[:, count:], earlier[:, count:], self._stretches + count

    def _keep_excerpts(self, stretches: Floats) -> None:
        for hop in stretches[..., :HOP].transpose(1, 0, 2):
            if len(self._hops) == self._most_excerpts * EXCERPT_HOPS:
                self._hops = [kept for at, kept in enumerate(self._hops) if at // EXCERPT_HOPS % 2 == 0]
                self._excerpt_step *= 2
            if self._hops_seen // EXCERPT_HOPS % self._excerpt_step == 0:
                self._hops.append(hop.astype(np.float32))
            self._hops_seen += 1


def _fade(shares: Floats) -> Floats:
    faded: Floats = np.sin(np.pi / 2 * shares.clip(max=1)) ** 2
    return faded


def _transformed(stretches: Floats, weights: Floats) -> tuple[Complexes, Complexes]:
    """The later and the earlier side of each product.

    Every lag has the same earlier samples, so a free decay gives its poles as truly as steady shaking does.
    """
    return np.fft.rfft(stretches, STRETCH), np.fft.rfft(stretches[..., :-LAGS] * weights, STRETCH)


def _by_lag(cross: Complexes, lags: int) -> Floats:
    flat = cross.reshape(len(cross), -1)
    lagged: Floats = _waves(lags) @ np.vstack([flat.real, flat.imag])
    return lagged.reshape(lags, *cross.shape[1:])


def _cross(later: Complexes, earlier: Complexes) -> Complexes:
    """(channels, stretches, frequencies) twice, to (frequencies, channels, channels)."""
    return np.ascontiguousarray(later.transpose(2, 0, 1)) @ np.ascontiguousarray(earlier.T).conj()


@cache
def _waves(lags: int) -> Floats:
    """The first rows of the inverse real Fourier transform, for real parts and then imaginary ones."""
    bins = np.arange(STRETCH // 2 + 1)
    counted = np.where(bins % (STRETCH // 2), 2, 1) / STRETCH
    angles = 2 * np.pi * np.outer(np.arange(lags), bins) / STRETCH
    waves: Floats = np.hstack([counted * np.cos(angles), -counted * np.sin(angles)])
    return waves


@cache
def _trends(length: int) -> Floats:
    """A constant and a slope, as orthonormal columns: gravity and drift."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, length), 2))[0]


@cache
def _halving() -> Floats:
    """The matrix that filters a stretch and keeps every second sample."""
    taps = np.sinc((np.arange(TAPS) - TAPS // 2) / 2) * np.kaiser(TAPS, 7.9)
    matrix = np.zeros((STRETCH, (STRETCH - TAPS) // 2 + 1))
    for column in range(matrix.shape[1]):
        matrix[2 * column : 2 * column + TAPS, column] = taps / taps.sum()
    return matrix
