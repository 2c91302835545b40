"""How the accelerometers answer to ambient shaking, mode by mode in the frequency domain."""

from dataclasses import dataclass

import numpy as np

from shared.arrays import Complexes, Floats
from shared.frame.structure import Structure

STIFF_ABOVE = 3.0  # a mode this many times above the highest frequency of interest only deflects statically
SIDEWAYS = 0.25  # horizontal forces on a loaded joint, over the vertical one


@dataclass(frozen=True)
class Response:
    """From inputs of unit RMS to absolute accelerations: `direct + ω² (static + Σ outputs inputs / D(ω))`."""

    squares: Floats  # (modes,) squared circular frequencies
    outputs: Floats  # (channels, modes)
    inputs: Floats  # (modes, inputs)
    static: Floats  # (channels, inputs): the flexibility of the modes left out
    direct: Floats  # (channels, inputs): the supports' own motion

    def receptances(self, omega: Floats, damping: float, stiffening: float = 1.0) -> Complexes:
        """1 / D(ω) as (modes, frequencies). `stiffening` scales every natural frequency."""
        natural = (np.sqrt(self.squares) * stiffening).astype(omega.dtype)[:, None]
        real, imaginary = natural**2 - omega**2, (2 * damping * natural) * omega
        size = real**2 + imaginary**2
        result = np.empty(real.shape, np.result_type(omega, np.complex64))
        result.real, result.imag = real / size, -imaginary / size
        return result

    def transfer(self, hz: Floats, damping: float, stiffening: float = 1.0) -> Complexes:
        """The transfer functions, as (frequencies, channels, inputs)."""
        omega = 2 * np.pi * hz
        receptances = self.receptances(omega, damping, stiffening)
        moved = flexibility(self.outputs, receptances, self.inputs) + self.static / stiffening**2
        transfer: Complexes = self.direct + omega[:, None, None] ** 2 * moved
        return transfer

    def answer(self, spectra: Complexes, hz: Floats, damping: float, stiffening: float = 1.0) -> Complexes:
        """The channels' spectra, given the inputs' as (inputs, frequencies)."""
        omega = (2 * np.pi * hz).astype(spectra.real.dtype)
        modal = _mix(self.inputs, spectra) * self.receptances(omega, damping, stiffening)
        moved = _mix(self.outputs, modal) + _mix(self.static / stiffening**2, spectra)
        return _mix(self.direct, spectra) + omega**2 * moved


def flexibility(outputs: Floats, receptances: Complexes, inputs: Floats) -> Complexes:
    """The modes' sum, as (frequencies, outputs, inputs)."""
    residues = (outputs[:, None, :] * inputs.T).reshape(-1, len(inputs))
    return _mix(residues, receptances).T.reshape(-1, len(outputs), inputs.shape[1])


def _mix(weights: Floats, rows: Complexes) -> Complexes:
    """A real matrix times a complex one, at the cost of a real product."""
    kind = rows.real.dtype
    mixed: Complexes = (weights.astype(kind) @ np.ascontiguousarray(rows).view(kind)).view(rows.dtype)
    return mixed


def excitation(structure: Structure) -> tuple[Floats, Floats]:
    """For each input in a column: the forces it causes, negated, and the motion it gives the supports."""
    frame, ambient = structure.frame, structure.frame.site.ambient
    if ambient.excitation == "supports":
        rigid = frame.rigid * ambient.shaking_m_s2
        return structure.masses_kg[:, None] * rigid, rigid
    loaded = [frame.freedom(mass.joint, axis) for mass in frame.site.masses if mass.loaded for axis in "xyz"]
    forces = np.zeros((len(frame.free), len(loaded)))
    forces[loaded, np.arange(len(loaded))] = -ambient.load_n * np.resize([SIDEWAYS, SIDEWAYS, 1], len(loaded))
    return forces, np.zeros_like(forces)


def response(structure: Structure, top_hz: float, pushes: Floats | None = None) -> Response:
    """To the site's own excitation, or to each column of `pushes` on the freedoms."""
    squares, shapes = structure.modes_below(STIFF_ABOVE * top_hz)
    forces, rigid = excitation(structure) if pushes is None else (-pushes, np.zeros_like(pushes))
    sensed = structure.frame.sensed
    outputs, inputs = sensed @ shapes, shapes.T @ forces
    static = sensed @ structure.displace(forces) - outputs / squares @ inputs
    return Response(squares, outputs, inputs, static, sensed @ rigid)


def anti_alias(hz: Floats, rate_hz: float) -> Floats:
    """The gain of the sensors' filter: flat, then falling to nothing over the last tenth of the band."""
    gain: Floats = np.sin(np.pi / 2 * np.clip((1 - 2 * hz / rate_hz) / 0.1, 0, 1)) ** 2
    return gain
