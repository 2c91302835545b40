"""The site that a set of recordings implies: its channels, and a rate and window that suit its modes."""

import math
import re
from collections.abc import Sequence

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.recordings import Channel, Recording
from shared.signals.features import spectrum_of
from shared.signals.modes import find_modes
from shared.signals.summary import Summariser
from shared.site import Gateway, Sampling, Sensor, Site

GATEWAY = "g1"
MOST_CHANNELS = 64
USUAL_WINDOW, SHORTEST_WINDOW, LONGEST_WINDOW = 4096, 256, 2**20
WINDOWS_WANTED = 24
CYCLES_WANTED = 600  # of the lowest mode, in a window
RATE_WANTED = 5.0  # times the highest mode
MOST_VALUES = 2**24  # that are read to choose by
FILES_SEEN = 7  # to tell records of blows from those of steady shaking
LONGEST_EVENT = 16 * USUAL_WINDOW
SPARE = 0.02  # later records may be this much shorter than the training ones
GAUGE_KINDS = {"m/m": "strain", "mm": "deflection", "°C": "temperature"}  # by a channel's working unit


def recorded_site(
    name: str, healthy: Sequence[Recording], others: Sequence[Recording], window: int | None
) -> Site:
    """One gateway with the first healthy recording's channels."""
    first = healthy[0]
    kinds = [_kind(channel) for channel in first.channels]
    if "accelerometer" not in kinds:  # strains or displacements then carry the vibration
        kinds = [kind if kind == "temperature" else "accelerometer" for kind in kinds]
    moving = [column for column, kind in enumerate(kinds) if kind == "accelerometer"]
    if not 0 < len(moving) <= MOST_CHANNELS:
        raise InputError(
            f"{first.path} has {len(moving)} vibration channels: choose 1 to {MOST_CHANNELS} with --channels"
        )
    if window is not None and not 64 <= window <= LONGEST_WINDOW:
        raise InputError(f"--window {window} is not from 64 to {LONGEST_WINDOW} samples")
    rate_hz, window = (first.rate_hz, window) if window else _sampling(healthy, others, moving)
    level = int(np.clip(math.log2(window / 2 / max(30, 4 * len(moving))), 1, 4 if len(moving) > 2 else 6))
    return Site(
        name=re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:30] or "structure",
        sampling=Sampling(rate_hz=rate_hz, window_samples=window, level=level, recorded_hz=first.rate_hz),
        sensors=tuple(
            Sensor.model_validate({"name": heading[:190], "kind": kind, "gateway": GATEWAY})
            for heading, kind in zip(first.names, kinds, strict=True)
        ),
        gateways=(Gateway(name=GATEWAY),),
    )


def _kind(channel: Channel) -> str:
    if not channel.unit and re.search(r"temp|therm", channel.name, re.IGNORECASE):
        return "temperature"
    return GAUGE_KINDS.get(channel.working_unit, "accelerometer")


def _sampling(
    healthy: Sequence[Recording], others: Sequence[Recording], moving: list[int]
) -> tuple[float, int]:
    rate_hz = healthy[0].rate_hz
    enough = MOST_VALUES // len(healthy[0].names)
    lengths = np.array([_length(each, rate_hz, enough) for each in (*healthy, *others)])
    shortest = int(lengths[lengths >= np.median(lengths) / 2].min())  # an odd stub must not set every window
    longest = min(int(shortest * (1 - SPARE)), LONGEST_WINDOW)
    # A gust may fall in one file; blows fall in nearly all.
    glimpses = (_head(each, moving, LONGEST_EVENT + 1) for each in healthy[:FILES_SEEN])
    if np.mean([_one_event(each) for each in glimpses]) < 0.8:
        while longest >= 2 * SHORTEST_WINDOW and (lengths[: len(healthy)] // longest).sum() < WINDOWS_WANTED:
            longest = int(longest * 0.9)
    longest = max(longest // 32 * 32, SHORTEST_WINDOW)
    if longest <= USUAL_WINDOW:
        return rate_hz, longest
    hz = _modes_hz(_head(healthy[0], moving, enough), rate_hz, longest)
    if not len(hz):
        return rate_hz, USUAL_WINDOW
    # A fast logger needs a longer window to hold its lowest mode, and far fewer samples in it.
    doublings = max(0, math.ceil(math.log2(CYCLES_WANTED * rate_hz / hz.min() / USUAL_WINDOW)))
    span = min(USUAL_WINDOW << doublings, longest)
    thinning = 2 ** max(0, math.floor(math.log2(rate_hz / (RATE_WANTED * hz.max()))))
    thinning = max(1, min(thinning, span // SHORTEST_WINDOW))
    return rate_hz / thinning, span // thinning // 32 * 32


def _length(recording: Recording, rate_hz: float, enough: int) -> int:
    samples = 0.0
    for block in recording.blocks():
        samples += len(block.samples) * rate_hz / block.rate_hz
        if samples >= enough:
            break
    return round(samples)


def _head(recording: Recording, moving: list[int], enough: int) -> Floats:
    """(channels, samples), with a missing sample at its channel's mean."""
    parts = []
    for block in recording.blocks():
        parts.append(block.samples[:, moving].astype(np.float32))
        if sum(map(len, parts)) >= enough:
            break
    rows = np.ma.masked_invalid(np.vstack(parts).T)
    head: Floats = (rows - rows.mean(axis=1, keepdims=True)).filled(0)
    return head


def _one_event(head: Floats) -> bool:
    """A blow and its decay, say: its parts are unlike each other, so it must stay one window."""
    quarters = [float(np.sum(part**2, dtype=float)) for part in np.array_split(head, 4, axis=1)]
    return max(quarters) > 5 * min(quarters) and head.shape[1] <= LONGEST_EVENT


def _modes_hz(head: Floats, rate_hz: float, window: int) -> Floats:
    window = min(window, head.shape[1])
    summariser, starts = Summariser(window, rate_hz), range(0, head.shape[1] - window + 1, window)
    summaries = np.array(
        [summariser.summarise(spectrum_of(head[:, start : start + window])) for start in starts]
    )
    return find_modes(summariser, summaries)[0]
