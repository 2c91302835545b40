import re

import pytest

from shared.errors import InputError
from shared.units import G_M_S2
from tests.support.exports import (
    AREA_M2,
    COLUMN,
    E_PA,
    FIXED,
    IY_M4,
    IZ_M4,
    LENGTH_M,
    MATERIALS,
    SECTIONS,
    TIP_KG,
    imported,
    mass_kg,
    s2k,
    s2k_text,
    stiffness_n_m,
)

STRONG, WEAK = (3 * E_PA * inertia / LENGTH_M**3 for inertia in (IY_M4, IZ_M4))
JOINTS, FRAMES, ASSIGNED = "JOINT COORDINATES", "CONNECTIVITY - FRAME", "FRAME SECTION ASSIGNMENTS"
RESTRAINTS, MASSES = "JOINT RESTRAINT ASSIGNMENTS", "JOINT ADDED MASS ASSIGNMENTS"
TURNS = "JOINT LOCAL AXES ASSIGNMENTS 1 - TYPICAL"
HEAVY = {MATERIALS: ["Material=S UnitWeight=78.4532 UnitMass=8 E1=2E+08 U12=0.3"]}  # 640 kg in the column
BEAM = {JOINTS: ["Joint=1 XorR=0 Y=0 Z=0", "Joint=2 XorR=4 Y=0 Z=0"]}


def in_series(*stiffnesses):
    return 1 / sum(1 / each for each in stiffnesses)


def link(rows, axes=()):
    """The column stands on a link of no length."""
    return {
        JOINTS: [*COLUMN[JOINTS], "Joint=0 XorR=0 Y=0 Z=0"],
        "JOINT MERGE NUMBER ASSIGNMENTS": ["Joint=0 MergeNumber=1"],
        RESTRAINTS: [f"Joint=0 {FIXED}"],
        "CONNECTIVITY - LINK": ["Link=L JointI=0 JointJ=1"],
        "LINK PROPERTY ASSIGNMENTS": ["Link=L LinkProp=P"],
        "LINK PROPERTY DEFINITIONS 01 - GENERAL": ["Link=P LinkType=Linear Mass=0"],
        "LINK PROPERTY DEFINITIONS 02 - LINEAR": [
            f"Link=P DOF={dof} {rows.get(dof, 'Fixed=Yes')}" for dof in ("U1", "U2", "U3", "R1", "R2", "R3")
        ],
        "LINK LOCAL AXES ASSIGNMENTS 1 - TYPICAL": axes,
    }


STIFFNESSES = {
    "a column's depth lies along x": ({}, "x", STRONG),
    "and its width along y": ({}, "y", WEAK),
    "a rounding error out of plumb": (
        {JOINTS: ["Joint=1 XorR=0 Y=0 Z=0", "Joint=2 XorR=0 Y=0.001 Z=4"]},
        "x",
        STRONG,
    ),
    "a beam's depth is upright": (BEAM, "z", STRONG),
    "an angle": ({"FRAME LOCAL AXES ASSIGNMENTS 1 - TYPICAL": ["Frame=C Angle=90"]}, "x", WEAK),
    "a section's and a frame's modifiers multiply": (
        {SECTIONS: [COLUMN[SECTIONS][0] + " I3Mod=0.5"], "FRAME PROPERTY MODIFIERS": ["Frame=C I33Mod=0.7"]},
        "x",
        0.35 * STRONG,
    ),
    "sizes alone": ({SECTIONS: ["SectionName=R Material=S Shape=Rectangular t3=0.2 t2=0.12"]}, "x", STRONG),
    "a shear area": (
        {SECTIONS: [COLUMN[SECTIONS][0] + " AS2=0.0001"]},
        "x",
        in_series(STRONG, E_PA / 2.6 * 1e-4 / LENGTH_M),
    ),
    "another material": (
        {
            MATERIALS: [*COLUMN[MATERIALS], "Material=A UnitMass=0 E1=1E+08"],
            ASSIGNED: ["Frame=C AnalSect=R MatProp=A"],
        },
        "x",
        STRONG / 2,
    ),
    "a partial fixity": (
        {
            "FRAME RELEASE ASSIGNMENTS 1 - GENERAL": ["Frame=C M3I=Yes PartialFix=Yes"],
            "FRAME RELEASE ASSIGNMENTS 2 - PARTIAL FIXITY": ["Frame=C M3I=5000"],
        },
        "x",
        in_series(STRONG, 5e6 / LENGTH_M**2),
    ),
    "a rigid zone": (
        {"FRAME OFFSET ALONG LENGTH ASSIGNMENTS": ["Frame=C Type=User LengthI=2 LengthJ=0 RigidFactor=0.5"]},
        "x",
        STRONG * (4 / 3) ** 3,
    ),
    "a cardinal point": (
        {"FRAME INSERTION POINT ASSIGNMENTS": ['Frame=C CardinalPt="8 (top center)" Transform=Yes']},
        "z",
        in_series(E_PA * AREA_M2 / LENGTH_M, E_PA * IY_M4 / LENGTH_M / 0.1**2),
    ),
    "a cardinal point that is only drawn": (
        {"FRAME INSERTION POINT ASSIGNMENTS": ['Frame=C CardinalPt="8 (top center)" Transform=No']},
        "z",
        E_PA * AREA_M2 / LENGTH_M,
    ),
    "a spring in a joint's own axes": (
        {
            TURNS: ["Joint=1 AngleA=90 AngleB=0 AngleC=0"],
            RESTRAINTS: ["Joint=1 U2=Yes U3=Yes R1=Yes R2=Yes R3=Yes"],
            "JOINT SPRING ASSIGNMENTS 1 - UNCOUPLED": ["Joint=1 CoordSys=Local U1=100"],
        },
        "y",
        in_series(WEAK, 1e5),
    ),
    "a cylindrical system off the origin": (
        {
            "COORDINATE SYSTEMS": ["Name=CYL Type=Cylindrical X=1 Y=0 Z=0 AboutZ=90 AboutY=0 AboutX=0"],
            JOINTS: ["Joint=1 XorR=0 Y=0 Z=0", "Joint=2 CoordSys=CYL CoordType=Cylindrical XorR=1 T=90 Z=4"],
        },
        "x",
        STRONG,
    ),
    "a step in the section": (
        {
            SECTIONS: [
                *COLUMN[SECTIONS],
                "SectionName=B Material=S Area=0.02 TorsConst=1E-04 I33=16E-05 I22=2E-05",
            ],
            "FRAME SECTION PROPERTIES 05 - NONPRISMATIC": [
                "SectionName=N StartSect=B EndSect=B LengthType=Absolute AbsLength=1",
                "SectionName=N StartSect=R EndSect=R LengthType=Variable VarLength=7",
            ],
            ASSIGNED: ["Frame=C AnalSect=N"],
        },
        "x",
        STRONG * 64 / (27 + 37 / 2),
    ),
    "a rigid link": (link({}), "x", STRONG),
    "a link's 2 is along x": (link({"U2": "Fixed=No TransKE=300"}), "x", in_series(STRONG, 3e5)),
    "a turned link": (
        link({"R3": "Fixed=No RotKE=900"}, ["Link=L Angle=90"]),
        "y",
        in_series(WEAK, 9e5 / 16),
    ),
}


@pytest.mark.parametrize(("tables", "axis", "expected"), STIFFNESSES.values(), ids=STIFFNESSES)
def test_stiffness_is_that_of_the_formula(tmp_path, tables, axis, expected):
    site, _ = imported(s2k(tmp_path, tables))
    assert stiffness_n_m(site, "2", axis) == pytest.approx(
        expected, rel=5e-3
    )  # a link's member gives way a little


def test_a_taper_is_within_three_percent_of_its_integral(tmp_path):
    tables = {
        SECTIONS: [
            *COLUMN[SECTIONS],
            "SectionName=B Material=S Area=0.04 TorsConst=1E-04 I33=64E-05 I22=4E-05",
        ],
        "FRAME SECTION PROPERTIES 05 - NONPRISMATIC": [
            "SectionName=N StartSect=B EndSect=R LengthType=Variable VarLength=1 EI33Var=Cubic"
        ],
        ASSIGNED: ["Frame=C AnalSect=N"],
    }
    integral = 0.0681472  # of s² / (1 + s)³ from 0 to 1
    assert stiffness_n_m(imported(s2k(tmp_path, tables))[0], "2", "x") == pytest.approx(
        STRONG / 3 / integral, rel=0.03
    )


@pytest.mark.parametrize(
    ("units", "newtons", "metres"),
    [
        ("Kip, in, F", 4448.2216, 0.0254),
        ("lb, ft, F", 4.4482216, 0.3048),
        ("N, mm, C", 1, 1e-3),
        ("Tonf, cm, C", 9806.65, 0.01),
    ],
)
def test_every_set_of_units_gives_the_same_column(tmp_path, units, newtons, metres):
    sizes = f"Area={AREA_M2 / metres**2} I33={IY_M4 / metres**4} I22={IZ_M4 / metres**4}"
    tables = {
        "PROGRAM CONTROL": [f'CurrUnits="{units}"'],
        MATERIALS: [f"Material=S UnitMass={8000 * metres**4 / newtons} E1={E_PA * metres**2 / newtons}"],
        SECTIONS: [f"SectionName=R Material=S {sizes}"],
        JOINTS: ["Joint=1 XorR=0 Y=0 Z=0", f"Joint=2 XorR=0 Y=0 Z={4 / metres}"],
        MASSES: [f"Joint=2 Mass1={TIP_KG * metres / newtons}"],
    }
    site, _ = imported(s2k(tmp_path, tables))
    assert (stiffness_n_m(site, "2", "x"), *mass_kg(site)) == pytest.approx((STRONG, 1640, 640, 640))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text).encode(),
        lambda text: text.replace(" Area=", " _\n        Area=").replace("\n", "\r\n").encode(),
        lambda text: (
            text.replace("XorR", "XORR").replace("JOINT COORDINATES", "Joint Coordinates").encode("utf-16")
        ),
        lambda text: text.replace("Material=S", 'Material="Béton = 25_"').encode("cp1252"),
    ],
    ids=["decimal commas", "continued lines", "case and UTF-16", "quoted names"],
)
def test_however_it_was_saved_it_is_the_same_site(tmp_path, saved):
    (tmp_path / "model.$2K").write_bytes(saved(s2k_text(COLUMN)))
    assert imported(tmp_path / "model.$2K") == imported(s2k(tmp_path))


def source(elements, masses, **patterns):
    first = (
        f"MassSource=B Elements={elements} Masses={masses} Loads={'Yes' if patterns else 'No'} IsDefault=Yes"
    )
    rows = [f"MassSource=B LoadPat={name} Multiplier={factor}" for name, factor in patterns.items()]
    return {
        "MASS SOURCE": ["MassSource=A Elements=No Masses=No Loads=No IsDefault=No", first, *rows],
        "LOAD PATTERN DEFINITIONS": [
            "LoadPat=SW DesignType=Dead SelfWtMult=1",
            'LoadPat=G DesignType="Super Dead"',
        ],
    }


def along(direction, rest="RelDistA=0 RelDistB=1 FOverLA=1 FOverLB=1"):
    return {"FRAME LOADS - DISTRIBUTED": [f"Frame=C LoadPat=G Type=Force Dir={direction} {rest}"]}


KN_KG = 1000 / G_M_S2
RAFTER = {JOINTS: ["Joint=1 XorR=0 Y=0 Z=0", "Joint=2 XorR=3.2 Y=0 Z=2.4"]}
SOURCES = {
    "elements alone": (source("Yes", "No"), 640),
    "self-weight as a load": (source("No", "Yes", SW=1), 1640),
    "a mass modifier": ({"FRAME PROPERTY MODIFIERS": ["Frame=C AMod=10 MassMod=0.5 WeightMod=3"]}, 1320),
    "a weight modifier": (
        source("No", "No", SW=1) | {"FRAME PROPERTY MODIFIERS": ["Frame=C MassMod=0 WeightMod=2"]},
        1280,
    ),
    "a line mass": ({"FRAME ADDED MASS ASSIGNMENTS": ["Frame=C MassPerLen=0.1"]}, 2040),
    "a share of a joint load": (
        source("No", "No", G=0.3)
        | {"JOINT LOADS - FORCE": ["Joint=2 LoadPat=G CoordSys=GLOBAL F1=9 F3=-10"]},
        3 * KN_KG,
    ),
    "gravity": (source("No", "No", G=1) | RAFTER | along("Gravity"), 4 * KN_KG),
    "gravity in plan": (source("No", "No", G=1) | RAFTER | along('"Gravity Proj"'), 3.2 * KN_KG),
    "a local triangle": (
        source("No", "No", G=1)
        | RAFTER
        | along("2", "DistType=AbsDist AbsDistA=1 AbsDistB=4 FOverLA=0 FOverLB=-2"),
        3 * 0.8 * KN_KG,
    ),
    "an old mass source": (
        {"MASSES 1 - MASS SOURCE": ["MassFrom=All LoadPat=G Multiplier=1"]} | along("Gravity"),
        1640 + 4 * KN_KG,
    ),
}


@pytest.mark.parametrize(("tables", "kg"), SOURCES.values(), ids=SOURCES)
def test_the_mass_source_is_followed(tmp_path, tables, kg):
    assert mass_kg(imported(s2k(tmp_path, HEAVY | tables))[0]) == pytest.approx([kg] * 3, rel=1e-4)


def test_dead_loads_outside_the_mass_source_are_weighed_and_listed(tmp_path):
    site, noted = imported(s2k(tmp_path, HEAVY | source("Yes", "No") | along("Gravity")))
    assert (mass_kg(site)[2], noted["dead loads outside the mass source"].mass_kg) == pytest.approx(
        (640, 4 * KN_KG)
    )


@pytest.mark.parametrize(
    ("mesh", "names"), [([], ["C/1", "C/2", "D"]), (["Frame=C AutoMesh=No"], ["C", "D"])]
)
def test_a_frame_is_joined_to_a_joint_on_its_way_unless_told_not_to(tmp_path, mesh, names):
    more = {
        JOINTS: ["Joint=3 XorR=0 Y=0 Z=1", "Joint=4 XorR=2 Y=0 Z=1"],
        FRAMES: ["Frame=D JointI=3 JointJ=4"],
        ASSIGNED: ["Frame=D AnalSect=R"],
        "FRAME AUTO MESH ASSIGNMENTS": mesh,
    }
    site, noted = imported(s2k(tmp_path, more=more))
    assert (list(site.member_names), "members that pass through a joint" in noted) == (names, bool(mesh))


@pytest.mark.parametrize(("section", "members", "ties"), [("None", 1, 0), ("R MatProp=RIGID", 1, 1)])
def test_a_dummy_frame_is_no_member_but_its_mass_stays(tmp_path, section, members, ties):
    more = {
        MATERIALS: ["Material=RIGID UnitMass=0 E1=2E+14"],
        JOINTS: ["Joint=3 XorR=2 Y=0 Z=4"],
        FRAMES: ["Frame=D JointI=2 JointJ=3"],
        ASSIGNED: [f"Frame=D AnalSect={section}"],
    }
    more |= (
        {MASSES: ["Joint=3 Mass1=0.2"]}
        if ties
        else {"FRAME ADDED MASS ASSIGNMENTS": ["Frame=D MassPerLen=0.1"]}
    )
    site, _ = imported(s2k(tmp_path, more=more))
    assert (len(site.members), len(site.ties), mass_kg(site)[0]) == (members, ties, pytest.approx(1200))


def test_crossing_frames_are_joined_if_asked(tmp_path):
    more = {
        JOINTS: ["Joint=3 XorR=-1 Y=0 Z=3", "Joint=4 XorR=2 Y=0 Z=3"],
        FRAMES: ["Frame=D JointI=3 JointJ=4"],
        ASSIGNED: ["Frame=D AnalSect=R"],
        "FRAME AUTO MESH ASSIGNMENTS": [f"Frame={name} AutoMesh=Yes AtFrames=Yes" for name in "CD"],
    }
    site, _ = imported(s2k(tmp_path, more=more))
    assert (site.points_m["CxD"], len(site.members)) == ((0, 0, 3), 4)


def table_top(thickness, meshed=False):
    """Four columns, with beams round their heads and a slab or a sheet on those."""
    corners = [(0, 0), (5, 0), (5, 5), (0, 5)]
    areas = [f"Area=A{n} Joint1=T{n} Joint2=T{(n + 1) % 4} Joint3=M" for n in range(4)]
    areas = areas if meshed else ["Area=A0 Joint1=T0 Joint2=T1 Joint3=T2 Joint4=T3"]
    return {
        MATERIALS: [*COLUMN[MATERIALS], "Material=K UnitMass=2.5 E1=3E+07 U12=0.2"],
        JOINTS: [
            *(
                f"Joint={level}{n} XorR={x} Y={y} Z={z}"
                for level, z in (("F", 0), ("T", 4))
                for n, (x, y) in enumerate(corners)
            ),
            "Joint=M XorR=2.5 Y=2.5 Z=4",
        ],
        FRAMES: [
            f"Frame={kind}{n} JointI=T{n} JointJ={end}"
            for n in range(4)
            for kind, end in (("C", f"F{n}"), ("B", f"T{(n + 1) % 4}"))
        ],
        ASSIGNED: [f"Frame={kind}{n} AnalSect=R" for n in range(4) for kind in "CB"],
        RESTRAINTS: [f"Joint=F{n} {FIXED}" for n in range(4)],
        MASSES: [],
        "CONNECTIVITY - AREA": areas,
        "AREA SECTION PROPERTIES": [f"Section=D Material=K Type=Shell-Thin Thickness={thickness}"],
        "AREA SECTION ASSIGNMENTS": [f"{area.split()[0]} Section=D" for area in areas],
    }


@pytest.mark.parametrize(("meshed", "panels", "floors"), [(False, 1, 0), (True, 0, 1)])
def test_a_slab_on_beams_keeps_its_mass_and_ties_the_floor(tmp_path, meshed, panels, floors):
    site, noted = imported(s2k(tmp_path, table_top(0.08, meshed)))
    assert (len(site.panels), len(site.ties)) == (panels, floors)
    assert mass_kg(site) == pytest.approx([5000] * 3)
    assert [each.mass_kg for kind, each in noted.items() if "shells" in kind] == pytest.approx([5000])


def test_a_floors_mass_may_sit_on_a_joint_of_its_own(tmp_path):
    tables = table_top(0) | {
        "CONNECTIVITY - AREA": [],
        MASSES: ["Joint=M Mass1=8 Mass2=8 Mass3=8 MMI3=30"],
        "CONSTRAINT DEFINITIONS - DIAPHRAGM": ["Name=F Axis=Z"],
        "JOINT CONSTRAINT ASSIGNMENTS": [
            f"Joint={name} Constraint=F" for name in ("T0", "T1", "T2", "T3", "M")
        ],
    }
    site, _ = imported(s2k(tmp_path, tables))
    assert mass_kg(site) == pytest.approx([8000] * 3)
    assert site.masses[-1].inertia_kg_m2 == (0, 0, 30_000)


def test_a_cable_is_a_taut_member_and_is_listed(tmp_path):
    more = {
        JOINTS: ["Joint=3 XorR=5 Y=0 Z=4"],
        RESTRAINTS: ["Joint=3 U1=Yes U2=Yes U3=Yes"],
        "CONNECTIVITY - CABLE": ["Cable=1 JointI=2 JointJ=3"],
        "CABLE SECTION ASSIGNMENTS": ["Cable=1 CableSect=K"],
        "CABLE SECTION DEFINITIONS": ["CableSect=K Material=S Area=1E-04"],
        "FRAME NEW KIND OF ASSIGNMENTS": ["Frame=C Value=1"],
    }
    site, noted = imported(s2k(tmp_path, more=more))
    assert stiffness_n_m(site, "2", "x") == pytest.approx(STRONG + E_PA * 1e-4 / 5)
    assert list(noted) == ["cables", 'rows of the table "Frame new kind of assignments"']


REFUSALS = {
    "carry load by bending": table_top(0.3),
    "corners that no member holds": table_top(0.002, meshed=True),
    "no member holds": table_top(0.08, meshed=True)
    | {RESTRAINTS: [f"Joint={j} {FIXED}" for j in ("F0", "M")]},
    "solids": {"CONNECTIVITY - SOLID": ["Solid=1"]},
    "Frame spring assignments": {"FRAME SPRING ASSIGNMENTS": ["Frame=C"]},
    "curved frames": {FRAMES: ["Frame=C JointI=1 JointJ=2 IsCurved=Yes"]},
    "skew supports": {TURNS: ["Joint=2 AngleA=30"], RESTRAINTS: [f"Joint=1 {FIXED}", "Joint=2 U1=Yes"]},
    "advanced local axes": {"FRAME LOCAL AXES ASSIGNMENTS 1 - TYPICAL": ["Frame=C Angle=0 AdvanceAxes=Yes"]},
    "rod constraints": {
        "CONSTRAINT DEFINITIONS - ROD": ["Name=R Axis=Z"],
        "JOINT CONSTRAINT ASSIGNMENTS": ["Joint=1 Constraint=R", "Joint=2 Constraint=R"],
    },
    "Frame loads - gravity": source("No", "Yes", G=1) | {"FRAME LOADS - GRAVITY": ["Frame=C LoadPat=G"]},
    "states no known units": {"PROGRAM CONTROL": []},
    'joint "7" is used but not defined': {FRAMES: ["Frame=C JointI=1 JointJ=7"]},
    'joint "1" is defined twice': {JOINTS: COLUMN[JOINTS] * 2},
    'Z is "four"': {JOINTS: ["Joint=1 XorR=0 Y=0 Z=0", "Joint=2 XorR=0 Y=0 Z=four"]},
    "has a support": {RESTRAINTS: []},
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        imported(s2k(tmp_path, REFUSALS[cause]))


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "model.s2k").write_text(s2k_text(COLUMN).partition('TABLE:  "JOINT ADDED')[0])
    with pytest.raises(InputError, match="cut short"):
        imported(tmp_path / "model.s2k")
