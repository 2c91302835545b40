"""lamella deploy"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lamella.cli.output import JsonFlag, note, print_json, print_table


def command(
    out: Annotated[Path, typer.Option(help="The deployment's folder. It holds keys: keep it safe.")] = Path(
        "deployment"
    ),
    model: Annotated[
        list[Path] | None, typer.Option(help="A structure's model, to add or update. Repeatable.")
    ] = None,
    host: Annotated[
        list[str] | None, typer.Option(help="The hub's name or address, as gateways reach it. Repeatable.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="The broker's port.", show_default="8883")] = None,
    days: Annotated[
        int | None, typer.Option(help="How long new certificates last.", show_default="1825")
    ] = None,
    reader: Annotated[
        list[str] | None, typer.Option(help="Add a system that may read the structures' states.")
    ] = None,
    renew: Annotated[
        list[str] | None, typer.Option(help="Give a new certificate to a gateway, hub, broker, or all.")
    ] = None,
    revoke: Annotated[list[str] | None, typer.Option(help="Shut out a gateway or a reader.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a folder to install on the hub, and one for each gateway. Run it again to change them."""
    from lamella.workflows.deploy import deploy

    deployed = deploy(
        out,
        model or (),
        host or (),
        port=port,
        days=days,
        readers=reader or (),
        renew=renew or (),
        revoke=revoke or (),
    )
    if as_json:
        print_json(asdict(deployed))
        return
    rows = ((party.name, party.state, party.expires, party.folder) for party in deployed.parties)
    print_table(("Name", "State", "Certificate until", "Folder"), rows, title=deployed.broker)
    for line in deployed.notes:
        note(line)
    if any(party.state == "no sources" for party in deployed.parties):
        note(f"Describe each gateway's sensors in {out / 'settings'}, then run this again.")
    changed = [party.name for party in deployed.parties if party.changed and party.state != "revoked"]
    if revoke:
        note("A revocation takes effect when the hub's folder is installed again, and needs no more.")
    if changed == ["broker"]:
        note(f"Copy {out / 'hub'} to the hub, and run there: sudo sh install.sh broker")
    elif changed:
        note(f"This run changed the folders of: {', '.join(changed)}.")
        note("Copy each of them to its machine, and run there: sudo sh install.sh")
    else:
        note("This run changed no folder.")
