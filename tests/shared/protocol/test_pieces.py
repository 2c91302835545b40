import queue
import random
from collections import deque

import pytest

from benchmarks.proxy import Proxy
from shared.protocol import pieces, topics
from shared.protocol.link import Broker, Link
from shared.protocol.messages import Piece, encode
from shared.protocol.pieces import Pieces

UP, DOWN = topics.up("roof", "g", "window"), topics.down("roof", "g", "command")


class Wire:
    """A gateway and a hub on a line of 50 kbit/s, in pretended time."""

    def __init__(self, loss=0.0, seed=0):
        self.queue, self.now_s, self.bytes, self.whole = deque(), 0.0, 0, []
        self.loss, self._random = loss, random.Random(seed)
        self.ends = {"up": Pieces(self.publish), "down": Pieces(self.publish)}

    def publish(self, topic, payload):
        self.bytes += len(payload)
        if self._random.random() >= self.loss:
            self.queue.append((topic, payload))
        return True

    def run(self, until_s):
        while self.now_s < until_s:
            self.now_s += len(self.queue[0][1]) / 6250 if self.queue else 1
            if self.queue:
                topic, payload = self.queue.popleft()
                if whole := self.ends[topic.split("/")[1]].hear(topic, payload, self.now_s):
                    self.whole.append(whole)
            for end in self.ends.values():
                end.remind(self.now_s)


@pytest.mark.parametrize(("loss", "seed"), [(0, 0), (0.2, 1), (0.2, 2)])
def test_messages_cross_both_ways_through_losses_at_little_cost(loss, seed):
    wire = Wire(loss, seed)
    messages = [(topic, random.Random(n).randbytes(150_000)) for n, topic in enumerate([UP, DOWN, UP])]
    for topic, payload in messages * 2:
        assert wire.ends["down" if topic == UP else "up"].send(topic, payload, 0)
    wire.run(2000 if loss else 80)
    assert set(wire.whole) == set(messages)
    assert wire.bytes < 450_000 * (2.2 if loss else 1.06)


def test_a_sender_that_starts_again_goes_on_where_it_stopped():
    wire, payload = Wire(), random.Random(0).randbytes(200_000)
    wire.ends["up"].send(DOWN, payload, 0)
    wire.run(25)
    wire.queue.clear()
    wire.ends["up"] = Pieces(wire.publish)
    wire.ends["up"].send(DOWN, payload, wire.now_s)
    wire.run(40)
    assert wire.whole == [(DOWN, payload)]


def test_a_peer_that_knows_no_pieces_gets_the_message_whole():
    wire = Wire()
    wire.ends["up"].send(DOWN, bytes(100_000), 0)
    for now_s in range(20):
        wire.ends["up"].remind(now_s)
    assert [message for message in wire.queue if message[0] == DOWN] == [(DOWN, bytes(100_000))]
    assert not wire.ends["up"].is_busy(DOWN)


def test_what_is_held_is_bounded_and_what_is_corrupt_is_dropped(monkeypatch):
    monkeypatch.setattr(pieces, "MAX_HELD_BYTES", 100_000)
    end, topic = Pieces(lambda *_: True), topics.beside(UP, "piece")
    assert [end.send(DOWN, bytes([n]) * 40_000, 0) for n in range(3)] == [True, True, False]
    assert end.hear(topic, b"\xc1", 0) is None
    assert end.hear(topic, encode(Piece(kind="window", digest=b"no", turn=1, size=2, data=b"ab")), 0) is None


def test_a_message_that_outlasts_the_keep_alive_crosses_50_kbit_s_both_ways(mosquitto):
    heard, payload = queue.Queue(), random.Random(0).randbytes(40_000)

    def link(url, name, topic, keepalive_s):
        broker = Broker(url=url, keepalive_s=keepalive_s)
        return Link(broker, name, [topics.beside(topic, "+")], lambda *message: heard.put(message))

    with (
        Proxy(mosquitto.port, bits_s=50_000) as proxy,
        link(proxy.url, "gateway", DOWN, 2) as gateway,
        link(mosquitto.url, "hub", UP, 30) as hub,
    ):
        assert gateway.wait(30)
        assert hub.wait(30)
        assert hub.publish(DOWN, payload)
        assert gateway.publish(UP, payload)
        assert {heard.get(timeout=90), heard.get(timeout=90)} == {(UP, payload), (DOWN, payload)}
