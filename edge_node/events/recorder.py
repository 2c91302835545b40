"""From a gateway's blocks to its events. Live sensors, replay and `analyze` all pass through here."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from edge_node.events.levels import LevelMeter
from edge_node.events.trigger import CALM, Burst, Trigger
from edge_node.windowing.conditioning import GAP_SAMPLES, RATE_TOLERANCE
from edge_node.windowing.quality import LARGEST
from shared.arrays import Floats
from shared.protocol.bulletins import ChannelPeak, EventReport, EventSamples
from shared.signals.blocks import Block
from shared.signals.shaking import from_rest, is_clipped, velocity
from shared.site import Site
from shared.units import DAY_S

LEAD_S = 20.0  # of samples that are kept from before an event
LONGEST_S = 300.0  # after which the shaking goes on as another event,
MOST_VALUES = 2**22  # as it does when it has filled so much memory
LONGEST_HOLE_S = 10.0  # a longer gap in the samples ends an event
UPDATE_S = 10.0  # between reports of strong shaking that goes on
VALUES_AT_ONCE = 2**16

# A lorry a minute is no event. A burst is common if so many in this time came near its size.
COMMON, COMMON_S, NEAR = 30, 7 * DAY_S, 1.5


class Recorded(NamedTuple):
    report: EventReport
    samples: EventSamples


class _Stretch(NamedTuple):
    first: int  # its first sample's number in the stream
    start_s: float
    rows: Floats


class EventRecorder:
    """Time comes from the blocks alone. An event may be given several times, and the last says it all."""

    def __init__(self, site: Site, gateway: str) -> None:
        self._site, self._channels = site, site.channels(gateway)
        self._trigger = Trigger()
        self._meter: LevelMeter | None = None
        self._kept: deque[_Stretch] = deque()
        self._samples, self._rate_hz, self._end_s = 0, 1.0, -math.inf
        self._told_s = -math.inf
        self._bursts: deque[tuple[float, float]] = deque(maxlen=100 * COMMON)  # time and peak

    def push(self, block: Block) -> list[Recorded]:
        present = [row for row, name in enumerate(self._channels) if name in block.channels]
        late_s = block.start_s - self._end_s
        if not present or not len(block.samples):
            return self.flush() if late_s > LONGEST_HOLE_S else []
        follows = -GAP_SAMPLES / block.rate_hz < late_s <= LONGEST_HOLE_S
        found = [] if follows and abs(block.rate_hz / self._rate_hz - 1) < RATE_TOLERANCE else self.flush()
        if self._meter and (lost := round(late_s * block.rate_hz)) > 1:
            found += self._add(np.full((len(self._channels), lost), np.nan, np.float32), self._end_s)
        self._rate_hz, self._end_s = block.rate_hz, block.end_s
        columns = [block.channels.index(self._channels[row]) for row in present]
        step = VALUES_AT_ONCE // len(self._channels)
        for first in range(0, len(block.samples), step):
            part = block.samples[first : first + step].T[columns]
            rows = np.full((len(self._channels), part.shape[1]), np.nan, np.float32)
            rows[present] = part if -LARGEST < part.min() < part.max() < LARGEST else _sane(part)
            found += self._add(rows, block.start_s + first / block.rate_hz)
        return found

    def flush(self) -> list[Recorded]:
        """The samples have ended, or have broken off."""
        found = self._events(self._trigger.interrupt(), self._meter) if self._meter else []
        self._meter, self._samples = None, 0
        self._kept.clear()
        return found

    def _add(self, rows: Floats, start_s: float) -> list[Recorded]:
        meter = self._meter = self._meter or LevelMeter(len(rows), self._rate_hz, self._site.sampling.rate_hz)
        self._kept.append(_Stretch(self._samples, start_s, rows))
        self._samples += rows.shape[1]
        if not (levels := meter.add(rows)):
            return []
        most_samples = min(LONGEST_S * self._rate_hz, MOST_VALUES / len(rows) / 2)
        found = self._events(self._trigger.add(levels, int(most_samples / meter.beat_samples)), meter)
        wanted = self._trigger.needed * meter.beat_samples - self._lead
        while len(self._kept) > 1 and self._kept[1].first <= wanted:
            self._kept.popleft()
        return found

    @property
    def _lead(self) -> int:
        return int(min(LEAD_S * self._rate_hz, MOST_VALUES / len(self._channels) / 4))

    def _events(self, bursts: Iterable[Burst], meter: LevelMeter) -> list[Recorded]:
        found = []
        for burst in bursts:
            if not burst.over and 0 <= self._kept[-1].start_s - self._told_s < UPDATE_S:
                continue
            report, _ = recorded = self._record(burst, meter.beat_samples)
            strong = not burst.passed and report.is_strong(self._site.alerts)
            rare = burst.over and self._is_rare(report)
            if rare and (burst.passed or strong):
                self._trigger.excuse(burst)
            if strong or (burst.passed and rare) or (burst.over and self._told_s > -math.inf):
                found.append(recorded)
            self._told_s = self._kept[-1].start_s if strong and not burst.over else -math.inf
        return found

    def _is_rare(self, report: EventReport) -> bool:
        peak = max(each.m_s2 for each in report.peaks)
        alike = sum(
            abs(report.start_s - at_s) < COMMON_S and NEAR * size >= peak for at_s, size in self._bursts
        )
        self._bursts.append((report.start_s, peak))
        return alike < COMMON

    def _record(self, burst: Burst, beat: int) -> Recorded:
        # A beat's level is of itself and the next, so the shaking began in the second half of the first.
        start, end = (burst.first + 1) * beat, min((burst.last + 2) * beat, self._samples)
        first, last = max(start - self._lead, self._kept[0].first), end + CALM * beat
        parts = [each.rows[:, max(first - each.first, 0) : max(last - each.first, 0)] for each in self._kept]
        rows, lead, rate_hz = np.hstack(parts), start - first, self._rate_hz
        during, peaks = slice(max(lead - beat, 0), end - first), []
        for name, row in zip(self._channels, rows, strict=True):
            if np.isfinite(row[during]).any():
                moved = from_rest(row, during.start)
                m_s2, m_s = np.nanmax(np.abs(moved[during])), np.abs(velocity(moved, rate_hz)[during]).max()
                peaks.append(ChannelPeak(channel=name, m_s2=m_s2, m_s=m_s, clipped=is_clipped(row[during])))
        holder = next(each for each in reversed(self._kept) if each.first <= start)
        start_s, duration_s = holder.start_s + (start - holder.first) / rate_hz, (end - start) / rate_hz
        start_s = round(start_s, 3)  # it names the event, so rounding must not tell two reports apart
        return Recorded(
            EventReport(start_s=start_s, duration_s=duration_s, peaks=tuple(peaks), over=burst.over),
            EventSamples(
                start_s=start_s,
                duration_s=duration_s,
                lead_s=lead / rate_hz,
                rate_hz=rate_hz,
                channels=self._channels,
                samples=rows.astype("<f4", copy=False).tobytes(),
            ),
        )


def _sane(samples: Floats) -> Floats:
    return np.where(np.abs(samples) < LARGEST, samples, np.nan)
