"""Every cause of change that is looked for, and the densities that each gives at each size."""

from dataclasses import dataclass

import numpy as np

from fusion_center.diagnosis.atlas import SIZES, CauseKind
from fusion_center.training.physics.changes import Changes
from fusion_center.training.physics.fitting import Fit
from fusion_center.training.physics.unknowns import GIVE
from shared.arrays import Floats
from shared.frame.damage import HALF_SOFT
from shared.frame.snow import snow_cover
from shared.frame.structure import gauge_row
from shared.site import Site

MOST_LOAD = 0.6  # of the structure's own mass: the added load of size 1
SIDES = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


@dataclass(frozen=True)
class Cause:
    name: str  # of a part; for a load, the side on which it lies, or nothing
    kind: CauseKind
    region: str
    part: int = -1  # in the fitted frame
    on_roof: bool = False  # a load lies on the roof, as snow does, or wherever there is mass already


@dataclass(frozen=True)
class Effect:
    densities: Floats  # (sizes, ...)
    gauges: Floats  # (sizes, gauges): changes, in the site's order


class Causes:
    def __init__(self, site: Site, fit: Fit) -> None:
        self._fit, self.changes, frame = fit, Changes(fit), fit.dynamics.frame
        drawn, parts = set(site.part_names), [(i, p) for i, p in enumerate(frame.parts) if p.kind != "link"]
        every = [Cause(p.name, "part" if p.name in drawn else "support", p.region, i) for i, p in parts]
        every += [
            Cause(p.name, "seized", p.region, i)
            for i, p in parts
            if p.kind == "bearing" and (p.name in drawn or fit.dynamics.structure.slides(p.name).size)
        ]
        places = (True, False) if frame.roof_m2.any() else (False,)
        every += [
            Cause(side, "load", site.regions[0], on_roof=roof) for roof in places for side in ("", *SIDES)
        ]
        self.every = sorted(every, key=lambda cause: cause.region)
        self.gauges = [s for g in site.gateways for s in site.gauges(g.name) if s.kind != "temperature"]
        self._rows = np.reshape([gauge_row(frame, gauge) for gauge in self.gauges], (-1, frame.size))

    def added_kg(self, cause: Cause) -> Floats:
        """On each node, for a load of size 1. It lies as deep on one side as an even one does all over."""
        masses_kg = self._fit.dynamics.structure.masses_kg[2::6]
        shares = self._fit.dynamics.frame.roof_m2 if cause.on_roof else masses_kg
        added: Floats = MOST_LOAD * masses_kg.sum() * self._cover(cause) * shares / shares.sum()
        return added

    def kg_m2(self, cause: Cause) -> float:
        """The same, over the roof on its side; NaN where there is none."""
        area_m2 = float(self._cover(cause) @ self._fit.dynamics.frame.roof_m2)
        return float(self.added_kg(cause).sum()) / area_m2 if area_m2 else np.nan

    def _cover(self, cause: Cause) -> Floats:
        return snow_cover(self._fit.dynamics.frame, 45.0 * SIDES.index(cause.name) if cause.name else None)

    def losses(self, cause: Cause, sizes: Floats) -> Floats:
        """Of its part's fitted stiffness."""
        if cause.kind == "seized":
            return -sizes / (1 - sizes)
        if cause.kind == "support":
            give = GIVE * self._fit.dynamics.structure.stiffness[cause.part]
            losses: Floats = 1 - 1 / (1 + give / (HALF_SOFT * (1 / sizes - 1)))
            return losses
        return sizes

    def effect(self, cause: Cause, sizes: Floats = SIZES) -> Effect:
        if cause.kind == "load":
            structure, added_kg = self._fit.dynamics.structure, self.added_kg(cause)
            weight = np.kron(added_kg, [0, 0, -9.81, 0, 0, 0])
            read: Floats = np.outer(sizes, self._rows @ structure.displace(weight))
            return Effect(self.changes.laden(added_kg, sizes.tolist()), read)
        losses = self.losses(cause, sizes).tolist()
        read = (
            self.changes.sags_m(cause.part, losses) @ self._rows.T
            if self.gauges
            else np.zeros((len(sizes), 0))
        )
        changed = self.changes.seized if cause.kind == "seized" else self.changes.weakened
        return Effect(changed(cause.part, losses), read)
