"""A picture of a recording of any length: each channel's envelope over time, and its mean spectrum."""

from html import escape

import numpy as np
from plotly.graph_objects import Figure, Scatter
from plotly.subplots import make_subplots
from scipy.fft import rfftfreq
from scipy.signal import welch

from shared.arrays import Floats
from shared.errors import InputError
from shared.recordings.recording import Recording
from shared.signals.blocks import Block

MAX_CHANNELS = 64
_POINTS = 4000
_HELD = 2**20, 2**23  # samples that wait for their spectrum: of one channel, and of all
_BRIDGED = 16  # a hole of up to this many samples is interpolated for the spectrum; a longer one splits it
_SHORTEST_SEGMENT = 2048


class Sketch:
    def __init__(self, recording: Recording) -> None:
        width = len(recording.channels)
        if width > MAX_CHANNELS:
            raise InputError(f"a plot holds up to {MAX_CHANNELS} channels: choose some with --channels")
        self._recording = recording
        self._end_s = recording.start_s
        self._envelope = _Envelope(width, 1 / recording.rate_hz)
        self._spectra = [_Spectrum(recording.rate_hz, min(_HELD[0], _HELD[1] // width)) for _ in range(width)]

    def add(self, block: Block) -> None:
        missing = (block.start_s - self._end_s) * block.rate_hz
        self._end_s = block.end_s
        units = [channel.conversion for channel in self._recording.channels]
        samples = (block.samples - [unit.offset for unit in units]) / [unit.factor for unit in units]
        samples[np.isinf(samples)] = np.nan
        times = block.start_s - self._recording.start_s + np.arange(len(samples)) / block.rate_hz
        self._envelope.add(times, samples, after_gap=abs(missing) > 0.01)
        hole = np.full(round(missing) if -0.5 < missing <= _BRIDGED else _BRIDGED + 1, np.nan)
        for spectrum, channel in zip(self._spectra, samples.T, strict=True):
            spectrum.add(np.concatenate([hole, channel]))

    def figure(self) -> Figure:
        channels = self._recording.channels
        figure = make_subplots(len(channels), 2, shared_xaxes="columns", column_widths=[0.6, 0.4])
        for at, channel in enumerate(channels):
            name, unit = escape(channel.name), escape(channel.unit)  # Plotly reads tags in its labels
            style = {"name": name, "line": {"width": 1, "color": "#0072b2"}, "marker": {"size": 3}}
            times, levels = self._envelope.line(at)
            holes = np.isnan(np.concatenate([[np.nan], levels[::2], [np.nan]]))
            lone = (holes[:-2] & ~holes[1:-1] & holes[2:]).any()  # no line reaches such a sample
            mode = "lines+markers" if lone else "lines"
            figure.add_trace(Scatter(x=times, y=levels, mode=mode, **style), at + 1, 1)
            hz, density = self._spectra[at].line()
            figure.add_trace(Scatter(x=hz, y=density, mode="lines", **style), at + 1, 2)
            figure.update_yaxes(title=f"{name}<br>{unit}", row=at + 1, col=1)
            figure.update_yaxes(title=f"{unit}/√Hz", type="log", row=at + 1, col=2)
        figure.update_xaxes(showticklabels=True)
        figure.update_yaxes(exponentformat="e")
        figure.update_xaxes(title="Time (s)", row=len(channels), col=1)
        figure.update_xaxes(title="Frequency (Hz)", row=len(channels), col=2)
        title = escape(self._recording.path.name)
        figure.update_layout(
            title=title, height=160 + 220 * len(channels), showlegend=False, template="plotly_white"
        )
        return figure


class _Envelope:
    """The lowest and highest sample in bins of time, which widen as the recording goes on.

    They are bins of time and not of samples, so that none joins what lies before and after a long gap.
    """

    def __init__(self, channels: int, step_s: float) -> None:
        self._channels, self._width_s = channels, step_s / 2
        self._bins: list[Floats] = []  # rows of: time, the lows, the highs, whether a gap follows
        self._held = 0

    def add(self, times: Floats, samples: Floats, after_gap: bool) -> None:
        if after_gap and self._bins:
            self._bins[-1][-1, -1] = True
        self._bins.append(self._merged(np.column_stack([times, samples, samples, np.zeros(len(times))])))
        self._held += len(self._bins[-1])
        while self._held > _POINTS:
            self._width_s *= 2
            self._bins = [self._merged(np.concatenate(self._bins))]
            self._held = len(self._bins[0])

    def line(self, channel: int) -> tuple[Floats, Floats]:
        """Times and levels, with NaN wherever the pen is lifted."""
        bins = np.concatenate(self._bins)
        bins = np.insert(bins, np.flatnonzero(bins[:, -1]) + 1, np.nan, axis=0)
        return bins[:, 0].repeat(2), bins[:, [1 + channel, 1 + self._channels + channel]].ravel()

    def _merged(self, rows: Floats) -> Floats:
        starts = np.flatnonzero(np.diff(np.trunc(rows[:, 0] / self._width_s), prepend=np.inf))
        lows, highs = np.hsplit(rows, [1 + self._channels])
        return np.hstack([np.fmin.reduceat(lows, starts), np.fmax.reduceat(highs, starts)])


class _Spectrum:
    """Welch's mean over one channel's unbroken stretches, as fine as their length allows."""

    def __init__(self, rate_hz: float, most_held: int) -> None:
        self._rate_hz, self._most_held = rate_hz, most_held
        self._waiting: list[Floats] = []
        self._held = self._segment = self._weight = 0
        self._power: Floats = np.zeros(1)

    def add(self, samples: Floats) -> None:
        self._waiting.append(samples)
        self._held += len(samples)
        if self._held >= self._most_held:
            self._take_waiting()

    def line(self) -> tuple[Floats, Floats]:
        """Frequencies and amplitude density: of lines within 0.025% of each other, the highest."""
        self._take_waiting()
        if not self._weight:
            return np.empty(0), np.empty(0)
        hz, density = rfftfreq(self._segment, 1 / self._rate_hz)[1:], np.sqrt(self._power[1:] / self._weight)
        starts = np.flatnonzero(np.diff(np.floor(_POINTS * np.log(hz)), prepend=-np.inf))
        return hz[starts], np.maximum.reduceat(density, starts)

    def _take_waiting(self) -> None:
        stretches = _stretches(np.concatenate([[], *self._waiting]))
        self._waiting, self._held = [], 0
        if stretches and not self._segment:
            # A quarter of the data leaves seven half-overlapping segments to average.
            quarter = min(sum(map(len, stretches)), self._most_held) // 4
            self._segment = min(max(map(len, stretches)), max(quarter, _SHORTEST_SEGMENT))
        for stretch in stretches:
            if len(stretch) >= self._segment / 8:  # shorter ones would only blur the peaks
                length = min(len(stretch), self._segment)
                _, power = welch(stretch, self._rate_hz, nperseg=length, nfft=self._segment, detrend="linear")
                self._power = self._power + len(stretch) * power
                self._weight += len(stretch)


def _stretches(samples: Floats) -> list[Floats]:
    valid = np.flatnonzero(~np.isnan(samples))
    parts = np.split(valid, np.flatnonzero(np.diff(valid) > _BRIDGED + 1) + 1)
    return [np.interp(np.arange(at[0], at[-1] + 1), at, samples[at]) for at in parts if len(at) > 3]
