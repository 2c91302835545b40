"""Verdicts, times and numbers as people read them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from fusion_center.store import GatewayState
from fusion_center.web.places import named
from shared.protocol.verdict import Assessment, Candidate, Finding, GatewayFault
from shared.site import Site
from shared.units import duration

__all__ = [
    "ago",
    "broken",
    "capital",
    "counted",
    "duration",
    "fault_line",
    "headline",
    "listed",
    "named",
    "number",
    "percent",
    "ranges",
    "sentence",
    "to_inspect",
    "tone",
    "troubles",
    "unseen",
    "when",
    "worst_first",
]

DATED_S = 1e8  # earlier times count from the start of a recording
LAST_S = 2.5e11  # the calendar ends soon after
CLOCK_SLACK_S = 10.0
WORST_FIRST = ("severe", "moderate", "minor")


def tone(assessment: Assessment) -> str:
    """The worst grade of a finding, or else the state."""
    grades = {finding.grade for finding in assessment.findings}
    return next((grade for grade in WORST_FIRST if grade in grades), assessment.state)


def gravity(finding: Finding) -> tuple[int, float]:
    """Sorts the worst first."""
    return (*WORST_FIRST, finding.grade).index(finding.grade), -finding.loss


def worst_first(assessment: Assessment) -> list[Finding]:
    return sorted(assessment.findings, key=gravity)


def to_inspect(assessment: Assessment) -> list[Candidate]:
    """Its candidates, without those that are findings, or that would explain nothing."""
    found = {finding.member for finding in assessment.findings}
    return [c for c in assessment.candidates if c.loss > 0 and c.confidence > 0 and c.member not in found]


def unseen(assessment: Assessment) -> int:
    """How many members stand beside "intact" unchecked."""
    if assessment.coverage and assessment.coverage.members:
        return assessment.coverage.unseen
    return 0 if assessment.unknown == "all" else len(assessment.unknown)


def headline(assessment: Assessment, site: Site | None = None) -> str:
    if assessment.findings:
        return "Damaged: " + listed(
            [f"{named(f.member, site)} ({f.grade})" for f in worst_first(assessment)], 2
        )
    if assessment.state == "damaged":
        return f"Damaged: it matches “{assessment.label}”" if assessment.label else "Damaged"
    if assessment.state == "changed":
        return "Changed, under an added load" if assessment.added_load else "Changed, place uncertain"
    if assessment.state == "intact" and (members := unseen(assessment)):
        return f"Intact, with {counted(members, 'member')} not seen"
    return assessment.state.capitalize()


def fault_line(fault: GatewayFault) -> str:
    return f"{fault.gateway}/{fault.channel}".removesuffix("/*") + f" ({fault.kind})"


def broken(assessment: Assessment) -> list[GatewayFault]:
    """Its sensor faults, without whole gateways that are silent: the reasons name those."""
    return [fault for fault in assessment.sensor_faults if (fault.channel, fault.kind) != ("*", "silent")]


def troubles(gateway: GatewayState, model: str) -> list[str]:
    found = ["no current evidence"] if gateway.silent else []
    found += [f"{'all sensors' if f.channel == '*' else f.channel}: {f.kind}" for f in gateway.faults]
    if gateway.model not in (None, model):
        found.append("runs another model than the hub")
    if abs(gateway.clock_offset_s or 0) > CLOCK_SLACK_S:
        found.append(f"its clock is {duration(abs(gateway.clock_offset_s or 0))} off")
    if status := gateway.status:
        found += status.problems
        found += [f"refused model {status.refused_model}"] if status.refused_model else []
    return found


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def ranges(names: Sequence[str]) -> str:
    """All of them, with runs of numbered names cut short: "1 to 24, 30, B7 to B9"."""
    runs: list[list[str]] = []
    for name in names:
        last = re.fullmatch(r"(.*?)([0-9]+)", runs[-1][-1]) if runs else None
        if last and name == f"{last[1]}{int(last[2]) + 1:0{len(last[2])}}":
            runs[-1].append(name)
        else:
            runs.append([name])
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0.995 <= share < 1:
        return ">99%"
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def number(value: float | None) -> str:
    return "–" if value is None else f"{float(f'{value:.3g}') + 0.0:g}".replace("-", "−")


def when(time_s: float) -> str:
    if not DATED_S <= time_s < LAST_S:
        return f"{time_s:z,.0f} s into the recording"
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC"


def ago(time_s: float | None, now_s: float) -> str:
    if time_s is None:
        return "never"
    return when(time_s) if time_s > now_s + CLOCK_SLACK_S else f"{duration(max(now_s - time_s, 0))} ago"


def capital(text: str) -> str:
    """Unlike Jinja's own, it leaves the case of names alone."""
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return capital(text).rstrip(".") + "."
