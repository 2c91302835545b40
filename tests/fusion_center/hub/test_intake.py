import random
import time

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_center.intake import inbox
from fusion_center.intake.inbox import Inbox, Letter
from fusion_center.intake.sorting import Intake
from shared.protocol.decision import Decision
from shared.protocol.messages import VERSION, Ack, Delivery, RawWindow, decode, encode
from tests.support.history import GATEWAYS, WINDOW_S

GOOD = encode(Delivery(epoch="e", seq=7, decision=Decision(model="m", time_s=1), age_s=1))


def acks(sent):
    return {
        (message.topic.split("/")[3], ack.epoch): ack.ranges
        for message in sent
        if message.topic.endswith("/ack") and (ack := decode(Ack, message.payload))
    }


def altered(letter, **fields):
    return letter._replace(payload=msgpack.packb(msgpack.unpackb(letter.payload) | fields))


def test_repeats_in_any_order_count_once_and_are_acknowledged_again(bench_at, store_at):
    bench = bench_at(store_at)
    letters = [
        bench.decision(g, seq=n, age_s=(20 - n) * WINDOW_S) for g in GATEWAYS for n in range(19, -1, -1)
    ]
    shuffled = random.Random(1).sample(letters * 3, 240)
    for start in range(0, 240, 30):
        bench.turn(shuffled[start : start + 30])
    assert (bench.stored, bench.state.assessment.state) == (80, "intact")
    bench.restart()
    assert acks(bench.turn(letters[:3] + letters[4:5])) == {("g1", "e"): ((15, 15), (17, 19))}
    assert bench.stored == 80
    bench.turn([bench.decision("g1", seq=0, epoch="reinstalled")])
    assert bench.stored == 81


def test_bad_messages_are_counted_and_hold_nothing_up(bench_at, store_at):
    bench = bench_at(store_at)
    topic = bench.decision("g1", seq=0).topic
    not_finite = {"model": "m", "time_s": float("nan")}
    letters = [
        Letter(topic, b""),
        Letter(topic, b"\xc1 not msgpack"),
        Letter("lamella/up/dome/g1/what", GOOD),
        altered(bench.decision("g1", seq=1), v=99),
        altered(bench.decision("g1", seq=2), decision=not_finite),
        bench.decision("g1", seq=3, sample=bytes(2**22)),
        bench.decision("g1", seq=4, scores=b"xx"),
        Letter(
            "lamella/up/dome/g1/window", encode(RawWindow(time_s=0, rate_hz=1, channels=(), samples=b"x"))
        ),
        bench.decision("g1", seq=5),
        bench.decision("g2", seq=2**63 - 1, model="\0", time_s=1e308, age_s=1e308, novelty=5e-324),
        bench.decision("g3", time_s=-1e308, replay=True),
        bench.status("g4", model="\0", clock_s=-1e308, certificate_expires_s=-1e308),
    ]
    assert acks(bench.turn(letters))["g1", "e"] == ((1, 5),)
    counts = {entry.reason: entry.messages for entry in bench.read(lambda db: db.set_aside.all())}
    assert (counts, bench.stored) == ({"malformed": 6, "unfit": 1, "unasked": 1}, 4)
    bench.turn(letters[-3:])
    assert bench.stored == 4


def test_strangers_are_not_acknowledged_and_share_one_row(bench):
    letters = [Letter(f"lamella/up/{s}/g{n}/decision", GOOD) for n in range(5, 55) for s in ("dome", f"s{n}")]
    assert acks(bench.turn(letters)) == {}
    assert [entry[:4] for entry in bench.read(lambda db: db.set_aside.all())] == [("", "", "stranger", 100)]
    assert bench.stored == 0


@given(st.binary(max_size=8), st.integers(0, len(GOOD)), st.integers(0, 3), st.text(max_size=30))
def test_any_payload_is_either_read_or_counted(junk, at, cut, topic):
    letters = [Letter("lamella/up/s/g/decision", GOOD[:at] + junk + GOOD[at + cut :]), Letter(topic, GOOD)]
    intake = Intake(letters, lambda *sender: sender == ("s", "g"), 0.0)
    assert len(intake.by_structure["s"]) + sum(entry.messages for entry, _ in intake.rejects.values()) == 2
    assert len(list(intake.acknowledgements())) <= 1


@pytest.mark.parametrize(("limit", "value"), [("MAX_MESSAGES", 5), ("MAX_HELD_BYTES", 55)])
def test_the_inbox_is_bounded(monkeypatch, limit, value):
    monkeypatch.setattr(inbox, limit, value)
    box = Inbox()
    for _ in range(2):
        for _ in range(9):
            box.put("t", bytes(10))
        assert len(box.take(100, 0)) == 5


def test_what_waited_through_a_suspension_is_left_to_be_sent_again(monkeypatch):
    box, later_s = Inbox(), time.time() + 3600
    box.put("t", GOOD)
    monkeypatch.setattr(inbox.time, "time", lambda: later_s)
    assert box.take(100, 0) == []


def test_a_bundle_that_cannot_be_read_makes_its_structure_unknown_and_loses_nothing(bench, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("fusion_center.monitoring.judge.Monitor", lambda bundle: bundle.read("absent.npz"))
        bench.restart()
        bench.windows(2, "severe")
        assert (bench.state.assessment.state, bench.stored) == ("unknown", 8)
        assert "fails its checksum" in bench.state.assessment.reasons[0]
        assert [alert.kind for alert in bench.alerts] == ["hub"]
    bench.turn(after_s=1.1 * WINDOW_S)
    assert bench.state.assessment.state == "damaged"
    assert [(alert.kind, alert.open) for alert in bench.alerts] == [("hub", False), ("damage", True)]


def test_a_decision_of_a_newer_format_is_kept_alerts_and_is_judged_after_an_upgrade(
    bench_at, store_at, monkeypatch
):
    bench = bench_at(store_at)
    bench.windows(1)
    bench.now_s += WINDOW_S
    assert acks(bench.turn([altered(bench.decision("g1", "severe"), v=99)])) == {("g1", "e"): ((2, 2),)}
    began_s = bench.now_s - WINDOW_S
    bench.windows(8)
    bench.restart()
    assert [(alert.kind, alert.open, "upgrade" in alert.text) for alert in bench.alerts] == [
        ("unjudged", True, True)
    ]

    def upgraded(kind, payload):
        return decode(kind, msgpack.packb(msgpack.unpackb(payload) | {"v": VERSION}))

    monkeypatch.setattr("fusion_center.intake.rereading.decode", upgraded)
    bench.restart()
    bench.turn(after_s=1)
    assert (bench.alerts[1].level, bench.alerts[1].since_s) == (
        "severe",
        pytest.approx(began_s, abs=WINDOW_S / 1.9),
    )
    assert (bench.read(lambda db: db.unread.structures()), bench.stored) == (set(), 37)
