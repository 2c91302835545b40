import math
import tracemalloc
from contextlib import suppress

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.protocol.decision import Decision, SensorFault
from shared.protocol.messages import Ack, BadMessage, Command, Delivery, RawWindow, Status, decode, encode

DECISION = Decision(
    model="m",
    time_s=1.5,
    faults=(SensorFault(channel="a.z", kind="dead"),),
    scores=b"\0\1",
    frequencies_hz=(2.0, None),
    gauges={"s": 1e-6},
)
EXAMPLES = [
    Delivery(epoch="e", seq=3, decision=DECISION, age_s=None),
    Ack(epoch="e", ranges=((0, 3), (7, 7))),
    Status(clock_s=1.0, model="m", problems=("full",), saved_windows=(1.0,)),
    Command(commissioning=False, bundle=b"b" * 10**6, model="m", send_window=0.0),
    RawWindow(time_s=0.0, rate_hz=20.0, channels=("a",), samples=bytes(16)),
]
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text() | st.binary(), inner, max_size=3),
    max_leaves=5,
)


def delivery_with(**fields):
    return msgpack.packb(msgpack.unpackb(encode(EXAMPLES[0])) | fields)


def is_refused_or_sound(kind, payload):
    with suppress(BadMessage):
        message = decode(kind, payload)
        return decode(kind, encode(message)) == message
    return True


@pytest.mark.parametrize("message", EXAMPLES, ids=lambda message: type(message).__name__)
def test_a_message_survives_the_trip(message):
    assert decode(type(message), encode(message)) == message


BAD = {
    "empty": b"",
    "cut short": encode(EXAMPLES[0])[:-1],
    "with a tail": encode(EXAMPLES[0]) + b"\0",
    "a later version": delivery_with(v=2),
    "an unknown field": delivery_with(gateway="other"),
    "a long unknown field": delivery_with(**{"x" * 10**5: 1}),
    "NaN": delivery_with(decision={"model": "m", "time_s": math.nan}),
    "infinity": delivery_with(age_s=math.inf),
    "a NUL in the epoch": delivery_with(epoch="a\0"),
    "too large a number": delivery_with(seq=2**63),
    "an extension type": delivery_with(age_s=msgpack.Timestamp(1)),
    "oversized": delivery_with(decision={"model": "m", "time_s": 0, "sample": bytes(2**22)}),
    "deep": b"\x91" * 10**5 + b"\0",
    "a list that claims to be huge": b"\xdd\x7f\xff\xff\xff",
    "countless maps": msgpack.packb([[{}] * 2000] * 2000),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_payload_is_refused_briefly_and_cheaply(name):
    tracemalloc.start()
    with pytest.raises(BadMessage) as refusal:
        decode(Delivery, BAD[name])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0 < len(str(refusal.value)) < 300
    assert peak < 10**7


@settings(max_examples=300)
@given(st.sampled_from(EXAMPLES), st.integers(0, 150), st.integers(0, 4), st.binary(max_size=6))
def test_damaged_bytes_raise_nothing_but_bad_message(message, at, removed, inserted):
    payload = encode(message)
    assert is_refused_or_sound(type(message), payload[:at] + inserted + payload[at + removed :])


@settings(max_examples=200)
@given(st.sampled_from(EXAMPLES), st.data(), ANYTHING)
def test_any_value_in_any_field_raises_nothing_but_bad_message(message, data, value):
    fields = msgpack.unpackb(encode(message))
    target = data.draw(st.sampled_from([fields, fields.get("decision", fields)]))
    target[data.draw(st.sampled_from(sorted(target)))] = value
    assert is_refused_or_sound(type(message), msgpack.packb(fields))
