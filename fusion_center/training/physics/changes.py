"""What the sensors would show once one part of a structure has changed, or it carries more weight.

A part alters the dynamic stiffness by `-lost * strains @ strains.T`. That has a low rank, so the Woodbury
identity gives the new response from the healthy one, at a cost that hardly grows with the frame.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from fusion_center.training.physics.dynamics import Load
from fusion_center.training.physics.fitting import Fit
from shared.arrays import Complexes, Floats
from shared.frame.response import flexibility


class Changes:
    """All under the fitted loads. See `Bands` for densities. A negative loss is a gain."""

    def __init__(self, fit: Fit) -> None:
        self._healthy, self._bands, self._load = fit.dynamics, fit.bands, Load.joined(fit.loading.loads)
        hz, widths = fit.bands.hz, [load.forces_n.shape[1] for load in fit.loading.loads]
        self._colours = fit.loading.amplitudes(hz).repeat(widths, axis=0).T[:, None]
        self._pushes, self._response = fit.dynamics.pushes(self._load), fit.dynamics.response(self._load)
        self._receptances = self._response.receptances(2 * np.pi * hz, fit.dynamics.damping)
        self._transfer = self._response.transfer(hz, fit.dynamics.damping) * self._colours
        self._adjoint = np.ascontiguousarray(self._transfer.conj().swapaxes(1, 2))
        self.density = fit.bands.density(self._transfer)

    def weakened(self, part: int, losses: Sequence[float]) -> Floats:
        """A density for each loss."""
        return self._densities(self._healthy.main_strains(part), losses)

    def seized(self, part: int, losses: Sequence[float]) -> Floats:
        """The same for a bearing's gains, by which it also grips wherever it was free to slide."""
        healthy = self._healthy
        slides = healthy.structure.slides(healthy.frame.parts[part].name)
        return self._densities(np.hstack([healthy.main_strains(part), slides]), losses)

    def _densities(self, strains: Floats, losses: Sequence[float]) -> Floats:
        felt, driven = self._factors(strains, losses)
        own = driven @ driven.conj().swapaxes(1, 2) @ felt.conj().swapaxes(2, 3)
        return self.density + self._bands.crossed(felt, driven @ self._adjoint + own / 2)

    def transfers(self, part: int, losses: Sequence[float]) -> Complexes:
        """(losses, frequencies, channels, inputs)"""
        felt, driven = self._factors(self._healthy.main_strains(part), losses)
        transfers: Complexes = self._transfer + felt @ driven
        return transfers

    def sags_m(self, part: int, losses: Sequence[float]) -> Floats:
        """(losses, freedoms): how much further the dead load moves each."""
        structure = self._healthy.structure
        strains = structure.strains[
            :, slice(*np.searchsorted(structure.frame.owners, [part, part + 1]))
        ].toarray()
        bent, eye = structure.displace(strains), np.eye(strains.shape[1])
        own, strained = strains.T @ bent, strains.T @ structure.sag_m
        return np.array([loss * bent @ np.linalg.solve(eye - loss * own, strained) for loss in losses])

    def laden(self, added_kg: Floats, scales: Sequence[float]) -> Floats:
        """A density for each scale, with each node heavier by so much times that."""
        healthy, low = self._healthy, self._response
        weighted = healthy.shapes.T * np.kron(added_kg, [1, 1, 1, 0, 0, 0])
        added, further = weighted @ healthy.shapes, weighted @ healthy.frame.rigid @ self._load.ground_m_s2
        densities = []
        for scale in scales:
            squares, mixed = linalg.eigh(np.diag(low.squares), np.eye(len(added)) + scale * added)
            inputs = mixed.T @ (low.inputs + scale * further)
            heavy = replace(low, squares=squares, outputs=low.outputs @ mixed, inputs=inputs)
            transfer = heavy.transfer(self._bands.hz, healthy.damping)
            densities.append(self._bands.density(transfer * self._colours))
        return np.array(densities)

    def _factors(self, strains: Floats, losses: Sequence[float]) -> tuple[Complexes, Complexes]:
        """For each loss, how the sensors feel a part's strains; and how the loads drive those."""
        healthy, low = self._healthy, self._response
        bent, modal = healthy.structure.displace(strains), healthy.shapes.T @ strains

        def between(outputs: Floats, inputs: Floats, static: Floats) -> Complexes:
            return flexibility(outputs, self._receptances, inputs) + (static - outputs / low.squares @ inputs)

        within = between(modal.T, modal, strains.T @ bent)
        driven = between(modal.T, low.inputs, bent.T @ self._pushes) * self._colours
        seen = between(low.outputs, modal, healthy.mounting @ (healthy.frame.sensed @ bent))
        seen *= (2 * np.pi * self._bands.hz[:, None, None]) ** 2
        # Damping goes with the root of stiffness, so a little of it is lost too.
        sizes = np.array(losses)[:, None, None, None]
        lost = sizes * (1 + 1j * healthy.damping * np.minimum(1 - sizes, 1))
        return seen @ (lost * np.linalg.inv(np.eye(len(modal.T)) - lost * within)), driven
