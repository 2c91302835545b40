"""lamella modes"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lamella.cli.output import JsonFlag, note, print_json, print_table, progress_bar
from lamella.cli.reading import reads_recordings

if TYPE_CHECKING:
    from shared.recordings import ReadOptions


@reads_recordings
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
    *,
    options: "ReadOptions",
) -> None:
    """Find the frequencies, damping and mode shapes in recordings."""
    from lamella.workflows.modes import modes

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
