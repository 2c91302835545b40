"""From a Shake's packets to the hub's store, by real processes with nothing but the deployed folders."""

import socket

import numpy as np
import psutil

from deploy.processes import Child, free_port, python
from fusion_center.store import Store
from lamella.workflows.deploy import deploy
from lamella.workflows.status import status
from shared.model.bundle import Bundle
from shared.site import Gateway, Sampling, Sensor, Site
from tests.support.brokers import deployed_mosquitto
from tests.support.waiting import until

SITE = Site(
    name="roof",
    sampling=Sampling(window_samples=512, level=3),
    gateways=[Gateway(name="north")],
    sensors=[Sensor(name="A", kind="accelerometer", gateway="north", axes=("z",))],
)


def shake(port, seconds):
    counts = np.random.default_rng(0).normal(3_800_000, 1000, (4 * seconds, 25)).astype(int)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        for n, row in enumerate(counts):
            packet = f"{{'ENZ', {1580372810 + n / 4:.3f}, {', '.join(map(str, row))}}}"
            udp.sendto(packet.encode(), ("127.0.0.1", port))


def test_a_deployed_gateway_delivers_to_the_deployed_hub(tmp_path, free_pair):
    out, port, udp_port, store = tmp_path / "out", free_pair(), free_port(), tmp_path / "lamella.db"
    (out / "settings").mkdir(parents=True)
    (out / "settings" / "hub.toml").write_text(f'store = "{store}"\n[web]\nenabled = false\n')
    (out / "settings" / "roof.north.toml").write_text(
        f'[[sources]]\nkind = "shake"\nport = {udp_port}\nchannels.ENZ = {{name = "A.z", scale = 2.6e-6}}\n'
    )
    deploy(out, [Bundle.write(tmp_path / "model", SITE, "baseline", {}, None).path], ["localhost"], port=port)
    # Only the two folders under /var/lib are put elsewhere.
    hub = python("lamella", "hub", "--config", out / "hub/hub.toml", "--model", out / "hub/models")
    edge = python(
        "lamella", "edge", "--config", out / "gateways/roof.north/gateway.toml", "--state", tmp_path
    )

    with (
        Store(store, create=True) as opened,
        deployed_mosquitto(out, port, tmp_path / "broker") as broker,
        Child(hub, tmp_path / "hub.log") as hub,
        Child(edge, tmp_path / "edge.log") as edge,
    ):
        sockets = psutil.Process(edge.pid).net_connections
        until(lambda: not edge.running or udp_port in [udp.laddr.port for udp in sockets("udp")])
        shake(udp_port, 30)
        until(lambda: not (hub.running and edge.running) or status(opened)["decisions_stored"])
        assert status(opened)["decisions_stored"] == 1, hub.output() + edge.output()

    assert (hub.returncode, edge.returncode) == (0, 0)
    assert "KEY" not in hub.output() + edge.output() + broker.output()
