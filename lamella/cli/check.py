"""lamella check"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lamella.cli.output import JsonFlag, note, print_json, print_table, progress_bar
from shared.errors import InputError

if TYPE_CHECKING:
    from lamella.workflows.check import SiteCheck

DRAWING = "lamella-check.html"
SCORES = {
    "accelerometers": "Accelerometers",
    "unseen": "Members unseen",
    "mistakable": "Members like another",
    "weakest_margin": "Margin of the weakest",
    "weakest_tenth_margin": "Margin of the weakest tenth",
    "median_margin": "Median margin",
}


def command(
    site: Annotated[Path, typer.Argument(help="A site.toml, or its folder.")] = Path(),
    propose: Annotated[
        int | None, typer.Option(metavar="N", help="Propose positions for this many accelerometers.")
    ] = None,
    gateways: Annotated[
        int | None,
        typer.Option(metavar="N", help="Share them among this many gateways, not the present number."),
    ] = None,
    write: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write the proposed sensors table to this new file."),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help=f"Draw here, not to {DRAWING} beside site.toml.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Leave out what the sensors can see.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find a site's mistakes, draw it, and say what its sensors can see."""
    if propose is None and (write or gateways is not None):
        raise typer.BadParameter("--write and --gateways go with --propose N")
    if write and (write.exists() or write.suffix.lower() != ".csv"):
        raise typer.BadParameter("--write never overwrites: name a new file that ends in .csv")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("--html takes a file name that ends in .html")

    from fusion_center.web.standalone import page
    from lamella.workflows.check import check_site
    from shared.site_files import refusal, sensors_table, write_new

    drawing = html or (site if site.is_dir() else site.parent) / DRAWING
    try:
        with progress_bar() as progress:
            checked = check_site(site, propose, gateways, quick, progress)
    except InputError as error:
        if drawing.exists() and site.exists():  # an old page must not pass for one of these tables
            _draw(page("Not checked", [("The check stopped", str(error).splitlines(), None)]), drawing)
        raise
    if as_json:
        print_json(checked.record())
    else:
        _show(checked)
    if write and checked.proposed:
        write_new({write.name: sensors_table(checked.proposed.site.sensors)}, write.parent)
        note(f"Wrote {write}. To use it, name it as the sensors table in {checked.path}.")
    if checked.site.members or html or drawing.exists():
        _draw(checked.page(), drawing)
    if checked.mistakes:
        raise refusal(checked.mistakes)


def _draw(page: str, path: Path) -> None:
    try:
        path.write_text(page, encoding="utf-8")
        note(f"Drawn in {path}")
    except OSError as error:  # a site in a read-only folder can still be checked
        note(f"Not drawn ({error}): choose another place with --html")


def _show(checked: "SiteCheck") -> None:
    for line in (*checked.words(), *(checked.present.words() if checked.present else ())):
        typer.echo(line)
    if proposed := checked.proposed:
        sensors = [sensor for sensor in proposed.site.sensors if sensor.kind == "accelerometer"]
        rows = (
            (s.name, s.gateway, s.joint or f"{s.along:.0%} along {s.member}", " ".join(s.axes))
            for s in sensors
        )
        print_table(("Sensor", "Gateway", "Joint", "Axes"), rows, "Proposed accelerometers")
        layouts = {"Present": checked.present, "Proposed": proposed}
        if scores := {name: each.scores() for name, each in layouts.items() if each and each.sights}:
            print_table(("", *scores), ((SCORES[key], *(s[key] for s in scores.values())) for key in SCORES))
            typer.echo(
                "A margin is how far a member stands from the most similar one, over one window's noise."
            )
        if verdict := checked.verdict():
            typer.echo(verdict)
    for warning in checked.warnings:
        typer.echo(f"Warning: {warning}")
    if not checked.mistakes:
        typer.echo("No mistakes.")
