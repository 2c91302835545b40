import shutil

import pytest

from edge_node.scoring.models import Models
from edge_node.scoring.pipeline import Pipeline
from shared.model.bundle import Bundle
from shared.model.record import Commissioning
from shared.signals.blocks import Window
from tests.support.gateways import noise, tiny_bundle

WINDOW = Window(5.0, noise(1).T)


@pytest.fixture
def start(tmp_path):
    installed = tiny_bundle(tmp_path / "installed")
    return lambda bundle=installed: Models(bundle, "g", tmp_path / "state")


@pytest.fixture
def later(tmp_path):
    return [tiny_bundle(tmp_path / f"later{level}", level=level) for level in (1, 2, 4)]


def roll_out(models, *bundles):
    for bundle in bundles:
        models.roll_out(bundle.pack("g"), bundle.version, WINDOW)
    return models


def test_a_rolled_out_model_decides_and_outlives_a_restart(start, later, tmp_path):
    models = roll_out(start(), *later)
    assert models.decide(WINDOW, False).model == start().bundle.version == later[-1].version
    assert (models.refused, models.problem) == (None, None)
    assert len(list(tmp_path.glob("state/*/*"))) == 2


def test_a_model_installed_by_hand_overrides_what_was_rolled_out(start, later):
    roll_out(start(), later[0])
    assert start(later[1]).bundle.version == later[1].version


def test_a_model_that_rots_on_the_card_gives_way_to_the_one_before(start, later):
    newest = roll_out(start(), *later).bundle
    next(newest.path.rglob("site.json")).write_text("{}")
    models = start()
    assert models.bundle.version == later[1].version
    assert "checksum" in models.problem


@pytest.mark.parametrize("flaw", ["cut short", "another structure", "another gateway", "no baseline"])
def test_an_unfit_bundle_is_refused_by_name_and_changes_nothing(start, later, flaw, tmp_path):
    other = {"another structure": {"name": "bridge"}, "another gateway": {"gateway": "h"}}.get(flaw, {})
    bundle = tiny_bundle(tmp_path / "unfit", window=512, **other)
    if flaw == "no baseline":  # sound checksums, which only a trial can fault
        bundle = Bundle.write(bundle.path, bundle.site, "baseline", {}, Commissioning(windows=9))
    models = roll_out(start(), later[0])
    models.roll_out(bundle.pack("g")[: -30 if flaw == "cut short" else None], bundle.version)
    assert models.refused == bundle.version
    assert models.decide(WINDOW, False).model == start().bundle.version == later[0].version


def test_a_model_that_fails_in_service_falls_back(start, later, monkeypatch):
    models = roll_out(start(), *later[:2])
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "decide", lambda *_: 1 / 0)
        decision = models.decide(WINDOW, False)
    assert (decision.time_s, decision.novelty, decision.scores) == (5.0, None, b"")
    assert models.refused == later[1].version
    assert models.decide(WINDOW, False).model == start().bundle.version == later[0].version


def test_a_roll_out_cut_off_half_way_leaves_the_old_model(start, later):
    old = roll_out(start(), later[0]).bundle
    shutil.copytree(later[1].path, old.path.with_name("trial"))
    assert start().bundle.version == later[0].version
    assert roll_out(start(), later[2]).bundle.version == later[2].version
