import logging
import os
import queue
import signal

import pytest

from benchmarks.proxy import Proxy
from deploy.processes import free_port
from shared.errors import InputError
from shared.protocol import link as link_module
from shared.protocol.link import Broker, Link
from tests.support.waiting import until


def listener(url, topic, **options):
    heard = queue.Queue()
    broker = Broker(url=url, keepalive_s=options.pop("keepalive_s", 30))
    return Link(broker, "listener", [topic], lambda _, payload: heard.put(payload), **options), heard


@pytest.mark.parametrize(
    ("url", "host", "port"),
    [
        ("mqtt://localhost", "localhost", 1883),
        ("MQTT://127.0.0.1:1/", "127.0.0.1", 1),
        ("mqtt://[::1]:5", "::1", 5),
        ("mqtts://hub.example", "hub.example", 8883),
    ],
)
def test_a_url_gives_host_and_port(url, host, port):
    assert (Broker.at(url).host, Broker.at(url).port) == (host, port)


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        ("mqtt://hub.example", "use mqtts://hub.example"),
        ("mqtt://0.0.0.0", "use mqtts://"),
        ("mqtt://localhost.example", "use mqtts://"),
        ("mqtts://me:secret@hub.example", "give cert and key"),
        *(
            (url, "is no broker")
            for url in ["", "localhost:1883", "http://localhost", "mqtts://", "mqtts://a..b"]
        ),
        *((f"mqtt://localhost{end}", "is no broker") for end in [":0", ":99999", ":x", "/topic"]),
    ],
)
def test_an_unsafe_or_malformed_url_is_refused(url, remedy):
    with pytest.raises(InputError, match=remedy) as refusal:
        Broker.at(url)
    assert "secret" not in str(refusal.value)


def test_certificates_are_never_silently_unused(tmp_path):
    with pytest.raises(InputError, match="mqtts://"):
        Broker.at("mqtt://localhost", ca=tmp_path / "ca.pem")
    with pytest.raises(InputError, match=r"ca\.pem"):
        Link(Broker.at("mqtts://localhost", ca=tmp_path / "ca.pem"), "g")


def test_it_resubscribes_after_a_broker_is_killed_and_keeps_nothing_meanwhile(broker):
    link, heard = listener(broker.url, "a")
    with link:
        assert link.wait(30)
        link.subscribe("b")
        broker.kill()
        until(lambda: not link.connected)
        assert not link.publish("a", b"stale")
        assert broker.url in until(lambda: link.problem)
        broker.start()
        assert link.wait(30)
        assert link.publish("b", b"fresh")
        assert heard.get(timeout=30) == b"fresh"
        assert link.problem is None


def test_an_outage_is_one_warning(caplog):
    with Link(Broker(url=f"mqtt://127.0.0.1:{free_port()}"), "g") as link:
        assert not link.wait(0.5)
        until(lambda: caplog.records)
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert "refused" in caplog.text


def test_failing_callbacks_do_not_stop_it(any_broker):
    heard = queue.Queue()
    on_message = lambda _, payload: heard.put(1 / int(payload))  # noqa: E731
    with Link(Broker(url=any_broker.url), "g", ["a"], on_message, lambda: 1 / 0) as link:
        assert link.wait(30)
        link.publish("a", b"0")
        link.publish("a", b"2")
        assert heard.get(timeout=30) == 0.5


def test_a_silent_link_is_given_up(any_broker):
    connections = queue.Queue()
    with Proxy(any_broker.port) as proxy:
        link, heard = listener(proxy.url, "a", keepalive_s=1, on_connect=lambda: connections.put(1))
        with link:
            connections.get(timeout=30)
            proxy.silence()
            connections.get(timeout=30)
            until(lambda: link.publish("a", b"again") and not heard.empty())


def test_a_stalled_socket_bounds_what_waits(mosquitto, monkeypatch):
    monkeypatch.setattr(link_module, "MAX_UNSENT", 5)
    with Link(Broker(url=mosquitto.url), "g") as link:
        assert link.wait(30)
        os.kill(mosquitto.pid, signal.SIGSTOP)
        taken = sum(link.publish("a", bytes(2**20)) for _ in range(100))
        os.kill(mosquitto.pid, signal.SIGCONT)
        assert 5 <= taken < 50
        until(lambda: link.publish("a", b""))


def test_the_will_follows_a_cut_but_not_a_close(any_broker):
    watcher, heard = listener(any_broker.url, "gone")
    with watcher, Proxy(any_broker.port) as proxy:
        assert watcher.wait(30)
        with Link(Broker(url=proxy.url), "closed", will=("gone", b"closed")) as link:
            assert link.wait(30)
        with Link(Broker(url=proxy.url), "cut", will=("gone", b"cut")) as link:
            assert link.wait(30)
            proxy.cut()
            assert heard.get(timeout=30) == b"cut"


def test_retained_messages_can_be_ignored(any_broker):
    first, echoed = listener(any_broker.url, "a")
    with first:
        assert first.wait(30)
        first.publish("a", b"old", retain=True)
        echoed.get(timeout=30)
    link, heard = listener(any_broker.url, "a", retained=False)
    with link:
        assert link.wait(30)
        link.publish("a", b"new")
        assert heard.get(timeout=30) == b"new"
