"""What a healthy structure may show: the fitted frame under every plausible load, drawn at random.

The draws cover what the baseline never saw: wind from any side, machines anywhere, other soils and colours,
sun on one side, frozen bearings, other damping, and the fit's own errors.
"""

import numpy as np

from fusion_center.training.physics.dynamics import Dynamics, Load
from fusion_center.training.physics.fitting import Fit
from fusion_center.training.physics.gateways import Gateways
from shared.arrays import Floats

LOADS = 20  # drawn for each state of the structure, and then mixed in many ways
GUSTS = 96  # waves that make up a field of pressure
UNEVEN = 1.5  # the largest logarithm of a load's amplitude at one edge of the structure, over its middle's
COLOUR = 0.5  # standard deviation of each ripple in a load's log power across the band
LEVEL = 1.3  # and of the whole response's log power
DAMPING, STRETCH = 0.15, 0.002  # of their logarithms; the stretch is what a gateway fails to take out
MACHINE = 0.15  # how strong the rumble of a machine is, beside other loads
SEASONS = 0.04  # the largest common shift. The bands follow it, but the sensors' filter does not
SUN = 0.015  # of log stiffness at the edges
FROST = 0.6  # of the log stiffness of all bearings together
FIT_ERROR = 0.2  # the share of the fit's doubt that is drawn: all of it would count its caution as error
UNSEEN_STATES, UNSEEN_MIXTURES, UNSEEN_ERROR = 8, 30, 0.5


class Weather:
    def __init__(self, fit: Fit, gateways: Gateways) -> None:
        self._fit, self._rng, frame = fit, np.random.default_rng(0), fit.dynamics.frame
        self._gateways, self._power = gateways, fit.bands.power(gateways.healthy)
        joints_m = frame.points_m[: len(frame.joints)]
        self._middle_m, self._reach_m = joints_m.mean(axis=0), np.ptp(joints_m, axis=0).max() / 2
        self._places = (frame.points_m - self._middle_m) / self._reach_m
        self._moving = frame.masses_kg * frame.free.reshape(-1, 6)[:, :3]

    def draw(self, states: int, mixtures: int, varied: bool = True, error: float = FIT_ERROR) -> list[Floats]:
        """Each gateway's log ratios (draws, features), for so many mixtures of loads in each state.

        Unless `varied`, the structure is the same in every state, which spares solving it again.
        """
        varied &= not self._fit.dynamics.frame.site.ambient.steady
        seasons = SEASONS * (2 * (np.arange(states) + self._rng.random(states)) / states - 1)
        drawn = [
            self._state(mixtures, *(self._varied(season, error) if varied else [self._fit.dynamics] * 2))
            for season in seasons.tolist()
        ]
        return [np.vstack(own) for own in zip(*drawn, strict=True)]

    def unseen(self) -> list[Floats]:
        """Draws to calibrate on: of many states, each further from the fit, as the real structure may be."""
        return self.draw(UNSEEN_STATES, UNSEEN_MIXTURES, error=UNSEEN_ERROR)

    def _varied(self, stretch: float, error: float) -> tuple[Dynamics, Dynamics]:
        """The structure as it may really be: at commissioning, and on another day."""
        fit, unknowns = self._fit, self._fit.unknowns
        built = fit.values + error * fit.doubt @ self._rng.standard_normal(len(fit.values))
        today = built.copy()
        today[unknowns.stiffness] += self._passing_stiffness() + 2 * stretch
        return unknowns.dynamics(built, fit.dynamics), unknowns.dynamics(today, fit.dynamics)

    def _state(self, mixtures: int, built: Dynamics, dynamics: Dynamics) -> list[Floats]:
        fit, rng = self._fit, self._rng
        usual, loads = self._even(fit.density(dynamics)), []
        for index in range(0 if fit.dynamics.frame.site.ambient.steady else LOADS):
            kind = (self._machine, self._wind, self._ground, self._wind, self._crowd)[index % 5]
            damping = dynamics.damping * np.exp(DAMPING * rng.standard_normal())
            stretch = np.exp(STRETCH * rng.standard_normal())
            transfer = dynamics.response(kind(dynamics)).transfer(fit.bands.hz, damping, stretch)
            loads.append(fit.bands.density(transfer.astype(np.complex64)))
        densities = np.array([self._mixture(usual, loads) for _ in range(mixtures)])
        # What the fit has wrong is in the baseline too, so only what differs from it counts.
        references = self._gateways.ratios(self._even(fit.density(built))[None])
        return [drawn - own for drawn, own in zip(self._gateways.ratios(densities), references, strict=True)]

    def _mixture(self, usual: Floats, loads: list[Floats]) -> Floats:
        rng = self._rng
        if not loads:
            return usual * float(np.exp(LEVEL * rng.standard_normal()))
        picks = rng.choice(len(loads), 3, replace=False)
        chosen = [usual, *(loads[index] for index in picks)]
        shares = rng.dirichlet([0.6, 1.0, 0.3, 0.3]) + 0.02
        shares[1:] *= np.where(picks % 5, 1, MACHINE)
        mixed = sum(
            share * self._even(self._colour() * each) for share, each in zip(shares, chosen, strict=True)
        )
        mixture: Floats = mixed * np.exp(LEVEL * rng.standard_normal())
        return mixture

    def _even(self, density: Floats) -> Floats:
        even: Floats = density * (self._power / (self._fit.bands.power(density) + 1e-300))
        return even

    def _colour(self) -> Floats:
        rng, place = self._rng, self._fit.bands.hz / self._fit.bands.hz[-1]
        ripples = np.arange(1, 6)
        logs = np.cos(np.pi * place[:, None] * ripples) @ (
            COLOUR * rng.standard_normal(len(ripples)) / ripples
        )
        colour: Floats = np.exp(logs + rng.uniform(-2, 0.5) * np.log(place + 0.02))[:, None]
        return colour

    def _passing_stiffness(self) -> Floats:
        parts, rng = self._fit.dynamics.frame.parts, self._rng
        places = (np.array([part.at_m for part in parts]) - self._middle_m) / self._reach_m
        sunny = (places @ self._level_direction()).clip(0)
        frozen = np.array([part.kind == "bearing" for part in parts])
        change: Floats = SUN * rng.standard_normal() * (sunny - sunny.mean())
        change += FROST * rng.standard_normal() * frozen
        return change

    def _level_direction(self) -> Floats:
        bearing = self._rng.uniform(0, 2 * np.pi)
        return np.array([np.cos(bearing), np.sin(bearing), 0])

    def _field(self, directions: Floats) -> Load:
        """Forces along (nodes, 3), stronger on one side, and alike over some distance."""
        rng = self._rng
        sided = np.exp(rng.uniform(0, UNEVEN) * self._places @ self._level_direction())
        # Waves of these numbers sum to a field whose correlation falls exponentially with distance.
        numbers = (
            rng.standard_normal((3, GUSTS)) / np.abs(rng.standard_normal(GUSTS)) * 10 ** rng.uniform(0, 1)
        )
        waves = np.cos(self._places @ numbers + rng.uniform(0, 2 * np.pi, GUSTS)) * sided[:, None]
        forces = np.zeros((len(directions), 6, GUSTS))
        forces[:, :3] = directions[..., None] * waves[:, None]
        return Load.of_forces(forces.reshape(-1, GUSTS))

    def _wind(self, dynamics: Dynamics) -> Load:
        return self._field(dynamics.frame.skin)

    def _crowd(self, dynamics: Dynamics) -> Load:
        """People, vehicles, or drag on open members: along one direction, mostly up or mostly level."""
        direction = self._rng.standard_normal(3) * self._rng.choice([(0.2, 0.2, 1), (1, 1, 0.2)])
        return self._field(self._moving * direction)

    def _ground(self, dynamics: Dynamics) -> Load:
        mixing = np.diag(np.exp(0.5 * self._rng.standard_normal(3))) + 0.2 * self._rng.standard_normal((3, 3))
        return Load.of_ground(mixing, dynamics.frame.size)

    def _machine(self, dynamics: Dynamics) -> Load:
        forces, weights = np.zeros((len(self._moving), 6, 2)), self._moving.sum(axis=1)
        forces[self._rng.choice(len(weights), p=weights / weights.sum()), :3] = self._rng.standard_normal(
            (3, 2)
        )
        return Load.of_forces(forces.reshape(-1, 2))
