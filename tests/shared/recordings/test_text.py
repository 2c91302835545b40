from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from shared.errors import InputError
from shared.recordings.readers import text
from shared.units import G_M_S2

VALUES = np.random.default_rng(0).normal(size=(60, 2)).round(4)
HEADINGS = "time (s),a (m/s²),b (g)\n"
BODY = "".join(f"{i / 50:.2f},{a:.4f},{b:.4f}\n" for i, (a, b) in enumerate(VALUES))
UNTIMED = "".join(f"{a:.4f},{b:.4f}\n" for a, b in VALUES)
CLEAN = HEADINGS + BODY
SI = VALUES * [1, G_M_S2]


def with_line(number, line):
    lines = CLEAN.splitlines()
    lines[number - 1] = line
    return "\n".join(lines) + "\n"


FORMS = {
    "clean": CLEAN,
    "no final line end": CLEAN.rstrip(),
    "old Mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "German": CLEAN.replace(",", ";").replace(".", ","),
    "tabs, one trailing": CLEAN.replace(",", "\t").replace("\n", "\t\n"),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\n", "\n  "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted decimal commas": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1].replace(".", ","),
    "typographic minus": CLEAN.replace("-", "−"),
    "preamble": "Bridge 7\nOperator,Site team\nGain,2,2\n2024-03-05\n\n" + CLEAN,
    "numbers in the preamble": "60,3,50\n" + CLEAN,
    "unit row": "time,a,b\ns,m/s^2,g\n" + BODY,
    "unit row, then more": "Logger\ntime,a,b\n[s],[m/s2],[g]\nSmp,Avg,Avg\n" + BODY,
    "group row": ",Deck,\n" + CLEAN,
    "suffixes": "time_s,a_m/s2,b [G]\n" + BODY,
    "numpy header": "# " + CLEAN.replace(",", " "),
    "comments": HEADINGS + "# started\n" + BODY + "\n,,\n# ended\n",
    "joined files": HEADINGS + BODY.replace("0.50,", HEADINGS + "0.50,", 1),
    "footer": CLEAN + "Mean,0.1,0.2\nEnd of file\n",
    "long footer": CLEAN + "Some words\n" * 50,
    "labelled headings": ";Battery, 25.0, deg C, ok\n;Rate, 50, Hz\n;Headers, " + CLEAN,
    "text column": CLEAN.replace("\n", ",ok\n"),
    "row index": "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "cut short": CLEAN + "1.20,0.3",
    "power cut": CLEAN + "\0" * 300,
    "stated rate": "Sample rate: 50 Hz\na (m/s2),b (g)\n" + UNTIMED,
    "stated rate in a cell": "Sampling frequency (kHz),0.05\na (m/s2),b (g)\n" + UNTIMED,
    "stated step": "# dt = 20 ms\na (m/s2),b (g)\n" + UNTIMED,
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_read_alike(load, form):
    got = load(FORMS[form])
    assert (got.names, got.rate_hz, got.gaps_s) == (("a", "b"), 50, [])
    assert_allclose(got.samples, SI)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_read_alike_past_the_first_chunk(load, monkeypatch, encoding):
    monkeypatch.setattr(text, "HEAD_BYTES", 512)
    monkeypatch.setattr(text, "CHUNK_CHARACTERS", 300)
    got = load(CLEAN.replace("a (", "Süd ("), encoding)
    assert [(c.name, c.unit) for c in got.recording.channels] == [("Süd", "m/s²"), ("b", "g")]
    assert_allclose(got.samples, SI)
    assert_allclose(load(BODY, encoding).samples, VALUES)


@pytest.mark.parametrize("top", ["", "0,1\n", "A title, with a comma, or two, or three, or four\n\n"])
def test_channels_without_names_are_numbered(load, top):
    got = load(top + UNTIMED, rate_hz=50, unit="g")
    assert_allclose(got.samples, VALUES * G_M_S2)
    assert (got.names, got.recording.named) == (
        (("0", "1"), True) if top == "0,1\n" else (("ch1", "ch2"), False)
    )


@pytest.mark.parametrize(
    "names", [("29", "105"), ("acc_n", "acc_s"), ("N", "V"), ("T", "c"), ("rise time", "b")]
)
def test_names_are_not_mistaken_for_data_or_units(load, names):
    got = load(f"Site,Roof,East\ntime,{','.join(names)}\n" + BODY)
    assert got.names == names
    assert_allclose(got.samples, VALUES)


@pytest.mark.parametrize("top", ["", "acc\n"])
def test_a_lone_column_with_decimal_commas_is_one_channel(load, top):
    got = load(top + "".join(f"{a:.4f}\n".replace(".", ",") for a in VALUES[:, 0]), rate_hz=50)
    assert_allclose(got.samples, VALUES[:, :1])


@pytest.mark.parametrize(
    "cell", ["", "NaN", '"NAN"', "n/a", "OVER", "#DIV/0!", "-inf", "-9999", "9.9e37", "0.1x2"]
)
@pytest.mark.parametrize("line", [2, 30, 61])
def test_an_invalid_sample_is_nan_and_moves_nothing(load, cell, line):
    expected = SI.copy()
    expected[line - 2, 0] = np.nan
    got = load(with_line(line, f"{(line - 2) / 50},{cell},{VALUES[line - 2, 1]}"))
    assert got.names == ("a", "b")
    assert_allclose(got.samples, expected)


@pytest.mark.parametrize("line", ["0.56,0.1", "0.56,0.1,0.20.58,0.3,0.4"])
def test_a_garbled_line_is_missing_samples_and_is_named(load, line):
    got = load(with_line(30, line))
    assert np.isnan(got.samples).any(axis=1).nonzero()[0].tolist() == [28]
    assert "line 30" in got.notes


def test_a_count_that_happens_to_equal_a_sentinel_is_kept(load):
    assert_array_equal(load("z\n-10020\n-9999\n-9950\n", rate_hz=1).samples[:, 0], [-10020, -9999, -9950])


def test_flags_blank_their_channel_and_slow_gauges_stay_sparse(load):
    got = load("time,a,a:valid,e (µm/m),T (°F)\n0.0,1,1,5,\n0.1,2,0,,\n0.2,3,1,,212\n0.3,4,1,7,\n")
    assert got.names == ("a", "e", "T")
    assert_allclose(
        got.samples.T, [[1, np.nan, 3, 4], [5e-6, np.nan, np.nan, 7e-6], [np.nan, np.nan, 100, np.nan]]
    )


def test_a_slow_gauge_may_be_left_off_the_end_of_most_rows(load):
    got = load("time,a,T\ns,mV/V,kip\n" + "".join(f"{i},0.5{',20' * (i == 90)}\n" for i in range(200)))
    assert (got.names, np.isfinite(got.samples).sum(axis=0).tolist()) == (("a", "T"), [200, 1])


@pytest.mark.parametrize(("layout", "dead"), [("nan,{},{}", 0), ("{},,{}", 1), ("{} {} nan", 2)])
def test_a_dead_channel_without_a_name_keeps_its_place(load, layout, dead):
    got = load("".join(layout.format(*row) + "\n" for row in VALUES), rate_hz=50)
    assert_array_equal(got.samples, np.insert(VALUES, dead, np.nan, axis=1))


def test_groups_at_another_rate_are_left_out_until_asked_for(load):
    rows = "".join(f"{i / 50}\t{a}\t{i / 5}\t{b}\n" for i, (a, b) in enumerate(VALUES))
    file = "Zeit 1\ta\tZeit 2\tb\ns\tmm\ts\tmm\n" + rows
    first, second = load(file), load(file, time_column="3")
    assert (first.names, first.rate_hz, second.names, second.rate_hz) == (("a",), 50, ("b",), 5)
    assert "--time-column 3" in first.notes


@pytest.mark.parametrize("x_columns", ["No", "One"])
@pytest.mark.parametrize("mark", ".,")
def test_labview_segments_follow_each_other(load, x_columns, mark):
    file = f"LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\t{x_columns}\n***End_of_Header***\t\n"
    for first in (0, 30):
        file += (
            "\t\nChannels\t2\t\t\nSamples\t30\t30\t\nY_Unit_Label\tm/s^2\tg\t\nX_Dimension\tTime\tTime\t\n"
        )
        file += "X0\t0.0E+0\t0.0E+0\t\nDelta_X\t0.020000\t0.020000\t\n***End_of_Header***\t\t\t\n"
        file += "X_Value\ta\tb\tComment\n"
        for i in range(first, first + 30):
            x = i / 50 if x_columns == "One" else ""
            file += f"{x}\t{VALUES[i, 0]}\t{VALUES[i, 1]}" + "\ta remark" * (i == 0) + "\n"
    got = load(file.replace(".", mark))
    assert (got.names, got.rate_hz) == (("a", "b"), 50)
    assert_allclose(got.samples, SI)


def test_channels_are_chosen_by_name_or_number(load):
    assert_allclose(load(CLEAN, channels="B, 1").samples, SI[:, ::-1])


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("", {}, "is empty"),
        (HEADINGS, {}, "no rows of numbers"),
        ("\x01\x02\x03\x00" * 50, {}, "neither text nor a format"),
        ("time\n0.1\n0.2\n", {}, "no channel"),
        (UNTIMED, {}, "no sample rate: give it in Hz with --rate"),
        (CLEAN.replace(".", ","), {}, "commas marked both columns and decimals"),
        (CLEAN.replace("-", "neg"), {}, r"line \d+, column \d: .* is not a number"),
        ("a;b\n0,5;16.900\n0,6;15.100\n0,7;14.100\n", {"rate_hz": 1}, "may mean 16900"),
        ("1.5," * 2000 + "\n", {"rate_hz": 1}, "1024 columns"),
        ("1.5," * 100_000 + "\n", {"rate_hz": 1}, "1024 columns"),
        (("1.5," * 500 + "\n") * 3, {"rate_hz": 1}, "wider than long"),
        (
            "time,sensor,z\n" + "".join(f"{i % 40 // 2},{'AB'[i % 2]},0.5\n" for i in range(60)),
            {},
            "steps back",
        ),
        ("Range\nFS: 16 g\n" + UNTIMED, {}, "no sample rate"),
        ("this is version 2 of the notes\n" * 5, {"rate_hz": 1}, "no rows of numbers"),
        ("a;b\n5.348;724\n5.344;1.016\n5.301;840\n", {"rate_hz": 1}, "thousands or decimals"),
        ("a;b;c\n64.469;15.212;-724\n64.522;15.256;-840\n64.574;15.376;-892\n", {}, "thousands or decimals"),
        ("a,b\n(53),7\n(54),8\n(55),9\n", {"rate_hz": 1}, "line 2, column 1: .* is not a number"),
        (CLEAN, {"channels": "c"}, "give --channels one of a, b"),
        (CLEAN, {"unit": "gees"}, "--unit"),
        (CLEAN, {"time_unit": "g"}, "--time-unit"),
        (CLEAN, {"rate_hz": float("nan")}, "no sample rate"),
    ],
    ids=range(21),
)
def test_what_cannot_be_read_names_its_cause(load, file, options, message):
    with pytest.raises(InputError, match=message):
        load(file, **options)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 300), st.text(',;\t"\n -.e#:09a', max_size=4)), max_size=6))
def test_a_mangled_file_is_read_or_refused_with_a_reason(load, edits):
    file = CLEAN[:300]
    for at, typed in edits:
        file = file[:at] + typed + file[at + 1 :]
    try:
        assert load(file, default_rate_hz=50).samples.ndim == 2
    except InputError as error:
        assert "cannot be read (" not in str(error)  # noqa: PT017 - the catch-all, which names no remedy


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize(
    "odd",
    [
        *("0.5 1 2", "0.5 1E+2 -3e-320", "0.5 0.1234567890123456789012 9007199254740993"),
        *("0.5 1\n0.51 1 2 3", "0.5 1,2", "0.5 [1] 2", "0.5 1] [2", '0.5 "1" 2', "0.5 true null", "0.5 {} 2"),
        *("0.5 1e999 2", "0.5 7e300 2", f"0.5 {10**25} 2", "0.5 +1 .5", "0.5 01 2.", "0.5  2", ""),
    ],
)
def test_plain_rows_read_as_they_do_line_by_line(load, monkeypatch, separator, odd):
    def outcome():
        content = with_line(27, "ODD").replace(",", separator).replace("ODD", odd.replace(" ", separator))
        try:
            read = load("t a b".replace(" ", separator) + content[content.index("\n") :])
        except InputError as error:
            return str(error)
        return read.samples.tobytes(), read.gaps_s, read.notes

    at_once = outcome()
    monkeypatch.setattr(text.RowParser, "_plain", Mock(side_effect=ValueError))
    assert outcome() == at_once


def test_a_blank_within_a_dated_cell_does_not_outvote_tabs(load):
    rows = [f"2013-08-01 00:{minute:02}\t{minute % 7}.5" for minute in range(60)]
    rows[10:13] = [row.split("\t")[0] + "\t" for row in rows[10:13]]
    assert np.isnan(load("time\tair (°C)\n" + "\n".join(rows)).samples).sum() == 3
