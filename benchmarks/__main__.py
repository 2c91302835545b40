"""python -m benchmarks [SUITE] [--only PART] [--json]"""

import os
from dataclasses import asdict
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Annotated

import typer

from benchmarks.figure import Figure, attempted
from benchmarks.speed import PARTS
from lamella.cli.output import JsonFlag, note, print_json, print_table


class Suite(StrEnum):
    accuracy = "accuracy"
    delivery = "delivery"
    modes = "modes"
    events = "events"
    loadings = "loadings"
    no_frame = "no_frame"
    packet_loss = "packet_loss"
    seasons = "seasons"
    speed = "speed"
    telling = "telling"


def main(
    suite: Annotated[Suite | None, typer.Argument(help="All of them, if none is named.")] = None,
    only: Annotated[list[str] | None, typer.Option(help=f"Parts of speed: {', '.join(PARTS)}.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure every published figure."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if strangers := set(only or ()) - set(PARTS):
        raise typer.BadParameter(f"{strangers.pop()} is not one of {', '.join(PARTS)}", param_hint="--only")
    figures = []
    for each in [suite] if suite else Suite:
        for module in [f"speed.{part}" for part in only or PARTS] if each == Suite.speed else [each.value]:
            note(f"Measuring {module}")
            figures += attempted(module, partial(_measure, module))
    if as_json:
        print_json([asdict(figure) for figure in figures])
    else:
        met = {True: "yes", False: "NO", None: ""}
        print_table(
            ("figure", "value", "target", "met"),
            (
                (each.name, "" if each.value is None else f"{each.value:,.4g}", each.target, met[each.met])
                for each in figures
            ),
        )
    if any(figure.value is None for figure in figures):
        raise typer.Exit(1)


def _measure(module: str) -> list[Figure]:
    return import_module(f"benchmarks.{module}").measure()


if __name__ == "__main__":
    typer.run(main)
