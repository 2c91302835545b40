"""The queries behind a member's chart, and a report's record, against every window read one by one."""

import math
import random

import pytest

from fusion_center.store import Moment
from fusion_center.store.periods import Period, Periods
from fusion_center.web.record import NO_DATA, PeriodRecord
from shared.protocol.verdict import Assessment, Finding
from tests.support.history import INTACT, WINDOW_S, add_history, add_structure

GRADES = ("minor", "moderate", "severe")


def drawn(rng):
    findings = [
        Finding(member=name, grade=rng.choice(GRADES), loss=rng.random(), confidence=1)
        for name in "abc"
        if rng.random() < 0.1
    ]
    quiet = rng.choice([INTACT, INTACT, Assessment(time_s=0, state="unknown", unknown="all")])
    return Assessment(time_s=0, state="damaged", findings=findings) if findings else quiet


def worst_of(findings):
    return max(GRADES.index(each.grade) for each in findings), max(each.loss for each in findings)


def test_a_members_peaks_and_the_record_miss_no_window(store):
    rng = random.Random(0)
    history = [drawn(rng) for _ in range(300)]
    with store.write() as db:
        add_structure(db)
        times_s = add_history(db, 300, gateways=["g1"], assessment=history.__getitem__)
    with store.read() as db:
        queries = Periods(db.connection, db.now_s)
        for first, last in ((0, 299), (100, 160), (37, 250)):
            period = Period(times_s[first], times_s[last])
            delivered_s = {"g1": queries.delivered_s("dome", "g1", period)}
            record = PeriodRecord.of(queries.moments("dome", period), delivered_s, period, WINDOW_S)
            for name in "abc":
                true = worst_of(
                    [f for said in history[first:last] for f in said.findings if f.member == name]
                )
                assert worst_of([finding for _, finding in queries.peaks("dome", name, period, 7)]) == true
                assert worst_of([record.parts[name].finding]) == true
        assert queries.peaks("dome", "a", Period(0, 1), 7) == []
        assert queries.received_s("dome", times_s[5]) == pytest.approx(times_s[6])
        assert queries.received_s("dome", db.now_s) == math.inf
        assert queries.since_s("dome", 0, 5) == times_s[0]


@pytest.mark.parametrize("seed", range(20))
def test_a_record_counts_as_known_just_the_windows_that_were(seed):
    rng = random.Random(seed)
    slots = {0, 199}.union(*(range(at := rng.randrange(170), at + rng.randint(1, 30)) for _ in range(6)))
    moments, late_s = (
        [Moment(n * WINDOW_S, drawn(rng)) for n in sorted(slots)],
        rng.uniform(-0.45, 0.45) * WINDOW_S,
    )
    delivered_s = {"g1": [moment.time_s + late_s for moment in moments]}  # gateways keep to no grid
    record = PeriodRecord.of(moments, delivered_s, Period(0, 200 * WINDOW_S), WINDOW_S)
    silences = [span for span in record.spans if span.state == NO_DATA]
    assert len(silences) == sum(n + 1 not in slots for n in slots) - 1
    assert record.seconds[NO_DATA] == pytest.approx((200 - len(slots)) * WINDOW_S)
    known = sum(moment.assessment.state != "unknown" for moment in moments) / 200
    assert record.known == pytest.approx(known, abs=len(silences) / 400)
    assert not record.seconds["not assessed"]


def test_findings_too_long_for_the_index_are_read_from_their_assessment(store):
    names = [random.Random(number).randbytes(20).hex() for number in range(80)]
    findings = tuple(Finding(member=name, loss=0.5, confidence=0.9, grade="moderate") for name in names)
    with store.write() as db:
        db.assessments.add([("dome", Moment(5.0, Assessment(time_s=5, state="damaged", findings=findings)))])
        assert list(db.assessments.findings("dome", member=names[7])) == [(5, names[7], "moderate", 0.5)]
