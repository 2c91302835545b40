"""lamella init"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lamella.cli.output import JsonFlag, print_json, progress_bar

if TYPE_CHECKING:
    from lamella.workflows.importing import Imported

FREQUENCIES_SHOWN = 7


def command(
    folder: Annotated[Path, typer.Argument(help="Where to write the files. None is overwritten.")] = Path(),
    example: Annotated[
        str | None,
        typer.Option(
            help="footbridge (a steel truss; the default), hall (a steel sports hall), dome (the demo's), "
            "paper (the dome with the paper's sensors) or sensors-only (no frame model)."
        ),
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="Import SAP2000 text (.s2k, .$2k), an IFC4 analysis model or a SAF workbook (.xlsx).",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Start a site from an example or from your own model: a site.toml, and tables for a spreadsheet."""
    if source and example:
        raise typer.BadParameter("give --from or --example, not both")
    if source:
        from lamella.workflows.importing import import_site

        with progress_bar() as progress:
            imported = import_site(folder, source, progress)
        written, record, said = imported.files, imported.record(), _words(imported)
        advice = "Compare the frequencies with your own program's, then run"
    else:
        from lamella.workflows.init import init_site
        from shared.site_files import read_site

        written, said = init_site(folder, example or "footbridge"), []
        advice = "Edit them to describe your structure, then run"
        if as_json:
            site = read_site(folder)
            record = {"joints": len(site.joints), "members": len(site.members), "left_out": []}
    if as_json:
        print_json(record | {"files": [str(path) for path in written]})
        return
    for line in said:
        typer.echo(line)
    typer.echo(f"Wrote {', '.join(path.name for path in written)} in {folder.resolve()}")
    typer.echo(f"{advice}: lamella check {shlex.quote(str(folder))}")


def _words(imported: "Imported") -> list[str]:
    site, sampling = imported.site, imported.site.sampling
    said = [
        f"Read {imported.joints:,} joints and {imported.members:,} members from {imported.program}. "
        f"The site has {len(site.joints):,} joints, {len(site.members):,} members "
        f"and {imported.mass_kg / 1000:,.4g} t of mass.",
        "Left out or approximated:" if imported.left_out else "Nothing was left out or approximated.",
    ]
    for each in imported.left_out:
        mass = f"; {each.mass_kg / 1000:,.4g} t, {each.mass_kg / imported.mass_kg:.0%} of the site's mass"
        said.append(f"- {each}{mass if each.mass_kg else ''}.")
    own, lumped = _hz(imported.frequencies_hz), _hz(imported.lumped_hz)
    said.append(f"Natural frequencies: {own} Hz.")
    if site.member_mass == "ends":
        said.append("So large a frame has each member's mass at its ends, so no member has modes of its own.")
    elif lumped and lumped != own:
        said.append(f"With each member's mass at its ends, as SAP2000 and many others put it: {lumped} Hz.")
    gateways = f"{len(site.gateways)} gateway{'s' * (len(site.gateways) > 1)}"
    said.append(
        f"Proposed: {len(site.sensors)} accelerometers on {gateways}, "
        f"at {sampling.rate_hz:g} Hz in windows of {sampling.window_s:.0f} s."
    )
    return said


def _hz(frequencies_hz: list[float]) -> str:
    return ", ".join(f"{hz:.3g}" for hz in frequencies_hz[:FREQUENCIES_SHOWN])
