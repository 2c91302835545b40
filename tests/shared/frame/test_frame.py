"""The frame model against OpenSees, closed forms, and itself."""

import math
from pathlib import Path

import numpy as np
import pytest

import lamella
from shared.errors import InputError
from shared.frame.assembly import Frame, Mechanism
from shared.frame.structure import Structure, gauge_row
from shared.site import Joint, Mass, Member, Section, Sensor, Site, Support
from shared.site_files import read_site
from shared.units import G_M_S2
from simulator.dome import dome
from simulator.scenario import Scenario
from tests.support.structures import tower
from tests.support.trusses import girder

SITES = {
    "dome": dome,
    "tower": tower,
    "girder": girder,
    "footbridge": lambda: read_site(Path(lamella.__file__).parent / "examples/footbridge"),
}


def damaged(site, losses):
    return Scenario(losses).applied(Structure(Frame(site)))


def test_the_dome_is_the_papers():
    site = dome()
    hz = Structure(Frame(site)).frequencies_hz
    assert (len(site.joints), [m.name for m in site.members]) == (81, [str(n) for n in range(1, 177)])
    assert [sum(m.region == region for m in site.members) for region in "1234"] == [44] * 4
    assert sum(mass.kg for mass in site.masses) == pytest.approx(200 * 2 * math.pi * 15**2)
    assert hz[:5] == pytest.approx([4.60, 4.60, 6.84, 7.21, 7.21], abs=0.005)
    assert (hz < 10).sum() == 28


@pytest.mark.parametrize("name", SITES)
@pytest.mark.parametrize("loss", [0, 0.5])
def test_frequencies_and_sag_are_those_of_an_independent_solver(opensees, name, loss):
    site = SITES[name]()
    losses = {site.members[5].name: loss}
    structure = damaged(site, losses)
    assert structure.frequencies_hz[:5] == pytest.approx(opensees.frequencies_hz(site, 5, losses), rel=1e-5)
    assert structure.sag_m.reshape(-1, 6)[:, :3] == pytest.approx(opensees.sag_m(site, losses), abs=1e-9)


def test_the_response_to_shaking_is_that_of_an_independent_solver(opensees):
    site, losses, rate_hz = tower(), {"A1-A2": 0.5}, 1000
    ground = opensees.shaking(site, 6, rate_hz)
    peer = opensees.shaken(site, ground, rate_hz, 26, losses)
    own = opensees.shaken_by_lamella(damaged(site, losses), ground, rate_hz)
    # Sample by sample. What remains is Newmark's error in the period, and the fade-in's trace above 10 Hz.
    assert np.linalg.norm(own - peer) < 0.02 * np.linalg.norm(peer)


def post(pinned=False, fixed=("x", "y", "z", "rx", "ry", "rz"), end=(0, 0, 2)):
    return Site(
        name="post",
        joints=[
            Joint(name="foot", x_m=0, y_m=0, z_m=0),
            Joint(name="tip", x_m=end[0], y_m=end[1], z_m=end[2]),
        ],
        sections=[Section(name="s", area_m2=1e-3, iy_m4=4e-6, iz_m4=1e-6, j_m4=1e-6, density_kg_m3=0)],
        members=[Member(name="m", start="foot", end="tip", section="s", region="r", pinned=pinned)],
        supports=[Support(joint="foot", fixed=fixed)],
        masses=[Mass(joint="tip", kg=100)],
    )


def test_a_level_cantilever_sags_about_its_y_axis():
    sag_m = Structure(Frame(post(end=(0, 2, 0)))).sag_m[8]
    assert sag_m == pytest.approx(-100 * G_M_S2 * 2**3 / (3 * 206e9 * 4e-6))


def test_gauges_read_dead_load_and_heat():
    structure = damaged(post(), {"m": 0.5})
    strain = gauge_row(structure.frame, Sensor(name="s", kind="strain", gateway="g", member="m"))
    sag = gauge_row(structure.frame, Sensor(name="d", kind="deflection", gateway="g", joint="tip"))
    squeezed = 100 * G_M_S2 / (0.5 * 206e9 * 1e-3)
    assert [strain @ structure.sag_m, sag @ structure.sag_m] == pytest.approx([-squeezed, 2000 * squeezed])
    assert strain @ structure.swell_m == pytest.approx(12e-6)


@pytest.mark.parametrize("site", [post(pinned=True), post(fixed=("x", "y", "z"))])
def test_a_mechanism_is_refused(site):
    with pytest.raises(Mechanism, match="without straining any member"):
        Frame(site)


def test_snow_lowers_every_frequency_alike():
    bare = Structure(Frame(dome()))
    assert Scenario(snow=0.1).applied(bare).frequencies_hz == pytest.approx(bare.frequencies_hz / 1.1**0.5)


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario({"nowhere": 0.5}),
        Scenario({"m": 50}),
        Scenario(soft={"tip": 0.1}),
        Scenario(soft={"foot": -1}),
    ],
)
def test_an_impossible_scenario_is_refused(scenario):
    with pytest.raises(InputError):
        scenario.applied(Structure(Frame(post())))
