"""lamella inspect"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lamella.cli.output import JsonFlag, note, print_json, print_table, progress_bar
from lamella.cli.reading import reads_recordings

if TYPE_CHECKING:
    from shared.recordings import ReadOptions

_GAPS_SHOWN = 10


@reads_recordings
def command(
    file: Annotated[Path, typer.Argument(help="Text, a workbook, .mat, .npy, TDMS, UFF, LVM or miniSEED.")],
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw each channel and its spectrum.")
    ] = None,
    as_json: JsonFlag = False,
    *,
    options: "ReadOptions",
) -> None:
    """Show what is read from a recording: its rate, gaps and channels."""
    from dataclasses import asdict

    from lamella.workflows.inspect import inspect

    with progress_bar() as progress:
        found = inspect(file, options, plot, progress)
    for text in found.notes:
        note(f"Note: {text}.")
    if plot:
        note(f"Wrote {plot}")
    if as_json:
        print_json(asdict(found))
        return
    timing = f" at {found.rate:.6g} Hz over {found.duration_s:.6g} s" if found.rate else ", rate unknown"
    print(f"{found.samples} samples{timing}" + (f", from {found.start}" if found.start else ""))
    print_table(
        ("Channel", "Unit", "Mean", "Std", "Min", "Max", "Missing"),
        (
            (
                c.name,
                c.unit,
                *(None if x is None else f"{x:.5g}" for x in (c.mean, c.std, c.min, c.max)),
                c.missing,
            )
            for c in found.channels
        ),
    )
    print(f"Gaps: {len(found.gaps) or 'none'}")
    for gap in found.gaps[:_GAPS_SHOWN]:
        what = "missing" if gap.duration_s > 0 else "back: the clock was reset"
        print(f"  after sample {gap.after_sample}, {gap.at_s:.6g} s in: {abs(gap.duration_s):.6g} s {what}")
    if len(found.gaps) > _GAPS_SHOWN:
        print("  ... --json lists them all")
