"""lamella modes"""

from pathlib import Path
from typing import Annotated

import typer

from lamella.cli.output import JsonFlag, note, print_json, print_table, progress_bar
from lamella.cli.reading import Channels, MonthFirst, Rate, TimeColumn, TimeUnit, Unit, Variable


def command(
    files: Annotated[
        list[Path], typer.Argument(help="Recordings that follow one another, or one for each gateway.")
    ],
    site: Annotated[
        Path | None, typer.Option("--site", metavar="SITE", help="Compare with the modes that it predicts.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw the stabilisation diagram and the shapes.")
    ] = None,
    export: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Write the modes as .csv or .uff. Repeatable.")
    ] = None,
    as_json: JsonFlag = False,
    rate: Rate = None,
    unit: Unit = None,
    time_column: TimeColumn = None,
    time_unit: TimeUnit = None,
    variable: Variable = None,
    channels: Channels = None,
    month_first: MonthFirst = False,
) -> None:
    """Find the frequencies, damping and mode shapes in recordings."""
    from lamella.workflows.modes import modes
    from shared.recordings import ReadOptions

    options = ReadOptions(rate, unit, time_column, time_unit, variable, channels, month_first)
    with progress_bar() as progress:
        found = modes(files, options, site, plot, export or (), progress)
    for text in found.notes:
        note(f"Note: {text}.")
    for path in filter(None, [plot, *(export or ())]):
        note(f"Wrote {path}")
    if as_json:
        print_json(found.as_json())
        return
    print(*found.words(), sep="\n")
    if found.modes:
        print_table(*found.table())
        print("Each ± is two standard deviations. --plot, --export and --json give the shapes.")
