"""One window's packet energies and SVM scores, against PyWavelets with scikit-learn."""

from itertools import product

import numpy as np
import pywt
from sklearn.svm import LinearSVC

from benchmarks.figure import Figure, at_least, at_most
from benchmarks.speed.timing import seconds
from fusion_center.training.svm import linear_model
from shared.arrays import Floats
from shared.model.runtime import OnnxModel
from shared.signals.features import packet_energies

LEVEL = 5
CLASSES = 6


def batched(window: Floats, wavelet: pywt.Wavelet) -> Floats:
    """One `pywt.dwt` call a level, over every channel and packet."""
    packets = window[:, None]
    for _ in range(LEVEL):
        packets = np.stack(pywt.dwt(packets, wavelet, "periodization"), axis=2)
        packets = packets.reshape(len(window), -1, packets.shape[-1])
    bands = np.arange(2**LEVEL)
    return np.einsum("cps,cps->cp", packets, packets)[:, bands ^ (bands >> 1)]


def by_channel(window: Floats, wavelet: pywt.Wavelet) -> Floats:
    trees = (pywt.WaveletPacket(channel, wavelet, "periodization", maxlevel=LEVEL) for channel in window)
    return np.array([[node.data @ node.data for node in tree.get_level(LEVEL, "freq")] for tree in trees])


def compare(channels: int, samples: int, name: str) -> tuple[float, float, float]:
    """Times faster than each peer, and the largest disagreement."""
    rng, wavelet = np.random.default_rng(0), pywt.Wavelet(name)
    window = rng.standard_normal((channels, samples))
    rows = rng.standard_normal((60, channels * 2**LEVEL))
    peer = LinearSVC().fit(rows, np.arange(60) % CLASSES)
    own = OnnxModel(linear_model(peer.coef_, peer.intercept_, list(map(str, range(CLASSES)))))

    def lamella() -> Floats:
        return own(np.log(packet_energies(window, name, LEVEL)).reshape(1, -1))

    def scores(energies: Floats) -> Floats:
        return peer.decision_function(np.log(energies).reshape(1, -1))

    shifted = np.mean([batched(np.roll(window, shift, axis=1), wavelet) for shift in range(2**LEVEL)], axis=0)
    difference = max(
        np.abs(packet_energies(window, name, LEVEL) / shifted - 1).max(),
        np.abs(by_channel(window, wavelet) / batched(window, wavelet) - 1).max(),
        np.abs(lamella() - scores(shifted)).max(),
    )
    own_s = seconds(lamella)
    peers_s = [seconds(lambda way=way: scores(way(window, wavelet))) for way in (batched, by_channel)]
    return peers_s[0] / own_s, peers_s[1] / own_s, difference


def measure() -> list[Figure]:
    results = np.array(
        [compare(*case) for case in product((1, 4, 16, 64), (512, 4096, 32768), ("db4", "db20"))]
    )
    over_batched, over_trees = np.exp(np.log(results[:, :2]).mean(axis=0))
    return [
        at_least(
            "packet energies and SVM: times faster than batched pywt.dwt (geometric mean)", over_batched, 5
        ),
        at_least("packet energies and SVM: the same, in the worst case", results[:, 0].min(), 1),
        at_least(
            "packet energies and SVM: times faster than pywt.WaveletPacket (geometric mean)", over_trees, 20
        ),
        at_most("packet energies and SVM: largest disagreement", results[:, 2].max(), 1e-3),
    ]
