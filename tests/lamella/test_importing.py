import json
import math

import pytest

from benchmarks.speed.importing import grid_roof
from lamella.workflows.check import check_site
from lamella.workflows.importing import import_site
from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from shared.site_files import read_site
from tests.support.commands import lamella
from tests.support.exports import COLUMN, E_PA, FIXED, IZ_M4, MATERIALS, imported, s2k


def test_the_published_periods_of_example_1_022(real_data, tmp_path):
    found = json.loads(
        lamella("init", tmp_path, "--from", real_data / "models/sap-example-1-022.s2k", "--json").stdout
    )
    assert (found["joints"], found["members"], found["left_out"]) == (24, 35, [])
    periods_s = [
        1 / hz for hz in json.loads(lamella("check", tmp_path, "--quick", "--json").stdout)["frequencies_hz"]
    ]
    published = [1.2732, 0.4313, 0.2420, 0.1602, 0.1190, 0.0951, 0.0795]
    assert periods_s == pytest.approx(published, abs=6e-5)  # to their last digit
    assert (tmp_path / "joints.csv").read_text().splitlines()[::2][:2] == [
        "name,x (in),y (in),z (in)",
        "2,360.0,0.0,0.0",
    ]


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("painter-street.s2k", (82, 31)),
        ("portal.ifc", (4, 3)),
        ("grid-of-beams.ifc", (10, 7)),
    ],
)
def test_real_exports_give_sites_without_mistakes(real_data, tmp_path, file, counts):
    found = import_site(tmp_path, real_data / "models" / file)
    assert (found.joints, found.members) == counts
    checked = check_site(tmp_path, quick=True)
    assert checked.mistakes == checked.warnings == []
    assert checked.frequencies_hz[:10] == pytest.approx(found.frequencies_hz[:10], rel=1e-4)


@pytest.mark.parametrize(
    ("file", "cause"), [("etabs-building.ifc", "slabs and walls"), ("saf-house.xlsx", "Poisson")]
)
def test_real_exports_that_a_frame_cannot_hold_are_refused(real_data, tmp_path, file, cause):
    with pytest.raises(InputError, match=cause):
        import_site(tmp_path / "site", real_data / "models" / file)
    assert not (tmp_path / "site").exists()


def test_the_tower_has_the_frequencies_that_opensees_gives_from_its_text(real_data):
    site, _ = imported(real_data / "models" / "tower.s2k")
    assert (len(site.joints), len(site.members), sum(m.at_end.ry == 0 for m in site.members)) == (20, 72, 40)
    by_opensees = [9.22964, 9.22964, 20.66901, 23.13511, 23.13511, 23.52488, 38.97696]  # masses at the joints
    assert Structure(Frame(site)).frequencies_hz[:7] == pytest.approx(by_opensees, rel=1e-4)


def test_an_import_proposes_sensors_and_overwrites_nothing(tmp_path):
    source = s2k(tmp_path, base=grid_roof(2))
    assert "Proposed: 4 accelerometers" in lamella("init", tmp_path, "--from", source).stdout
    site = read_site(tmp_path)
    assert set(site.regions) == {gateway.name for gateway in site.gateways}
    with pytest.raises(InputError, match="nothing was written"):
        import_site(tmp_path, source)


def test_a_beam_with_no_free_joint_gets_sensors_along_it(tmp_path):
    tables = {
        MATERIALS: ["Material=S UnitMass=8 E1=2E+08"],
        "JOINT RESTRAINT ASSIGNMENTS": [f"Joint={joint} U1=Yes U2=Yes U3=Yes R3=Yes" for joint in "12"],
    }
    found = import_site(tmp_path, s2k(tmp_path, tables))
    assert found.frequencies_hz[0] == pytest.approx(math.pi / 32 * math.sqrt(E_PA * IZ_M4 / 160), rel=0.005)
    assert {sensor.member for sensor in read_site(tmp_path).sensors} == {"C"}


def test_names_stay_text(tmp_path):
    name = '=cmd|"a;b", c'.replace('"', "'")
    tables = {
        table: [row.replace("Frame=C", f'Frame="{name}"') for row in rows] for table, rows in COLUMN.items()
    }
    import_site(tmp_path, s2k(tmp_path, tables))
    assert read_site(tmp_path).member_names == (name,)
    assert "\"'=cmd" in (tmp_path / "members.csv").read_text()


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        (
            {"JOINT RESTRAINT ASSIGNMENTS": [f"Joint=1 {FIXED.replace('R1=Yes', '')}"]},
            "mechanism: joint '2'",
        ),
        ({MATERIALS: ["Material=S UnitMass=0 E1=200"]}, "sections R: "),
        ({MATERIALS: ["Material=S UnitMass=0 E1=-1"]}, "a section's e_pa"),
        ({"JOINT ADDED MASS ASSIGNMENTS": []}, "nothing that can move has mass"),
    ],
)
def test_a_model_that_cannot_stand_is_refused_by_its_own_names(tmp_path, tables, cause):
    with pytest.raises(InputError, match=cause):
        import_site(tmp_path / "site", s2k(tmp_path, tables))
    assert not (tmp_path / "site").exists()
