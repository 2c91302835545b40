import html
import re

import pytest

from fusion_center.store import StoreError
from fusion_center.web import formatting, lookup, picture
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.protocol.verdict import Assessment
from shared.site import Gateway, Sensor, Site
from tests.support.history import INTACT, WINDOW_S, add_history, add_structure, damaged
from tests.support.hub import Bench
from tests.support.pages import figure, text_of, verdict_tone

UNKNOWN = Assessment(time_s=0, state="unknown", unknown="all")
PAGES = ("/", "/alerts", "/structures/dome", "/structures/dome/gateways", "/structures/dome/member?name=105")


def test_an_empty_hub_says_so(client):
    assert "No structure is being watched" in text_of(client, "/")
    assert verdict_tone(client) == "unknown"


def test_the_overview_puts_the_worst_first_and_pages_the_rest(client, store):
    with store.write() as db:
        for number in range(60):
            add_structure(db, f"a{number:02}")
        for name, said in (("x", UNKNOWN), ("y", damaged(grade="minor")), ("z", damaged("7", "severe"))):
            add_structure(db, name, said)
        db.alerts.begin("a59", "certificate", "warning", (), "Certificates expire")
    names = [
        re.findall(r'id="structure-(\w+)"', client.get(path).text) for path in ("/", "/?page=2", "/?find=A3")
    ]
    assert names[0][:5] == ["z", "y", "x", "a59", "a00"]
    assert [len(each) for each in names] == [50, 13, 10]
    assert "2 damaged, 1 unknown, of 63 structures Worst: z · Damaged: member 7" in text_of(client, "/")
    assert verdict_tone(client) == "severe"


def test_only_a_working_hub_with_nothing_open_looks_calm(client, store):
    with store.write() as db:
        add_structure(db)
    assert verdict_tone(client) == "intact"
    with store.write() as db:
        db.workers.beat("hub", "no link to the broker")
    assert verdict_tone(client) == verdict_tone(client, "/structures/dome") == "warning"
    assert "The hub is not working No link to the broker." in text_of(client, "/")
    with store.write() as db:
        db.workers.beat("hub")
        db.alerts.begin("dome", "damage", "minor", ("105",), "Member 105")
    assert verdict_tone(client) == verdict_tone(client, "/structures/dome") == "warning"


def test_a_members_page_shows_the_whole_reasoning(client_of, dome):
    text = text_of(client_of(dome.store), "/structures/dome/member?name=105")
    for part in ("Member 105 · Moderate", "Runners-up", "Diagnosis matrix", "Self-information", "Entropy"):
        assert part in text
    for part in ("SVM loss", "Strain", "Fuzzy", "Matter-element", "Fuzzy neural network", "Acknowledge"):
        assert part in text
    losses = figure(client_of(dome.store), "/structures/dome/member?name=105", "losses")["data"][0]["y"]
    assert (losses[0], losses[-1]) == (0, pytest.approx(0.5, abs=0.1))


def test_a_method_that_disagrees_is_marked(client_of, dome, monkeypatch):
    client, explain = client_of(dome.store), lookup.explain

    def dissenting(*arguments):
        detail = explain(*arguments)
        methods = {
            name: getattr(detail.fusion, name).model_copy(update={"grade": grade})
            for name, grade in (("fuzzy", "severe"), ("matter_element", "moderate"), ("fnn", "moderate"))
        }
        return detail.model_copy(
            update={"fusion": detail.fusion.model_copy(update=methods | {"disagree": True})}
        )

    monkeypatch.setattr(lookup, "explain", dissenting)
    text = text_of(client, "/structures/dome/member?name=105")
    assert "they do not all agree Fuzzy severe ≠ disagrees" in text
    assert text.count("disagrees") == 1


def test_a_member_that_is_not_watched_is_not_intact(client_of, dome):
    client = client_of(dome.store)
    assert verdict_tone(client, "/structures/dome/member?name=1") == "unknown"
    assert client.get("/structures/dome/member?name=999").status_code == 404


def test_after_the_hub_has_stopped_no_page_says_intact(client_of, dome):
    client = client_of(dome.store)
    dome.now_s += 3600
    for path in (*PAGES, "/structures/dome/member?name=126"):
        assert "The hub is not running" in text_of(client, path)
        assert "badge intact" not in client.get(path).text
    assert "Last known, 60 min ago: Damaged: member 105 (moderate)" in text_of(client, "/")
    traces = client.get("/structures/dome/drawing").json()["data"]
    assert [trace["name"] for trace in traces if trace["mode"] == "lines"] == ["unknown"]


def test_a_failing_store_is_an_error_page(client, store, monkeypatch):
    def fail():
        raise StoreError("cannot use the store")

    monkeypatch.setattr(store, "read", fail)
    page = client.get("/", headers={"Accept": "text/html"})
    assert (page.status_code, client.get("/health").status_code) == (503, 503)
    assert "<title>The hub is not working" in page.text


def test_a_site_with_no_geometry_shows_its_sensors_and_its_commissioning(client_of, tmp_path):
    sensors = [Sensor(name=name, kind="accelerometer", gateway="g") for name in ("deck", "mast")]
    site = Site(name="rig", sensors=sensors, gateways=[Gateway(name="g")])
    bench = Bench(tmp_path / "hub.db", Bundle.write(tmp_path / "model", site, "baseline", {}, None))
    bench.windows(3, gateways=["g"], sample=b"x", faults=[{"channel": "mast", "kind": "stuck"}])
    client = client_of(bench.store)
    assert "deck accelerometer g working mast accelerometer g stuck" in text_of(client, "/structures/rig")
    assert "3 of 422 windows" in text_of(client, "/structures/rig/gateways")
    assert client.get("/structures/rig/drawing").status_code == 404


def test_whatever_a_gateway_sends_its_page_is_shown(client_of, dome):
    odd = {"band_db": b"\xff\x7f\x00", "frequencies_hz": (0, -1e300, None, 1e300), "temperature_c": 1e300}
    status = {"saved_windows": (-1e300, 1e300), "problems": ("<b>full</b>",), "clock_s": 1e300, "dropped": 3}
    dome.turn([dome.decision("g2", novelty=1e300, **odd), dome.status("g2", **status)], after_s=WINDOW_S)
    dome.turn([dome.decision("g2", novelty=-1, **odd)], after_s=WINDOW_S)
    client = client_of(dome.store)
    assert all(client.get(path).status_code == 200 for path in PAGES)
    text = text_of(client, "/structures/dome/gateways")
    assert all(part in text for part in ("Gateway g2", "<b>full</b>", "3 dropped", "ahead"))


def test_a_plot_of_a_long_history_keeps_its_worst_moments_in_view(client, store):
    with store.write() as db:
        add_structure(db)
        add_history(
            db,
            1500,
            assessment=lambda n: damaged() if n == 700 else INTACT,
            decision=lambda n: Decision(model="m1", time_s=0, novelty=100 if n == 700 else 0.5),
        )
    assert figure(client, "/structures/dome", "states")["data"][0]["y"].count("damaged") == 1
    novelty = figure(client, "/structures/dome", "novelty")
    assert max(novelty["data"][0]["y"]) == 100 < 10 ** novelty["layout"]["yaxis"]["range"][1]
    assert "damaged" not in figure(client, "/structures/dome?last=day", "states")["data"][0]["y"]


def test_grades_darken_as_they_worsen():
    def lightness(colour):
        return sum(
            w * (int(colour[at : at + 2], 16) / 255) ** 2.2 for w, at in ((0.21, 1), (0.72, 3), (0.07, 5))
        )

    minor, moderate, severe = (lightness(picture.COLOURS[grade]) for grade in ("minor", "moderate", "severe"))
    assert minor > 2 * moderate > 4 * severe


@pytest.mark.parametrize(("share", "text"), [(1, "100%"), (0.996, ">99%"), (0.004, "<1%"), (0, "0%")])
def test_a_share_is_never_rounded_to_all_or_nothing(share, text):
    assert formatting.percent(share) == text


def test_a_sick_hub_is_in_every_title_and_no_gateway_is_called_working(client, store):
    with store.write() as db:
        add_structure(db)
    store.failure = "the store is locked"
    assert client.get("/health").status_code == 503
    for path in PAGES[:4]:
        assert text_of(client, path).startswith("The hub is not working · ")
        assert "The store is locked." in text_of(client, path)
    assert "<div>working" not in client.get("/structures/dome/gateways").text


def test_no_saved_window_drops_off_its_list(client, store):
    with store.write() as db:
        add_structure(db)
        db.windows.offer("dome", "g1", [number * WINDOW_S for number in range(45)])
    listed, query = [], ["?"]
    while query:
        page = client.get(f"/structures/dome/gateways/g1{html.unescape(query[0])}").text
        listed += re.findall(r'name="time_s" value="(.*?)"', page)
        query = re.findall(r'href="(.*?)#windows">Older', page)
    assert [float(time_s) for time_s in listed[::-1]] == pytest.approx([n * WINDOW_S for n in range(45)])
