import logging
import queue
import time

import numpy as np
import pytest
from scipy.signal import lfilter

from edge_node.settings import Budgets, GatewaySettings
from edge_node.sources import ReplaySettings, Source, steady_time
from edge_node.windowing import stream as windows
from lamella.workflows.edge import run_gateway
from shared.errors import InputError
from shared.protocol.decision import SensorFault
from shared.protocol.link import Broker
from shared.signals.blocks import Block
from tests.support.gateways import WINDOW, Desk, noise, record, running, tiny_bundle
from tests.support.shaking import ringing
from tests.support.waiting import until


class Fed(Source):
    """Live sensors whose samples the test hands over, beginning an hour ago."""

    def __init__(self):
        self._blocks, self.start_s = queue.Queue(), steady_time() - 3600

    def feed(self, samples):
        self._blocks.put(block := Block(("a.x", "a.z"), samples, 20.0, self.start_s))
        self.start_s = block.end_s

    def read(self, wait_s=0.2):
        try:
            return [self._blocks.get(timeout=min(wait_s, 0.02))]
        except queue.Empty:
            return []


@pytest.fixture
def settings(tmp_path, any_broker, monkeypatch):
    monkeypatch.setattr(windows, "TICK_S", 600.0)
    monkeypatch.setattr("edge_node.delivery.heartbeat.PAUSE_S", 0.0)
    monkeypatch.setattr("edge_node.agent.CHORES_S", 0.05)
    model = tiny_bundle(tmp_path / "model").path
    return GatewaySettings(name="g", model=model, state=tmp_path / "state", broker=Broker(url=any_broker.url))


@pytest.fixture
def desk(any_broker):
    with Desk(any_broker.url) as desk:
        yield desk


def replaying(settings, *files, **more):
    return settings.model_copy(update={"sources": (ReplaySettings(files=files, speed=0),), **more})


def test_a_replay_delivers_every_window_and_logs_no_warning(settings, desk, tmp_path, caplog):
    summary = run_gateway(replaying(settings, record(tmp_path / "a.csv", noise(20.5))))
    assert (summary.decisions, summary.backlog, summary.problems) == (20, 0, ())
    assert sorted(d.decision.time_s for d in desk.stored) == pytest.approx(np.arange(20) * WINDOW / 20)
    assert all(d.replay and d.decision.sample for d in desk.stored)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_a_recording_is_counted_once_even_by_a_reinstalled_gateway(settings, desk, tmp_path):
    first, second, third = (record(tmp_path / f"{seed}.npy", noise(3, seed)) for seed in range(3))
    run_gateway(replaying(settings, first, second))
    run_gateway(replaying(settings, first, second, state=tmp_path / "new"))
    assert len(desk.stored) == 6
    run_gateway(replaying(settings, first, third))
    assert len(desk.stored) == 12


def test_a_replay_waits_for_the_hub_and_drops_nothing(settings, desk, tmp_path):
    files = [record(tmp_path / "a.npy", noise(2))] * 20
    desk.acknowledging = False
    with running(replaying(settings, *files, budgets=Budgets(outbox_days=0.0015))) as summary:
        until(lambda: len(desk.stored) >= 4)
        desk.acknowledging = True
        desk.command()
        assert (summary.result(60).dropped, len(desk.stored)) == (0, 40)


def test_a_backlog_outlives_a_restart_and_tells_its_age(settings, desk):
    desk.acknowledging, source = False, Fed()
    with running(settings, source):
        source.feed(noise(12))
        until(lambda: desk.status.backlog == 12)
    desk.heard.clear()
    desk.acknowledging = True
    with running(settings, source):
        until(lambda: len(desk.stored) == 12)
    assert [d.seq for d in desk.stored] == list(range(11, -1, -1))
    assert 3600 < desk.stored[-1].age_s < 3700


@pytest.mark.parametrize("step_s", [-1e9, 1e6])
def test_a_step_of_the_wall_clock_moves_dates_alone(settings, desk, step_s, monkeypatch):
    with running(settings, source := Fed()):
        source.feed(noise(1.5))
        until(lambda: desk.stored)
        monkeypatch.setattr(windows, "wall_time", lambda: time.time() + step_s)
        source.feed(noise(0.5, seed=1))
        before, after = until(lambda: len(desk.stored) == 2 and desk.stored)
    assert after.decision.time_s - before.decision.time_s == pytest.approx(step_s + WINDOW / 20, abs=1)
    assert 3500 < after.age_s < 3700
    assert after.decision.faults == ()


def test_dead_sensors_give_decisions_that_say_so(settings, desk, tmp_path, monkeypatch):
    monkeypatch.setattr(windows, "TICK_S", 0.05)
    model = tiny_bundle(tmp_path / "quick", rate_hz=2000).path
    with running(settings.model_copy(update={"model": model}), Fed()):
        until(lambda: len(desk.stored) >= 2)
    assert {d.decision.faults for d in desk.stored} == {(SensorFault(channel="*", kind="silent"),)}


def test_the_hub_can_fetch_the_windows_around_a_fault(settings, desk):
    samples = noise(30)
    samples[5 * WINDOW : 6 * WINDOW, 0] = np.nan
    with running(settings, source := Fed()):
        source.feed(samples)
        saved = until(lambda: len(desk.stored) == 30 and desk.status.saved_windows)
        newest = max(d.decision.time_s for d in desk.stored)
        for time_s in (saved[0], newest, 1.0):
            desk.command(send_window=time_s)
        early, recent, gone = until(lambda: len(desk.heard["window"]) == 3 and desk.heard["window"])
    assert len(saved) == 5
    assert early.samples == samples[3 * WINDOW : 4 * WINDOW].T.astype("<f4").tobytes()
    assert (recent.channels, recent.samples) == (("a.x", "a.z"), samples[-WINDOW:].T.astype("<f4").tobytes())
    assert (gone.time_s, gone.samples) == (1.0, b"")


def test_commands_are_obeyed_past_bad_messages_and_hold_after_a_restart(settings, desk, tmp_path):
    longer = tiny_bundle(tmp_path / "longer", window=2 * WINDOW)
    with running(settings, source := Fed()):
        until(lambda: desk.heard["status"])
        desk.send("ack", b"\xc1")
        desk.send("command", b"{}")
        desk.command(bundle=b"no zip", model="broken")
        until(lambda: desk.status.refused_model == "broken")
        assert "skipped 2 bad messages from the hub" in desk.status.problems
        desk.command(commissioning=True, bundle=longer.pack("g"), model=longer.version)
        until(lambda: desk.status.model == longer.version)
        source.feed(noise(4))
        until(lambda: len(desk.stored) == 2)
    assert {d.decision.model for d in desk.stored} == {longer.version}
    desk.heard.clear()
    with running(settings, source):
        until(lambda: desk.heard["status"])
        assert (desk.status.model, desk.status.commissioning) == (longer.version, True)


def test_a_quiet_gateway_sends_one_status_and_another_when_asked(settings, desk):
    with running(settings, source := Fed()):
        until(lambda: desk.heard["status"])
        for seed in range(3):
            source.feed(noise(1, seed))
            until(lambda: len(desk.stored) > seed)  # noqa: B023
        assert len(desk.heard["status"]) == 1
        desk.command()
        until(lambda: len(desk.heard["status"]) == 2)


def test_two_gateways_cannot_share_an_outbox(settings, desk):
    with running(settings, Fed()):
        until(lambda: desk.heard["status"])
        with pytest.raises(InputError, match="already"):
            run_gateway(settings, [Fed()])


@pytest.mark.parametrize("ended", [False, True], ids=["interrupted", "ended"])
def test_a_followed_folder_loses_no_new_file_and_repeats_no_old_one(settings, desk, tmp_path, ended):
    (folder := tmp_path / "drop").mkdir()
    following = settings.model_copy(update={"sources": (ReplaySettings(folder=folder, speed=0),)})
    for number in (7, 8, 9):
        record(folder / f"run{number}.npy", noise(2, number))
    if ended:
        (folder / "END").touch()
    with running(following) as summary:
        until(lambda: summary.done() if ended else len(desk.stored) == 6)
    (folder / "run7.npy").unlink()
    for number in (1, 10):
        record(folder / f"run{number}.npy", noise(2, number))
    (folder / "END").touch()
    run_gateway(following)
    assert len(desk.stored) == len({d.decision.sample for d in desk.stored}) == 10


def test_windows_that_span_a_folders_files_go_on_where_they_stopped(settings, desk, tmp_path):
    (folder := tmp_path / "drop").mkdir()
    following = settings.model_copy(update={"sources": (ReplaySettings(folder=folder, speed=0),)})
    parts = np.array_split(noise(6), 11)
    for number in range(7):
        record(folder / f"run{number + 5}.npy", parts[number])
    with running(following):
        until(lambda: len(desk.stored) == 3)
    (folder / "run5.npy").unlink()
    for number in range(7, 11):
        record(folder / f"run{number + 5}.npy", parts[number])
    (folder / "END").touch()
    assert run_gateway(following).decisions == 6
    resumed = sorted((round(d.decision.time_s, 3), d.decision.sample) for d in desk.stored)
    desk.heard.clear()
    run_gateway(replaying(settings, record(tmp_path / "whole.npy", noise(6))))
    assert resumed == sorted((round(d.decision.time_s, 3), d.decision.sample) for d in desk.stored)


def test_an_event_goes_ahead_of_a_backlog_and_its_samples_wait_for_that(settings, desk):
    desk.acknowledging, source = False, Fed()
    with running(settings, source):
        source.feed(ringing(noise(20), 230, 2.0))
        until(lambda: desk.heard["event"] and desk.status.backlog > 10)
        assert desk.heard["event"][0].age_s == pytest.approx(3600 - 230, abs=60)
        assert not desk.heard["samples"]
    desk.acknowledging = True
    with running(settings, Fed()):  # after a restart
        until(lambda: desk.heard["samples"])
    assert desk.heard["samples"][0].start_s == desk.heard["event"][0].start_s
    assert desk.heard["samples"][0].rows.max() == pytest.approx(desk.heard["event"][0].peaks[0].m_s2, 0.15)


def test_modes_are_reported_from_before_a_strong_event_and_soon_after_it(settings, desk, tmp_path):
    def mode(hz, seed):
        pole = np.exp(2 * np.pi * hz * (1j - 0.02) / 20)
        moved = lfilter([0.2], np.poly([pole, pole.conj()]).real, noise(70, seed)[:, 0])
        return np.outer(moved, (1, 0.5)) + noise(70, seed + 1) / 20

    samples = ringing(np.vstack([mode(3.0, 0), mode(2.7, 2)]), 70 * WINDOW / 20 - 10, 2.0)
    run_gateway(replaying(settings, record(tmp_path / "a.csv", samples)))
    before, after = sorted({each.start_s: each for each in desk.heard["modes"]}.items())
    assert [m.frequency_hz for _, hour in (before, after) for m in hour.modes] == pytest.approx(
        [3, 2.7], 0.01
    )
    assert before[1].modes[0].amplitudes == pytest.approx([1, 0.5], abs=0.05)
