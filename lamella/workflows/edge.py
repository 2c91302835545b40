"""Run a gateway, check its settings, or listen to its sensors."""

import fcntl
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edge_node.agent import Agent
from edge_node.probe import ChannelReport, probe
from edge_node.scoring.models import check_name, try_out
from edge_node.settings import GatewaySettings
from edge_node.sources import ReplaySettings, Source, check_sources, open_source
from edge_node.windowing.stream import problems_of
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.progress import Progress, quiet
from shared.site import Site

if TYPE_CHECKING:
    from lamella.workflows.replay import SiteReplay


@dataclass(frozen=True)
class Summary:
    structure: str
    gateway: str
    model: str
    decisions: int  # made in this run; in a replay, with those from before a restart
    backlog: int
    dropped: int
    problems: tuple[str, ...]


def run_gateway(
    settings: GatewaySettings,
    sources: Sequence[Source] | None = None,
    stop: threading.Event | None = None,
    progress: Progress = quiet,
) -> Summary:
    """Run until `stop` is set, or until a replay has ended and the hub has acknowledged all of it.

    `sources` take the place of those in the `settings`, and stay the caller's to close.

        replay = {"kind": "replay", "files": ["monday.csv"], "speed": 0}
        run_gateway(GatewaySettings(name="g1", model="model", sources=[replay])).decisions
    """
    bundle, stop = Bundle.open(settings.model), stop or threading.Event()
    check_name(bundle.site, settings.name)
    folder = settings.state / bundle.site.name / settings.name
    with ExitStack() as stack:
        stack.enter_context(_sole_use(folder))
        recording = ""
        if not sources:
            sources, recording = _open_sources(settings, bundle.site, stack)
        agent = Agent(settings, bundle, folder, sources, recording)
        agent.run(stop, progress)
        status, made = agent.status(), agent.made
    if not made and not stop.is_set():
        window_s = bundle.site.sampling.window_s
        raise InputError(f"the replay held no whole window: give {window_s:g} s or more without a gap")
    return Summary(
        bundle.site.name, settings.name, status.model, made, status.backlog, status.dropped, status.problems
    )


def check_gateway(settings: GatewaySettings) -> tuple[str, ...]:
    """Refuse whatever in the `settings` would stop a start, touching no sensor or broker.

    Returns the site's channels that no source feeds.

        check_gateway(settings)  # ("a3.x", "a3.y", "a3.z")
    """
    bundle = Bundle.open(settings.model)
    try_out(bundle, settings.name)
    if settings.broker.tls:
        settings.broker.tls_context()
    unfed = _check_sources(settings, bundle.site)
    _open_replay(settings, bundle.site)
    return unfed


def probe_gateway(settings: GatewaySettings, seconds: float = 10.0) -> tuple[list[ChannelReport], list[str]]:
    """Listen to the sources in the `settings` for so many `seconds`.

    Returns each channel's rate in Hz, its level and noise (in m/s², strain, mm or °C), and any problems.

        channels, problems = probe_gateway(settings, seconds=5)
    """
    site = Bundle.open(settings.model).site
    check_name(site, settings.name)
    with ExitStack() as stack:
        sources, _ = _open_sources(settings, site, stack)
        expected = [*site.channels(settings.name), *(gauge.name for gauge in site.gauges(settings.name))]
        reports = probe(sources, seconds, expected)
        return reports, problems_of(sources)


def _check_sources(settings: GatewaySettings, site: Site) -> tuple[str, ...]:
    name = settings.name
    if not settings.sources:
        raise InputError(f"gateway {name} has no source: add [[sources]] to its settings, or give --replay")
    return check_sources(settings.sources, site, name)


def _open_replay(settings: GatewaySettings, site: Site) -> "SiteReplay | None":
    if not isinstance(source := settings.sources[0], ReplaySettings):
        return None
    from lamella.workflows.replay import SiteReplay  # a gateway with real sensors has no use for readers

    return SiteReplay(source, site, settings.name)


def _open_sources(settings: GatewaySettings, site: Site, stack: ExitStack) -> tuple[Sequence[Source], str]:
    """The sources, and the name of the recording if they are a replay."""
    _check_sources(settings, site)
    if replay := _open_replay(settings, site):
        return [replay], replay.identity()
    return [stack.enter_context(open_source(each)) for each in settings.sources], ""


@contextmanager
def _sole_use(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"a gateway is running in {folder} already: stop it, or give another state"
            ) from None
        yield
    finally:
        os.close(descriptor)
