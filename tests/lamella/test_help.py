"""What `--help` shows, for every command."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from lamella.cli import build


def paths(command, path=()):
    yield path
    for name, below in getattr(command, "commands", {}).items():
        yield from paths(below, (*path, name))


def help_of(*path):
    app = build(path[0] if path else None)
    result = CliRunner().invoke(app, [*path, "--help"], env={"COLUMNS": "200"}, prog_name="lamella")
    assert result.exit_code == 0
    return re.sub(r"\x1b\[[\d;]*m", "", result.output)


@pytest.mark.parametrize("path", list(paths(get_command(build()))), ids=" ".join)
def test_no_help_shows_a_python_type(path):
    shown = help_of(*path)
    assert "--help" in shown
    assert re.findall(r"<\S+(?: range)?>|\{\S+\}|x[<>]=?\d|\bBOOL|\b(?:list|tuple)\[", shown) == []


def test_help_says_what_to_type():
    assert re.search(r"--example +paper\|field .*--port +N .*--headless +Run", help_of("demo"), re.DOTALL)
    assert "lamella analyze [OPTIONS] FILE... " in help_of("analyze")
    assert "lamella status [OPTIONS] [STRUCTURE] " in help_of("status")
