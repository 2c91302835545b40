from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from fusion_center.training.placement import View, modal_model, place, worth, zones
from lamella.workflows.check.layouts import sights_of
from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from shared.progress import quiet
from tests.support.trusses import girder


def model_at(site, joints):
    frame = Frame(site)
    rows = np.array([[frame.freedom(joint, axis) for axis in "xz"] for joint in joints])
    return modal_model(Structure(frame), rows)


def test_the_cheap_model_ranks_members_as_the_signatures_do():
    joints = ("B1", "B3", "T2")
    site = girder(joints)
    cheap = View(site, model_at(site, joints), np.arange(3)).gram(range(3)).diagonal()
    assert spearmanr(cheap, [sight.strength for sight in sights_of(site, quiet)]).statistic > 0.8


def test_the_search_comes_close_to_trying_every_layout():
    site = girder(panels=6)
    joints = [joint.name for joint in site.joints[1:-1]]
    model, pool = model_at(site, joints), np.arange(len(joints))
    view = View(site, model, pool)
    (chosen,) = place(site, model, [pool], [3])
    every = [worth(view.gram(places)) for places in combinations(pool, 3)]
    assert worth(view.gram(chosen)) >= np.quantile(every, 0.97)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=9), st.integers(0, 60), st.integers(0, 99))
def test_zones_are_apart_and_hold_enough_places(counts, spare, seed):
    points = np.random.default_rng(seed).integers(0, 4, (sum(counts) + spare, 3)).astype(float)
    pools = zones(points, counts, most=6)
    assert all(count <= len(pool) <= 6 for count, pool in zip(counts, pools, strict=True))
    assert len(set(np.concatenate(pools))) == sum(map(len, pools))
