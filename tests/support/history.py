"""Stores filled with a made-up past, for tests of whatever reads one."""

from pathlib import Path

from fusion_center.store import Moment
from fusion_center.store.decisions import Arrival
from fusion_center.store.gateways import Track
from fusion_center.store.structures import Verdict
from shared.protocol.decision import Decision
from shared.protocol.messages import Delivery, encode
from shared.protocol.verdict import Assessment, Finding

WINDOW_S = 204.8
GATEWAYS = ("g1", "g2", "g3", "g4")
INTACT = Assessment(time_s=0, state="intact", label="healthy")


def damaged(member="105", grade="moderate", loss=0.5):
    finding = Finding(member=member, loss=loss, confidence=0.99, grade=grade)
    return Assessment(time_s=0, state="damaged", findings=(finding,), label=member)


def add_structure(
    db, name="dome", assessment=INTACT, gateways=GATEWAYS, bundle_path=Path("model"), model="m1"
):
    """As a running hub would leave it. It goes stale after a minute, unless `db.workers.beat("hub")`."""
    db.workers.join("hub")
    db.structures.register(name, bundle_path, model, True, WINDOW_S, "hub")
    db.gateways.save(Track(name, gateway, heard_s=db.now_s, model=model) for gateway in gateways)
    db.structures.assess([Verdict(name, assessment, db.now_s, db.now_s + 3 * WINDOW_S, ())])


def add_history(db, windows, name="dome", gateways=GATEWAYS, assessment=lambda n: INTACT, decision=None):
    """That many windows, ending now. `assessment(n)` and `decision(n)` give the nth. Returns their times."""
    decision = decision or (lambda n: Decision(model="m1", time_s=n * WINDOW_S, novelty=0.5))
    times = [db.now_s - (windows - n) * WINDOW_S for n in range(windows)]
    for first in range(0, windows, 5000):
        chunk = [(n, times[n], decision(n)) for n in range(first, min(first + 5000, windows))]
        db.assessments.add([(name, Moment(time_s, assessment(n))) for n, time_s, _ in chunk])
        arrivals = []
        for n, time_s, made in chunk:
            payload = encode(Delivery(epoch="e", seq=n, decision=made, age_s=WINDOW_S))
            rest = time_s, True, time_s + WINDOW_S, None, made.novelty, payload
            arrivals += [Arrival(name, gateway, "e", n, *rest) for gateway in gateways]
        db.decisions.add(arrivals)
    return times
