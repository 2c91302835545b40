"""What an event's alert says: first what happened, and then what was found."""

from collections.abc import Sequence

from fusion_center.alerts.sightings import with_reasons
from fusion_center.events.joining import Event, moment
from fusion_center.events.modes import ModeComparison
from shared.protocol.verdict import Assessment

MOST_EVENTS, MOST_MODES = 3, 8
OVERDUE = "The answer is overdue"


def happened(events: Sequence[Event]) -> str:
    """The strongest few, in the order in which they came."""
    shown = sorted(events, key=lambda event: -event.peak.m_s2)[:MOST_EVENTS]
    more = f" There were {len(events)} strong events in all." if len(events) > len(shown) else ""
    return " ".join(event.in_words() for event in events if event in shown) + more


def promised(due_s: float) -> str:
    return f"Do not take it as intact until it is checked. An answer is expected by {moment(due_s)}."


def overdue(assessment: Assessment) -> str:
    return with_reasons(f"{OVERDUE}, so do not take it as intact", assessment) + "."


def found(answer: Assessment) -> str:
    findings = "; ".join(
        f"{each.member}, {each.grade}, {each.loss:.0%} of its stiffness lost ({each.confidence:.0%} sure)"
        for each in answer.findings
    )
    verdict = {
        "intact": "After it the structure is intact",
        "damaged": f"After it the structure is damaged: {findings or f'it matches the label {answer.label}'}",
    }.get(answer.state) or with_reasons("After it the structure has changed, place uncertain", answer)
    coverage = answer.coverage.in_words() if answer.coverage else ""
    return f"{verdict}." + (f" Coverage: {coverage}." if coverage else "")


def modes_moved(comparisons: Sequence[ModeComparison]) -> str:
    if not comparisons or not (best := comparisons[0]).changes:
        return "No mode was found both before and after."
    clearest = sorted(best.changes, key=lambda change: change.margin - abs(change.shift))[:MOST_MODES]
    listed = ", ".join(change.in_words() for change in best.changes if change in clearest)
    warmer = "" if best.warmer_c is None else f" The temperature changed by {best.warmer_c:+.1f} °C."
    return f"Modes before and after, at gateway {best.gateway}: {listed}.{warmer}"
