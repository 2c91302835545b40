"""lamella store"""

from pathlib import Path
from typing import Annotated

import typer

from lamella.cli.hub_options import Config, StoreAt
from lamella.cli.output import JsonFlag, print_json, progress_bar

command = typer.Typer(no_args_is_help=True, help="Back up, restore or move the hub's store.")
Replace = Annotated[bool, typer.Option("--replace", help="Overwrite a store that is not empty.")]


@command.command()
def backup(file: Path, config: Config = None, store: StoreAt = None, as_json: JsonFlag = False) -> None:
    """Copy the store and its models into a new FILE. The hub may be running."""
    from lamella.workflows import store as work
    from lamella.workflows.hub_settings import open_store

    with open_store(config, store) as opened, progress_bar() as progress:
        counts = work.backup(opened, file, progress)
    _tell(counts, as_json)


@command.command()
def restore(
    file: Path,
    config: Config = None,
    store: StoreAt = None,
    replace: Replace = False,
    models: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Put the models here, and not where they were.")
    ] = None,
    only_models: Annotated[bool, typer.Option("--only-models", help="Leave the store as it is.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Bring the store and its models back from the backup FILE. The hub may be running."""
    from lamella.workflows import store as work
    from lamella.workflows.hub_settings import hub_settings

    with progress_bar() as progress:
        if only_models:
            counts = work.restore_bundles(file, models)
        else:
            counts = work.restore(file, store or hub_settings(config).store, replace, progress, models)
    _tell(counts, as_json)


@command.command()
def move(
    url: str,
    config: Config = None,
    store: StoreAt = None,
    replace: Replace = False,
    as_json: JsonFlag = False,
) -> None:
    """Copy a SQLite store into the PostgreSQL database at URL. Stop the hub first; gateways wait."""
    from lamella.workflows import store as work
    from lamella.workflows.hub_settings import open_store

    with open_store(config, store) as opened, progress_bar() as progress:
        counts = work.move(opened, url, replace, progress)
    _tell(counts, as_json, "Now start the hub with that URL as its store. The old file is unchanged.")


@command.command()
def retire(structure: str, config: Config = None, store: StoreAt = None) -> None:
    """Take a STRUCTURE that is no longer watched off the overview. Its history stays."""
    from lamella.workflows import store as work
    from lamella.workflows.hub_settings import open_store

    with open_store(config, store) as opened:
        work.retire(opened, structure)
    print(f"Retired {structure}.")


def _tell(counts: dict[str, int], as_json: bool, advice: str = "") -> None:
    if as_json:
        print_json(counts)
    else:
        copied = ", ".join(
            f"{name}: {counts[name]:,}"
            for name in ("decisions", "assessments", "alerts", "bundles")
            if name in counts
        )
        print(f"Copied ({copied}). {advice}".strip())
