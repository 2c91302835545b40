"""Accuracy on real recordings: a two-storey laboratory frame (see docs/accuracy.md for whose they are)."""

import os
import tempfile
from pathlib import Path

import numpy as np

import lamella
from benchmarks.figure import Figure, at_least, at_most
from benchmarks.recipe import Recipe, features
from lamella.cli.output import note
from shared.arrays import Floats
from shared.recordings import open_with
from shared.tables import read_manifest

DATA = Path(os.environ.get("LAMELLA_DATA", Path(__file__).parents[2] / "shared" / "data"))


def measure() -> list[Figure]:
    folder, options = DATA / "frame", lamella.ReadOptions(rate_hz=500)
    if not folder.is_dir():
        note("The laboratory frame's recordings are absent: set LAMELLA_DATA to their folder.")
        return []

    def scored(manifest: str) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as model:
            lamella.train_recordings(folder / manifest, model, options)
            return lamella.evaluate_recordings(model, folder / "test.csv")

    def read(file: Path) -> Floats:
        return features(np.vstack([block.samples for block in open_with(options, file).blocks()]).T[:, None])

    files, labels = zip(*read_manifest(folder / "train.csv"), strict=True)
    recipe = Recipe(np.array([read(file) for file in files]), labels)
    votes = [recipe.vote([read(file)]) == label for file, label in read_manifest(folder / "test.csv")]
    labelled, healthy_only = scored("train.csv"), scored("train-healthy-only.csv")
    return [
        at_least("laboratory frame, labelled: right label (real)", labelled["right_label"], 0.99),
        Figure("the paper's recipe: laboratory frame, labelled: right label (real)", float(np.mean(votes))),
        at_least(
            "laboratory frame, healthy only: changed records caught (real)", healthy_only["changed_caught"], 1
        ),
        at_most(
            "laboratory frame, healthy only: healthy records flagged (real)",
            healthy_only["healthy_flagged"],
            0.01,
        ),
    ]
