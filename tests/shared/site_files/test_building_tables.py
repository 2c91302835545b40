"""The tables of a building as an engineer types them."""

import pytest

from shared.errors import InputError
from shared.site import Springs
from shared.site_files import catalogue, read_draft, read_site, write_new

TABLES = {
    "joints": "name,x,y,z\nA,0,0,0\nB,0,0,4\nC,8,0,4\nD,8,0,0\n",
    "sections": "name,shape,depth,width,material\npost,HE 200 B,,,S355J2\nrafter,rectangle,0.6,0.14,GL24h\n",
    "members": (
        "name,start,end,section,roll (°),End release,end kry (kN·m/rad),added mass (kg/m)\n"
        "left,A,B,post,90,,,\nbeam,B,C,rafter,,hinge,4000,120\nright,D,C,ipe 300,,,,\n"
    ),
    "supports": "joint,fixed,kz (kN/mm)\nA,all,\nD,all,50\n",
    "panels": "name,joints,thickness (mm),material,mass (kg/m2)\nwall,A B C D,200,C30/37,20\n",
    "sensors": "name,kind,gateway,member,along,axes,yaw\na1,accelerometer,g1,beam,0.5,x z,30\n",
}


def folder(path, table="joints", old="", new="", version=2):
    assert old in TABLES[table]
    texts = {
        f"{name}.csv": text for name, text in (TABLES | {table: TABLES[table].replace(old, new)}).items()
    }
    listed = "".join(f'{name} = "{name}.csv"\n' for name in TABLES)
    write_new(texts | {"site.toml": f'version = {version}\nname = "portal"\n[tables]\n{listed}'}, path)
    return path


def test_a_typed_building_is_read_in_its_own_units(tmp_path):
    site = read_site(folder(tmp_path))
    (left, beam, _), (post, rafter, right), (wall,) = site.members, site.sections, site.panels
    assert (left.roll_deg, beam.at_end, beam.added_kg_m) == (90, Springs(ry=4e6, rz=0), 120)
    assert (post.e_pa, rafter.shear_modulus_pa, right.name) == (210e9, 0.65e9, "ipe 300")
    assert (wall.stretch_n_m, wall.kg_m2) == pytest.approx((32.8e9 * 0.2, 520), rel=0.002)
    assert site.part_names == ("left", "beam", "right", "beam@C", "D", "wall")
    assert (site.member_mass, site.place_m(site.sensors[0])) == ("along", (4, 0, 4))


@pytest.mark.parametrize(
    ("table", "old", "new", "said"),
    [
        ("members", "End release", "end relase", 'rename it "end release"'),
        ("members", "hinge", "my", "what is free"),
        ("members", "4000", "-4", "outside the plausible"),
        ("members", "(kN·m/rad)", "(kN/m)", "not a unit that converts"),
        ("members", "ipe 300", "IPE 310", 'the nearest is "IPE300"'),
        ("members", "ipe 300", "SHS 100x100x60", "impossible sizes"),
        ("members", "roll (°)", "start rigid (m)", "outside the plausible"),
        ("sections", "GL24h", "oak", 'material "oak" is unknown'),
        ("panels", "A B C D", "A C B D", "edges cross"),
        ("panels", "A B C D", "A B B", "3 or more, each once"),
        ("panels", "A B C D", "A B E", '"E" is unknown'),
        ("panels", "C30/37", "", "both a thickness and a material"),
        ("panels", "wall", "beam", "also named"),
        ("sensors", "0.5", "4", "outside the plausible 0 to 1"),
        ("sensors", "beam", "", "member is empty"),
    ],
)
def test_a_slip_is_refused_with_its_cause(tmp_path, table, old, new, said):
    with pytest.raises(InputError, match=said):
        read_site(folder(tmp_path, table, old, new))


def test_an_unknown_column_is_named_with_the_nearest_known_one(tmp_path, caplog):
    path = folder(tmp_path, "members", "End release", "released freedoms at end")
    (warning,) = read_draft(path).mistakes.of("warning")
    assert (
        '"released freedoms at end" is unknown and was not read (the nearest is "end release")'
        in warning.message
    )
    read_site(path)
    assert warning.message in caplog.text


def test_version_1_reads_no_newer_column_and_says_so(tmp_path):
    warnings = read_draft(folder(tmp_path, version=1)).mistakes.of("warning")
    assert any('"roll" needs version = 2' in warning.message for warning in warnings)


# Area in cm², and Iy, Iz and J in cm⁴, as steel tables print them.
@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("IPE 300", (53.8, 8356, 604, 20.1)),
        ("he200b", (78.1, 5696, 2003, 59.3)),
        ("305x165x40 UB", (51.3, 8503, 764, 14.7)),
        ("W8X10", (19.1, 1282, 87.0, 1.77)),
        ("UPN 200", (32.2, 1910, 148, 11.9)),
        ("L100x10", (19.2, 280, 73.0, 6.97)),
        ("SHS 100x5", (18.7, 279, 279, 439)),
        ("RHS 200×100×6,3", (35.8, 1829, 613, 1475)),
        ("CHS 114.3x5", (17.2, 257, 257, 514)),
        ("HSS6x6x1/4", (33.8, 1190, 1190, 1898)),
    ],
)
def test_a_catalogue_section_has_its_published_properties(name, published):
    area, iy, iz, j = catalogue.properties(name)
    assert (1e4 * area, 1e8 * iy, 1e8 * iz) == pytest.approx(published[:3], rel=0.005)
    assert 1e8 * j == pytest.approx(published[3], rel=0.03)
