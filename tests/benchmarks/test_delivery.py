import pytest

from benchmarks.delivery import DeliveryResult, ordeal
from benchmarks.rig import rig
from deploy.broker import find_mosquitto
from tests.support.brokers import require
from tests.support.gateways import noise, record, tiny_bundle


@pytest.mark.parametrize(
    "embedded", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["mosquitto", "embedded"]
)
def test_overlapping_kills_and_link_cuts_lose_nothing_and_count_nothing_twice(tmp_path, embedded):
    require(embedded or find_mosquitto(), "Mosquitto")
    recordings = {"g": record(tmp_path / "g.npy", noise(300))}
    with rig(tmp_path / "rig", tiny_bundle(tmp_path / "model"), embedded) as system:
        outcome = ordeal(system, recordings, file_windows=300, rounds=3, seed=embedded)
    assert outcome == DeliveryResult(decisions=900, faults=9, lost=0, twice=0)
