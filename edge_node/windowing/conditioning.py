"""From blocks of any size and rate to checked windows at the site's rate."""

import math
from dataclasses import replace

import numpy as np

from edge_node.windowing.filling import refilled
from edge_node.windowing.gauges import HOLD_S, Gauge
from edge_node.windowing.mending import Mender, longest_gap
from edge_node.windowing.resampling import margin_samples, resample
from shared.arrays import Floats
from shared.errors import InputError
from shared.protocol.decision import FaultKind, SensorFault
from shared.signals.blocks import Block, Window
from shared.site import Site

SAME_RATE = 1e-5
RATE_TOLERANCE = 0.03  # a sensor's own oscillator is good to a percent or two
GAP_SAMPLES = 1.5  # between a block's end and the next one's start: any less may be jitter
MAX_RAW_SAMPLES = 2**26  # in one window, over all channels
EARLY_S = 1e-4  # keeps a reading on a window's edge from falling to either side by rounding


class Conditioner:
    """Cuts one gateway's stream into consecutive windows. Time comes from the blocks alone.

    A `live` stream may begin between two readings of a gauge, so its gauges get time to be heard.
    """

    def __init__(self, site: Site, gateway: str, *, live: bool = False) -> None:
        self._sampling = site.sampling
        self._channels = site.channels(gateway)
        noise_free = site.ambient.noise_ug_rthz == 0
        self._gauges = {s.name: Gauge(s.kind, noise_free=noise_free) for s in site.gauges(gateway)}
        self._mender = Mender(len(self._channels), site.sampling.window_samples)
        self._grace_s = HOLD_S if live else 0.0

        self._names: tuple[str, ...] = ()  # the latest block's channels, and where ours are among them
        self._rows: list[int] = []
        self._columns: list[int] = []

        self._raw: Floats = np.empty((len(self._channels), 0))
        self._first = self._filled = 0  # _raw[:, _first:_filled] is new; before it lies the filter's margin
        self._absent: set[int] = set()  # rows that some block of this window lacked
        self._ratio = 1.0  # the source's rate over the site's
        self._wrong_rate = False
        self._owed = 0.0  # the fraction of a sample by which the windows so far fall short
        self._start_s = 0.0
        self._end_s: float | None = None

        self._elapsed_s = 0.0  # unlike the blocks' clock, this never runs backwards
        self._gap_start_s: float | None = None  # of samples lost and not yet reported
        self._gap_due_s = -math.inf
        self._quiet_since_s: float | None = None

    def push(self, block: Block) -> list[Window]:
        """The windows that this block completes."""
        if not len(block.samples):
            return []
        if block.channels != self._names:
            self._names = block.channels
            self._rows = [row for row, name in enumerate(self._channels) if name in block.channels]
            self._columns = [block.channels.index(self._channels[row]) for row in self._rows]
        if not self._rows:
            self._add_gauges(block)
            return self._without_accelerometers(block)
        self._quiet_since_s = None
        windows = self._bridge_gap(block) + self._follow_clock(block)
        self._add_gauges(block)
        return windows + self._add_accelerometers(block)

    def flush(self) -> list[Window]:
        """Ends a recording. Samples that do not fill a window are dropped."""
        windows = self._finish()
        if self._end_s is None and self._quiet_since_s is not None and self._channels:
            windows.append(self._blank(self._quiet_since_s, "silent"))
        self._end_s = self._gap_start_s = self._quiet_since_s = None
        self._gap_due_s = -math.inf
        self._mender.forget()
        return windows

    def _bridge_gap(self, block: Block) -> list[Window]:
        """The samples of a short gap keep their places in the window, as lost ones."""
        lost = 0.0 if self._end_s is None else (block.start_s - self._end_s) * block.rate_hz
        if not 1 - 1e-3 < lost <= longest_gap(self._sampling.window_samples) * self._ratio:
            return []
        samples = np.broadcast_to(np.nan, (round(lost), len(block.channels)))
        gap = replace(block, samples=samples, start_s=block.start_s - len(samples) / block.rate_hz)
        return self._follow_clock(gap) + self._add_accelerometers(gap)

    def _follow_clock(self, block: Block) -> list[Window]:
        """Restarts the window after a long gap, and reports those once in a window's length at most."""
        windows = []
        ratio = block.rate_hz / self._sampling.rate_hz
        if self._end_s is not None:
            step_s = block.start_s - self._end_s
            jumped = abs(step_s) * block.rate_hz > GAP_SAMPLES
            if jumped or abs(ratio / self._ratio - 1) > RATE_TOLERANCE:
                lost = jumped or self._filled > self._first
                windows = self._finish()
                self._elapsed_s += max(step_s, 0)
                if lost and self._gap_start_s is None:
                    self._gap_start_s = self._start_s
                    self._gap_due_s = max(self._elapsed_s, self._gap_due_s + self._sampling.window_s)
        self._end_s = block.end_s
        self._elapsed_s += block.end_s - block.start_s
        self._ratio = 1.0 if abs(ratio - 1) < SAME_RATE else ratio
        if self._gap_start_s is not None and self._elapsed_s >= self._gap_due_s - EARLY_S:
            windows.append(self._blank(self._gap_start_s, "gapped"))
            self._gap_start_s = None
        return windows

    def _add_gauges(self, block: Block) -> None:
        if present := [name for name in self._gauges if name in block.channels]:
            times_s = block.start_s + np.arange(len(block.samples)) / block.rate_hz
            for name in present:
                self._gauges[name].add(times_s, block.samples[:, block.channels.index(name)])

    def _add_accelerometers(self, block: Block) -> list[Window]:
        windows = []
        off_nominal = abs(block.rate_hz / (block.nominal_hz or block.rate_hz) - 1) > RATE_TOLERANCE
        margin = margin_samples(self._ratio)
        used = 0
        while used < len(block.samples):
            if self._filled == self._first:
                self._start_s = block.start_s + used / block.rate_hz
            full = self._first + self._span() + margin
            if full > self._raw.shape[1]:
                self._grow(full + margin)
            part = block.samples[used : used + max(0, full - self._filled)]
            self._store(part)
            self._wrong_rate |= off_nominal or self._ratio < 1 - RATE_TOLERANCE
            used += len(part)
            if self._filled >= full:
                windows.append(self._cut(self._span()))
                self._start_s = block.start_s + (used - self._filled + self._first) / block.rate_hz
        return windows

    def _span(self) -> int:
        """Raw samples in the window now being filled."""
        return max(1, round(self._sampling.window_samples * self._ratio + self._owed))

    def _grow(self, size: int) -> None:
        if size * len(self._channels) > MAX_RAW_SAMPLES:
            raise InputError(
                f"A window of {len(self._channels)} channels at {self._ratio * self._sampling.rate_hz:g} Hz "
                f"holds over {MAX_RAW_SAMPLES:,} samples. Record at a lower rate, or use shorter windows."
            )
        # A fast source's window is the largest thing in a gateway's memory, and no converter beats float32.
        dtype = np.float32 if margin_samples(self._ratio) else np.float64
        grown = np.empty((len(self._channels), size), dtype)
        grown[:, : self._filled] = self._raw[:, : self._filled]
        self._raw = grown

    def _store(self, part: Floats) -> None:
        target = self._raw[:, self._filled : self._filled + len(part)]
        if len(self._rows) < len(self._channels):
            target[:] = np.nan
            self._absent |= set(range(len(self._channels))) - set(self._rows)
        with np.errstate(over="ignore"):
            target[self._rows] = part.T[self._columns]
        self._filled += len(part)

    def _finish(self) -> list[Window]:
        """The window that was only waiting for its margin, if any. The rest is dropped."""
        held = self._filled - self._first
        windows = []
        if held and held >= self._span() - (self._ratio != 1):  # a recording's length is rounded either way
            windows.append(self._cut(min(held, self._span())))
            self._start_s += self._sampling.window_s
        self._first = self._filled = 0
        self._owed, self._absent, self._wrong_rate = 0.0, set(), False
        return windows

    def _cut(self, span: int) -> Window:
        size = self._sampling.window_samples
        inside = slice(self._first, self._first + span)
        raw = self._raw[:, : self._filled]
        window = self._blank(self._start_s, "wrong-rate") if self._wrong_rate else self._checked(raw, inside)

        self._first = min(margin_samples(self._ratio), inside.stop)
        kept = raw[:, inside.stop - self._first :]
        # A new array takes memory only as it fills, which leaves room for judging this window.
        self._raw, self._filled = np.empty_like(self._raw), kept.shape[1]
        self._raw[:, : self._filled] = kept
        self._owed = (self._owed + size * self._ratio - span + 0.5) % 1 - 0.5
        self._absent, self._wrong_rate = set(), False
        return window

    def _checked(self, raw: Floats, inside: slice) -> Window:
        size, span = self._sampling.window_samples, inside.stop - inside.start
        found, lost = self._mender.mend(raw[:, inside])
        if set(found.values()) == {"gapped"} and len(found) == len(raw):
            return self._blank(self._start_s, "gapped")
        samples = np.zeros((len(raw), size))
        working = [row for row in range(len(raw)) if row not in found]
        for row in working:
            samples[row] = raw[row, inside] if span == size else resample(raw[row], inside, self._ratio, size)
        if lost is not None and working and margin_samples(self._ratio):
            samples[working] = refilled(samples[working], lost[working])
        faults = [
            SensorFault(channel=self._channels[row], kind="silent" if row in self._absent else kind)
            for row, kind in found.items()
        ]
        window = self._window(self._start_s, samples, faults)
        if not found and lost is None:
            return window
        # A faulty channel is shown unfiltered, so that its flat tops and frozen stretches stay as they were.
        nearest, measured = np.arange(size) * span // size, samples.copy()
        measured[list(found)] = raw[:, inside.start + nearest][list(found)]
        if lost is None:
            return replace(window, measured=measured)
        measured[lost[:, nearest]] = np.nan
        return replace(window, measured=measured, filled=float(lost[working].mean(axis=1).max(initial=0)))

    def _without_accelerometers(self, block: Block) -> list[Window]:
        """While only gauges are heard, their clock closes the windows."""
        window_s = self._sampling.window_s
        since_s = self._quiet_since_s
        if since_s is None or block.end_s < since_s - window_s:
            since_s = block.start_s
        since_s = max(since_s, block.start_s - 2 * window_s)
        # The accelerometers' samples for this same stretch of time may be the next to arrive.
        until_s = block.start_s - window_s / 2 if self._channels else block.end_s
        windows = []
        while since_s + window_s <= until_s + EARLY_S:
            windows.append(self._blank(since_s, "silent"))
            since_s += window_s
        self._quiet_since_s = since_s
        return windows

    def _blank(self, start_s: float, kind: FaultKind) -> Window:
        faults = [SensorFault(channel="*", kind=kind)] if self._channels else []
        samples = np.zeros((len(self._channels), self._sampling.window_samples))
        return replace(self._window(start_s, samples, faults), measured=np.full_like(samples, np.nan))

    def _window(self, start_s: float, samples: Floats, faults: list[SensorFault]) -> Window:
        self._grace_s -= self._sampling.window_s
        means = {}
        for name, gauge in self._gauges.items():
            result = gauge.read(start_s - EARLY_S, start_s + self._sampling.window_s - EARLY_S)
            if not isinstance(result, str):
                means[name] = result
            elif result != "silent" or self._grace_s <= 0:
                faults.append(SensorFault(channel=name, kind=result))
        return Window(start_s, samples, means, tuple(faults))
