import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.site import Gateway, Grading, Site
from shared.site_files import read_site, site_texts, write_new, write_site
from shared.site_files.regions import changed
from simulator.dome import dome
from tests.support.buildings import everything
from tests.support.site_folders import edited
from tests.support.trusses import girder


@pytest.mark.parametrize("example", ["field", "paper"])
def test_the_dome_comes_back_exactly(tmp_path, example):
    assert read_site(write_site(dome(example), tmp_path)) == dome(example)


@pytest.mark.parametrize("example", ["footbridge", "sensors-only"])
def test_a_site_that_was_read_comes_back_exactly(tmp_path, example):
    site = read_site(edited(tmp_path / "first", example=example))
    assert read_site(write_site(site, tmp_path / "second")) == site


def test_all_that_a_building_can_hold_comes_back(tmp_path):
    odd = everything().model_dump_json().replace("B3", r"B 3, \"top\"")
    site = changed(Site.model_validate_json(odd), plane="xz")
    assert read_site(write_site(site, tmp_path)) == site


def test_rare_settings_come_back(tmp_path):
    grading = Grading(
        weights=dict.fromkeys(Grading().weights, 1), tables={"105": {"svm": (0, 0.1, 0.2, 0.4, 1)}}
    )
    gateways = (Gateway(name="g4", sees=("1", "4")), *dome().gateways[:3])
    site = changed(dome(), grading=grading, gateways=gateways)
    assert read_site(write_site(site, tmp_path)) == site


@pytest.mark.parametrize("name", ["=1+1", "-7", "a, b; c", 'the "tie"', "Zugstab ü", "<b>", "007"])
def test_odd_names_come_back_and_stay_text(tmp_path, name):
    site = changed(girder(extra=[(name, "B0", "B2")]), watch=(name,))
    assert read_site(write_site(site, tmp_path)) == site
    assert not any(line[0] in "=-" for line in (tmp_path / "members.csv").read_text("utf-8").splitlines())


def test_nothing_is_written_if_any_file_is_there(tmp_path):
    (tmp_path / "sensors.csv").write_text("mine")
    with pytest.raises(InputError, match=r"already holds sensors\.csv"):
        write_site(dome(), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


TEXTS = site_texts(everything())


@settings(max_examples=60)
@given(
    st.sampled_from(sorted(TEXTS)),
    st.integers(0, 10_000),
    st.integers(0, 6),
    st.sampled_from(["", ",", "\n", '"', "0", "-", "1e308", "1e-320", "nan", "\0", "[", "x"])
    | st.text(max_size=3),
)
def test_any_slip_gives_a_whole_site_or_a_message(file, place, length, typed):
    text = TEXTS[file]
    place %= len(text)
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        write_new(TEXTS | {file: text[:place] + typed + text[place + length :]}, Path(folder))
        site = read_site(folder)
        assert {joint.name for joint in site.joints} == {
            end for m in site.members for end in (m.start, m.end)
        }
        assert all(site.channels(gateway.name) for gateway in site.gateways)
        Frame(site)
