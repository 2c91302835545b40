"""The named conditions: how far the world departs from a site's drawing and design values."""

from dataclasses import dataclass, replace
from typing import Self

from shared.errors import InputError
from simulator.climate import Climate


@dataclass(frozen=True)
class Conditions:
    """The defaults are the `textbook` conditions."""

    model_error: float = 0.03  # standard deviation of each part's stiffness and each node's mass
    level_factor: float = 2.0  # shaking varies from window to window by up to this factor, either way
    direction_spread: float = 0.2
    damping_spread: float = 0.15
    swing_c: float = 10.0  # the day's temperature, either side of the mean
    strain_noise: float = 2e-6  # standard deviations of a window's reading
    deflection_noise_mm: float = 0.02
    thermometer_noise_c: float = 0.1
    noise_ug_rthz: float | None = None  # the site's own, if None
    traffic: bool = False  # the shaking passes through soil
    wind: bool = False
    fan: bool = False
    as_built: bool = False  # cladding, lighter masses, sprung bearings, and sensors askew
    sun: bool = False
    climate: Climate | None = None  # the seasons, and their frost

    def held(self) -> Self:
        """The same, but every later day has the commissioning day's temperatures."""
        return replace(self, climate=self.climate and replace(self.climate, held=True))


FIELD = Conditions()
PAPER = Conditions(0, 1, 0, 0, 0, 0, 0, 0)
_AS_BUILT = Conditions(model_error=0.1, as_built=True)

CONDITIONS = {
    "paper": PAPER,
    "textbook": FIELD,
    "traffic": Conditions(traffic=True),
    "wind": Conditions(wind=True),
    "fan": Conditions(fan=True),
    "as-built": _AS_BUILT,
    "sun": Conditions(sun=True),
    "seasons": Conditions(climate=Climate()),
    "all": replace(_AS_BUILT, traffic=True, wind=True, fan=True, sun=True, climate=Climate()),
}


def named(name: str) -> Conditions:
    key = name.strip().lower().replace("_", "-").replace(" ", "-")
    if key not in CONDITIONS:
        raise InputError(f"there are no conditions called {name!r}: name one of {', '.join(CONDITIONS)}")
    return CONDITIONS[key]
