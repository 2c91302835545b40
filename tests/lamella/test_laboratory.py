"""Real recordings of a laboratory frame, with default settings."""

import numpy as np
import pytest
from scipy.io import loadmat

from shared.errors import InputError
from shared.tables import read_manifest
from tests.support.commands import lamella, lamella_json


@pytest.fixture(scope="module")
def frame(real_data):
    return real_data / "frame"


def trained(manifest, folder):
    lamella("train", "--recordings", manifest, "--rate", 500, "--out", folder)
    return folder


@pytest.fixture(scope="module")
def labelled(frame, tmp_path_factory):
    return trained(frame / "train.csv", tmp_path_factory.mktemp("labelled"))


def test_labelled_states_are_named(frame, labelled):
    files, labels = zip(*read_manifest(frame / "test.csv"), strict=True)
    results = lamella_json("analyze", "--model", labelled, *files)
    assert np.mean([each["label"] == label for each, label in zip(results, labels, strict=True)]) >= 0.99
    assert [each["state"] == "intact" for each in results] == [label == "healthy" for label in labels]
    assert not any(each["sensor_faults"] for each in results)


def test_healthy_records_alone_catch_every_change(frame, tmp_path):
    model = trained(frame / "train-healthy-only.csv", tmp_path)
    scores = lamella_json("evaluate", "--model", model, "--recordings", frame / "test.csv")
    assert scores["changed_caught"] == 1
    assert scores["confusion"]["healthy"] == {"healthy": 40}


def test_a_state_that_was_never_labelled_is_changed(frame, tmp_path):
    rows = [
        f"{file},{label}"
        for file, label in read_manifest(frame / "train.csv")
        if label in ("healthy", "level-1")
    ]
    (tmp_path / "some.csv").write_text("\n".join(["file,label", *rows]))
    model = trained(tmp_path / "some.csv", tmp_path / "model")
    results = lamella_json("analyze", "--model", model, *sorted((frame / "level-4").iterdir())[:5])
    assert {(each["state"], each["label"]) for each in results} == {("changed", None)}


@pytest.mark.parametrize("channel", range(4))
@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("dead", lambda x: 0 * x),
        ("clipped", lambda x: x.clip(-x.std(), x.std())),
        ("non-finite", lambda x: np.where(np.arange(len(x)) % 500 == 7, np.nan, x)),
        ("rescaled", lambda x: 2 * x),
        ("rescaled", lambda x: x / 9.81),
        ("rotated", lambda x: -x),
    ],
)
def test_a_spoiled_channel_is_a_sensor_fault(frame, labelled, tmp_path, channel, kind, spoil):
    samples = loadmat(frame / "healthy/carga_0_70.mat")["v"]
    samples[:, channel] = spoil(samples[:, channel])
    np.save(tmp_path / "spoiled.npy", samples)
    (result,) = lamella_json("analyze", "--model", labelled, tmp_path / "spoiled.npy")
    assert result["state"] == "intact"  # by the other channels
    assert [(fault["channel"], fault["kind"]) for fault in result["sensor_faults"]] == [
        (f"ch{channel + 1}", kind)
    ]


def test_too_few_blows_are_refused_rather_than_cut_up(frame, tmp_path):
    (tmp_path / "few.csv").write_text(
        "file,label\n" + "".join(f"{frame}/healthy/carga_0_{n}.mat,healthy\n" for n in range(1, 6))
    )
    with pytest.raises(InputError, match="has 5 healthy windows"):
        trained(tmp_path / "few.csv", tmp_path / "model")
