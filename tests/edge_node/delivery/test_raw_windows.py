import shutil
from types import SimpleNamespace

from edge_node.delivery.raw_windows import RawWindows
from shared.protocol.decision import Decision, SensorFault
from shared.protocol.messages import RawWindow

DEAD = (SensorFault(channel="a", kind="dead"),)


def window(time_s):
    return RawWindow(time_s=time_s, rate_hz=20, channels=("a",), samples=bytes([time_s % 256]) * 1000)


def play(evidence, times, novel=(), faulty=()):
    for t in times:
        faults = DEAD if t in faulty else ()
        evidence.add(
            window(t), Decision(model="m", time_s=t, novelty=2 if t in novel else 0.5, faults=faults)
        )
    return evidence


def test_a_quiet_structure_writes_nothing_and_keeps_recent_windows(tmp_path):
    evidence = play(RawWindows(tmp_path, 4, 10**6), range(50))
    assert not list(tmp_path.iterdir())
    assert [evidence.find(t) for t in (45, 46, 49.2, 50)] == [None, window(46), window(49), None]


def test_windows_around_each_change_are_saved_and_outlive_a_restart(tmp_path):
    play(RawWindows(tmp_path, 4, 10**6), range(100), novel=range(10, 100), faulty=range(50, 100))
    evidence = RawWindows(tmp_path, 4, 10**6)
    assert evidence.saved_times(99) == (8, 9, 10, 11, 12, 48, 49, 50, 51, 52)
    assert evidence.find(9) == window(9)


def test_a_flickering_cause_is_saved_once(tmp_path):
    evidence = play(RawWindows(tmp_path, 4, 10**6), range(200), novel=range(10, 200, 7))
    assert evidence.saved_times(99) == (8, 9, 10, 11, 12)


def test_the_budget_keeps_the_last_saved_even_if_the_clock_went_back(tmp_path):
    play(RawWindows(tmp_path, 0, 7000), range(100, 120), novel=[110])
    evidence = play(RawWindows(tmp_path, 0, 7000), range(20), novel=[10])
    assert evidence.saved_times(99) == (112, 8, 9, 10, 11, 12)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 7000


def test_the_last_of_the_disk_is_left_to_the_outbox(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    evidence = play(RawWindows(tmp_path, 4, 10**6), range(3), novel=[2])
    assert "nearly full" in evidence.problem
    assert (evidence.saved_times(9), evidence.find(2)) == ((), window(2))
