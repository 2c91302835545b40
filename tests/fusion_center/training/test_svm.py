from dataclasses import replace

import numpy as np
import pytest

from fusion_center.training import svm
from shared.model.runtime import OnnxModel


def clusters(seed, count=60):
    rng = np.random.default_rng(seed)
    inside = np.arange(count) % 2 == 0
    return rng.standard_normal((count, 12)) * 0.3 + np.outer(inside, np.ones(12)), inside


def test_tightening_resists_mislabelled_samples():
    features, inside = clusters(0)
    labels = inside ^ (np.arange(len(inside)) < 10)
    weights = svm.tightness(features, labels)
    assert weights[:10].max() < 0.2 < 0.8 < weights[10:].min()
    fresh, truth = clusters(1, 400)
    fits = [svm.fit(features, labels, each, 1000) for each in (weights, np.ones(len(labels)))]
    tight, plain = (np.mean((fresh @ fit.weights + fit.intercept > 0) == truth) for fit in fits)
    assert tight == 1
    assert plain < 0.95  # without the weights, the same fit follows the wrong labels


def test_the_export_gives_scikit_learns_scores():
    features, inside = clusters(2)
    fit = svm.fit(features, inside, np.ones(len(inside)), 10)
    scores = OnnxModel(svm.export([fit], ["a"]))(features)[:, 0]
    assert scores[:2] == pytest.approx(fit.scores, abs=1e-4)
    assert ((scores > 0) == inside).all()


def test_an_export_that_disagrees_is_refused():
    features, inside = clusters(2)
    fit = svm.fit(features, inside, np.ones(len(inside)), 10)
    with pytest.raises(RuntimeError, match="disagree"):
        svm.export([replace(fit, intercept=fit.intercept + 0.1)], ["a"])
