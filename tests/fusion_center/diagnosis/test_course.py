from itertools import product

import numpy as np
import pytest

from fusion_center.diagnosis.course import SWITCH, cheapest_path


@pytest.mark.parametrize("scale", [3, 30, 1e15])
def test_no_other_path_is_cheaper(scale):
    paths = np.array(list(product(range(3), repeat=6)))

    def total(costs, paths):
        return costs[np.arange(6), paths].sum(axis=1) + SWITCH * np.count_nonzero(np.diff(paths), axis=1)

    for costs in scale * np.random.default_rng(1).exponential(size=(40, 6, 3)):
        costs -= costs.min(axis=1, keepdims=True)
        assert total(costs, cheapest_path(costs)[None])[0] == pytest.approx(total(costs, paths).min())
