from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_node.sources import adxl355, timing
from edge_node.sources.adxl355 import Adxl355, Adxl355Settings, Torn, parse_fifo
from tests.support.sensors import FakeAdxl355, VirtualTime, gaps, joined

COUNT_M_S2 = 9.80665 / 256_000


@pytest.fixture
def clock(monkeypatch):
    clock = VirtualTime()
    monkeypatch.setattr(adxl355, "time", clock)
    monkeypatch.setattr(timing, "time", clock)
    return clock


@pytest.fixture
def wire(monkeypatch):
    def wire(*chips, **settings):
        monkeypatch.setattr("periphery.SPI", lambda device, mode, speed: chips[int(device[-1])])
        wired = [
            {"device": f"chip{n}", "channels": {axis: f"A{n}.{axis}" for axis in "xyz"}}
            for n in range(len(chips))
        ]
        source = Adxl355(Adxl355Settings(chips=wired, sync=len(chips) > 1, **settings))
        return source, source.stream()

    return wire


def poll(stream, times):
    return [block for blocks in islice(stream, times) for block in blocks]


def pulses(blocks, column=0):
    return np.round(joined(blocks)[:, column] / COUNT_M_S2)


@pytest.mark.parametrize("range_g", [2, 4, 8])
def test_gravity_reads_as_gravity_in_every_range(clock, wire, range_g):
    _, stream = wire(FakeAdxl355(clock), range_g=range_g)
    samples = joined(poll(stream, 5))
    assert samples[:, 2] == pytest.approx(9.80665)
    assert samples[:, 1] == pytest.approx(-samples[:, 0])


@pytest.mark.parametrize(("rate_hz", "error"), [(125, 0.012), (62.5, -0.004), (500, 0.0)])
def test_the_true_rate_is_measured_and_no_sample_is_lost(clock, wire, rate_hz, error):
    _, stream = wire(FakeAdxl355(clock, error), rate_hz=rate_hz)
    blocks = poll(stream, round(rate_hz * 5))
    assert blocks[-1].rate_hz == pytest.approx(rate_hz * (1 + error), rel=1e-4)
    assert blocks[-1].nominal_hz == rate_hz
    assert set(np.diff(pulses(blocks))) == {1}
    assert gaps(blocks) == []


@pytest.mark.parametrize("mishap", ["overrun", "part of a frame read"])
def test_lost_samples_are_a_gap_and_never_shift_the_axes(clock, wire, mishap):
    chip = FakeAdxl355(clock)
    source, stream = wire(chip)
    before = poll(stream, 10)
    clock.sleep(1.0 if mishap == "overrun" else 0.02)
    if mishap != "overrun":
        chip.transfer(bytes([0x11 << 1 | 1, 0, 0, 0]))
    blocks = before + poll(stream, 10)

    assert joined(blocks)[:, 2] == pytest.approx(9.80665)
    assert gaps(blocks) == [pytest.approx(np.diff(pulses(blocks)).max() - 1, abs=1)]
    assert source.bad_packets == 1


def test_synchronised_chips_are_paired_pulse_for_pulse_even_after_an_overrun(clock, wire):
    _, stream = wire(*(FakeAdxl355(clock, error, 125) for error in (0.01, -0.01, 0)))
    blocks = []
    for pause_s in np.linspace(0.3, 0.32, 20):  # so that some pulses fall between two chips' turns
        blocks += poll(stream, 10)
        clock.sleep(pause_s)
    assert len(blocks) > 100
    assert (pulses(blocks, 0) == pulses(blocks, 3)).all()
    assert (pulses(blocks, 0) == pulses(blocks, 6)).all()


def test_chips_on_their_own_clocks_are_refused():
    chips = [{"device": name, "channels": {"z": name}} for name in "ab"]
    with pytest.raises(ValueError, match="keeps its own time"):
        Adxl355Settings(chips=chips)


def test_a_chip_that_misses_the_pulses_is_found_out(clock, wire):
    _, stream = wire(FakeAdxl355(clock, pulses_hz=125), FakeAdxl355(clock, error=0.002))
    with pytest.raises(OSError, match="do not keep step"):
        poll(stream, 400)


def test_an_absent_chip_leaves_the_others_working_and_joins_them_when_it_is_back(clock, wire):
    chips = [FakeAdxl355(clock, pulses_hz=125) for _ in range(2)]
    chips[1].unplugged = True
    source, stream = wire(*chips)
    assert np.isnan(joined(poll(stream, 5))).all(axis=0).tolist() == [False] * 3 + [True] * 3
    assert "chip1: it answers 000000" in source.problems[0]

    chips[1].unplugged = False
    clock.sleep(adxl355.RECHECK_S)
    blocks = poll(stream, 10)
    assert (pulses(blocks, 0) == pulses(blocks, 3)).all()
    assert source.problems == ()
    stream.close()
    assert [chip.registers[0x2D] for chip in chips] == [1, 1]


@given(st.binary(min_size=9, max_size=9))
def test_any_frame_is_torn_or_within_twenty_bits(data):
    marks = [last & 3 for last in data[2::3]]
    if marks != [1, 0, 0]:
        with pytest.raises(Torn):
            parse_fifo(data)
        data = bytes(b if i % 3 < 2 else b & 0xF0 | (i == 2) for i, b in enumerate(data))
    assert parse_fifo(data).tolist() == [
        [int.from_bytes(data[i : i + 3], signed=True) >> 4 for i in (0, 3, 6)]
    ]


@pytest.mark.parametrize(
    ("one_g", "range_g", "remedy"),
    [(51_200, 2, "ADXL357: set range_g = 10"), (256_000, 20, "ADXL355: set range_g = 4"), (51_200, 40, "")],
)
def test_an_adxl357_is_told_from_an_adxl355_by_gravity(clock, wire, one_g, range_g, remedy):
    source, stream = wire(FakeAdxl355(clock, one_g=one_g), range_g=range_g)
    assert joined(poll(stream, 5))[:, 2] == pytest.approx(np.nan if remedy else 9.80665, nan_ok=True)
    assert [remedy in problem for problem in source.problems] == [True] * bool(remedy)
