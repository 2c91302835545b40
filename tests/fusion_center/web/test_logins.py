import asyncio
import subprocess
import tomllib

import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr

from deploy.processes import python
from fusion_center.web import logins
from fusion_center.web.passwords import matches
from lamella.workflows.hub_settings import hub_settings
from lamella.workflows.password import hash_passwords, remove_user, set_password
from shared.errors import InputError

WORD = "a long pass:wörd"
FORM = {"name": "opérateur", "password": WORD}
BROWSER = {"Accept": "text/html", "Sec-Fetch-Site": "same-origin"}
LAYOUTS = [
    "# ours\n[web]\nport = 1 # kept\n\n[web.users]\n'a.b' = '{}'\n\n[broker]\nurl = 'mqtt://localhost:1'\n",
    "# ours\nweb.port = 1\nworker = 'w'\nweb.users.'a.b' = '{}'\n",
    "\ufeff# ours\r\nweb = {{port = 1, users = {{'a.b' = '{}'}}}}\r\n",
]


@pytest.fixture
def client(client_of, store):
    return client_of(store, users={FORM["name"]: WORD})


def test_a_browser_logs_in_reaches_its_page_and_logs_out_for_good(client):
    form = client.get("/alerts?only_open=true", headers=BROWSER)
    assert (form.status_code, "www-authenticate" in form.headers) == (401, False)
    assert 'value="/alerts?only_open=true"' in form.text
    assert "is wrong" in client.post("/login", data=FORM | {"name": "another"}).text
    answer = client.post("/login", data=FORM | {"next": "/alerts?only_open=true"})
    assert (answer.status_code, answer.url.raw_path) == (200, b"/alerts?only_open=true")
    assert "HttpOnly" in answer.history[0].headers["set-cookie"]
    cookies = dict(client.cookies)
    assert client.post("/logout", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    client.post("/logout")
    client.cookies = cookies
    assert client.get("/").status_code == 401


@pytest.mark.parametrize(
    "onward", ["//other.example", "/\\other.example", "/\t/other.example", "https://x", ""]
)
def test_a_login_leads_to_no_other_site(client, onward):
    answer = client.post("/login", data=FORM | {"next": onward}, follow_redirects=False)
    assert answer.headers["location"] == "/"


def test_wrong_guesses_are_cut_short_and_lock_out_nobody_who_is_in(client, monkeypatch):
    monkeypatch.setattr(logins, "PAUSE_S", 0)
    program, stranger = (TestClient(client.app, "http://localhost") for _ in range(2))
    client.post("/login", data=FORM)
    assert program.get("/", auth=(FORM["name"], WORD)).status_code == 200
    statuses = [stranger.get("/", auth=(FORM["name"], str(n))).status_code for n in range(11)]
    assert statuses == [401] * logins.MOST_GUESSES + [429]
    assert stranger.post("/login", data=FORM).status_code == 429
    assert client.get("/").status_code == program.get("/", auth=(FORM["name"], WORD)).status_code == 200


def test_a_login_lasts_while_it_is_used():
    now_s = 0.0
    known = logins.Logins({"a": SecretStr(WORD)}, lambda: now_s)
    token = asyncio.run(known.log_in("a", WORD, ""))
    for idle, user in ((0.9, "a"), (0.9, "a"), (1.1, None)):
        now_s += idle * logins.IDLE_S
        assert known.user_of(token) == user


@pytest.mark.parametrize("layout", LAYOUTS)
def test_plain_passwords_are_hashed_and_the_rest_of_the_file_stays(layout, tmp_path, client_of, store):
    config = tmp_path / "hub.toml"
    config.write_text(layout.format(WORD), encoding="utf-8")
    config.chmod(0o640)
    before = hub_settings(config)
    assert (hash_passwords(config), hash_passwords(config)) == (["a.b"], [])
    client = client_of(store, **dict(hub_settings(config).web))
    assert client.get("/", auth=("a.b", WORD)).status_code == 200
    assert client.get("/", auth=("a.b", hub_settings(config).web.users["a.b"].get_secret_value())).is_error

    set_password(config, "new", WORD)
    remove_user(config, "a.b")
    after, text = hub_settings(config), config.read_text("utf-8")
    assert (list(after.web.users), after.web.port, after.broker) == (["new"], 1, before.broker)
    assert (WORD in text, "# ours" in text, config.stat().st_mode & 0o777) == (False, True, 0o640)
    with pytest.raises(InputError, match="another user first"):
        remove_user(config, "new")


@pytest.mark.parametrize(
    "text", ["", "web.host = 'h'\nworker = 'w'", "[web]\nhost = 'h'\n[broker]", "web = {host = 'h'}"]
)
def test_a_first_user_is_added_to_any_file(text, tmp_path):
    (config := tmp_path / "hub.toml").write_text(text)
    set_password(config, "a", WORD)
    after = tomllib.loads(config.read_text())
    assert matches(after["web"].pop("users")["a"], WORD)
    assert after == {"web": {}} | tomllib.loads(text)


def test_the_command_reads_a_password_from_standard_input(tmp_path):
    command = python("lamella", "password", "a", "--config", config := tmp_path / "hub.toml")
    assert subprocess.run(command, input=f"{WORD}\n", encoding="utf-8").returncode == 0
    assert matches(hub_settings(config).web.users["a"].get_secret_value(), WORD)
    assert config.stat().st_mode & 0o777 == 0o600
