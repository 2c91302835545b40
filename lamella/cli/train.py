"""lamella train"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lamella.cli.output import note, progress_bar
from lamella.cli.reading import reads_recordings
from lamella.cli.sites import ExampleOption, SiteOption, chosen_site
from shared.errors import InputError

if TYPE_CHECKING:
    from shared.recordings import ReadOptions


@reads_recordings
def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the model goes.")],
    site: SiteOption = None,
    example: ExampleOption = None,
    recordings: Annotated[
        Path | None,
        typer.Option(metavar="MANIFEST", help="A table of file,label. The label healthy is the baseline."),
    ] = None,
    window: Annotated[
        int | None, typer.Option(help="Samples in a window, if not chosen to suit the modes.")
    ] = None,
    *,
    options: "ReadOptions",
) -> None:
    """Train a model on a site's frame, or on labelled recordings."""
    from lamella.workflows.train import train_recordings, train_site

    if bool(recordings) == bool(site or example):
        raise InputError("train on one thing: --site SITE.toml, --example or --recordings MANIFEST.csv")
    with progress_bar() as progress:
        if recordings:
            bundle = train_recordings(recordings, out, options, window, progress)
        else:
            bundle = train_site(chosen_site(site, example)[0], out, progress)
    if learned := bundle.manifest.commissioning:
        for text in learned.notes:
            note(f"Note: {text}")
        window_s = bundle.manifest.sampling.window_s
        note(f"Wrote {out}, with a baseline of {learned.windows} healthy windows of {window_s:.3g} s.")
        note(f"Next: lamella analyze --model {out} FILE...")
    else:
        note(f"Wrote {out}.\nNext, on the healthy structure: lamella commission --model {out} FILE...")
