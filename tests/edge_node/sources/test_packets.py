import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_node.sources.channels import MappedChannel
from edge_node.sources.packets import MAX_WAITING, Assembler
from tests.support.sensors import gaps, joined

CHANNELS = {name: MappedChannel(name=name) for name in "ab"}


def assemble(packets):
    """Packets of 25 samples, each as (channel, number); every sample's value is its position."""
    assembler, blocks, refused = Assembler(CHANNELS, 100), [], 0
    for turn, (channel, number) in enumerate(packets):
        try:
            assembler.add(channel, 25 * number, 25.0 * number + np.arange(25), turn / 8)
        except ValueError:
            refused += 1
        blocks += assembler.take(turn / 8)
    return blocks + assembler.take(1e9), refused


def both(*numbers):
    return [(channel, number) for number in numbers for channel in "ab"]


def test_packets_out_of_order_or_repeated_leave_no_trace():
    blocks, refused = assemble(both(1, 0, 2, 2, 4, 3, 5, 6, 7, 0))
    assert joined(blocks).T.tolist() == [list(range(200))] * 2
    assert (gaps(blocks), refused) == ([], 4)


def test_a_loss_on_all_channels_is_a_gap_and_a_loss_on_one_is_nan():
    blocks, _ = assemble([*both(0, 3), ("a", 4), *both(5)])
    assert gaps(blocks) == [50]
    assert np.isnan(joined(blocks)).sum(axis=0).tolist() == [0, 25]


@pytest.mark.parametrize("leap", [-(10**6), 10**6])
def test_a_sender_that_counts_anew_breaks_the_stream_but_not_the_time(leap):
    blocks, refused = assemble(both(0, 1, 2, leap, leap + 1, leap + 2))
    assert (len(blocks), refused, len(gaps(blocks))) == (6, 0, 1)
    assert blocks[-1].end_s - blocks[0].start_s < 2


def test_a_flood_is_not_hoarded():
    assembler = Assembler(CHANNELS, 100)
    for number in range(2 * MAX_WAITING):
        assembler.add("a", number, np.zeros(1), 0.0)
    assert len(assembler.take(0.0)) > MAX_WAITING


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 12) | st.integers(0, 200)), max_size=60))
def test_whatever_comes_time_runs_forward_and_neighbours_in_time_were_neighbours(packets):
    blocks, _ = assemble(packets)
    assert all(gap > 0 for gap in gaps(blocks))
    if blocks:
        positions = np.nanmax(joined(blocks), axis=1)
        assert np.array_equal(positions, np.nanmin(joined(blocks), axis=1))
        assert (np.diff(positions) != 1).sum() == len(gaps(blocks))


@pytest.mark.parametrize("step_s", [-30, -5, -0.5, -0.25, -0.08, 0, 0.08, 0.25, 1, 4.5, 3600])
def test_a_senders_clock_that_steps_changes_no_rate_and_loses_no_sample(step_s):
    rng, assembler, blocks = np.random.default_rng(0), Assembler(CHANNELS, 100, slack=5), []
    sent = [number for number in range(240) if number % 37 != 36]
    for number in sent:
        arrived_s = number / 4 + rng.exponential(0.01)
        for channel in CHANNELS:
            position = 25 * number + 100 * step_s * (number >= 120)
            assembler.add(channel, position, 25.0 * number + np.arange(25), arrived_s)
        blocks += assembler.take(arrived_s)
    assert joined(blocks)[::25, 0].tolist() == [25 * number for number in sent]
    assert [block.rate_hz for block in blocks] == pytest.approx([100] * len(blocks), rel=1e-4)
    assert sum(gaps(blocks)) == pytest.approx(6 * 25, abs=10 * bool(step_s))
