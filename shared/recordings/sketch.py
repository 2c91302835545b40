"""A picture of a recording of any length: each channel's envelope over time, and its mean spectrum."""

from html import escape

import numpy as np
from plotly.graph_objects import Figure, Scatter
from plotly.subplots import make_subplots
from scipy.signal import periodogram

from shared.arrays import Floats
from shared.errors import InputError
from shared.recordings.recording import Recording
from shared.signals.blocks import Block

MAX_CHANNELS = 64
_POINTS = 4000
_SEGMENT = 2048


class Sketch:
    def __init__(self, recording: Recording) -> None:
        width = len(recording.channels)
        if width > MAX_CHANNELS:
            raise InputError(f"a plot holds up to {MAX_CHANNELS} channels: choose some with --channels")
        self._recording = recording
        self._bins: list[Floats] = []  # rows of: time, whether a gap lies before it, the lows, the highs
        self._held, self._samples_a_bin = 0, 1
        self._end_s = recording.start_s
        self._run: Floats = np.empty((0, width))  # unbroken samples that are in no segment yet
        self._longest: Floats = self._run
        self._power, self._segments = np.zeros((_SEGMENT // 2 + 1, width)), np.zeros(width)

    def add(self, block: Block) -> None:
        after_gap = abs(block.start_s - self._end_s) * block.rate_hz > 0.01
        self._end_s = block.end_s
        units = [channel.conversion for channel in self._recording.channels]
        samples = (block.samples - [unit.offset for unit in units]) / [unit.factor for unit in units]
        times = block.start_s - self._recording.start_s + np.arange(len(samples)) / block.rate_hz
        rows = np.column_stack([times, (times == times[0]) & after_gap, samples, samples])
        self._bins.append(self._merged(rows, self._samples_a_bin))
        self._held += len(self._bins[-1])
        while self._held > _POINTS:
            self._bins = [self._merged(np.concatenate(self._bins), 2)]
            self._held, self._samples_a_bin = len(self._bins[0]), min(2 * self._samples_a_bin, 2**30)

        self._run = samples if after_gap else np.concatenate([self._run, samples])
        self._longest = max(self._longest, self._run[:_SEGMENT], key=len)
        while len(self._run) >= _SEGMENT:
            power = self._spectrum(self._run[:_SEGMENT])
            self._power += np.nan_to_num(power)
            self._segments += ~np.isnan(power[0])
            self._run = self._run[_SEGMENT // 2 :]

    def _merged(self, rows: Floats, size: int) -> Floats:
        starts, middle = np.arange(0, len(rows), size), 2 + len(self._recording.channels)
        lows, highs = np.fmin.reduceat(rows[:, :middle], starts), np.fmax.reduceat(rows, starts)
        return np.column_stack([lows[:, 0], highs[:, 1], lows[:, 2:], highs[:, middle:]])

    def _spectrum(self, samples: Floats) -> Floats:
        return np.asarray(periodogram(samples, self._recording.rate_hz, "hann", axis=0)[1])

    def figure(self) -> Figure:
        channels = self._recording.channels
        bins = np.concatenate(self._bins)
        bins = np.insert(bins, np.flatnonzero(bins[:, 1]), np.nan, axis=0)  # lift the pen at gaps
        hz = np.fft.rfftfreq(len(self._longest), 1 / self._recording.rate_hz)
        whole = len(self._longest) == _SEGMENT
        power = self._power / np.maximum(self._segments, 1) if whole else self._spectrum(self._longest)

        figure = make_subplots(len(channels), 2, shared_xaxes="columns", column_widths=[0.6, 0.4])
        for at, channel in enumerate(channels):
            name, unit = escape(channel.name), escape(channel.unit)  # Plotly reads tags in its labels
            shown = bins[np.isnan(bins[:, 0]) | ~np.isnan(bins[:, 2 + at])]
            sparse = len(shown) < len(bins)  # join no line across missing samples
            style = {"name": name, "line": {"width": 1, "color": "#0072b2"}, "marker": {"size": 3}}
            envelope = shown[:, [2 + at, 2 + at + len(channels)]].ravel()
            mode = "markers" if sparse else "lines"
            figure.add_trace(Scatter(x=shown[:, 0].repeat(2), y=envelope, mode=mode, **style), at + 1, 1)
            figure.add_trace(Scatter(x=hz[1:], y=np.sqrt(power[1:, at]), mode="lines", **style), at + 1, 2)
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
