import socket
from contextlib import suppress

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deploy.processes import free_port
from edge_node.sources.channels import MappedChannel
from edge_node.sources.packets import Assembler
from edge_node.sources.shake import SLACK_SAMPLES, ShakeSettings
from edge_node.windowing.conditioning import Conditioner
from shared.protocol.shake_packet import parse_packet
from shared.site import Gateway, Sampling, Sensor, Site
from tests.support.sensors import collect, gaps, joined

GOOD = b"{'ENZ', 1580372810.003, 16235, -7}"


def send(port, packets):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        for packet in packets:
            udp.sendto(packet, ("127.0.0.1", port))


def listening(codes, **more):
    port = free_port()
    channels = {code: {"name": code, "scale": 2} for code in codes}
    source = ShakeSettings(port=port, channels=channels, **more).open()
    bound = ("127.0.0.1", port)
    collect(source, lambda _: bound in [c.laddr for c in psutil.Process().net_connections("udp")])
    return port, source


def test_a_real_shakes_packets_arrive_whole(real_data):
    *packets, last = filter(None, (real_data / "formats" / "shake-udp.txt").read_bytes().splitlines())
    port, source = listening(["ENE", "ENN", "ENZ"])
    with source:
        send(port, [last, *packets[:80]])
        blocks = collect(source, lambda blocks: len(blocks) == 20)
        for first in range(80, len(packets), 80):
            send(port, packets[first : first + 80])
            blocks += collect(source, lambda blocks: len(blocks) == 20)

    vertical = [float(count) for line in packets[3::4] for count in line.strip(b"}").split(b",")[2:]]
    assert joined(blocks)[:, 2].tolist() == [2 * count for count in vertical]
    assert (len(vertical), blocks[-1].rate_hz, gaps(blocks), source.bad_packets) == (11000, 100, [], 1)


def test_bad_packets_are_counted_and_a_wandering_clock_is_no_gap():
    def packet(time_s):
        return f"{{'ENZ', {1580372810 + time_s:.3f}{', 1' * 25}}}".encode()

    port, source = listening(["ENZ"])
    with source:
        send(port, [packet(0), b"", b"\xff", packet(0.262), packet(0.5)[:-9], packet(0.762)])
        blocks = collect(source, lambda blocks: len(blocks) == 3)
    assert (gaps(blocks), source.bad_packets) == ([25], 3)


def test_only_the_named_sender_is_believed():
    port, source = listening(["ENZ"], sender="127.0.0.2")
    with source:
        send(port, [GOOD])
        assert collect(source, lambda _: source.bad_packets) == []


def test_silence_is_reported():
    _, source = listening(["ENZ"])
    source.patience_s = 0.01
    with source:
        collect(source, lambda _: source.problems)
    assert "no samples for 0.01 s" in source.problems[0]


def test_counts_are_not_taken_for_accelerations():
    with pytest.raises(ValueError, match="a Shake sends counts"):
        ShakeSettings(channels={"ENZ": "A.z"})


@given(
    st.integers(0, len(GOOD)),
    st.integers(0, 4),
    st.binary(max_size=6) | st.text("0123456789eE.,-naif").map(str.encode),
)
def test_a_mangled_packet_is_refused_or_finite(at, cut, noise):
    with suppress(ValueError):
        packet = parse_packet(GOOD[:at] + noise + GOOD[at + cut :])
        assert np.isfinite([packet.time_s, *packet.counts]).all()
        assert len(packet.counts)


@pytest.mark.parametrize("share", [0.01, 0.05])
def test_lost_packets_of_a_real_shake_cost_no_window_of_ten_seconds(real_data, share):
    codes, lines = ("ENE", "ENN", "ENZ"), (real_data / "formats" / "shake-udp.txt").read_bytes().split(b"\n")
    site = Site(
        name="roof",
        sampling=Sampling(rate_hz=100, window_samples=1000),
        sensors=[Sensor(name=code, kind="accelerometer", gateway="g") for code in codes],
        gateways=[Gateway(name="g")],
    )
    assembler = Assembler({code: MappedChannel(name=code) for code in codes}, 100, SLACK_SAMPLES)
    rng, conditioner, windows = np.random.default_rng(1), Conditioner(site, "g"), []
    for packet in (parse_packet(line) for line in lines if line.startswith(b"{'EN")):
        if rng.random() >= share:
            assembler.add(packet.channel, 100 * packet.time_s, packet.counts, packet.time_s)
        windows += [window for block in assembler.take(packet.time_s) for window in conditioner.push(block)]
    assert [window.faults for window in windows] == [()] * len(windows)
    assert (len(windows) >= 10, any(window.filled for window in windows)) == (True, True)
