"""lamella report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lamella.cli.hub_options import Config, StoreAt
from lamella.cli.output import note, progress_bar
from lamella.cli.reading import reads_recordings
from shared.errors import InputError

if TYPE_CHECKING:
    from shared.recordings import ReadOptions


@reads_recordings
def command(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Recordings.")] = None,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="What to judge the recordings with.")
    ] = None,
    together: Annotated[bool, typer.Option("--together", help="One verdict on all the recordings.")] = False,
    config: Config = None,
    store: StoreAt = None,
    structure: Annotated[str | None, typer.Option(help="Which, if the store holds several.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Such as 2026-03-01, in UTC.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="The last day, or a time.")] = None,
    days: Annotated[float | None, typer.Option(help="The period's length, in place of --since.")] = None,
    *,
    options: "ReadOptions",
) -> None:
    """Write one printable HTML file, of a period in a hub's store or of recordings."""
    from lamella.workflows.hub_settings import open_store
    from lamella.workflows.report import report_files, report_period

    errors = []
    if not files and not model:
        with open_store(config, store) as opened:
            report_period(opened, out, structure, since, until, days)
    elif (
        not files
        or not model
        or any(each is not None for each in (config, store, structure, since, until, days))
    ):
        raise InputError("give --model DIR FILE... for recordings, or else a hub's --store and a period")
    else:
        with progress_bar() as progress:
            errors = [
                r.error for r in report_files(model, files, out, options, together, progress) if r.error
            ]
    note(f"Wrote {out}.")
    if errors:
        raise InputError("\n".join(errors))
