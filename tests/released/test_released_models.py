"""Each kind of model that 0.1.0 wrote opens whole, and still tells healthy from damaged."""

import json

import numpy as np
import pytest

import lamella
from edge_node.scoring.pipeline import Pipeline
from shared.signals.blocks import Window
from tests.released.comparing import assert_holds
from tests.released.recordings import DAMAGE, building, saved, tower
from tests.support.commands import lamella_json

AFTERNOON_S = 9000.0


def verdicts(model, folder, *records):
    files = [saved(folder / f"record{index}", record) for index, record in enumerate(records)]
    return lamella_json("analyze", "--model", model, *files)


def said(verdicts):
    return [(each["state"], each["label"]) for each in verdicts]


@pytest.mark.parametrize("name", ["frame", "uncommissioned", "sensors-only", "healthy", "labelled"])
def test_a_model_keeps_its_site_its_commissioning_and_its_revisions(stored, name):
    folder = stored / "models" / name
    manifests = [json.loads(file.read_text()) for file in sorted(folder.glob("revisions/*/manifest.json"))]
    site = json.loads(max(folder.glob("revisions/*/site.json")).read_text())

    model = lamella.Bundle.open(folder)
    assert_holds(model.site.model_dump(mode="json"), site)
    assert model.commissioned == (name != "uncommissioned")
    kept = {key: manifests[-1][key] for key in ("name", "kind", "sampling", "gateways", "commissioning")}
    assert_holds(model.manifest.model_dump(mode="json"), kept)
    for manifest in manifests:
        earlier = lamella.Bundle.open(folder, manifest["revision"])
        assert earlier.commissioned == (manifest["commissioning"] is not None)


def test_a_frames_model_names_the_member_and_its_loss(stored, tmp_path):
    records = [tower(state, 18, seed, AFTERNOON_S) for seed, state in enumerate(DAMAGE, 10)]
    healthy, *damaged = verdicts(stored / "models" / "frame", tmp_path, *records)
    assert said([healthy, *damaged]) == [("intact", "healthy"), ("damaged", "B1-C2"), ("damaged", "A1-A2")]
    for verdict, truth in zip(damaged, (DAMAGE["brace"], DAMAGE["leg"]), strict=True):
        assert {each["member"]: each["loss"] for each in verdict["findings"]} == pytest.approx(truth, abs=0.1)


def test_an_uncommissioned_model_says_nothing_until_it_is_commissioned(stored, tmp_path):
    model, records = stored / "models" / "uncommissioned", (tower("healthy", 18, 20), tower("brace", 9, 21))
    assert said(verdicts(model, tmp_path, *records)) == [("unknown", None)] * 2
    lamella.commission(model, [saved(tmp_path / "baseline", tower("healthy", 100, 22, start_s=-5000))])
    assert said(verdicts(model, tmp_path, *records)) == [("intact", "healthy"), ("damaged", "B1-C2")]


def test_a_model_of_sensors_alone_sees_a_change(stored, tmp_path):
    records = tower("healthy", 18, 30, AFTERNOON_S), tower("brace", 18, 31, AFTERNOON_S)
    found = verdicts(stored / "models" / "sensors-only", tmp_path, *records)
    assert said(found) == [("intact", "healthy"), ("changed", None)]


def test_a_model_of_healthy_recordings_sees_a_change(stored, tmp_path):
    found = verdicts(stored / "models" / "healthy", tmp_path, building(900, 40), building(900, 41, 1))
    assert said(found) == [("intact", "healthy"), ("changed", None)]


def test_a_labelled_model_gives_each_of_its_labels(stored, tmp_path):
    records = building(900, 50), building(900, 51, 1), building(900, 52, 4)
    assert said(verdicts(stored / "models" / "labelled", tmp_path, *records)) == [
        ("intact", "healthy"),
        ("damaged", "ground storey"),
        ("damaged", "fourth storey"),
    ]


def test_a_gateway_with_an_old_model_sends_samples_and_only_fields_that_an_old_hub_reads(stored):
    model = lamella.Bundle.open(stored / "models" / "frame")
    shape = len(model.site.channels("gb")), model.manifest.sampling.window_samples
    decision = Pipeline(model, "gb").decide(Window(0.0, np.random.default_rng(0).normal(0, 1e-3, shape)))
    assert decision.model_dump(exclude_defaults=True).keys() == {"model", "time_s", "sample"}


def test_a_report_names_the_migrated_model_even_where_the_folder_is_read_only(stored, tmp_path, monkeypatch):
    model, write = stored / "models" / "healthy", lamella.Bundle.write

    def elsewhere(path, *contents):
        if path == model:
            raise PermissionError(path)
        return write(path, *contents)

    monkeypatch.setattr(lamella.Bundle, "write", elsewhere)
    (result,) = lamella.report_files(model, [saved(tmp_path / "a", building(900, 40))], tmp_path / "a.html")
    assert result.assessment.state == "intact"
    assert result.decisions["g1"][0].model in (tmp_path / "a.html").read_text(encoding="utf-8")
