"""Each thing that a frame can hold, against OpenSees and closed forms."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from shared.frame.assembly import Frame, Mechanism
from shared.frame.panels import panel_columns
from shared.frame.structure import Structure, gauge_row
from shared.site import Joint, Mass, Member, Panel, Sampling, Sensor, Site, Springs, Support, Tie
from shared.site_files.regions import changed
from simulator.dome import dome, pipe
from simulator.hall import hall, real_site
from tests.support.buildings import ALL, BOLTED, SECTION, building, everything

SPRUNG = [
    Support(joint=f"{c}0", fixed=("y", "rz"), springs=Springs(x=5e6, z=4e7, rx=1e6, ry=3e6)) for c in "ABCD"
]
SIDEWAYS = [
    Mass(joint=f"{c}{n}", directed_kg=(900, 200, 0), inertia_kg_m2=(0, 0, 5000))
    for c in "ABCD"
    for n in "123"
]
KINDS = {
    "plain": {},
    "hinges": {"beams": {"at_start": Springs(rx=0, ry=0, rz=0), "at_end": Springs(ry=0)}},
    "sliding ends": {"beams": {"at_start": Springs(x=0, z=0), "at_end": Springs(y=0), "segments": 2}},
    "semi-rigid ends": {"beams": {"at_start": BOLTED, "at_end": Springs(ry=1e6, rz=0), "roll_deg": 20}},
    "spring supports": {"supports": SPRUNG},
    "roll": {"columns": {"roll_deg": 35}, "beams": {"roll_deg": -60}},
    "rigid ends": {"columns": {"rigid_m": (0.1, 0.4)}, "beams": {"rigid_m": (0.5, 0.3), "at_end": BOLTED}},
    "offsets": {"beams": {"offsets_m": ((0.5, 0.1, -0.8), (0, -0.6, 0.4))}},
    "shear": {"section": SECTION.model_copy(update={"shear_y_m2": 3e-4, "shear_z_m2": 8e-4})},
    "mass along members": {"beams": {"segments": 3, "added_kg_m": 300}, "columns": {"segments": 2}},
    "masses by direction": {"masses": SIDEWAYS},
    "a plane": {"corners": "AB", "plane": "xz"},
    "rigid floors": {"ties": [Tie(name=n, joints=[c + n for c in "CABD"]) for n in "123"]},
    "a rigid body": {"ties": [Tie(name="core", joints=("B2", "A2", "C3"), kind="body")]},
}


def hz(site, count=10):
    return np.sqrt(Structure(Frame(site)).lowest_modes(count)[0]) / (2 * np.pi)


@pytest.mark.parametrize("kind", KINDS)
def test_ten_frequencies_are_those_of_an_independent_solver(opensees, kind):
    site = building(**KINDS[kind])
    assert hz(site) == pytest.approx(opensees.frequencies_hz(site, 10), rel=5e-4)
    assert kind == "plain" or hz(site) != pytest.approx(hz(building()), rel=0.02)


def test_a_very_short_member_does_not_stiffen_its_rigid_floor(opensees):
    site = building()
    site = changed(
        site,
        joints=[*site.joints, Joint(name="S", x_m=-0.02, y_m=0, z_m=10.5)],
        members=[*site.members, Member(name="stub", start="S", end="A3", section="s", region="r")],
        ties=[Tie(name="roof", joints=("A3", "B3", "C3", "D3", "S"))],
    )
    assert hz(site) == pytest.approx(opensees.frequencies_hz(site, 10), rel=5e-4)


def test_a_floor_of_hinged_joints_is_held_by_its_braces_and_carries_its_mass_at_one_joint():
    light = SECTION.model_copy(update={"density_kg_m3": 0})
    site = building({"pinned": True}, {"pinned": True}, section=light)
    pairs = [(f"{a}{n}", f"{b}{n + 1}") for n in range(3) for a, b in ("AB", "CD", "AD")]
    site = changed(
        site,
        joints=[*site.joints, Joint(name="M", x_m=3, y_m=2, z_m=10.5)],
        members=[
            *site.members,
            *(Member(name=a + b, start=a, end=b, section="s", region="r", pinned=True) for a, b in pairs),
        ],
        supports=[*site.supports, Support(joint="M", fixed=("z",))],
        masses=[Mass(joint="M", kg=9000, inertia_kg_m2=(0, 0, 5e4))],
        ties=[Tie(name=n, joints=[c + n for c in "ABCD"] + ["M"] * (n == "3")) for n in "123"],
    )
    assert len(hz(site)) == 3
    with pytest.raises(Mechanism):
        Frame(changed(site, members=site.members[:-1]))


def test_the_real_halls_damaged_frame_is_that_of_an_independent_solver(opensees):
    site, losses = changed(real_site(hall()), panels=()), {"F2A": 0.9, "F2A-T1A@F2A": 0.9, "B3B-B3C": 0.5}
    squares, _ = Structure(Frame(site)).damaged(losses).lowest_modes(10)
    assert np.sqrt(squares) / (2 * np.pi) == pytest.approx(
        opensees.frequencies_hz(site, 10, losses), rel=5e-4
    )


@pytest.mark.parametrize("stretch_n_m", [0, 4e8])
@pytest.mark.parametrize("triangles", [False, True])
def test_panels_are_those_of_an_independent_solver(opensees, stretch_n_m, triangles):
    outlines = [(f"A{n}", f"B{n}", f"B{n + 1}", f"A{n + 1}") for n in range(3)]
    if triangles:
        outlines = [each for a, b, c, d in outlines for each in ((a, b, c), (c, d, a))]
    panels = [Panel(name="".join(o), joints=o, shear_n_m=3e7, stretch_n_m=stretch_n_m) for o in outlines]
    light = SECTION.model_copy(update={"density_kg_m3": 0})
    site = building({"pinned": True}, {"pinned": True}, "AB", light, plane="xz", panels=panels)
    assert hz(site) == pytest.approx(opensees.panelled_hz(site, 10), rel=1e-4)


@pytest.mark.parametrize("corners", [3, 4, 6])
def test_a_warped_panel_at_any_angle_resists_strain_but_no_rigid_motion(corners):
    rng, turns = np.random.default_rng(corners), np.arange(corners) * 2 * np.pi / corners
    points_m = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns]) + rng.normal(0, 0.1, (corners, 3))
    panel = Panel(name="p", joints=list("abcdef"[:corners]), shear_n_m=1, stretch_n_m=2)
    turn = Rotation.random(rng=rng)
    columns = panel_columns(panel, turn.apply(points_m))[:, :3]
    assert columns == pytest.approx(turn.as_matrix() @ panel_columns(panel, points_m)[:, :3])
    moved = rng.normal(size=3) + np.cross(rng.normal(size=3), turn.apply(points_m))
    assert np.einsum("na,nac->c", moved, columns) == pytest.approx(0, abs=1e-12)


def beam(end=(8, 0, 0), supports=("a", "b"), rate_hz=100, sensors=(), **fields):
    return Site(
        name="beam",
        member_mass="along",
        sampling=Sampling(rate_hz=rate_hz),
        joints=[Joint(name="a", x_m=0, y_m=0, z_m=0), Joint(name="b", x_m=end[0], y_m=end[1], z_m=end[2])],
        sections=[SECTION],
        members=[Member(name="m", start="a", end="b", section="s", region="r", **fields)],
        supports=[Support(joint=joint, fixed=ALL) for joint in supports],
        sensors=sensors,
        gateways=[{"name": "g"}],
    )


@pytest.mark.parametrize(
    ("fields", "roots"), [({"pinned": True}, (math.pi, 2 * math.pi)), ({}, (4.730, 7.853))]
)
def test_a_member_is_divided_enough_for_its_own_recorded_modes(fields, roots):
    scale = math.sqrt(SECTION.e_pa / (7850 * SECTION.area_m2)) / (2 * math.pi * 8**2)
    exact = sorted(root**2 * scale * math.sqrt(inertia) for root in roots for inertia in (1e-5, 8e-5))
    recorded = [each for each in exact if each < 45]
    assert hz(beam(**fields), len(recorded)) == pytest.approx(recorded, rel=0.005)


def test_a_rod_too_slender_to_stand_by_bending_is_not_divided():
    site = changed(
        beam(pinned=True),
        sections=[pipe("s", 0.02, 0.01)],
        supports=[Support(joint="a"), Support(joint="b", fixed=("y", "z"))],
    )
    assert len(Frame(site).points_m) == 2


@pytest.mark.parametrize("lean", [(0, 0), (1e-9, 0), (0, 1e-9), (0, -2e-3), (1e-3, 1e-3)])
def test_a_column_a_little_out_of_plumb_keeps_its_depth_along_x(lean):
    structure = Structure(Frame(beam((*lean, 3), "a", segments=1)))
    flexibilities = np.diag(structure.displace(np.eye(12)[:, 6:8])[6:8])
    assert flexibilities == pytest.approx(3**3 / (3 * SECTION.e_pa) / np.array([8e-5, 1e-5]), rel=1e-4)


def test_a_stored_site_of_version_1_keeps_its_columns_depth_along_y():
    stored = building().model_dump_json(exclude={"version"})
    site = Site.model_validate_json(stored)
    assert site == building(columns={"roll_deg": 90})
    assert Site.model_validate_json(site.model_dump_json()) == site


def test_a_turned_sensor_part_way_along_reads_the_bent_shape_there():
    sensor = Sensor(
        name="s",
        kind="accelerometer",
        gateway="g",
        member="m",
        along=0.37,
        axes=ALL[:3],
        turn_deg=(90, 30, 10),
    )
    frame = Frame(beam(supports="a", segments=1, sensors=[sensor]))
    moved = Structure(frame).displace(np.eye(frame.size)[frame.freedom("b", "z")])
    at_m = 0.37 * 8
    exact = [0, 0, at_m**2 * (3 * 8 - at_m) / (6 * SECTION.e_pa * 8e-5)]
    turn = Rotation.from_euler("ZYX", sensor.turn_deg, degrees=True)
    assert 1e6 * frame.sensed @ moved == pytest.approx(1e6 * turn.inv().apply(exact))
    assert frame.masses_kg[2] == pytest.approx(0)  # a sensor changes nothing


def test_a_strain_gauge_reads_its_member_and_not_the_slip_of_its_ends():
    frame = Frame(beam(supports="a", at_start=BOLTED, at_end=BOLTED, rigid_m=(1, 0.5)))
    pulled = Structure(frame).displace(1e9 * np.eye(frame.size)[frame.freedom("b", "x")])
    row = gauge_row(frame, Sensor(name="s", kind="strain", gateway="g", member="m"))
    assert row @ pulled == pytest.approx(1e9 / (SECTION.e_pa * SECTION.area_m2))


def test_a_member_that_can_slide_out_is_a_mechanism():
    with pytest.raises(Mechanism, match="member 'm'"):
        Frame(beam(at_start=Springs(x=0), at_end=Springs(x=0)))


def test_the_ground_moves_a_frame_without_straining_any_but_its_bearings():
    frame = Frame(everything())
    strained = np.abs(frame.strains.T @ frame.rigid).max(axis=1) > 1e-6
    assert {frame.parts[owner].name for owner in frame.owners[strained]} == {"C0"}
    assert tuple(part.name for part in frame.parts if part.kind != "link") == frame.site.part_names


@pytest.mark.parametrize("site", [dome, hall])
def test_the_lowest_modes_are_found_alone_with_none_missed(site, monkeypatch):
    monkeypatch.setattr("shared.frame.structure.FEW_MASSES", 0)
    structure = Structure(Frame(site()))
    top_hz = structure.frequencies_hz[19] * 1.0001
    squares, shapes = structure.modes_below(top_hz)
    assert np.sqrt(squares) / (2 * np.pi) == pytest.approx(
        structure.frequencies_hz[structure.frequencies_hz < top_hz]
    )
    assert shapes.T * structure.masses_kg @ shapes == pytest.approx(np.eye(len(squares)), abs=1e-8)


@pytest.mark.parametrize("drawing", ["full", "bare"])
def test_the_skin_is_the_roof_and_the_walls_whether_they_are_drawn_or_not(drawing):
    frame = Frame(hall(drawing))
    assert frame.roof_m2.sum() == pytest.approx(30 * 24)
    assert np.abs(frame.skin).sum(axis=0) == pytest.approx([2 * 24 * 9, 2 * 30 * 9, 30 * 24])
    assert frame.skin[frame.joints["T3A"], 1] < 0 < frame.skin[frame.joints["T3E"], 1]
