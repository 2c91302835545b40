"""The kinds of alert that are about the present: of sensors, gateways and the hub itself.

A new one is a line in RULES, a line in `concerns`, and its name in `store.alerts.Kind`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fusion_center.alerts.sightings import with_reasons
from fusion_center.store.alerts import Kind
from fusion_center.store.structures import Verdict
from shared.units import DAY_S

CERTIFICATE_DAYS = 30


class Rule(NamedTuple):
    topic: str  # for a notice's title
    begin: float  # for how many windows it must last first
    end: float  # for how many it must be seen to be absent


RULES: dict[Kind, Rule] = {
    "sensor": Rule("sensor fault", 1.5, 6),
    "silence": Rule("silent gateway", 1.5, 6),
    "certificate": Rule("certificate near expiry", 0, 0),
    "unknown": Rule("state unknown", 36, 6),  # a new monitor may need half of that to check every member
    "unjudged": Rule("decisions not judged", 0, 6),
    "hub": Rule("the hub is not well", 0, 0),
}


class Concern(NamedTuple):
    subjects: tuple[str, ...]
    text: str


def concerns(
    verdict: Verdict,
    stopped: Sequence[str],
    expiries_s: Mapping[str, float | None],
    unjudged: Mapping[str, str],
    ailments: Mapping[str, str],
) -> dict[Kind, Concern | None]:
    """None for a kind that is seen to be absent. A kind of which nothing can be told is left out.

    `unjudged` says why, by gateway, and `ailments` says what is wrong with the hub, by its part.
    """
    assessment = verdict.assessment
    found: dict[Kind, Concern | None] = {}
    faults = {
        f"{fault.gateway}/{fault.channel}".removesuffix("/*"): fault.kind
        for fault in assessment.sensor_faults
        if fault.gateway not in verdict.silent
    }
    if faults or not verdict.silent:
        listed = ", ".join(f"{channel} ({kind})" for channel, kind in faults.items())
        found["sensor"] = _about(tuple(faults), f"Sensor fault: {listed}.")

    found["silence"] = _about(stopped, f"No current decisions from {', '.join(stopped)}.")

    days = {
        name: (at_s - verdict.assessed_s) / DAY_S for name, at_s in expiries_s.items() if at_s is not None
    }
    soon = [name for name in days if days[name] < CERTIFICATE_DAYS]
    listed = ", ".join(f"{name} ({max(days[name], 0):.0f} days left)" for name in soon)
    found["certificate"] = _about(soon, f"Certificates expire: {listed}. Renew them with `lamella deploy`.")

    found["unknown"] = None
    if assessment.state == "unknown" and not faults and not stopped:  # those have alerts of their own
        found["unknown"] = Concern((), with_reasons("The state has long been unknown", assessment) + ".")

    listed = " ".join(f"From {gateway}: {why}." for gateway, why in unjudged.items())
    found["unjudged"] = _about(tuple(unjudged), f"Decisions are kept but not judged. {listed}")
    found["hub"] = _about(tuple(ailments), f"The hub is not well: {'; '.join(ailments.values())}.")
    return found


def _about(subjects: Sequence[str], text: str) -> Concern | None:
    return Concern(tuple(subjects), text) if subjects else None
