"""Retention, backup, restore and move."""

import shutil

import pytest
from sqlalchemy import select

from fusion_center.store import Store, retention
from fusion_center.store.claims import sole_use
from fusion_center.store.schema import metadata, pruned
from lamella.workflows.store import backup, move, restore, restore_bundles, retire
from shared.errors import InputError
from shared.model.bundle import Bundle
from tests.support.history import WINDOW_S, add_history
from tests.support.hub import bare_bundle

DAY = 422  # windows


def contents(store):
    with store.read() as db:
        return {
            table.name: sorted(db.connection.execute(select(table)).all(), key=repr)
            for table in metadata.sorted_tables
            if table.name != "workers"
        }


def test_retention_keeps_alerts_and_baselines_and_knows_what_it_dropped(bench_at, store_at, monkeypatch):
    monkeypatch.setattr(retention, "STEP", 70)
    bench = bench_at(store_at, retention_days=1)
    bench.windows(1, "severe", ["g2"])
    with bench.store.write() as db:
        db.alerts.end(1)
    bench.now_s += 3 * DAY * WINDOW_S
    with bench.store.write() as db:
        add_history(db, DAY + 200, gateways=["g1"])
    bench.restart()
    for _ in range(8):
        bench.turn()
    assert bench.stored == DAY + 1
    old = bench.read(lambda db: db.assessments.page("dome", until_s=bench.now_s - (DAY + 2) * WINDOW_S))
    assert [moment.assessment.state for moment in old] == ["damaged"]  # which an alert rests on
    assert [row[3:] for row in bench.read(lambda db: db.connection.execute(select(pruned)).all())] == [
        (0, 199)
    ]
    assert (len(bench.alerts), len(bench.read(lambda db: db.structures.baselines("dome")))) == (1, 1)

    bench.turn([bench.decision("g1", seq=seq) for seq in (0, 70, 199, 200)])
    assert bench.stored == DAY + 1
    bench.now_s += 1e9  # a clock gone wild deletes nothing
    bench.restart()
    assert bench.stored == DAY + 1


def test_a_backup_restores_to_the_same_store(bench_at, store_at, tmp_path):
    bench = bench_at(store_at)
    bench.windows(3, "minor")
    before, file = contents(bench.store), tmp_path / "kept" / "backup.db"
    assert backup(bench.store, file)["decisions"] == 12
    assert list(file.parent.iterdir()) == [file]
    with pytest.raises(InputError, match="exists"):
        backup(bench.store, file)
    bench.windows(2, "severe")
    with pytest.raises(InputError, match="--replace"):
        restore(file, store_at)
    assert bench.stored == 20
    restore(file, store_at, replace=True)
    assert contents(bench.store) == before
    assert bench.state.stale


@pytest.mark.parametrize("fate", ["deleted", "corrupt", "retrained", "moved"])
def test_a_backup_brings_back_every_revision_of_a_bundle_and_takes_nothing(bench, tmp_path, fate):
    first, folder, file = bench.bundle, bench.bundle.path, tmp_path / "backup.db"
    grown = bench.bundle = bare_bundle(folder, content=b"grown")
    bench.turn()
    assert backup(bench.store, file)["bundles"] == 1
    versions, current = {first.version, grown.version}, grown.version
    if fate == "corrupt":
        grown.file("note.json").write_bytes(b"rot")
    else:
        shutil.rmtree(folder)
    if fate == "retrained":
        versions.add(current := bare_bundle(folder, content=b"new").version)
    if fate == "moved":
        restore(file, bench.store.name, replace=True, models=tmp_path / "elsewhere")
        folder = bench.state.bundle_path
        assert folder == tmp_path / "elsewhere" / "dome"
    for _ in range(2):
        restore_bundles(file, tmp_path / "elsewhere" if fate == "moved" else None)
    back = Bundle.open(folder)
    assert back.version == current
    assert sorted(Bundle.open(folder, each.revision).version for each in back.revisions()) == sorted(versions)


@pytest.mark.parametrize("spoilt_from", [0.0, 0.5])
def test_a_corrupt_store_is_set_aside_and_restored(bench, tmp_path, spoilt_from):
    with bench.store.write() as db:
        add_history(db, 100)
    backup(bench.store, file := tmp_path / "backup.db")
    data, store = file.read_bytes(), tmp_path / "spoilt.db"
    store.write_bytes(spoilt := data[: int(len(data) * spoilt_from)].ljust(len(data), b"\xff"))
    with pytest.raises(InputError, match="--replace"):
        restore(file, str(store))
    assert restore(file, str(store), replace=True)["decisions"] == 400
    with Store(store) as restored:
        assert contents(restored) == contents(bench.store)
    assert [aside.read_bytes() for aside in tmp_path.glob("spoilt.db.damaged-*[0-9]")] == [spoilt]


def test_a_damaged_backup_changes_nothing(bench, tmp_path):
    with bench.store.write() as db:
        add_history(db, 500)
    backup(bench.store, file := tmp_path / "backup.db")
    data = file.read_bytes()
    file.write_bytes(data[: len(data) // 2].ljust(len(data), b"\xff"))
    with pytest.raises(OSError, match=r"backup\.db.*malformed"):
        restore(file, bench.store.name, replace=True)
    with pytest.raises(InputError, match="itself"):
        restore(bench.store.path, bench.store.name, replace=True)
    assert bench.stored == 2000


def test_a_store_moves_into_postgresql_and_carries_on(bench_at, postgres):
    old, url = bench_at(), postgres.empty_database()
    old.windows(3, "minor")
    with sole_use(old.store), pytest.raises(InputError, match="stop it first"):
        move(old.store, url)
    move(old.store, url)
    old_contents, old.store = contents(old.store), Store(url, clock=old.store.clock)
    assert contents(old.store) == old_contents
    old.restart()
    old.windows(6, "severe", ["g1"])
    assert [(alert.id, alert.level) for alert in old.alerts] == [(1, "severe"), (2, "warning")]


def test_only_a_structure_that_no_hub_watches_can_be_retired(bench):
    bench.windows(1, "minor")
    with pytest.raises(InputError, match="still watches"):
        retire(bench.store, "dome")
    bench.now_s += 120
    retire(bench.store, "dome")
    assert (bench.state, bench.stored, len(bench.alerts)) == (None, 4, 1)
