import math

import pytest

from shared.errors import InputError
from shared.units import G_M_S2
from tests.support.exports import imported, mass_kg, stiffness_n_m

RIGID = "IFCBOOLEAN(.T.)"
ROOT = "'0000000000000000000000',$"
# A steel cantilever of 4 m along x, 200 mm deep and 100 mm wide, in mm, N and tonnes.
CANTILEVER = {
    1: "IFCSIUNIT(*,.LENGTHUNIT.,.MILLI.,.METRE.)",
    2: "IFCSIUNIT(*,.MASSUNIT.,.MEGA.,.GRAM.)",
    3: "IFCUNITASSIGNMENT((#1,#2))",
    4: f"IFCPROJECT({ROOT},'P',$,$,$,$,$,#3)",
    10: "IFCCARTESIANPOINT((0.,0.,0.))",
    11: "IFCVERTEXPOINT(#10)",
    12: "IFCTOPOLOGYREPRESENTATION($,'Reference','Vertex',(#11))",
    13: "IFCPRODUCTDEFINITIONSHAPE($,$,(#12))",
    14: f"IFCBOUNDARYNODECONDITION($,{','.join([RIGID] * 6)})",
    15: f"IFCSTRUCTURALPOINTCONNECTION({ROOT},'root',$,$,$,#13,#14,$)",
    20: "IFCCARTESIANPOINT((4000.,0.,0.))",
    21: "IFCVERTEXPOINT(#20)",
    22: "IFCTOPOLOGYREPRESENTATION($,'Reference','Vertex',(#21))",
    23: "IFCPRODUCTDEFINITIONSHAPE($,$,(#22))",
    25: f"IFCSTRUCTURALPOINTCONNECTION({ROOT},'tip',$,$,$,#23,$,$)",
    30: "IFCEDGE(#11,#21)",
    31: "IFCTOPOLOGYREPRESENTATION($,'Reference','Edge',(#30))",
    32: "IFCPRODUCTDEFINITIONSHAPE($,$,(#31))",
    33: "IFCDIRECTION((0.,0.,1.))",
    34: f"IFCSTRUCTURALCURVEMEMBER({ROOT},'beam',$,$,$,#32,.RIGID_JOINED_MEMBER.,#33)",
    35: f"IFCRELCONNECTSSTRUCTURALMEMBER({ROOT},$,$,#34,#15,$,$,$,$)",
    36: f"IFCRELCONNECTSSTRUCTURALMEMBER({ROOT},$,$,#34,#25,$,$,$,$)",
    40: "IFCMATERIAL('S355',$,$)",
    41: "IFCPROPERTYSINGLEVALUE('YoungModulus',$,IFCMODULUSOFELASTICITYMEASURE(200000.),$)",
    42: "IFCPROPERTYSINGLEVALUE('MassDensity',$,IFCMASSDENSITYMEASURE(8.E-09),$)",
    43: "IFCMATERIALPROPERTIES('M',$,(#41,#42),#40)",
    44: "IFCRECTANGLEPROFILEDEF(.AREA.,'R',$,100.,200.)",
    45: "IFCMATERIALPROFILE($,$,#40,#44,$,$)",
    46: "IFCMATERIALPROFILESET($,$,(#45),$)",
    47: f"IFCRELASSOCIATESMATERIAL({ROOT},$,$,(#34),#46)",
}
STRONG = 3 * 200e9 * (0.1 * 0.2**3 / 12) / 4**3
SPRING = f"IFCBOUNDARYNODECONDITION($,{','.join([RIGID] * 4)},IFCROTATIONALSTIFFNESSMEASURE(5.E+09),{RIGID})"
SPRUNG = 1 / (1 / STRONG + 16 / 5e6)


def ifc(folder, entities, schema="IFC4"):
    data = "".join(f"#{number}={entity};\n" for number, entity in (CANTILEVER | entities).items() if entity)
    (folder / "model.ifc").write_text(
        "ISO-10303-21;\nHEADER;\nFILE_DESCRIPTION((''),'2;1');\nFILE_NAME('','',(''),(''),'','','');\n"
        f"FILE_SCHEMA(('{schema}'));\nENDSEC;\nDATA;\n{data}ENDSEC;\nEND-ISO-10303-21;\n"
    )
    return folder / "model.ifc"


STIFFNESSES = {
    "as it is": ({}, STRONG),
    "its axis turned": ({33: "IFCDIRECTION((0.,1.,0.))"}, STRONG / 4),
    "its profile turned": (
        {44: "IFCRECTANGLEPROFILEDEF(.AREA.,'R',#50,100.,200.)", 50: "IFCAXIS2PLACEMENT2D(#51,#52)"}
        | {51: "IFCCARTESIANPOINT((0.,0.))", 52: "IFCDIRECTION((0.,1.))"},
        STRONG / 4,
    ),
    "joined by its vertices alone": ({35: None, 36: None}, STRONG),
    "a spring support": ({14: SPRING}, SPRUNG),
    "a semi-rigid end": (
        {35: f"IFCRELCONNECTSSTRUCTURALMEMBER({ROOT},$,$,#34,#15,#50,$,$,$)", 50: SPRING},
        SPRUNG,
    ),
    "an eccentric end": (
        {30: "IFCEDGE(#51,#21)", 50: "IFCCARTESIANPOINT((1000.,0.,0.))", 51: "IFCVERTEXPOINT(#50)"}
        | {35: f"IFCRELCONNECTSWITHECCENTRICITY({ROOT},$,$,#34,#15,$,$,$,$,$)"},
        STRONG * (4 / 3) ** 3,
    ),
    "a pipe": (
        {44: "IFCCIRCLEHOLLOWPROFILEDEF(.AREA.,'P',$,100.,10.)"},
        600e9 / 64 * math.pi / 4 * (0.1**4 - 0.09**4),
    ),
    "a catalogue name": ({44: "IFCPROFILEDEF(.AREA.,'IPE300')"}, 600e9 / 64 * 8356e-8),
    "a material by name": ({43: None}, STRONG * 210 / 200),
    "a unit of its own": (
        {41: "IFCPROPERTYSINGLEVALUE('YoungModulus',$,IFCMODULUSOFELASTICITYMEASURE(200.),#50)"}
        | {50: "IFCSIUNIT(*,.PRESSUREUNIT.,.GIGA.,.PASCAL.)"},
        STRONG,
    ),
}


@pytest.mark.parametrize(("entities", "expected"), STIFFNESSES.values(), ids=STIFFNESSES)
def test_stiffness_is_that_of_the_formula(tmp_path, entities, expected):
    assert stiffness_n_m(imported(ifc(tmp_path, entities))[0], "tip", "z") == pytest.approx(
        expected, rel=1e-3
    )


@pytest.mark.parametrize(("kind", "kg"), [("PERMANENT_G", 640 + 4000 / G_M_S2), ("VARIABLE_Q", 640)])
def test_only_permanent_loads_are_mass(tmp_path, kind, kg):
    entities = {
        50: "IFCSTRUCTURALLOADLINEARFORCE($,$,$,-1.,$,$,$)",
        51: f"IFCSTRUCTURALCURVEACTION({ROOT},'load',$,$,$,$,#50,.GLOBAL_COORDS.,$,$,.CONST.)",
        52: f"IFCRELCONNECTSSTRUCTURALACTIVITY({ROOT},$,$,#34,#51)",
        53: f"IFCSTRUCTURALLOADGROUP({ROOT},'case',$,$,.LOAD_GROUP.,.{kind}.,.NOTDEFINED.,$,$)",
        54: f"IFCRELASSIGNSTOGROUP({ROOT},$,$,(#51),$,#53)",
    }
    assert mass_kg(imported(ifc(tmp_path, entities))[0]) == pytest.approx([kg] * 3)


REFUSALS = {
    "no structural analysis model": dict.fromkeys((15, 25, 34, 35, 36, 47)),
    "needs one profile": {47: None},
    "unknown shape": {44: "IFCPROFILEDEF(.AREA.,'special')"},
    "not well-formed": {21: None},
    "curved members": {30: "IFCEDGECURVE(#11,#21,#50,.T.)", 50: "IFCCIRCLE($,2000.)"},
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        imported(ifc(tmp_path, REFUSALS[cause]))


def test_a_line_that_cannot_be_parsed_is_not_passed_over(tmp_path):
    with pytest.raises(InputError, match="not well-formed"):
        imported(ifc(tmp_path, {35: f"IFCRELCONNECTSSTRUCTURALMEMBER({ROOT},$,$,#34,#15,#99,$,$,$)"}))


@pytest.mark.parametrize("schema", ["($)", "()", "('IFC4')", "((4))", "($);/*;FILE_SCHEMA(('IFC4'));*/"])
def test_a_corrupt_schema_header_is_refused_before_it_can_crash_the_parser(tmp_path, schema):
    path = ifc(tmp_path, {})
    path.write_text(path.read_text().replace("(('IFC4'))", schema))
    with pytest.raises(InputError, match="FILE_SCHEMA"):
        imported(path)
