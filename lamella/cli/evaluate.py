"""lamella evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lamella.cli.output import JsonFlag, note, print_json, print_table, progress_bar
from lamella.cli.reading import reads_recordings
from lamella.cli.sites import (
    ConditionsOption,
    ExampleOption,
    Noise,
    Seed,
    SiteArgument,
    SiteOption,
    chosen_site,
)
from shared.errors import InputError

if TYPE_CHECKING:
    from shared.recordings import ReadOptions

YEAR_H = 8784


@reads_recordings
def command(
    site_file: SiteArgument = None,
    site: SiteOption = None,
    example: ExampleOption = None,
    parts: Annotated[
        Literal["members", "connections", "bearings"],
        typer.Option(case_sensitive=False, help="Which to damage."),
    ] = "members",
    loss: Annotated[float, typer.Option(min=0.01, max=1, help="Given to each part in turn.")] = 0.5,
    hours: Annotated[float, typer.Option(min=0, max=YEAR_H, help="How long each damage is watched.")] = 1.0,
    members: Annotated[int | None, typer.Option(min=1, help="Try only this many, drawn at random.")] = None,
    healthy_hours: Annotated[float, typer.Option(min=0, max=YEAR_H, help="Watched for false alarms.")] = 24.0,
    conditions: ConditionsOption = None,
    noise: Noise = None,
    seed: Seed = 1,
    recordings: Annotated[
        Path | None, typer.Option(metavar="MANIFEST", help="A table of file,label.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The model to score on --recordings.")
    ] = None,
    as_json: JsonFlag = False,
    *,
    options: "ReadOptions",
) -> None:
    """Score a site by simulation, or a model on labelled recordings."""
    from lamella.workflows.evaluate import evaluate_recordings, evaluate_site

    if bool(recordings) != bool(model) or bool(recordings) == bool(site_file or site or example):
        raise InputError("evaluate one thing: a site.toml, an --example, or a --model on --recordings")
    with progress_bar() as progress:
        if model and recordings:
            result = evaluate_recordings(model, recordings, options, progress)
        else:
            named = conditions or ("paper" if example == "paper" else "all")
            chosen, world = chosen_site(site_file or site, example, noise, named)
            result = {"conditions": named} | evaluate_site(
                chosen, world, loss, hours, members, healthy_hours, seed, progress, parts=parts
            )
    errors = result.get("errors", ())
    if as_json:
        print_json(result)
    else:
        rows = [
            (
                result["parts"] if name == "members" else name.replace("_", " "),
                f"{value:.1%}" if isinstance(value, float) and name != "hours" else value,
            )
            for name, value in result.items()
            if name != "simulated" and isinstance(value, int | float)
        ]
        print_table(
            ("measure", "value"),
            rows,
            f"Simulated, in {result.get('conditions')!r} conditions"
            if result["simulated"]
            else "On the recordings",
        )
        if missed := result.get("missed"):
            wrong = result["mistaken_for"]
            misses = [(name, state, ", ".join(wrong.get(name, ()))) for name, state in missed.items()]
            print_table(("not found", "the structure's state", "wrongly named"), misses)
        if confusion := result.get("confusion"):
            counted = ((label, *pair) for label, answers in confusion.items() for pair in answers.items())
            print_table(("label", "answer", "files"), counted)
    if errors:
        note("\n".join(f"Error: {error}" for error in errors))
        raise typer.Exit(2)
