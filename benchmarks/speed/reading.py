"""Streaming a large CSV recording, beside pandas.read_csv, which holds all of it in memory."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.figure import Figure, at_least, at_most, attempted
from lamella.workflows.simulate import simulate
from shared.arrays import Floats
from shared.recordings import open_recording, write_recording
from shared.signals.blocks import Block
from simulator.dome import dome

CHANNELS = tuple(f"a{joint}.{axis}" for joint in range(3) for axis in "xyz")
RATE_HZ = 100.0

# In a process of its own, and from /proc: ru_maxrss would carry over this process's size.
_PEAK = """
import sys
from lamella.workflows.inspect import inspect
inspect(sys.argv[1])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "recording.csv"
        _write(path, hours=2)
        figures = _beside_pandas(path, "a gateway's CSV")
        simulate(dome("field"), path, hours=4)
        figures += _beside_pandas(path, "the field example's CSV")
        _write(path, hours=24)
        peak_kb = int(subprocess.check_output([sys.executable, "-c", _PEAK, path]))
        day_gb = path.stat().st_size / 1e9
    return [*figures, at_most(f"Inspecting a day's CSV of {day_gb:.1f} GB, peak MB", peak_kb / 1024, 500)]


def _beside_pandas(path: Path, name: str) -> list[Figure]:
    ours_s, ours = _best(lambda: np.sum([b.samples.sum(axis=0) for b in open_recording(path).blocks()], 0))
    work = f"Reading {name} of {len(ours) + 1} columns"

    def compare() -> list[Figure]:
        import pandas as pd

        peer_s, peers = _best(lambda: pd.read_csv(path).to_numpy()[:, 1:].sum(axis=0))
        np.testing.assert_allclose(ours, peers, rtol=1e-6)
        return [at_least(f"{work}, times as fast as pandas.read_csv", peer_s / ours_s, 1)]

    own = Figure(f"{work}, MB/s", path.stat().st_size / 1e6 / ours_s)
    return [own, *attempted(f"{work} beside pandas", compare)]


def _write(path: Path, hours: int) -> None:
    random = np.random.default_rng(0)
    blocks = (
        Block(CHANNELS, random.normal(0, 1e-3, (int(60 * RATE_HZ), len(CHANNELS))), RATE_HZ, 60.0 * minute)
        for minute in range(60 * hours)
    )
    write_recording(path, blocks, dict.fromkeys(CHANNELS, "m/s²"))


def _best(work: Callable[[], Floats]) -> tuple[float, Floats]:
    times_s = []
    for _ in range(3):
        start_s = perf_counter()
        result = work()
        times_s.append(perf_counter() - start_s)
    return min(times_s), result
