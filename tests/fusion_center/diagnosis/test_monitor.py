"""From samples to the verdict, on a small tower that is 3% off its model, in changing weather."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_node.scoring.pipeline import Pipeline
from edge_node.windowing.conditioning import Conditioner
from fusion_center.diagnosis import knowledge
from fusion_center.diagnosis.monitor import Monitor
from lamella.workflows.trials import Trials, commissioned
from shared.protocol.decision import Decision
from shared.protocol.messages import BadMessage
from simulator import faults
from simulator.conditions import FIELD
from simulator.scenario import HEALTHY, Scenario
from tests.support.structures import SEED, tower

MEMBERS = [member.name for member in tower().members]
QUIET = ("intact", "unknown")


def decisions(trials, scenario, windows=10):
    return [pair for window in trials.follow(scenario, windows) for pair in window]


def heard(trials, pairs, silent=()):
    monitor = trials.led_in(min(decision.time_s for _, decision in pairs))
    for gateway, decision in pairs:
        monitor.add(gateway, decision, decision.time_s)
    return monitor.assess(silent)


def named(assessment):
    return [finding.member for finding in assessment.findings]


def states(trials, scenario, windows=8):
    return [trials.assess() for _ in trials.follow(scenario, windows)]


@pytest.fixture(scope="module")
def damaged(tower_bundle):
    return decisions(Trials(tower_bundle, FIELD, SEED), Scenario({"B1-C2": 0.5}))


def test_a_healthy_structure_stays_intact(trials):
    said = states(trials, HEALTHY, 200)
    assert {each.state for each in said} <= set(QUIET)
    assert np.mean([each.state == "intact" for each in said]) > 0.97
    assert not any(each.sensor_faults for each in said)


@pytest.mark.parametrize("member", MEMBERS[::2])
def test_each_member_is_named_and_sized(trials, member):
    said = trials.run(Scenario({member: 0.45}), 12)
    (finding,) = said.findings
    assert (said.state, finding.member, finding.grade) == ("damaged", member, "moderate")
    assert finding.loss == pytest.approx(0.45, abs=0.1)
    assert finding.confidence + sum(each.confidence for each in finding.runners_up) <= 1
    assert finding.gateways


@pytest.mark.parametrize(("loss", "grade"), [(0.15, "minor"), (0.45, "moderate"), (0.85, "severe")])
def test_the_grade_follows_the_loss(trials, loss, grade):
    assert trials.run(Scenario({"A1-A2": loss}), 12).grade("A1-A2") == grade


def test_all_four_indicators_are_fused_on_a_sensor_line(trials):
    (finding,) = trials.run(Scenario({"A1-A2": 0.7}), 12).findings
    detail = trials.monitor.explain("A1-A2")
    assert finding.indicators == detail.fusion.indicators == ("deflection", "strain", "svm", "curvature")
    assert (detail.fusion.fuzzy.grade, detail.fusion.matter_element.grade, detail.fusion.fnn.grade) == (
        "severe",
    ) * 3
    assert [entry.member for entry in detail.matrix[0]] == ["A1-A2"] * 3
    assert (detail.probability, detail.self_information) == (1, 0)


def test_a_gauge_does_not_grade_a_member_that_vibration_does_not_point_to(trials):
    assert named(trials.run(Scenario({"A0-A1": 0.7}), 12)) == ["A0-A1"]
    detail = trials.monitor.explain("A1-A2")
    assert detail.fusion.indicators == ("svm",)
    assert "does not point" in detail.left_out["deflection"]
    json.dumps(detail.model_dump(), allow_nan=False)


def test_two_members_are_both_named(trials):
    assert set(named(trials.run(Scenario({"A0-B1": 0.5, "C1-A2": 0.5}), 12))) == {"A0-B1", "C1-A2"}


def test_damage_that_grows_is_followed(trials):
    for step, _ in enumerate(trials.follow(Scenario({"A1-A2": 0.2}), 60)):
        if step == 39:
            trials.simulation.scenario = Scenario({"A1-A2": 0.5})
    assert trials.assess().findings[0].loss == pytest.approx(0.5, abs=0.1)


def test_a_repair_clears_the_finding(trials):
    for step, _ in enumerate(trials.follow(Scenario({"A1-A2": 0.5}), 70)):
        if step == 9:
            trials.simulation.scenario = HEALTHY
    assert trials.assess().state == "intact"


@pytest.mark.parametrize("side_deg", [None, 20, 200])
def test_snow_is_a_change_and_no_members_fault(trials, side_deg):
    said = states(trials, Scenario(snow=0.1, snow_side_deg=side_deg))
    assert (said[-1].state, bool(said[-1].added_load)) == ("changed", True)
    assert not any(each.state == "intact" or each.findings or each.sensor_faults for each in said)
    assert said[-1].grade("A1-A2") == "unknown"


def test_a_load_on_one_side_that_does_no_more_than_the_sun_raises_no_alarm(trials):
    assert trials.run(Scenario(snow=0.01, snow_side_deg=0), 12).state in QUIET


def test_even_snow_is_reported_beside_a_member_that_has_failed(trials):
    said = trials.run(Scenario({"B1-C2": 0.6}, snow=0.08), 8)
    assert (named(said), bool(said.added_load)) == (["B1-C2"], True)


def test_a_soft_support_is_no_distant_members_fault(trials):
    said = trials.run(Scenario(soft={"B0": 0.3}), 8)
    assert said.state in ("changed", "damaged")
    assert "B0" in (*said.findings, *said.candidates)[0].member
    assert all("B0" in member for member in named(said))


@pytest.mark.parametrize("temperature_c", [-5, 35])
def test_a_temperature_outside_the_commissioned_range_is_said(trials, temperature_c):
    said = trials.run(Scenario(temperature_c=temperature_c), 10)
    assert (said.state, said.findings, said.grade("A1-A2")) == ("unknown", (), "unknown")
    assert "10 °C outside the commissioned range" in said.reasons[0]


def test_damage_is_still_named_outside_that_range(trials):
    assert named(trials.run(Scenario({"A0-B1": 0.6}, temperature_c=35), 6)) == ["A0-B1"]


@pytest.mark.parametrize("kind", faults.KINDS)
def test_a_sensor_fault_is_named_and_is_no_damage(trials, kind):
    target = "atB3" if kind == "rotated" else "atB3.y"
    said = states(trials, Scenario(faults={target: kind}), 5)
    channels = ["*"] if kind in faults.CLOCK_FAULTS else ["atB1.x", target] if kind == "swapped" else [target]
    assert [(f.gateway, f.channel, f.kind) for f in said[-1].sensor_faults] == [
        ("gb", c, kind) for c in channels
    ]
    assert {each.state for each in said} <= set(QUIET)
    own = "unknown" if kind in faults.CLOCK_FAULTS else "intact"  # one bad channel costs one channel
    assert (said[-1].grade("B1-B2"), said[-1].grade("A1-A2")) == (own, "intact")


@pytest.mark.parametrize("kind", ["dead", "rescaled"])
def test_damage_is_named_with_a_bad_channel_on_every_gateway(trials, kind):
    spoiled = {"atA2.x": "dead", "atB3.y": kind, "atC2.x": "dead"}
    (finding,) = trials.run(Scenario({"B1-C2": 0.5}, faults=spoiled), 10).findings
    assert (finding.member, finding.gateways) == ("B1-C2", ("ga", "gb", "gc"))
    assert finding.loss == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("member", ["A1-B2", "C2-A2", "C1-A1"])
def test_a_member_that_breaks_through_is_named_and_never_intact(trials, member):
    said = states(trials, Scenario({member: 0.99}), 4)
    assert "intact" not in [each.state for each in said]
    assert (named(said[-1]), said[-1].grade(member)) == ([member], "severe")


@pytest.mark.parametrize("member", ["A2-A3", "B2-B3", "B2-C3", "A3-B3"])
def test_damage_beside_a_sensor_is_not_blamed_on_it(trials, member):
    said = states(trials, Scenario({member: 0.9}), 4)
    assert (named(said[-1]), any(each.sensor_faults for each in said)) == ([member], False)


def test_damage_that_comes_and_goes_is_given_the_loss_that_it_reaches(trials):
    *before, said = states(trials, Scenario({"B1-C2": 0.5}, damage_every=5), 22)
    assert {each.state for each in before[9:]} == {"damaged"}  # from its second showing on
    (finding,) = said.findings
    assert (finding.member, finding.intermittent, finding.windows, said.reasons) == ("B1-C2", True, 4, ())
    assert finding.loss == pytest.approx(0.5, abs=0.1)


def test_each_member_that_fails_has_its_own_onset_and_loss(trials):
    damage, onsets_s = {}, {}
    for step, _ in enumerate(trials.follow(Scenario(), 70)):
        if member := {0: "A0-B1", 40: "C1-A2", 55: "B0-B1"}.get(step):
            damage[member], onsets_s[member] = 0.5, trials.simulation.time_s
            trials.simulation.scenario = Scenario(dict(damage))
    said = trials.assess()
    first, second, *third = sorted(said.findings, key=lambda each: each.onset_s)
    for finding, member in zip((first, second), damage, strict=False):
        assert (finding.member, finding.loss) == (member, pytest.approx(0.5, abs=0.1))
        assert finding.onset_s == pytest.approx(onsets_s[member], abs=250)
        assert finding.loss_interval[0] <= 0.5 <= finding.loss_interval[1]
    assert (*third, *said.candidates)[0].member == "B0-B1"
    assert said.grade("B0-B1") != "intact"


def test_of_many_damaged_members_none_is_called_intact(trials):
    damage = dict.fromkeys(MEMBERS[1:18:3], 0.5)
    said = trials.run(Scenario(damage), 8)
    assert said.state in ("changed", "damaged")
    assert "intact" not in map(said.grade, damage)


def test_intact_is_earned_and_says_what_it_covers(tower_bundle, trials):
    monitor, said = Monitor(tower_bundle), []
    for window in trials.follow(HEALTHY, 36):
        for gateway, decision in window:
            monitor.add(gateway, decision, decision.time_s)
        said.append(monitor.assess())
    first, last = said[0], said[-1]
    assert (first.state, "too few windows" in first.reasons[0], last.state) == ("unknown", True, "intact")
    assert first.coverage.members_checked < last.coverage.members_checked == len(MEMBERS) - len(last.unknown)
    assert (last.coverage.members, last.coverage.seconds) == (len(MEMBERS), pytest.approx(3600, rel=0.02))
    assert 0.05 <= last.coverage.loss <= 0.3


def test_connections_alone_do_not_earn_intact(tower_bundle, trials, monkeypatch):
    residuals = knowledge.Knowledge.of(tower_bundle).residuals
    members = np.arange(len(residuals.names)) < 3  # which hardly show; the other parts stand for connections
    thin = replace(residuals, members=members, answers=np.where(members, 1e-3, 1) * residuals.answers)
    monkeypatch.setitem(knowledge._residuals, tower_bundle.version, thin)
    said = trials.run(HEALTHY, 1)
    assert (said.state, said.coverage.members_checked) == ("unknown", 0)
    assert "cannot check any member" in said.reasons[0]


@pytest.mark.parametrize("weather", [{"wind": True}, {"fan": True}, {"wind": True, "fan": True}])
def test_a_loading_that_the_baseline_never_saw_is_no_change_and_hides_none(trials, weather):
    assert {each.state for each in states(trials, Scenario(**weather), 20)} <= set(QUIET)
    assert named(trials.run(Scenario({"B1-C2": 0.4}, **weather), 12)) == ["B1-C2"]


@pytest.mark.parametrize("event", [Scenario(impact="B2"), Scenario(gust=2), Scenario(gust=15)])
def test_an_impact_or_a_gust_is_neither(trials, event):
    said = []
    for _ in trials.follow(event, 8):
        trials.simulation.scenario = HEALTHY
        said.append(trials.assess())
    assert {each.state for each in said} <= set(QUIET)
    assert (said[-1].state, any(each.sensor_faults for each in said)) == ("intact", False)


def test_a_storm_that_lasts_is_no_change(trials):
    assert {each.state for each in states(trials, Scenario(gust=15), 12)} <= set(QUIET)


def test_a_silent_gateway_leaves_its_region_unknown(trials):
    healthy = decisions(trials, HEALTHY)
    for said in (
        heard(trials, healthy, ["gc"]),
        heard(trials, [each for each in healthy if each[0] != "gc"]),
    ):
        assert (said.state, said.grade("C1-C2"), said.grade("A1-A2")) == ("unknown", "unknown", "intact")
        assert [(fault.gateway, fault.kind) for fault in said.sensor_faults] == [("gc", "silent")]


def test_damage_is_not_forgotten_when_all_fall_silent(trials, damaged):
    assert named(heard(trials, damaged, ["ga", "gb", "gc"])) == ["B1-C2"]


@pytest.mark.parametrize("liar", ["ga", "gb", "gc"])
@pytest.mark.parametrize("lie", [HEALTHY, Scenario({"A0-B1": 0.8})])
def test_one_gateway_that_contradicts_the_rest_neither_wins_nor_vetoes(trials, damaged, liar, lie):
    pairs = [
        (gateway, other.model_copy(update={"time_s": own.time_s}) if gateway == liar else own)
        for (gateway, own), (_, other) in zip(damaged, decisions(trials, lie), strict=True)
    ]
    said = heard(trials, pairs)
    assert named(said) == ["B1-C2"]
    assert liar not in said.findings[0].gateways


def test_one_gateway_alone_cannot_condemn_a_member(trials, damaged):
    pairs = [
        (gateway, lie.model_copy(update={"time_s": own.time_s}) if gateway == "ga" else own)
        for (gateway, own), (_, lie) in zip(decisions(trials, HEALTHY), damaged, strict=True)
    ]
    said = heard(trials, pairs)
    assert (said.state in ("changed", "unknown"), said.findings, said.grade("B1-C2")) == (True, (), "unknown")


def test_a_large_gauge_change_alone_is_a_change(trials):
    moved = {"gauges": {"strain": 1e-3, "sag": 0.0}}
    pairs = [
        (g, each.model_copy(update=moved) if g == "ga" else each) for g, each in decisions(trials, HEALTHY)
    ]
    said = heard(trials, pairs)
    assert (said.state, said.reasons, said.near[-1]) == ("changed", ("gauge strain has moved",), "strain")


def test_a_finding_does_not_hide_a_gauge_that_has_moved_elsewhere(trials, damaged):
    moved = {"gauges": {"strain": 1e-3, "sag": 0.0}}
    said = heard(trials, [(g, each.model_copy(update=moved) if g == "ga" else each) for g, each in damaged])
    assert (named(said), said.reasons, said.grade("A1-A2")) == (
        ["B1-C2"],
        ("gauge strain has moved",),
        "unknown",
    )


def test_order_and_repeats_change_nothing(trials, damaged):
    expected = heard(trials, damaged)

    @settings(max_examples=15)
    @given(st.permutations(damaged + damaged[::3]))
    def check(pairs):
        assert heard(trials, pairs) == expected

    check()


def test_another_models_evidence_is_not_mixed_in(tower_bundle, damaged):
    monitor = Monitor(tower_bundle)
    for gateway, decision in damaged:
        monitor.add(gateway, decision.model_copy(update={"model": "other"}), decision.time_s)
    assert (monitor.assess().state, monitor.explain("A1-A2").grade) == ("unknown", "unknown")


@pytest.mark.parametrize("scores", [b"\0\0", np.full(len(MEMBERS), np.nan, "<f2").tobytes()])
def test_scores_that_do_not_fit_are_refused(tower_bundle, scores):
    with pytest.raises(BadMessage):
        Monitor(tower_bundle).add("ga", Decision(model=tower_bundle.version, time_s=0, scores=scores), 0)


def test_whatever_well_formed_decisions_hold_the_verdict_is_valid_json(tower_bundle, damaged):
    number = st.floats(allow_nan=False, allow_infinity=False)
    halves = st.lists(st.floats(-6e4, 6e4), min_size=1, max_size=4)

    @st.composite
    def spoiled(draw):
        gateway, real = draw(st.sampled_from(damaged))
        packed = {
            name: np.resize(draw(halves), len(getattr(real, name)) // 2).astype("<f2").tobytes()
            for name in draw(st.sets(st.sampled_from(["scores", "shifts"])))
        }
        others = {
            "spread": st.floats(1e-30, 1e30),
            "temperature_c": st.none() | number,
            "energy": st.none() | number,
            "gauges": st.dictionaries(st.sampled_from(["strain", "sag", "other"]), number),
            "curvature": st.lists(st.none() | number, max_size=3).map(tuple),
        }
        return gateway, real.model_copy(update=packed | draw(st.fixed_dictionaries({}, optional=others)))

    @given(st.lists(spoiled(), max_size=8))
    def check(pairs):
        monitor = Monitor(tower_bundle)
        for gateway, each in pairs:
            monitor.add(gateway, each, each.time_s)
        for said in (monitor.assess(), monitor.explain("A1-A2")):
            assert type(said).model_validate_json(json.dumps(said.model_dump(), allow_nan=False)) == said

    check()


@pytest.mark.parametrize(
    ("dead", "strain", "state"),
    [
        ({"tga"}, 0, "intact"),
        ({"tga"}, 3e-4, "changed"),
        ({"tga", "tgb", "tgc"}, 0, "unknown"),
        ({"tga", "tgb", "tgc"}, 1e-3, "changed"),
    ],
)
def test_one_thermometer_stands_in_for_another_and_gauges_need_none(
    tower_bundle, trials, dead, strain, state
):
    site, monitor = tower_bundle.site, Monitor(tower_bundle)
    trials.simulation.scenario = Scenario(temperature_c=24)
    stages = {g.name: (Conditioner(site, g.name), Pipeline(tower_bundle, g.name)) for g in site.gateways}
    for _ in range(30):
        for gateway, (block,) in trials.simulation.step().items():
            conditioner, pipeline = stages[gateway]
            for window in conditioner.push(block):
                working = {n: v + strain * (n == "strain") for n, v in window.gauges.items() if n not in dead}
                monitor.add(gateway, pipeline.decide(replace(window, gauges=working)), window.start_s)
    assert monitor.assess().state == state


def test_damage_to_an_unwatched_member_is_not_put_down_to_a_watched_one(tmp_path):
    site = tower().model_copy(update={"watch": ("C1-C2", "A0-B1", "B2-B3")})
    trials = Trials(commissioned(site, FIELD, SEED, tmp_path), FIELD, SEED)
    said = trials.assess()
    assert (said.state, said.grade("C1-C2"), said.grade("C0-C1")) == ("intact", "intact", "unknown")
    for member in ("C0-C1", "A1-B2", "C1-C2"):
        assert named(trials.run(Scenario({member: 0.5}), 8)) == [member]


def test_noisy_sensors_raise_no_alarm_through_a_days_heat(tmp_path):
    noisy = tower().ambient.model_copy(update={"noise_ug_rthz": 1000})
    trials = Trials(
        commissioned(tower().model_copy(update={"ambient": noisy}), FIELD, SEED, tmp_path), FIELD, SEED
    )
    said = []
    for _ in trials.follow(Scenario(temperature_c=24), 130):
        said.append(trials.assess())
    assert {each.state for each in said} <= set(QUIET)
    assert np.mean([bool(each.candidates) for each in said]) < 0.05
