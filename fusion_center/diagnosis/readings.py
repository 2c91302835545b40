"""The slow readings that decisions carry: gauges' changes and modal curvature rates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shared.arrays import Floats, Integers
from shared.model.baseline import Baseline
from shared.protocol.decision import Decision
from shared.signals.sample import Sampler
from shared.site import Site

READINGS = "hub/readings.npz"
LARGE = 8.0  # standard deviations of a window's reading
LEAST_LARGE = {"strain": 20e-6, "deflection": 0.2}  # however steady the gauge; deflection in mm


def line_name(gateway: str, number: int) -> str:
    return f"{gateway} line {number + 1}"


@dataclass(frozen=True)
class Readings:
    """One entry a reading. A gateway's are its gauges and then its lines, in columns from 1; 0 is energy."""

    names: np.ndarray
    gateways: Integers
    columns: Integers
    large: Floats  # the change in a gauge that alone makes the structure changed; infinite for a line

    @classmethod
    def of(cls, site: Site, baselines: list[Baseline]) -> "Readings":
        kinds = {sensor.name: sensor.kind for sensor in site.sensors}
        rows = []
        for index, (gateway, baseline) in enumerate(zip(site.gateways, baselines, strict=True)):
            sampler = Sampler(site, gateway.name)
            gauges = zip(sampler.gauges, baseline.gauges.scatter, strict=True)
            own = [(name, max(LARGE * scatter, LEAST_LARGE[kinds[name]])) for name, scatter in gauges]
            own += [(line_name(gateway.name, number), np.inf) for number in range(len(sampler.lines))]
            rows += [(name, index, column, large) for column, (name, large) in enumerate(own, 1)]
        return cls(
            *(np.array([row[at] for row in rows], kind) for at, kind in enumerate((str, int, int, float)))
        )

    @cached_property
    def width(self) -> int:
        return int(self.columns.max(initial=0)) + 1

    def row(self, gateway: int, decision: Decision) -> list[float | None]:
        gauges = map(decision.gauges.get, self._gauges.get(gateway, ()))
        return [decision.energy, *gauges, *decision.curvature, *[None] * self.width][: self.width]

    @cached_property
    def _gauges(self) -> dict[int, list[str]]:
        gauged = np.isfinite(self.large)
        return {own: self.names[gauged & (self.gateways == own)].tolist() for own in self.gateways.tolist()}
