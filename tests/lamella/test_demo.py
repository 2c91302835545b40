"""The whole system, as separate processes."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from playwright.sync_api import expect

from deploy.processes import free_port, python
from fusion_center.web.picture import COLOURS
from lamella.demo.controls import Controls
from lamella.demo.story import DAMAGED_S
from lamella.demo.world import World
from shared.errors import InputError
from tests.support.browser import browsing, click_member, colour_of, wait_for_plots
from tests.support.history import WINDOW_S
from tests.support.paper import paper_bundle
from tests.support.waiting import until

DEMO = python("lamella", "demo", "--example", "paper")
ROOT = Path(__file__).parents[2]
README_COMMAND = re.search(r"```sh\n([^#\n]+)", (ROOT / "README.md").read_text(encoding="utf-8"))[1].split()


@pytest.fixture
def env(tmp_path_factory, tmp_path):
    cache = paper_bundle(tmp_path_factory).path.parents[1]
    # Under `make test`, a second make would take the first one's arguments and name its folder.
    own = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    return own | {"XDG_CACHE_HOME": str(cache), "TMPDIR": str(tmp_path), "TERM": "xterm"}


@pytest.fixture
def checkout(tmp_path):
    """The Makefile, with this environment installed already, and a user's own deploy.py beside it."""
    folder = tmp_path / "checkout"
    (folder / ".venv").mkdir(parents=True)
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy2(ROOT / name, folder)
    (folder / ".venv" / "bin").symlink_to(Path(sys.executable).parent)
    (folder / ".venv" / "hub").touch()
    for name in ("deploy.py", "lamella.py"):
        (folder / name).write_text("raise SystemExit('a script in the working folder was run')")
    return folder


def headless(env, *arguments, command=(*DEMO, "--headless", "--json"), cwd=None):
    done = subprocess.run([*command, *arguments], env=env, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["decisions_sent"] == result["decisions_stored"] > 4 * 18
    assert result["sensor_faults"] == []
    return result, done.stderr


@contextmanager
def running(env, *arguments, **streams):
    """Yields the process and its page's address. Afterwards, nothing that it started may be left."""
    port = free_port()
    with subprocess.Popen([*DEMO, "--port", str(port), *arguments], env=env, **streams) as demo:
        try:
            address = f"http://127.0.0.1:{port}/"
            state = f"{address}api/structures/dome"
            until(lambda: httpx.get(state, trust_env=False).json().get("time_s"), 120, httpx.HTTPError)
            children = psutil.Process(demo.pid).children(recursive=True)
            yield demo, address
        finally:
            demo.kill()
    until(lambda: not any(map(is_alive, children)))
    assert len(children) >= 6  # a broker, a hub and four gateways


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_with_no_terminal_it_shows_the_dome_intact_names_the_member_and_exits(env, checkout, tmp_path):
    result, story = headless(env, "ARGS=--example paper --json", command=README_COMMAND, cwd=checkout)
    assert result["state"] == "damaged"
    assert [(f["member"], f["grade"]) for f in result["findings"]] == [("105", "moderate")]
    assert result["findings"][0]["loss"] == pytest.approx(0.5, abs=0.1)
    assert re.search(
        r"http://127.*hub: +intact.*dome: member 105.*hub: +damaged: member 105", story, re.DOTALL
    )
    assert not list(tmp_path.glob("lamella-demo-*"))


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_field_example_too_is_intact_until_its_member_is_named(env):
    result, story = headless(env, command=python("lamella", "demo", "--headless", "--json"))
    assert [(f["member"], f["grade"]) for f in result["findings"]] == [("105", "moderate")]
    assert re.search(r"hub: +intact.*dome: member 105.*hub: +damaged: member 105", story, re.DOTALL)


@pytest.mark.slow
def test_it_runs_twice_on_one_mosquitto_and_the_second_run_owes_nothing_to_the_first(env, mosquitto):
    first, _ = headless(env, "--broker", mosquitto.url, "--damage", "29:0.5")
    assert [finding["member"] for finding in first["findings"]] == ["29"]
    second, story = headless(env, "--broker", mosquitto.url, "--damage", "none")
    assert (second["state"], second["findings"]) == ("intact", [])
    assert "damaged" not in story


@pytest.mark.slow
def test_an_operator_damages_a_member_sees_it_opens_it_and_acknowledges_its_alert(env):
    with running(env, "--damage", "none", "--json", stdout=subprocess.PIPE) as (demo, address):
        with browsing(address, viewport={"width": 1000, "height": 800}) as page:
            expect(page.locator("#verdict")).to_contain_text("dome · Intact")
            page.locator("#structures").get_by_role("link", name="dome", exact=True).click()
            page.wait_for_url("**/structures/dome")
            wait_for_plots(page)
            until(lambda: colour_of(page, "126") == COLOURS["intact"], 120)  # once it has been checked

            click_member(page, "126")
            expect(page.locator("#demo-truth")).to_contain_text("Member 126 has lost 50%")
            until(lambda: colour_of(page, "126") in (COLOURS["minor"], COLOURS["moderate"]), 120)
            page.locator("#demo-fault button").click()
            page.locator("#demo-plug select").select_option("g2")
            page.locator("#demo-plug button").click()

            page.locator("#findings").get_by_role("link", name="126").click()
            expect(page.locator("#verdict")).to_contain_text("Member 126 · Moderate")
            expect(page.locator("#matrix")).to_contain_text("Entropy")
            page.get_by_label("Note").fill("Inspection ordered")
            page.get_by_role("button", name="Add note").click()
            expect(page.locator(".log")).to_contain_text("Inspection ordered")
            # The page refuses a click that comes just as the alert gets worse.
            acknowledge = page.get_by_role("button", name="Acknowledge")
            until(lambda: acknowledge.evaluate_all("(all) => all.map((each) => each.click())") == [])

            page.get_by_role("link", name="Gateways", exact=True).click()
            expect(page.locator("#gateway-g1")).to_contain_text("dead")
            expect(page.locator("#gateway-g2")).to_contain_text("silent")
            page.get_by_role("button", name="Fetch").last.click()
            page.get_by_role("link", name="Show").click()
            page.wait_for_url("**/window?*")
            assert wait_for_plots(page) == 2
        demo.send_signal(signal.SIGINT)
        result = json.loads(demo.stdout.read())
        assert demo.wait() == 0
    assert result["findings"][0]["member"] == "126"
    assert {fault["kind"] for fault in result["sensor_faults"]} == {"dead", "silent"}


@pytest.mark.slow
def test_the_readmes_command_in_a_terminal_serves_its_page_until_ctrl_c(env, checkout):
    screen, terminal = pty.openpty()
    seen = bytearray()

    def watch():
        with suppress(OSError):
            while text := os.read(screen, 4096):
                seen.extend(text)

    def answer(path):
        return httpx.get(f"{address}api/structures/dome{path}", trust_env=False).raise_for_status().json()

    def is_past_the_story():
        states = [each["state"] for each in answer("/history?limit=1000")["items"]]
        return states.count("damaged") > 1.2 * DAMAGED_S["paper"] / WINDOW_S

    threading.Thread(target=watch, daemon=True).start()
    with subprocess.Popen(
        ["setsid", "--ctty", *README_COMMAND],  # so that Ctrl-C reaches it as it would from a shell
        cwd=checkout,
        env=env | {"ARGS": "--example paper --pace 0.05"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
    ) as make:
        os.close(terminal)
        try:
            address = until(lambda: re.search(rb"http://[\d.:]+/", seen))[0].decode()
            until(lambda: make.poll() is not None or is_past_the_story(), 200, httpx.HTTPError)
            assert answer("")["label"] == "105"
            children = psutil.Process(make.pid).children(recursive=True)
            os.write(screen, b"\x03")
            until(lambda: b"Final state: damaged, member 105" in seen)
            until(lambda: not any(map(is_alive, children)))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(make.pid, signal.SIGKILL)
            os.close(screen)
    assert b"The hub says" in seen


def test_while_it_trains_its_page_says_so_and_kill_9_leaves_no_process(env, tmp_path):
    with subprocess.Popen(DEMO, env=env | {"XDG_CACHE_HOME": str(tmp_path)}, stdout=-1, stderr=-1) as demo:
        try:
            address = re.search(r"http://\S+", demo.stdout.readline().decode())[0]
            page, health = (httpx.get(address + path, trust_env=False) for path in ("", "health"))
            children = until(lambda: psutil.Process(demo.pid).children(recursive=True))
        finally:
            demo.kill()
    assert (page.status_code, health.status_code) == (200, 503)
    assert "<h1>The demo is starting</h1>" in page.text
    until(lambda: not any(map(is_alive, children)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--damage", "105"], "colon"), (["--broker", "mqtt://127.0.0.1:{port}"], "leave --broker out")],
)
def test_bad_options_are_refused_before_any_training(arguments, cause, tmp_path):
    command = [*DEMO, *(word.format(port=free_port()) for word in arguments)]
    done = subprocess.run(
        command, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert not (tmp_path / "lamella").exists()


def test_the_world_refuses_what_cannot_be_done_and_stays_as_it_was():
    world = World("paper", 0)
    for wrong in ({"999": 0.5}, {"999": 0}, {"105": 50}, {"105": float("nan")}):
        with pytest.raises(InputError, match="cannot damage"):
            world.damage(wrong)
    with pytest.raises(InputError, match="cannot simulate"):
        world.spoil("a1", "melted")
    with pytest.raises(InputError, match="no gateway"):
        world.plug("g9", False)
    assert world.in_words() == "healthy"

    world.damage({"105": 0.5, "29": 0.25})
    world.damage({"105": 0})
    world.plug("g3", False)
    assert world.in_words() == "member 29 has lost 25%; gateway g3 is unplugged"
    assert list(world.step()) == ["g1", "g2", "g4"]


@pytest.mark.parametrize(("cause", "words"), [("wind", "wind is blowing"), ("fan", "a fan is running")])
def test_wind_and_the_fan_reach_the_sensors_and_harm_nothing(cause, words):
    still, shaken = World("paper", 0), World("paper", 0)
    controls, app = Controls(shaken), FastAPI()
    app.include_router(controls.router)
    client = TestClient(app)
    client.post("/demo/disturb", json={cause: "true"}).raise_for_status()  # as the page's form sends it
    assert words.capitalize() in controls.html("structure")
    assert shaken.in_words() == f"healthy; {words}"
    quiet, loud = (world.step()["g1"][0].samples[:, 0] for world in (still, shaken))
    assert (loud - quiet).std() > 0.1 * quiet.std()
    client.post("/demo/disturb", json={cause: "false"}).raise_for_status()
    assert shaken.scenario == still.scenario
