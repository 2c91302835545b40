"""Mistakes that show only once the frame is solved."""

import math

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.assembly import Frame, Mechanism
from shared.frame.response import STIFF_ABOVE, response
from shared.frame.structure import Structure
from shared.site_files import Draft
from shared.units import G_M_S2

USABLE = 0.45  # of the sample rate; the anti-alias filter takes the rest
FREQUENCIES_SHOWN = 10
FEW_MODES = 3
FEW_CYCLES = 40  # of the first mode in a window
MOST_SAG = 0.05  # under dead load, as a share of the frame's size
QUIETEST_UG_RTHZ = 1e-3


def solve(draft: Draft) -> Structure | None:
    """The healthy structure, unless it cannot stand."""
    joints = draft.sheets["joints"]
    try:
        structure = Structure(Frame(draft.site))
    except Mechanism as mechanism:
        joints.fail([mechanism.joint], str(mechanism))
        return None
    except InputError as error:
        draft.sheets["sections"].fail([None], str(error))
        return None
    moves_m = np.linalg.norm(structure.sag_m.reshape(-1, 6)[: len(draft.site.joints), :3], axis=1)
    if moves_m.max() > MOST_SAG * np.linalg.norm(np.ptp(structure.frame.points_m, axis=0)):
        joints.fail(
            [draft.site.joints[moves_m.argmax()].name],
            f"this joint moves {moves_m.max():.3g} m under the dead load alone: "
            "look for a missing member or support, and check the units of the sections and masses",
        )
        return None
    return structure


def frequencies_hz(structure: Structure) -> Floats:
    """Those that the sensors could record, and at least the first ten."""
    squares, _ = structure.lowest_modes(FREQUENCIES_SHOWN)
    top_hz = USABLE * structure.frame.site.sampling.rate_hz
    if squares[-1] < (2 * np.pi * top_hz) ** 2:
        squares, _ = structure.modes_below(top_hz)
    return np.sqrt(squares) / (2 * np.pi)


def check_sampling(draft: Draft, hz: Floats) -> bool:
    """Whether any mode can be recorded."""
    sampling = draft.site.sampling
    top_hz, first = USABLE * sampling.rate_hz, hz[:FEW_MODES]
    if top_hz < first[-1]:
        recorded = int((first <= top_hz).sum())
        draft.report(
            "sampling.rate_hz",
            f"{sampling.rate_hz:g} Hz records up to {top_hz:.3g} Hz, and so {recorded or 'none'} "
            f"of the first modes, at {', '.join(f'{each:.3g}' for each in first)} Hz: "
            f"sample at {math.ceil(first[-1] / USABLE)} Hz or more, or check the frame's masses and units",
            "warning" if recorded else "mistake",
        )
    if (cycles := hz[0] * sampling.window_s) < FEW_CYCLES:
        enough = 2 ** math.ceil(math.log2(FEW_CYCLES / hz[0] * sampling.rate_hz))
        message = (
            f"a window holds only {cycles:.2g} cycles of the first mode: give {enough}, or lower the rate"
        )
        draft.report("sampling.window_samples", message, "warning")
    return bool(hz[0] <= top_hz)


def check_noise(draft: Draft, structure: Structure) -> None:
    """A sensor is of use if the response stands above its noise in some band."""
    site = draft.site
    density = site.ambient.noise_ug_rthz
    if 0 < density < QUIETEST_UG_RTHZ:
        draft.report("ambient.noise_ug_rthz", "no accelerometer is this quiet: give µg/√Hz, not g/√Hz")
    sensors = [sensor for gateway in site.gateways for sensor in site.accelerometers(gateway.name)]
    by_channel = np.split(_strongest_ug_rthz(structure), np.cumsum([len(s.channels) for s in sensors])[:-1])
    responses = {sensor.name: each.max() for sensor, each in zip(sensors, by_channel, strict=True)}
    if (strongest := max(responses.values())) < density:
        shaking = "load_n" if site.ambient.excitation == "loads" else "shaking_m_s2"
        draft.report(
            "ambient.noise_ug_rthz",
            f"the noise of {density:g} µg/√Hz is above the strongest response, {strongest:.3g}: "
            f"use quieter accelerometers, or correct {shaking} if the structure is shaken harder",
        )
    else:
        draft.sheets["sensors"].warn(
            (name for name, size in responses.items() if size < density),
            "its noise is above the response here: move it to a livelier joint, or use a quieter one",
        )


def _strongest_ug_rthz(structure: Structure) -> Floats:
    """Each channel's response in its liveliest band, in the units of a noise density."""
    site = structure.frame.site
    top_hz, bands = site.sampling.rate_hz / 2, 2**site.sampling.level
    answer = response(structure, top_hz / STIFF_ABOVE)  # the modes in the band are enough for this
    powers = [
        np.sum(np.abs(answer.transfer(hz, site.ambient.damping)) ** 2, axis=2).mean(axis=0)
        for hz in np.linspace(0, USABLE * site.sampling.rate_hz, 32 * bands).reshape(bands, -1)
    ]
    density: Floats = np.sqrt(np.max(powers, axis=0) / top_hz) / (1e-6 * G_M_S2)
    return density
