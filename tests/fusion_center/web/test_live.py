"""An open page, in a real browser."""

import re
import time
from contextlib import ExitStack
from unittest.mock import Mock

import pytest
from fastapi import APIRouter
from markupsafe import Markup
from playwright.sync_api import expect

from fusion_center.store import StoreError
from fusion_center.store.structures import Verdict
from fusion_center.web.picture import COLOURS
from fusion_center.web.server import serving
from fusion_center.web.settings import WebSettings
from shared.model.bundle import Bundle
from simulator.dome import dome
from tests.support.browser import browsing, colour_of, tap_member, wait_for_plots
from tests.support.history import INTACT, add_history, add_structure, damaged
from tests.support.verdicts import CONNECTION, found, sprung_bundle
from tests.support.waiting import until

NAME = "../<a href='/x'>a</a>&<img src=x onerror=alert(1)>#?"
NOTE = "</q><script>alert(1)</script> {{ 1 + 1 }}"
CAMERA = "document.getElementById('drawing')._fullLayout.scene._scene.getCamera().eye"


def log_in(page):
    page.get_by_label("Name").fill("operator")
    page.get_by_label("Password").fill("long enough to do")
    page.get_by_role("button", name="Log in").click()
    expect(page.locator("#verdict")).to_be_visible()
    page.wait_for_load_state()


def test_a_page_follows_the_hub_keeps_the_users_work_and_admits_when_it_is_stale(store, tmp_path):
    site = dome("field")
    members = [
        member.model_copy(update={"name": NAME}) if member.name == "15" else member for member in site.members
    ]
    bundle = Bundle.write(
        tmp_path / "model", site.model_copy(update={"members": tuple(members)}), "frame", {}, None
    )

    def assess(assessment):
        with store.write() as db:
            db.structures.assess([Verdict("dome", assessment, db.now_s, db.now_s + 600, ())])

    with store.write() as db:
        add_structure(db, bundle_path=bundle.path, model=bundle.version)
        add_history(db, 5, assessment=lambda n: damaged(NAME))
        db.alerts.begin("dome", "sensor", "warning", (NAME,), NAME)
    settings = WebSettings(port=0, users={"operator": "long enough to do"})
    with ExitStack() as server:
        address = server.enter_context(serving(store, settings))
        with browsing(f"{address}structures/dome", "Failed to load resource", has_touch=True) as page:
            log_in(page)
            assert wait_for_plots(page) == 3
            assert colour_of(page, NAME) == COLOURS["intact"]
            before = page.evaluate(CAMERA)
            page.mouse.move(60, 300)
            page.mouse.down()
            page.mouse.move(120, 300, steps=2)
            page.mouse.up()
            until(lambda: page.evaluate("document.getElementById('drawing').layout.scene.camera.up"))
            turned = page.evaluate("document.getElementById('drawing').layout.scene.camera.eye")
            page.locator("#alert-1 input").fill(NOTE)

            with store.write() as db:
                db.alerts.begin("dome", "damage", "severe", (NAME,), "Worse, and so above the other")
            assess(damaged(NAME, "severe"))
            until(lambda: colour_of(page, NAME) == COLOURS["severe"])
            assert page.evaluate(CAMERA) == pytest.approx(turned, abs=0.1) != before
            expect(page.locator("#drawing .annotation-text")).to_have_text(f"{NAME}: severe")
            expect(page.locator("#alert-1 input")).to_be_focused()
            page.keyboard.press("Enter")
            expect(page.locator("#log-1 q")).to_have_text(NOTE)
            assert page.locator("main img, main script, .plot a").count() == 0

            tap_member(page, NAME)
            expect(page.locator("#verdict h1")).to_have_text(f"Member {NAME} · Severe")

            assess(INTACT)
            page.goto(address)
            expect(page.locator("#verdict")).to_contain_text("Intact")
            server.close()
            page.clock.set_system_time(time.time() + 60)
            expect(page.locator("#stale")).to_be_visible()
            expect(page.locator("#verdict")).to_be_hidden()
            expect(page).to_have_title("Out of date · Lamella")

            port = int(address.rstrip("/").rpartition(":")[2])
            server.enter_context(serving(store, settings.model_copy(update={"port": port})))
            log_in(page)  # a restart has logged everybody out
            expect(page.locator("#stale")).to_be_hidden()
            page.get_by_role("button", name="Log out").click()
            expect(page).to_have_title("Log in · Lamella")


class Mending:
    """Like the demo's panel: once one thing is mended, the next one's button takes its place."""

    def __init__(self):
        self.broken, self.router = ["a", "b"], APIRouter()
        self.router.post("/mend/{name}")(self.mend)

    def mend(self, name: str):
        self.broken.remove(name)

    def html(self, page):
        return Markup(
            "".join(f'<form data-post="/mend/{n}"><button>Mend</button></form>' for n in self.broken)
        )


def test_on_a_phone_an_action_happens_once_on_what_was_seen_and_no_note_is_lost(store, tmp_path):
    bundle, panel = sprung_bundle(tmp_path / "model"), Mending()
    with store.write() as db:
        said = found(("105", "severe", 0.7), (CONNECTION, "minor", 0.1), onset_s=db.now_s - 600)
        add_structure(db, assessment=said, bundle_path=bundle.path, model=bundle.version)
        db.alerts.begin("dome", "damage", "minor", ("105",), "Slight " + "x" * 80)
    with (
        serving(store, WebSettings(port=0), panel) as address,
        browsing(address, "Failed to load resource", viewport={"width": 360, "height": 640}) as page,
    ):
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        for answer in ("where", "since", "advice"):
            expect(page.locator(f"#{answer}")).to_be_in_viewport(ratio=1)

        page.get_by_role("button", name="Mend").first.hover()
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            expect(page.get_by_role("button", name="Mend")).to_have_count(1)

        note, acknowledge = page.get_by_label("Note"), page.get_by_role("button", name="Acknowledge")
        note.fill("Seen")
        page.reload()
        expect(note).to_have_value("Seen")
        with store.write() as db:
            db.alerts.escalate(1, "severe", ("105",), "Worse")
        page.evaluate("refresh()")
        acknowledge.click()  # by somebody who was looking at the keys
        expect(page.locator("#alert-1 output")).to_contain_text("is not acknowledged")

        with store.write() as db:
            db.alerts.end(1)
            db.alerts.acknowledge(1, by="another")
        page.evaluate("refresh()")
        page.get_by_role("button", name="Add note").click()
        expect(page.locator("#alert-1")).to_have_count(0)
        with store.read() as db:
            log = [(event.what, event.text) for event in db.alerts.events(1)][2:]
        assert (log, panel.broken) == ([("ended", ""), ("acknowledged", ""), ("noted", "Seen")], ["b"])

        store.read = Mock(side_effect=StoreError("the store is gone"))
        page.evaluate("refresh()")
        expect(page).to_have_title(re.compile("^The hub is not working"))
