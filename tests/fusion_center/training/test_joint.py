import numpy as np
import pytest

from fusion_center.training.joint import OWN_SHARE, jointly
from shared.model.pattern import Pattern

WINDOWS, FEATURES = 18, 12


def gateway(drawn):
    _, sizes, rows = np.linalg.svd(drawn / np.sqrt(len(drawn)), full_matrices=False)
    return Pattern(np.zeros(0), np.zeros(FEATURES), np.ones(FEATURES), rows, sizes**2, WINDOWS, 0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_gateways_scores_sum_to_the_least_squares_test_of_all_their_features(seed):
    rng = np.random.default_rng(seed)
    loadings, damage = rng.standard_normal((9, 3 * FEATURES)), rng.standard_normal((2, 3 * FEATURES))
    drawn = np.split(loadings, 3, axis=1)
    patterns = [gateway(own) for own in drawn]
    shown = np.hstack([p.whiten(own) for p, own in zip(patterns, np.split(damage, 3, axis=1), strict=True)])
    shares = jointly(patterns, drawn, shown)

    lasting = loadings.T @ loadings / len(loadings)
    lasting *= 1 + OWN_SHARE * np.kron(np.eye(3), np.ones((FEATURES, FEATURES)))
    best = np.linalg.solve(np.eye(len(lasting)) + WINDOWS * lasting, damage.T).T
    on_features = np.hstack([p.whiten(own) for p, own in zip(patterns, shares, strict=True)])
    assert on_features == pytest.approx(best, abs=1e-3)
