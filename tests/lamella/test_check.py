import json

import pytest
from typer.testing import CliRunner

from lamella.cli import build
from lamella.workflows.check import check_site
from shared.errors import InputError
from shared.site_files import read_site, write_site
from tests.support.site_folders import edited
from tests.support.trusses import girder


def check(*arguments):
    return CliRunner().invoke(build("check"), ["check", *map(str, arguments)])


def test_the_dome_shows_its_frequencies_and_is_drawn(tmp_path):
    result = check(edited(tmp_path, example="paper"))
    assert result.exit_code == 0
    assert "4.60, 4.60, 6.84, 7.21, 7.21" in result.stdout
    assert "of 5 members" in result.stdout
    assert "What these sensors can see" in (tmp_path / "lamella-check.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("edit", "file", "said"),
    [
        (("supports.csv", "BS0,x y z,fixed bearing\nBN0,x z", "BS0,y z,\nBN0,z"), "joints.csv", "mechanism"),
        (("members.csv", ",no", ",yes"), "joints.csv", "mechanism"),
        (("sections.csv", "E (GPa)", "E (MPa)"), "joints.csv", "units of the sections"),
        (("masses.csv", "(kg)", "(t)"), "joints.csv", "under the dead load alone"),
        (("site.toml", "rate_hz = 100", "rate_hz = 5"), "site.toml", "sample at 12 Hz or more"),
        (("site.toml", "rthz = 25", "rthz = 2e5"), "site.toml", "quieter accelerometers"),
        (("site.toml", "rthz = 25", "rthz = 25e-6"), "site.toml", "not g/√Hz"),
    ],
)
def test_mistakes_that_need_the_frame_solved(tmp_path, edit, file, said):
    (mistake,) = check_site(edited(tmp_path, edit)).mistakes
    assert (mistake.file.name, len(mistake.rows)) == (file, 1)
    assert said in mistake.message


def test_a_rate_that_misses_some_first_modes_is_a_warning(tmp_path):
    checked = check_site(edited(tmp_path, ("site.toml", "rate_hz = 100", "rate_hz = 10")), quick=True)
    assert (checked.mistakes, [warning.rows for warning in checked.warnings]) == ([], [(17,)])


def test_mistakes_in_the_sensors_do_not_hide_a_mechanism(tmp_path):
    result = check(edited(tmp_path, ("members.csv", ",no", ",yes"), ("sensors.csv", "TN2", "TN22")), "--json")
    found = json.loads(result.stdout)
    assert isinstance(result.exception, InputError)
    assert not found["ok"]
    assert {mistake["file"] for mistake in found["mistakes"]} == {
        str(tmp_path / f"{n}.csv") for n in ("joints", "sensors")
    }
    assert all(mistake["row"] for mistake in found["mistakes"])


def test_a_member_between_supports_is_unseen_and_twins_are_alike(tmp_path):
    write_site(girder(extra=[("tie", "B0", "B4"), ("twin", "T2", "T3")]), tmp_path)
    visibility = json.loads(check(tmp_path, "--json").stdout)["visibility"]
    assert visibility["unseen"] == ["tie"]
    assert {"T2-T3", "twin"} in map(set, visibility["alike"])
    assert all("B2-T2" not in pair for pair in visibility["alike"])


@pytest.mark.parametrize(
    ("poor", "score"),
    [(("T3", "B3"), "weakest_tenth_margin"), (("T1", "B1"), "median_margin")],
    ids=["middle", "end"],
)
def test_a_proposal_beats_a_poor_layout_and_can_be_used(tmp_path, poor, score):
    """Two sensors at midspan leave some members alike. Two at one end see little of the other half."""
    write_site(girder(poor, panels=6), tmp_path)
    result = check(tmp_path, "--propose", 2, "--write", tmp_path / "new.csv", "--json")
    present, proposal = (json.loads(result.stdout)[key] for key in ("visibility", "proposal"))
    assert proposal["gain"] > 1
    assert proposal["visibility"]["scores"][score] > 1.5 * present["scores"][score]
    (tmp_path / "new.csv").replace(tmp_path / "sensors.csv")
    assert [s.joint for s in read_site(tmp_path).sensors] == [s["joint"] for s in proposal["sensors"]]


def test_a_frame_without_sensors_gets_a_proposal(tmp_path):
    (edited(tmp_path) / "sensors.csv").write_text("name,kind,gateway\n")
    result = check(tmp_path, "--propose", 5, "--quick", "--write", tmp_path / "new.csv")
    assert "Proposed accelerometers" in result.stdout
    (tmp_path / "new.csv").replace(tmp_path / "sensors.csv")
    site = read_site(tmp_path)
    assert [len(site.channels(gateway.name)) for gateway in site.gateways] == [9, 6]


def test_gauges_survive_a_proposal_on_fewer_gateways(tmp_path):
    site = check_site(edited(tmp_path), 3, gateways=1, quick=True).proposed.site
    (gateway,) = site.gateways
    assert {gauge.name for gauge in site.gauges(gateway.name)} == {"t1", "t2", "s1"}


@pytest.mark.parametrize(("count", "gateways"), [(0, None), (65, None), (11, 1), (2, 3)])
def test_impossible_proposals_are_refused(tmp_path, count, gateways):
    with pytest.raises(InputError, match="ask for"):
        check_site(edited(tmp_path), count, gateways)


@pytest.mark.parametrize("option", ["--write", "--html"])
def test_the_tables_are_never_overwritten(tmp_path, option):
    before = read_site(edited(tmp_path))
    assert check(tmp_path, "--propose", 2, option, tmp_path / "sensors.csv").exit_code == 2
    assert read_site(tmp_path) == before


@pytest.mark.parametrize(
    ("edit", "options", "said"),
    [
        (("members.csv", "BS3,BS4", "BS3,nowhere"), [], "nowhere"),
        (("site.toml", "version = 2", "version = "), [], "site.toml"),
        (("site.toml", "rate_hz = 100", "rate_hz = 90"), ["--propose", 0], "cannot place"),
    ],
)
def test_an_old_page_never_outlives_its_tables(tmp_path, edit, options, said):
    page = edited(tmp_path, edit) / "lamella-check.html"
    page.write_text("of the old tables")
    assert isinstance(check(tmp_path, *options).exception, InputError)
    assert said in page.read_text("utf-8")
