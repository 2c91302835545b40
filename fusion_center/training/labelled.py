"""Training on labelled recordings: one SVM for each state, against all the others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fusion_center.diagnosis.labels import LABELS, Labels
from fusion_center.training import svm
from fusion_center.training.baseline import Learned
from fusion_center.training.calibration import Scatter, scatter_of
from fusion_center.training.observed import Observed, readings_of
from fusion_center.training.scored import Scored
from shared.arrays import Floats
from shared.errors import InputError
from shared.model.baseline import LEVELS
from shared.model.bundle import Bundle, from_arrays, npz
from shared.model.pattern import Pattern, usable
from shared.model.trend import Trend
from shared.protocol.verdict import HEALTHY
from shared.signals.sample import Sample, Sampler
from shared.site import Site

EXAMPLES = "hub/examples.npz"
SAME_MODE = 0.02
PENALTY = 100.0
MOST_WINDOWS = 4000  # training grows with the square of their number
LEAST_SHARE = 0.5  # of the way from healthy to a label, from which a change counts


@dataclass(frozen=True)
class Examples:
    """One label's windows, as changes from the baseline."""

    changes: Floats  # (windows, features) of log ratio
    shifts: Floats  # (windows, shifts), see `Decision`
    frequencies_hz: Floats  # of the modes that those are of


# Each label's examples but the healthy one's, given the baseline that they are to be measured from.
Labelled = Callable[[Observed, Pattern, Trend], dict[str, Examples]]


def examples_of(
    site: Site, samples: Mapping[str, Sequence[Sample]], healthy: Observed, pattern: Pattern, trend: Trend
) -> dict[str, Examples]:
    sampler, examples = Sampler(site, site.gateways[0].name), {}
    for label, every in samples.items():
        own = every[:: -(-len(every) * (len(samples) + 1) // MOST_WINDOWS)]
        ratios = pattern.ratios(usable(np.array([sample.covariances for sample in own])))
        readings = readings_of(sampler, healthy.outline, healthy.modes, healthy.poles, own)
        readings -= trend.at(np.array([sample.temperature_c for sample in own]))
        hz = healthy.modes.frequencies_hz
        examples[label] = Examples(ratios - pattern.mean, readings[:, : 1 + len(hz)], hz)
    return examples


def relabelled(bundle: Bundle) -> Labelled:
    """A bundle's labels, as the same changes from a new baseline."""
    arrays = bundle.arrays(EXAMPLES)
    names = bundle.arrays(LABELS)["names"].tolist()[1:]
    examples = {name: from_arrays(Examples, arrays, f"{row}.") for row, name in enumerate(names)}
    return lambda *_: examples


def _on_modes(examples: Examples, hz: Floats) -> Floats:
    """Their shifts of these modes; NaN for one that they did not follow."""
    same = np.abs(np.log(hz[:, None] / np.append(examples.frequencies_hz, 1e-9))) < SAME_MODE
    columns = np.where(same.any(axis=1), 1 + same.argmax(axis=1), -1)
    return np.pad(examples.shifts, ((0, 0), (0, 1)), constant_values=np.nan)[:, np.append(0, columns)]


def train_on_labels(
    gateway: str, observed: Observed, healthy: Learned, trend: Trend, labelled: Labelled, run: int
) -> Scored:
    examples, hz = labelled(observed, healthy.pattern, trend), observed.modes.frequencies_hz
    names = [HEALTHY, *examples]
    each = [healthy.deviations, *(healthy.pattern.whiten(own.changes) for own in examples.values())]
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
    lengths = np.linalg.norm(centres, axis=1).clip(1e-9)
    distances = np.mean((features - centres[classes]) ** 2, axis=1)
    spreads = [distances[(classes == index) & (weights >= 0.5)].max() for index in range(len(names))]
    unmoved = (observed.readings - trend.at(observed.temperatures_c))[:, : 1 + len(hz)]
    shifts = [unmoved, *(_on_modes(own, hz) for own in examples.values())]
    labels = Labels(
        names=np.array(names),
        lengths=lengths,
        features=centres.shape[1],
        spreads=np.maximum(spreads, spreads[0]),
        shifts=np.array([np.median(own, axis=0) for own in shifts]),
        # A frequency that is sometimes lost, or taken for another, says nothing of the label.
        shift_ranges=np.array([np.ptp(own, axis=0) for own in shifts]),
    )
    files = {
        f"gateways/{gateway}/svm-0001.onnx": svm.export(svms, names),
        f"gateways/{gateway}/svm-centres.onnx": svm.linear_model(centres, np.zeros(len(names)), names),
        LABELS: npz(vars(labels)),
        EXAMPLES: npz(
            {f"{row}.{k}": v for row, own in enumerate(examples.values()) for k, v in vars(own).items()}
        ),
    }
    # Only the distances towards the other labels are tested. The SVMs' margins then choose among them.
    count, scatter = len(names), scatter_of(each[0] @ centres.T / lengths, run)
    return Scored(
        files=files,
        names=np.array(names * 2),
        kinds=np.full(2 * count, "label"),
        watched=np.arange(2 * count) > count,
        homes=np.zeros(2 * count, int),
        sees=np.ones((1, 2 * count), bool),
        answers=np.append(np.zeros(count + 1), lengths[1:])[None],
        least=np.full(2 * count, LEAST_SHARE),
        scatter=Scatter(np.tile(scatter.noise, (1, 2)), np.tile(scatter.lasting, (1, 2))),
        scales=[np.append(np.full(count, 0.1), lengths)],
        causes=[healthy.pattern.matched(centres[1:])],
        clarity=np.ones((1, len(LEVELS))),
    )
