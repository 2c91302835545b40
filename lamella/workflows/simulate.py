"""Recordings of a simulated structure."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.recordings import write_recording
from shared.signals.blocks import Block
from shared.site import Site
from simulator.faults import CLOCK_FAULTS
from simulator.scenario import FIELD, HEALTHY, Conditions, Scenario
from simulator.simulation import Simulation

UNITS = {"accelerometer": "m/s²", "strain": "m/m", "deflection": "mm", "temperature": "°C"}
MOST_VALUES = 2**31


def simulate(
    site: Site,
    out: Path | str,
    hours: float = 1.0,
    scenario: Scenario = HEALTHY,
    conditions: Conditions = FIELD,
    seed: int = 0,
    weather_seed: int | None = None,
    rate_hz: float | None = None,
    progress: Progress = quiet,
) -> list[Path]:
    """Record the `site` for some `hours` under a `scenario` and `conditions`, at `rate_hz` or its own rate.

    `out` is one .csv, .npy or .mat file, or a folder for one .csv a gateway, in m/s², m/m, mm and °C.
    `seed` draws the real structure, so recordings that share it are of the same one. Unless `weather_seed` is
    given, recordings of different lengths or scenarios have different weather and noise.

        simulate(read_site("bridge"), "friday.csv", 0.5, Scenario({"BS2-BS3": 0.4}))
    """
    out, sampling = Path(out), site.sampling
    units = {channel: UNITS[sensor.kind] for sensor in site.sensors for channel in sensor.channels}
    if rate_hz is not None and not sampling.rate_hz <= rate_hz <= 100 * sampling.rate_hz:
        raise InputError(f"--rate must be from the site's {sampling.rate_hz:g} Hz to 100 times that")
    if not 0 < hours * 3600 * (rate_hz or sampling.rate_hz) * len(units) < MOST_VALUES:
        raise InputError(f"--hours must be above 0, and give fewer than {MOST_VALUES:,} values")
    windows = max(1, round(hours * 3600 / sampling.window_s))
    if weather_seed is None:
        weather_seed = zlib.crc32(repr((scenario, windows)).encode())

    def steps() -> Iterator[dict[str, list[Block]]]:
        simulation = Simulation(site, conditions, seed, weather_seed, rate_hz=rate_hz)
        simulation.scenario = scenario
        for done in range(windows):
            yield simulation.step()
            progress("Simulating", (done + 1) / windows)

    if not out.suffix or out.is_dir():
        out.mkdir(parents=True, exist_ok=True)
        paths = {gateway.name: out / f"{gateway.name}.csv" for gateway in site.gateways}
        for name, path in paths.items():
            write_recording(path, (block for step in steps() for block in step[name]), units)
        return list(paths.values())
    if set(CLOCK_FAULTS) & set(scenario.faults.values()) and len(site.gateways) > 1:
        raise InputError("that fault strikes one gateway's clock: make --out a folder, for a file a gateway")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_recording(
        out, (_joined(blocks) for step in steps() for blocks in zip(*step.values(), strict=True)), units
    )
    return [out]


def _joined(blocks: tuple[Block, ...]) -> Block:
    channels = tuple(channel for block in blocks for channel in block.channels)
    return replace(blocks[0], channels=channels, samples=np.hstack([block.samples for block in blocks]))
