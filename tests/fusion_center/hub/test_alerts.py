import json

import pytest

from fusion_center.alerts.episodes import Tracer
from fusion_center.intake.timeline import Slots
from fusion_center.store.assessments import Judged
from shared.protocol.decision import SensorFault
from shared.protocol.verdict import Assessment
from shared.site import Alerting
from tests.support.history import GATEWAYS, INTACT, damaged
from tests.support.hub import bare_bundle, notices

DEAD = (SensorFault(channel="a1.z", kind="dead"),)


def test_damage_is_one_alert_that_escalates_and_survives_restarts(bench_at, store_at):
    bench = bench_at(store_at)
    for says in ("intact", "changed", "minor", "intact", "changed", "minor", "severe", "moderate", "severe"):
        bench.windows(1, says)
        bench.restart()
    assert [(a.kind, a.level, a.subjects, a.ended_s) for a in bench.alerts] == [
        ("damage", "severe", ("105",), None)
    ]
    assert notices(bench) == ["change or damage", "minor damage (escalated)", "severe damage (escalated)"]


def test_damage_ends_only_after_an_hour_seen_intact(bench):
    bench.windows(1, "minor")
    bench.windows(40, "no verdict")
    bench.windows(16)
    assert bench.alerts[0].ended_s is None
    bench.windows(4)
    assert bench.alerts[0].ended_s
    assert bench.alerts[0].open  # nobody has acknowledged it
    bench.windows(1, "minor")
    assert [alert.kind for alert in bench.alerts] == ["damage", "unknown", "damage"]


@pytest.mark.parametrize(
    ("cause", "words"),
    [("recovery", None), ("baseline", "newer than this alert"), ("blindness", "cannot check 105")],
)
def test_acknowledged_damage_closes_only_if_it_is_seen_to_be_gone(
    bench_at, store_at, monkeypatch, cause, words
):
    bench = bench_at(store_at)
    bench.windows(1, "severe")
    with bench.store.write() as db:
        db.alerts.acknowledge(1, "Will repair.")
    if cause == "baseline":
        bench.bundle = bare_bundle(bench.bundle.path, content=b"learned on the damaged structure")
    if cause == "blindness":
        monkeypatch.setattr("tests.support.hub.INTACT", INTACT.model_copy(update={"unknown": ("105",)}))
    bench.windows(22)
    (alert,) = bench.alerts
    assert alert.ended_s
    assert (alert.open, alert.acknowledged_s is None) == (bool(words), bool(words))
    assert alert.text.startswith("Member 105: severe")
    assert (words or "08:05 UTC.") in alert.text
    with bench.store.write() as db:
        assert not db.alerts.acknowledge(1, "Repaired.").open


def test_a_hub_that_has_stopped_leaves_the_state_unknown(bench_at, store_at):
    bench = bench_at(store_at)
    bench.windows(1)
    with bench.store.write() as db:
        db.workers.beat("hub", stopped=True)
    assert (bench.state.assessment.state, bench.state.last_known.state) == ("unknown", "intact")


def test_a_site_that_loses_its_network_is_one_alert(bench):
    for gateway in GATEWAYS:
        bench.turn([bench.decision(gateway)], after_s=40)
    for _ in range(150):
        bench.turn(after_s=40)
    assert [(alert.kind, alert.subjects) for alert in bench.alerts] == [("silence", GATEWAYS)]
    bench.windows(8)
    assert notices(bench) == ["silent gateway", "silent gateway (ended)"]


def test_a_hub_that_was_down_blames_no_gateway(bench):
    bench.windows(2)
    bench.now_s += 86400
    bench.restart()
    bench.windows(3)
    assert bench.alerts == []


def test_a_relapse_is_news_while_another_gateway_stays_silent(bench):
    bench.windows(1)
    for count, gateways in ((6, GATEWAYS[2:]), (8, GATEWAYS[1:]), (6, GATEWAYS[2:])):
        bench.windows(count, gateways=gateways)
    assert notices(bench) == ["silent gateway", "silent gateway (escalated)"]


def test_one_faulty_window_is_no_alert_and_a_flickering_fault_is_one(bench):
    bench.windows(1, faults=DEAD)
    bench.windows(5)
    assert bench.alerts == []
    for _ in range(10):
        bench.windows(1, gateways=GATEWAYS[:1], faults=DEAD)
        bench.turn([bench.decision(gateway) for gateway in GATEWAYS[1:]])
        bench.windows(1)
    assert [(alert.subjects, alert.text) for alert in bench.alerts] == [
        (("g1/a1.z",), "Sensor fault: g1/a1.z (dead).")
    ]
    assert notices(bench) == ["sensor fault"]


def test_a_gateway_that_never_comes_leaves_a_long_unknown(bench):
    bench.windows(35, gateways=GATEWAYS[1:])
    assert bench.alerts == []
    bench.windows(2, gateways=GATEWAYS[1:])
    assert [alert.kind for alert in bench.alerts] == ["unknown"]


def test_a_replays_date_and_gaps_are_no_time_spent_unknown(bench):
    for time_s in (1.7e9, 1.7e9 + 30 * 86400):
        bench.turn([bench.decision(g, "no verdict", 0.0, replay=True, time_s=time_s) for g in GATEWAYS], 1)
    assert bench.alerts == []


def test_an_alerts_text_follows_its_estimate_without_a_notice(bench):
    bench.turn([bench.status("g1", certificate_expires_s=bench.now_s + 20 * 86400)])
    bench.turn(after_s=300)
    bench.turn(after_s=5 * 86400)
    assert "g1 (15 days left)" in bench.alerts[0].text
    assert notices(bench).count("certificate near expiry") == 1
    assert len(bench.read(lambda db: db.alerts.events(1))) == 1


def test_certificates_near_expiry(bench_at):
    bench = bench_at(certificate_expires_s=1.8e9 + 10 * 86400)
    days = {"g1": 20, "g2": 200}
    bench.turn([bench.status(g, certificate_expires_s=bench.now_s + days[g] * 86400) for g in days])
    bench.windows(1)
    assert [(alert.kind, alert.subjects) for alert in bench.alerts] == [("certificate", ("the hub", "g1"))]


@pytest.mark.parametrize(
    ("assessment", "level", "subjects"),
    [
        (Assessment(time_s=0, state="damaged", label="loose bolt"), "changed", ("loose bolt",)),
        (damaged(grade="unknown"), "changed", ("105",)),
    ],
)
def test_damage_without_a_grade_is_still_a_concern(assessment, level, subjects):
    tracer = Tracer("damage", Slots(200), Alerting())
    tracer.see(Judged(0, assessment))
    assert (tracer.running.level, tracer.running.subjects) == (level, subjects)


def test_the_published_state_expires_with_its_evidence(bench):
    sent = bench.turn([bench.decision(gateway, "moderate") for gateway in GATEWAYS])[-1]
    state = json.loads(sent.payload)
    assert (sent.topic, sent.retain) == ("lamella/state/dome", True)
    assert (state["state"], state["findings"][0]["member"]) == ("damaged", "105")
    assert (state["valid_until_s"], state["valid_until"]) == (1.8e9 + 522, "2027-01-15T08:08:42+00:00")
