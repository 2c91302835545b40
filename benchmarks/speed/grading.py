"""Grading 100,000 members, beside scikit-fuzzy and anfis-toolbox."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.figure import Figure, at_least, attempted
from fusion_center.grading import (
    GRADES,
    INDICATORS,
    PAPER_EDGES,
    PAPER_WEIGHTS,
    example_network,
    fuzzy,
    grade,
)
from fusion_center.grading.learning import EDGES, example_samples
from fusion_center.grading.tables import INDEX_EDGES, interval, place, strongest
from fusion_center.grading.weights import shares
from shared.arrays import Floats

MEMBERS = 100_000


def measure(members: int = MEMBERS) -> list[Figure]:
    scaled, _ = example_samples(members, seed=1)
    readings = np.column_stack([np.interp(s, EDGES, e) for s, e in zip(scaled.T, PAPER_EDGES, strict=True)])
    whole_s, _ = timed(lambda: grade(readings))
    return [
        *attempted("grading beside scikit-fuzzy", lambda: against_skfuzzy(readings)),
        *attempted("grading beside anfis-toolbox", lambda: against_anfis(readings)),
        Figure("grading: members a second by all three methods", members / whole_s),
    ]


def timed(work: Callable[[], Any], repeats: int = 7) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def membership(values: Floats, edges: Floats, number: int) -> Any:
    """One of the paper's Gaussians, in scikit-fuzzy's terms."""
    import skfuzzy

    centre = (edges[number] + edges[number + 1]) / 2 if number else 0
    sigma = (edges[number + 1] - centre) / np.sqrt(2 * np.log(2))
    return skfuzzy.gaussmf(np.minimum(values, centre) if number == 3 else values, centre, sigma)


def fuzzy_system() -> Any:
    """The same fusion as weighted rules, summed; the largest of the maxima is the grade."""
    from skfuzzy import control

    output = control.Consequent(np.arange(4.0), "grade", defuzzify_method="lom")
    output.accumulation_method = np.add
    for number in range(4):
        output[GRADES[number]] = np.eye(4)[number]
    rules = []
    for name, edges, weight in zip(INDICATORS, PAPER_EDGES, PAPER_WEIGHTS, strict=True):
        indicator = control.Antecedent(np.linspace(0, edges[-1], 2001), name)
        for number, term in enumerate(GRADES[:4]):
            indicator[term] = membership(indicator.universe, edges, number)
            rules.append(control.Rule(indicator[term], output[term] % float(weight)))
    return control.ControlSystemSimulation(control.ControlSystem(rules))


def against_skfuzzy(readings: Floats) -> list[Figure]:
    def ours() -> Any:
        placed = place(readings, PAPER_EDGES)
        return strongest(fuzzy.memberships(placed, shares(PAPER_WEIGHTS, placed.present)))

    def inference() -> Any:
        system.inputs(dict(zip(INDICATORS, readings.T, strict=True)))
        system.compute()
        return system.output["grade"]

    def by_hand() -> Any:
        columns = list(zip(readings.T.copy(), PAPER_EDGES, PAPER_WEIGHTS, strict=True))
        return np.argmax([sum(w * membership(x, e, number) for x, e, w in columns) for number in range(4)], 0)

    system = fuzzy_system()
    ours_s, grades = timed(ours)
    inference_s, inferred = timed(inference, repeats=1)
    by_hand_s, summed = timed(by_hand)
    # Its inference interpolates sampled memberships, which can tip a near tie; its Gaussians are exact.
    assert np.mean(np.floor(inferred) == grades) > 0.999
    assert np.array_equal(summed, grades)
    return [
        at_least("grading: fuzzy, times faster than scikit-fuzzy's inference", inference_s / ours_s, 10),
        Figure(
            "grading: fuzzy, times faster than scikit-fuzzy's gaussmf summed in numpy", by_hand_s / ours_s
        ),
    ]


def against_anfis(readings: Floats) -> list[Figure]:
    """Both learn from the same 80 samples, and the peer has just our four rules, not its default 256."""
    from anfis_toolbox import ANFISRegressor

    network = example_network()
    rules = [(number,) * len(INDICATORS) for number in range(4)]
    peer = ANFISRegressor(n_mfs=4, rules=rules, epochs=20, random_state=0).fit(*example_samples(80, seed=0))

    def theirs() -> Any:
        scaled = np.column_stack(
            [np.interp(x, e, EDGES) for x, e in zip(readings.T, PAPER_EDGES, strict=True)]
        )
        return peer.predict(scaled)

    ours_s, index = timed(lambda: network.answer(place(readings, PAPER_EDGES)))
    theirs_s, predicted = timed(theirs)
    assert np.sqrt(np.mean((index - predicted) ** 2)) < 0.03
    assert np.mean(interval(index, INDEX_EDGES) == interval(predicted, INDEX_EDGES)) > 0.97
    return [at_least("grading: network, times faster than anfis-toolbox", theirs_s / ours_s, 2)]
