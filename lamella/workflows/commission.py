"""Learning a structure's healthy baseline, from files or from live gateways."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fusion_center.store import Store
from fusion_center.training.labelled import relabelled
from fusion_center.training.migration import upgraded
from lamella.workflows.models import MOST_WINDOWS, recorded_samples, write_trained
from shared.errors import InputError
from shared.model.baseline import ENOUGH_S, ENOUGH_WINDOWS, enough_windows
from shared.model.bundle import Bundle
from shared.progress import Progress, quiet
from shared.protocol.decision import Decision
from shared.recordings import ReadOptions, open_with
from shared.signals.sample import Sample, Sampler
from shared.site import Site

POLL_S = 2.0


def commission(
    model: Path | str,
    files: Sequence[Path | str],
    options: ReadOptions | None = None,
    progress: Progress = quiet,
) -> Bundle:
    """Add to the `model` folder a baseline learned from `files`, recordings of the healthy structure.

    Earlier baselines are kept. `options` supply what a file does not state, such as its rate in Hz.

        commission("model", ["healthy.csv"]).manifest.commissioning.notes
    """
    bundle = Bundle.open(model)
    site = bundle.site
    recordings = [
        open_with(options or ReadOptions(), Path(file), site.sampling.file_rate_hz) for file in files
    ]
    return add_baseline(bundle, recorded_samples(site, recordings, progress), progress)


def commission_live(
    model: Path | str,
    store: Store,
    now: bool = False,
    despite_damage: bool = False,
    progress: Progress = quiet,
) -> Bundle:
    """Learn a baseline for the `model` folder from its running gateways, through the hub's `store`.

    It waits for enough windows, unless `now`, and a second call resumes. A structure that is graded damaged
    is refused, unless `despite_damage`.

        with open_store(store="lamella.db") as store:
            commission_live("model", store)
    """
    bundle = Bundle.open(model)
    site = bundle.site
    with store.write() as db:
        state = db.structures.require(site.name)
        if state.assessment.state == "damaged" and state.commissioning_since_s is None and not despite_damage:
            raise InputError(
                f"{site.name} is graded damaged, and a new baseline would call that healthy: "
                "once it is repaired or inspected, add --despite-damage"
            )
        since_s = db.structures.begin_commissioning(site.name)
    wanted = enough_windows(site.sampling.window_s)
    while not now:
        with store.read() as db:
            slowest = min(db.gateways.of(site.name), key=lambda gateway: gateway.samples)
        if slowest.samples >= wanted:
            break
        progress(
            f"Gateway {slowest.name} has sent {slowest.samples} of {wanted} windows", slowest.samples / wanted
        )
        time.sleep(POLL_S)
    with store.read() as db:
        # Before its first baseline a gateway sends its windows unasked, and those count too.
        sent = db.decisions.samples(site.name, since_s if bundle.commissioned else 0)
    samples = {
        gateway.name: _unpacked(site, gateway.name, sent.get(gateway.name, [])) for gateway in site.gateways
    }
    result = add_baseline(bundle, samples, progress)
    with store.write() as db:
        db.structures.end_commissioning(site.name)
    return result


def add_baseline(
    bundle: Bundle, samples: Mapping[str, Sequence[Sample]], progress: Progress = quiet
) -> Bundle:
    """A frame is fitted to the baseline, and the SVMs are trained on it."""
    site = bundle.site
    if bundle.manifest.only:
        raise InputError(f"{bundle.path} is one gateway's copy: commission the hub's model")
    labelled = relabelled(upgraded(bundle)) if bundle.manifest.kind == "labels" else None
    return write_trained(bundle.path, site, samples, [shortfall(site, samples)], labelled, progress)


def shortfall(site: Site, samples: Mapping[str, Sequence[Sample]]) -> str:
    """Whether these windows are enough, in words."""
    windows = min(len(samples.get(gateway.name, ())) for gateway in site.gateways)
    span_s = min((np.ptp([s.time_s for s in own]) for own in samples.values() if own), default=0)
    lacking = []
    if windows < ENOUGH_WINDOWS:
        lacking.append(f"{windows} windows of {ENOUGH_WINDOWS}")
    if (hours := (span_s + site.sampling.window_s) / 3600) < 0.98 * ENOUGH_S / 3600:
        lacking.append(f"{hours:.1f} hours of a day's 24")
    return f"not yet enough: {', and '.join(lacking)}" if lacking else "has seen enough"


def _unpacked(site: Site, gateway: str, decisions: Sequence[Decision]) -> list[Sample]:
    sampler, samples = Sampler(site, gateway), []
    for decision in decisions[:: len(decisions) // MOST_WINDOWS + 1]:
        try:
            samples.append(sampler.from_bytes(decision.sample, decision.time_s))
        except ValueError:  # made under other sensors or sampling
            continue
    return samples
