"""Measured modes beside those that a site's frame predicts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from shared.arrays import Floats, Integers
from shared.modal.clusters import closest_pairs
from shared.modal.mode import Mode
from shared.modal.shapes import mac
from shared.site import Site

if TYPE_CHECKING:
    from shared.frame.assembly import Frame

FARTHEST = 1.6  # the ratio of frequencies at which a shape that matches perfectly is no longer the same mode
LEAST_MAC = 0.4  # and the MAC at which one at the very frequency is not
TWINS = 0.002  # predicted modes this close are one repeated mode, which may show as any mixture of them
FELT = 1e-3  # a mode that moves the sensors less than this share of its largest movement cannot be measured


@dataclass(frozen=True)
class PredictedMode:
    frequency_hz: float
    mac: float
    movements: Floats  # (nodes, 3), on the scale of the measured shape


@dataclass(frozen=True)
class Comparison:
    frame: "Frame"
    rows: list[int]  # of `frame.sensed`, for each channel
    matches: list[PredictedMode | None]  # for each measured mode

    def at_sensors(self, shapes: Floats) -> tuple[Floats, Floats]:
        """The sensors' places, and (modes, sensors, 3) of movement. An unmeasured direction has 0."""
        site = self.frame.site
        sensors = [sensor for gateway in site.gateways for sensor in site.accelerometers(gateway.name)]
        owners = np.repeat(range(len(sensors)), [len(sensor.channels) for sensor in sensors])[self.rows]
        directions = (self.frame.sensed @ self.frame.rigid)[self.rows]
        present = np.unique(owners)
        movements = np.einsum("mc,sc,ca->msa", shapes, present[:, None] == owners, directions)
        return np.array([site.place_m(sensors[at]) for at in present]), movements


def compare(
    site: Site, channels: Sequence[str], clocks: Integers, modes: Sequence[Mode]
) -> tuple[Comparison, list[Mode]]:
    """Also the modes, with the sign on each clock chosen to agree with the prediction."""
    from shared.frame.assembly import Frame
    from shared.frame.structure import Structure

    frame = Frame(site)
    every = [name for gateway in site.gateways for name in site.channels(gateway.name)]
    rows, signed = [every.index(name) for name in channels], list(modes)
    matches: list[PredictedMode | None] = [None] * len(modes)
    if not modes:
        return Comparison(frame, rows, matches), signed
    squares, shapes = Structure(frame).modes_below(FARTHEST * modes[-1].frequency_hz)
    hz, felt = np.sqrt(squares) / (2 * np.pi), (frame.sensed @ shapes)[rows]
    movements = shapes.reshape(len(frame.points_m), 6, -1)[:, :3]
    measurable = np.abs(felt).max(axis=0) > FELT * np.abs(movements).max(axis=(0, 1))
    repeats = [np.flatnonzero(measurable & (np.abs(hz / each - 1) < TWINS)) for each in hz]
    ratios = np.log(np.array([mode.frequency_hz for mode in modes])[:, None] / hz) / np.log(FARTHEST)
    fits = {
        (row, at): _fitted(np.array(modes[row].shape), felt[:, repeats[at]], clocks)
        for row, at in np.argwhere((np.abs(ratios) < 1) & measurable).tolist()
    }
    distances = np.full(ratios.shape, np.inf)
    for pair, (_, _, alike) in fits.items():
        distances[pair] = np.hypot(ratios[pair], (1 - alike) / (1 - LEAST_MAC))
    for row, at in closest_pairs(distances):
        shape, mixture, alike = fits[row, at]
        signed[row] = replace(modes[row], shape=tuple(shape.tolist()))
        matches[row] = PredictedMode(float(hz[at]), alike, movements[..., repeats[at]] @ mixture)
    return Comparison(frame, rows, matches), signed


def _fitted(shape: Floats, felt: Floats, clocks: Integers) -> tuple[Floats, Floats, float]:
    """The shape with its best signs, the nearest mixture of repeated modes, and their MAC."""
    read, largest = shape != 0, np.abs(shape).argmax()
    used = clocks == clocks[largest]  # at first only the clock whose sign is kept
    for _ in range(3):
        mixture = np.linalg.lstsq(felt[used & read], shape[used & read], rcond=1e-2)[0]
        signs = np.where(np.bincount(clocks, shape * (felt @ mixture)) < 0, -1, 1)
        shape, used = shape * signs[clocks], read
    flip = np.sign(shape[largest])
    return flip * shape, flip * mixture, float(mac(shape[read], felt[read] @ mixture))
