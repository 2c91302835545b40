"""A structure's response once one part of it has changed, without solving for its modes again.

The part alters the dynamic stiffness by `-strains @ diag(lost) @ strains.T`. That has rank six at most, so
the Woodbury identity gives the new response from the healthy one, at a cost that hardly grows with the frame.
Responses are transfer functions, as (frequencies, channels, inputs).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from shared.arrays import Complexes, Floats
from shared.frame.response import excitation, flexibility, response
from shared.frame.structure import Structure

MOST_INPUTS = 24  # many independent loads are reduced to their strongest combinations


class Weakening:
    def __init__(self, healthy: Structure, hz: Floats) -> None:
        self._healthy, self._omega = healthy, 2 * np.pi * hz[:, None]
        self._damping = healthy.frame.site.ambient.damping
        self._sensed = healthy.frame.sensed
        whole = response(healthy, hz[-1])
        mix = np.linalg.svd(whole.inputs / whole.squares[:, None])[2][:MOST_INPUTS].T
        self._forces, self._rigid = (each @ mix for each in excitation(healthy))
        self.response = replace(
            whole,
            inputs=whole.inputs @ mix,
            static=whole.static @ mix,
            direct=whole.direct @ mix,
        )
        self._shapes = np.ascontiguousarray(healthy.lowest_modes(len(whole.squares))[1])
        self._receptances = whole.receptances(self._omega[:, 0], self._damping)
        self.transfer = self.response.transfer(hz, self._damping)

    def weakened(self, member: str, losses: Sequence[float]) -> list[Complexes]:
        strains = self._strains(member)
        changed, each = self._changes(strains), np.ones((len(self._omega), strains.shape[1]))
        # Damping goes with the root of stiffness, so a little of it is lost too.
        return [changed(loss * (1 + 1j * self._damping * (1 - loss)) * each, 0) for loss in losses]

    def sags_m(self, member: str, losses: Sequence[float]) -> list[Floats]:
        strains, sag_m = self._strains(member), self._healthy.sag_m
        bent, eye = self._healthy.displace(strains), np.eye(strains.shape[1])
        own, strained = strains.T @ bent, strains.T @ sag_m
        return [sag_m + loss * bent @ np.linalg.solve(eye - loss * own, strained) for loss in losses]

    def heavier(self, joint: str, share: float) -> Complexes:
        moves = self._healthy.frame.freedom(joint, "x") + np.arange(3)
        added_kg, ends = share * self._healthy.masses_kg[moves], np.zeros((len(self._forces), 3))
        ends[moves, range(3)] = 1
        return self._changes(ends)(self._omega**2 * added_kg + 0j, added_kg[:, None] * self._rigid[moves])

    def loaded(self, shares: Floats, scales: Sequence[float]) -> list[Complexes]:
        """Each joint heavier by its share, times each scale. That is of full rank, so the modes are mixed."""
        low, added_kg = self.response, self._healthy.masses_kg * shares.repeat(6)
        weighted = self._shapes.T * added_kg
        added, further, answers = weighted @ self._shapes, weighted @ self._rigid, []
        for scale in scales:
            squares, mixed = linalg.eigh(np.diag(low.squares), np.eye(len(added)) + scale * added)
            heavy = replace(
                low,
                squares=squares,
                outputs=low.outputs @ mixed,
                inputs=mixed.T @ (low.inputs + scale * further),
            )
            answers.append(heavy.transfer(self._omega[:, 0] / (2 * np.pi), self._damping))
        return answers

    def softened(self, joint: str, shares: Sequence[float]) -> list[Complexes]:
        """With the joint's support as in `Structure`'s `soft`: its held freedoms are condensed out."""
        frame, strains = self._healthy.frame, self._healthy.strains
        moves = frame.freedom(joint, "x") + np.arange(3)
        held, kg = moves[frame.held[moves]], self._healthy.masses_kg[moves[0]]
        axes, roots, directions = np.linalg.svd(strains[held].toarray(), full_matrices=False)
        changed, answers = self._changes(strains @ directions.T), []
        for share in shares:
            stiffness = roots**2 + share * frame.diagonal[moves].sum()
            dynamic = (
                stiffness - self._omega**2 * kg + 2j * self._damping * self._omega * np.sqrt(stiffness * kg)
            )
            answers.append(
                changed(roots**2 / dynamic, -(roots / dynamic)[..., None] * (axes.T @ self._forces[held]))
            )
        return answers

    def _strains(self, member: str) -> Floats:
        strains: Floats = self._healthy.strains[:, self._healthy.frame.columns(member)].toarray()
        return strains

    def _changes(self, strains: Floats) -> Callable[[Complexes, Complexes | Floats | float], Complexes]:
        """Takes `lost` as (frequencies, columns), and any further input along the strains."""
        low, bent, modal = self.response, self._healthy.displace(strains), self._shapes.T @ strains

        def between(outputs: Floats, inputs: Floats, static: Floats) -> Complexes:
            return flexibility(outputs, self._receptances, inputs) + (static - outputs / low.squares @ inputs)

        within = between(modal.T, modal, strains.T @ bent)
        driven = between(modal.T, low.inputs, bent.T @ self._forces)
        seen = between(low.outputs, modal, self._sensed @ bent) * self._omega[..., None] ** 2

        def changed(lost: Complexes, further: Complexes | Floats | float) -> Complexes:
            left = np.eye(strains.shape[1]) - lost[..., None] * within
            transfer: Complexes = self.transfer + seen @ np.linalg.solve(
                left, lost[..., None] * driven + further
            )
            return transfer

        return changed
