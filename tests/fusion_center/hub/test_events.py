"""Events and modes, from a gateway's bulletins to the notices, the pages and the report."""

import numpy as np
import pytest
from fastapi.testclient import TestClient

from fusion_center.intake.inbox import Letter
from fusion_center.web.app import create_app
from fusion_center.web.settings import WebSettings
from lamella.workflows.report import report_period
from shared.protocol import topics
from shared.protocol.bulletins import (
    BULLETINS,
    ChannelPeak,
    EventReport,
    EventSamples,
    ModesReport,
    Receipt,
    ReportedMode,
)
from shared.protocol.decision import SensorFault
from shared.protocol.messages import decode, encode
from tests.support.history import WINDOW_S
from tests.support.hub import Echo, notices
from tests.support.pages import text_of, words
from tests.support.shaking import calm, ringing


class Patient(Echo):
    """Like the real monitor, it needs a few windows before it says intact."""

    def assess(self, silent=()):
        said = super().assess(silent)
        if said.state == "intact" and len(self.windows) < 3 * 4:
            return said.model_copy(update={"state": "unknown", "unknown": "all"})
        return said


@pytest.fixture
def bench(bench_at, monkeypatch, request):
    monkeypatch.setattr("fusion_center.monitoring.judge.Monitor", Patient)
    on_postgres = getattr(request, "param", None) == "postgresql"
    made = bench_at(request.getfixturevalue("postgres").empty_database()) if on_postgres else bench_at()
    made.windows(5)
    assert made.state.assessment.state == "intact"
    return made


def letter(bench, gateway, kind, ago_s, clock_s=0, **fields):
    bulletin = kind(ticket="t", start_s=bench.now_s - ago_s + clock_s, age_s=ago_s, **fields)
    (name,) = (name for name, each in BULLETINS.items() if each is kind)
    return Letter(topics.up(bench.name, gateway, name), encode(bulletin))


def shaken(bench, gateway="g1", m_s2=3.0, ago_s=0, clipped=False, duration_s=20, **fields):
    peaks = (ChannelPeak(channel=f"{gateway}.x", m_s2=m_s2, m_s=m_s2 / 20, clipped=clipped),)
    return letter(bench, gateway, EventReport, ago_s, duration_s=duration_s, peaks=peaks, **fields)


def modes(bench, *frequencies_hz, ago_s=600):
    shapes = b"\x7f\x00", b"\x00\x7f"
    found = [
        ReportedMode(frequency_hz=hz, frequency_std_hz=0.005, damping=0.02, shape=shape)
        for hz, shape in zip(frequencies_hz, shapes, strict=True)
    ]
    found.sort(key=lambda mode: mode.frequency_hz)
    return letter(bench, "g1", ModesReport, ago_s, duration_s=ago_s, modes=found, temperature_c=12)


def states(bench):
    return [moment.assessment.state for moment in bench.read(lambda db: db.assessments.page(bench.name))][
        ::-1
    ]


def test_a_strong_event_makes_it_unknown_at_once_and_one_notice_gives_the_answer(bench):
    bench.turn([modes(bench, 3.0, 5.0)])
    sent = bench.turn([shaken(bench, over=False, duration_s=2, m_s2=1)], after_s=1)
    assert [decode(Receipt, each.payload).tickets for each in sent if each.topic.endswith("g1/receipt")] == [
        ("t",)
    ]
    said = bench.state.assessment
    assert (said.state, said.unknown) == ("unknown", "all")
    assert said.answer_due_s == pytest.approx(bench.now_s + 3600, abs=3 * WINDOW_S)
    assert "an answer is expected by" in said.reasons[0]
    bench.turn(after_s=25)
    reports = [
        shaken(bench, ago_s=26),
        shaken(bench, "g2", 4.6, 25, clock_s=-9e5),
        shaken(bench, "g3", 0.1, 24),
    ]
    bench.turn(reports + reports)
    bench.now_s -= 26
    bench.restart()
    bench.windows(3)
    assert bench.state.assessment.state == "unknown"
    assert notices(bench) == ["strong event"]
    bench.windows(1)
    assert bench.state.assessment.state == "intact"
    bench.turn([modes(bench, 2.94, 5.0)])
    bench.turn([shaken(bench, "g4", ago_s=4 * WINDOW_S)])
    bench.windows(8)
    assert notices(bench) == ["strong event (answered)"]
    (alert,) = bench.alerts
    assert alert.open
    assert alert.subjects == ("g1", "g2", "g3")
    for told in ("4.6 m/s² (0.47 g, at g2.x)", "structure is intact", "3 to 2.94 Hz (-2.0% ± 0.5%)"):
        assert told in alert.text


def test_a_weak_event_is_recorded_and_changes_nothing_unless_it_clipped(bench):
    bench.turn([shaken(bench, m_s2=0.2)])
    assert (bench.state.assessment.state, bench.alerts) == ("intact", [])
    assert len(bench.read(lambda db: db.events.between(bench.name))) == 1
    bench.turn([shaken(bench, "g2", 0.2, clipped=True)])
    assert bench.state.assessment.state == "unknown"


def test_damage_from_before_stands_and_the_clipping_is_no_sensor_fault(bench):
    bench.windows(2, "moderate")
    bench.turn([shaken(bench, clipped=True)])
    said = bench.state.assessment
    assert (said.state, said.findings[0].member, said.grade("1")) == ("damaged", "105", "unknown")
    bench.windows(1, "moderate", faults=[SensorFault(channel="a.x", kind="clipped")])
    assert (bench.state.assessment.state, bench.state.assessment.sensor_faults) == ("damaged", ())
    bench.windows(9, "severe")
    assert "damaged: 105, severe" in next(each for each in bench.alerts if each.kind == "event").text


def test_an_event_that_is_heard_of_late_takes_back_the_intact_that_followed_it(bench):
    bench.windows(6)
    bench.turn([shaken(bench, ago_s=5.5 * WINDOW_S)])
    for _ in range(3):
        bench.turn(after_s=2)
    assert states(bench)[-7:] == ["intact", *["unknown"] * 3, *["intact"] * 3]


def test_an_aftershock_and_an_overdue_answer_are_each_told_once(bench):
    bench.turn([shaken(bench)])
    bench.windows(2)
    bench.turn([shaken(bench, m_s2=1)])
    bench.windows(25, "unknown")
    assert notices(bench) == ["strong event", *["strong event (escalated)"] * 2]
    assert "overdue" in bench.alerts[0].text
    assert bench.state.assessment.answer_due_s is None
    bench.windows(1)
    assert notices(bench) == ["strong event (answered)"]


@pytest.mark.parametrize("bench", ["sqlite", "postgresql"], indirect=True)
def test_pages_api_and_report_tell_of_an_event_and_follow_modes_that_cross(bench, tmp_path):
    for one, other in ((3.0, 3.1), (3.04, 3.06), (3.08, 3.02)):
        bench.windows(3)
        bench.turn([modes(bench, one, other)])
    rows = ringing(calm(50), 20, 3).T.astype("<f4")
    own = {
        "duration_s": 20,
        "lead_s": 20,
        "rate_hz": 20,
        "channels": ("g1.x", "<b>"),
        "samples": rows.tobytes(),
    }
    bench.turn([shaken(bench), letter(bench, "g1", EventSamples, 0, **own)])
    bench.windows(4)
    bench.turn([modes(bench, 3.05, 3.0)])
    client = TestClient(create_app(bench.store, WebSettings()), "http://localhost")

    (event,) = client.get("/api/structures/dome/events").json()["items"]
    assert (event["peak_m_s2"], event["strong"], event["answer"]["state"]) == (3, True, "intact")
    hours = client.get("/api/structures/dome/gateways/g1/modes").json()["items"][::-1]
    assert [m["frequency_hz"] for h in hours for m in h["modes"] if m["number"] == 1] == [3, 3.04, 3.08, 3.05]
    lines = client.get(
        f"/api/structures/dome/gateways/g1/event.csv?time_s={event['start_s']}"
    ).text.splitlines()
    assert np.array_equal(np.loadtxt(lines[1:], delimiter=",")[:, 1:].astype("f4"), rows.T)

    assert "3 m/s² at g1.x" in text_of(client, "/structures/dome/events")
    assert "3.080 3.050" in text_of(client, f"/structures/dome/event?time_s={event['start_s'] + 5}")
    assert "against temperature" in text_of(client, "/structures/dome/modes")
    for wrong in ("event?time_s=5", f"event?time_s={event['start_s']}&gateway=g2", "modes?gateway=g9"):
        assert client.get(f"/structures/dome/{wrong}").status_code == 404
    report = words(report_period(bench.store, tmp_path / "report.html").read_text())
    assert "The strong event at" in report
    assert "Modes, at gateway g1" in report
