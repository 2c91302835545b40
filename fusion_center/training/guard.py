"""Holds new windows against the baseline that they would replace or extend."""

from collections.abc import Sequence

from fusion_center.diagnosis.monitor import Monitor
from fusion_center.store import Stored
from fusion_center.training.steps import Change
from shared.model.bundle import Bundle
from shared.protocol.verdict import Assessment, Finding

LOOKS = 12  # assessments in the time for which the monitor remembers a window


def first_change(bundle: Bundle, decisions: Sequence[Stored]) -> Change | None:
    """What the bundle's own monitor finds in these decisions."""
    monitor, change = Monitor(bundle), None
    every = max(monitor.MEMORY // LOOKS, 1) * len(bundle.manifest.gateways)
    for count, (gateway, time_s, decision) in enumerate(sorted(decisions, key=lambda each: each.time_s), 1):
        monitor.add(gateway, decision, time_s)
        if count % every and count < len(decisions):
            continue
        found = change_in(assessment := monitor.assess())
        if found and change:  # a second look often knows the member
            return Change(min(change.time_s, found.time_s), found.what)
        change = change or found
        if assessment.findings:
            break
    return change


def remembered_change(bundle: Bundle) -> Change | None:
    """A slow loss, which a day's recordings may be too short to show."""
    if not (record := bundle.manifest.commissioning) or not (slow := record.slow_loss):
        return None
    finding = slow.finding
    return Change(finding.onset_s or slow.found_s, _lost(finding))


def _lost(finding: Finding) -> str:
    return f"{finding.member} has lost {finding.loss:.0%} of its stiffness"


def change_in(assessment: Assessment) -> Change | None:
    if assessment.state not in ("changed", "damaged"):
        return None
    onsets_s = [finding.onset_s for finding in assessment.findings if finding.onset_s is not None]
    found = [_lost(each) for each in assessment.findings]
    if assessment.added_load:
        found.append(f"it carries {assessment.added_load.in_words()}")
    if not found and assessment.label:
        found.append(f"it is like the state {assessment.label!r}")
    what = "; ".join(found or assessment.reasons[:2]) or "it has left its baseline"
    return Change(min(onsets_s, default=assessment.time_s), what)
