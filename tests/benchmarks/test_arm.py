import numpy as np
import pytest

from benchmarks.arm import TOLERANCE, difference
from shared.protocol.decision import Decision, SensorFault


def scores(*values):
    return np.array(values, "<f2").tobytes()


HERE = Decision(
    model="m", time_s=0, scores=scores(4, -1), novelty=2, frequencies_hz=(3, None), gauges={"s": 1e-6}
)


def test_rounding_is_the_same_decision():
    assert difference(HERE, HERE) == 0
    assert 0 < difference(HERE, HERE.model_copy(update={"scores": scores(4.004, -1)})) < TOLERANCE


@pytest.mark.parametrize(
    "change",
    [
        {"scores": scores(4, -1.1)},
        {"scores": b""},
        {"novelty": None},
        {"frequencies_hz": (3, 5)},
        {"gauges": {"s": 1.1e-6}},
        {"faults": (SensorFault(channel="a", kind="dead"),)},
    ],
)
def test_anything_more_is_not(change):
    assert difference(HERE, HERE.model_copy(update=change)) > TOLERANCE
