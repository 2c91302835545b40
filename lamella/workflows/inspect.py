"""What was read from a recording, in one pass and bounded memory."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.recordings import Channel, NoRate, ReadOptions, open_with

_LAST_DATE_S = 2.5e11
# Plotly's own toolbar links to its web service.
_PLOT_CONFIG = {"displaylogo": False, "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]]}


@dataclass(frozen=True)
class Gap:
    after_sample: int
    at_s: float  # from the first sample
    duration_s: float  # negative where the clock was set back


@dataclass(frozen=True)
class ChannelSummary:
    """Of the valid samples, in the file's own unit; None if there are none."""

    name: str
    unit: str | None
    std: float | None
    mean: float | None
    min: float | None
    max: float | None
    missing: int


@dataclass(frozen=True)
class Inspection:
    rate: float | None  # Hz; None if neither the file nor the options give one
    samples: int
    duration_s: float | None
    start: str | None  # ISO 8601, if the file is dated
    gaps: list[Gap]
    channels: list[ChannelSummary]
    notes: list[str]


def inspect(
    path: Path | str, options: ReadOptions | None = None, plot: Path | None = None, progress: Progress = quiet
) -> Inspection:
    """Summarise the recording at `path`, and draw it as a web page at `plot`.

    `options` supply what the file does not state. The rate is in Hz, and each channel in the file's own unit.

        inspect("run1.mat", ReadOptions(rate_hz=500)).duration_s
    """
    options, notes = options or ReadOptions(), []
    if plot and plot.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--plot writes a web page: name it like {plot.stem}.html")
    try:
        recording = open_with(options, path)
    except NoRate as error:
        if plot:
            raise
        recording, notes = open_with(options, path, default_rate_hz=1.0), [str(error)]
    timed, sketch = not notes, None
    if plot:
        from shared.recordings.sketch import Sketch

        sketch = Sketch(recording)

    moments, gaps = _Moments(len(recording.channels)), []
    count, recorded_s, end_s = 0, 0.0, recording.start_s
    for block in recording.blocks(progress):
        if count and abs(block.start_s - end_s) * block.rate_hz > 0.01:
            gaps.append(Gap(count, round(end_s - recording.start_s, 6), round(block.start_s - end_s, 6)))
        count, end_s = count + len(block.samples), block.end_s
        recorded_s += len(block.samples) / block.rate_hz
        moments.add(block.samples)
        if sketch:
            sketch.add(block)
    if plot and sketch:
        sketch.figure().write_html(plot, include_plotlyjs=True, config=_PLOT_CONFIG)

    if any(gap.duration_s < 0 for gap in gaps):
        notes.append("Time steps back, as when a clock is reset or files are joined out of order")
    dated = timed and recording.dated and recording.start_s < _LAST_DATE_S
    return Inspection(
        rate=float(f"{count / recorded_s:.10g}") if timed else None,
        samples=count,
        duration_s=round(recorded_s + sum(max(gap.duration_s, 0) for gap in gaps), 6) if timed else None,
        start=datetime.fromtimestamp(recording.start_s, UTC).isoformat() if dated else None,
        gaps=gaps,
        channels=[moments.summary(at, channel, count) for at, channel in enumerate(recording.channels)],
        notes=[*recording.notes, *notes],
    )


class _Moments:
    """Merged block by block about each block's own mean, so that gravity does not drown the vibration."""

    def __init__(self, channels: int) -> None:
        self._count, self._mean, self._squares = np.zeros((3, channels))
        self._min, self._max = np.full((2, channels), np.nan)

    def add(self, samples: Floats) -> None:
        valid = ~np.isnan(samples)
        count = valid.sum(axis=0)
        mean = np.where(valid, samples, 0).sum(axis=0) / np.maximum(count, 1)
        deviations = np.where(valid, samples - mean, 0)
        share, shift = count / np.maximum(self._count + count, 1), mean - self._mean
        self._squares += np.einsum("ij,ij->j", deviations, deviations) + shift**2 * self._count * share
        self._mean += shift * share
        self._count += count
        self._min = np.fmin(self._min, np.fmin.reduce(samples))
        self._max = np.fmax(self._max, np.fmax.reduce(samples))

    def summary(self, at: int, channel: Channel, samples: int) -> ChannelSummary:
        count, unit = int(self._count[at]), channel.conversion
        if not count:
            return ChannelSummary(channel.name, channel.unit or None, None, None, None, None, samples)
        levels = [(values[at] - unit.offset) / unit.factor for values in (self._mean, self._min, self._max)]
        std = np.sqrt(self._squares[at] / count) / unit.factor
        std, mean, low, high = (float(f"{value:.10g}") for value in (std, *levels))
        return ChannelSummary(channel.name, channel.unit or None, std, mean, low, high, samples - count)
