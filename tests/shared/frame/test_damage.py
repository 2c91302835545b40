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
def test_a_low_rank_change_is_what_the_damage_does(name, loss):
    healthy = Structure(Frame(everything()))
    free, change = healthy.free, healthy.change(name)
    forces = free * np.random.default_rng(0).standard_normal(len(free))
    bent, lost = healthy.displace(change.columns), change.lost(loss)
    pushed = np.linalg.solve(
        np.eye(len(lost)) - lost[:, None] * (change.columns.T @ bent), lost * (bent.T @ forces)
    )
    moved = (healthy.damaged({name: loss}).displace(forces) - healthy.displace(forces))[free]
    assert np.linalg.norm((bent @ pushed)[free] - moved) < 1e-3 * np.linalg.norm(moved)
    assert np.sign(forces[free] @ moved) == np.sign(loss)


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
