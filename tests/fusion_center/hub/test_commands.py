import shutil

import pytest

from fusion_center.intake.inbox import Letter
from fusion_center.monitoring.bundles import ServedBundles
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.protocol.messages import Command, RawWindow, decode, encode
from tests.support.history import WINDOW_S
from tests.support.hub import bare_bundle


def commands(bench, *letters, after_s=1.0):
    """Those that follow these messages, by gateway."""
    sent = bench.turn(letters, after_s) + bench.turn()
    return {m.topic.split("/")[3]: decode(Command, m.payload) for m in sent if m.topic.endswith("/command")}


def test_a_gateway_without_a_status_is_asked_for_one(bench):
    assert commands(bench, bench.decision("g1"), bench.status("g2")) == {"g1": Command()}


def test_a_new_bundle_goes_out_until_it_is_taken_or_refused(bench, tmp_path):
    old = bench.bundle.version
    commands(bench, *(bench.status(gateway) for gateway in ("g1", "g2", "g3")))
    new = bench.bundle = bare_bundle(bench.bundle.path, content=b"new")
    sent = commands(bench)
    assert {gateway: command.model for gateway, command in sent.items()} == dict.fromkeys(
        ("g1", "g2", "g3"), new.version
    )
    assert Bundle.unpack(sent["g2"].bundle, tmp_path / "g2").manifest.only == "g2"
    answers = bench.status("g1"), bench.status("g2", model=old, refused_model=new.version)
    assert commands(bench, *answers, bench.status("g3", model=old)) == {}
    assert list(commands(bench, after_s=60)) == ["g3"]
    assert commands(bench, after_s=60) == {}
    assert {baseline.model for baseline in bench.read(lambda db: db.structures.baselines("dome"))} == {
        old,
        new.version,
    }


def test_commissioning_gathers_only_samples_taken_since_it_began(bench):
    commands(bench, bench.status("g1"))
    with bench.store.write() as db:
        since_s = db.structures.begin_commissioning("dome")
    assert commands(bench) == commands(bench, after_s=5) == {"g1": Command(commissioning=True)}
    commands(bench, bench.status("g1", commissioning=True))
    bench.turn([bench.decision("g1", age_s=9 * WINDOW_S, sample=b"before the repair")])
    bench.windows(2, gateways=["g1"], sample=b"after")
    samples = bench.read(lambda db: db.decisions.samples("dome", since_s))
    assert [decision.sample for decision in samples["g1"]] == [b"after"] * 2
    assert [gateway.samples for gateway in bench.read(lambda db: db.gateways.of("dome"))] == [2, 0, 0, 0]
    with bench.store.write() as db:
        db.structures.end_commissioning("dome")
    assert commands(bench) == {"g1": Command(commissioning=False)}


def test_a_raw_window_is_asked_for_until_it_comes(bench):
    commands(bench, bench.status("g1"))
    with bench.store.write() as db:
        db.windows.ask("dome", "g1", 100.0)
    assert commands(bench) == commands(bench, after_s=5) == {"g1": Command(send_window=100)}
    window = RawWindow(time_s=100, rate_hz=20, channels=("a",), samples=bytes(8))
    bench.turn([Letter("lamella/up/dome/g1/window", encode(window))])
    assert commands(bench, after_s=60) == {}
    assert bench.read(lambda db: db.windows.get("dome", "g1", 100)) == window


def test_the_served_bundles_follow_their_folders(tmp_path):
    first = bare_bundle(tmp_path / "a", "a")
    served = ServedBundles([tmp_path])
    second, added = bare_bundle(tmp_path / "a", "a", content=b"2"), bare_bundle(tmp_path / "b", "b")
    served.refresh()
    assert (served.bundles, first != second) == ({"a": second, "b": added}, True)

    (tmp_path / "a" / "manifest.json").write_text("{")
    shutil.copytree(tmp_path / "b", tmp_path / "copy")
    served.refresh()
    assert served.bundles == {"a": second, "b": added}
    assert sorted(path.name for path in served.problems) == ["a", "copy"]

    first.make_current()
    shutil.rmtree(tmp_path / "copy")
    served.refresh()
    assert (served.bundles["a"], served.problems) == (first, {})


def test_a_path_without_a_bundle_is_refused(tmp_path):
    with pytest.raises(InputError, match="lamella train"):
        ServedBundles([bare_bundle(tmp_path / "a").path, tmp_path / "absent"])
