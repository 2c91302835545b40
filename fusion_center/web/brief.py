"""What an operator's first screen says of a structure: is it safe, where, since when, and what now."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fusion_center.store import Alert, Moment, Session, StructureState
from fusion_center.store.assessments import severity
from fusion_center.store.gateways import Track
from fusion_center.store.periods import Periods
from fusion_center.web.formatting import broken, tone
from shared.protocol.verdict import Assessment

ADVICE = {
    "severe": "Do not take it as safe. Call its engineer now, and keep people away until they have decided.",
    "moderate": "Do not take it as safe. Call its engineer today, and have the place inspected.",
    "damaged": "Do not take it as safe. Call its engineer today, and have it inspected.",
    "minor": "Tell its engineer, have the place inspected soon, and watch whether the loss grows.",
    "changed": "Tell its engineer, who can judge whether it is still safe, and look for the cause.",
    "unknown": "Do not take it as safe: it is not being checked at present.",
}
_SEVERITIES = {"unknown": (1, 1), "changed": (2, 5), "damaged": (3, 5)}  # that continue a state


@dataclass(frozen=True)
class Brief:
    tone: str  # "intact" only if nothing at all calls for attention
    advice: str
    since_s: float | None  # None while it is intact
    before: Moment | None  # while it is unknown, the last verdict that was not
    gateways: int
    silent: list[Track]
    newest_s: float | None  # when the newest decision was made, by the hub's clock

    @classmethod
    def of(cls, db: Session, state: StructureState, alerts: Sequence[Alert], hub_works: bool) -> "Brief":
        """`alerts` are the structure's open ones."""
        said, tracks = state.assessment, db.gateways.tracks(state.name)
        silent = [track for track in tracks if state.stale or track.name in state.silent]
        since_s, before = _since_s(db, state), None
        if said.state == "unknown" and not state.stale:
            until_s = math.inf if since_s is None else since_s  # a silence leaves nothing in the history
            before = next(iter(db.assessments.page(state.name, until_s=until_s, limit=1)), None)
            since_s = before.time_s + state.window_s if before else since_s
        errands = _errands(said, alerts, hub_works, bool(silent))
        advice = [ADVICE[tone(said)]] if severity(said) else []
        return cls(
            "warning" if said.state == "intact" and errands else tone(said),
            " ".join([*advice, *errands][:2]) or "Nothing. No change has been found.",
            since_s,
            before,
            len(tracks),
            silent,
            max((track.made_s for track in tracks if track.made_s is not None), default=None),
        )


def _since_s(db: Session, state: StructureState) -> float | None:
    said = state.assessment
    if state.stale:
        return state.assessed_s
    if not severity(said):
        return None
    held_s = Periods(db.connection, db.now_s).since_s(state.name, *_SEVERITIES[said.state])
    times_s = [held_s, *(finding.onset_s for finding in said.findings)]
    return min((time_s for time_s in times_s if time_s is not None), default=None)


def _errands(said: Assessment, alerts: Sequence[Alert], hub_works: bool, silent: bool) -> list[str]:
    """The most pressing first."""
    damage_was_found = not said.findings and any(alert.kind == "damage" for alert in alerts)
    wanted = {
        "Have the hub repaired.": not hub_works,
        "A change was found earlier: read its alert.": damage_was_found and severity(said) < 2,
        "Compare the added load with what the structure may carry.": said.added_load,
        "Check the power and the network of the silent gateways.": silent and hub_works,
        "Have the faulty sensors repaired.": broken(said),
        "Read the open alerts.": alerts and said.state == "intact" and not damage_was_found,
    }
    return [errand for errand, due in wanted.items() if due]
