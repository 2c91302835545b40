import shutil

from playwright.sync_api import sync_playwright

from fusion_center.web.drawing import GREY, figure
from fusion_center.web.standalone import page
from simulator.dome import dome
from tests.support.brokers import require
from tests.support.buildings import everything
from tests.support.trusses import girder


def members_by_colour(drawn):
    return {trace.line.color: set(trace.customdata) for trace in drawn.data if trace.customdata}


def test_members_are_coloured_by_region_beside_their_sensors():
    site = dome()
    drawn = figure(site)
    regions = [{m.name for m in site.members if m.region == region} for region in site.regions]
    assert list(members_by_colour(drawn).values()) == regions
    marks = {trace.name: len(trace.x) for trace in drawn.data if trace.mode == "markers"}
    assert marks == {"supports": 32, "gauges": 10} | {f"gateway g{n}": 3 for n in "1234"}


def test_members_take_the_colours_given():
    colours = members_by_colour(figure(dome(), {"105": "red"}, {"red": "damaged", "blue": "unused"}))
    assert list(colours) == ["red", GREY]
    assert (colours["red"], len(colours[GREY])) == ({"105"}, 175)


def test_a_building_shows_all_that_it_holds():
    drawn = figure(everything())
    assert [trace.name for trace in drawn.data if trace.showlegend is not False] == [
        *("region r", "panels", "rigid floors", "semi-rigid ends", "supports", "spring supports", "gateway g")
    ]
    sensors, axis = drawn.data[-2:]
    assert (sensors.x[1], sensors.z[1], axis.text[0]) == (1.8, 7, "b.z")


def test_connections_bearings_and_panels_take_the_colours_given():
    parts = ["A1-B1@A1", "A0-A1@A0", "A0", "C0", "roof"]  # some are drawn rigid or fixed
    drawn = figure(everything(), dict.fromkeys(parts, "red"), {"red": "severe"})
    red = [trace for trace in drawn.data if "red" in (trace.line.color, trace.marker.color)]
    assert {name for trace in red for name in trace.customdata} == set(parts)
    assert [trace.name for trace in red if trace.showlegend] == ["severe"]


def test_the_page_draws_offline_and_names_stay_text(tmp_path):
    chromium = shutil.which("chromium")
    require(chromium, "chromium")
    name = '</script><a href="x" id="planted">tie</a>'
    drawn = figure(girder(extra=[(name, "B0", "B2")]), {name: "red"}, {"red": name})
    (tmp_path / "page.html").write_text(page(name, [(name, [name], drawn)]), encoding="utf-8")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(
            executable_path=chromium, args=["--enable-unsafe-swiftshader"]
        ).new_page()
        asked = []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto((tmp_path / "page.html").as_uri(), timeout=120_000)
        tab.wait_for_selector("canvas", state="attached", timeout=120_000)
        assert tab.locator(".legendtext").first.text_content() == tab.inner_text("h1") == name
        assert tab.locator("#planted, .legend a").count() == 0
    assert not [url for url in asked if url.startswith("http")]
