"""Adds to a verdict the slow loss that its model remembers; `slow` finds it."""

from shared.model.bundle import Manifest
from shared.protocol.verdict import Assessment


def with_slow_loss(said: Assessment, manifest: Manifest) -> Assessment:
    slow = manifest.commissioning.slow_loss if manifest.commissioning else None
    if not slow or said.time_s < slow.found_s:
        return said
    member = slow.finding.member
    # The last hours may put the same loss down to a neighbour.
    if any(each.member == member for finding in said.findings for each in (finding, *finding.runners_up)):
        return said
    findings = (*said.findings, slow.finding)
    reasons = (f"the loss in {member} shows in four weeks of evidence", *said.reasons)
    changes = {"state": "damaged", "findings": findings, "label": findings[0].member, "reasons": reasons}
    return said.model_copy(update=changes)
