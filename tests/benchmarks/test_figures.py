import json

import numpy as np
import pytest
import typer

import benchmarks.__main__ as benchmarks
from benchmarks.figure import Figure
from benchmarks.speed.commands import run


def test_a_peer_that_cannot_load_loses_only_its_own_figure(monkeypatch, capsys):
    def measure(module):
        if module == "speed.simulator":
            raise RuntimeError("Failed to import openseespy on Linux.")
        return [Figure(module, 1.0)]

    monkeypatch.setattr(benchmarks, "_measure", measure)
    with pytest.raises(typer.Exit):
        benchmarks.main(benchmarks.Suite.speed, ["features", "simulator", "reading"], as_json=True)
    before, lost, after = json.loads(capsys.readouterr().out)
    assert (before["value"], lost["value"], after["value"]) == (1, None, 1)
    assert "openseespy" in lost["name"]


def test_a_commands_peak_memory_is_its_own():
    ballast = np.ones(25_000_000)
    assert 10 < run("--help")[1] < ballast.nbytes / 1e6 / 2
