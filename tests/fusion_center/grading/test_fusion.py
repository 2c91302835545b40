import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fusion_center.grading import (
    GRADES,
    PAPER_EDGES,
    PAPER_WEIGHTS,
    Group,
    MemberGrading,
    describe,
    grade,
    grade_by,
)
from fusion_center.grading.fuzzy import relation
from fusion_center.grading.tables import place

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EXAMPLE = [9.17, 0.0018, 0.5, 0.38]
NAN = np.nan
INTACT, MINOR, MODERATE, SEVERE, UNKNOWN = range(5)

tables = st.just(PAPER_EDGES) | st.builds(
    lambda steps, size: np.cumsum(np.insert(steps, 0, 0, axis=1), axis=1) * size,
    arrays(float, (4, 4), elements=st.floats(0.01, 10)),
    st.sampled_from([1e-7, 1, 1e3]),
)
shares = st.lists(st.sampled_from([1.0, 2.0, 0.05, 7.3]), min_size=4, max_size=4)
weights = shares | st.builds(
    lambda a, b: Group([Group([0, 1], a[:2]), Group([2, 3], a[2:])], b[:2]), shares, shares
)
seeds = st.integers(0, 2**32)


def draw(seed, table, absent=0.3, count=300):
    """Readings in every interval, exactly on edges, and off the scale."""
    random = np.random.default_rng(seed)
    positions = random.uniform(0, 5, (4, count))
    positions = np.where(random.random(positions.shape) < 0.3, positions.round(), positions)
    readings = np.array(
        [np.interp(p, range(6), [*e, 9 * e[-1]]) for p, e in zip(positions, table, strict=True)]
    )
    return np.where(random.random(readings.shape) < absent, NAN, readings).T


def intervals(readings, table):
    return (readings[..., None] >= table[:, 1:4]).sum(axis=-1)


def every_grade(graded):
    return np.array([graded.grade, graded.fuzzy_grade, graded.matter_element_grade, graded.fnn_grade])


def test_the_worked_example():
    graded = grade([EXAMPLE])
    assert graded.memberships[0] == pytest.approx([0.027, 0.289, 0.545, 0.244], abs=5e-4)
    assert graded.fuzzy_index[0] == pytest.approx(0.449, abs=5e-4)
    assert graded.correlations[0] == pytest.approx([-0.4105, -0.1386, -0.0109, -0.3265], abs=5e-5)
    assert 0.3 < graded.fnn_index[0] < 0.6
    assert (every_grade(graded) == MODERATE).all()
    assert not graded.disagree[0]


def test_memberships_match_all_but_the_last_entry_of_the_papers_matrix():
    printed = [
        [0.002, 0.225, 0.735, 0.112],
        [0.110, 0.967, 0.209, 0.057],
        [0, 0, 0.5, 0.5],
        [0, 0, 0.955, 0.191],
    ]
    ours = relation(place([EXAMPLE], PAPER_EDGES))[..., 0].T
    assert np.abs(ours - printed).ravel()[:-1].max() < 0.011
    assert ours[-1, -1] == pytest.approx(0.047, abs=5e-4)


@pytest.mark.parametrize("absent", range(4))
def test_the_worked_example_stays_moderate_without_any_one_indicator(absent):
    assert grade([np.where(np.arange(4) == absent, NAN, EXAMPLE)]).grade == [MODERATE]


@pytest.mark.parametrize("times", [1, 2, -2, 1e300, np.inf])
@given(seeds, tables, weights)
def test_off_the_scale_is_severe_in_every_method(times, seed, table, weights):
    present = ~np.isnan(draw(seed, table, count=20))
    graded = grade(np.where(present, table[:, -1] * times, NAN)[present.any(axis=1)], table, weights)
    assert (every_grade(graded) == SEVERE).all()
    assert np.isfinite([graded.memberships, graded.correlations]).all()


@given(seeds, tables)
def test_changes_count_by_magnitude(seed, table):
    readings = draw(seed, table)
    assert np.array_equal(every_grade(grade(-readings, table)), every_grade(grade(readings, table)))


@given(seeds, seeds, tables, weights)
def test_a_worse_reading_never_improves_the_grade(seed, other, table, weights):
    readings = draw(seed, table)
    worse = np.maximum(readings, np.nan_to_num(draw(other, table, absent=0.7)))
    assert (grade(worse, table, weights).grade >= grade(readings, table, weights).grade).all()


@given(seeds, tables, weights)
def test_the_grade_is_the_worst_readings_or_one_step_below_it(seed, table, weights):
    readings = draw(seed, table)
    readings = readings[~np.isnan(readings).all(axis=1)]
    own = intervals(readings, table)
    reported = grade(readings, table, weights).grade
    assert set(own.max(axis=1) - reported) <= {0, 1}
    assert (reported >= np.where(np.isnan(readings), SEVERE, own).min(axis=1)).all()


def test_the_cases_that_maximum_membership_gets_wrong():
    graded = grade([[11, 0.005, 0, 0.17], [11, 0.015, 0, 0.17], [30, 0, 0, 0]])
    assert graded.fuzzy_grade.tolist() == [MODERATE, INTACT, INTACT]
    assert graded.grade.tolist() == [MINOR, MODERATE, MODERATE]
    assert graded.disagree.all()


@given(seeds, tables, weights, st.integers(0, 3))
def test_a_lone_indicator_gives_its_own_interval_in_every_method(seed, table, weights, column):
    readings = np.where(np.arange(4) == column, draw(seed, table, absent=0), NAN)
    assert (every_grade(grade(readings, table, weights)) == intervals(readings, table)[:, column]).all()


@pytest.mark.parametrize("method", ["median", "fuzzy", "matter_element", "fnn"])
def test_any_chosen_method_keeps_the_safety_rule(method):
    rng = np.random.default_rng(0)
    for _ in range(25):
        readings = np.where(rng.random(4) < 0.3, NAN, rng.uniform(0, 0.6, 4) * PAPER_EDGES[:, -1])
        readings[2] = rng.uniform(0, 0.7)
        before, after = (
            grade_by(method, each, PAPER_EDGES, PAPER_WEIGHTS) for each in (readings, 1.3 * readings)
        )
        assert intervals(readings[None], PAPER_EDGES).max() - 1 <= before <= after


def test_the_chosen_method_sets_the_grade():
    readings = np.array([1.5, 0.002, 0.3, NAN])
    chosen = {name: grade_by(name, readings, PAPER_EDGES, [1, 1, 1.7, 1]) for name in ("median", "fuzzy")}
    assert chosen == {"median": MODERATE - 1, "fuzzy": MODERATE}


def test_ties_go_to_the_worse_grade():
    assert grade([[5.5, 0.0055, NAN, NAN]], weights=[1, 1, 1, 1]).grade == [MODERATE]
    rounded_down = np.nextafter(0.003, 0)  # as a conversion of units may leave it
    assert (every_grade(grade([[NAN, rounded_down, NAN, NAN]])) == MODERATE).all()


@given(seeds, tables)
def test_absent_indicators_are_left_out_and_the_rest_share_their_weight(seed, table):
    readings = draw(seed, table, absent=0)
    fewer = grade(readings[:, 2:], table[2:], PAPER_WEIGHTS[2:])
    readings[:, :2] = NAN
    graded = grade(readings, table)
    assert np.allclose(graded.shares, [0, 0, 0.4 / 0.55, 0.15 / 0.55])
    assert np.allclose([graded.memberships, graded.correlations], [fewer.memberships, fewer.correlations])
    assert np.array_equal(graded.grade, fewer.grade)


def test_no_indicator_is_unknown():
    graded = grade([[NAN] * 4, EXAMPLE])
    assert every_grade(graded).T.tolist() == [[UNKNOWN] * 4, [MODERATE] * 4]
    assert describe(graded, ["a", "b"])[0].fuzzy.index is None


def test_no_members_give_no_grades():
    assert describe(grade(np.empty((0, 4)), np.empty((0, 4, 5))), []) == []


def test_each_member_is_graded_by_its_own_table():
    untabled = [NAN] * 5
    own = np.array([[0, 0.01, 0.08, 0.22, 0.5], [0, 2e-6, 12e-6, 36e-6, 1e-4], untabled, untabled])
    graded = grade([[0.17, 27e-6, NAN, NAN]] * 2 + [[0.17, 27e-6, 1, 1]], [PAPER_EDGES, own, own])
    assert graded.grade.tolist() == [INTACT, MODERATE, MODERATE]
    assert graded.present[2].tolist() == [True, True, False, False]


def test_edges_that_do_not_rise_are_refused():
    with pytest.raises(ValueError, match="rising"):
        grade([[1]], [[0, 1, 1, 2, 3]], [1])


def test_the_view_shows_each_reading_against_its_table():
    (view,) = describe(grade([[-9.17, NAN, 0.07, NAN]]), ["105"])
    assert view.indicators == ("deflection", "svm")
    assert [(r.reading, r.grade) for r in view.readings] == [(-9.17, "moderate"), (0.07, "minor")]
    assert view.readings[0].edges == (0, 3, 8, 15, 30)
    assert view.readings[0].weight == pytest.approx(1 / 3)


@given(arrays(float, (5, 4)))
def test_any_readings_survive_json(readings):
    graded = grade(readings)
    for view, number in zip(describe(graded, "abcde"), graded.grade, strict=True):
        assert MemberGrading.model_validate_json(json.dumps(view.model_dump(), allow_nan=False)) == view
        assert view.grade == GRADES[number]
