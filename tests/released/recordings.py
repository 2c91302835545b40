"""Recordings of the structures whose models are kept here.

They need NumPy alone, so no change to the simulator can turn these into other structures.
"""

from pathlib import Path

import numpy as np

FILES = Path(__file__).parent / "files"
WINDOW, RATE_HZ = 2048, 20.0
NOISE_M_S2 = 25e-6 * 9.80665 * np.sqrt(RATE_HZ / 2)
GAUGE_NOISE = {"strain": 2e-6, "sag": 0.02}
THERMOMETERS = ("tga", "tgb", "tgc")
# The states of the tower as it was built, whose modes are in tower.npz.
DAMAGE = {"healthy": {}, "brace": {"B1-C2": 0.45}, "leg": {"A1-A2": 0.4}}


def tower(state, windows, seed, start_s=0.0):
    """Named columns at 20 Hz. The ground shakes at a changing level, and the day is 15 ± 10 °C."""
    with np.load(FILES / "tower.npz") as kept:
        channels = kept["channels"].tolist()
        squares, outputs, inputs, static, direct, sag, swell = (
            kept[f"{state}.{name}"]
            for name in ("squares", "outputs", "inputs", "static", "direct", "sag", "swell")
        )
    rng, omega = np.random.default_rng(seed), 2 * np.pi * np.fft.rfftfreq(2 * WINDOW, 1 / RATE_HZ)
    anti_alias = np.sin(np.pi / 2 * np.clip(10 * (1 - omega / omega[-1]), 0, 1)) ** 2
    record = np.zeros(windows * WINDOW, [(name, "f4") for name in (*channels, *GAUGE_NOISE, *THERMOMETERS)])
    ringing = 0.0
    for index, window in enumerate(record.reshape(windows, WINDOW)):
        warmth_c = 10 * np.sin(2 * np.pi * (start_s + index * WINDOW / RATE_HZ) / 86400)
        stiffness = (1 - 0.001 * warmth_c) ** 2
        levels = 2 ** rng.uniform(-1, 1) * rng.uniform(0.8, 1.2, (3, 1))
        ground = np.fft.rfft(levels * rng.standard_normal((3, WINDOW)), 2 * WINDOW) * anti_alias
        natural, damping = np.sqrt(squares * stiffness)[:, None], 0.02 * rng.uniform(0.85, 1.15)
        modal = inputs @ ground / (natural**2 - omega**2 + 2j * damping * natural * omega)
        moved = np.fft.irfft(direct @ ground + omega**2 * (outputs @ modal + static @ ground / stiffness))
        felt, ringing = moved[:, :WINDOW] + ringing, moved[:, WINDOW:]
        for name, row in zip(channels, felt, strict=True):
            window[name] = rng.normal(row, NOISE_M_S2)
        for (name, noise), reading in zip(
            GAUGE_NOISE.items(), sag / stiffness + swell * warmth_c, strict=True
        ):
            window[name] = rng.normal(reading, noise)
        for name in THERMOMETERS:
            window[name] = rng.normal(15 + warmth_c, 0.1)
    return record


def building(seconds, seed, soft_storey=None):
    """Three floors of a five-storey shear building at 50 Hz. A soft storey has lost 30% of its stiffness."""
    springs = np.where(np.arange(1, 6) == soft_storey, 0.7, 1.0) * 49
    drifts = np.eye(5) - np.eye(5, k=-1)
    squares, shapes = np.linalg.eigh(drifts.T * springs @ drifts)
    rng, hz = np.random.default_rng(seed), np.fft.rfftfreq(50 * seconds, 1 / 50)[:, None]
    forces = np.fft.rfft(rng.standard_normal((50 * seconds, 5)), axis=0) @ shapes
    modal = forces * hz**2 / (squares - hz**2 + 0.04j * np.sqrt(squares) * hz)
    return rng.normal(np.fft.irfft(modal @ shapes[::2].T, axis=0), 0.02) / 1000


def saved(path, samples):
    np.save(path, samples)
    return path.with_suffix(".npy")
