"""From the poles of many orders to one pole for each mode: what an engineer picks from the diagram."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from shared.arrays import Floats
from shared.modal.shapes import mac
from shared.modal.subspace import Pole

LEAST_STRENGTH = 1.0
LEAST_SHARE = 0.5  # of the orders, in which a mode has a pole
NARROWEST = 1e-3  # half a peak's width over its frequency: narrower peaks are compared as if this wide


def stable_poles(by_order: Sequence[Sequence[Pole]]) -> list[Pole]:
    """A cluster takes at most one pole of each order, so close and repeated modes stay apart."""
    clusters: list[list[Pole]] = []
    for poles in by_order:
        clear = [pole for pole in poles if pole.strength > LEAST_STRENGTH]
        pairs = dict(closest_pairs(_distances(clear, [cluster[-1] for cluster in clusters])))
        for at, pole in enumerate(clear):
            if at in pairs:
                clusters[pairs[at]].append(pole)
            else:
                clusters.append([pole])
    stable = [_typical(cluster) for cluster in clusters if len(cluster) > LEAST_SHARE * len(by_order)]
    return sorted(stable, key=lambda pole: pole.frequency_hz)


def closest_pairs(distances: Floats) -> Iterator[tuple[int, int]]:
    """Rows with columns, each used once, closest first, while the distance is under 1."""
    rows, columns = set(), set()
    for row, column in sorted(np.argwhere(distances < 1).tolist(), key=lambda at: distances[at[0], at[1]]):
        if row not in rows and column not in columns:
            rows.add(row)
            columns.add(column)
            yield row, column


def _distances(these: Sequence[Pole], those: Sequence[Pole]) -> Floats:
    """How far apart poles lie, in half-widths of their peaks, and how unlike their shapes are."""
    if not these or not those:
        return np.empty((0, 0))
    here, there = np.array([p.place_hz for p in these])[:, None], np.array([p.place_hz for p in those])
    width = np.maximum((here + there).imag / 2, NARROWEST * there.real)
    unlike = 1 - mac(np.array([p.shape for p in these]), np.array([p.shape for p in those]))
    distances: Floats = 1.5 * np.abs(here - there) / width + unlike
    return distances


def _typical(cluster: list[Pole]) -> Pole:
    """The most central pole, with the choice of order counted in its uncertainty."""
    centre = cluster[int(_distances(cluster, cluster).sum(axis=1).argmin())]
    hz, hz_std, damping, damping_std = np.array(
        [(pole.frequency_hz, pole.frequency_std_hz, pole.damping, pole.damping_std) for pole in cluster]
    ).T
    return replace(
        centre,
        frequency_hz=float(np.median(hz)),
        frequency_std_hz=float(np.hypot(np.median(hz_std), hz.std())),
        damping=float(np.median(damping)),
        damping_std=float(np.hypot(np.median(damping_std), damping.std())),
    )
