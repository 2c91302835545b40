"""The loads that shook a structure while it was commissioned, learned from what its sensors felt.

They are the ground's motion and forces on the nodes. Each has a free covariance, and a smooth colour.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fusion_center.training.physics.bands import Bands
from fusion_center.training.physics.dynamics import Dynamics, Load
from shared.arrays import Complexes, Floats
from shared.signals.features import matrix_function

KNOTS = 6  # of a colour, across the band
PUSHED_UP_TO, MOST_PUSHED = 1.4, 96  # the modes on which the forces are learned: times Nyquist, and a count
RELUCTANCE = 0.02  # how much evidence it takes to move a load's strength, in bands


@dataclass(frozen=True)
class Loading:
    loads: tuple[Load, Load]  # of the ground, and of the forces
    colours: Floats  # (loads, KNOTS) logarithms of their power
    noise: float  # the variance of a sensor's samples

    @classmethod
    def first_guess(cls, dynamics: Dynamics, bands: Bands, power: float) -> "Loading":
        """Every way of shaking alike, and together of so much power at the sensors."""
        count = min(max(int(np.sum(dynamics.hz < PUSHED_UP_TO * dynamics.top_hz)), 1), MOST_PUSHED)
        inertia = dynamics.structure.masses_kg[:, None] * dynamics.shapes[:, :count]
        forces = dynamics.structure.masses_kg[:, None] * np.linalg.qr(inertia)[0]
        loads = []
        for load in (Load.of_ground(np.eye(3), len(forces)), Load.of_forces(forces)):
            felt = bands.power(bands.density(dynamics.response(load).transfer(bands.hz, dynamics.damping)))
            loads.append(load.mixed(np.eye(load.forces_n.shape[1]) * np.sqrt(power / 2 / felt)))
        quietest = 1e-6 * power / bands.white.sum() / sum(bands.channels)
        return cls((loads[0], loads[1]), np.zeros((2, KNOTS)), max(bands.noise, quietest))

    def amplitudes(self, hz: Floats) -> Floats:
        """(loads, frequencies)"""
        amplitudes: Floats = np.exp(self.colours @ hats(hz) / 2)
        return amplitudes

    def transfers(self, dynamics: Dynamics, hz: Floats, stretch: float = 0.0) -> list[Complexes]:
        """Each load's (frequencies, channels, inputs), colour included."""
        return [
            dynamics.response(load).transfer(hz, dynamics.damping, np.exp(stretch)) * colour[:, None, None]
            for load, colour in zip(self.loads, self.amplitudes(hz), strict=True)
        ]

    def coloured(self, levels: Floats, blend: Floats) -> "Loading":
        """With more power by these logarithms, in bands merged by `blend`."""
        middles = blend @ (np.arange(blend.shape[1]) + 0.5) / blend.sum(axis=1) / blend.shape[1]
        return replace(self, colours=self.colours + np.interp(np.linspace(0, 1, KNOTS), middles, levels))

    def mixed(self, mixings: Sequence[Floats]) -> "Loading":
        ground, forces = (load.mixed(mixing) for load, mixing in zip(self.loads, mixings, strict=True))
        return replace(self, loads=(ground, forces))


def hats(hz: Floats) -> Floats:
    """(KNOTS, frequencies): what each knot of a colour counts for."""
    weights: Floats = (1 - np.abs(hz / hz[-1] * (KNOTS - 1) - np.arange(KNOTS)[:, None])).clip(0)
    return weights


def better_mixing(
    transfer: Complexes, bands: Bands, heard: list[Complexes], wanted: list[Complexes]
) -> Floats:
    """A mixing of a load's inputs that raises each by what the sensors that hear it still lack.

    For each gateway, `heard` (frequencies, channels, channels) weighs the model's density by the inverse of
    its own covariances, and `wanted` by their log ratio to the measured ones as well.
    """

    def on_inputs(weights: list[Complexes]) -> Floats:
        weighted = np.concatenate(
            [w @ transfer[:, rows] for w, rows in zip(weights, bands.rows, strict=True)], 1
        )
        left, right = (
            each.reshape(-1, transfer.shape[2]).astype(np.complex64) for each in (transfer, weighted)
        )
        product: Floats = (left.conj().T @ right).real.astype(float)
        return product

    evidence = on_inputs(heard) + RELUCTANCE * np.eye(transfer.shape[2])
    root = matrix_function(evidence + 0j, lambda values: values.clip(RELUCTANCE) ** -0.5)
    return matrix_function(root @ on_inputs(wanted) @ root, lambda logs: np.exp(logs.clip(-3, 2) / 2)).real
