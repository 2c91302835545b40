"""One event, from the reports of all the gateways that felt it."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from shared.protocol.bulletins import ChannelPeak, EventReport
from shared.protocol.verdict import Assessment
from shared.units import G_M_S2

TOGETHER_S = 10.0  # reports with less than this between them are of one event
ANSWER_S = 3600.0  # of evidence, in which a monitor checks every member that it has in sight
DATED_S = 1e8  # earlier times count from the start of a recording


class Felt(NamedTuple):
    """An event, as one gateway felt it."""

    gateway: str
    time_s: float  # its start on the structure's time scale; `report.start_s` is the gateway's
    strong: bool
    report: EventReport
    has_samples: bool = False
    alert: int | None = None
    answer: Assessment | None = None

    @property
    def until_s(self) -> float:
        return self.time_s + self.report.duration_s


@dataclass(frozen=True)
class Event:
    reports: tuple[Felt, ...]  # in the order of their starts

    @property
    def start_s(self) -> float:
        return self.reports[0].time_s

    @property
    def duration_s(self) -> float:
        return max(each.until_s for each in self.reports) - self.start_s

    @property
    def calm_s(self) -> float:
        """From when on a window is evidence of the structure after it."""
        return max(each.time_s + each.report.shaken_s for each in self.reports)

    @property
    def strong(self) -> bool:
        return any(each.strong for each in self.reports)

    @property
    def replayed(self) -> bool:
        return self.reports[0].report.replay

    @property
    def peaks(self) -> list[ChannelPeak]:
        return [peak for each in self.reports for peak in each.report.peaks]

    @property
    def peak(self) -> ChannelPeak:
        """The highest acceleration."""
        return max(self.peaks, key=lambda peak: peak.m_s2)

    @property
    def peak_m_s(self) -> float:
        return max(peak.m_s for peak in self.peaks)

    @property
    def clipped(self) -> bool:
        return any(peak.clipped for peak in self.peaks)

    @property
    def alert(self) -> int | None:
        return next((each.alert for each in self.reports if each.alert), None)

    @property
    def answer(self) -> Assessment | None:
        return next((each.answer for each in self.reports if each.answer), None)

    def due_s(self, window_s: float) -> float:
        """When the answer is expected at the latest. The window in which it ended does not count."""
        return self.calm_s + ANSWER_S + 2 * window_s

    def in_words(self) -> str:
        peak, least = self.peak, "" if all(each.report.over for each in self.reports) else "at least "
        return (
            f"{'Strong shaking' if self.strong else 'Shaking'} at {moment(self.start_s)}, for "
            f"{least}{self.duration_s:.0f} s, with peaks of {least}"
            f"{peak.m_s2:.3g} m/s² ({peak.m_s2 / G_M_S2:.2g} g, at {peak.channel}) and "
            f"{float(f'{1000 * self.peak_m_s:.2g}'):,g} mm/s."
            f"{' Sensors clipped, so the true peaks were higher.' if self.clipped else ''}"
        )

    def to_json(self, origin_s: float = 0.0) -> dict[str, Any]:
        return {
            "start_s": round(self.start_s - origin_s, 3),
            "duration_s": round(self.duration_s, 3),
            "peak_m_s2": self.peak.m_s2,
            "peak_m_s": self.peak_m_s,
            "clipped": self.clipped,
            "strong": self.strong,
            "channels": [peak.model_dump() for peak in self.peaks],
        }


def joined(reports: Iterable[Felt]) -> list[Event]:
    """Oldest first."""
    groups: list[list[Felt]] = []
    until_s = -float("inf")
    for felt in sorted(reports, key=lambda each: (each.time_s, each.gateway)):
        if felt.time_s > until_s + TOGETHER_S:
            groups.append([])
        groups[-1].append(felt)
        until_s = max(until_s, felt.until_s)
    return [Event(tuple(group)) for group in groups]


def moment(time_s: float) -> str:
    if time_s < DATED_S:
        return f"{time_s:,.0f} s into the recording"
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(round(time_s)))
