"""Today's types may have gained fields. They may not have lost or changed what was stored."""

import msgpack

# What users see of a decision, or need for a baseline. The rest served one diagnosis alone.
DECISION = {
    *("model", "time_s", "faults", "novelty", "band_db", "frequencies_hz"),
    *("temperature_c", "gauges", "curvature", "scores", "sample"),
}


def assert_holds(today, released, at="top"):
    if isinstance(released, dict):
        assert released.keys() <= today.keys(), at
        for key, value in released.items():
            assert_holds(today[key], value, f"{at}.{key}")
    elif isinstance(released, list):
        assert len(today) == len(released), at
        for index, value in enumerate(released):
            assert_holds(today[index], value, f"{at}[{index}]")
    else:
        assert today == released, at


def fields_of(file):
    """A released message, as any msgpack library reads it."""
    fields = msgpack.unpackb(file.read_bytes())
    assert fields.pop("v") == 1
    if "decision" in fields:
        fields["decision"] = {key: value for key, value in fields["decision"].items() if key in DECISION}
    return fields
