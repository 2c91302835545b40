import numpy as np
import pytest

from shared.frame.assembly import Frame
from shared.frame.response import response
from shared.signals.curvature import curvature_rate, curvatures, lines
from shared.signals.features import spectrum_of
from shared.signals.modes import Tracker, expected_curvature, learn
from shared.signals.summary import Summariser
from shared.site import Joint, Sensor, Site
from simulator.dome import dome
from simulator.scenario import Scenario
from simulator.simulation import Simulation

ONE_LINE = np.ones((1, 1))


def site_with(points, axes=None, gateways=None):
    names = [str(index) for index in range(len(points))]
    placed = zip(names, axes or "z" * len(names), gateways or "g" * len(names), strict=True)
    return Site(
        name="site",
        joints=[Joint(name=name, x_m=x, y_m=0, z_m=z) for name, (x, z) in zip(names, points, strict=True)],
        sensors=[
            Sensor(name=n, kind="accelerometer", gateway=g, joint=n, axes=tuple(a)) for n, a, g in placed
        ],
    )


def test_neighbours_along_a_beam_form_lines():
    found = lines(site_with([(0, 0), (8, 0), (2, 0), (4, 0), (6, 0)]), "g")
    assert {(line.sensors[1], *sorted(line.sensors[::2])) for line in found} == {
        ("2", "0", "3"),
        ("3", "2", "4"),
        ("4", "1", "3"),
    }


@pytest.mark.parametrize(
    "site",
    [
        site_with([(0, 0), (1, 0), (1, 1)]),
        site_with([(0, 0), (1, 0), (9, 0)]),
        site_with([(0, 0), (0, 0), (1, 0)]),
        site_with([(0, 0), (1, 0), (2, 0)], axes=["x", "xz", "z"]),
        site_with([(0, 0), (1, 0), (2, 0)], gateways="ggh"),
    ],
    ids=["corner", "uneven", "same joint", "no shared axis", "two clocks"],
)
def test_other_triples_form_none(site):
    assert lines(site, "g") == ()


def test_a_straight_shape_has_no_curvature_at_uneven_spacing_and_its_rate_stays_finite():
    (line,) = lines(site_with([(0, 0), (1, 0), (3, 0)]), "g")
    straight, bent = (
        curvatures(np.outer(shape, shape)[None, None], np.array([line.weights]), ONE_LINE)
        for shape in ([1, 2, 4], [1, 2.01, 4])
    )
    assert straight == pytest.approx(0, abs=1e-7)
    assert 0 < curvature_rate(bent, straight, ONE_LINE)[0] < 0.1


def test_the_rate_rises_with_loss_near_the_line_as_the_model_expects():
    site = dome("field")
    frame, (line,) = Frame(site), lines(site, "g1")
    summariser = Summariser(4096, 20, [line])
    simulation = Simulation(frame, seed=3)
    scenarios = [Scenario(damage={line.members[0]: loss}) for loss in (0, 0.3, 0.45, 0.6)]

    def measured(scenario, count):
        simulation.scenario = scenario
        windows = (simulation.step()["g1"][0].samples.T[:9] for _ in range(count))
        return np.array([summariser.summarise(spectrum_of(window)) for window in windows])

    def modelled(scenario):
        answer = response(scenario.applied(simulation.built), 10)
        return summariser.summarise(answer.transfer(np.fft.rfftfreq(4096, 1 / 20), 0.02).T[:, :9])

    tracker = Tracker(summariser, learn(summariser, measured(scenarios[0], 30)))
    rates = [np.mean([tracker.measure(each).curvature for each in measured(s, 8)]) for s in scenarios]
    assert rates[0] < 2 * tracker.modes.curvature_scatter[0] < rates[1] < rates[2] < rates[3]

    healthy, *damaged = (modelled(scenario) for scenario in (*scenarios, Scenario(damage={"150": 0.6})))
    tracked = tracker.modes.frequencies_hz, tracker.modes.half_widths
    *near, far = expected_curvature(summariser, healthy, np.array(damaged), *tracked)[:, 0]
    # The rate is steep in the loss, and the loss read off the expected curve is what grades a member.
    read_off = np.interp(rates[1:], [0, *near], (0, 0.3, 0.45, 0.6))
    assert read_off == pytest.approx([0.3, 0.45, 0.6], abs=0.05)
    assert "150" not in line.members
    assert far < rates[0]
