import pytest

from lamella.workflows.init import init_site
from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.site_files import read_site
from shared.site_files.regions import changed
from simulator.dome import dome
from simulator.hall import hall, real_site


def values(site):
    ends = [springs for member in site.members for springs in member.connections.values()]
    return [
        *(
            value
            for springs in (*ends, *(s.springs for s in site.supports))
            for value in springs.given.values()
        ),
        *(value for panel in site.panels for value in (panel.shear_n_m, panel.kg_m2)),
        *(member.added_kg_m for member in site.members if member.added_kg_m),
        *(mass.kg for mass in site.masses),
    ]


@pytest.mark.parametrize(("example", "drawing"), [("hall", "full"), ("hall-bare", "bare")])
def test_either_example_stands_for_the_one_real_hall(tmp_path, example, drawing):
    init_site(tmp_path, example)
    site = read_site(tmp_path)
    assert changed(site, sections=()) == changed(hall(drawing), sections=())
    assert set(site.sections) == set(hall(drawing).sections)
    assert real_site(site) == real_site(hall())
    assert set(site.part_names) <= set(real_site(site).part_names)


def test_each_value_of_the_full_drawing_is_10_to_30_percent_wrong():
    errors = [drawn / real - 1 for drawn, real in zip(values(hall()), values(real_site(hall())), strict=True)]
    assert all(0.1 <= abs(error) <= 0.3 for error in errors)
    assert min(errors) < 0 < max(errors)


def test_the_bare_drawing_has_only_members_but_all_of_the_mass():
    bare = Frame(hall("bare"))
    assert (len(bare.parts), len(bare.points_m)) == (159, 66)
    assert bare.masses_kg.sum() == pytest.approx(Frame(hall()).masses_kg.sum(), rel=1e-3)


def test_another_structure_is_never_simulated_as_the_hall():
    assert real_site(dome()) == dome()
    with pytest.raises(InputError, match='remove world = "hall"'):
        real_site(changed(hall(), members=hall().members[1:]))
