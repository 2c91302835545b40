"""Damage to connections and bearings, drawn with springs or without."""

import numpy as np
import pytest

from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from shared.site import Springs
from shared.site_files.regions import changed
from tests.support.buildings import SECTION, building, everything

LOSSES = [
    ("A1-B1", 0.5),
    ("roof", 1),
    ("A3-B3@A3", 0.9),  # semi-rigid
    ("A0-A1@A0", 0.6),  # rigid, and divided
    ("B2-B3@B3", 0.6),  # the same, behind a rigid length
    ("C0", 0.9),  # on springs
    ("C0", -9),
    ("A0", 0.9),  # fixed
    ("D0", 0.9),  # sliding
    ("D0", -9),
]


@pytest.mark.parametrize(("name", "loss"), LOSSES)
def test_a_loss_softens_the_frame_and_a_seizure_stiffens_it_the_more_the_greater(name, loss):
    healthy = Structure(Frame(everything()))
    forces = healthy.free * np.random.default_rng(0).standard_normal(len(healthy.free))
    none, half, whole = (
        forces @ healthy.damaged({name: share * loss}).displace(forces) for share in (0, 0.5, 1)
    )
    assert none == pytest.approx(forces @ healthy.displace(forces))
    assert np.sign([half - none, whole - half]).tolist() == [np.sign(loss)] * 2


@pytest.mark.parametrize("segments", [1, 3])
def test_a_rigid_end_that_is_half_lost_is_a_spring_as_stiff_as_its_member(segments):
    site, s = building(beams={"segments": segments}), SECTION
    springs = Springs(
        x=s.e_pa * s.area_m2 / 6,
        rx=s.shear_modulus_pa * s.j_m4 / 6,
        ry=4 * s.e_pa * s.iy_m4 / 6,
        rz=4 * s.e_pa * s.iz_m4 / 6,
    )
    members = [m.model_copy(update={"at_end": springs}) if m.name == "A1-B1" else m for m in site.members]
    loose, sprung = (
        Structure(Frame(site)).damaged({"A1-B1@B1": 0.5}),
        Structure(Frame(changed(site, members=members))),
    )
    assert loose.frequencies_hz[:20] == pytest.approx(sprung.frequencies_hz[:20])
    assert loose.swell_m[:96] == pytest.approx(sprung.swell_m[:96], abs=1e-12)


@pytest.mark.parametrize(
    ("name", "loss"), [("A1", 0.5), ("A1-B1@C1", 0.5), ("A1-B1", -1), ("A0", -1), ("A0", np.nan)]
)
def test_impossible_damage_is_refused(name, loss):
    with pytest.raises(InputError, match=name):
        Structure(Frame(building())).damaged({name: loss})
