"""Files sorted by whose clock they are on, and read into a correlator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lamella.workflows.channels import site_names
from shared.errors import InputError
from shared.modal.correlator import MOST_CHANNELS, Correlator
from shared.progress import Progress, part
from shared.recordings import Recording
from shared.recordings.clock import RATE_TOLERANCE
from shared.site import Site
from shared.units import parse_unit

Opener = Callable[[Path], Recording]
SAME_RATE = 0.005  # files whose rates differ by more would blur a peak
_ACCELERATION = "m/s²"


@dataclass(frozen=True)
class ModalFile:
    """What sorting needs of a file. Some formats are loaded whole, so no file is held open."""

    path: Path
    columns: dict[str, int]  # the channels to analyse, and their places in the file
    named: bool
    rate_hz: float
    dated_s: float | None

    @classmethod
    def of(cls, recording: Recording, site: Site | None, chosen: bool, notes: list[str]) -> "ModalFile":
        """Gauges beside accelerometers are left out, unless the user has `chosen` the channels."""
        names = site_names(site, recording) if site else recording.names
        units = [channel.working_unit if parse_unit(channel.unit) else "" for channel in recording.channels]
        if site:
            moving = {name for gateway in site.gateways for name in site.channels(gateway.name)}
            wanted = [name in moving for name in names]
        else:
            wanted = [chosen or _ACCELERATION not in units or unit in (_ACCELERATION, "") for unit in units]
        if left_out := [name for name, keep in zip(names, wanted, strict=True) if not keep]:
            notes.append(f"Left out, as they are not accelerometers: {', '.join(left_out)}")
        columns = {name: at for at, name in enumerate(names) if wanted[at]}
        dated_s = recording.start_s if recording.dated else None
        return cls(recording.path, columns, recording.named, recording.rate_hz, dated_s)


def by_clock(files: Sequence[ModalFile]) -> list[list[ModalFile]]:
    """Files that share a channel follow one another. Those that share none are of different gateways."""
    groups: list[list[ModalFile]] = []
    for file in files:
        sharing = [group for group in groups if any(name in file.columns for name in channels_of(group))]
        if not sharing:
            groups.append([file])
            continue
        _require_alike(sharing[0][0], file)
        sharing[0] += [*(each for other in sharing[1:] for each in other), file]
        groups = [group for group in groups if group not in sharing[1:]]
    return [
        sorted(group, key=lambda file: file.dated_s or 0) if all(file.dated_s for file in group) else group
        for group in groups
    ]


def channels_of(files: Sequence[ModalFile]) -> list[str]:
    return list(dict.fromkeys(name for file in files for name in file.columns))


def correlate(
    files: Sequence[ModalFile], opened: Opener, notes: list[str], progress: Progress
) -> tuple[Correlator, float, float]:
    """One clock's covariances, its mean rate, and the seconds that were read."""
    names = channels_of(files)
    if len(names) > MOST_CHANNELS:
        raise InputError(
            f"{files[0].path} has {len(names)} channels, and the limit is {MOST_CHANNELS}: "
            "choose some with --channels"
        )
    correlator = Correlator.at(files[0].rate_hz, len(names))
    count, seconds, end_s = 0, 0.0, -np.inf
    for done, file in enumerate(files):
        recording, places = opened(file.path), [names.index(name) for name in file.columns]
        if done and file.dated_s and (before_s := files[done - 1].dated_s):
            _require_later(files[done - 1], file, (file.dated_s - before_s) / max(end_s - before_s, 1e-9))
        for block in recording.blocks(part(progress, done, len(files))):
            if abs(block.rate_hz / file.rate_hz - 1) > RATE_TOLERANCE:
                notes.append(f"{file.path}: what is not sampled at {file.rate_hz:.6g} Hz is left out")
                continue
            # A file with no clock begins at 0 again, so it is not taken to follow on without a break.
            correlator.skip((block.start_s - end_s) * block.rate_hz)
            samples = block.samples[:, list(file.columns.values())]
            if places != list(range(len(names))):
                samples, own = np.full((len(samples), len(names)), np.nan), samples
                samples[:, places] = own
            correlator.add(samples)
            count, seconds, end_s = count + len(samples), seconds + len(samples) / block.rate_hz, block.end_s
        notes += recording.notes
    return correlator, count / seconds if seconds else files[0].rate_hz, seconds


def _require_alike(first: ModalFile, file: ModalFile) -> None:
    if abs(file.rate_hz / first.rate_hz - 1) > SAME_RATE:
        raise InputError(
            f"{file.path} is sampled at {file.rate_hz:.6g} Hz, and {first.path} at {first.rate_hz:.6g} Hz: "
            "analyse them one at a time"
        )
    if not (first.named and file.named) and len(file.columns) != len(first.columns):
        raise InputError(
            f"{file.path} has {len(file.columns)} channels and {first.path} has {len(first.columns)}, with "
            "no names to match them by: analyse them one at a time, or choose the same ones with --channels"
        )


def _require_later(before: ModalFile, file: ModalFile, share: float) -> None:
    """`share` of the earlier file had passed when this one began. Loggers may repeat a few rows."""
    if 0 <= share < 0.5:
        raise InputError(
            f"{before.path} and {file.path} cover the same time and have the same channels: leave one out "
            "or, if they are of different gateways, give their columns different names"
        )
