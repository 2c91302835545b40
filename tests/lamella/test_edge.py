import json
import os
import signal
import subprocess

import numpy as np
import pytest

from deploy.processes import Child, python
from shared.errors import InputError
from tests.support.commands import lamella
from tests.support.gateways import Desk, noise, record, tiny_bundle
from tests.support.waiting import until

SETTINGS = """
name = "g"
model = "model"
state = "state"
[[sources]]
kind = "replay"
files = ["a.csv"]
speed = 0
"""


@pytest.fixture
def folder(tmp_path):
    tiny_bundle(tmp_path / "model")
    record(tmp_path / "a.csv", noise(40))
    (tmp_path / "gateway.toml").write_text(SETTINGS)
    return tmp_path


def edge(*arguments):
    return lamella("edge", *arguments).stdout


def test_a_replay_goes_on_after_kill_and_stop_with_no_window_twice(folder, any_broker):
    options = "--config", folder / "gateway.toml", "--broker", any_broker.url, "--json"
    command = python("lamella", "edge", *options, "--replay", folder / "a.csv", "--speed")
    with Desk(any_broker.url) as desk:
        for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
            before = len(desk.stored)
            with Child([*command, 40], folder / "log") as gateway:
                until(lambda: len(desk.stored) > before + 1)  # noqa: B023
                os.kill(gateway.pid, number)
                assert gateway.wait(30) == (-number if number == signal.SIGKILL else 0)
        assert "WARNING" not in gateway.output()
        before = len(desk.heard["decision"])
        finished = subprocess.run([*command, "0"], capture_output=True, check=True)
    assert json.loads(finished.stdout).items() >= {"decisions": 40, "backlog": 0, "dropped": 0}.items()
    assert len(desk.stored) == len({d.decision.time_s for d in desk.stored}) == 40
    assert len({d.seq for d in desk.heard["decision"][before:]}) < 40
    assert not list((folder / "state").glob("*/g/outbox/*"))


def test_probe_shows_each_channel(folder):
    probed = json.loads(edge("--config", folder / "gateway.toml", "--probe", "--json"))
    assert [(c["channel"], c["rate_hz"], round(c["noise"], 4)) for c in probed["channels"]] == [
        ("a.x", pytest.approx(20), 0.002),
        ("a.z", pytest.approx(20), 0.002),
    ]
    assert "a.z" in edge("--config", folder / "gateway.toml", "--probe")


@pytest.mark.parametrize("file", ["bare.npy", "typed.csv"])
def test_a_recording_takes_the_models_rate_and_names(folder, file):
    np.save(folder / "bare.npy", noise(2))
    record(folder / "typed.csv", noise(2), channels=("A_X", "A Z"))
    options = "--model", folder / "model", "--gateway", "g", "--replay", folder / file, "--speed", 0
    assert [c["missing"] for c in json.loads(edge(*options, "--probe", "--json"))["channels"]] == [0, 0]


def test_check_writes_nothing(folder):
    assert json.loads(edge("--config", folder / "gateway.toml", "--check", "--json"))["unfed"] == []
    assert not (folder / "state").exists()


@pytest.mark.parametrize(
    ("right", "wrong", "remedy"),
    [
        ("state =", "stat =", "stat: no such setting"),
        ('name = "g"', 'name = "h"', "use one of g"),
        ('name = "g"', 'version = 2\nname = "g"', "version"),
        ('"replay"', '"Replay"', "'kind' is 'Replay'; write one of 'adxl355'"),
        ('kind = "replay"', "", "sources.1: 'kind' is missing"),
        ('name = "g"', 'version = "1"\nname = "g"', "version: write 1, not '1'"),
        ('"model"', '"modle"', "lamella train"),
        ("a.csv", "b.csv", "does not exist"),
        ("a.csv", "other.csv", "needs a.x, a.z"),
        ("speed = 0", 'speed = 0\n[broker]\nurl = "mqtt://hub.example"', "mqtts://"),
        ("speed = 0", 'speed = 0\n[broker]\nurl = "mqtts://localhost"\nca = "a.csv"', "PEM"),
        ("speed = 0", "speed = 0\n[budgets]\noutbox_days = 0", "budgets.outbox_days"),
        (SETTINGS[SETTINGS.index("[[") :], "", "no source"),
    ],
)
def test_a_mistake_in_the_settings_names_its_remedy(folder, right, wrong, remedy):
    record(folder / "other.csv", noise(1)[:, :1], channels=("b.x",))
    (folder / "gateway.toml").write_text(SETTINGS.replace(right, wrong))
    with pytest.raises(InputError, match=remedy):
        edge("--config", folder / "gateway.toml", "--check")
