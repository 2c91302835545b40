import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edge_node.windowing.quality import check_channels
from tests.support.vibration import ambient, frame_records, impact


def channel_faults(raw):
    """With a lone spike as a fault too."""
    faults, spikes = check_channels(raw)
    return dict.fromkeys(spikes, "spiking") | faults


def spoil(row, fault, rng):
    size = row.std()
    match fault:
        case "dead":
            row[:] = 0
        case "stuck throughout":
            row[:] = 9.81
        case "stuck early":
            row[:300] = row[300]
        case "stuck briefly":
            row[1500:1600] = row[1500]
        case "stuck late":
            row[3000:] = row[3000]
        case "clipped":
            row.clip(-2 * size, 2 * size, out=row)
        case "clipped above":
            row.clip(max=size, out=row)
        case "spiking":
            row[rng.integers(200, 4000, 12)] += 12 * size * rng.choice([-1, 1], 12)
        case "spiking once":
            row[2000:2003] += 60 * size
        case "spiking densely":
            row[::25] += 15 * size
        case "non-finite":
            row[1234] = rng.choice([np.nan, np.inf, -np.inf, 1e200])


FAULTS = [
    *("dead", "stuck throughout", "stuck early", "stuck briefly", "stuck late", "clipped", "clipped above"),
    *("spiking", "spiking once", "spiking densely", "non-finite"),
]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("rows", [[4], [3, 4, 5], list(range(9))])
def test_a_fault_is_named_on_its_own_channels(fault, rows):
    rng = np.random.default_rng(1)
    raw = ambient(rng, 9, noise=0.05)
    for row in rows:
        spoil(raw[row], fault, rng)
    assert channel_faults(raw) == dict.fromkeys(rows, fault.split()[0])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_in_real_impacts(real_data, fault):
    rng = np.random.default_rng(2)
    for record in frame_records(real_data, "*")[::13].copy():
        spoil(record[2], fault, rng)
        assert channel_faults(record) == {2: fault.split()[0]}


@pytest.mark.parametrize("count", [None, 0.02, 0.3, 1.0])
def test_real_impacts_are_no_fault_however_coarse_the_converter(real_data, count):
    records = frame_records(real_data, "*")
    assert len(records) == 260
    assert not any(channel_faults(np.rint(record / count) if count else record) for record in records)


@pytest.mark.parametrize("noise", [0, 0.05, 1])
def test_ambient_vibration_impacts_and_gusts_are_no_fault(noise):
    rng = np.random.default_rng(3)
    for _ in range(150):
        raw = ambient(rng, rng.integers(1, 10), noise)
        gust = 1 + 20 * np.exp(-(((np.arange(4096) - rng.integers(4096)) / rng.uniform(10, 300)) ** 2))
        knock = impact(rng, len(raw), rng.integers(4096), 10 ** rng.uniform(0.5, 3))
        for healthy in (raw, raw + knock, raw * gust, np.rint(2 * raw + 1000.3)):
            assert not channel_faults(healthy)


def test_coarse_counts_that_freeze_are_stuck():
    raw = np.rint(3 * ambient(np.random.default_rng(4), 2, noise=0.3))
    raw[1, 2000:] = 0
    assert channel_faults(raw) == {1: "stuck"}


@pytest.mark.parametrize("period", [4, 10, 50, 500, 33.3])
@pytest.mark.parametrize("decimals", [3, 16])
def test_a_pure_tone_is_not_clipped(period, decimals):
    assert not channel_faults(np.sin(2 * np.pi * np.arange(4096)[None] / period).round(decimals))


@pytest.mark.filterwarnings("error")
@given(arrays(float, st.tuples(st.integers(1, 3), st.integers(62, 200))))
def test_any_samples_get_an_answer_and_none_that_are_not_finite_pass(raw):
    assert set(np.flatnonzero(~np.isfinite(raw).all(axis=1))) <= set(channel_faults(raw))
