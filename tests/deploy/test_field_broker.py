"""A real Mosquitto, run with the settings, certificates and ACL that `lamella deploy` wrote."""

import shutil
import socket
import ssl
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from deploy.authority import Authority
from lamella.workflows.deploy import deploy
from shared.protocol import topics
from shared.protocol.link import Broker, Link
from tests.support.brokers import deployed_mosquitto
from tests.support.waiting import until

CONNECT = b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01x"
ACCEPTED = b"\x20\x02\x00\x00"


@pytest.fixture(scope="module")
def field(tmp_path_factory, model_of, free_pair):
    root, port = tmp_path_factory.mktemp("field"), free_pair()
    out = root / "out"
    models = [model_of("roof", ["north", "south", "stolen", "renewed"]), model_of("bridge", ["north"])]
    deploy(out, models, ["127.0.0.1"], port=port, readers=["scada"])
    earlier = shutil.copytree(out / "gateways", root / "earlier")
    deploy(out, revoke=["stolen"], renew=["stolen", "renewed"])
    with deployed_mosquitto(out, port, root / "broker"):
        yield SimpleNamespace(out=out, earlier=earlier, port=port, gateways=out / "gateways")


def is_let_in(field, stem, port=None):
    context = ssl.create_default_context(cafile=field.out / "hub" / "ca.crt")
    context.verify_flags |= ssl.VERIFY_X509_STRICT  # as from Python 3.13 on
    if stem:
        context.load_cert_chain(stem.with_suffix(".crt"), stem.with_suffix(".key"))
    with socket.create_connection(("127.0.0.1", port or field.port), timeout=60) as plain:
        try:
            with context.wrap_socket(plain, server_hostname="127.0.0.1") as tls:
                tls.sendall(CONNECT)
                return tls.recv(4) == ACCEPTED
        except (ssl.SSLError, ConnectionError):
            return False


@pytest.fixture
def connect(field):
    with ExitStack() as stack:

        def connect(stem, client_id="any"):
            port = field.port + (stem.name == "hub")
            files = {"ca": stem.with_name("ca.crt"), "cert": f"{stem}.crt", "key": f"{stem}.key"}
            heard, connections = [], []
            link = Link(
                Broker(url=f"mqtts://127.0.0.1:{port}", **files),
                client_id,
                ["#", "$SYS/#"],
                on_message=lambda topic, payload: heard.append((topic, payload)),
                on_connect=lambda: connections.append(1),
            )
            assert stack.enter_context(link).wait(60)
            return SimpleNamespace(publish=link.publish, heard=heard, connections=connections)

        yield connect


@pytest.mark.parametrize("listener", [0, 1], ids=["gateways", "hub"])
def test_only_a_current_certificate_of_this_deployment_is_let_in(field, tmp_path, listener):
    Authority.create(tmp_path)
    Authority(tmp_path).issue("roof.north", tmp_path / "foreign", 1)
    Authority(shutil.copytree(field.out / "authority", tmp_path / "own")).issue(
        "roof.north", tmp_path / "old", -1
    )
    stems = {
        "current": field.gateways / "roof.north" / "gateway",
        "renewed": field.gateways / "roof.renewed" / "gateway",
        "not yet replaced by its renewal": field.earlier / "roof.renewed" / "gateway",
        "issued after a revocation": field.gateways / "roof.stolen" / "gateway",
        "revoked": field.earlier / "roof.stolen" / "gateway",
        "none": None,
        "foreign": tmp_path / "foreign",
        "expired": tmp_path / "old",
        "the broker's own": field.out / "hub" / "broker" / "broker",
    }
    assert [name for name, stem in stems.items() if is_let_in(field, stem, field.port + listener)] == list(
        stems
    )[:4]


def test_plain_mqtt_is_refused(field):
    with socket.create_connection(("127.0.0.1", field.port), timeout=60) as plain:
        plain.sendall(CONNECT)
        try:
            answer = plain.recv(4)
        except ConnectionResetError:
            answer = b""
    assert not answer.startswith(ACCEPTED[:1])


def test_a_gateway_neither_speaks_for_another_nor_reads_its_topics_nor_takes_its_place(field, connect):
    hub = connect(field.out / "hub" / "hub", "hub")
    south = connect(field.gateways / "roof.south" / "gateway", "roof.south")
    north = connect(field.gateways / "roof.north" / "gateway", "roof.south")
    namesake = connect(field.gateways / "bridge.north" / "gateway", "hub")
    reader = connect(field.out / "readers" / "scada" / "reader")
    gateways = {("roof", "south"): south, ("roof", "north"): north, ("bridge", "north"): namesake}
    ups = [topics.up(*name, "decision") for name in gateways]
    downs = [topics.down(*name, "command") for name in gateways]

    # One connection's messages keep their order, so when the last has come, so have any that were let by.
    for sender, own in [(reader, None), *zip(gateways.values(), ups, strict=True)]:
        for topic in {*ups, *downs, topics.state("roof"), f"{topics.HUB}/1"} - {own}:
            sender.publish(topic, b"forged")
        if own:
            sender.publish(own, b"own")
            until(lambda own=own: (own, b"own") in hub.heard)
    for topic in [topics.state("roof"), *downs, *downs]:
        hub.publish(topic, b"hub")
    until(
        lambda: (
            all(len(gateway.heard) >= 2 for gateway in gateways.values())
            and reader.heard
            and len(hub.heard) > 3
        )
    )

    assert hub.heard == [*((topic, b"own") for topic in ups), (topics.state("roof"), b"hub")]
    assert [gateway.heard for gateway in gateways.values()] == [[(topic, b"hub")] * 2 for topic in downs]
    assert reader.heard == [(topics.state("roof"), b"hub")]
    assert [len(client.connections) for client in (hub, south, north, namesake)] == [1] * 4
