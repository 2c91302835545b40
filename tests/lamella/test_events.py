"""An earthquake in a recording, through `analyze` and `report`."""

import numpy as np
import pytest

from lamella.workflows.analyze import analyze
from lamella.workflows.report import report_files
from shared.recordings import write_recording
from shared.signals.blocks import Block
from simulator.scenario import PAPER, Earthquake, Scenario
from simulator.simulation import Simulation
from tests.support.history import WINDOW_S
from tests.support.pages import words
from tests.support.paper import paper_bundle

AT_S = 6.4 * WINDOW_S


@pytest.fixture
def bundle(tmp_path_factory):
    return paper_bundle(tmp_path_factory)


def shaken(bundle, path, windows, rail=np.inf, **scenario):
    """A dated recording of all gateways, and its highest acceleration."""
    simulation, site = Simulation(bundle.site, PAPER, 0, 5), bundle.site
    simulation.scenario = Scenario(earthquake=Earthquake(0.47, AT_S), **scenario)
    steps = [[own[0] for own in simulation.step().values()] for _ in range(int(windows) + 1)]
    names = tuple(name for block in steps[0] for name in block.channels)
    samples = np.vstack([np.hstack([block.samples for block in step]) for step in steps])[
        : int(windows * 4096)
    ]
    moving = [names.index(name) for gateway in site.gateways for name in site.channels(gateway.name)]
    samples[:, moving] = samples[:, moving].clip(-rail, rail)
    write_recording(path, [Block(names, samples, 20.0, 1.7e9)], {})
    return np.abs(samples[:, moving]).max()


def test_a_recording_that_ends_with_an_earthquake_is_unknown_and_lists_it(bundle, tmp_path):
    peak_m_s2 = shaken(bundle, path := tmp_path / "quake.csv", 6.8)
    (result,) = report_files(bundle.path, [path], tmp_path / "report.html")
    said = result.to_json()
    assert (result.history[-1].state, said["state"]) == ("intact", "unknown")
    (event,) = said["events"]
    assert event["start_s"] == pytest.approx(AT_S, abs=2)
    assert (event["peak_m_s2"], event["clipped"]) == (pytest.approx(peak_m_s2, 0.02), False)
    report = words((tmp_path / "report.html").read_text())
    assert "Peak velocity" in report
    assert "an answer is expected by" in report


def test_an_earthquake_that_clips_is_no_sensor_fault_and_intact_is_earned_again(bundle, tmp_path):
    shaken(bundle, path := tmp_path / "quake.csv", 14, rail=2.0)
    (result,) = analyze(bundle.path, [path])
    assert [event.clipped for event in result.events] == [True]
    assert [said.state for said in result.history[5:7]] == ["intact", "unknown"]
    assert (result.assessment.state, result.assessment.sensor_faults) == ("intact", ())
    assert result.assessment.coverage.seconds <= 7 * WINDOW_S + 1


def test_after_an_earthquake_that_damages_a_member_it_is_never_intact(bundle, tmp_path):
    shaken(bundle, path := tmp_path / "quake.csv", 14, damage={"105": 0.5}, damage_at_s=AT_S)
    (result,) = analyze(bundle.path, [path])
    assert "intact" not in [said.state for said in result.history[6:]]
    assert result.assessment.label == "105"
