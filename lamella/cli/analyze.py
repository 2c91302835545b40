"""lamella analyze"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lamella.cli.output import JsonFlag, note, print_json, print_table, progress_bar
from lamella.cli.reading import reads_recordings
from lamella.cli.sites import Model

if TYPE_CHECKING:
    from lamella.workflows.analyze import Analysis
    from shared.recordings import ReadOptions

HEADINGS = ("file", "state", "label", "loss", "grade", "confidence", "sensor_faults", "remarks")


@reads_recordings
def command(
    model: Model,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings.")],
    together: Annotated[
        bool,
        typer.Option(
            "--together", help="One verdict on them all: they follow on, or come from several gateways."
        ),
    ] = False,
    as_json: JsonFlag = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV alone.")] = False,
    *,
    options: "ReadOptions",
) -> None:
    """Judge recordings with a model, with no broker. Exits 2 if a file could not be read."""
    from lamella.workflows.analyze import analyze
    from shared.tables import write_csv

    with progress_bar() as progress:
        results = analyze(model, files, options, together, progress)
    rows = [row for result in results for row in _rows(result)]
    if as_json:
        print_json([result.to_json() for result in results])
    elif as_csv:
        write_csv(sys.stdout, HEADINGS, rows)
    else:
        used = [at for at in range(len(HEADINGS)) if any(row[at] for row in rows)]
        print_table(
            [HEADINGS[at].replace("_", " ") for at in used], ([row[at] for at in used] for row in rows)
        )
    for result in () if as_json else results:
        for event in result.events:
            note(f"Event in {result.file}: {event.in_words()}")
    for text in dict.fromkeys(text for result in results for text in result.notes):
        note(f"Note: {text}")
    if errors := [result.error for result in results if result.error]:
        note("\n".join(f"Error: {error}" for error in errors))
        raise typer.Exit(2)


def _rows(result: "Analysis") -> list[tuple[object, ...]]:
    """One for each finding, or one for the file."""
    verdict = result.assessment
    faults = "; ".join(
        f"{fault.gateway} {fault.channel} {fault.kind}".replace(" * ", " ") for fault in verdict.sensor_faults
    )
    remarks = ["not read"] if result.error else list(verdict.reasons)
    if verdict.candidates:
        listed = (f"{each.member} ({each.confidence:.0%})" for each in verdict.candidates)
        remarks.append(f"candidates: {', '.join(listed)}")
    if verdict.near and not verdict.findings:
        remarks.append(f"near {', '.join(verdict.near)}")
    if verdict.coverage and verdict.state == "intact":
        remarks.append(verdict.coverage.in_words())
    remarks += [f"{each.member} comes and goes" for each in verdict.findings if each.intermittent]
    found: list[tuple[object, ...]] = [
        (each.member, round(each.loss, 2), each.grade, round(each.confidence, 2)) for each in verdict.findings
    ]
    return [
        (result.file, verdict.state, *each, faults, "; ".join(remarks))
        for each in found or [(verdict.label, None, None, None)]
    ]
