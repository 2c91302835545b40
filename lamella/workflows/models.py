"""From recordings or a simulation to healthy samples, and from those to a trained model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from edge_node.scoring.hours import THOROUGH
from edge_node.windowing.conditioning import Conditioner
from fusion_center.store import Stored
from fusion_center.training.commissioning import Trained, train
from fusion_center.training.kept import kept_windows
from fusion_center.training.labelled import Labelled
from fusion_center.training.observed import observe
from fusion_center.training.steps import left_out_end
from lamella.workflows.channels import SiteReader
from lamella.workflows.offline import Offline
from shared.model.bundle import WINDOWS, Bundle
from shared.progress import Progress, part, quiet
from shared.recordings import Recording
from shared.signals.blocks import Block
from shared.signals.sample import Sample, Sampler
from shared.site import Site
from simulator.simulation import Simulation

MOST_WINDOWS, MOST_VALUES = 1200, 2**22  # in all of one gateway's samples; more are thinned evenly
FEWEST_KEPT = 400


class Gatherer:
    """Turns blocks into each gateway's samples, passing over windows with a faulty accelerometer."""

    def __init__(self, site: Site) -> None:
        self._stages = {g.name: (Conditioner(site, g.name), Sampler(site, g.name)) for g in site.gateways}
        self.samples: dict[str, list[Sample]] = {name: [] for name in self._stages}
        self._seen, self._strides = dict.fromkeys(self._stages, 0), dict.fromkeys(self._stages, 1)

    def push(self, gateway: str, block: Block | None) -> None:
        """None ends a recording."""
        conditioner, sampler = self._stages[gateway]
        for window in conditioner.push(block) if block else conditioner.flush():
            if not sampler.missing(window):
                if self._seen[gateway] % self._strides[gateway] == 0:
                    self._keep(gateway, sampler.of(window))
                self._seen[gateway] += 1

    def _keep(self, gateway: str, sample: Sample) -> None:
        kept = self.samples[gateway]
        kept.append(sample)
        if len(kept) > min(MOST_WINDOWS, max(MOST_VALUES // sample.covariances.size, FEWEST_KEPT)):
            del kept[1::2]
            self._strides[gateway] *= 2


def simulated_samples(
    simulation: Simulation, windows: int, progress: Progress = quiet, stride: int = 1
) -> dict[str, list[Sample]]:
    """Every `stride`th window."""
    gatherer = Gatherer(simulation.site)
    for done in range(windows):
        for gateway, blocks in simulation.step().items():
            for block in (*blocks, *[None] * (stride > 1)):
                gatherer.push(gateway, block)
        simulation.time_s += (stride - 1) * simulation.site.sampling.window_s
        progress("Simulating the healthy structure", (done + 1) / windows)
    return gatherer.samples


def recorded_samples(
    site: Site, recordings: Sequence[Recording], progress: Progress = quiet
) -> dict[str, list[Sample]]:
    gatherer, reader = Gatherer(site), SiteReader(site)
    for done, recording in enumerate(recordings):
        for gateway, block in reader.blocks(recording, part(progress, done, len(recordings))):
            gatherer.push(gateway, block)
        for each in site.gateways:
            gatherer.push(each.name, None)
    return gatherer.samples


def recorded_decisions(
    bundle: Bundle, recordings: Sequence[Recording], progress: Progress = quiet
) -> list[Stored]:
    """What the bundle's gateways would make of the recordings. None hides another by having its times."""
    offline, reader = Offline(bundle, THOROUGH), SiteReader(bundle.site)
    step_s = bundle.manifest.sampling.window_s / 2
    decisions, latest_s = [], dict.fromkeys(bundle.manifest.gateways, -np.inf)
    for done, recording in enumerate(sorted(recordings, key=lambda each: each.start_s if each.dated else 0)):
        blocks = reader.blocks(recording, part(progress, done, len(recordings)))
        for gateway, block in chain(blocks, ((gateway, None) for gateway in latest_s)):
            for decision in offline.decide(gateway, block):
                latest_s[gateway] = max(decision.time_s, latest_s[gateway] + step_s)
                decisions.append(Stored(gateway, latest_s[gateway], decision))
    return decisions


def learned(
    site: Site,
    samples: Mapping[str, Sequence[Sample]],
    labelled: Labelled | None = None,
    progress: Progress = quiet,
) -> Trained:
    """The baseline and the SVMs, from samples that are taken for healthy."""
    observed = [observe(site, g.name, samples.get(g.name, ()), not labelled) for g in site.gateways]
    trained = train(site, observed, labelled, progress=progress)
    for gateway, own in zip(site.gateways, observed, strict=True):
        unmeasured = np.isnan(own.temperatures_c).all()
        given_s = [s.time_s for s in samples[gateway.name] if unmeasured or np.isfinite(s.temperature_c)]
        trained = replace(trained, step=left_out_end(np.array(given_s), own.times_s) or trained.step)
    if left_out := sum(map(len, samples.values())) - sum(len(each.times_s) for each in observed):
        unlike = (
            f"{left_out} of the healthy windows are unlike the rest, or lack a temperature, and were left out"
        )
        trained = replace(trained, notes=(unlike,))
    return replace(trained, files=trained.files | {WINDOWS: kept_windows(samples)})


def written(
    out: Path, site: Site, trained: Trained, notes: Iterable[str], despite_damage: str | None = None
) -> Bundle:
    """Adds the model to the folder as a new revision."""
    record = trained.commissioning(notes).model_copy(update={"despite_damage": despite_damage})
    return Bundle.write(out, site, trained.kind, trained.files, record)
