"""lamella simulate"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lamella.cli.output import note, progress_bar
from lamella.cli.sites import (
    ConditionsOption,
    ExampleOption,
    Noise,
    Seed,
    SiteArgument,
    SiteOption,
    chosen_site,
    pairs,
    shares,
)
from shared.errors import InputError

if TYPE_CHECKING:
    from simulator.events import Earthquake

WORLD, TIME, HAPPENED = "The world", "When", "What has happened"


def _option(panel: str, text: str, metavar: str | None = None, **limits: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, **limits)


def command(
    out: Annotated[Path, typer.Option(help="A .csv, .npy or .mat file, or a folder for a .csv a gateway.")],
    site_file: SiteArgument = None,
    site: SiteOption = None,
    example: ExampleOption = None,
    conditions: ConditionsOption = None,
    hours: Annotated[float, _option(TIME, "How long, to the nearest whole window.")] = 1.0,
    day: Annotated[
        int | None, _option(TIME, "Days after the commissioning day, which is 0. Lets the seasons run.", "N")
    ] = None,
    hour: Annotated[
        float | None, _option(TIME, "The hour at which it begins; else it spans noon.", "H")
    ] = None,
    commissioned: Annotated[
        datetime | None,
        _option(TIME, "The commissioning day's date, which sets the season.", "DATE", formats=["%Y-%m-%d"]),
    ] = None,
    damage: Annotated[
        list[str] | None,
        _option(HAPPENED, "A member, connection or bearing. Repeat it for several.", "PART:LOSS"),
    ] = None,
    soft: Annotated[
        list[str] | None,
        _option(HAPPENED, "A support this share as stiff as the members on it.", "JOINT:SHARE"),
    ] = None,
    seized: Annotated[list[str] | None, _option(HAPPENED, "A bearing that no longer gives.", "JOINT")] = None,
    damage_every: Annotated[int, _option(HAPPENED, "Damage shows only in every Nth window.", "N", min=1)] = 1,
    damage_at: Annotated[float, _option(HAPPENED, "Damage begins this far in.", "SECONDS", min=0)] = 0.0,
    snow: Annotated[
        float, _option(HAPPENED, "Added mass, as a share of the dead load.", min=0, max=10)
    ] = 0.0,
    snow_kg_m2: Annotated[float, _option(HAPPENED, "Snow on the roof's plan area.", min=0, max=5000)] = 0.0,
    snow_side: Annotated[
        float | None, _option(HAPPENED, "Snow only towards this bearing.", "DEGREES")
    ] = None,
    earthquake: Annotated[
        str | None,
        _option(HAPPENED, "Its peak in g, and how far in it begins, such as 0.2:600.", "G:SECONDS"),
    ] = None,
    impact: Annotated[
        str | None, _option(HAPPENED, "A joint that is struck in each window.", "JOINT")
    ] = None,
    fault: Annotated[
        list[str] | None, _option(HAPPENED, "Such as a1.z:dead, or a2:swapped=a3.", "CHANNEL:KIND")
    ] = None,
    wind: Annotated[
        bool, typer.Option("--wind", help="Add wind to the conditions.", rich_help_panel=WORLD)
    ] = False,
    fan: Annotated[
        bool, typer.Option("--fan", help="Add a fan that runs day and night.", rich_help_panel=WORLD)
    ] = False,
    temperature: Annotated[
        float | None, _option(WORLD, "In place of the daily cycle.", "°C", min=-90, max=200)
    ] = None,
    weather: Annotated[
        list[str] | None,
        _option(
            WORLD,
            "The seed of weather and noise, or temperatures for the seasons. Repeat it for both.",
            "SEED|FILE",
        ),
    ] = None,
    noise: Noise = None,
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="Sample faster than the site does.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write recordings of a simulated structure, healthy or damaged."""
    from lamella.workflows.simulate import simulate, usual_day
    from simulator.scenario import Scenario

    chosen, world = chosen_site(site_file or site, example, noise, conditions)
    scenario = Scenario(
        damage=shares(damage, "--damage"),
        soft=shares(soft, "--soft"),
        seized=tuple(seized or ()),
        damage_every=damage_every,
        damage_at_s=damage_at,
        snow=snow,
        snow_kg_m2=snow_kg_m2,
        snow_side_deg=snow_side,
        earthquake=_earthquake(earthquake) if earthquake else None,
        impact=impact,
        faults=pairs(fault, "--fault"),
        wind=wind,
        fan=fan,
        temperature_c=temperature,
    )
    weather_seed, record = _weather(weather or [])
    with progress_bar() as progress:
        paths = simulate(
            chosen,
            out,
            hours,
            scenario,
            world,
            seed,
            weather_seed,
            rate,
            progress,
            day=day,
            hour=hour,
            commissioned=commissioned and commissioned.date(),
            record=record,
        )
    note(f"Wrote {', '.join(map(str, paths))} (simulated).")
    if day is None and (world.wind or world.fan or wind or fan):
        note(
            "It is of a day after commissioning; --day 0 gives the commissioning day."
            if usual_day(hours, scenario)
            else "It begins on the commissioning day; --day 1 gives a later one."
        )


def _earthquake(text: str) -> "Earthquake":
    from simulator.events import Earthquake

    try:
        peak_g, at_s = map(float, text.replace(",", ".").split(":"))
    except ValueError as error:
        raise InputError(
            "--earthquake needs its peak in g and its time in seconds, such as 0.2:600"
        ) from error
    return Earthquake(peak_g, at_s)


def _weather(texts: list[str]) -> tuple[int | None, Path | None]:
    seeds = [int(text) for text in texts if text.isdecimal()]
    files = [Path(text) for text in texts if not text.isdecimal()]
    return seeds[-1] if seeds else None, files[-1] if files else None
