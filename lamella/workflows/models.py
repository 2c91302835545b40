"""Joining baselines, the frame model and training into a bundle's files."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from edge_node.windowing.conditioning import Conditioner
from fusion_center.diagnosis.readings import READINGS, Readings
from fusion_center.training.baseline import Learned, learn_baseline
from lamella.workflows.channels import SiteReader
from shared.frame.expected import Expectation
from shared.frame.structure import Structure
from shared.model.baseline import COARSEST_SHIFT, DRIFT_WINDOWS, baseline_file
from shared.model.bundle import Commissioning, npz
from shared.progress import Progress, part, quiet
from shared.recordings import Recording
from shared.signals.blocks import Block
from shared.signals.sample import Sample, Sampler
from shared.site import Site
from simulator.scenario import Conditions
from simulator.simulation import Simulation

DESIGN_WINDOWS = 100
MOST_WINDOWS, MOST_VALUES = 2000, 2**24  # in all of one gateway's samples; more are thinned evenly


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
            if sampler.shaken(window):
                if self._seen[gateway] % self._strides[gateway] == 0:
                    self._keep(gateway, sampler.of(window))
                self._seen[gateway] += 1

    def _keep(self, gateway: str, sample: Sample) -> None:
        kept = self.samples[gateway]
        kept.append(sample)
        if len(kept) > min(MOST_WINDOWS, max(MOST_VALUES // sample.covariances.size, 2 * DESIGN_WINDOWS)):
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


def learn_baselines(
    site: Site, samples: Mapping[str, Sequence[Sample]], progress: Progress = quiet
) -> list[Learned]:
    learned = []
    for gateway in site.gateways:
        learned.append(learn_baseline(site, gateway.name, samples.get(gateway.name, ())))
        progress("Learning the baselines", len(learned) / len(site.gateways))
    return learned


def design(site: Site, progress: Progress = quiet) -> tuple[Expectation, list[Learned]]:
    """The frame model, and baselines that stand in for the real ones: those of the structure as designed."""
    simulation = Simulation(site, Conditions(model_error=0, swing_c=0))
    learned = learn_baselines(site, simulated_samples(simulation, DESIGN_WINDOWS, progress), progress)
    return frame_model(simulation.built, learned), learned


def frame_model(structure: Structure, learned: Sequence[Learned]) -> Expectation:
    return Expectation(structure, _levels(learned))


def baseline_files(site: Site, learned: Sequence[Learned]) -> dict[str, bytes]:
    baselines = [each.baseline for each in learned]
    files = {baseline_file(g.name): each.to_bytes() for g, each in zip(site.gateways, baselines, strict=True)}
    return files | {READINGS: npz(vars(Readings.of(site, baselines)))}


def commissioning(learned: Sequence[Learned], notes: Iterable[str] = ()) -> Commissioning:
    ranges = [(c.low_c, c.high_c) for each in learned if np.isfinite((c := each.baseline.climate).low_c)]
    return Commissioning(
        windows=min(len(each.times_s) for each in learned),
        temperatures_c=(round(max(r[0] for r in ranges), 1), round(min(r[1] for r in ranges), 1))
        if ranges
        else None,
        notes=tuple(notes),
    )


def remarks(learned: Sequence[Learned], samples: Mapping[str, Sequence[Sample]], vouching: bool) -> list[str]:
    """What was left out and, where the baseline alone must vouch for the structure, how finely it sees."""
    left_out = sum(map(len, samples.values())) - sum(len(each.times_s) for each in learned)
    said = []
    if left_out:
        said.append(
            f"{left_out} of the healthy windows are unlike the rest, or lack a temperature, and were left out"
        )
    baselines = [each.baseline for each in learned]
    finest = [
        min(b.shift_limits(n)[~b.limits.tones].min(initial=np.inf) for b in baselines)
        for n in (1, DRIFT_WINDOWS)
    ]
    if vouching and finest[1] > COARSEST_SHIFT:
        said.append(
            "no natural frequency can be followed closely, so the answer will never be intact: "
            "give longer recordings, and only the vibration's channels"
        )
    elif vouching:
        said.append(
            f"a frequency shift of {finest[0]:.1%} shows in one window, {finest[1]:.1%} in {DRIFT_WINDOWS}"
        )
    return said


def _levels(learned: Sequence[Learned]) -> list[float]:
    """A weak and a strong level of shaking, over the usual one."""
    levels: list[float] = np.exp(
        np.quantile(np.concatenate([each.levels for each in learned]), (0.2, 0.8)) / 2
    ).tolist()
    return levels
