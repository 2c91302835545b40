"""A mode as it is reported, and how it is made from a pole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from shared.arrays import Flags, Floats
from shared.modal.shapes import SAME_SHAPE, mac, unit
from shared.modal.subspace import Pole

MOST_DOUBT = 0.5  # a pole's standard deviation, over half the width of its peak


@dataclass(frozen=True)
class Mode:
    """Each `_std` is a standard deviation: the truth lies within two of them about 19 times in 20."""

    frequency_hz: float
    frequency_std_hz: float
    damping: float  # as a share of critical
    damping_std: float
    shape: tuple[float, ...]  # for each channel; the largest is 1, and a channel with no reading has 0
    shape_std: tuple[float, ...]
    rms: float  # of the mode's motion where the shape is 1, in the channels' unit
    complexity: float  # 0 if all channels move in step, as a lightly damped structure's do; at most 1


def well_known(pole: Pole) -> bool:
    return pole.place_std_hz < MOST_DOUBT * pole.place_hz.imag


def modes_of(poles: Sequence[Pole], live: Flags) -> list[Mode]:
    """`poles` rise in frequency, and their shapes have the live channels alone."""
    poles = _unsplit(poles)
    modes = []
    for pole, shape in zip(poles, _real_shapes(poles), strict=True):
        largest = shape[np.abs(shape).argmax()]
        full, full_std = np.zeros((2, len(live)))
        full[live], full_std[live] = shape / largest, pole.shape_std / abs(largest)
        modes.append(
            Mode(
                frequency_hz=pole.frequency_hz,
                frequency_std_hz=pole.frequency_std_hz,
                damping=pole.damping,
                damping_std=pole.damping_std,
                shape=tuple(full.tolist()),
                shape_std=tuple(full_std.tolist()),
                rms=float(pole.rms * abs(largest)),
                complexity=pole.complexity,
            )
        )
    return modes


def _overlap(one: Pole, other: Pole) -> bool:
    return abs(one.frequency_hz - other.frequency_hz) < (one.place_hz + other.place_hz).imag / 2


def _unsplit(poles: Sequence[Pole]) -> list[Pole]:
    """Two poles of one shape inside one peak are one mode whose peak is not quite the ideal one."""
    kept: list[Pole] = []
    for pole in sorted(poles, key=lambda pole: pole.place_std_hz):
        for at, other in enumerate(kept):
            if _overlap(pole, other) and mac(pole.shape, other.shape) > SAME_SHAPE:
                share = pole.rms**2 / (pole.rms**2 + other.rms**2)
                shift_hz = share * (pole.frequency_hz - other.frequency_hz)
                kept[at] = replace(
                    other,
                    frequency_hz=float(other.frequency_hz + shift_hz),
                    frequency_std_hz=float(np.hypot(other.frequency_std_hz, shift_hz)),
                )
                break
        else:
            kept.append(pole)
    return sorted(kept, key=lambda pole: pole.frequency_hz)


def _real_shapes(poles: Sequence[Pole]) -> list[Floats]:
    """A repeated mode's poles are any two complex mixtures of its shapes, whose real parts may be alike."""
    shapes = [unit(pole.shape.real) for pole in poles]
    for at, (one, other) in enumerate(pairwise(poles)):
        repeated = abs(one.place_hz - other.place_hz) < 3 * np.hypot(one.place_std_hz, other.place_std_hz)
        if repeated and mac(shapes[at], shapes[at + 1]) > max(0.5, float(mac(one.shape, other.shape))):
            parts = np.array([one.shape.real, one.shape.imag, other.shape.real, other.shape.imag])
            shapes[at : at + 2] = np.linalg.svd(parts, full_matrices=False)[2][:2]
    return shapes
