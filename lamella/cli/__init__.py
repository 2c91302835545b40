"""The command line. Each command is the `command` of the module of its name: a function or a Typer group."""

import gc
import os
import sys
from importlib import import_module

import typer

from lamella.cli.help import PlainCommand, PlainGroup
from shared.errors import InputError

COMMANDS = {
    "Start": ("demo", "init", "check", "simulate"),
    "Models and files": ("train", "commission", "analyze", "evaluate", "inspect", "modes", "grade"),
    "In the field": ("edge", "hub", "status", "report", "notify", "password", "deploy", "rollout", "store"),
}


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        cls=PlainGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback(help="Has the structure changed, which member, how badly, and how surely.")(lambda: None)
    for panel, names in COMMANDS.items():
        for name in names:
            if only in (None, name):
                command = import_module(f"{__name__}.{name}").command
                if isinstance(command, typer.Typer):
                    for each in command.registered_commands:
                        each.cls = PlainCommand
                    app.add_typer(command, name=name, cls=PlainGroup, rich_help_panel=panel)
                else:
                    app.command(name, cls=PlainCommand, rich_help_panel=panel)(command)
    return app


def main() -> None:
    # The matrices are small: more threads would only spin, and take memory from a gateway.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    asked = next((name for names in COMMANDS.values() for name in names if sys.argv[1:2] == [name]), None)
    if asked == "grade":  # it keeps a million small objects to its end: searching them for cycles is in vain
        gc.disable()
    try:
        build(asked)(prog_name="lamella")
    except ModuleNotFoundError as error:
        _refuse(
            f'this needs the "hub" extra, which brings {error.name}: pip install ".[hub]" in the checkout'
        )
    except (InputError, OSError) as error:
        _refuse(str(error))


def _refuse(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
