"""A short listen to a gateway's sensors, for checking the wiring and the settings."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_node.sources import Source, read_all
from shared.signals.blocks import Block

MAX_SAMPLES = 2**21  # of all channels together: a replay at full speed brings hours in seconds
SEGMENT = 256


@dataclass(frozen=True)
class ChannelReport:
    """Values are in the channel's working unit: m/s², strain, mm or °C."""

    channel: str
    rate_hz: float | None = None
    level: float | None = None  # the mean: gravity, on a vertical axis
    noise: float | None = None  # the standard deviation, with the structure's own motion
    density_per_rthz: float | None = None  # the spectrum's median, which the structure's peaks leave alone
    missing: float = 1.0  # the share of samples that were lost or invalid


def probe(
    sources: Sequence[Source], seconds: float = 10.0, expected: Sequence[str] = ()
) -> list[ChannelReport]:
    """A report on each channel that was heard, and on each `expected` one even if it was not."""
    heard: dict[str, list[Block]] = defaultdict(list, {name: [] for name in expected})
    deadline, count = time.monotonic() + seconds, 0
    while time.monotonic() < deadline and count < MAX_SAMPLES and not all(s.ended for s in sources):
        for block in read_all(sources):
            count += block.samples.size
            for name in block.channels:
                heard[name].append(block)
    return [report(name, blocks) for name, blocks in heard.items()]


def report(name: str, blocks: Sequence[Block]) -> ChannelReport:
    values = np.concatenate([[], *(block.samples[:, block.channels.index(name)] for block in blocks)])
    good = values[np.isfinite(values)]
    if not len(good):
        return ChannelReport(name)
    first, last = blocks[0], blocks[-1]
    if len(values) > len(blocks):
        rate_hz: float | None = last.rate_hz
        due = sum(
            len(block.samples) + max(0, round((after.start_s - block.end_s) * block.rate_hz))
            for block, after in zip(blocks, [*blocks[1:], last], strict=True)
        )
    else:  # a gauge's readings, one at a time
        span_s = last.start_s - first.start_s
        rate_hz, due = (len(blocks) - 1) / span_s if span_s > 0 else None, len(blocks)
    density = None
    if rate_hz and len(good) >= SEGMENT:
        segments = good[: len(good) // SEGMENT * SEGMENT].reshape(-1, SEGMENT)
        taper = np.hanning(SEGMENT)
        spectra = np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * taper)
        # The lower half of the band, below a sensor's own filter. Noise power has a median of ln 2 × mean.
        power = np.median(np.abs(spectra[:, 2 : SEGMENT // 4]) ** 2) / np.log(2)
        density = float(np.sqrt(2 * power / (rate_hz * (taper**2).sum())))
    noise = float(good.std()) if len(good) > 1 else None
    return ChannelReport(name, rate_hz, float(good.mean()), noise, density, 1 - len(good) / due)
