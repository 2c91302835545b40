import errno
import os
import resource
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_node import clock
from edge_node.delivery import outbox as outbox_module
from edge_node.delivery.outbox import Outbox
from shared.protocol.decision import Decision


@pytest.fixture(autouse=True, scope="module")
def small_and_quick():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(outbox_module, "SEGMENT_DECISIONS", 8)
        patch.setattr(os, "fsync", lambda _: None)
        yield


def fill(outbox, times):
    for time_s in times:
        outbox.add(Decision(model="m", time_s=time_s, scores=bytes(100)))
    return outbox


def waiting(outbox):
    return [d.decision.time_s for key in outbox.newest_first() if (d := outbox.delivery(key))][::-1]


@contextmanager
def files_limited_to(size):
    """The kernel then refuses writes as a full disk does, part of the way through."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@given(st.lists(st.sampled_from(["kill", "stop"]) | st.integers(1, 12) | st.slices(30), max_size=25))
def test_nothing_unacknowledged_is_lost_and_no_identity_is_reused(steps):
    with tempfile.TemporaryDirectory() as folder:
        outbox, made, owed = Outbox(Path(folder), 1000), {}, set()
        for step in steps:
            if isinstance(step, int):
                for _ in range(step):
                    key = outbox.epoch, outbox.made
                    assert key not in made
                    made[key] = len(made)
                    owed.add(key)
                    fill(outbox, [made[key]])
            elif isinstance(step, slice):
                for epoch, seq in list(made)[step]:
                    outbox.acknowledge(epoch, [(seq, seq)])
                    owed.discard((epoch, seq))
            else:
                if step == "stop":
                    outbox.flush()
                before, outbox = outbox.backlog, Outbox(Path(folder), 1000)
                assert step == "kill" or outbox.backlog == before
            keys = list(outbox.newest_first())
            assert owed <= set(keys)
            assert (len(keys), outbox.dropped, outbox.problems) == (outbox.backlog, 0, ())
        assert waiting(outbox) == sorted(made[key] for key in outbox.newest_first())


def test_acknowledged_decisions_leave_the_disk(tmp_path):
    outbox = fill(Outbox(tmp_path, 1000), range(50))
    outbox.acknowledge("another", [(0, 49)])
    outbox.acknowledge(outbox.epoch, [(9, 3), (50, 2**62)])
    assert outbox.backlog == 50
    outbox.acknowledge(outbox.epoch, [(0, 2**62)])
    assert outbox.backlog == 0
    assert len(list(tmp_path.glob("*.v1"))) == 1


def test_past_its_limit_it_drops_the_oldest_and_says_which(tmp_path):
    outbox = fill(Outbox(tmp_path, 10), range(0, 30 * 3600, 3600))
    assert waiting(outbox) == list(range(20 * 3600, 30 * 3600, 3600))
    assert "its 20 oldest decisions, from 1970-01-01 00:00 UTC to 1970-01-01 19:00 UTC" in outbox.problems[0]
    again = Outbox(tmp_path, 10)
    assert (again.dropped, waiting(again)) == (20, waiting(outbox))


@given(st.integers(0, 1500), st.binary(min_size=1, max_size=300), st.booleans())
def test_damage_costs_only_what_it_touches_and_is_reported_once(at, garbage, cut):
    with tempfile.TemporaryDirectory() as folder:
        fill(Outbox(Path(folder), 100), range(16))
        path = max(Path(folder).glob("*.v1"))
        data = path.read_bytes()
        at %= len(data)
        path.write_bytes(data[:at] + garbage + (b"" if cut else data[at + len(garbage) :]))
        record = len(data) // 8
        touched = range(8 + at // record, 16 if cut else 8 + (at + len(garbage) - 1) // record + 1)

        outbox = Outbox(Path(folder), 100)
        saved = waiting(outbox)
        assert set(range(16)) - set(touched) <= set(saved) <= set(range(16))
        if garbage != data[at : at + len(garbage)]:
            assert outbox.dropped
            assert "damaged" in outbox.problems[0]
        fill(outbox, [99])
        again = Outbox(Path(folder), 100)
        assert (waiting(again), again.dropped, again.problems) == ([*saved, 99], outbox.dropped, ())


def test_a_file_that_vanishes_while_running_blocks_nothing(tmp_path):
    outbox = fill(Outbox(tmp_path, 100), range(12))
    min(tmp_path.glob("*.v1")).unlink()
    assert waiting(outbox) == [8, 9, 10, 11]
    assert (outbox.dropped, outbox.backlog) == (8, 4)


def test_files_of_a_later_version_are_left_alone(tmp_path):
    (later := tmp_path / "000000-e-0.v2").write_bytes(b"precious")
    outbox = fill(Outbox(tmp_path, 100), range(20))
    outbox.acknowledge(outbox.epoch, [(0, 19)])
    assert later.read_bytes() == b"precious"
    assert "another version" in outbox.problems[0]


def test_what_the_disk_refuses_is_still_sent_and_is_written_later(tmp_path):
    outbox = fill(Outbox(tmp_path, 100), range(2))
    with files_limited_to(500):
        fill(outbox, range(2, 20))
    assert waiting(outbox) == list(range(20))
    assert "wait in memory" in outbox.problems[0]
    fill(outbox, [20])
    assert outbox.problems == ()
    again = Outbox(tmp_path, 100)
    assert (waiting(again), again.dropped) == (list(range(21)), 0)


def test_memory_is_bounded_while_the_disk_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox_module, "MEMORY_BYTES", 5000)
    outbox = Outbox(tmp_path, 1000)
    with files_limited_to(0):
        fill(outbox, range(200))
    assert 10 < outbox.backlog < 40
    assert waiting(outbox) == list(range(outbox.dropped, 200))


def test_a_full_disk_is_met_from_the_reserve(tmp_path, monkeypatch):
    def full_until_room_is_made(_):
        if (tmp_path / "reserve").stat().st_size == outbox_module.RESERVE_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device")

    outbox = Outbox(tmp_path, 100)
    monkeypatch.setattr(os, "fsync", full_until_room_is_made)
    fill(outbox, range(3))
    assert waiting(Outbox(tmp_path, 100)) == [0, 1, 2]


def test_age_runs_on_through_a_restart_and_is_unknown_after_a_reboot(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "uptime_s", lambda: 1000.0)
    Outbox(tmp_path, 9).add(Decision(model="m", time_s=0), age_s=200)
    monkeypatch.setattr(clock, "uptime_s", lambda: 1500.0)
    outbox = Outbox(tmp_path, 9)
    (key,) = outbox.newest_first()
    assert outbox.delivery(key).age_s == 700
    monkeypatch.setattr(clock, "BOOT", "the next")
    assert outbox.delivery(key).age_s is None


def test_a_replay_resumes_until_it_is_forgotten(tmp_path):
    def resumed():
        outbox = Outbox(tmp_path, 100)
        outbox.resume("recording")
        return outbox

    fill(resumed(), range(16)).acknowledge("recording", [(0, 15)])
    outbox = fill(resumed(), [16])
    assert next(outbox.newest_first()) == ("recording", 16)
    outbox.acknowledge("recording", [(0, 16)])
    outbox.forget()
    assert resumed().made == 0
