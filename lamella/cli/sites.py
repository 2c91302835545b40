"""The options by which a command is given a structure, and what has happened to it."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shared.errors import InputError

if TYPE_CHECKING:
    from shared.site import Site
    from simulator.conditions import Conditions


class Example(StrEnum):
    paper = "paper"
    field = "field"


SiteArgument = Annotated[Path | None, typer.Argument(metavar="[SITE]", help="A site.toml, or its folder.")]
SiteOption = Annotated[Path | None, typer.Option("--site", help="A site.toml, or its folder.")]
ExampleOption = Annotated[
    Example | None, typer.Option(case_sensitive=False, help="The dome, in place of a site.")
]
ConditionsOption = Annotated[
    str | None,
    typer.Option(
        "--conditions",
        metavar="NAME",
        help="The simulated world: paper, textbook, traffic, wind, fan, as-built, sun, seasons or all.",
    ),
]
Noise = Annotated[
    float | None, typer.Option(min=0, metavar="µg/√Hz", help="The accelerometers' noise, if not the site's.")
]
Seed = Annotated[int, typer.Option(min=0, help="Draws the real structure, a few percent off its model.")]
Model = Annotated[Path, typer.Option("--model", metavar="DIR", help="A folder that `lamella train` wrote.")]


def chosen_site(
    path: Path | None, example: Example | None, noise: float | None = None, conditions: str | None = None
) -> tuple["Site", "Conditions"]:
    from shared.site_files import read_site
    from simulator.conditions import named
    from simulator.dome import dome

    if (path is None) == (example is None):
        raise InputError(
            "name one structure: a site.toml (`lamella init` writes one), or --example field or paper"
        )
    site = read_site(path) if path else dome("paper" if example == Example.paper else "field")
    if noise is not None:
        site = site.model_copy(update={"ambient": site.ambient.model_copy(update={"noise_ug_rthz": noise})})
    return site, named(conditions or ("paper" if example == Example.paper else "textbook"))


def pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    split = [text.rpartition(":") for text in texts or () if text.lower() != "none"]
    for name, _, value in split:
        if not name:
            raise InputError(f"{option} {value} lacks a colon: write NAME:VALUE")
    return {name.strip(): value.strip() for name, _, value in split}


def shares(texts: list[str] | None, option: str) -> dict[str, float]:
    try:
        return {name: float(value.replace(",", ".")) for name, value in pairs(texts, option).items()}
    except ValueError as error:
        raise InputError(f"{option} needs a number from 0 to 1 after the colon, such as 0.5") from error
