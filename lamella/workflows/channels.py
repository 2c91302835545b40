"""Which of a site's channels a recording holds."""

import re
from collections.abc import Iterator
from dataclasses import replace

from edge_node.windowing.conditioning import RATE_TOLERANCE
from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.recordings import Recording
from shared.signals.blocks import Block
from shared.site import Site


def site_names(site: Site, recording: Recording) -> tuple[str, ...]:
    """The recording's channels under the site's names: by name where any is known, else by position."""
    gateways = [gateway.name for gateway in site.gateways]
    moving = [channel for gateway in gateways for channel in site.channels(gateway)]
    every = [c for g in gateways for c in (*site.channels(g), *(gauge.name for gauge in site.gauges(g)))]
    known = {_key(name): name for name in every}
    names = tuple(name if name in every else known.get(_key(name), name) for name in recording.names)
    # Columns of a site with no drawing have no place to be mixed up with; nor have columns with no names.
    positional = not recording.named or not site.members
    invented = all(re.fullmatch(r"ch\d+", name) for name in every) and set(names) != set(every)
    if recording.named and set(names) & set(moving) and not (invented and len(names) == len(every)):
        return names
    for order in (moving, every) if positional else ():
        if len(order) == len(names):
            listed = [channel for sensor in site.sensors for channel in sensor.channels if channel in order]
            if listed != order:
                at = next(at for at, channel in enumerate(order) if channel != listed[at])
                raise InputError(
                    f"{recording.path} does not name its channels, and channel {at + 1} could be "
                    f"{listed[at]} (as in the sensors table) or {order[at]} (gateway by gateway): "
                    "head the columns with their names"
                )
            return tuple(order)
    raise InputError(
        f"{recording.path} has {len(names)} channels ({_some(recording.names)}), but the model expects "
        f"{len(moving)} ({_some(tuple(moving))}): head its columns so, or choose them with --channels"
    )


def matching_notes(site: Site, recording: Recording) -> Iterator[str]:
    names = site_names(site, recording)
    if recording.named and list(map(_key, names)) != list(map(_key, recording.names)):
        yield f"Columns {_some(recording.names)} were taken, by position, for {_some(names)}"
    if recording.rate_hz < (1 - RATE_TOLERANCE) * site.sampling.rate_hz:
        yield f"{recording.path}: {recording.rate_hz:g} Hz is under the model's {site.sampling.rate_hz:g} Hz"


class SiteReader:
    """Reads recordings in turn. One with no date follows on from the last that had the same channels."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._ends_s: dict[tuple[str, ...], float] = {}

    def blocks(self, recording: Recording, progress: Progress = quiet) -> Iterator[tuple[str, Block]]:
        """Each block, for each gateway that has an accelerometer in the recording."""
        site, names = self._site, site_names(self._site, recording)
        gateways = [
            gateway.name for gateway in site.gateways if set(site.channels(gateway.name)) & set(names)
        ]
        shift_s = 0.0 if recording.dated else self._ends_s.get(recording.names, 0.0) - recording.start_s
        for block in recording.blocks(progress):
            renamed = replace(block, channels=names, start_s=block.start_s + shift_s)
            self._ends_s[recording.names] = renamed.end_s
            yield from ((gateway, renamed) for gateway in gateways)


def _key(name: str) -> str:
    return re.sub(r"[\s._:-]+", " ", name.casefold()).strip()


def _some(names: tuple[str, ...]) -> str:
    return ", ".join(names[:4]) + (", ..." if len(names) > 4 else "")
