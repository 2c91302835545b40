"""Frost, growth and the guards, on the tower, whose baseline has seen 5 to 25 °C."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.intake.timeline import Slots
from fusion_center.monitoring.growing import tend
from fusion_center.monitoring.judge import Judge, Revisions
from fusion_center.store import Moment, Store
from fusion_center.store.gateways import Track
from fusion_center.training.growth import grow
from lamella.workflows.commission import Consent, add_baseline, commission_live
from lamella.workflows.models import simulated_samples
from shared.errors import InputError
from shared.model.bundle import SEASONS, Bundle
from shared.units import DAY_S
from simulator.scenario import FIELD, Scenario
from simulator.simulation import Simulation
from tests.support.history import damaged
from tests.support.seasons import START_S, daily, hourly, judged, keep, made
from tests.support.structures import SEED, tower

AUTUMN = daily(lambda days: 15 - 2.5 * days)  # frost from the fourth day on


@pytest.fixture
def bundle(tower_bundle, tmp_path):
    return Bundle.open(shutil.copytree(tower_bundle.path, tmp_path / "model"))


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "hub.db", create=True) as made:
        yield made


def frozen(air_c, rise=0.025):
    def shift(time_s):
        return rise * np.clip(min(map(air_c, time_s - np.arange(25) * 3600)) / -4, 0, 1)

    return shift


def last_hours(bundle, day, air_c, shift, past=True):
    window_s = bundle.manifest.sampling.window_s
    times_s = START_S + day * DAY_S + window_s * np.arange(40)
    return made(bundle, [*(hourly(day - 1.5, day) if past else ()), *times_s], air_c, shift)


@pytest.mark.parametrize("past", [True, False])
def test_the_afternoon_after_a_first_frost_is_intact(tower_bundle, past):
    air_c = daily(lambda _: 5, swing_c=10)
    assert judged(tower_bundle, last_hours(tower_bundle, 2.5, air_c, frozen(air_c), past)).state == "intact"


def test_the_same_rise_after_a_mild_night_is_a_change(tower_bundle):
    decisions = last_hours(tower_bundle, 2.5, daily(lambda _: 15), lambda _: 0.025)
    assert judged(tower_bundle, decisions).state == "changed"


def test_growth_covers_the_cold_and_measures_the_frost(bundle):
    def shift(time_s):  # and a slope that the commissioning had a fifth wrong
        return frozen(AUTUMN)(time_s) + 2e-4 * max(5 - AUTUMN(time_s), 0)

    winter = last_hours(bundle, 10, AUTUMN, shift)
    assert judged(bundle, winter).state == "unknown"
    grown = grow(bundle, made(bundle, hourly(0, 10), AUTUMN, shift), "hub")
    assert (grown.version, judged(grown, winter).state) == (bundle.version, "intact")
    assert Knowledge.of(grown).seasons.frosts[:, 0] == pytest.approx(0.025, abs=0.003)
    assert Bundle.open(bundle.path).manifest == grown.manifest
    assert sum(file.stat().st_size for file in grown.file(SEASONS).parents[1].rglob("*")) < 50_000
    assert Bundle.unpack(grown.pack("ga"), bundle.path.parent / "ga").version == bundle.version


def test_an_offset_is_never_learned_and_known_temperatures_never_move(bundle):
    air_c, known_c = daily(lambda _: 30), np.tile(np.linspace(6, 24, 7), (3, 1))
    healthy, shifted = (
        Knowledge.of(grow(bundle, made(bundle, hourly(0, 2), air_c, lambda _, by=by: by), "hub")).seasons
        for by in (0, -0.01)
    )
    assert shifted.offsets == pytest.approx(healthy.offsets, abs=1e-4)
    assert not shifted.at(shifted.offsets, known_c).any()
    assert not shifted.at(shifted.errors, known_c).any()


def test_the_hub_grows_after_a_delay_and_takes_it_back_on_late_evidence(bundle, store):
    decisions = made(bundle, hourly(0, 7), AUTUMN, frozen(AUTUMN))
    keep(store, bundle, decisions)
    with store.write() as db:
        grown = tend(db, bundle)
        assert grown.manifest.commissioning.growth.until_s < START_S + 5 * DAY_S
        assert grown.manifest.commissioning.temperatures_c[0] < 0
        assert tend(db, grown).manifest == grown.manifest
        db.assessments.add([("tower", Moment(START_S + 4 * DAY_S, damaged()))])
        assert tend(db, grown).manifest == bundle.manifest == Bundle.open(bundle.path).manifest
        assert tend(db, bundle).manifest == bundle.manifest
    with pytest.raises(InputError, match=r"changed in the last fortnight.*--despite-damage"):
        commission_live(bundle.path, store, add=True)
    added = commission_live(bundle.path, store, add=True, despite_damage=True).manifest.commissioning
    assert (added.growth.by, bool(added.despite_damage)) == ("user", True)


def test_adding_windows_that_lack_their_temperature_is_refused(bundle, store):
    keep(store, bundle, made(bundle, hourly(0, 1), lambda _: None))
    with pytest.raises(InputError, match="no temperature"):
        commission_live(bundle.path, store, add=True)


def test_a_growth_that_a_user_undid_stays_undone(bundle, store):
    keep(store, bundle, made(bundle, hourly(0, 7), AUTUMN))
    with store.read() as db:
        assert tend(db, bundle).manifest != bundle.manifest
        assert tend(db, bundle.make_current()).manifest == bundle.manifest


def test_a_hub_that_starts_again_remembers_the_nights_frost(bundle, store):
    air_c, window_s = daily(lambda _: 5, swing_c=10), bundle.manifest.sampling.window_s
    recent_s = START_S + 2.4 * DAY_S + window_s * np.arange(Monitor(bundle).MEMORY)
    # The frequencies are as on a mild day, when frost should have raised them. Snow hides behind that.
    decisions = made(bundle, [*hourly(0.5, 2.35), *recent_s], air_c)
    keep(store, bundle, decisions)
    with store.write() as db:
        db.gateways.save(Track("tower", name) for name in bundle.manifest.gateways)
        rebuilt = Judge(db, Revisions(bundle), Slots(window_s), np.inf).monitor.whole
    whole = Monitor(bundle)
    for gateway, time_s, decision in decisions:
        whole.add(gateway, decision, time_s)
    means = [each._history.evidence().expected.means[..., 0] for each in (rebuilt, whole)]
    assert means[0] == pytest.approx(means[1])
    assert means[0].min() > 0.01


def test_the_years_page_shows_the_growth_and_a_slow_loss(bundle, store):
    from fastapi.testclient import TestClient

    from fusion_center.web.app import create_app
    from fusion_center.web.settings import WebSettings
    from fusion_center.web.years import years_of

    names, air_c = Knowledge.of(bundle).residuals.names, daily(lambda days: 15 - days / 20)
    decisions = made(
        bundle, hourly(0, 400, 53), air_c, scores=lambda s: (names == "B1-C2") * (s - START_S) / DAY_S / 2000
    )
    keep(store, grow(bundle, decisions[-36:], "user"), decisions)
    with store.read() as db:
        first, second, *_ = years_of(db, db.structures.require("tower"), decisions[-1].time_s).drifts
    assert (first.member, first.per_year > first.error, second.per_year > second.error) == (
        "B1-C2",
        True,
        False,
    )
    page = (
        TestClient(create_app(store, WebSettings()), "http://localhost").get("/structures/tower/years").text
    )
    assert all(words in page for words in ("B1-C2", "The baseline covers", "2027", "2028"))


def frameless(site, path, thermometers=True):
    """A model of its sensors alone."""
    sensors = tuple(each for each in site.sensors if thermometers or each.kind != "temperature")
    frame = dict.fromkeys(("joints", "members", "sections", "supports", "masses"), ())
    return Bundle.write(path, site.model_copy(update=frame | {"sensors": sensors}), "baseline", {}, None)


def sampled(bundle, simulation, windows):
    """Spread over a day."""
    simulation.site = bundle.site
    return simulated_samples(
        simulation, windows, stride=round(DAY_S / bundle.site.sampling.window_s / windows)
    )


def test_a_change_half_way_is_refused_or_else_only_the_later_windows_are_learned(tmp_path):
    simulation = Simulation(tower(), FIELD, SEED)
    simulation.scenario = Scenario(damage={"A1-A2": 0.7}, damage_at_s=DAY_S / 2)
    samples = sampled(bundle := frameless(tower(), tmp_path), simulation, 48)
    with pytest.raises(InputError, match=r"changed while .* from about 4\d,\d+ s"):
        add_baseline(bundle, samples)
    assert not Bundle.open(tmp_path).commissioned
    record = add_baseline(bundle, samples, consent=Consent(despite_damage=True)).manifest.commissioning
    assert record.despite_damage
    assert record.windows < 24


def test_with_no_thermometer_the_seasons_are_learned_from_the_common_shift(tmp_path):
    bundle = frameless(tower(), tmp_path, thermometers=False)
    bundle = add_baseline(bundle, sampled(bundle, Simulation(tower(), replace(FIELD, swing_c=1), SEED), 24))
    winter = last_hours(bundle, 12, lambda _: None, lambda _: 0.018)
    assert judged(bundle, winter).state == "changed"
    autumn = made(bundle, hourly(0, 10), lambda _: None, lambda time_s: (time_s - START_S) / DAY_S * 0.002)
    grown = grow(bundle, autumn, "hub")
    assert judged(grown, winter).state == "intact"
    assert judged(grown, last_hours(bundle, 12, lambda _: None, lambda _: -0.018)).state == "changed"
