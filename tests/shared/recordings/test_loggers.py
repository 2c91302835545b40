"""Files as particular loggers and programs write them."""

import bz2
import gzip
import struct
import zlib

import h5py
import numpy as np
import openpyxl
import pytest
import pyuff
from nptdms import ChannelObject, TdmsWriter
from numpy.testing import assert_allclose, assert_array_equal

from lamella.workflows.channels import site_names
from shared.errors import InputError
from shared.site import Gateway, Sensor, Site

VALUES = np.random.default_rng(0).normal(size=(200, 3)).round(4)
READINGS = [(row, at) for row in range(200) for at in range(3)]


@pytest.mark.parametrize(
    ("heading", "line", "order"),
    [
        ("time (s),channel,value", lambda r, c, v: f"{r / 50},{'xyz'[c]},{v}", READINGS),
        ("time (s),which,acc", lambda r, c, v: f"{r / 50},{'xyz'[c]},{v}", READINGS),
        (
            "sensor,time,value",
            lambda r, c, v: f"{'xyz'[c]},{r / 50},{v}",
            sorted(READINGS, key=lambda e: e[1]),
        ),
        ("Zeit;Kanal;Wert", lambda r, c, v: f"{r / 50};{'xyz'[c]};{v}".replace(".", ","), READINGS),
        ("time (s),axis,value", lambda r, c, v: f"{r / 50 + c / 400:.4f},{'xyz'[c]},{v}", READINGS),
        (
            "time,name,value,unit",
            lambda r, c, v: f"2026-03-14 09:00:0{r // 50},{'xyz'[c]},{v},m/s2",
            READINGS,
        ),
    ],
    ids=["plain", "any heading", "sorted by channel", "German", "read in turn", "whole seconds"],
)
def test_one_row_a_reading_gives_a_column_a_channel(load, heading, line, order):
    got = load("\n".join([heading, *(line(row, at, VALUES[row, at]) for row, at in order), ""]))
    assert (got.names, got.rate_hz, got.gaps_s) == (tuple("xyz"), 50, [])
    assert_array_equal(got.samples, VALUES)


def test_a_lost_reading_shifts_no_other_and_sensors_may_have_several_values(load):
    lines = [
        f"{row / 50},{at + 1},{row},{-row}\n" for row, at in READINGS if (row, at) not in ((7, 0), (9, 2))
    ]
    got = load("time (s),node,x,z\n" + "".join(lines))
    assert got.names == ("1.x", "1.z", "2.x", "2.z", "3.x", "3.z")
    assert np.argwhere(got.samples[:, ::2] != np.arange(200)[:, None]).tolist() == [[7, 0], [9, 2]]


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress)])
def test_packed_text_is_read_and_a_cut_one_refused(load, tmp_path, suffix, pack):
    packed = pack(("time (s),a\n" + "".join(f"{n / 50},{v}\n" for n, v in enumerate(VALUES[:, 0]))).encode())
    (path := tmp_path / f"a.csv.{suffix}").write_bytes(packed)
    assert_array_equal(load(path).samples, VALUES[:, :1])
    path.write_bytes(packed[:-50])
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_a_campbell_loggers_marks_are_no_readings_however_large_the_readings(load):
    head = '"TOA5","roof","CR1000"\n"TIMESTAMP","RECORD","e","n"\n"TS","RN","",""\n"","","Smp","Smp"\n'
    rows = [(6500, 2_000_000_000), (-7999, -2147483648), (7999, 5), (-6400, 6)]
    got = load(head + "".join(f'"2026-03-14 09:00:0{n}",{n},{e},{c}\n' for n, (e, c) in enumerate(rows)))
    assert_array_equal(got.samples.T, [[6500, np.nan, np.nan, -6400], [2e9, np.nan, 5, 6]])


def lvm(segments, rows, x_column, dimension="Time"):
    """Each segment is the second of its header's time, and its X0."""
    text = "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nTime\t09:00:00\n***End_of_Header***\t\n"
    for second, x0 in segments:
        text += f"\t\nChannels\t2\t\t\nSamples\t{rows}\t{rows}\t\nDate\t2026/03/14\t2026/03/14\t\n"
        text += f"Time\t09:00:{second:05.2f}\t09:00:{second:05.2f}\t\nY_Unit_Label\tg\tm/s^2\t\n"
        text += f"X_Dimension\t{dimension}\t{dimension}\t\nX0\t{x0}\t{x0}\t\nDelta_X\t0.010000\t0.010000\t\n"
        text += "***End_of_Header***\t\t\t\nX_Value\ta\tb\tComment\n"
        for row in range(rows):
            text += f"{x0 + row / 100:.6f}" * x_column + f"\t{VALUES[row, 0]}\t{VALUES[row, 1]}\n"
    return text


@pytest.mark.parametrize("x_column", [False, True])
@pytest.mark.parametrize(
    ("segments", "rows", "gaps_s"),
    [
        ([(0, 0)], 3, []),
        ([(0, 0), (1, 0), (7, 0)], 100, [5]),
        ([(0, 0), (0, 1), (0, 7)], 100, [5]),
        ([(0, 0), (1.02, 1), (7, 7)], 100, [5]),
    ],
    ids=["short", "by time", "by X0", "by both"],
)
def test_labviews_segments_keep_their_gaps(load, segments, rows, gaps_s, x_column):
    got = load(lvm(segments, rows, x_column))
    assert (got.names, got.rate_hz, got.gaps_s) == (("a", "b"), 100, gaps_s)
    assert_allclose(got.samples, np.tile(VALUES[:rows, :2] * [9.80665, 1], (len(segments), 1)))


def test_labviews_spectra_are_no_time_histories(load, tmp_path):
    def tdms(**units):
        with TdmsWriter(path := tmp_path / "a.tdms") as writer:
            said = {name: {"wf_increment": 0.5, "wf_xunit_string": unit} for name, unit in units.items()}
            writer.write_segment([ChannelObject("g", name, VALUES[:, 0], said[name]) for name in units])
        return load(path)

    got = tdms(fft="Hz", acc="ms")
    assert (got.names, got.rate_hz, "Left out fft" in got.notes) == (("acc",), 2000, True)
    with pytest.raises(InputError, match="runs over Hz, not time"):
        tdms(fft="Hz")
    with pytest.raises(InputError, match="over frequency, not time"):
        load(lvm([(0, 0)], 50, True, "Frequency"))


@pytest.mark.parametrize(
    ("per_metre", "label", "direction", "factor"),
    [
        (1000, "NONE", 3, 1e-3),
        (39.37008, "NONE", -3, -0.0254),
        (7, "EU", 3, 1 / 7),
        (1000, "g", -3, -9.80665),
    ],
)
def test_uff_has_a_system_of_units_and_directions_have_signs(
    load, tmp_path, per_metre, label, direction, factor
):
    units = {"type": 164, "units_code": 9, "length": per_metre, "force": 1, "temp": 1, "temp_offset": 0}
    history = {"type": 58, "func_type": 1, "rsp_node": 12, "rsp_dir": direction, "ref_node": 0, "ref_dir": 0}
    history |= {"data": VALUES[:, 0], "x": np.arange(200) / 50, "abscissa_spacing": 1}
    history |= {"ordinate_spec_data_type": 12, "ordinate_axis_units_lab": label, "orddenom_spec_data_type": 0}
    pyuff.UFF(str(path := tmp_path / "a.uff")).write_sets([units, history], mode="overwrite")
    got = load(path)
    assert (got.names, got.recording.channels[0].working_unit) == (("12.z",), "m/s²")
    assert_allclose(got.samples[:, 0], factor * VALUES[:, 0], rtol=1e-5)


def test_hdf5_is_known_by_its_signature_whatever_the_header_says(load, tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["acc"] = VALUES.T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.0 MAT-file")
    assert_array_equal(load(path, rate_hz=50).samples, VALUES)


def test_a_small_mat_file_that_would_swell_is_refused_unopened(load, tmp_path):
    packed = zlib.compress(struct.pack("<II", 14, 800 * 2**20) + bytes(1000))
    head = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    (path := tmp_path / "a.mat").write_bytes(head + struct.pack("<II", 15, len(packed)) + packed)
    with pytest.raises(InputError, match="unpacks to 800 MB"):
        load(path, rate_hz=50)


@pytest.mark.parametrize("order", "<>")
def test_miniseed_2_is_known_in_either_byte_order(load, tmp_path, order):
    fields = 2024, 60, 1, 2, 3, 0, 0, 100, 100, 1, 0, 0, 0, 1, 0, 64, 48, 1000, 0, 3, order == ">", 9, 0
    head = b"000001D STA    HNZXX" + struct.pack(f"{order}HHBBBBHHhhBBBBiHHHHBBBB", *fields)
    record = head.ljust(64, b"\0") + np.arange(100, dtype=f"{order}i4").tobytes()
    (path := tmp_path / "XX.STA..HNZ.D.2024.060").write_bytes(record.ljust(512, b"\0"))
    got = load(path)
    assert (got.rate_hz, got.samples[:, 0].tolist()) == (100, list(range(100)))


def workbook(path, times, shown="General", stray=None):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["time", "a"])
    for number, (time, value) in enumerate(zip(times, VALUES[:, 0], strict=True), 2):
        sheet.append([time, value])
        sheet.cell(number, 1).number_format = shown
    if stray:
        sheet[stray] = "checked"
    book.save(path)
    return path


@pytest.mark.parametrize("shown", ["[h]:mm:ss", "hh:mm:ss"])
def test_a_workbooks_durations_run_past_24_hours(load, tmp_path, shown):
    got = load(workbook(tmp_path / "a.xlsx", np.arange(200) / 48, shown))
    assert (got.rate_hz, got.gaps_s, len(got.samples)) == (pytest.approx(1 / 1800), [], 200)


def test_a_stray_cell_is_passed_over_or_if_very_far_named(load, tmp_path):
    got = load(workbook(tmp_path / "a.xlsx", np.arange(200) / 50, stray="BZ5000"))
    assert_array_equal(got.samples, VALUES[:, :1])
    with pytest.raises(InputError, match="column XFD and row 1048576"):
        load(workbook(tmp_path / "a.xlsx", np.arange(200) / 50, stray="XFD1048576"))


@pytest.mark.parametrize(("gateways", "sound"), [("ggh", True), ("ghg", False), ("hgg", False)])
def test_unnamed_columns_are_refused_where_two_orders_are_plausible(load, tmp_path, gateways, sound):
    sensors = [Sensor(name=n, kind="accelerometer", gateway=g) for n, g in zip("ABC", gateways, strict=True)]
    site = Site(name="roof", sensors=sensors, gateways=[Gateway(name="g"), Gateway(name="h")])
    np.save(path := tmp_path / "a.npy", VALUES)
    recording = load(path, rate_hz=20).recording
    if sound:
        assert site_names(site, recording) == tuple("ABC")
    else:
        with pytest.raises(InputError, match="head the columns with their names"):
            site_names(site, recording)
