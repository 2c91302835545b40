"""Sensor faults that show only against the baseline: a channel that is rescaled, turned, swapped or useless.

A fault is named only if putting it right makes the window healthy again, or nearly so. Damage moves every
channel near the resonances, so no such repair explains it.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from shared.arrays import Complexes, Floats
from shared.model.baseline import Baseline
from shared.model.mounting import Mounting, sensor_rows
from shared.model.pattern import Departure, floored, powers
from shared.protocol.decision import FaultKind, SensorFault
from shared.signals.features import unflatten
from shared.site import Site

MOST_LEFT = 0.25  # the share of a window's excess misfit that may remain after a repair
TELLING = 0.05  # a smaller difference between two misfits tells nothing
REFINEMENTS = 3
STANDING_OUT = 3.0  # times the other channels' deviation, in most bands: the window is then tried without it
COPY = 0.999  # the correlation from which one channel repeats another
FLAT, PEAKED = 0.3, 0.8  # standard deviations of a channel's log power across the bands


@dataclass(frozen=True)
class Repair:
    faults: tuple[SensorFault, ...]
    mixing: Floats | None = None  # puts the channels right; without one, the faulty channels are left out


class FaultFinder:
    def __init__(self, site: Site, gateway: str, baseline: Baseline) -> None:
        self._pattern, self._norms = baseline.pattern, baseline.norms
        self._sensors, self._rows = site.accelerometers(gateway), sensor_rows(site, gateway)
        self._channels = site.channels(gateway)
        self._mounting = Mounting(self._pattern, self._rows)
        self._peaked = _unevenness(self._pattern.reference) > PEAKED
        self._alike = _correlations(self._pattern.reference) > 1 - 10 * (1 - COPY)

    def repair(
        self, covariances: Complexes, departure: Departure, missing: tuple[int, ...], unexplained: float
    ) -> Repair | None:
        """`unexplained` is the misfit that would be left by the likeliest damage. A repair must do better."""
        if departure.misfit - unexplained > max(unexplained - 1, 0) + TELLING:
            return None
        odd = departure.misfit > self._norms.misfit
        if (odd or len(self._channels) == 1) and (noisy := self._noisy(covariances, missing)):
            return noisy
        if missing or len(self._channels) == 1:
            return None
        if not odd and np.abs(self._mounting.error(departure.deviation)).max() < self._norms.remount / 2:
            return None
        enough = min(unexplained - TELLING, max(self._norms.misfit, 1 + MOST_LEFT * (departure.misfit - 1)))
        starts = [np.eye(len(self._channels)), *(self._gross_mixings(covariances) if odd else ())]
        misfit, mixing = min(
            (self._refined(covariances, start) for start in starts), key=lambda each: each[0]
        )
        if misfit < enough and (faults := self._remounted(mixing)):
            return Repair(faults, mixing)
        return self._stranger(covariances, departure, enough) if odd else None

    def _noisy(self, covariances: Complexes, missing: tuple[int, ...]) -> Repair | None:
        """Channels that have lost their resonances, while the others have not."""
        flat = self._peaked & (_unevenness(covariances) < FLAT)
        flat[list(missing)] = False
        if not flat.any() or (flat.sum() > 1 and flat.sum() + len(missing) >= self._peaked.sum()):
            return None
        return Repair(tuple(self._fault(row, "noise") for row in np.flatnonzero(flat).tolist()))

    def _gross_mixings(self, covariances: Complexes) -> list[Floats]:
        """The two likeliest of: each sensor turned or rescaled by any amount, and each swap."""
        expected = self._pattern.whitening @ self._pattern.whitening
        evened = floored(covariances, self._pattern.floor)
        evened /= np.median(
            powers(evened) / powers(floored(self._pattern.reference, self._pattern.floor)), axis=1
        )[:, None, None]
        eye = np.eye(len(self._channels))
        groups = [*(slice(row, row + 1) for row in range(len(eye))), *self._rows]
        mixings = [_remounted(evened, expected, rows) for rows in self._rows]
        for one, other in combinations(groups, 2):
            if len(eye[one]) == len(eye[other]) and one != other:
                mixings.append(eye.copy())
                mixings[-1][one], mixings[-1][other] = eye[other], eye[one]
        products = np.einsum("bki,bjl->ijkl", expected, evened, optimize=True).real.reshape(eye.size, -1)
        costs = [
            each.ravel() @ products @ each.ravel() / len(evened) - 2 * np.linalg.slogdet(each)[1]
            for each in mixings
        ]
        return [mixings[index] for index in np.argsort(costs)[:2]]

    def _refined(self, covariances: Complexes, mixing: Floats) -> tuple[float, Floats]:
        best = np.inf, mixing
        for _ in range(1 + REFINEMENTS):
            departure = self._pattern.departure(mixing @ covariances @ mixing.T)
            if departure.misfit >= best[0]:
                break
            best = departure.misfit, mixing
            half = self._mounting.error(departure.deviation).clip(-0.5, 0.5) / 2
            mixing = np.linalg.solve(np.eye(len(half)) + half, np.eye(len(half)) - half) @ mixing
        return best

    def _remounted(self, mixing: Floats) -> tuple[SensorFault, ...]:
        """The faults that a repair implies. Neither the sign nor the size of the whole can be known."""
        sources = np.abs(mixing).argmax(axis=1)
        moved = sources != np.arange(len(mixing))
        gains = np.log(np.linalg.norm(mixing, axis=0) + 1e-30)
        gains -= np.median(gains)
        unit = mixing / np.linalg.norm(mixing, axis=0) * (1 if np.median(mixing.diagonal()) >= 0 else -1)
        faults = []
        for sensor, rows in zip(self._sensors, self._rows, strict=True):
            own = np.arange(rows.start, rows.stop)
            if moved[rows].any() and (unit[own, sources[rows]] > 0.9).all():
                faults += [self._fault(row, "swapped") for row in own[moved[rows]]]
            elif np.abs(unit[rows, rows] - np.eye(len(own))).max() > max(
                self._norms.remount, np.ptp(gains[rows])
            ):
                faults.append(SensorFault(channel=sensor.name, kind="rotated"))
            else:
                faults += [
                    self._fault(row, "rescaled") for row in own[abs(gains[rows]) > self._norms.remount]
                ]
        return tuple(faults)

    def _stranger(self, covariances: Complexes, departure: Departure, enough: float) -> Repair | None:
        """One channel that repeats another, or that belongs somewhere else."""
        copies = np.unique(np.nonzero((_correlations(covariances) > COPY) & ~self._alike))
        if len(copies):
            row = min(copies.tolist(), key=lambda row: self._pattern.departure(covariances, (row,)).misfit)
            return Repair((self._fault(row, "duplicated"),))
        # Damage near a sensor stands out in a few bands, and a stranger in most.
        axes = self._pattern.whitening / np.linalg.norm(self._pattern.whitening, axis=1, keepdims=True)
        energies = np.sum(np.abs(unflatten(departure.deviation, len(axes.T)) @ axes) ** 2, axis=1)
        standing_out = (energies > STANDING_OUT * np.median(energies, axis=1, keepdims=True)).mean(axis=0)
        row = int(standing_out.argmax())
        lone = standing_out[row] > 0.5
        if lone and self._pattern.departure(covariances, (row,)).misfit < min(enough, self._norms.misfit):
            return Repair((self._fault(row, "swapped"),))
        return None

    def _fault(self, row: int, kind: FaultKind) -> SensorFault:
        return SensorFault(channel=self._channels[row], kind=kind)


def _unevenness(covariances: Complexes) -> Floats:
    spread: Floats = np.log(powers(covariances) + 1e-300).std(axis=0)
    return spread


def _correlations(covariances: Complexes) -> Floats:
    """Between different channels, with every band counting alike."""
    sizes = np.sqrt(powers(covariances)) + 1e-150
    together = np.abs((covariances / sizes[:, :, None] / sizes[:, None]).real.mean(axis=0))
    correlations: Floats = together - np.eye(len(together))
    return correlations


def _remounted(covariances: Complexes, precision: Complexes, rows: slice) -> Floats:
    """The mixing of one sensor's channels under which the window is likeliest to be healthy.

    It minimises Σ trace(precision A C Aᵀ) - 2 bands log|det A| by Heron's iteration, from a regression on
    the other sensors, so that any turn is found, upside down included.
    """
    bands, size = len(covariances), rows.stop - rows.start
    own_precision, own = precision[:, rows, rows], covariances[:, rows, rows]
    curvature = np.einsum("bik,blj->ijkl", own_precision, own).real.reshape(size**2, -1) / bands
    pull = (own_precision @ own - precision[:, rows] @ covariances[:, :, rows]).real.mean(axis=0)
    inverse = np.linalg.pinv(curvature)
    block = (inverse @ pull.ravel()).reshape(size, size)
    if np.linalg.svd(block, compute_uv=False)[-1] < 0.05:  # the others say little of this one
        block = np.eye(size)
    for _ in range(8):
        block = (block + (inverse @ (np.linalg.pinv(block).T + pull).ravel()).reshape(size, size)) / 2
    mixing = np.eye(covariances.shape[1])
    mixing[rows, rows] = block
    return mixing
