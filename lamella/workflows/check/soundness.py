"""Mistakes that show only once the frame is solved."""

import math

import numpy as np

from shared.errors import InputError
from shared.frame.assembly import Frame, Mechanism
from shared.frame.expected import Expectation
from shared.frame.structure import Structure
from shared.site_files import Draft

USABLE = 0.45  # of the sample rate; the anti-alias filter takes the rest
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
    moves_m = np.linalg.norm(structure.sag_m.reshape(-1, 6)[:, :3], axis=1)
    if moves_m.max() > MOST_SAG * np.linalg.norm(np.ptp(structure.frame.points_m, axis=0)):
        joints.fail(
            [draft.site.joints[moves_m.argmax()].name],
            f"this joint moves {moves_m.max():.3g} m under the dead load alone: "
            "look for a missing member or support, and check the units of the sections and masses",
        )
        return None
    return structure


def check_sampling(draft: Draft, structure: Structure) -> bool:
    """Whether any mode can be recorded."""
    sampling, hz = draft.site.sampling, structure.frequencies_hz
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


def check_noise(draft: Draft, model: Expectation) -> None:
    """A sensor is of use if the response stands above its noise in some band."""
    site = draft.site
    density = site.ambient.noise_ug_rthz
    if 0 < density < QUIETEST_UG_RTHZ:
        draft.report("ambient.noise_ug_rthz", "no accelerometer is this quiet: give µg/√Hz, not g/√Hz")
    responses: dict[str, float] = {}  # in the units of the noise density
    for gateway, signal in zip(site.gateways, model.signals(model.weakening.transfer), strict=True):
        powers = np.einsum("bcc->bc", signal).real / model.noisy(0 * signal, 1.0)[:, :1, 0].real
        by_channel = dict(zip(site.channels(gateway.name), np.sqrt(powers.max(axis=0)), strict=True))
        for sensor in site.accelerometers(gateway.name):
            responses[sensor.name] = max(by_channel[channel] for channel in sensor.channels)
    if (strongest := max(responses.values())) < density:
        shaking = "load_n" if site.ambient.excitation == "loads" else "shaking_m_s2"
        draft.report(
            "ambient.noise_ug_rthz",
            f"the noise of {density:g} µg/√Hz is above the strongest response, {strongest:.3g}: "
            f"use quieter accelerometers, or correct {shaking} if the structure is shaken harder",
        )
    else:
        draft.sheets["sensors"].warn(
            (name for name, response in responses.items() if response < density),
            "its noise is above the response here: move it to a livelier joint, or use a quieter one",
        )
