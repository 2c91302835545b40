import os
import struct
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_node.sources.gauges import IioGaugesSettings
from edge_node.sources.iio import BUFFER_SCANS, Decoder, Element, Iio, IioSettings, scan_type
from edge_node.sources.timing import SampleClock
from tests.support.sensors import collect, fake_iio, gaps, joined

ELEMENTS = {"accel_x": "be:s20/32>>4", "accel_y": "be:s20/32>>4", "accel_z": "le:s12/16>>4"}


def plug_in(root, scans="buffer0"):
    files = {"name": "adxl355", "in_accel_scale": 0.5, "in_accel_z_offset": 10, "current_timestamp_clock": ""}
    files |= {"in_accel_sampling_frequency": 4000, "trigger__current_trigger": ""}
    files["buffer0__enable" if scans == "buffer0" else "buffer__enable"] = 0
    for index, (name, stored) in enumerate((ELEMENTS | {"timestamp": "le:s64/64>>0"}).items()):
        files |= {f"{scans}__in_{name}_{k}": v for k, v in {"en": 1, "index": index, "type": stored}.items()}
    folder = fake_iio(root, 3, **files)
    (root / "dev").mkdir()
    os.mkfifo(root / "dev" / folder.name)
    return folder, os.open(root / "dev" / folder.name, os.O_RDWR)


def settings(root, **more):
    channels = {"accel_z": {"name": "A.z", "scale": -1}, "accel_x": "A.x"}
    given = {"device": "adxl355", "sysfs": root, "nodes": root / "dev", "rate_hz": 125, "channels": channels}
    return IioSettings(**given | more)


def scans(numbers):
    now_ns = time.monotonic_ns()
    return b"".join(
        struct.pack(">i", -n << 4 | 1) + struct.pack("<hxxq", n << 4, now_ns + n * 8_000_000) for n in numbers
    )


@pytest.mark.parametrize("layout", ["buffer0", "scan_elements"])
def test_the_buffer_is_set_up_decoded_and_switched_off(tmp_path, layout):
    folder, node = plug_in(tmp_path, layout)
    os.write(node, scans([0, 1, 2, 6, 7]))
    enable = folder / ("buffer0" if layout == "buffer0" else "buffer") / "enable"
    with settings(tmp_path).open() as source:
        blocks = collect(source, lambda blocks: len(blocks) == 2)
        assert enable.read_text() == "1"
    os.close(node)

    assert blocks[0].channels == ("A.z", "A.x")
    assert joined(blocks).tolist() == [[-(n + 10) / 2, -n / 2] for n in (0, 1, 2, 6, 7)]
    assert (blocks[0].rate_hz, gaps(blocks)) == (125, [3])
    assert (folder / layout / "in_accel_y_en").read_text() == "0"
    assert (folder / "trigger" / "current_trigger").read_text() == "adxl355-dev3"
    assert enable.read_text() == "0"


def test_a_device_that_is_absent_or_lost_is_reported_and_opened_again(tmp_path):
    source = Iio(settings(tmp_path))
    source.retry_s = 0.02
    with source.start():
        collect(source, lambda _: "0 devices have that name" in str(source.problems))
        folder, node = plug_in(tmp_path)
        os.write(node, scans([0, 1]))
        blocks = collect(source, len)
        assert source.problems == ()
        os.close(node)
        collect(source, lambda _: "has gone" in str(source.problems))
        node = os.open(tmp_path / "dev" / folder.name, os.O_RDWR)
        os.write(node, scans([2, 3]))
        blocks += collect(source, len)
    os.close(node)
    assert len(gaps(blocks)) == 1


def test_a_wrong_channel_is_answered_with_the_right_ones(tmp_path):
    os.close(plug_in(tmp_path)[1])
    with pytest.raises(OSError, match="cannot buffer x: choose from accel_x, accel_y"):
        next(Iio(settings(tmp_path, channels={"x": "A.x"})).stream())


def test_without_timestamps_a_full_buffer_is_followed_by_a_gap(tmp_path):
    elements = {name: Element.parse("le:s16/16>>0") for name in ("accel_x", "accel_z")}
    decoder = Decoder(settings(tmp_path), elements, [(0, 1)] * 2, SampleClock(100))
    reads = [(10, 1.0), (BUFFER_SCANS, 61.0), (10, 61.1)]
    blocks = [block for count, at_s in reads for block in decoder.blocks(bytes(4 * count), at_s)]
    assert gaps(blocks) == [6000 - BUFFER_SCANS]


def test_elements_are_aligned_as_the_kernel_aligns_them():
    types = {"a": "le:u8/8>>0", "b": "be:s24/32>>8", "c": "le:s16/16>>0"}
    scan = scan_type({name: Element.parse(text) for name, text in types.items()})
    assert ([offset for _, offset in scan.fields.values()], scan.itemsize) == ([0, 4, 8], 12)


@given(st.sampled_from([8, 16, 32, 64]), st.sampled_from(["big", "little"]), st.booleans(), st.data())
def test_any_element_decodes_as_plain_integers_do(storage, order, signed, data):
    bits = data.draw(st.integers(1, storage))
    shift = data.draw(st.integers(0, storage - bits))
    stored = data.draw(st.binary(min_size=storage // 8, max_size=storage // 8))
    element = Element.parse(f"{order[0]}e:{'us'[signed]}{bits}/{storage}>>{shift}")
    right = (int.from_bytes(stored, order) >> shift) % 2**bits
    right -= 2**bits * (signed and right >= 2 ** (bits - 1))
    assert element.values(np.frombuffer(stored, scan_type({"v": element}))["v"]).tolist() == [right]


def test_gauges_are_read_in_their_units_and_a_broken_one_spares_the_rest(tmp_path):
    files = {"in_voltage0-voltage1_raw": 100, "in_voltage-voltage_scale": 0.125, "in_temp_input": 21500}
    fake_iio(tmp_path, label="bridge", in_voltage2_raw="", in_voltage3_raw=8, in_voltage_scale=2, **files)
    channels = {
        "voltage0-voltage1": {"name": "S", "scale": 4, "unit": "microstrain"},
        "voltage2": "broken",
        "voltage3": {"name": "D", "offset": -6, "unit": "cm"},
        "temp": "T",
    }
    with IioGaugesSettings(device="bridge", sysfs=tmp_path, channels=channels).open() as source:
        blocks = collect(source, lambda blocks: len(blocks) >= 3)
    read = {block.channels[0]: block.samples.item() for block in blocks}
    assert read == pytest.approx({"S": 50e-6, "D": 100, "T": 21.5})
    assert "cannot read voltage2" in source.problems[0]


@pytest.mark.parametrize(("asked_hz", "right_hz"), [(None, 100), (200, 200)])
def test_a_timer_trigger_sets_the_rate_whatever_the_chips_own(tmp_path, asked_hz, right_hz):
    _, node = plug_in(tmp_path)
    (timer := tmp_path / "trigger0").mkdir()
    (timer / "name").write_text("tick\n")
    (timer / "sampling_frequency").write_text("100.000000\n")
    os.write(node, scans([0]))
    with settings(tmp_path, trigger="tick", rate_hz=asked_hz).open() as source:
        assert collect(source, len)[0].rate_hz == right_hz
    os.close(node)
    assert float((timer / "sampling_frequency").read_text()) == right_hz
