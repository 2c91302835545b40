"""What pages say of verdicts that use every key, and of evidence that is missing."""

import pytest

from fusion_center.diagnosis.detail import MatrixEntry, MemberDetail
from fusion_center.store.gateways import Track
from fusion_center.store.structures import Verdict
from fusion_center.web import formatting, lookup, picture
from shared.protocol.verdict import Assessment, Coverage
from tests.support.history import INTACT, WINDOW_S, add_history, add_structure, damaged
from tests.support.pages import figure, text_of, verdict_tone
from tests.support.verdicts import BEARING, CHECKED, CONNECTION, SITE, SNOW, UNPLACED, found, sprung_bundle

VERDICT_PAGES = ("/", "/structures/dome")
MEMBER = "/structures/dome/member?name="


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return sprung_bundle(tmp_path_factory.mktemp("model"))


@pytest.fixture
def assess(store, bundle):
    def assess(assessment, silent=()):
        with store.write() as db:
            add_structure(db, bundle_path=bundle.path, model=bundle.version)
            db.gateways.save(Track("dome", name, made_s=db.now_s - 3600) for name in silent)
            db.structures.assess([Verdict("dome", assessment, db.now_s, db.now_s + 600, silent)])

    return assess


def test_intact_never_stands_without_its_coverage(client, store, assess):
    assess(CHECKED)
    for path in (*VERDICT_PAGES, f"{MEMBER}105"):
        assert CHECKED.coverage.in_words() in text_of(client, path)
    assert "<title>dome · Intact, with 3 members not seen" in client.get("/").text
    assert client.get(f"/api{MEMBER}105").json()["coverage"]["members_checked"] == 173
    with store.write() as db:
        add_structure(db, "rig", INTACT.model_copy(update={"coverage": Coverage(frequency_shift=0.004)}))
    assert "All 2 structures are intact, with 3 members not seen" in text_of(client, "/")
    assert "A frequency shift of 0.4% would have shown if all modes had it." in text_of(client, "/")


def test_snow_is_a_load_and_candidates_are_places_to_inspect(client, assess):
    assess(SNOW)
    for path in VERDICT_PAGES:
        assert SNOW.added_load.in_words() in text_of(client, path)
        assert "<circle" not in client.get(path).text
        assert "Inspect" not in text_of(client, path)
    assess(UNPLACED)
    for path in VERDICT_PAGES:
        assert f"connection {CONNECTION} . Nearest to sensor {UNPLACED.near[0]}." in text_of(client, path)
        assert '<path class="changed"' in client.get(path).text
    assert verdict_tone(client, f"{MEMBER}104") == "warning"


@pytest.mark.parametrize(("name", "kind"), [(CONNECTION, "Connection"), (BEARING, "Bearing")])
def test_a_connection_or_a_bearing_has_a_page_and_is_drawn(client, store, assess, name, kind):
    assess(found((name, "severe", 0.7), onset_s=store.now_s - 3600))
    for path in ("/structures/dome", MEMBER + name):
        text = text_of(client, path)
        assert "comes and goes, and reaches a loss of 70% (65% to 75%)" in text
        assert "It began at 2027-01-15 07:00:00 UTC." in text
        assert "fuzzy severe, matter-element severe, neural network minor" in text
        assert f"{kind} {name}" in text
        assert '<path class="severe"' in client.get(path).text
    traces = client.get("/structures/dome/drawing").json()["data"]
    assert [trace["name"] for trace in traces if name in trace.get("customdata", ())] == ["severe"]
    assess(CHECKED)  # which speaks of members alone
    assert verdict_tone(client, MEMBER + name) == "unknown"


def test_lost_evidence_is_said_on_every_page_with_what_was_known_before(client, store, assess):
    assess(damaged(), silent=("g1", "g2"))
    with store.write() as db:
        add_history(db, 10, assessment=lambda n: damaged() if n > 4 else INTACT)
    for path in (*VERDICT_PAGES, f"{MEMBER}105", f"{MEMBER}7"):
        assert "Lost from 2 of 4 gateways : g1 (last 60 min ago), g2" in text_of(client, path)
        assert verdict_tone(client, path) != "intact"
    assert f"Since {formatting.when(store.now_s - 5 * WINDOW_S)}." in text_of(client, "/")
    assess(Assessment(time_s=0, state="unknown", unknown="all"), silent=("g1", "g2", "g3", "g4"))
    assert "Before that: Damaged: member 105 (moderate)." in text_of(client, "/")
    assert "it was found moderate, with a loss of up to 50%" in text_of(client, f"{MEMBER}105")


def test_a_members_chart_keeps_its_peak_beside_a_worse_member(client, store, assess):
    def history(n):
        return found(("105", "severe", 0.9 if n == 701 else 0.8), ("7", "minor", 0.29 if n == 703 else 0.1))

    assess(INTACT)
    with store.write() as db:
        add_history(db, 1500, gateways=(), assessment=history)
    for name, peak in (("105", 0.9), ("7", 0.29)):
        assert max(figure(client, MEMBER + name, "losses")["data"][0]["y"]) == peak


@pytest.mark.parametrize(
    ("said", "entry", "why"),
    [
        (damaged(), MatrixEntry(), "No gateway alone has enough evidence"),
        (damaged(), MatrixEntry(member="104", loss=0.5), "104 is no finding"),
        (damaged(), MatrixEntry(member="105", loss=0.2), "a rougher estimate"),
        (INTACT, MatrixEntry(member="105", loss=0.2), "does not confirm it"),
        (damaged(), MatrixEntry(member="105", loss=0.5), None),
    ],
)
def test_a_matrix_that_differs_from_the_verdict_says_why(client, assess, monkeypatch, said, entry, why):
    numbers = dict.fromkeys(("probability", "self_information", "entropy"), 0)
    matrix = {"windows": 1, "regions": ["1"], "gateways": ["g1"], "matrix": [[entry]], **numbers}
    finding = next(iter(said.findings), None)
    detail = MemberDetail(member="105", grade=said.grade("105"), finding=finding, **matrix)
    monkeypatch.setattr(lookup, "explain", lambda *_: detail)
    assess(said)
    text = text_of(client, f"{MEMBER}105")
    assert why in text if why else "Why this differs" not in text


@pytest.mark.parametrize("first", range(0, 168, 24))
def test_labels_stay_in_the_picture_and_off_each_other(first):
    crowd = found(*((name, "moderate", 0.5) for name in SITE.member_names[first : first + 8]))
    for view in picture.flat(SITE, crowd):
        left, top, width, height = view.box
        for at, one in enumerate(view.labels):
            half = picture.LETTER * len(one.text) / 2
            assert left - 0.1 <= one.x - half < one.x + half <= left + width + 0.1
            assert top < one.y - picture.LINE / 2 < one.y + picture.LINE / 2 < top + height
            for other in view.labels[:at]:
                assert abs(one.y - other.y) >= picture.LINE or abs(one.x - other.x) >= 2 * half - 0.1


def test_numbered_names_are_listed_as_ranges():
    assert (
        formatting.ranges(["1", "2", "3", "5", "6", "B08", "B09", "B10", "x"])
        == "1 to 3, 5, 6, B08 to B10, x"
    )
