"""Whether a structure is still watched while its sensors' packets get lost.

The dome is sampled at 100 Hz in packets of a quarter of a second, as a Raspberry Shake sends them, and is
commissioned without any loss. Packets are then lost channel by channel, or for all channels at once.
"""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, at_least, at_most
from edge_node.windowing.filling import holes
from fusion_center.diagnosis.monitor import Monitor
from lamella.workflows.commission import add_baseline
from lamella.workflows.models import simulated_samples
from lamella.workflows.offline import Offline
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.signals.blocks import Block
from simulator.dome import dome
from simulator.scenario import FIELD, HEALTHY, Scenario
from simulator.simulation import Simulation

SEED = 80_011
RATE_HZ, PACKET = 100.0, 25
SHARES = (0.01, 0.05)
COMMISSIONING_STRIDE = 2  # every other window of a day
LEAD_IN_HOURS = 1


def measure(healthy_hours: float = 4, members: int = 3) -> list[Figure]:
    site = dome("field")
    with tempfile.TemporaryDirectory() as folder:
        windows = math.ceil(86400 / site.sampling.window_s / COMMISSIONING_STRIDE)
        simulation = Simulation(site, FIELD, SEED, rate_hz=RATE_HZ)
        samples = simulated_samples(simulation, windows, stride=COMMISSIONING_STRIDE)
        bundle = add_baseline(Bundle.write(Path(folder) / "model", site, "frame", {}, None), samples)
        cases = enumerate(product(SHARES, (False, True)))
        return [
            figure
            for number, (share, together) in cases
            for figure in _Network(bundle, share, together, number).figures(healthy_hours, members)
        ]


class _Network:
    def __init__(self, bundle: Bundle, share: float, together: bool, number: int) -> None:
        self._bundle, self._share, self._together = bundle, share, together
        self._rng = np.random.default_rng([SEED, number])
        self._simulation = Simulation(bundle.site, FIELD, SEED, number, rate_hz=RATE_HZ)
        self._offline = Offline(bundle)

    def figures(self, healthy_hours: float, members: int) -> list[Figure]:
        monitor, states, judged = Monitor(self._bundle), [], []
        for decisions in self._follow(monitor, HEALTHY, healthy_hours):
            judged += [decision.novelty is not None and not decision.faults for decision in decisions]
            states.append(monitor.assess().state)
        named = [self._is_named(m) for m in self._rng.choice(self._bundle.site.member_names, members, False)]
        case = f"{self._share:.0%} of packets lost {'together' if self._together else 'channel by channel'}"
        return [
            at_least(f"{case}: windows judged (simulated, n = {len(judged)})", np.mean(judged), 0.95),
            at_most(
                f"{case}: false alarms (n = {len(states)})",
                sum(s in ("changed", "damaged") for s in states),
                0,
            ),
            Figure(f"{case}: share of the time called intact", states.count("intact") / len(states)),
            at_least(f"{case}: 40% loss named within two hours (n = {members})", np.mean(named), 1),
        ]

    def _is_named(self, member: str) -> bool:
        self._offline.restart()
        monitor = Monitor(self._bundle)
        for _ in self._follow(monitor, HEALTHY, LEAD_IN_HOURS):
            pass
        return any(
            [finding.member for finding in monitor.assess().findings] == [member]
            for _ in self._follow(monitor, Scenario({str(member): 0.4}), 2)
        )

    def _follow(self, monitor: Monitor, scenario: Scenario, hours: float) -> Iterator[list[Decision]]:
        self._simulation.scenario = scenario
        for _ in range(int(hours * 3600 / self._bundle.site.sampling.window_s)):
            decisions = [
                (gateway, decision)
                for gateway, blocks in self._simulation.step().items()
                for block in blocks
                for arrived in self._arriving(block)
                for decision in self._offline.decide(gateway, arrived)
            ]
            for gateway, decision in decisions:
                monitor.add(gateway, decision, decision.time_s)
            yield [decision for _, decision in decisions]

    def _arriving(self, block: Block) -> list[Block]:
        """As a source gives it: with NaN for one channel's lost packet, and a gap where all are lost."""
        count, channels = block.samples.shape
        lost = self._rng.random((math.ceil(count / PACKET), 1 if self._together else channels)) < self._share
        lost = lost.repeat(PACKET, axis=0)[:count]
        samples = np.where(lost, np.nan, block.samples)
        return [
            replace(block, samples=samples[first : first + length], start_s=block.start_s + first / RATE_HZ)
            for first, length in zip(*holes(~lost.all(axis=1)), strict=True)
        ]
