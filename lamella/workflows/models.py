"""From recordings or a simulation to healthy samples, and from those to a trained model."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from edge_node.windowing.conditioning import Conditioner
from fusion_center.training.commissioning import train
from fusion_center.training.labelled import Labelled
from fusion_center.training.observed import observe
from lamella.workflows.channels import SiteReader
from shared.model.bundle import Bundle, Kind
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


def write_trained(
    out: Path,
    site: Site,
    samples: Mapping[str, Sequence[Sample]],
    notes: Iterable[str] = (),
    labelled: Labelled | None = None,
    progress: Progress = quiet,
) -> Bundle:
    """Learns the baseline from these healthy samples, and adds the model to the folder as a new revision."""
    observed = [observe(site, g.name, samples.get(g.name, ()), not labelled) for g in site.gateways]
    trained = train(site, observed, labelled, progress=progress)
    if left_out := sum(map(len, samples.values())) - sum(len(each.times_s) for each in observed):
        unlike = (
            f"{left_out} of the healthy windows are unlike the rest, or lack a temperature, and were left out"
        )
        notes = (*notes, unlike)
    kind: Kind = "labels" if labelled else "frame" if site.members else "baseline"
    return Bundle.write(out, site, kind, trained.files, trained.commissioning(notes))
