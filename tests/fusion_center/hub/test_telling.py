"""Whatever was measured is told, and an acknowledgement covers only that."""

from typing import ClassVar

import pytest

from benchmarks.telling import audit, histories
from shared.protocol.verdict import AddedLoad, Assessment, Coverage, Finding
from shared.site import Alerting
from tests.support.history import GATEWAYS, WINDOW_S
from tests.support.hub import bare_bundle, notices


class Reader:
    """Stands in for the monitor, and gives the losses and the snow that the newest decision has as gauges."""

    MEMORY = 8
    young: ClassVar = {}  # what one says, by its model, until its memory is full

    def __init__(self, bundle):
        self.version, self.decisions = bundle.version, []

    def add(self, gateway, decision, time_s):
        assert decision.model == self.version
        self.decisions.append(decision)

    def assess(self, silent=()):
        if len(self.decisions) < self.MEMORY * len(GATEWAYS) and self.version in self.young:
            return self.young[self.version]
        losses = dict(self.decisions[-1].gauges) if self.decisions else {}
        snow = losses.pop("snow", None)
        findings = [
            Finding(
                member=name, loss=loss, confidence=1, grade=audit.GRADES[1 + (loss >= 0.3) + (loss >= 0.6)]
            )
            for name, loss in losses.items()
        ]
        return Assessment(
            time_s=0,
            state="damaged" if findings else "unknown" if silent else "intact",
            findings=findings,
            unknown="all" if silent else (),
            added_load=snow and AddedLoad(tonnes=snow, kg_m2=snow),
        )


@pytest.fixture
def echo(monkeypatch):
    monkeypatch.setattr("fusion_center.monitoring.judge.Monitor", Reader)
    monkeypatch.setattr(Reader, "young", {})


def acknowledge(bench):
    with bench.store.write() as db:
        db.alerts.acknowledge(1)
    notices(bench)


def backlog(bench, windows, gateways=GATEWAYS, **fields):
    """The gauges of each window come newest first, a few at a time, after the last has been made."""
    start_s = bench.now_s
    bench.now_s += len(windows) * WINDOW_S
    for last in range(len(windows), 0, -30):
        bench.turn(
            [
                bench.decision(
                    g,
                    age_s=bench.now_s - start_s - n * WINDOW_S,
                    seq=n,
                    epoch="late",
                    gauges=windows[n],
                    **fields,
                )
                for n in range(max(last - 30, 0), last)
                for g in gateways
            ],
            after_s=0.1,
        )
    return start_s


def settle(bench):
    bench.turn(after_s=2)
    while bench.fleet.due:
        bench.turn()


def test_seeded_histories_tell_all_and_agree(tmp_path):
    found = histories.run(range(4), tmp_path)
    assert {fault: found[fault] for fault in audit.FAULTS} == dict.fromkeys(audit.FAULTS, 0)
    assert min(found["damage alerts"], found["rises of a grade"], found["notes"]) >= 4


@pytest.mark.parametrize(
    ("then", "is_news"),
    [
        ([{"a": 0.61}] * 3 + [{"a": 0.61, "b": 0.1}], True),  # b is back after a repair
        ([{}] * 3 + [{"b": 0.1}], True),
        ([{"a": 0.61, "b": 0.7}], True),  # as bad as the other
        ([{"a": 0.61 + n * 0.03, "b": 0.1} for n in range(5)], True),  # it creeps within its grade
        ([{"a": 0.35, "b": 0.1}] * 3 + [{"a": 0.61, "b": 0.1}], True),  # propped, and the prop gave way
        ([{"a": 0.59, "b": 0.1}] * 19 + [{"a": 0.61, "b": 0.1}], True),
        ([{"a": loss, "b": 0.1} for loss in (0.59, 0.58, 0.59, 0.57, 0.62, 0.59, 0.68)], False),
        ([{}, {"a": 0.61, "b": 0.1}], False),
    ],
)
def test_what_is_news_after_an_acknowledgement(bench, then, is_news):
    bench.windows(1, gauges={"a": 0.61, "b": 0.1})
    acknowledge(bench)
    for gauges in then:
        assert notices(bench) == []
        bench.windows(1, gauges=gauges)
    (alert,) = bench.alerts
    assert (len(notices(bench)), alert.acknowledged_s is None) == (is_news, is_news)
    assert all(
        f"{loss:.0%} of its stiffness lost (100% confidence)" in alert.text for loss in then[-1].values()
    )


def test_damage_is_sent_again_at_the_sites_interval_until_it_is_acknowledged(bench_at):
    bench = bench_at(alerting={"dome": Alerting(remind_hours=4.5 * WINDOW_S / 3600)})
    bench.windows(12, gauges={"a": 0.7})
    assert notices(bench) == ["severe damage"] + ["severe damage (not yet acknowledged)"] * 2
    acknowledge(bench)
    bench.windows(6, gauges={"a": 0.7})
    assert notices(bench) == []


def test_added_load_alerts_from_the_sites_level_and_again_as_it_grows(bench_at):
    bench = bench_at(alerting={"dome": Alerting(added_load_kg_m2=40)})
    told = []
    for snow in (39, 41, 48, 52):
        bench.windows(1, gauges={"snow": snow})
        told.append(notices(bench))
    assert told == [[], ["added load"], [], ["added load (escalated)"]]
    assert "52 kg/m²" in bench.alerts[0].text


@pytest.mark.parametrize("gauges", [{"a": 0.7}, {"snow": 60}])
def test_what_passed_in_an_outage_is_told_once_with_its_time_across_a_restart(bench_at, store_at, gauges):
    bench = bench_at(store_at)
    bench.windows(1)
    start_s = backlog(bench, [{}] * 70 + [gauges] * 18 + [{}] * 50)
    bench.turn(after_s=2)  # it has begun to look back
    assert bench.alerts == []
    bench.restart()
    settle(bench)
    (alert,) = bench.alerts
    assert alert.since_s == pytest.approx(start_s + 70 * WINDOW_S, abs=0.51 * WINDOW_S)
    assert "from 2027-01-15 12:04 UTC to 2027-01-15 13:05 UTC" in alert.text
    assert (alert.open, alert.ended_s is None, len(notices(bench))) == (True, False, 1)
    assert (
        bench.state.assessment.state,
        len(bench.read(lambda db: db.assessments.page("dome", limit=999))),
    ) == ("intact", 139)


@pytest.mark.parametrize("age_s", [9e4, None])
def test_damage_is_told_though_the_sensors_died_before_the_link_came_back(bench, age_s):
    bench.turn(
        [bench.decision(g, age_s=age_s, time_s=bench.now_s - 9e4, gauges={"a": 0.7}) for g in GATEWAYS]
    )
    assert notices(bench) == ["severe damage"]


def test_a_replay_that_was_queued_while_the_hub_was_down_is_judged_whole(bench):
    for n in range(40)[::-1]:
        gauges = {"a": 0.7} if n in (5, 6) else {}
        bench.turn(
            [
                bench.decision(g, age_s=9e4 - n, seq=n, replay=True, time_s=n * WINDOW_S, gauges=gauges)
                for g in GATEWAYS
            ]
        )
    settle(bench)
    assert [(alert.level, alert.since_s) for alert in bench.alerts] == [("severe", 5 * WINDOW_S)]


def test_a_backlog_made_before_a_roll_out_is_judged_by_the_revision_that_made_it(bench):
    old = bench.bundle.version
    bench.windows(1)
    bench.bundle = bare_bundle(bench.bundle.path, content=b"grown")
    backlog(bench, [{}] * 3 + [{"a": 0.7}] * 3 + [{}] * 30, model=old)
    settle(bench)
    assert notices(bench) == ["severe damage"]
    bench.windows(1, gateways=GATEWAYS[:2], model=old, gauges={"b": 0.1})
    bench.turn([bench.decision(gateway, gauges={"c": 0.4}) for gateway in GATEWAYS[2:]])
    assert [finding.member for finding in bench.state.assessment.findings] == ["c", "b"]


@pytest.mark.parametrize(
    "young",
    [
        Assessment(time_s=0, state="unknown", unknown="all"),
        Assessment(time_s=0, state="intact", coverage=Coverage(loss=0.5)),
    ],
)
def test_a_finding_outlasts_a_roll_out_until_the_new_model_could_have_seen_it(bench, young):
    bench.windows(1, gauges={"a": 0.2})
    bench.bundle = bare_bundle(bench.bundle.path, content=b"grown")
    Reader.young[bench.bundle.version] = young
    for _ in range(Reader.MEMORY - 1):
        bench.windows(1)
        bench.restart()
        assert bench.state.assessment.grade("a") == "minor"
    bench.windows(18)
    assert (bench.state.assessment.state, "newer than this alert" in bench.alerts[0].text) == ("intact", True)


def test_a_verdict_of_a_model_that_is_gone_is_not_judged_away(bench):
    bench.windows(1)
    bench.windows(3, gateways=GATEWAYS[1:], gauges={"a": 0.7})
    bench.bundle.file("note.json").unlink()
    bench.bundle = bare_bundle(bench.bundle.path, content=b"new")
    bench.turn([bench.decision("g1", age_s=n * WINDOW_S) for n in (1, 2, 3)])
    settle(bench)
    assert bench.read(lambda db: db.assessments.worst("dome"))[0].windows == 3


def test_an_alert_that_later_evidence_does_not_bear_out_is_withdrawn_and_keeps_its_notes(bench):
    bench.windows(1, gateways=GATEWAYS[:1], gauges={"a": 0.7})
    with bench.store.write() as db:
        db.alerts.add_note(1, "On my way.", "ana")
    bench.turn([bench.decision("g2", time_s=bench.now_s - WINDOW_S + 1)])
    settle(bench)
    assert notices(bench) == ["severe damage", "severe damage (withdrawn)"]
    assert (bench.alerts[0].open, bench.alerts[0].note) == (True, "On my way.")


def test_gateways_out_of_step_have_each_window_judged_once_and_none_late(bench, monkeypatch):
    def staggered(windows):
        for gateway in GATEWAYS * windows:
            bench.turn([bench.decision(gateway)], after_s=WINDOW_S / len(GATEWAYS))

    staggered(2)
    judged, assess = [], Reader.assess
    monkeypatch.setattr(Reader, "assess", lambda *args: judged.append(1) or assess(*args))
    staggered(5)
    assert (len(judged), bench.state.assessment.state) == (5, "intact")
