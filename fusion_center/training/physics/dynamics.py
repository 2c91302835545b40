"""How one structure's sensors answer to any load."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shared.arrays import Floats
from shared.frame.response import Response
from shared.frame.structure import Structure

STIFF_ABOVE = 2.0  # a mode this many times above Nyquist only deflects statically
MOST_MODES = 300
STRAIN_SHARE = 0.99  # of the energy that the modes put into a part: what its main strains must hold
MOST_STRAINS = 8


@dataclass(frozen=True)
class Load:
    """Independent inputs of unit power, one in each column."""

    forces_n: Floats  # (freedoms, inputs)
    ground_m_s2: Floats  # (3, inputs)

    @classmethod
    def of_forces(cls, forces_n: Floats) -> "Load":
        return cls(forces_n, np.zeros((3, forces_n.shape[1])))

    @classmethod
    def of_ground(cls, ground_m_s2: Floats, freedoms: int) -> "Load":
        return cls(np.zeros((freedoms, ground_m_s2.shape[1])), ground_m_s2)

    @classmethod
    def joined(cls, loads: Sequence["Load"]) -> "Load":
        return cls(np.hstack([each.forces_n for each in loads]), np.hstack([e.ground_m_s2 for e in loads]))

    def mixed(self, mixing: Floats) -> "Load":
        return Load(self.forces_n @ mixing, self.ground_m_s2 @ mixing)


class Dynamics:
    """`mounting` (channels, channels) turns what the drawn sensors would read into what the real ones do."""

    def __init__(
        self, structure: Structure, damping: float, mounting: Floats, like: "Dynamics | None" = None
    ) -> None:
        """The modes are found sooner from those of a structure that is much `like` this one."""
        self.structure, self.frame, self.damping, self.mounting = (
            structure,
            structure.frame,
            damping,
            mounting,
        )
        self.top_hz = self.frame.site.sampling.rate_hz / 2
        squares, shapes = (
            structure.modes_near(like.shapes) if like else structure.modes_below(STIFF_ABOVE * self.top_hz)
        )
        self.squares: Floats = squares[:MOST_MODES]
        self.shapes: Floats = np.ascontiguousarray(shapes[:, :MOST_MODES])
        self.hz: Floats = np.sqrt(self.squares) / (2 * np.pi)
        self._sensed = mounting @ self.frame.sensed
        self.outputs: Floats = self._sensed @ self.shapes
        self._left_out = structure.displace(self._sensed.T).T - self.outputs / self.squares @ self.shapes.T

    def pushes(self, load: Load) -> Floats:
        """The forces that a load causes, negated."""
        inertia = self.structure.masses_kg[:, None] * (self.frame.rigid @ load.ground_m_s2)
        pushes: Floats = inertia - load.forces_n
        return pushes

    def response(self, load: Load) -> Response:
        pushes, direct = self.pushes(load), self._sensed @ self.frame.rigid @ load.ground_m_s2
        return Response(self.squares, self.outputs, self.shapes.T @ pushes, self._left_out @ pushes, direct)

    def main_strains(self, part: int) -> Floats:
        """The few combinations of a part's strains that the modes in the band use, as (freedoms, strains)."""
        columns, mixing = self._main(part)
        strains: Floats = self.structure.strains[:, columns] @ mixing
        return strains

    def modal_strains(self, part: int) -> Floats:
        """The same, as (modes, strains)."""
        columns, mixing = self._main(part)
        return self._modal_strains[columns].T @ mixing

    @cached_property
    def _modal_strains(self) -> Floats:
        strains: Floats = self.structure.strains.T @ self.shapes
        return strains

    def _main(self, part: int) -> tuple[slice, Floats]:
        columns = slice(*np.searchsorted(self.frame.owners, [part, part + 1]).tolist())
        shares = self._modal_strains[columns] / np.sqrt(self.squares) / (1 + (self.hz / self.top_hz) ** 4)
        energies, mixing = np.linalg.eigh(shares @ shares.T)
        count = np.searchsorted(np.cumsum(energies[::-1]), STRAIN_SHARE * energies.sum()) + 1
        return columns, mixing[:, ::-1][:, : min(count, MOST_STRAINS)]
