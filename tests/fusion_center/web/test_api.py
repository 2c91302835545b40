import csv
import io
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from fusion_center.web import exports
from shared.protocol.decision import Decision
from shared.protocol.messages import RawWindow
from shared.recordings import open_recording
from tests.support.history import INTACT, add_history, add_structure, damaged


@pytest.fixture
def times(store):
    """Of 25 windows, in the last 5 of which a member with a formula for a name is damaged."""

    def decision(n):
        return Decision(model="m1", time_s=0, frequencies_hz=(4.6, None), gauges={"=g": -n} if n < 20 else {})

    with store.write() as db:
        add_structure(db, assessment=damaged("=1+1"))
        add_structure(db, "bridge")
        for _ in range(7):
            db.alerts.begin("dome", "damage", "moderate", ("=1+1",), "Member =1+1")
        return add_history(
            db, 25, assessment=lambda n: INTACT if n < 20 else damaged("=1+1"), decision=decision
        )


def all_pages(client, path):
    while path:
        page = client.get(path).json()
        yield from page["items"]
        path = page["next"]


def table(client, path):
    answer = client.get(path)
    assert answer.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


@pytest.mark.parametrize("limit", [1, 5, 7, 1000])
def test_pages_hold_everything_once(client, times, limit):
    for path in ("history", "gateways/g2/decisions"):
        items = all_pages(client, f"/api/structures/dome/{path}?limit={limit}&since_s={times[3]}")
        assert [item["time_s"] for item in items] == times[:2:-1]
    assert [item["id"] for item in all_pages(client, f"/api/alerts?limit={limit}")] == [7, 6, 5, 4, 3, 2, 1]
    assert [s["structure"] for s in all_pages(client, f"/api/structures?limit={limit}")] == ["dome", "bridge"]


def test_exports_cross_pages_and_keep_text_as_text(client, times, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 4)
    history = table(client, "/api/structures/dome/history.csv")
    assert [float(row["time_s"]) for row in history] == times[::-1]
    assert [row["member"] for row in history] == ["'=1+1"] * 5 + [""] * 20

    decisions = table(client, "/api/structures/dome/gateways/g1/decisions.csv")
    assert [row["'=g"] and float(row["'=g"]) for row in decisions] == [""] * 5 + list(range(-19, 1))
    assert {(row["mode1_hz"], row["mode2_hz"]) for row in decisions} == {("4.6", "")}

    client.post("/api/alerts/7/acknowledge", json={"note": "@SUM(A1)\n±"})
    assert [row["note"] for row in table(client, "/api/alerts.csv")] == ["'@SUM(A1)\n±"] + [""] * 6


def test_no_note_is_lost_and_an_acknowledgement_covers_only_what_was_seen(client, store, times):
    seen = client.get("/api/alerts/1").json()["alert"]["revision"]
    assert client.post("/api/alerts/1/notes", json={"note": "first"}).json()["acknowledged_s"] is None
    with store.write() as db:
        db.alerts.escalate(1, "severe", ("=1+1",), "Worse")
    late = client.post("/api/alerts/1/acknowledge", json={"note": "second", "seen": seen})
    assert (late.status_code, client.get("/api/alerts/1").json()["alert"]["acknowledged_s"]) == (409, None)
    assert client.post("/api/alerts/1/acknowledge", json={"note": "third", "seen": seen + 1}).is_success
    for text in (client.get("/alerts/1").text, table(client, "/api/alerts.csv")[-1]["log"]):
        assert re.search(
            r"(?s)noted by web page.*first.*escalated.*second.*acknowledged by web page.*third", text
        )


def test_a_stopped_hub_looks_healthy_nowhere(client, store, times):
    def seen():
        families = text_string_to_metric_families(client.get("/metrics").text)
        metrics = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
        return (
            client.get("/health").status_code,
            client.get("/api/structures/bridge").json()["state"],
            metrics["lamella_hub_healthy",],
            metrics["lamella_severity", "bridge"],
            metrics["lamella_gateway_silent", "g1", "bridge"],
            client.get("/api/structures/bridge/gateways").json()[0]["silent"],
        )

    assert seen() == (200, "intact", 1, 0, 0, False)
    store.now_s += 61
    assert seen() == (503, "unknown", 0, 1, 1, True)


def test_a_raw_window_is_asked_for_and_comes_as_a_recording(client, store, times, tmp_path):
    path = "/api/structures/dome/gateways/g1/window"
    assert client.get(f"{path}.csv?time_s=5").status_code == 404
    assert client.post(f"{path}s", json={"time_s": 5}).status_code == 202
    samples = np.random.default_rng(0).standard_normal((2, 2500)).astype("<f4")
    samples[1, 100:200] = np.nan
    with store.write() as db:
        assert db.windows.receive(
            "dome", "g1", RawWindow(time_s=5, rate_hz=20, channels=("a.x", "a.y"), samples=samples.tobytes())
        )
    (tmp_path / "window.csv").write_bytes(client.get(f"{path}.csv?time_s=5").content)
    recording = open_recording(tmp_path / "window.csv")
    assert (recording.names, recording.rate_hz) == (("a.x", "a.y"), pytest.approx(20))
    assert pytest.approx(samples, nan_ok=True) == np.vstack([block.samples for block in recording.blocks()]).T
    assert client.get("/structures/dome/gateways/g1/window?time_s=5").text.count('class="plot"') == 2


def test_a_member_is_explained(client_of, dome):
    detail = client_of(dome.store).get("/api/structures/dome/member?name=105").json()
    assert (detail["grade"], detail["finding"]["member"], len(detail["matrix"])) == ("moderate", "105", 4)
    assert {"fuzzy", "matter_element", "fnn"} <= detail["fusion"].keys()


def test_openapi_describes_the_api_and_no_page_loads_outside_scripts(client):
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/health", "/metrics", "/api/structures/{structure}/history", "/api/alerts.csv"} <= paths.keys()
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{"note": "' + "x" * 4001 + '"}', "at most 4000"),
        ('{"nite": ""}', "nite"),
        ('{"note": "\\ud800"}', "note"),
        ("{", "JSON"),
        ("[" * 30_000, "parsing"),
    ],
    ids=["long", "misspelt", "not unicode", "broken", "nested"],
)
def test_a_bad_note_is_refused_with_its_cause(client, times, body, cause):
    answer = client.post(
        "/api/alerts/1/acknowledge", content=body, headers={"Content-Type": "application/json"}
    )
    assert answer.is_client_error
    assert cause in answer.json()["detail"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    path=st.sampled_from(
        [
            "/",
            "/alerts",
            "/api/alerts",
            "/api/alerts.csv",
            "/api/structures",
            *(f"/api/structures/dome/{end}" for end in ("history", "history.csv", "member")),
            *(
                f"/api/structures/dome/gateways/g1/{end}"
                for end in ("decisions", "decisions.csv", "window.csv")
            ),
        ]
    ),
    query=st.dictionaries(
        st.sampled_from(
            ["since_s", "until_s", "time_s", "limit", "offset", "page", "before_id", "name", "structure"]
        ),
        st.one_of(st.floats(), st.integers(), st.integers(2**63, 2**80), st.text(max_size=5)),
    ),
)
def test_no_query_breaks_the_server(client, times, path, query):
    assert client.get(path, params=query).status_code in (200, 404, 422)
