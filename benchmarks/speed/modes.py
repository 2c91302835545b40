"""Finding natural frequencies, against pyOMA2's frequency domain decomposition of the same samples."""

import timeit

import numpy as np
from pyoma2.functions import fdd

from benchmarks.figure import Figure, at_least, at_most
from shared.arrays import Floats
from shared.signals.curvature import Line, lines
from shared.signals.features import spectrum_of
from shared.signals.modes import find_modes
from shared.signals.summary import Summariser
from simulator.dome import dome
from simulator.simulation import Simulation

HOUR = 18  # windows


def with_lamella(windows: Floats, rate_hz: float, along: tuple[Line, ...] = ()) -> tuple[Floats, Floats]:
    """Frequencies, and shapes along the lines, from (windows, channels, samples)."""
    summariser = Summariser(windows.shape[2], rate_hz, along)
    hz, _, shapes = find_modes(summariser, np.array([summariser.summarise(spectrum_of(w)) for w in windows]))
    return hz, shapes


def with_pyoma(windows: Floats, rate_hz: float, near_hz: Floats, segment: int) -> tuple[Floats, Floats]:
    """The first singular value's peak within 5% of each of `near_hz`, and its vector.

    pyOMA2 leaves the choice of peaks to its user. These are the two calls of its `FDD.run`.
    """
    record = np.hstack(list(windows))
    hz, densities = fdd.SD_est(record, record, 1 / rate_hz, segment, method="per", pov=0.0)
    values, vectors = fdd.SD_svalsvec(densities)
    peaks = (values[0, 0] * (np.abs(hz / np.array(near_hz)[:, None] - 1) < 0.05)).argmax(axis=1)
    return hz[peaks], vectors[0][:, peaks].T


def dome_recording(count: int) -> tuple[Floats, tuple[Line, ...]]:
    """Windows of the field example's first gateway, and its lines."""
    site = dome("field")
    simulation = Simulation(site, seed=7)
    channels = len(site.channels("g1"))
    return np.array([simulation.step()["g1"][0].samples.T[:channels] for _ in range(count)]), lines(
        site, "g1"
    )


def measure() -> list[Figure]:
    windows, along = dome_recording(HOUR)
    hz, _ = with_lamella(windows, 20, along)
    peer_hz, _ = with_pyoma(windows, 20, hz, 1024)
    own_s = min(timeit.repeat(lambda: with_lamella(windows, 20, along), number=1, repeat=7))
    peer_s = min(timeit.repeat(lambda: with_pyoma(windows, 20, hz, 1024), number=1, repeat=7))
    return [
        at_least("finding frequencies: times faster than pyOMA2's FDD", peer_s / own_s, 2),
        at_most("finding frequencies: largest difference from pyOMA2", np.abs(hz / peer_hz - 1).max(), 0.01),
    ]
