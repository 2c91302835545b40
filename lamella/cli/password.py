"""lamella password"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from lamella.cli.output import note
from shared.errors import InputError


def command(
    name: Annotated[str | None, typer.Argument(help="The user, who is added if new.")] = None,
    config: Annotated[Path, typer.Option(help="The hub's settings.")] = Path("hub.toml"),
    remove: Annotated[bool, typer.Option("--remove", help="Take this user's login away.")] = False,
    upgrade: Annotated[bool, typer.Option("--upgrade", help="Hash every plain password.")] = False,
) -> None:
    """Set a user's password for the hub's page. It is asked for, or read from standard input."""
    from lamella.workflows.password import hash_passwords, remove_user, set_password

    if upgrade and name is None and not remove:
        names = hash_passwords(config)
        note(f"Hashed the passwords of {', '.join(names)}." if names else f"{config} has no plain password.")
        return
    if upgrade or name is None:
        raise InputError("give a user's NAME, or else --upgrade alone")
    if remove:
        remove_user(config, name)
    elif sys.stdin.isatty():
        set_password(config, name, typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    else:
        set_password(config, name, sys.stdin.readline().rstrip("\r\n"))
    note(f"Wrote {config}. The hub reads it when it next starts.")
