"""The structure that was really built from a drawing, and how its sensors were really mounted."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

from shared.arrays import Floats
from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from shared.site import Site
from simulator.conditions import Conditions
from simulator.draws import Draws
from simulator.hall import real_site
from simulator.weather import towards

CLAD, BARE = (
    1.25,
    1.05,
)  # what cladding multiplies the stiffness by: of one family of members, and of the rest
LIGHTER, LIGHTER_SHARE = 0.85, 2 / 3
SPRUNG = 0.96  # the lowest frequencies on sprung bearings, over those on the drawn ones
BEARING_FACTOR = 1.5  # one bearing is stiffer or softer than the usual by up to this
FROST_RISE = (0.02, 0.029)  # of the lowest frequencies
LOWEST = 3  # of so many lowest frequencies, the one that bearings move most is the measure
REACH = 10.0  # the logarithm of the largest factor on a bearing's stiffness
ASKEW_DEG, GAIN_ERROR = 3.0, 0.03


class Building:
    def __init__(self, frame: Frame, conditions: Conditions, draws: Draws) -> None:
        stiffness, mass = _scattered(frame, conditions.model_error, np.random.default_rng([draws.seed, 0]))
        self.sensed = frame.sensed
        if conditions.as_built:
            stiffness[: len(frame.members)] *= _cladding(frame, draws.lasting("cladding"))
            place = towards(frame.points_m, draws.lasting("masses").uniform(0, 2 * math.pi))
            mass[place <= np.quantile(place, LIGHTER_SHARE)] *= LIGHTER
            self.sensed = _mounted(self.sensed, draws.lasting("mounting"))
        self.thawed = Structure(frame, stiffness, mass)
        self._frozen_factor = 1.0
        if conditions.as_built or conditions.climate:
            rng = draws.lasting("bearings")
            shares = {each.joint: BEARING_FACTOR ** rng.uniform(-1, 1) for each in frame.site.supports}

            def sprung(factor: float) -> Structure:
                return Structure(frame, stiffness, mass, {joint: factor * shares[joint] for joint in shares})

            self.thawed = sprung(_factor(sprung, self.thawed, SPRUNG))
            if conditions.climate:
                rise = 1 + rng.uniform(*FROST_RISE)
                self._frozen_factor = _factor(partial(_frozen, self.thawed), self.thawed, rise)

    def frozen(self, frost: float) -> Structure:
        return _frozen(self.thawed, self._frozen_factor**frost) if frost else self.thawed


def real_frame(drawing: Site | Frame, conditions: Conditions) -> Frame:
    """A drawing may stand for a richer structure, unless the conditions have everything exactly as drawn."""
    site = drawing.site if isinstance(drawing, Frame) else drawing
    if site.world and conditions.model_error:
        return Frame(real_site(site))
    return drawing if isinstance(drawing, Frame) else Frame(site)


def _scattered(frame: Frame, error: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Members and joints come first, so that a seed gives them the same errors whatever else a site has."""
    members, joints = len(frame.members), len(frame.joints)
    counts = members, joints, len(frame.parts) - members, len(frame.points_m) - joints
    drawn = [(1 + error * rng.standard_normal(count)).clip(0.1) for count in counts]
    return np.concatenate(drawn[::2]), np.concatenate(drawn[1::2])


def _cladding(frame: Frame, rng: np.random.Generator) -> Floats:
    """A family is the members of one section that are level, or that are not."""
    level = np.abs(frame.directions[:, 2]) < 0.01
    families = [(member.section, flat) for member, flat in zip(frame.site.members, level, strict=True)]
    clad = families[rng.integers(len(families))]
    return np.array([CLAD if family == clad else BARE for family in families])


def _mounted(sensed: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    axes = rng.standard_normal((sensed.shape[1] // 6, 3))
    angles = math.radians(ASKEW_DEG) * rng.uniform(0.7, 1.3, (len(axes), 1))
    turns = Rotation.from_rotvec(angles * axes / np.linalg.norm(axes, axis=1, keepdims=True)).as_matrix()
    gains = sparse.diags_array(1 + GAIN_ERROR * rng.standard_normal(sensed.shape[0]))
    return sparse.csr_array(gains @ sensed @ sparse.block_diag(list(turns.repeat(2, axis=0))))


def _frozen(thawed: Structure, factor: float) -> Structure:
    """Every bearing stiffer by a factor: those that the drawing has as springs, and those that it has not."""
    bearings = np.array([part.kind == "bearing" for part in thawed.frame.parts])
    soft = {joint: share * factor for joint, share in thawed.soft.items()}
    return thawed.changed(stiffness=thawed.stiffness * factor**bearings, soft=soft)


def _factor(changed: Callable[[float], Structure], before: Structure, ratio: float) -> float:
    """The factor that multiplies the lowest frequencies by `ratio`, or comes nearest to it.

    Rayleigh's quotient spares solving for the modes at each try.
    """
    forces = before.masses_kg[:, None] * before.lowest_modes(LOWEST)[1]

    def lowest(structure: Structure) -> Floats:
        moved = structure.displace(forces)
        squares: Floats = (forces * moved).sum(axis=0) / (before.masses_kg @ moved**2)
        return np.sqrt(squares)

    usual = lowest(before)

    def excess(log_factor: float) -> float:
        ratios = lowest(changed(math.exp(log_factor))) / usual
        return float(ratios.max() if ratio > 1 else ratios.min()) - ratio

    if excess(-REACH) * excess(REACH) > 0:
        return math.exp(REACH)
    return math.exp(brentq(excess, -REACH, REACH, xtol=0.01))
