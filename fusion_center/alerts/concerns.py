"""What in a structure's present state could deserve an alert."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from fusion_center.store import Alert, Session
from fusion_center.store.alerts import Kind, Level
from fusion_center.store.structures import Verdict
from shared.protocol.verdict import Assessment

LEVELS: tuple[Level, ...] = get_args(Level)
CERTIFICATE_DAYS = 30


class Concern(NamedTuple):
    level: Level
    subjects: tuple[str, ...]
    text: str


def concerns(
    verdict: Verdict, stopped: Sequence[str], expiries_s: Mapping[str, float | None]
) -> dict[Kind, Concern | None]:
    """None for a kind that is seen to be absent. A kind of which nothing can be told is left out."""
    assessment = verdict.assessment
    found: dict[Kind, Concern | None] = {}
    if assessment.state != "unknown":
        found["damage"] = None if assessment.state == "intact" else _damage(assessment)

    faults = {
        f"{fault.gateway}/{fault.channel}".removesuffix("/*"): fault.kind
        for fault in assessment.sensor_faults
        if fault.gateway not in verdict.silent
    }
    if faults or not verdict.silent:
        listed = ", ".join(f"{channel} ({kind})" for channel, kind in faults.items())
        found["sensor"] = _warning(tuple(faults), f"Sensor fault: {listed}.")

    found["silence"] = _warning(stopped, f"No current decisions from {', '.join(stopped)}.")

    days = {
        name: (at_s - verdict.assessed_s) / 86400 for name, at_s in expiries_s.items() if at_s is not None
    }
    soon = [name for name in days if days[name] < CERTIFICATE_DAYS]
    listed = ", ".join(f"{name} ({max(days[name], 0):.0f} days left)" for name in soon)
    found["certificate"] = _warning(soon, f"Certificates expire: {listed}. Renew them with `lamella deploy`.")

    found["unknown"] = None
    if assessment.state == "unknown" and not faults and not stopped:  # those have alerts of their own
        found["unknown"] = Concern(
            "warning", (), _with_reasons("The state has long been unknown", assessment)
        )
    return found


def doubt(db: Session, model: str, assessment: Assessment, alert: Alert) -> str:
    """Why `intact` does not show that an alert's damage is gone; empty if it does."""
    if alert.kind != "damage":
        return ""
    baselines = db.structures.baselines(alert.structure)
    if any(each.model == model and each.first_used_s > alert.raised_s for each in baselines):
        return "The model or baseline is newer than this alert, and may hide damage that was not repaired."
    unseen = [name for name in alert.subjects if assessment.grade(name) == "unknown"]
    return f"The sensors cannot vouch for {', '.join(unseen)}, so it may still be there." if unseen else ""


def _warning(subjects: Sequence[str], text: str) -> Concern | None:
    return Concern("warning", tuple(subjects), text) if subjects else None


def _damage(assessment: Assessment) -> Concern:
    if findings := assessment.findings:
        grades: list[Level] = [level for level in LEVELS for finding in findings if finding.grade == level]
        text = " ".join(
            f"Member {finding.member}: {finding.grade}, {finding.loss:.0%} of its stiffness lost "
            f"({finding.confidence:.0%} confidence)."
            for finding in findings
        )
        return Concern(grades[-1] if grades else "changed", tuple(f.member for f in findings), text)
    if assessment.state == "damaged" and assessment.label:
        return Concern("changed", (assessment.label,), f"Damaged: it matches the label {assessment.label}.")
    return Concern("changed", (), _with_reasons("Changed, place uncertain", assessment))


def _with_reasons(text: str, assessment: Assessment) -> str:
    return f"{text}: {'; '.join(assessment.reasons)}." if assessment.reasons else f"{text}."
