import sqlite3
from contextlib import closing
from dataclasses import astuple

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from fusion_center.store import SetAside, Store, StoreError
from fusion_center.store.decisions import Arrival, runs
from fusion_center.store.schema import REVISION, metadata
from shared.errors import InputError
from shared.protocol.decision import Decision
from shared.protocol.messages import Delivery, RawWindow, encode
from shared.protocol.verdict import Assessment
from tests.support.history import INTACT, WINDOW_S, add_history, add_structure, damaged


def test_the_migrations_build_the_schema(store):
    with store.read() as db:
        context = MigrationContext.configure(db.connection, opts={"version_table": "lamella_version"})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == REVISION


def test_a_newer_store_is_refused(store, store_at):
    with store.write() as db:
        db.connection.execute(text("UPDATE lamella_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Lamella"):
        Store(store_at)


def test_reading_makes_no_store(store_at, tmp_path):
    with pytest.raises(InputError, match="no store at"):
        Store(store_at)
    assert not list(tmp_path.iterdir())


def test_other_files_are_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as theirs:
        theirs.execute("CREATE TABLE photos (name)")
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match="another program's"):
        Store(tmp_path / "theirs.db", create=True)
    with pytest.raises(StoreError, match="not a database"):
        Store(tmp_path / "notes.txt", create=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_password_is_never_shown(postgres):
    with pytest.raises(StoreError, match="does not exist") as refusal:
        Store(f"postgresql://lamella:hunter2@127.0.0.1:{postgres.port}/absent")
    assert "hunter2" not in str(refusal.value)


def test_a_state_reads_as_unknown_once_no_hub_renews_it(store, clock):
    def read(after_s, beating):
        clock.now_s = began_s + after_s
        with store.write() as db:
            if beating:
                db.workers.beat("hub")
            state, gateways = db.structures.get("dome"), db.gateways.of("dome")
        assert state.last_known == INTACT
        return state.assessment.state, state.assessment.grade("105"), state.stale, gateways[0].silent

    began_s = clock.now_s
    with store.write() as db:
        add_structure(db)
    current, stale = ("intact", "intact", False, False), ("unknown", "unknown", True, True)
    assert read(30, beating=False) == current
    assert read(61, beating=False) == stale  # the hub is dead
    assert read(-3600, beating=False) == stale  # the clock went back
    assert read(2 * WINDOW_S, beating=True) == current
    assert read(4 * WINDOW_S, beating=True) == stale  # it runs, and has not renewed this


def test_the_overview_is_worst_first(store):
    order = [damaged(grade="severe"), damaged(grade="minor")]
    order += [Assessment(time_s=0, state=state) for state in ("changed", "unknown", "intact")]
    with store.write() as db:
        for number, assessment in enumerate(order):
            add_structure(db, f"s{9 - number}", assessment)
        assert [state.assessment for state in db.structures.all()] == order


def test_pages_join_without_gap_or_repeat(store):
    with store.write() as db:
        add_structure(db)
        times = add_history(db, 25)
        for page in (db.assessments.page, lambda name, **span: db.decisions.page(name, "g2", **span)):
            seen = [row.time_s for row in page("dome", limit=10)]
            while more := page("dome", until_s=seen[-1], limit=10):
                seen += [row.time_s for row in more]
            assert seen == times[::-1]
        assert db.assessments.extent("dome") == (times[0], times[-1])
        assert [stored.time_s for stored in db.decisions.newest("dome", 2)] == sorted(times[-2:] * 4)


def test_a_thinned_history_hides_no_bad_window(store, clock):
    with store.write() as db:
        add_structure(db)
        times = add_history(
            db,
            300,
            gateways=("g1",),
            assessment=lambda n: damaged() if n == 137 else INTACT,
            decision=lambda n: Decision(model="m1", time_s=n, novelty=9.0 if n == 137 else 0.5),
        )
        period = times[0], clock.now_s
        thinned = db.assessments.thinned("dome", *period, points=7)
        assert [moment.assessment.state for moment in thinned] == ["intact"] * 3 + ["damaged"] + [
            "intact"
        ] * 3
        assert thinned[3].time_s == times[137]
        trend = db.decisions.trend("dome", "g1", *period, points=7)
        assert [point.novelty for point in trend] == [0.5] * 3 + [9] + [0.5] * 3
        assert trend[0].decision.time_s == 0


def test_damage_stays_open_until_somebody_has_seen_it(store):
    note = "'); DROP TABLE alerts; -- <b>\0"
    with store.write() as db:
        damage = db.alerts.begin("dome", "damage", "minor", ("1,05", "a\nb"), "text")
        silence = db.alerts.begin("dome", "silence", "warning", ("g1",), "text")
        assert damage.subjects == ("1,05", "a\nb")
        db.alerts.acknowledge(damage.id, "first")
        assert db.alerts.escalate(damage.id, "severe", ("105",), "worse").acknowledged_s is None
        db.alerts.end(damage.id), db.alerts.end(silence.id)
        assert [alert.id for alert in db.alerts.page(only_open=True)] == [damage.id]
        assert db.alerts.open_counts() == {"dome": 1}
        assert db.alerts.acknowledge(damage.id, note).note == note[:-1] + "\ufffd"
        assert db.alerts.page(only_open=True) == []
        history = [event.what for event in db.alerts.events(damage.id)]
        assert history == ["raised", "acknowledged", "escalated", "ended", "acknowledged"]
        with pytest.raises(InputError, match="no alert"):
            db.alerts.acknowledge(10**30)


def test_only_windows_that_were_asked_for_are_kept(store):
    window = RawWindow(time_s=100.2, rate_hz=20, channels=("a",), samples=b"\0\0\0\0")
    with store.write() as db:
        add_structure(db)
        assert not db.windows.receive("dome", "g1", window)
        db.windows.ask("dome", "g1", 100)
        assert [request.time_s for request in db.windows.unanswered()] == [100]
        assert db.windows.receive("dome", "g1", window)
        assert db.windows.receive("dome", "g1", window.model_copy(update={"samples": b""}))
        assert (db.windows.get("dome", "g1", 100), db.windows.unanswered()) == (window, [])
        with pytest.raises(InputError, match="no such gateway"):
            db.windows.ask("dome", "g9", 100)


def test_messages_set_aside_add_up(store):
    entry = SetAside("dome", "g1", "malformed", 2, 5.0, "why")
    with store.write() as db:
        db.set_aside.add(entry, b"x")
        db.set_aside.add(entry, b"y")
        assert db.set_aside.all() == [entry._replace(messages=4)]


@given(st.sets(st.integers(0, 60)))
def test_runs_cover_exactly_their_numbers(seqs):
    assert [seq for first, last in runs(seqs) for seq in range(first, last + 1)] == sorted(seqs)


def test_an_acknowledgement_covers_what_its_sender_saw_and_no_note_is_lost(store):
    with store.write() as db:
        seen = db.alerts.begin("dome", "damage", "minor", ("105",), "text")
        worse = db.alerts.escalate(seen.id, "severe", ("105",), "worse")
        assert db.alerts.acknowledge(seen.id, "It can wait.", "ana", seen.revision).acknowledged_s is None
        assert db.alerts.acknowledge(seen.id, "", "ben", worse.revision).acknowledged_by == "ben"
        db.alerts.add_note(seen.id, "Propped.", "ana")
        assert [(event.what, event.text, event.by) for event in db.alerts.events(seen.id)[2:]] == [
            ("noted", "It can wait.", "ana"),
            ("acknowledged", "", "ben"),
            ("noted", "Propped.", "ana"),
        ]


def test_a_period_gives_each_members_worst(store):
    said = {
        3: damaged("29", "severe", 0.7),
        5: damaged(loss=0.4),
        6: damaged(loss=0.45),
        7: damaged(loss=0.4),
    }
    with store.write() as db:
        add_structure(db)
        times = add_history(db, 20, assessment=lambda n: said.get(n, INTACT))
        assert [astuple(worst) for worst in db.assessments.worst("dome")] == [
            ("29", "severe", times[3], 0.7, times[3], times[3], times[3], 1),
            ("105", "moderate", times[5], 0.45, times[6], times[5], times[7], 3),
        ]
        assert db.assessments.thinned("dome", times[4], times[9], 1)[0].time_s == times[6]


def test_a_saved_window_stays_listed_and_can_be_asked_for(store):
    with store.write() as db:
        add_structure(db)
        db.windows.offer("dome", "g1", [100, 300])
        db.windows.ask("dome", "g1", 100)
        db.windows.offer("dome", "g1", [100])
        assert [each.state for each in db.windows.saved("dome", "g1")] == ["offered", "asked"]


def test_the_decisions_that_carry_an_hour_are_found(store):
    sent = [Decision(model="hour", time_s=n, hour=b"ab" * (n % 2)) for n in range(5)]
    payloads = [encode(Delivery(epoch="e", seq=n, decision=each, age_s=0)) for n, each in enumerate(sent)]
    with store.write() as db:
        add_structure(db)
        db.decisions.add(
            [Arrival("dome", "g", "e", n, n, True, n, None, None, payloads[n]) for n in range(5)]
        )
        assert [each.decision for each in db.decisions.hours("dome", ["g"], 0, 9)] == sent[1::2]
