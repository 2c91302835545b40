from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shared.errors import InputError
from shared.recordings import NoRate
from shared.recordings.readers import text

START = datetime(2024, 3, 15, 23, 59, 58, tzinfo=UTC)  # the recordings cross midnight
UNIX_S = START.timestamp()


def stamped(stamps, heading="time"):
    return f"{heading},a\n" + "".join(f"{stamp},{np.sin(i):.3f}\n" for i, stamp in enumerate(stamps))


@pytest.mark.parametrize(
    ("heading", "layout"),
    [
        ("time", "%Y-%m-%dT%H:%M:%S.%fZ"),
        ("when", "%Y-%m-%d %H:%M:%S.%f"),
        ("time", "%Y/%m/%d %H:%M:%S.%f UTC"),
        ("Zeit", '"%d.%m.%Y %H:%M:%S,%f"'),
        ("time", "%m/%d/%Y %I:%M:%S.%f %p"),
        ("time", "%d-%b-%Y %H:%M:%S.%f +00:00"),
        ("date,time", "%d/%m/%y,%H:%M:%S.%f"),
    ],
)
def test_dates_give_the_rate_and_the_start(load, heading, layout):
    got = load(stamped([(START + timedelta(seconds=i / 50)).strftime(layout) for i in range(200)], heading))
    assert (got.names, got.rate_hz, got.gaps_s, got.notes) == (("a",), 50, [], "")
    assert (got.blocks[0].start_s, got.recording.dated) == (UNIX_S, True)


def test_a_time_of_day_runs_on_past_midnight(load, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 500)
    got = load(stamped([f"{START + timedelta(seconds=i / 50):%H:%M:%S.%f}" for i in range(200)]))
    assert (got.rate_hz, got.gaps_s, got.recording.dated) == (50, [], False)


def test_a_change_of_zone_is_no_gap(load):
    stamps = ["2024-03-31T01:59:58+01:00", "2024-03-31T01:59:59+01:00", "31.03.2024 03:00:00 +0200"]
    got = load(stamped(stamps))
    assert (got.rate_hz, got.gaps_s) == (1, [])


def test_a_date_that_reads_both_ways_is_noted_and_can_be_settled(load):
    file = stamped([f"01/02/2024 10:00:0{i}" for i in range(9)])
    assert "--month-first" in load(file).notes
    assert load(file).recording.start_s - load(file, month_first=True).recording.start_s == 30 * 86400


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_unix_time_shows_its_own_unit(load, per_second):
    got = load(stamped((UNIX_S + np.arange(200) / 50) * per_second))
    assert (got.rate_hz, got.notes) == (50, "")
    assert got.recording.start_s == pytest.approx(UNIX_S, abs=1e-6)


@pytest.mark.parametrize("step_s", [0.02, 60])
def test_a_spreadsheets_days_are_dates(load, step_s):
    got = load(stamped(25569 + (UNIX_S + np.arange(200) * step_s) / 86400))
    assert got.rate_hz == pytest.approx(1 / step_s)
    assert got.recording.start_s == pytest.approx(UNIX_S, abs=1e-3)


def test_a_guessed_unit_is_noted_and_can_be_overruled(load):
    file = stamped(np.arange(50) * 500)
    assert (load(file).rate_hz, "assumed ms" in load(file).notes) == (2, True)
    assert load(file, time_unit="us").rate_hz == load(file, rate_hz=2000).rate_hz == 2000


@pytest.mark.parametrize("heading", ["time", "sample", "RECORD"])
def test_a_row_counter_gives_gaps_but_no_rate(load, heading):
    file = stamped([*range(40), *range(50, 90)], heading)
    with pytest.raises(NoRate):
        load(file)
    got = load(file, rate_hz=100)
    assert (got.names, got.gaps_s) == (("a",), [0.1])


def test_the_users_rate_must_agree_and_the_default_yields(load):
    file = stamped(np.arange(50) / 50)
    assert load(file, rate_hz=50.2).rate_hz == load(file, default_rate_hz=20).rate_hz == 50
    assert load(file, rate_hz=20, time_column="none").names == ("a",)
    with pytest.raises(InputError, match="its own rate is 50 Hz, not 20 Hz"):
        load(file, rate_hz=20)
    assert load("a\n0.5\n0.1\n", default_rate_hz=20).rate_hz == 20


@pytest.mark.parametrize(
    ("rate_hz", "blur"),
    [
        (100, lambda t: t + np.random.default_rng(1).uniform(-0.004, 0.004, len(t))),
        (512, lambda t: t.round(3)),
        (100, lambda t: np.floor(t + 0.37)),
    ],
    ids=["jitter", "rounded to ms", "whole seconds"],
)
def test_blurred_stamps_give_the_true_rate_and_no_gaps(load, rate_hz, blur):
    got = load(stamped(blur(np.arange(20_000) / rate_hz), "time (s)"))
    assert (got.rate_hz, got.gaps_s, len(got.samples)) == (rate_hz, [], 20_000)
    assert all(block.rate_hz == pytest.approx(rate_hz, rel=2e-4) for block in got.blocks)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.integers(1, 199), st.integers(2, 5000), max_size=8), st.integers(30, 3000))
def test_every_gap_is_found_wherever_chunks_end_and_none_is_filled(load, monkeypatch, lost, chunk):
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", chunk)
    got = load(stamped(np.cumsum([1 + lost.get(i, 0) for i in range(200)]) / 50, "time (s)"))
    assert got.gaps_s == [lost[at] / 50 for at in sorted(lost)]
    assert (got.rate_hz, len(got.samples)) == (50, 200)


@pytest.mark.parametrize(("steps", "gaps_s"), [(2.4, []), (2.6, [1.6]), (-20, [-21])])
def test_a_gap_is_over_two_and_a_half_steps_and_a_reset_is_a_break(load, steps, gaps_s):
    got = load(stamped([*range(1000), *(999 + steps + np.arange(1000))], "time (s)"))
    assert got.gaps_s == gaps_s


def test_a_change_of_rate_is_followed(load):
    got = load(stamped(np.cumsum([0.01] * 70_000 + [0.02] * 20_000).round(2), "time (s)"))
    assert [round(got.blocks[at].rate_hz) for at in (0, -1)] == [100, 50]
    assert "rate changes" in got.notes


@pytest.mark.parametrize(
    "order", [np.arange(50)[::-1], np.random.default_rng(0).permutation(50), np.zeros(50)]
)
def test_rows_out_of_order_are_refused(load, order):
    with pytest.raises(InputError, match="does not run forward"):
        load(stamped(order / 50))


@pytest.mark.parametrize(
    ("file", "rate_hz", "gaps_s"),
    [("whole-seconds-gap.csv", 100, [8]), ("rows-swapped.csv", 50, []), ("one-row-a-reading.csv", 100, [])],
)
def test_the_shapes_of_public_bug_reports(load, real_data, file, rate_hz, gaps_s):
    got = load(real_data / "cases" / file)
    assert (got.rate_hz, got.gaps_s, got.names, got.samples.shape) == (
        rate_hz,
        gaps_s,
        tuple("xyz"),
        (3000, 3),
    )


@pytest.mark.parametrize(("first", "lost"), [(1463, 800), (1463, 237), (1563, 100), (9000, 350)])
def test_whole_seconds_give_the_rate_and_the_length_of_a_gap(load, first, lost):
    got = load(stamped((np.delete(np.arange(12_000), np.s_[first : first + lost]) + 37) // 100, "time (s)"))
    assert (got.rate_hz, {block.rate_hz for block in got.blocks}) == (100, {100})
    assert sum(got.gaps_s) == pytest.approx(lost / 100, abs=0.011)


@pytest.mark.parametrize("chunk", [700, 2**18])
def test_swapped_rows_and_late_packets_are_put_back(load, monkeypatch, chunk):
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", chunk)
    order = np.r_[1, 0, 2:500, 503, 501, 502, 500, 504:900, 925:950, 900:925, 950:1998, 1999, 1998]
    got = load("time (s),a\n" + "".join(f"{row / 50},{row}\n" for row in order))
    assert (got.rate_hz, got.gaps_s, got.samples[:, 0].tolist()) == (50, [], list(range(2000)))


@pytest.mark.parametrize(
    ("heading", "stamps"),
    [
        ("micros", (2**32 - 3_000_000 + 10_000 * np.arange(2000)) % 2**32),
        ("time (us)", (2**31 - 3_000_000 + 10_000 * np.arange(2000)).astype("i4")),
        ("time (s)", (2**32 - 3_000_000 + 10_000 * np.arange(2000)) % 2**32 / 1e6),
        ("millis", 10 * np.arange(15_000) % 2**16),
    ],
)
def test_a_counter_that_wraps_is_no_gap(load, monkeypatch, heading, stamps):
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 5000)
    got = load(stamped(stamps, heading))
    assert (got.rate_hz, got.gaps_s, len(got.samples)) == (100, [], len(stamps))


def test_losses_within_whole_seconds_add_up_to_a_gap_and_change_no_rate(load):
    rows = np.arange(40_000)
    got = load(stamped(rows[rows % 1300 >= 25] // 100, "time (s)"))
    assert {block.rate_hz for block in got.blocks} == {100}
    assert got.blocks[-1].end_s == pytest.approx(400, abs=3)


def test_a_few_whole_seconds_round_a_gap_give_their_rate(load):
    got = load(stamped(np.repeat([13, 14, 23, 24], 100), "time (s)"))
    assert (got.rate_hz, got.gaps_s) == (100, [8])
