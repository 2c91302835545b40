"""The ways an accelerometer goes wrong."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.signals.blocks import Block

Spoil = Callable[[Floats, np.random.Generator], None]  # spoils (channels, samples) in place


def _dead(rows: Floats, rng: np.random.Generator) -> None:
    rows[:] = 0


def _stuck(rows: Floats, rng: np.random.Generator) -> None:
    since = int(rng.uniform(0, 0.8) * rows.shape[1])
    rows[:, since:] = rows[:, [since]]


def _clipped(rows: Floats, rng: np.random.Generator) -> None:
    limit = rng.uniform(1, 2) * rows.std(axis=1, keepdims=True)
    rows.clip(-limit, limit, out=rows)


def _spiking(rows: Floats, rng: np.random.Generator) -> None:
    for row in rows:
        row[rng.integers(len(row), size=8)] += row.std() * rng.uniform(15, 40, 8) * rng.choice([-1, 1], 8)


def _non_finite(rows: Floats, rng: np.random.Generator) -> None:
    rows[:, rng.integers(rows.shape[1], size=20)] = np.nan


def _rescaled(rows: Floats, rng: np.random.Generator) -> None:
    rows *= 1.5


def _rotated(rows: Floats, rng: np.random.Generator) -> None:
    """Turned 30° between its first two axes; a lone axis is turned upside down."""
    cos, sin = np.cos(np.pi / 6), np.sin(np.pi / 6)
    rows[:2] = np.array([[cos, -sin], [sin, cos]]) @ rows[:2] if len(rows) > 1 else -rows


SPOILERS: dict[str, Spoil] = {
    "dead": _dead,
    "stuck": _stuck,
    "clipped": _clipped,
    "spiking": _spiking,
    "non-finite": _non_finite,
    "rescaled": _rescaled,
    "rotated": _rotated,
}
CLOCK_FAULTS = ("gapped", "wrong-rate")  # these strike a whole gateway's stream
WIRING_FAULTS = ("duplicated", "swapped")  # these involve another channel or sensor
KINDS = (*SPOILERS, "noise", *WIRING_FAULTS, *CLOCK_FAULTS)


@dataclass(frozen=True)
class Fault:
    kind: str
    rows: slice  # of all the site's channels
    others: slice  # the rows that a wiring fault copies, or swaps with

    @classmethod
    def named(cls, name: str, text: str, gateways: list[tuple[str, ...]]) -> Self:
        """`text` is a kind. A wiring fault may add `=OTHER`; if not, the other is the gateway's next."""
        channels = [channel for gateway in gateways for channel in gateway]
        kind, _, other = (part.strip() for part in text.partition("="))
        kind, rows = kind.lower(), _rows(name, channels)
        if not rows or kind not in KINDS or (other and kind not in WIRING_FAULTS):
            raise InputError(
                f"cannot simulate {name}:{text}: name a sensor or channel such as {channels[0]}, "
                f"and one of {', '.join(KINDS)}"
            )
        others = rows
        if kind in WIRING_FAULTS:
            own = next(gateway for gateway in gateways if channels[rows[0]] in gateway)
            following = own[(own.index(channels[rows[-1]]) + 1) % len(own)]
            others = _rows(other or (following if name in channels else following[:-2]), channels)
            if len(others) != len(rows) or set(others) & set(rows):
                raise InputError(
                    f"cannot simulate {name}:{text}: write {name}:{kind}=OTHER, "
                    "where OTHER is another channel, or another sensor with as many channels"
                )
        return cls(kind, slice(rows[0], rows[-1] + 1), slice(others[0], others[-1] + 1))

    def spoil(self, rows: Floats, noise_m_s2: float, rng: np.random.Generator) -> None:
        if self.kind in SPOILERS:
            SPOILERS[self.kind](rows[self.rows], rng)
        elif self.kind == "noise":
            rows[self.rows] = noise_m_s2 * rng.standard_normal(rows[self.rows].shape)
        elif self.kind == "duplicated":
            rows[self.rows] = rows[self.others]
        elif self.kind == "swapped":
            rows[self.rows], rows[self.others] = rows[self.others].copy(), rows[self.rows].copy()


def delivered(block: Block, kinds: set[str]) -> list[Block]:
    """What arrives of a gateway's block, under those kinds of fault."""
    if "wrong-rate" in kinds:
        # The clock shows the sensor to be delivering far fewer samples than it is set to.
        block = replace(
            block, samples=block.samples[::2], rate_hz=block.rate_hz / 2, nominal_hz=block.rate_hz
        )
    if "gapped" not in kinds:
        return [block]
    cut, resume = len(block.samples) * 2 // 5, len(block.samples) // 2
    later = replace(block, samples=block.samples[resume:], start_s=block.start_s + resume / block.rate_hz)
    return [replace(block, samples=block.samples[:cut]), later]


def _rows(name: str, channels: list[str]) -> list[int]:
    return [row for row, channel in enumerate(channels) if name in (channel, channel[:-2])]
