"""`--help` in a user's words. Typer's own shows Python's types: `<bool>`, `<list[Path]>`, `[0<=x<=65535]`."""

import re
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

PLACEHOLDERS = {"bool": "", "int": "N", "float": "NUMBER", "str": "TEXT", "file": "FILE", "dir": "DIR"}


class PlainCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.params if isinstance(each, TyperArgument)]
        return ["[OPTIONS]", *(_name(each) if each.required else f"[{_name(each)}]" for each in arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _reword(self, ctx)
        super().format_help(ctx, formatter)


class PlainGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _reword(self, ctx)
        super().format_help(ctx, formatter)


def _reword(command: Any, ctx: Any) -> None:
    for parameter in command.get_params(ctx):
        parameter._get_constraint_help = list  # none: a value out of range is refused, and told the limit
        if isinstance(parameter, TyperArgument):
            parameter.metavar = _name(parameter)
            vars(parameter)["display_type_rich"] = lambda ctx: None
        elif parameter.metavar is None:
            parameter.metavar = _placeholder(parameter.display_type(ctx))


def _name(argument: TyperArgument) -> str:
    return (argument.metavar or argument.name.upper()).strip("[.]") + ("..." if argument.nargs != 1 else "")


def _placeholder(shown: str) -> str:
    """For what Typer would show: `<int range>`, `<list[Path]>`, or choices such as `<paper|field>`."""
    kind = re.sub(r"^<(list\[)?|( range)?]?>$", "", shown)
    return kind if "|" in kind else PLACEHOLDERS.get(kind, kind.upper())
