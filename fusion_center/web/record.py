"""What a period's windows add up to: each part's worst state, and the time in which little was known.

It reads every window, so that no peak is thinned away, and keeps only what a report prints.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from fusion_center.store import Moment
from fusion_center.store.assessments import severity
from fusion_center.store.periods import Period
from fusion_center.web.formatting import gravity
from shared.protocol.verdict import Assessment, Finding

POINTS = 300  # stretches of a period, in its charts
NO_DATA, UNASSESSED = "no data", "not assessed"
KNOWN = ("intact", "changed", "damaged")
TIMES = (*KNOWN, "unknown", UNASSESSED, NO_DATA)  # what a period is spent in


@dataclass
class PartRecord:
    """The windows in which one part was a finding."""

    graded: Finding  # the one with the worst grade
    graded_s: float
    peak: Finding  # the one with the highest loss
    peak_s: float
    first_s: float  # its onset, where that is known
    last_s: float
    peaks: dict[int, tuple[float, Finding]] = field(default_factory=dict)  # of each stretch, with its time

    @property
    def finding(self) -> Finding:
        """Its worst grade with its highest loss."""
        loss = {"loss": self.peak.loss, "loss_interval": self.peak.loss_interval, "onset_s": self.first_s}
        return self.graded.model_copy(update=loss)

    def add(self, time_s: float, stretch: int, finding: Finding) -> None:
        if stretch not in self.peaks or finding.loss > self.peaks[stretch][1].loss:
            self.peaks[stretch] = time_s, finding
        if gravity(finding)[0] < gravity(self.graded)[0]:
            self.graded, self.graded_s = finding, time_s
        if finding.loss > self.peak.loss:
            self.peak, self.peak_s = finding, time_s
        self.first_s = min(self.first_s, time_s if finding.onset_s is None else finding.onset_s)
        self.last_s = max(self.last_s, time_s)


class StateSpan(NamedTuple):
    """A stretch of time in one state."""

    state: str  # one of TIMES
    period: Period
    assessment: Assessment | None  # its last


@dataclass
class PeriodRecord:
    period: Period
    window_s: float
    silences: dict[str, list[Period]]  # by gateway
    spans: list[StateSpan] = field(default_factory=list)  # oldest first, and together the whole period
    parts: dict[str, PartRecord] = field(default_factory=dict)
    heaviest: Moment | None = None  # with the greatest added load
    # Of the windows called intact, the one that could have seen least and the one that could have seen most:
    weakest: Assessment | None = None
    strongest: Assessment | None = None
    _worst: dict[int, tuple[int, Moment]] = field(default_factory=dict)  # of each stretch, with its severity
    _unseen: Counter[tuple[str, ...] | str] = field(default_factory=Counter)

    @classmethod
    def of(
        cls,
        moments: Iterable[Moment],
        delivered_s: Mapping[str, Sequence[float]],
        period: Period,
        window_s: float,
    ) -> "PeriodRecord":
        """Moments, and the starts of each gateway's windows, come oldest first."""
        silences = {name: _holes(times_s, period, window_s) for name, times_s in delivered_s.items()}
        record = cls(period, window_s, silences)
        judged: list[StateSpan] = []
        for moment in moments:
            time_s, said = moment
            if time_s >= period.since_s:
                record._note(moment)
            if judged and time_s - judged[-1].period.until_s <= window_s / 2:
                before = judged.pop()
                if before.state == said.state:
                    judged.append(
                        StateSpan(said.state, Period(before.period.since_s, time_s + window_s), said)
                    )
                    continue
                judged.append(before._replace(period=Period(before.period.since_s, time_s)))
            judged.append(StateSpan(said.state, Period(time_s, time_s + window_s), said))
        heard_s = sorted(time_s for times_s in delivered_s.values() for time_s in times_s)
        record.spans = _spans(judged, _holes(heard_s, period, window_s), period, window_s)
        return record

    def stretch(self, time_s: float) -> int:
        return int(POINTS * (time_s - self.period.since_s) / self.period.seconds)

    @property
    def states(self) -> list[Moment]:
        """The worst of each stretch."""
        return [moment for _, moment in self._worst.values()]

    @property
    def worst(self) -> Moment | None:
        return max(self.states, key=lambda moment: severity(moment.assessment), default=None)

    @property
    def seconds(self) -> dict[str, float]:
        return {state: sum(s.period.seconds for s in self.spans if s.state == state) for state in TIMES}

    @property
    def known(self) -> float:
        """The share of the period."""
        seconds = self.seconds
        return sum(seconds[state] for state in KNOWN) / (sum(seconds.values()) or 1)

    @property
    def outages(self) -> list[tuple[Period, list[str]]]:
        """The gateways' silences, oldest first. Those that are the same to a window share a line."""
        lines: dict[tuple[int, ...], tuple[Period, list[str]]] = {}
        for gateway, silences in self.silences.items():
            for silence in silences:
                key = tuple(round(time_s / self.window_s) for time_s in silence)
                lines.setdefault(key, (silence, []))[1].append(gateway)
        return sorted(lines.values())

    def checked(self, members: Sequence[str]) -> dict[str, float]:
        """For each member that was never a finding, the share of the judged windows that checked it."""
        windows, missed = self._unseen.total(), Counter[str]()
        for unknown, count in self._unseen.items():
            missed.update(dict.fromkeys(members if unknown == "all" else unknown, count))
        return {
            name: 1 - missed[name] / windows if windows else 0 for name in members if name not in self.parts
        }

    def verdict(self, end: Assessment) -> Assessment:
        """`end`, unless there was a change: a period that ends well, or in silence, undoes no damage."""
        changes = [self.worst.assessment] if self.worst and self.worst.assessment.state in KNOWN[1:] else []
        worst = max([end, *changes], key=severity)
        findings = {each.member: each for each in end.findings}
        findings |= {name: part.finding for name, part in self.parts.items()}
        return worst.model_copy(update={"findings": tuple(findings.values()), "unknown": end.unknown})

    def _note(self, moment: Moment) -> None:
        time_s, said = moment
        stretch, rank = self.stretch(time_s), severity(said)
        if stretch not in self._worst or rank > self._worst[stretch][0]:
            self._worst[stretch] = rank, moment
        for each in said.findings:
            if each.member not in self.parts:
                self.parts[each.member] = PartRecord(each, time_s, each, time_s, time_s, time_s)
            self.parts[each.member].add(time_s, stretch, each)
        if said.added_load and (not self.heaviest or _tonnes(said) > _tonnes(self.heaviest.assessment)):
            self.heaviest = moment
        if said.state == "intact" and said.coverage:
            self.weakest = max(self.weakest or said, said, key=_blindness)
            self.strongest = min(self.strongest or said, said, key=_blindness)
        if said.state != "unknown":
            self._unseen[said.unknown] += 1


def _holes(starts_s: Sequence[float], period: Period, window_s: float) -> list[Period]:
    """What no window covers. Less than half a window is jitter, and the period's ends may each cut one."""
    if not starts_s:
        return [period]
    head, tail = Period(period.since_s, starts_s[0]), Period(starts_s[-1] + window_s, period.until_s)
    between = (Period(before_s + window_s, start_s) for before_s, start_s in pairwise(starts_s))
    ends = [end for end in (head, tail) if end.seconds > window_s]
    return sorted([*ends, *(hole for hole in between if hole.seconds > window_s / 2)])


def _spans(judged: list[StateSpan], silent: list[Period], period: Period, window_s: float) -> list[StateSpan]:
    """The period, cut wherever either changes. A verdict may outlive its evidence, so silence goes first."""
    times_s = (time_s for each in (*(span.period for span in judged), *silent, period) for time_s in each)
    cuts_s = sorted({min(max(time_s, period.since_s), period.until_s) for time_s in times_s})
    verdicts, holes = judged[::-1], silent[::-1]
    spans: list[StateSpan] = []
    for since_s, until_s in pairwise(cuts_s):
        while verdicts and verdicts[-1].period.until_s <= since_s:
            verdicts.pop()
        while holes and holes[-1].until_s <= since_s:
            holes.pop()
        if holes and holes[-1].since_s <= since_s:
            state, said = NO_DATA, None
        elif verdicts and verdicts[-1].period.since_s <= since_s:
            state, _, said = verdicts[-1]
        elif until_s - since_s <= window_s * (1 if {since_s, until_s} & {*period} else 0.51):
            continue  # the history's times are rounded to whole windows
        else:
            state, said = UNASSESSED, None
        if spans and spans[-1].state == state:
            spans[-1] = StateSpan(state, Period(spans[-1].period.since_s, until_s), said)
        else:
            spans.append(StateSpan(state, Period(since_s, until_s), said))
    return spans


def _tonnes(assessment: Assessment) -> float:
    return assessment.added_load.tonnes if assessment.added_load else 0


def _blindness(assessment: Assessment) -> tuple[float, ...]:
    seen = assessment.coverage
    return (seen.unseen, seen.loss or 0, -len(seen.frequencies_hz), seen.frequency_shift or 0) if seen else ()
