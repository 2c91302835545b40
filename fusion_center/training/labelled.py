"""Training on labelled recordings: one SVM for each state, against all the others."""

import numpy as np

from fusion_center.diagnosis.labels import LABELS, Labels
from fusion_center.training import svm
from shared.arrays import Floats
from shared.errors import InputError
from shared.model.bundle import npz

PENALTY = 100.0
MOST_WINDOWS = 4000  # training grows with the square of their number


def train_on_labels(gateway: str, deviations: dict[str, Floats]) -> dict[str, bytes]:
    """The bundle's files, from each label's deviations from the baseline."""
    names = list(deviations)
    each = [rows[:: -(-len(rows) * len(names) // MOST_WINDOWS)] for rows in deviations.values()]
    features = np.vstack(each)
    classes = np.repeat(np.arange(len(names)), [len(rows) for rows in each])
    weights = svm.tightness(features, classes)
    balanced = weights / np.bincount(classes, weights)[classes]
    svms = [svm.fit(features, classes == index, balanced, PENALTY) for index in range(len(names))]

    centres = np.array([balanced[classes == index] @ rows for index, rows in enumerate(each)])
    for index, name in enumerate(names[1:], 1):
        # A mean of healthy windows would lie this far off by chance.
        by_chance = np.mean(each[0] ** 2, axis=1).max() * np.sum(balanced[classes == index] ** 2)
        if np.mean((centres[index] - centres[0]) ** 2) < 1.25 * by_chance:
            raise InputError(
                f"the recordings labelled {name!r} cannot be told from the healthy ones: "
                "check their labels, or add more of them"
            )
    distances = np.mean((features - centres[classes]) ** 2, axis=1)
    spreads = [distances[(classes == index) & (weights >= 0.5)].max() for index in range(len(names))]
    labels = Labels(np.array(names), np.mean(centres**2, axis=1), np.maximum(spreads, spreads[0]))
    return {
        f"gateways/{gateway}/svm-0001.onnx": svm.export(svms, names),
        f"gateways/{gateway}/svm-centres.onnx": svm.linear_model(
            centres / centres.shape[1], np.zeros(len(names)), names
        ),
        LABELS: npz(vars(labels)),
    }
