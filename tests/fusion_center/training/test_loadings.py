"""New loadings are learned, and no damage with them; a slow loss is found; and windows are kept."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from edge_node.scoring.hours import SPARING, Hours
from edge_node.scoring.inference import Svms
from edge_node.scoring.models import Models
from fusion_center.monitoring.growing import tend
from fusion_center.store import Store, Stored
from fusion_center.training import kept
from fusion_center.training.growth import grow
from lamella.workflows.models import recorded_decisions
from lamella.workflows.simulate import simulate
from shared.errors import InputError
from shared.model.baseline import Baseline
from shared.model.bundle import WINDOWS, Bundle
from shared.model.loadings import Loadings, hour_from_bytes, hour_to_bytes
from shared.recordings import open_recording
from shared.units import DAY_S
from simulator.scenario import Scenario
from tests.support.commands import lamella_json
from tests.support.seasons import START_S, hourly, judged, keep, made
from tests.support.structures import SEED

GATEWAY, WINDOWS_AN_HOUR = "gb", 35


@pytest.fixture
def bundle(tower_bundle, tmp_path):
    return Bundle.open(shutil.copytree(tower_bundle.path, tmp_path / "model"))


@pytest.fixture(scope="module")
def pattern(tower_bundle):
    """A change of the features that the SVMs see a part of."""
    return np.random.default_rng(1).normal(0, 1, len(Baseline.load(tower_bundle, GATEWAY).pattern.mean))


def with_hours(bundle, pattern, amount, days=24):
    """One gateway's hours hold noise, and the pattern by an amount that is a function of the day."""
    rng, decisions = np.random.default_rng(2), []
    for gateway, time_s, decision in made(bundle, hourly(0, days, 6), lambda _: 15):
        mean = amount((time_s - START_S) / DAY_S) * pattern + rng.normal(
            0, WINDOWS_AN_HOUR**-0.5, len(pattern)
        )
        hour = hour_to_bytes(WINDOWS_AN_HOUR * mean, WINDOWS_AN_HOUR) if gateway == GATEWAY else b""
        decisions.append(Stored(gateway, time_s, decision.model_copy(update={"hour": hour})))
    return decisions


def scores(bundle, deviation):
    norms = Baseline.load(bundle, GATEWAY).norms
    return Svms(bundle, GATEWAY).scores(deviation.astype(np.float32)) / norms.scales


def test_the_hub_learns_a_loading_that_comes_and_goes_and_rolls_it_out(bundle, pattern, tmp_path):
    with Store(tmp_path / "hub.db", create=True) as store:
        keep(store, bundle, with_hours(bundle, pattern, lambda day: day % 1 == 0.5))
        with store.read() as db:
            grown = tend(db, bundle)
            assert tend(db, grown).manifest == grown.manifest
    assert grown.manifest.growth.added == f"1 new pattern of loading, at {GATEWAY}"
    assert (grown.version, grown.edition("ga")) == (bundle.version, bundle.version)

    loadings, size = Loadings.load(grown, GATEWAY), np.linalg.norm
    assert size(scores(grown, loadings.left(pattern))) < 0.1 * size(scores(grown, pattern))
    # Far more of it than healthy hours have shown is a change, and stays one.
    assert size(scores(grown, loadings.left(10 * pattern))) > 8 * size(scores(grown, pattern))

    models = Models(bundle, GATEWAY, tmp_path / "state")
    for each in (grown, bundle):  # and back again, as when the growth is undone
        models.roll_out(each.pack(GATEWAY), each.edition(GATEWAY))
        assert models.edition == each.edition(GATEWAY)
        assert WINDOWS not in models.bundle.manifest.held()
    assert grown.edition(GATEWAY) != bundle.edition(GATEWAY)


@pytest.mark.parametrize(
    "amount",
    [lambda _: 1, lambda day: day > 10, lambda day: 8 < day < 10, lambda day: day / 365, lambda _: 0],
    ids=["there already", "begins", "comes once", "grows slowly", "noise alone"],
)
def test_the_hub_learns_no_other_change(bundle, pattern, amount):
    assert grow(bundle, with_hours(bundle, pattern, amount), "hub") is bundle


def test_no_loading_is_learned_despite_damage(bundle, pattern):
    decisions = with_hours(bundle, pattern, lambda day: day > 1, days=2)
    assert grow(bundle, decisions, "user", despite_damage="B1-C2 has lost 40%") is bundle
    assert grow(bundle, decisions, "user").manifest.commissioning.loadings == 1


def test_one_hour_in_three_is_sent_whole():
    hours, times_s = Hours(SPARING, 200.0), 50 + 200.0 * np.arange(108)
    sent = [hour_from_bytes(data, 1) for s in times_s if (data := hours.add(s, np.array([s // 3600])))]
    assert np.array(sent).tolist() == [[18, 0], [18, 3]]


def test_added_recordings_teach_a_loading_and_damage_is_still_named(bundle, tmp_path):
    def recorded(name, hours, **scenario):
        scenario = Scenario(temperature_c=15, **scenario)
        return simulate(bundle.site, tmp_path / f"{name}.npy", hours, scenario, seed=SEED)[0]

    files = recorded("calm", 0.7), recorded("struck", 0.7, impact="B2")
    later = open_recording(recorded("later", 0.2, impact="B2"), rate_hz=20)
    broken = recorded("broken", 0.2, damage={"B1-C2": 0.45})
    *_, added = lamella_json("commission", "--model", bundle.path, "--add", *files)
    assert "of loading" in added["growth"]["added"]
    before, after = (
        np.median([each.decision.spread for each in recorded_decisions(model, [later])])
        for model in (bundle, Bundle.open(bundle.path))
    )
    assert after < before / 2
    before, after = (
        judged(model, recorded_decisions(model, [open_recording(broken, rate_hz=20)])).findings[0]
        for model in (bundle, Bundle.open(bundle.path))
    )
    assert (after.member, after.loss) == ("B1-C2", pytest.approx(before.loss, abs=0.03))


def test_a_loss_that_weeks_show_is_named_until_it_is_repaired(bundle, trials, tmp_path):
    def days(first, last, loss):
        """The same twelve windows each day."""
        steps = list(trials.follow(Scenario({"B1-C2": loss} if loss else {}, temperature_c=15), 12))
        return [
            Stored(gateway, START_S + day * DAY_S + 7200 * row, decision)
            for day in range(first, last)
            for row, step in enumerate(steps)
            for gateway, decision in step
        ]

    def an_hour(day):
        return made(bundle, START_S + day * DAY_S + 102.4 * np.arange(35), lambda _: 15)

    with Store(tmp_path / "hub.db", create=True) as store:
        keep(store, bundle, days(0, 15, 0.15))
        with store.read() as db:
            found = tend(db, bundle)
            assert tend(db, found).manifest == found.manifest
        (finding,) = judged(found, an_hour(15)).findings
        assert (finding.member, finding.loss) == ("B1-C2", pytest.approx(0.15, abs=0.05))
        assert judged(found, an_hour(-1)).state == "intact"  # a recording from before it was found
        with pytest.raises(InputError, match="loss on record: B1-C2"):
            lamella_json("commission", "--model", bundle.path, "any.csv")
        keep(store, bundle, days(15, 18, 0))
        with store.read() as db:
            assert judged(tend(db, found), an_hour(18)).state == "intact"


def test_kept_windows_are_bounded_and_keep_a_rare_condition(tower_bundle):
    samples = kept.windows_of(tower_bundle, tower_bundle.site)[GATEWAY]
    samples = [replace(each, temperature_c=-5 if row < 12 else 15) for row, each in enumerate(samples)]
    rows = kept._balanced(samples, 100)
    assert (len(rows), set(range(12)) - set(rows)) == (100, set())
