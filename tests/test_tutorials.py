"""Each tutorial's commands, run as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def follow(page, folder):
    """What each `lamella analyze` of the page printed."""
    text = (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "COLUMNS": "200",
    }
    printed = []
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        ran = subprocess.run(line, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, f"{line}\n{ran.stdout}{ran.stderr}"
        assert "Warning" not in ran.stderr
        printed += [ran.stdout] * line.startswith("lamella analyze")
    return printed


def test_my_own_structure(tmp_path):
    (table,) = follow("my-structure.md", tmp_path)
    assert re.search(r"monday.npy\W+intact", table)
    assert re.search(r"friday.npy\W+damaged\W+BS2-BS3\W+0\.(3[5-9]|4[0-5]?)\W+moderate", table)
    assert "BS2-BS3" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_my_own_recordings(tmp_path):
    unlabelled, labelled = follow("my-recordings.md", tmp_path)
    assert re.search(r"april.csv\W+intact.*may.csv\W+changed", unlabelled, re.DOTALL)
    assert re.search(r"may.csv\W+damaged\W+loose brace", labelled)
