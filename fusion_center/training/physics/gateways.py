"""What the gateways would make of a density: its common shift, and its log ratios once that is taken out."""

import numpy as np
from scipy.interpolate import make_interp_spline

from fusion_center.training.physics.fitting import Fit
from shared.arrays import Floats
from shared.model.pattern import log_ratio, usable, whitener
from shared.signals.stretch import outline, stretch_of

CELLS = 512  # evenly spaced frequencies, on which outlines are drawn


class Gateways:
    """Everything is measured from the fitted healthy structure."""

    def __init__(self, fit: Fit, floor: float) -> None:
        self._bands, self._noise, self._floor = fit.bands, fit.loading.noise, floor
        self._cell_hz = np.linspace(0, fit.bands.hz[-1], CELLS + 1)[1:]
        self._onto_cells = make_interp_spline(fit.bands.hz, np.eye(len(fit.bands.hz)))(self._cell_hz).T
        self.healthy = fit.density(fit.dynamics)
        self._usual = self._outlines(self.healthy)
        self._whitenings = [
            whitener(usable(own), floor) for own in fit.bands.covariances(self.healthy, self._noise)
        ]

    def measure(self, densities: Floats) -> tuple[list[Floats], Floats]:
        """Each gateway's log ratios (cases, features), and the stretches (gateways, cases)."""
        pairs = zip(self._outlines(densities), self._usual, strict=True)
        stretches = np.nan_to_num([[stretch_of(each, usual) for each in own] for own, usual in pairs])
        moved = zip(self._bands.moved(densities, self._noise, stretches), self._whitenings, strict=True)
        return [log_ratio(usable(own), root, self._floor) for own, root in moved], stretches

    def ratios(self, densities: Floats) -> list[Floats]:
        return self.measure(densities)[0]

    def _outlines(self, densities: Floats) -> list[Floats]:
        powers = self._bands.powers(densities, self._noise)
        return [outline(self._cell_hz, np.log(own.clip(1e-300)) @ self._onto_cells) for own in powers]
