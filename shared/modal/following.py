"""Which of this hour's modes is which of the earlier hours', for one gateway."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shared.arrays import Floats
from shared.modal.clusters import closest_pairs
from shared.modal.mode import Mode
from shared.modal.shapes import REPEATED, subspace_mac, unit
from shared.units import DAY_S

# Either alone breaks the link between a mode and a track.
FARTHEST = 0.08  # a change of frequency, beyond what all the modes share
MOST_UNLIKE = 0.5  # 1 − MAC
SHARED_SHIFTS = np.linspace(-0.04, 0.04, 33)  # temperature and snow move all frequencies together
SHAPE_MEMORY = 5  # sightings
LONGEST_ABSENCE_DAYS = 400  # a track is kept for a day for each sighting, and at most this: over a winter


@dataclass(frozen=True)
class ModeTrack:
    number: int  # never used again
    frequency_hz: float  # as last seen, and then moved along with the modes that were seen
    shape: tuple[float, ...]  # of unit length, averaged over the last sightings
    seen_s: float
    sightings: int


@dataclass(frozen=True)
class ModeTracks:
    """All that `follow` remembers. It is plain data, to be stored between hours."""

    tracks: tuple[ModeTrack, ...] = ()
    begun: int = 0  # tracks, including those since forgotten


def follow(known: ModeTracks, time_s: float, modes: Sequence[Mode]) -> tuple[ModeTracks, list[int]]:
    """What is known after this hour, and the number of each mode's track.

    Shapes keep modes apart where their frequencies cross. If the number of channels changes, all tracks end.
    """
    tracks = [
        track
        for track in known.tracks
        if time_s - track.seen_s < DAY_S * min(1 + track.sightings, LONGEST_ABSENCE_DAYS)
        and all(len(mode.shape) == len(track.shape) for mode in modes)
    ]
    links = _links(modes, tracks) if modes and tracks else {}
    ratios = [modes[row].frequency_hz / tracks[at].frequency_hz for row, at in links.items()]
    ratio = float(np.median(ratios or [1]))
    tracks = [replace(track, frequency_hz=track.frequency_hz * ratio) for track in tracks]
    begun = known.begun
    for row, mode in enumerate(modes):
        if row not in links:
            begun, links[row] = begun + 1, len(tracks)
            tracks.append(ModeTrack(begun, mode.frequency_hz, (0.0,) * len(mode.shape), time_s, 0))
        tracks[links[row]] = _seen(tracks[links[row]], mode, time_s)
    return ModeTracks(tuple(tracks), begun), [tracks[links[row]].number for row in range(len(modes))]


def _links(modes: Sequence[Mode], tracks: Sequence[ModeTrack]) -> dict[int, int]:
    """Under the shared shift that explains the most."""
    track_hz = np.array([track.frequency_hz for track in tracks])
    moves = np.log(np.array([mode.frequency_hz for mode in modes])[:, None] / track_hz)
    unlike = _unlike(np.array([m.shape for m in modes]), np.array([t.shape for t in tracks]), track_hz)

    def tried(shift: float) -> tuple[float, dict[int, int]]:
        distances = np.hypot((moves - shift) / FARTHEST, unlike / MOST_UNLIKE)
        links = dict(closest_pairs(distances))
        return sum(1 - distances[link] for link in links.items()) - 0.5 * abs(shift) / FARTHEST, links

    return max(map(tried, SHARED_SHIFTS), key=lambda trial: trial[0])[1]


def _unlike(shapes: Floats, known: Floats, known_hz: Floats) -> Floats:
    """A repeated mode may show as any mixture of its tracks, so its own likeness only breaks the tie."""
    read = shapes.any(axis=0)
    unlike = np.ones((len(shapes), len(known)))
    for at, hz in enumerate(known_hz):
        if (both := read & (known[at] != 0)).any():  # a faulty channel is 0 in every shape
            own = subspace_mac(shapes[:, both], known[[at]][:, both])
            mixed = subspace_mac(shapes[:, both], known[np.abs(known_hz / hz - 1) < REPEATED][:, both])
            unlike[:, at] -= 0.7 * mixed + 0.3 * own
    return unlike


def _seen(track: ModeTrack, mode: Mode, time_s: float) -> ModeTrack:
    old, new = np.array(track.shape), np.array(mode.shape)
    both = (old != 0) & (new != 0)
    if both.any():
        new *= np.copysign(np.linalg.norm(old[both]) / np.linalg.norm(new[both]), old @ new)
    shape = np.where(both, old + (new - old) / min(track.sightings + 1, SHAPE_MEMORY), old + new)
    return ModeTrack(
        track.number, mode.frequency_hz, tuple(unit(shape).tolist()), time_s, track.sightings + 1
    )
