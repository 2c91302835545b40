import json
import math
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt import publish

from edge_node.sources.cpsens import CpSens, CpSensSettings, Metadata, parse_data
from edge_node.sources.gauges import MqttGauges, MqttGaugesSettings, parse_reading
from tests.support.sensors import collect, gaps, joined

ONE, TWO = (f"cpsens/daq/module/{n}/acc/raw" for n in (1, 2))


def metadata(kind="float", unit="m/s^2", rate_hz=512.0, samples=4):
    described = {"Type": kind, "Samples": samples, "Unit": unit}
    return json.dumps({"Data": described, "Analysis chain": [{"Sampling": rate_hz}]}).encode()


def data(counter, code="f"):
    return struct.pack(f"<HHQQQ4{code}", 28, 2, 0, 0, counter, *range(counter, counter + 4))


def send(broker, messages, retain=False):
    messages = [(topic, payload, 1, retain) for topic, payload in messages]
    publish.multiple(messages, hostname=broker.host, port=broker.port)


def test_cpsens_channels_are_aligned_by_their_counter(any_broker):
    described = [(f"{ONE}/metadata", metadata()), (f"{TWO}/metadata", metadata("double", "g"))]
    send(any_broker, [described[0], (f"{TWO}/metadata", b"shows that it has subscribed")], retain=True)
    with CpSensSettings(broker={"url": any_broker.url}, channels={ONE: "A", TWO: "B"}).open() as source:
        collect(source, lambda _: source.bad_packets)
        bad = [(f"{ONE}/data", data(8)[:-2]), (f"{ONE}/data", bytes(2**20 + 4)), (f"{ONE}/metadata", b"[")]
        send(any_broker, [described[1], *bad, *((f"{ONE}/data", data(n)) for n in (0, 4, 12))])
        send(any_broker, [(f"{TWO}/data", data(n, "d")) for n in (4, 0, 12)])
        blocks = collect(source, lambda blocks: len(blocks) == 3)

    counted = np.r_[0:8, 12:16]
    assert joined(blocks) == pytest.approx(np.column_stack([counted, counted * 9.80665]))
    assert (blocks[0].rate_hz, gaps(blocks), source.bad_packets, source.problems) == (512, [4], 4, ())


def test_cpsens_says_what_it_lacks_and_follows_a_new_rate():
    source = CpSens(CpSensSettings(channels={ONE: "A", TWO: "B"}))
    source.accept(f"{ONE}/data", data(0), 0.0)
    assert f"nothing has come on {ONE}/metadata" in source.problems[0]

    source.accept(f"{TWO}/metadata", metadata(), 0.0)
    source.accept(f"{ONE}/metadata", metadata(rate_hz=100), 0.0)
    source.accept(f"{ONE}/data", data(0), 0.0)
    assert "give all channels one rate" in source.problems[0]

    source.accept(f"{TWO}/metadata", metadata(rate_hz=100), 0.0)
    source.accept(f"{ONE}/data", data(0), 0.0)
    assert ([block.rate_hz for block in source.take(5.0)], source.problems) == ([100], ())


def test_gauges_ignore_old_readings_and_outlast_their_broker(any_broker):
    send(any_broker, [("roof/t", b"99")], retain=True)
    channels = {"roof/s": {"name": "S", "unit": "µm/m"}, "roof/t": "T"}

    def heard(blocks):
        send(any_broker, [("roof/s", b"nan"), ("roof/s", b'{"value": 120}'), ("roof/t", b"21.5\n")])
        return source.bad_packets and {block.channels for block in blocks} == {("S",), ("T",)}

    with MqttGaugesSettings(broker={"url": any_broker.url}, channels=channels).open() as source:
        blocks = collect(source, heard)
        any_broker.kill()
        collect(source, lambda _: "no link to the broker" in str(source.problems))
        source.read(0)
        any_broker.start()
        blocks += collect(source, heard)
    assert sorted(set(joined(blocks).flat)) == pytest.approx([120e-6, 21.5])


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"inf",
        b"1e999",
        b"21,5",
        b'{"value": true}',
        b'{"value": null}',
        b'{"v": 1}',
        b'{"value":' + b"[" * 4000,
    ],
    ids=lambda payload: str(payload[:16]),
)
def test_what_is_no_reading_is_refused(payload):
    with pytest.raises(ValueError):  # noqa: PT011 (each has its own words)
        parse_reading(payload, "value")


json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("Sampling"), inner),
    max_leaves=3,
)


@given(st.binary(max_size=20) | json_values.map(lambda value: json.dumps({"value": value}).encode()))
def test_any_reading_is_refused_or_finite(payload):
    with suppress(ValueError):
        assert math.isfinite(parse_reading(payload, "value"))


@given(json_values, json_values)
def test_any_metadata_is_refused_or_has_a_rate(chain, samples):
    with suppress(ValueError):
        fields = {"Analysis chain": chain, "Data": {"Type": "float", "Samples": samples}}
        assert 1 <= Metadata.model_validate_json(json.dumps(fields)).rate_hz <= 1e6


@given(st.integers(0, 40), st.binary(max_size=60))
def test_any_data_is_refused_or_lies_after_its_header(length, rest):
    payload = struct.pack("<H", length) + rest
    with suppress(ValueError):
        values = parse_data(payload, Metadata.model_validate_json(metadata(samples=-1))).values
        assert 0 < 4 * len(values) == len(payload) - length <= len(payload) - 20


def test_cpsens_takes_the_rate_that_comes_out_of_the_analysis_chain():
    chain = [{"Sampling": 4096}, {"Sampling": 256}, {"Name": "detrend"}]
    described = json.dumps({"Data": {"Type": "float"}, "Analysis chain": chain})
    assert Metadata.model_validate_json(described).rate_hz == 256


@pytest.mark.parametrize("order", "<>")
def test_cpsens_version_1_is_aligned_by_its_times(order):
    source = CpSens(CpSensSettings(channels={ONE: "A", TWO: "B"}))
    for topic in (ONE, TWO):
        source.accept(f"{topic}/metadata", metadata(rate_hz=100, samples=20), 0.0)
    for first, jitter_ns in ((0, 0), (20, 9_000_000), (60, 0)):
        header = 20, 1, 1_742_400_339, first * 10**7 + jitter_ns
        for topic in (TWO, ONE):
            packet = struct.pack(f"{order}HHQQ20f", *header, *range(first, first + 20))
            source.accept(f"{topic}/data", packet, first / 100)
    blocks = source.take(5.0)
    assert (joined(blocks).T.tolist(), gaps(blocks)) == ([[*range(40), *range(60, 80)]] * 2, [20])


def test_one_nested_message_feeds_several_gauges_and_a_wrong_field_is_reported():
    channels = {"tele/roof": "T", "tele/roof#bridges.1.strain": "S", "tele/roof#gone": "D"}
    source = MqttGauges(MqttGaugesSettings(channels=channels, field="DS18B20.Temperature"))
    message = {"DS18B20": {"Id": "0316", "Temperature": 21.5}, "bridges": [{}, {"strain": 1e-4}]}
    source.accept("tele/roof", json.dumps(message).encode(), 0.0)
    assert {block.channels[0]: block.samples.item() for block in source.take(0)} == {"T": 21.5, "S": 1e-4}
    assert ['at "gone"' in problem for problem in source.problems] == [True]
