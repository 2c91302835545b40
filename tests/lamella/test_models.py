"""simulate, train, commission, analyze and evaluate, as they are typed."""

import csv
import io
import shutil
from dataclasses import replace

import numpy as np
import pytest

import lamella as api
from lamella.workflows import models
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.recordings import open_recording, write_recording
from shared.site_files import write_site
from simulator.simulation import Simulation
from tests.support.commands import lamella, lamella_json
from tests.support.structures import SEED, tower


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A site, and recordings of it."""
    folder = tmp_path_factory.mktemp("models")
    write_site(tower(), folder / "site")
    for name, options in {
        "healthy.npy": ("--hours", 2),
        "sound.csv": ("--hours", 0.2),
        "broken.mat": ("--hours", 0.2, "--damage", "B1-C2:0.45"),
        "repaired.npy": ("--hours", 2, "--damage", "B1-C2:0.45"),
        "each": ("--hours", 0.2, "--damage", "B1-C2:0.45", "--rate", 50),
    }.items():
        lamella(
            "simulate", folder / "site", "--seed", SEED, "--temperature", 15, "--out", folder / name, *options
        )
    return folder


def verdicts(model, *files, **more):
    return [
        (each["state"], each["label"]) for each in lamella_json("analyze", "--model", model, *files, **more)
    ]


def rewritten(source, target, change):
    recording = open_recording(source)
    blocks = [each for block in recording.blocks() for each in change(block)]
    write_recording(target, blocks, {channel.name: channel.working_unit for channel in recording.channels})
    return target


def test_a_model_is_trained_and_commissioned_and_not_again_once_damaged(folder, tmp_path):
    model, files = tmp_path / "model", (folder / "sound.csv", folder / "broken.mat")
    lamella("train", "--site", folder / "site/site.toml", "--out", model)
    assert verdicts(model, *files) == [("unknown", None)] * 2
    (first,) = lamella_json("commission", "--model", model, folder / "healthy.npy")
    assert "not yet enough" in first["notes"][0]
    assert verdicts(model, *files) == [("intact", "healthy"), ("damaged", "B1-C2")]

    with pytest.raises(InputError, match="commissioned"):
        lamella("train", "--site", folder / "site", "--out", model)
    for options in ((), ("--add",)):
        with pytest.raises(InputError, match=r"B1-C2 has lost .* from about .* --despite-damage"):
            lamella("commission", "--model", model, folder / "repaired.npy", *options)
    assert Bundle.open(model).revisions()[-1].revision == first["revision"]


def test_a_site_with_no_frame_is_commissioned_again_despite_damage_or_from_kept_windows(folder, tmp_path):
    model, copy, files = tmp_path / "model", tmp_path / "copy", (folder / "sound.csv", folder / "broken.mat")
    bare = tower().model_copy(
        update=dict.fromkeys(("joints", "members", "sections", "supports", "masses"), ())
    )
    api.train_site(bare, model)
    first = api.commission(model, [folder / "healthy.npy"]).manifest
    assert [each.assessment.state for each in api.analyze(model, files)] == ["intact", "changed"]

    api.train_site(bare, copy)
    assert lamella_json("commission", "--model", copy, "--from", model)[0]["windows"] == 70
    assert verdicts(copy, *files) == [("intact", "healthy"), ("changed", None)]
    with pytest.raises(InputError, match="a baseline of its own"):
        lamella("commission", "--model", copy, "--from", model)

    consent = "--despite-damage", "--note", "brace replaced"
    kept = lamella_json("commission", "--model", model, folder / "repaired.npy", *consent)
    assert "fell by" in kept[-1]["despite_damage"]
    assert "note: brace replaced" in kept[-1]["notes"]
    assert [each["current"] for each in kept] == [False, True]
    assert verdicts(model, files[1]) == [("intact", "healthy")]
    lamella("commission", "--model", model, "--restore", first.revision)
    assert verdicts(model, files[1]) == [("changed", None)]


def test_too_little_is_no_baseline(folder, tower_bundle, tmp_path):
    model = shutil.copytree(tower_bundle.path, tmp_path / "model")
    with pytest.raises(InputError, match="record for longer"):
        lamella("commission", "--model", model, folder / "sound.csv")
    assert Bundle.open(model).version == tower_bundle.version


def test_each_gateways_file_at_another_rate_gives_one_verdict(folder, tower_bundle):
    files = sorted((folder / "each").iterdir())
    (result,) = lamella_json("analyze", "--model", tower_bundle.path, "--together", *files)
    assert (result["label"], result["sensor_faults"], result["findings"][0]["gateways"]) == (
        "B1-C2",
        [],
        ["ga", "gb", "gc"],
    )


def test_columns_are_matched_by_name_in_any_order_and_case(folder, tower_bundle, tmp_path):
    def shuffled(block):
        names = tuple(name.upper().replace(".", "_") for name in block.channels[::-1])
        yield replace(block, channels=names, samples=block.samples[:, ::-1])

    assert verdicts(tower_bundle.path, rewritten(folder / "broken.mat", tmp_path / "a.csv", shuffled)) == [
        ("damaged", "B1-C2")
    ]


def test_a_missing_gateway_or_column_is_never_intact(folder, tower_bundle, tmp_path):
    for dropped in (slice(1, None), slice(0, 9)):

        def fewer(block, kept=dropped):
            yield replace(block, channels=block.channels[kept], samples=block.samples[:, kept])

        file = rewritten(folder / "sound.csv", tmp_path / "a.npy", fewer)
        (result,) = lamella_json("analyze", "--model", tower_bundle.path, file)
        assert (result["state"], result["sensor_faults"][0]["kind"]) == ("unknown", "silent")


def test_a_recording_is_not_intact_for_ending_well(folder, tower_bundle):
    (result,) = api.analyze(tower_bundle.path, [folder / "broken.mat", folder / "healthy.npy"], together=True)
    assert (result.history[-1].state, result.assessment.label) == ("intact", "B1-C2")


def test_a_bad_file_is_named_and_the_others_still_run(folder, tower_bundle, tmp_path):
    (tmp_path / "empty.csv").touch()
    np.save(tmp_path / "narrow.npy", np.ones((5000, 2)))
    short = rewritten(
        folder / "sound.csv",
        tmp_path / "short.csv",
        lambda b: [replace(b, samples=b.samples[:99])][: b.start_s == 0],
    )
    files = [
        tmp_path / "empty.csv",
        tmp_path / "narrow.npy",
        short,
        tmp_path / "absent.csv",
        folder / "healthy.npy",
    ]
    results = lamella_json("analyze", "--model", tower_bundle.path, *files, exit_code=2)
    assert [each["state"] for each in results] == ["unknown"] * 4 + ["intact"]
    assert all(file.name in each["error"] for file, each in zip(files[:4], results, strict=False))


def test_a_name_stays_text_in_a_spreadsheet(folder, tower_bundle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(folder / "broken.mat", "=1+1.mat")
    (row,) = csv.DictReader(
        io.StringIO(lamella("analyze", "--model", tower_bundle.path, "=1+1.mat", "--csv").stdout)
    )
    assert (row["file"], row["label"], row["grade"]) == ("'=1+1.mat", "B1-C2", "moderate")


def test_a_site_is_scored(folder):
    scores = lamella_json("evaluate", folder / "site", "--members", 3, "--hours", 0.2, "--healthy-hours", 1)
    assert (scores["members"], scores["right_finding"], scores["false_alarms"], scores["missed"]) == (
        3,
        1,
        0,
        {},
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--damage", "B1-C2"), "colon"),
        (("--damage", "B1-C2:half"), "number"),
        (("--damage", "Z:0.5"), "name a member"),
        (("--fault", "atA1:wet"), "one of dead"),
        (("--hours", 0), "above 0"),
        (("--hours", 1e9), "fewer than"),
        (("--example", "field"), "one structure"),
    ],
)
def test_a_bad_simulation_is_refused_and_writes_nothing(folder, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        lamella("simulate", folder / "site", "--out", tmp_path / "a.csv", *options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rows", "cause"), [("sound.csv,worn", "no row labelled"), ("absent.csv,healthy", "absent.csv")]
)
def test_a_bad_manifest_is_refused(folder, tmp_path, rows, cause):
    (folder / "list.csv").write_text(f"file,label\n{rows}\n")
    with pytest.raises((InputError, OSError), match=cause):
        lamella("train", "--recordings", folder / "list.csv", "--out", tmp_path / "model")


@pytest.mark.parametrize("name", api.__all__)
def test_the_python_api_is_whole(name):
    assert callable(getattr(api, name))


def test_a_long_baseline_is_thinned_evenly_as_it_is_read(monkeypatch):
    monkeypatch.setattr(models, "MOST_WINDOWS", 8)
    samples = models.simulated_samples(Simulation(tower()), 30)["ga"]
    assert [round(sample.time_s / 102.4) for sample in samples] == list(range(0, 30, 4))
