import numpy as np
import pytest

from edge_node.probe import ChannelReport, probe
from edge_node.sources import Source
from shared.signals.blocks import Block


class Canned(Source):
    def __init__(self, blocks):
        self.blocks = blocks

    def read(self, wait_s=0.0):
        self.ended = True
        return self.blocks


def test_each_channel_has_its_rate_level_and_noise():
    density = 25e-6 * 9.81
    noise = np.random.default_rng(0).normal(0, density * np.sqrt(125 / 2), 9000)
    samples = (9.81 + noise + 0.02 * np.sin(np.arange(9000) * 0.3))[:, None]
    shaking = Canned([Block(("A.z",), samples[:4500], 125, 0), Block(("A.z",), samples[4500:], 125, 44)])
    gauge = Canned([Block(("T",), np.array([[20.0 + n]]), 5, 2.0 * n) for n in range(3)])

    silent, vertical, thermometer = probe([shaking, gauge], expected=["S"])

    assert silent == ChannelReport("S", missing=1.0)
    assert (vertical.rate_hz, vertical.level, vertical.missing) == pytest.approx((125, 9.81, 0.1), rel=1e-3)
    assert vertical.noise == pytest.approx(0.02 / np.sqrt(2), rel=0.02)
    # The peak's few bins lift the median a little.
    assert vertical.density_per_rthz == pytest.approx(density, rel=0.1)
    assert (thermometer.rate_hz, thermometer.level, thermometer.missing) == (0.5, 21, 0)
