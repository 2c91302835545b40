"""Follows each gateway's modes from hour to hour, and holds those after an event against those before."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fusion_center.events.joining import Event
from fusion_center.store import Session
from fusion_center.store.modes import FollowedHour
from shared.modal.following import follow
from shared.modal.mode import Mode
from shared.modal.shapes import REPEATED, SAME_SHAPE, mac
from shared.protocol.bulletins import ModesReport, ReportedMode
from shared.units import DAY_S

NEAR_S = DAY_S / 4  # modes from further off say more of the weather than of the event
MOST_TRACKS = 128


class ModeChange(NamedTuple):
    before: ReportedMode
    after: ReportedMode

    @property
    def shift(self) -> float:
        return self.after.frequency_hz / self.before.frequency_hz - 1

    @property
    def margin(self) -> float:
        """What the shift may be by chance, 19 times in 20."""
        return (
            2
            * float(np.hypot(self.before.frequency_std_hz, self.after.frequency_std_hz))
            / self.before.frequency_hz
        )

    @property
    def is_credible(self) -> bool:
        """Among crowded modes a wrong pairing would pass for a large shift, so that needs a like shape."""
        alike = mac(self.before.amplitudes, self.after.amplitudes) >= SAME_SHAPE
        return bool(alike or abs(self.shift) <= self.margin + REPEATED)

    def in_words(self) -> str:
        moved = f"{self.shift:+.1%} ± {self.margin:.1%}"
        return f"{self.before.frequency_hz:.4g} to {self.after.frequency_hz:.4g} Hz ({moved})"


class ModeComparison(NamedTuple):
    gateway: str
    changes: list[ModeChange]  # of the modes that were found both times, in rising frequency
    warmer_c: float | None


def follow_modes(db: Session, structure: str, gateway: str, time_s: float, report: ModesReport) -> None:
    if db.modes.has(structure, gateway, report):
        return
    tracks, numbers = follow(db.modes.tracks(structure, gateway), time_s, list(map(_mode, report.modes)))
    kept = sorted(tracks.tracks, key=lambda track: (track.seen_s != time_s, -track.sightings))[:MOST_TRACKS]
    db.modes.add(
        structure, gateway, FollowedHour(time_s, report, tuple(numbers)), replace(tracks, tracks=tuple(kept))
    )


def compared(db: Session, structure: str, event: Event) -> list[ModeComparison]:
    """For each gateway with modes on both sides of the event. The one that has the most comes first."""
    found = []
    for track in db.gateways.tracks(structure):
        hours = db.modes.between(structure, track.name, event.start_s - NEAR_S, event.calm_s + NEAR_S)
        earlier = [hour for hour in hours if hour.time_s + hour.report.duration_s <= event.start_s + 1]
        after = next((hour for hour in hours if hour.time_s >= event.start_s), None)
        if earlier and after:
            # The event cuts the last hour short, and a few minutes show few modes.
            before = max(earlier[-2:], key=lambda hour: (len(hour.modes.keys() & after.modes), hour.time_s))
            changes = [
                ModeChange(mode, after.modes[n]) for n, mode in before.modes.items() if n in after.modes
            ]
            changes = [change for change in changes if change.is_credible]
            then_c, now_c = before.report.temperature_c, after.report.temperature_c
            found.append(
                ModeComparison(
                    track.name, changes, None if then_c is None or now_c is None else now_c - then_c
                )
            )
    return sorted(found, key=lambda each: -len(each.changes))


def _mode(mode: ReportedMode) -> Mode:
    shape = tuple(mode.amplitudes.tolist())
    return Mode(mode.frequency_hz, mode.frequency_std_hz, mode.damping, 0, shape, (), 0, 0)
