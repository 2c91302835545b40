import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import InputError
from shared.tables import read_manifest, read_table, write_csv
from shared.tables.numbers import parse_number

CLEAN = "name,x (mm),mass\n007,1500.5,-2.25\nSüd,20,\n"
EXPECTED = [("007", 1.5005, -2.25), ("Süd", 0.02, None)]


@pytest.fixture
def save(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return path

    return save


def joints(path):
    table = read_table(path, required=("name", "x"), optional=("mass",))
    return [(row.text("name"), round(row.number("x", "m"), 9), row.number("mass", "kg")) for row in table]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\r\n\r\n") + ",,,\n",
        CLEAN.replace("1500.5", '"1,500.5"').replace("-", "−"),
        CLEAN.replace("1500.5", "1.5005 m"),
        CLEAN.replace("name,x (mm),mass", " NAME , X_mm ,Mass [kg]"),
        CLEAN.replace("name,x (mm),mass", "name,x,mass\n-,[mm],kg"),
        "sep=,\nJoints of the roof\nName,Roof\n\n" + CLEAN + "# surveyed, roughly\nTotal,1520.5,-2.25\n",
        "```csv\n" + CLEAN + "```\n",
        "mass,remark,x (mm),name\n-2.25,new,1500.5,007\nn/a,,20,Süd\n",
        "name  x_mm    mass\n007   1500.5  -2.25\nSüd   20\n",
    ],
)
def test_tables_as_people_save_them_read_alike(save, text):
    assert joints(save(text)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_read_alike(save, encoding):
    assert joints(save(CLEAN, encoding)) == EXPECTED


def test_a_workbook_keeps_names_as_typed_and_its_row_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Joints")
    for row in [[], [None, "Name", "x (mm)"], [None, "007", 1.234], [None, 105, 2]]:
        sheet.append(row)
    book.save(path := tmp_path / "joints.xlsx")
    assert joints(path) == [("007", 0.001234, None), ("105", 0.002, None)]
    assert [row.line for row in read_table(path, ["name"], ["x"])] == [3, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "no row of headings: begin it with name,x,mass"),
        ("name,x\n", "no rows"),
        ("name,mass\nA,1\n", "no column is headed x"),
        ("name,x,mas\nA,1,2\n", 'unknown heading "mas": rename it "mass"'),
        ("name,x,X (m)\nA,1,2\n", 'two columns are headed "x"'),
        ("name,x\n\nA,1,5\n", "row 3: .* beyond the last heading"),
        ('name,x\nA,"1,234"\n', "row 2: x: .* may mean 1234 or 1.234"),
        ("name,x\nA,900\nB,4.000\n", "row 3: x: .* may mean 4000 or"),
        ("name;x\nA;900\nB;4.125\n", "row 3: x: .* may mean 4125 or"),
        ("name;x\nA;0,5\nB;1.234\n", "row 3: x: .* may mean"),
        ("name,x (kg)\nA,1\n", '"kg" is not a unit that converts to m'),
        ("name,x\nA,#REF!\n", "row 2: x: .* is not a number"),
        ("name,x\nA,1e999\n", "too large"),
        ("name,x\nA,10²\n", "not a plain number"),
        ('name,x\n"A,1\nB,2\n', "close its quote"),
    ],
)
def test_mistakes_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        joints(save(text))


def test_a_heading_that_may_stand_for_an_absent_column_is_reported(save, caplog):
    assert joints(save("name,x,Gewicht\nA,1,2\n")) == [("A", 1, None)]
    assert "ignored Gewicht" in caplog.text


def test_a_percent_sign_is_a_unit(save):
    (row,) = read_table(save("strain (%)\n50\n"), ["strain"])
    assert row.number("strain", "m/m") == 0.5


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_number_is_read_back_with_either_mark(value, mark):
    assert parse_number(repr(value).replace(".", mark), mark) == (value, "")


def test_a_manifest_finds_files_beside_it_and_evens_out_labels(save, tmp_path):
    path = save("File;Label\nday 1\\a.mat; Healthy\nb.mat;Crack  West\nc.mat;crack west\nb.mat;crack west\n")
    assert read_manifest(path) == [
        (tmp_path / "day 1" / "a.mat", "healthy"),
        (tmp_path / "b.mat", "Crack West"),
        (tmp_path / "c.mat", "Crack West"),
    ]


@pytest.mark.parametrize(
    ("rows", "message"), [("a.mat,\n", "row 2: give both"), ("a.mat,x\na.mat,y\n", "row 3: row 2 labels")]
)
def test_a_manifest_with_a_doubtful_label_is_refused(save, rows, message):
    with pytest.raises(InputError, match=message):
        read_manifest(save("file,label\n" + rows))


def test_written_text_stays_text_and_numbers_stay_numbers():
    write_csv(out := io.StringIO(), ["=h"], [["=1+1", "-5", " @a", "\tb", "ok", -5, np.float32(-0.5), None]])
    rows = list(csv.reader(io.StringIO(out.getvalue())))
    assert rows == [["'=h"], ["'=1+1", "'-5", "' @a", "'\tb", "ok", "-5", "-0.5", ""]]


@given(name=st.text("=+-@',;\"a1", min_size=1).map(lambda text: text + "q"))
def test_written_names_are_read_back(tmp_path_factory, name):
    with (path := tmp_path_factory.mktemp("t") / "t.csv").open("w") as stream:
        write_csv(stream, ["name", "x"], [[name, 1]])
    assert joints(path) == [(name, 1, None)]
