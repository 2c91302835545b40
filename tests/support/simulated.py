"""Plain views of what a simulation records."""

from dataclasses import replace

import numpy as np

from simulator.conditions import PAPER
from tests.support.structures import tower

STILL = replace(PAPER, noise_ug_rthz=0)


def recorded(simulation, windows=1):
    """Every accelerometer channel, as (channels, samples)."""

    def window():
        blocks = simulation.step()
        return np.vstack([own[0].samples.T[: len(simulation.site.channels(g))] for g, own in blocks.items()])

    return np.hstack([window() for _ in range(windows)])


def stiff_tower():
    """With every mode far above the band, it rides with the ground and deflects with the force."""
    site = tower()
    sections = tuple(section.model_copy(update={"e_pa": 1e4 * section.e_pa}) for section in site.sections)
    return site.model_copy(update={"sections": sections})
