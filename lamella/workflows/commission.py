"""Learning a structure's healthy baseline, or extending it, from files or from live gateways."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fusion_center.monitoring.growing import spaced
from fusion_center.store import Store, Stored
from fusion_center.training.growth import grow, remember
from fusion_center.training.guard import change_in, first_change, remembered_change
from fusion_center.training.kept import windows_of
from fusion_center.training.labelled import relabelled
from fusion_center.training.migration import upgraded
from fusion_center.training.steps import Change
from fusion_center.training.temperatures import BATCH_S, LEAST_WINDOWS
from lamella.workflows.models import MOST_WINDOWS, learned, recorded_decisions, recorded_samples, written
from shared.errors import InputError
from shared.model.baseline import ENOUGH_S, ENOUGH_WINDOWS, enough_windows
from shared.model.bundle import Bundle
from shared.progress import Progress, part, quiet
from shared.protocol.decision import Decision
from shared.recordings import ReadOptions, open_with
from shared.signals.sample import Sample, Sampler
from shared.site import Site

POLL_S = 2.0
LONGEST_NOTE = 1000


class ChangedError(InputError):
    """The structure has changed, and a baseline would call that healthy."""


@dataclass
class Consent:
    """Whether the user accepts a structure that has changed, and the notes that record it."""

    despite_damage: bool = False
    note: str | None = None
    found: str | None = None

    def __post_init__(self) -> None:
        if len(self.note or "") > LONGEST_NOTE:
            raise InputError(f"the note has over {LONGEST_NOTE:,} characters: shorten it")

    def require(self, change: Change | None, heading: str) -> None:
        if change and not self.despite_damage:
            raise ChangedError(
                f"{heading}: {change}. A baseline would call that healthy, so the model is left as it was. "
                "Once the structure has been repaired or inspected, add --despite-damage"
            )
        self.found = self.found or (str(change) if change else None)

    @property
    def notes(self) -> list[str]:
        said = (self.found and f"learned despite damage: {self.found}", self.note and f"note: {self.note}")
        return [each for each in said if each]


def commission(
    model: Path | str,
    files: Sequence[Path | str],
    options: ReadOptions | None = None,
    progress: Progress = quiet,
    *,
    add: bool = False,
    despite_damage: bool = False,
    note: str | None = None,
) -> Bundle:
    """Add to the `model` folder a baseline learned from `files`, recordings of the healthy structure.

    With `add`, they extend the present baseline to their temperatures and loadings. Recordings that differ
    from it, or from one another, are refused unless `despite_damage`. A `note` is kept with the result, and
    so are earlier baselines. `options` supply what a file does not state, such as its rate in Hz.

        commission("model", ["healthy.csv"]).manifest.commissioning.notes
    """
    bundle, consent = _opened(model, add), Consent(despite_damage, note)
    site, passes = bundle.site, bundle.commissioned + (not add)
    consent.require(remembered_change(bundle), f"{site.name} has a loss on record")
    recordings = [
        open_with(options or ReadOptions(), Path(file), site.sampling.file_rate_hz) for file in files
    ]
    if bundle.commissioned:
        decisions = recorded_decisions(bundle, recordings, part(progress, 0, passes))
        consent.require(first_change(bundle, decisions), "these recordings differ from the baseline")
        if add:
            return _extended(bundle, decisions, consent)
    samples = recorded_samples(site, recordings, part(progress, passes - 1, passes))
    return add_baseline(bundle, samples, progress, consent)


def commission_live(
    model: Path | str,
    store: Store,
    now: bool = False,
    despite_damage: bool = False,
    progress: Progress = quiet,
    *,
    add: bool = False,
    note: str | None = None,
) -> Bundle:
    """Learn a baseline for the `model` folder from its running gateways, through the hub's `store`.

    It waits for enough windows, unless `now`, and a second call resumes. With `add`, the last fortnight's
    windows extend the present baseline at once. A structure that has changed is refused, unless
    `despite_damage`. A `note` is kept with the result.

        with open_store(store="lamella.db") as store:
            commission_live("model", store)
    """
    bundle, consent = _opened(model, add), Consent(despite_damage, note)
    site = bundle.site
    _require_unchanged(store, site.name, consent)
    if add:
        with store.read() as db:
            first_s, last_s = db.assessments.extent(site.name) or (0, 0)
            period = max(first_s, last_s - BATCH_S), last_s + site.sampling.window_s
            worst, decisions = db.assessments.thinned(site.name, *period, 1), spaced(db, bundle, *period)
            hours = db.decisions.hours(site.name, bundle.manifest.gateways, *period)
        for moment in worst:
            consent.require(change_in(moment.assessment), f"{site.name} has changed in the last fortnight")
        once = {(each.gateway, each.time_s): each for each in (*decisions, *hours)}
        return _extended(bundle, sorted(once.values(), key=lambda each: each.time_s), consent)

    sent = _gathered(bundle, store, now, progress)
    samples = {name: _unpacked(site, name, sent.get(name, [])) for name in bundle.manifest.gateways}
    decisions = [Stored(name, each.time_s, each) for name in samples for each in sent.get(name, [])]
    try:
        _require_unchanged(store, site.name, consent)
        if bundle.commissioned:
            consent.require(first_change(bundle, decisions), "the new windows differ from the baseline")
        result = add_baseline(bundle, samples, progress, consent)
    except ChangedError:
        _stop_gathering(store, site.name)  # so that the next attempt has windows of one state
        raise
    _stop_gathering(store, site.name)
    return result


def commission_from(
    model: Path | str, source: Path | str, progress: Progress = quiet, *, note: str | None = None
) -> Bundle:
    """Learn a baseline for the `model` folder from the windows that the model `source` has kept.

    No recording is needed. The two may be one folder, or `model` may hold a corrected frame with the same
    sensors. The baseline is that of the day on which `source` was commissioned, and grows afresh.

        commission_from("corrected", "model")
    """
    bundle, kept = _opened(model, add=False), Bundle.open(source)
    samples, record = windows_of(kept, bundle.site), kept.manifest.commissioning
    # Kept windows cannot be judged by another baseline, so nothing could guard its replacement.
    if bundle.commissioned and not bundle.path.samefile(kept.path):
        raise InputError(f"{bundle.path} has a baseline of its own: train a new folder, and commission that")
    consent = Consent(despite_damage=True, note=note, found=record.despite_damage if record else None)
    fitted, slow = add_baseline(bundle, samples, progress, consent), record and record.slow_loss
    return remember(fitted, slow, slow.found_s) if slow else fitted


def add_baseline(
    bundle: Bundle,
    samples: Mapping[str, Sequence[Sample]],
    progress: Progress = quiet,
    consent: Consent | None = None,
) -> Bundle:
    """A frame is fitted to the baseline, and the SVMs are trained on it."""
    site, consent, notes = bundle.site, consent or Consent(), []
    labelled = relabelled(upgraded(bundle)) if bundle.manifest.kind == "labels" else None
    trained = learned(site, samples, labelled, progress)
    consent.require(step := trained.step, "the structure changed while these windows were recorded")
    if step:  # a baseline of two states would be blind to their difference
        since_s = step.time_s + step.within_s
        samples = {name: [each for each in own if each.time_s >= since_s] for name, own in samples.items()}
        trained = learned(site, samples, labelled, progress)
        notes.append("only the windows after the change were used")
    notes = [shortfall(site, samples), *consent.notes, *notes]
    return written(bundle.path, site, trained, notes, consent.found)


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


def _opened(model: Path | str, add: bool) -> Bundle:
    bundle = Bundle.open(model)
    if bundle.manifest.only:
        raise InputError(f"{bundle.path} is one gateway's copy: commission the hub's model")
    if add and not bundle.commissioned:
        raise InputError(f"{bundle.path} has no baseline to add to: commission it without --add first")
    return upgraded(bundle)


def _extended(bundle: Bundle, decisions: Sequence[Stored], consent: Consent) -> Bundle:
    judged = [e.gateway for e in decisions if e.decision.shifts and e.decision.model == bundle.version]
    for gateway in bundle.manifest.gateways:
        if (count := judged.count(gateway)) < LEAST_WINDOWS:
            raise InputError(
                f"gateway {gateway} has {count} windows that this model has judged, and adding to a baseline "
                f"needs {LEAST_WINDOWS}: record for longer, or mend the sensors"
            )
    grown, record = (
        grow(bundle, decisions, "user", consent.notes, consent.found),
        bundle.manifest.commissioning,
    )
    unmeasured = all(each.decision.temperature_c is None for each in decisions)
    if grown is bundle and unmeasured and record and record.temperatures_c:
        raise InputError("these windows have no temperature, so none can be added: include the thermometers")
    return grown


def _require_unchanged(store: Store, name: str, consent: Consent) -> None:
    with store.read() as db:
        state = db.structures.require(name)
    said = state.last_known or state.assessment
    consent.require(change_in(said), f"{name} is graded {said.state}")


def _gathered(bundle: Bundle, store: Store, now: bool, progress: Progress) -> dict[str, list[Decision]]:
    name, wanted = bundle.manifest.name, enough_windows(bundle.manifest.sampling.window_s)
    with store.write() as db:
        since_s = db.structures.begin_commissioning(name)
    while not now:
        with store.read() as db:
            slowest = min(db.gateways.of(name), key=lambda gateway: gateway.samples)
        if slowest.samples >= wanted:
            break
        progress(
            f"Gateway {slowest.name} has sent {slowest.samples} of {wanted} windows", slowest.samples / wanted
        )
        time.sleep(POLL_S)
    with store.read() as db:
        # Before its first baseline a gateway sends its windows unasked, and those count too.
        return db.decisions.samples(name, since_s if bundle.commissioned else 0)


def _stop_gathering(store: Store, name: str) -> None:
    with store.write() as db:
        db.structures.end_commissioning(name)


def _unpacked(site: Site, gateway: str, decisions: Sequence[Decision]) -> list[Sample]:
    sampler, samples = Sampler(site, gateway), []
    for decision in decisions[:: len(decisions) // MOST_WINDOWS + 1]:
        try:
            samples.append(sampler.from_bytes(decision.sample, decision.time_s))
        except ValueError:  # made under other sensors or sampling
            continue
    return samples
