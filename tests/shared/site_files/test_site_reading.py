import csv
import math

import openpyxl
import pytest

from shared.errors import InputError
from shared.site import Sampling
from shared.site_files import read_draft, read_site
from tests.support.site_folders import edited

TOML = "site.toml"


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    return read_site(edited(tmp_path_factory.mktemp("bridge")))


def test_gateways_and_regions_are_derived(bridge):
    assert [(g.name, g.region) for g in bridge.gateways] == [("west", "west"), ("east", "east")]
    regions = {member.name: member.region for member in bridge.members}
    assert (regions["BS0-BS1"], regions["BS7-BS8"]) == ("west", "east")
    assert bridge.sampling.level == Sampling().level


def test_members_without_a_region_join_the_one_given_near_them(tmp_path):
    site = read_site(edited(tmp_path, ("members.csv", "BS0,BS1,chord,", "BS0,BS1,chord,Abutment")))
    assert site.regions == ("Abutment", "east")
    assert site.gateways[0].region == "Abutment"


def test_a_site_may_have_sensors_alone(tmp_path):
    site = read_site(
        edited(tmp_path, ("sensors.csv", None, "lone,accelerometer,g2,\n"), example="sensors-only")
    )
    assert not site.members
    assert site.channels("g2") == ("lone",)


@pytest.mark.parametrize(
    ("row", "area_cm2", "iy_cm4", "iz_cm4", "j_cm4"),
    [
        ("pipe,168.3,,,5,", 25.65, 855.8, 855.8, 1712),
        ("rod,20,,,,", math.pi, math.pi / 4, math.pi / 4, math.pi / 2),
        ("box,,200,100,10,", 56, 2778.7, 898.7, 2088.6),
        ("rectangle,,200,100,,", 200, 6666.7, 1666.7, 4578),
        ("I,,300,150,7.1,10.7", 51.88, 7999, 602.7, 15.70),
    ],
)
def test_shapes_give_their_properties(tmp_path, row, area_cm2, iy_cm4, iz_cm4, j_cm4):
    folder = edited(tmp_path, example="paper")
    headings = "name,shape,diameter (mm),depth (mm),width (mm),wall (mm),flange (mm)"
    (folder / "sections.csv").write_text(f"{headings}\nring,{row}\nrib,{row}\n")
    section = read_site(folder).sections[0]
    found = section.area_m2 * 1e4, section.iy_m4 * 1e8, section.iz_m4 * 1e8, section.j_m4 * 1e8
    assert found == pytest.approx((area_cm2, iy_cm4, iz_cm4, j_cm4), rel=1e-3)


def test_only_a_section_that_bends_needs_its_moments(tmp_path):
    folder = edited(tmp_path)
    (folder / "sections.csv").write_text(
        "name,area (cm2)\n"
        + "".join(f"{s},20\n" for s in ["brace", "chord", "diagonal", "portal", "crossbeam", "strut"])
    )
    assert {mistake.rows for mistake in read_draft(folder).mistakes.of("mistake")} == {(3, 4, 5, 6, 7)}


@pytest.mark.parametrize(
    "edits",
    [
        [(TOML, "# A Lamella", "\ufeff# A Lamella"), (TOML, "\n", "\r\n")],
        [("sections.csv", ",", ";"), ("sections.csv", ".", ",")],
        [("sections.csv", "E (GPa)", "E [N/mm²]"), ("sections.csv", ",210,", ",210000,")],
        [("members.csv", "name,start,end", "Member,From,To"), ("members.csv", ",BS1,", ",bs1 ,")],
        [("members.csv", ",yes", ",TRUE"), ("members.csv", ",no", ",")],
        [("masses.csv", "(kg)", "(t)"), ("masses.csv", ",900,", ",0.9,"), ("masses.csv", ",450,", ",0.45,")],
        [("supports.csv", "x y z", "Pinned"), ("supports.csv", "x z", '"X, Z"')],
        [("sensors.csv", "x y z", "XYZ"), ("sensors.csv", "t1,temperature,west", "t1,Thermometer,West")],
    ],
)
def test_other_spellings_give_the_same_site(tmp_path, bridge, edits):
    assert read_site(edited(tmp_path, *edits)) == bridge


def test_tables_may_be_workbooks(tmp_path, bridge):
    folder = edited(tmp_path, (TOML, ".csv", ".xlsx"))
    for table in folder.glob("*.csv"):
        book = openpyxl.Workbook()
        for row in csv.reader(table.read_text().splitlines()):
            book.active.append([float(cell) if cell[:1].isdigit() else cell for cell in row])
        book.save(table.with_suffix(".xlsx"))
        table.unlink()
    assert read_site(folder / TOML) == bridge


MISTAKES = [
    (
        "members.csv",
        "BS1-BS2,BS1,BS2",
        "BS1-BS2,BS1,BS22",
        3,
        'end "BS22" is unknown: correct it (the nearest is "BS2")',
    ),
    ("members.csv", "BS2,BS3,chord", "BS2,BS3,cord", 4, "add it to sections.csv"),
    ("members.csv", "BS3-BS4,", "BS0-BS1,", 5, "already in row 2"),
    ("members.csv", "BS4-BS5,BS4,BS5", "BS4-BS5,BS4,BS4", 6, "no length"),
    ("members.csv", "BS5,BS6,chord,,no", "BS5,BS6,chord,,maybe", 7, "yes or no"),
    ("joints.csv", None, "stray,1,2,3\n", 36, "no member meets"),
    ("joints.csv", "BS1,4,", "BS1,four,", 3, "not a number"),
    ("joints.csv", "BS2,8,0,0", "BS2,8,0,", 4, "z is empty"),
    ("sections.csv", "150,150,8,210", "150,150,8,210000", 2, "unit in the column's heading"),
    ("sections.csv", "100,100,5,", "100,100,55,", 3, "walls are thicker"),
    ("sections.csv", "6.3,210,7850\ncross", "6.3,210,7.85\ncross", 4, "density reads as 7.85"),
    ("sections.csv", "strut,box", "strut,star", 6, "or pipe, rod"),
    ("supports.csv", "BN0,x z", "BN0,x w", 3, 'like "x y z"'),
    ("masses.csv", "BS1,900", "BS1,-900", 3, "plausible"),
    ("masses.csv", None, "BS2,10,no\n", 20, "merge the two rows"),
    ("sensors.csv", "west,BS1,", "west,BS0,", 2, "reads nothing"),
    ("sensors.csv", "BS2,,x y z", "BS2,,", 3, "axes is empty"),
    ("sensors.csv", "BS3,,x y z", "BS3,,z z", 4, 'axes is "z z"'),
    ("sensors.csv", "a4,accelerometer", "a4,microphone", 5, "write accelerometer"),
    ("sensors.csv", "t1,temperature,west", "t1,temperature,north", 7, "has no accelerometer"),
    ("sensors.csv", "a6,accelerometer,east", "a6,accelerometer,far/east", 8, "is no name"),
    ("sensors.csv", "s1,strain,east,,", "s1,deflection,east,,", 13, "joint is empty"),
    ("sensors.csv", "t2,", "a7.x,", 14, 'already has a channel "a7.x"'),
    (TOML, "rate_hz", "rate", 17, "sampling.rate: no such setting"),
]
LONE_MISTAKES = [
    ("joints.csv", "(m)", "(mm)", None, 'like "x (m)"'),
    ("joints.csv", "x (m)", "x (kg)", 2, "not a unit that converts"),
    ("joints.csv", "y (m)", "w (m)", 1, "no column is headed y"),
    ("sections.csv", "E (GPa)", "E", 2, "e reads as 210 Pa"),
    ("sections.csv", "wall (mm)", "wall", 2, "wall reads as 8 m"),
    ("sensors.csv", "east,,BS4-BS5", "east,,BS4-BS9", 13, "add it to members.csv"),
    ("sensors.csv", None, "".join(f"b{i},accelerometer,west,BS4,,xyz\n" for i in range(6)), None, "over 32"),
    ("sensors.csv", None, "".join(f"b{i},accelerometer,g{i},BS4,,z\n" for i in range(63)), None, "over 64"),
    ("joints.csv", None, "".join(f"n{i},0,0,{i}\n" for i in range(2500)), None, "2,500 joints"),
    ("members.csv", None, "m,BS0,BS1,chord\n" * 5000, None, "5,000 members"),
    ("members.csv", None, "\n" * 2**22, None, "over 4 MB"),
    (TOML, "version = 2", "version = 3", 3, "write 1 or 2, not 3"),
    (TOML, "version = 2", "version = ", 3, "not TOML"),
    (TOML, '"footbridge"', '"foot/bridge"', 4, "letters, digits"),
    (TOML, '# watch = ["BS1-BS2"', "watch = [7", 6, '"7" is unknown'),
    (TOML, 'supports = "supports.csv"', "", 8, "needs its supports"),
    (TOML, 'masses = "masses.csv"', "", 21, "no free joint is loaded"),
    (TOML, "[sampling]", '[sampling]\nwavelet = "bior2.2"', 17, "orthogonal"),
    (TOML, "4096", "64", 18, "too few"),
    (TOML, "0.3, 0.6", "0.6, 0.3", 27, "rising"),
    (TOML, None, "[gateways.north]\n", 28, "are on west, east"),
    (TOML, None, '[gateways.west]\nsees = ["north"]\n', 29, "regions are east, west"),
    (TOML, None, "gateways = 1\n", 28, "no such setting"),
]


@pytest.mark.parametrize(
    ("file", "old", "new", "row", "said"), MISTAKES + LONE_MISTAKES, ids=lambda x: str(x)[:24]
)
def test_one_mistake_is_reported_once_at_its_place(tmp_path, file, old, new, row, said):
    mistakes = read_draft(edited(tmp_path, (file, old, new))).mistakes.of("mistake")
    assert said in mistakes[0].message
    assert (mistakes[0].file.name, min(mistakes[0].rows, default=None)) == (file, row)
    assert len({mistake.message[:12] for mistake in mistakes}) == 1


def test_every_mistake_is_reported_at_once(tmp_path):
    # What a sensor on a support reads depends on the settings, which the last edit spoils.
    edits = [each for each in MISTAKES if each[4] != "reads nothing"]
    with pytest.raises(InputError) as refusal:
        read_site(edited(tmp_path, *(each[:3] for each in edits)))
    lines = str(refusal.value).splitlines()
    for file, _, _, row, said in edits:
        assert any(f"{file}, row {row}: " in line and said in line for line in lines), said


def test_millimetres_under_a_heading_of_metres_are_one_mistake(tmp_path):
    folder = edited(tmp_path)
    rows = list(csv.reader((folder / "joints.csv").read_text().splitlines()))[1:]
    (folder / "joints.csv").write_text(
        "name,x,y,z\n" + "".join(f"{n},{x}000,{y}000,{z}000\n" for n, x, y, z in rows)
    )
    with pytest.raises(InputError, match=r'^\S+joints.csv: .* like "x \(mm\)"$'):
        read_site(folder)


def test_doubtful_rows_are_warned_of_but_read(tmp_path):
    edits = ("members.csv", None, "twin,BS1,BS0,chord\n"), ("sensors.csv", "BS1,,x y z", "BN8,,x y z")
    draft = read_draft(edited(tmp_path, *edits))
    assert not draft.mistakes.of("mistake")
    assert [(w.file.name, w.rows) for w in draft.mistakes.of("warning")] == [
        ("members.csv", (96,)),
        ("sensors.csv", (2,)),
    ]


def test_missing_files_are_named(tmp_path):
    with pytest.raises(InputError, match="lamella init"):
        read_site(tmp_path)
    (edited(tmp_path) / "joints.csv").unlink()
    with pytest.raises(InputError, match=r"^\S+joints.csv: does not exist"):
        read_site(tmp_path)
