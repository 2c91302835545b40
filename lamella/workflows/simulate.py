"""Recordings of a simulated structure."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np

from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.recordings import write_recording
from shared.signals.blocks import Block
from shared.site import Site
from shared.units import DAY_S
from simulator.climate import Climate
from simulator.conditions import FIELD, Conditions, named
from simulator.draws import HOUR_S
from simulator.faults import CLOCK_FAULTS
from simulator.records import EPOCH, MOST_DAYS, Record, climate_of
from simulator.scenario import HEALTHY, Scenario
from simulator.simulation import Simulation

UNITS = {"accelerometer": "m/s²", "strain": "m/m", "deflection": "mm", "temperature": "°C"}
MOST_VALUES = 2**31
COMMISSIONING_HOURS = 12  # a healthy recording of this length is taken to be for commissioning


def simulate(
    site: Site,
    out: Path | str,
    hours: float = 1.0,
    scenario: Scenario = HEALTHY,
    conditions: Conditions | str = FIELD,
    seed: int = 0,
    weather_seed: int | None = None,
    rate_hz: float | None = None,
    progress: Progress = quiet,
    *,
    day: int | None = None,
    hour: float | None = None,
    commissioned: date | None = None,
    record: Record | None = None,
) -> list[Path]:
    """Record the `site` for some `hours` under a `scenario` and `conditions`, at `rate_hz` or its own rate.

    `out` is one .csv, .npy or .mat file, or a folder for one .csv a gateway, in m/s², m/m, mm and °C.
    `seed` draws the real structure, so recordings that share it are of the same one. Unless `weather_seed` is
    given, recordings of different lengths or scenarios have different weather and noise.

    The recording begins `day` days after the commissioning day, at `hour`. With no `day` it is `usual_day`,
    and the seasons stand still. With no `hour` it spans noon. It carries dates if `commissioned`, the date of
    day 0, is given. `record` holds the temperatures that the seasons follow: a file, or daily means in °C.

        simulate(read_site("bridge"), "friday.csv", 0.5, Scenario({"BS2-BS3": 0.4}), "wind")
    """
    out, sampling = Path(out), site.sampling
    units = {channel: UNITS[sensor.kind] for sensor in site.sensors for channel in sensor.channels}
    if rate_hz is not None and not sampling.rate_hz <= rate_hz <= 100 * sampling.rate_hz:
        raise InputError(f"--rate must be from the site's {sampling.rate_hz:g} Hz to 100 times that")
    if not 0 < hours * HOUR_S * (rate_hz or sampling.rate_hz) * len(units) < MOST_VALUES:
        raise InputError(f"--hours must be above 0, and give fewer than {MOST_VALUES:,} values")
    if not (0 <= (day or 0) <= MOST_DAYS and 0 <= (hour or 0) < 24):
        raise InputError(f"--day must be from 0 to {MOST_DAYS:,}, and --hour from 0 to under 24")
    windows = max(1, round(hours * HOUR_S / sampling.window_s))
    _refuse_unseen(scenario, windows, sampling.window_s)
    world = _in_season(named(conditions) if isinstance(conditions, str) else conditions, commissioned, record)
    if day is None:
        world, day = world.held(), usual_day(hours, scenario)
    start_s = day * DAY_S + HOUR_S * (max(12 - hours / 2, 0) if hour is None else hour)
    stamp_s = (commissioned - EPOCH).days * DAY_S if commissioned else -start_s
    if weather_seed is None:
        weather_seed = zlib.crc32(repr((scenario, windows, start_s)).encode())

    def steps() -> Iterator[dict[str, list[Block]]]:
        simulation = Simulation(site, world, seed, weather_seed, start_s, rate_hz)
        simulation.scenario = scenario
        for done in range(windows):
            yield {
                gateway: [replace(block, start_s=block.start_s + stamp_s) for block in blocks]
                for gateway, blocks in simulation.step().items()
            }
            progress("Simulating", (done + 1) / windows)

    if not out.suffix or out.is_dir():
        out.mkdir(parents=True, exist_ok=True)
        paths = {gateway.name: out / f"{gateway.name}.csv" for gateway in site.gateways}
        for name, path in paths.items():
            write_recording(path, (block for step in steps() for block in step[name]), units)
        return list(paths.values())
    if set(CLOCK_FAULTS) & {kind.lower() for kind in scenario.faults.values()} and len(site.gateways) > 1:
        raise InputError("that fault strikes one gateway's clock: make --out a folder, for a file a gateway")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_recording(
        out, (_joined(blocks) for step in steps() for blocks in zip(*step.values(), strict=True)), units
    )
    return [out]


def usual_day(hours: float, scenario: Scenario) -> int:
    """A long recording in which nothing happens is of the commissioning day; any other, of the next."""
    quiet_day = replace(scenario, temperature_c=None, wind=False, fan=False) == HEALTHY
    return 0 if quiet_day and hours >= COMMISSIONING_HOURS else 1


def _in_season(conditions: Conditions, commissioned: date | None, record: Record | None) -> Conditions:
    if record is not None:
        return replace(conditions, climate=climate_of(record, commissioned))
    if conditions.climate and commissioned:
        return replace(conditions, climate=Climate(commissioned.timetuple().tm_yday))
    return conditions


def _refuse_unseen(scenario: Scenario, windows: int, window_s: float) -> None:
    """A file that is meant to hold damage or an earthquake must not come out healthy."""
    if scenario.earthquake and scenario.earthquake.at_s >= windows * window_s:
        raise InputError(f"the earthquake comes after the recording's {windows * window_s:g} s: add --hours")
    last = windows - windows % scenario.damage_every
    if not last or scenario.damage_at_s > (last - 1) * window_s:
        raise InputError(
            f"the damage would show in none of the {windows} windows of {window_s:g} s: add --hours"
        )


def _joined(blocks: tuple[Block, ...]) -> Block:
    channels = tuple(channel for block in blocks for channel in block.channels)
    return replace(blocks[0], channels=channels, samples=np.hstack([block.samples for block in blocks]))
