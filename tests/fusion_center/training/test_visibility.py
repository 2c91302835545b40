import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fusion_center.training.visibility import margins, sights


def gram_of(rows):
    return np.array(rows, float) @ np.array(rows, float).T


def test_members_are_seen_alike_or_unseen():
    signatures = {
        "clear": [20, 0, 0],
        "opposite": [-20, 0, 0],
        "twin": [0, 20, 0],
        "half": [0, 10, 0.1],
        "faint": [0, 0, 1],
    }
    found = sights(list(signatures), gram_of([*signatures.values()]), alarm=2)
    assert [(sight.seen, sight.mistaken_for) for sight in found] == [
        (True, None),
        (True, None),
        (True, "half"),
        (True, "twin"),
        (False, None),
    ]


@given(st.integers(0, 1000))
def test_a_margin_is_the_distance_to_the_best_multiple_of_another(seed):
    rows = np.random.default_rng(seed).standard_normal((5, 3))
    scales = np.geomspace(1e-4, 1e3, 5000)[:, None, None]
    for index, margin in enumerate(margins(gram_of(rows))[0]):
        tried = np.linalg.norm(rows[index] - scales * np.delete(rows, index, axis=0), axis=2)
        assert margin == pytest.approx(tried.min(), abs=0.01)
