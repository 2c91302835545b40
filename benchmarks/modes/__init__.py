"""How well modes are identified: in a real building, in simulated hours, and on a gateway's budget."""

import time
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, at_least, at_most
from benchmarks.laboratory import DATA
from benchmarks.modes.truth import TrueHour, score, simulated_hour
from lamella import examples
from lamella.workflows.modes import modes
from shared.modal.correlator import Correlator
from shared.modal.hourly import HourlyModes
from shared.modal.identification import identify
from shared.recordings import ReadOptions
from shared.site_files import read_site
from simulator.dome import dome
from simulator.hall import hall

SEEDS = range(200, 206)
PALISADEN = ((1.882, 0.0159), (2.421, 0.0149), (2.689, 0.0153))  # as picked from pyOMA2's diagram


def measure() -> list[Figure]:
    figures, everywhere = list(palisaden()), Counter[str]()
    bridge = read_site(Path(examples.__file__).parent / "footbridge")
    for name, site in (("dome", dome("field")), ("footbridge", bridge), ("hall", hall())):
        counts = sum((scored(simulated_hour(site, seed)) for seed in SEEDS), Counter[str]())
        everywhere += counts
        figures += [
            at_least(
                f"{name}: share found of the {counts[kind]} modes {kind}",
                counts[f"found {kind}"] / counts[kind],
                0.9,
            )
            for kind in ("over the noise", "that stand out")
        ]
        figures.append(at_most(f"{name}: share spurious", counts["spurious"] / counts["identified"], 0.05))
        figures += intervals(name, counts)
    return [
        *figures,
        *intervals("all three", everywhere),
        at_most("tones called modes", everywhere["tones called modes"], 0),
        Figure(f"fans listed as tones, of {everywhere['fans']}", everywhere["fans listed"]),
        Figure("tones listed where there was none", everywhere["false tones"]),
        *memory(),
        *gateway(),
    ]


def scored(hour: TrueHour) -> Counter[str]:
    correlator = Correlator.at(hour.rate_hz, hour.samples.shape[1])
    correlator.add(hour.samples)
    found = identify(correlator, hour.rate_hz)
    return score(hour, found.modes, found.tones_hz)


def intervals(name: str, counts: Counter[str]) -> list[Figure]:
    real = counts["identified"] - counts["spurious"]
    shares = {what: counts[f"{what} held"] / real for what in ("frequency", "damping")}
    return [
        Figure(f"{name}: 95% intervals that hold the {what}", share, "0.85 to 0.99", 0.85 <= share <= 0.99)
        for what, share in shares.items()
    ]


def palisaden() -> list[Figure]:
    """Nothing, where the real recordings are absent."""
    if not (path := DATA / "ambient" / "palisaden.npy").is_file():
        return []
    low = [mode for mode in modes(path, ReadOptions(rate_hz=100)).modes if mode.frequency_hz < 3]
    nearest = [min(low, key=lambda mode: abs(mode.frequency_hz - hz)) for hz, _ in PALISADEN]
    errors = np.array([(mode.frequency_hz, mode.damping) for mode in nearest]) - PALISADEN
    return [
        at_most(
            "Palisaden: largest error of frequency, as a share", np.abs(errors / PALISADEN)[:, 0].max(), 0.005
        ),
        at_most("Palisaden: largest error of damping", np.abs(errors[:, 1]).max(), 0.005),
        at_most("Palisaden: other modes under 3 Hz", len(low) - len(set(nearest)), 0),
    ]


def memory() -> list[Figure]:
    """Each doubling of the length adds an octave, until the rate is too low to hold a structure's mode."""
    window, held_mb = np.random.default_rng(0).standard_normal((4000, 36)), []
    tracemalloc.start()
    correlator = Correlator.at(20, 36)
    for _ in range(2):
        for _ in range(12 * 18):
            correlator.add(window)
        held_mb.append(tracemalloc.get_traced_memory()[1] / 1e6)
    tracemalloc.stop()
    return [
        Figure("36 channels at 20 Hz: MB held for a day", held_mb[1]),
        at_most(
            "36 channels at 20 Hz: memory for a day, over that for half a day", held_mb[1] / held_mb[0], 1.1
        ),
    ]


def gateway() -> list[Figure]:
    hour = simulated_hour(dome("field"), SEEDS[0])
    windows = np.split(hour.samples[:, :9].T.copy(), 18, axis=1)

    def run() -> None:
        hourly = HourlyModes(9, hour.rate_hz)
        for number, window in enumerate(windows):
            hourly.add(number * window.shape[1] / hour.rate_hz, window)

    began_s = time.process_time()
    run()
    spent_s = time.process_time() - began_s
    tracemalloc.start()
    run()
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return [
        at_least(
            "a gateway of 9 channels: times real time", len(hour.samples) / hour.rate_hz / spent_s, 1000
        ),
        Figure("a gateway of 9 channels: MB at the most", peak_mb),
    ]
