import math

import pytest
from openpyxl import Workbook

from shared.errors import InputError
from shared.units import G_M_S2
from tests.support.exports import imported, mass_kg, stiffness_n_m

RIGID = dict.fromkeys(("ux", "uy", "uz", "fix", "fiy", "fiz"), "Rigid")
SPRING = {"fiy": "Flexible", "Stiffness Fiy [MNm/rad]": 5}
STRONG = 3 * 200e9 * (0.1 * 0.2**3 / 12) / 4**3
SPRUNG = 1 / (1 / STRONG + 16 / 5e6)


def at(x, y, z):
    return {"Coordinate X": x, "Coordinate Y": y, "Coordinate Z": z}


# A steel cantilever of 4 m along x, 200 mm deep and 100 mm wide. Each sheet has one row, but for the nodes.
CANTILEVER = {
    "Model": {
        "Global coordinate system": "Z vertical",
        "LCS of cross-section": "ZYX",
        "System of units": "Metric",
    },
    "StructuralMaterial": {"Name": "M", "Quality": "S355", "Unit mass": 8000, "E modulus": 200_000},
    "StructuralCrossSection": {"Name": "CS", "Material": "M", "Cross-section type": "Parametric"}
    | {"Shape": "Rectangle", "Parameters": "200; 100"},
    "StructuralPointConnection": {"Name": "tip", **at(4, 0, 0)},
    "StructuralCurveMember": {
        "Name": "B",
        "Cross section": "CS",
        "Nodes": "1; tip",
        "LCS": "z by vector",
        **at(0, 0, 1),
    },
    "StructuralPointSupport": {"Name": "S", "Node": 1, **RIGID},
}
ACROSS = {"LCS": "y by vector", **at(0, 1, 0)}
HINGE = {"Name": "H", "Member": "B", "Position": "Begin", **RIGID}


def saf(folder, **changes):
    book = Workbook()
    for name in CANTILEVER | changes:
        row, sheet = CANTILEVER.get(name, {}) | changes.get(name, {}), book.create_sheet(name)
        for cells in row.items() if name == "Model" else (row.keys(), row.values()):
            sheet.append(list(cells))
        sheet.sheet_state = "hidden" if name.startswith("Rel") else "visible"
    book["StructuralPointConnection"].append([1, 0, 0, 0])
    book["StructuralPointConnection"].append(["knee", 2, 0, 2])
    book.save(folder / "model.xlsx")
    return folder / "model.xlsx"


STIFFNESSES = {
    "as it is": ({}, STRONG),
    "y by vector": ({"StructuralCurveMember": {"LCS": "Y by vector"}}, STRONG / 4),
    "z by point": (
        {"StructuralCurveMember": {"Nodes": "tip;1", "LCS": "z by point", **at(9, 1, 0)}},
        STRONG / 4,
    ),
    "a rotation": ({"StructuralCurveMember": {"LCS Rotation [deg]": 90}}, STRONG / 4),
    "y up": ({"Model": {"Global coordinate system": "Y vertical"}}, STRONG / 4),
    "y up, and up in a section": (
        {"Model": {"Global coordinate system": "Y vertical", "LCS of cross-section": "YMinusZX"}},
        STRONG,
    ),
    "a spring support": ({"StructuralPointSupport": SPRING}, SPRUNG),
    "a spring support with y up": (
        {"Model": {"Global coordinate system": "Y vertical"}, "StructuralCurveMember": at(0, 1, 0)}
        | {"StructuralPointSupport": {"uy": "Flexible", "Stiffness Y": 0.5}},
        1 / (1 / STRONG + 1 / 5e5),
    ),
    "a semi-rigid end, on a hidden sheet": ({"RelConnectsStructuralMember": HINGE | SPRING}, SPRUNG),
    "decimal commas": ({"StructuralCrossSection": {"Parameters": "200,0;50,00"}}, STRONG / 2),
    "a catalogue name": (
        {"StructuralCrossSection": {"Cross-section type": "Manufactured", "Profile": "HEA200"}},
        600e9 / 64 * 3692e-8,
    ),
    "a stated moment": ({"StructuralCrossSection": {"Iy [cm⁴]": 1000}}, 600e9 / 64 * 1e-5),
    "a material by name": ({"StructuralMaterial": {"E modulus": None}}, STRONG * 210 / 200),
    # By virtual work: half a circle, and two rafters, of 2 m rise.
    "an arc": (
        {"StructuralCurveMember": {"Nodes": "1;knee;tip", "Segments": "Circular Arc", **ACROSS}},
        STRONG * 64 / 3 / (12 * math.pi),
    ),
    "a kink": (
        {"StructuralCurveMember": {"Nodes": "1;knee;tip", "Segments": "Line;Line", **ACROSS}},
        STRONG / math.sqrt(2),
    ),
    "imperial": (
        {
            "Model": {"System of units": "Imperial"},
            "StructuralMaterial": {"Unit mass": 490, "E modulus": 200e9 / 6894757},
            "StructuralCrossSection": {"Parameters": f"{200 / 25.4};{100 / 25.4}"},
            "StructuralPointConnection": at(4 / 0.3048, 0, 0),
        },
        STRONG,
    ),
}


@pytest.mark.parametrize(("changes", "expected"), STIFFNESSES.values(), ids=STIFFNESSES)
def test_stiffness_is_that_of_the_formula(tmp_path, changes, expected):
    assert stiffness_n_m(imported(saf(tmp_path, **changes))[0], "tip", "z") == pytest.approx(
        expected, rel=5e-3
    )


def test_the_system_line_and_eccentricities_add_up(tmp_path):
    member = {"System line": "Top", "Analysis Z Eccentricity of End Node [mm]": 30}
    (member,) = imported(saf(tmp_path, StructuralCurveMember=member))[0].members
    assert [offset_m[2] for offset_m in member.offsets_m] == pytest.approx([-0.1, -0.07], abs=1e-5)


@pytest.mark.parametrize(("kind", "kg"), [("Permanent", 640 + 3000 / G_M_S2), ("Variable", 640)])
def test_only_permanent_loads_are_mass(tmp_path, kind, kg):
    load = {"Name": "L", "Load case": "LC", "Member": "B", "Direction": "Z", "Distribution": "Trapez"}
    load |= {
        "Value 1": -1,
        "Value 2": -2,
        "Coordinate definition": "Absolute",
        "Start point": 1,
        "End point": 3,
    }
    path = saf(tmp_path, StructuralLoadCase={"Name": "LC", "Action type": kind}, StructuralCurveAction=load)
    assert mass_kg(imported(path)[0]) == pytest.approx([kg] * 3)


def test_a_uniform_load_follows_an_arc(tmp_path):
    path = saf(
        tmp_path,
        StructuralCurveMember={"Nodes": "1;knee;tip", "Segments": "Circular Arc"},
        StructuralLoadCase={"Name": "LC", "Action type": "Permanent"},
        StructuralCurveAction={"Name": "L", "Load case": "LC", "Member": "B", "Direction": "Z"}
        | {"Distribution": "Uniform", "Value 1": -1, "Location": "Projection"},
    )
    assert mass_kg(imported(path)[0])[2] == pytest.approx(160 * 2 * math.pi + 4000 / G_M_S2, rel=1e-3)


REFUSALS = {
    "other curves": {"StructuralCurveMember": {"Nodes": "1;knee;tip", "Segments": "Parabolic arc"}},
    "names no vertical axis": {"Model": {"Global coordinate system": None}},
    'joint "9" is used but not defined': {"StructuralPointSupport": {"Node": 9}},
    'row 2: uz is "Stiff"': {"StructuralPointSupport": {"uz": "Stiff"}},
    '"Stiffness z" needs one number': {"StructuralPointSupport": {"uz": "Flexible"}},
    "unknown shape": {"StructuralCrossSection": {"Shape": "Oval"}},
    "supports along lines": {"StructuralCurveConnection": {"Name": "S2"}},
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        imported(saf(tmp_path, **REFUSALS[cause]))
