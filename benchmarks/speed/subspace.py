"""Modal analysis with its uncertainty, against pyOMA2's SSI-cov on the same samples and orders."""

import time

import numpy as np
from pyoma2.functions import ssi

from benchmarks.figure import Figure, at_least
from benchmarks.modes.truth import simulated_hour
from shared.arrays import Floats
from shared.modal.correlator import Correlator
from shared.modal.identification import Band, identify
from shared.modal.octave import MOST_BATCHES
from simulator.dome import dome


def with_lamella(samples: Floats, rate_hz: float) -> Band:
    """Every octave, and the picking too. The peer is given the first octave's settings."""
    correlator = Correlator.at(rate_hz, samples.shape[1])
    correlator.add(samples)
    return identify(correlator, rate_hz).bands[0]


def with_pyoma(samples: Floats, band: Band) -> None:
    """The calls of its `SSI.run`. It takes multiples of a step, so it gets as many orders, none higher."""
    step = band.orders[-1] // len(band.orders)
    highest, rows = step * len(band.orders), np.ascontiguousarray(samples.T)
    hankel, doubts = ssi.build_hank(
        rows, rows, band.block_rows - 1, "cov", calc_unc=True, nb=MOST_BATCHES * 3 // 4
    )
    observability, dynamics, outputs, _ = ssi.SSI_fast(hankel, band.block_rows - 1, highest, step=step)
    ssi.SSI_poles(
        observability,
        dynamics,
        outputs,
        highest,
        1 / band.rate_hz,
        step=step,
        calc_unc=True,
        H=hankel,
        T=doubts,
    )


def measure() -> list[Figure]:
    hour, figures = simulated_hour(dome("field"), 100), []
    for channels in (3, 9):
        samples = hour.samples[:, :channels]
        began_s = time.process_time()
        band = with_lamella(samples, hour.rate_hz)
        between_s = time.process_time()
        with_pyoma(samples, band)
        ratio = (time.process_time() - between_s) / (between_s - began_s)
        figures.append(
            at_least(f"modes of {channels} channels: times faster than pyOMA2's SSI-cov", ratio, 2)
        )
    return figures
