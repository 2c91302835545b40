import os
import random

import pytest

from edge_node.delivery.outbox import Outbox
from edge_node.delivery.uplink import MAX_IN_FLIGHT, Uplink
from shared.protocol.decision import Decision
from shared.protocol.messages import Ack, Delivery, decode


class Line:
    """An outbox and its uplink, with the far end in the test's hands."""

    def __init__(self, folder):
        self.outbox, self.sent = Outbox(folder, 10_000), []
        self.uplink = Uplink(self.outbox, lambda data: not self.sent.append(decode(Delivery, data).seq))

    def make(self, count):
        for _ in range(count):
            self.outbox.add(Decision(model="m", time_s=0))

    def send(self, now_s, new=0):
        before = len(self.sent)
        self.uplink.send(now_s, new)
        return self.sent[before:]

    def ack(self, seqs, now_s):
        self.uplink.acknowledge(Ack(epoch=self.outbox.epoch, ranges=[(seq, seq) for seq in seqs]), now_s)


@pytest.fixture
def line(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return Line(tmp_path)


def test_a_backlog_goes_newest_first_once_each_in_few_round_trips(line):
    line.make(1000)
    for _ in range(13):
        batch = line.send(0.0)
        assert len(batch) <= MAX_IN_FLIGHT
        line.ack(batch, 0.0)
    assert line.sent == list(range(999, -1, -1))
    assert line.outbox.backlog == 0


def test_a_new_decision_does_not_wait_for_a_backlog(line):
    line.make(600)
    for _ in range(7):
        line.ack(line.send(0.0), 0.0)
    line.send(0.0)
    line.make(1)
    assert line.send(0.0, new=1) == [600]


def test_a_dead_hub_costs_little_and_a_revived_one_gets_everything(line):
    line.make(500)
    for now_s in range(3600):
        line.send(now_s)
    assert len(line.sent) < 130
    for now_s in range(3600, 3660):
        line.ack(line.send(now_s), now_s)
    assert line.outbox.backlog == 0


def test_a_slow_link_is_not_flooded(line):
    """Two decisions a second get through, each answered 3 s later."""
    line.make(200)
    free_s, answers, queued_s = 0.0, [], 0.0
    for now_s in (tick / 4 for tick in range(1200)):
        line.ack([seq for at_s, seq in answers if at_s == now_s], now_s)
        for seq in line.send(now_s):
            free_s = max(free_s, now_s) + 0.5
            answers.append((free_s + 3, seq))
        queued_s = max(queued_s, free_s - now_s)
    assert line.outbox.backlog == 0
    assert len(line.sent) < 210
    assert queued_s < 5


@pytest.mark.parametrize("seed", range(3))
def test_everything_crosses_a_lossy_link(line, seed):
    rng, stored = random.Random(seed), set()
    line.make(200)
    for now_s in range(3000):
        arrived = [seq for seq in line.send(now_s) if rng.random() > 0.3]
        stored.update(arrived)
        line.ack([seq for seq in arrived if rng.random() > 0.3], now_s)
    assert (stored, line.outbox.backlog) == (set(range(200)), 0)
