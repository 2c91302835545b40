"""200 s of the dome's response to one record of shaking, against OpenSeesPy's transient analysis."""

import time

import numpy as np

from benchmarks import opensees
from benchmarks.figure import Figure, at_least, at_most
from benchmarks.speed.timing import seconds
from shared.arrays import Floats
from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from simulator.dome import dome

RATE_HZ = 200  # twenty steps in the shortest period: the coarsest at which Newmark's method is near right
MODES = 64  # those that the simulator treats as dynamic


def measure() -> list[Figure]:
    site = dome("field")
    ground = opensees.shaking(site, 200, RATE_HZ)

    def lamella() -> Floats:
        return opensees.shaken_by_lamella(Structure(Frame(site)), ground, RATE_HZ)

    start = time.perf_counter()
    peer = opensees.shaken(site, ground, RATE_HZ, MODES)
    peer_s = time.perf_counter() - start
    difference = np.abs(lamella().std(axis=1) / peer.std(axis=1) - 1).max()
    return [
        at_least(
            "200 s of the dome, model building included: times faster than OpenSeesPy",
            peer_s / seconds(lamella),
            100,
        ),
        at_most("200 s of the dome: largest difference in a channel's RMS", difference, 0.05),
    ]
