"""A measured value beside its target."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float | None  # None if it could not be measured
    target: str | None = None  # in words, such as ">= 0.95"; None for a figure that is only published
    met: bool | None = None


def at_least(name: str, value: float, target: float) -> Figure:
    return Figure(name, float(value), f">= {target:g}", bool(value >= target))


def at_most(name: str, value: float, target: float) -> Figure:
    return Figure(name, float(value), f"<= {target:g}", bool(value <= target))


def attempted(name: str, measure: Callable[[], list[Figure]]) -> list[Figure]:
    """What fails, such as a peer that cannot load, loses its own figures and no others."""
    try:
        return measure()
    except Exception as error:
        traceback.print_exc()
        return [Figure(f"{name}: not measured ({type(error).__name__}: {error})"[:200], None, met=False)]
