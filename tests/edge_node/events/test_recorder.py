import numpy as np
import pytest

from edge_node.events import recorder
from edge_node.events.recorder import EventRecorder
from shared.signals.blocks import Block
from shared.signals.shaking import response_spectrum, velocity
from shared.site import Gateway, Sensor, Site
from simulator.conditions import CONDITIONS
from simulator.dome import dome
from simulator.scenario import Earthquake, Scenario
from simulator.simulation import Simulation
from tests.support.shaking import AMBIENT, calm, ringing

SITE = Site(
    name="roof",
    sensors=(Sensor(name="a", kind="accelerometer", gateway="g", axes=("x", "z")),),
    gateways=(Gateway(name="g"),),
)


def heard(samples, rate_hz=20, block_s=1e6, lost=lambda n: False):
    """Each event that is given, and how far the samples had got by then."""
    own, step, found = EventRecorder(SITE, "g"), round(block_s * rate_hz), []
    for n, first in enumerate(range(0, len(samples), step)):
        block = Block(("a.x", "a.z"), samples[first : first + step], rate_hz, first / rate_hz)
        found += [] if lost(n) else [(event, block.end_s) for event in own.push(block)]
    return found + [(event, len(samples) / rate_hz) for event in own.flush()]


def finished(samples, **options):
    return [event.report for event, _ in heard(samples, **options) if event.report.over]


@pytest.mark.parametrize(("rate_hz", "block_s"), [(20, 1e6), (20, 0.35), (500, 0.25), (128, 7)])
@pytest.mark.parametrize("peak", [0.08, 4.0])
def test_a_blow_is_one_event_with_its_raw_samples_however_they_come(rate_hz, block_s, peak):
    samples = ringing(calm(130, rate_hz), 70.3, peak, rate_hz) + np.array([0.1, 9.81])
    *_, ((report, kept), told_s) = found = heard(samples, rate_hz, block_s)
    assert {event.report.start_s for event, _ in found} == {report.start_s}
    assert report.over
    assert report.start_s == pytest.approx(70.3, abs=1.5)
    assert [each.m_s2 for each in report.peaks] == pytest.approx(np.abs(samples - (0.1, 9.81)).max(0), 0.02)
    assert not any(each.clipped for each in report.peaks)
    assert block_s > 1 or told_s < report.start_s + report.duration_s + 10
    first = round((report.start_s - kept.lead_s) * rate_hz)
    assert kept.lead_s == 20
    assert kept.rows.shape[1] > (20 + report.duration_s) * rate_hz
    assert np.array_equal(kept.rows.T, samples[first : first + kept.rows.shape[1]].astype("f4"))


def test_violent_shaking_is_told_while_it_lasts_and_even_if_the_samples_stop():
    (first, told_s), *_, (last, _) = heard(ringing(calm(100), 60, 3, decay_s=1e4), block_s=0.5)
    assert told_s < 64
    assert not first.report.over
    assert last.report.over
    assert last.report.duration_s == pytest.approx(40, abs=2)


@pytest.mark.parametrize("rail", [0.3, 1.5])
def test_shaking_that_clips_is_a_strong_event(rail):
    (report,) = finished(ringing(calm(130), 60, 8).clip(-rail, rail))
    assert all(peak.clipped for peak in report.peaks)
    assert report.is_strong(SITE.alerts)


def test_lost_packets_do_not_hide_an_event():
    for peak in (0.2, 3):
        assert (
            len(finished(ringing(calm(130), 60, peak, decay_s=5), block_s=0.25, lost=lambda n: n % 23 == 0))
            == 1
        )


def test_an_event_goes_on_after_the_sensors_dropped_out_in_it():
    reports = finished(ringing(calm(300), 60, 8, decay_s=10), block_s=1, lost=lambda n: 65 <= n < 80)
    assert [report.start_s for report in reports] == pytest.approx([60, 81], abs=1.5)
    assert reports[1].duration_s < 45


def spoil(samples, kind):
    later = samples[1200:]
    if kind == "spikes":
        later[::170] += 50
    elif kind == "knocked over":
        later[:, 0] += 9.81
    elif kind == "dead for a while":
        later[:900] = 0
    elif kind == "invalid":
        later[:40], later[300], later[500] = np.nan, np.inf, 1e30
    else:
        later += (later - (0, 9.81)) * {"wind": 19, "calm": -0.95}[kind]
    return samples


@pytest.mark.parametrize("kind", ["spikes", "knocked over", "dead for a while", "invalid", "wind", "calm"])
def test_neither_a_sensor_fault_nor_the_weather_is_an_event(kind):
    assert heard(spoil(calm(600) + np.array([0, 9.81]), kind)) == []


def test_what_happens_all_the_time_ceases_to_be_an_event_but_hides_no_larger_one(monkeypatch):
    monkeypatch.setattr(recorder, "COMMON", 3)
    samples = calm(900)
    for at_s in range(60, 800, 60):
        samples = ringing(samples, at_s, 100 * AMBIENT)
    starts_s = [report.start_s for report in finished(ringing(samples, 850, 200 * AMBIENT))]
    assert starts_s == pytest.approx([60, 120, 180, 850], abs=1.5)


def test_memory_is_bounded_while_the_shaking_never_ends(monkeypatch):
    monkeypatch.setattr(recorder, "MOST_VALUES", 4000)
    found = heard(ringing(calm(400), 60, 3, decay_s=1e6), block_s=2)
    assert max(event.samples.rows.size for event, _ in found) <= 4000
    assert sum(event.report.duration_s for event, _ in found if event.report.over) > 320


def test_a_small_earthquake_in_all_weather_is_one_event_and_the_weather_is_none():
    site = dome("field")
    simulation = Simulation(site, CONDITIONS["all"], seed=3, start_s=86400 + 6.5 * 3600)
    simulation.scenario = Scenario(earthquake=Earthquake(0.01, 3000))
    own = EventRecorder(site, name := site.gateways[0].name)
    ((report, _),) = [event for _ in range(20) for event in own.push(simulation.step()[name][0])]
    assert report.start_s - 86400 - 6.5 * 3600 == pytest.approx(3001, abs=3)
    assert 12 < report.duration_s < 35


def test_the_real_ambient_recording_holds_no_event(real_data):
    samples = np.load(real_data / "ambient" / "palisaden.npy")
    names = tuple(map(str, range(min(samples.shape))))
    sensors = tuple(Sensor(name=name, kind="accelerometer", gateway="g") for name in names)
    own = EventRecorder(SITE.model_copy(update={"sensors": sensors}), "g")
    assert own.push(Block(names, samples if len(samples) > len(names) else samples.T, 100, 0)) == []


def test_velocity_and_response_spectrum_agree_with_the_formulas_for_a_slowly_swelling_sine():
    times_s = np.arange(12_000) / 100
    m_s2 = np.sin(2 * np.pi * 2 * times_s) * np.hanning(len(times_s))
    assert np.abs(velocity(m_s2, 100)).max() == pytest.approx(1 / (4 * np.pi), 0.005)
    expected = 1 / (4**2 - 1), 1 / (2 * 0.05), 1 / (1 - (2 / 40) ** 2)  # soft, in resonance, stiff
    assert response_spectrum(m_s2, 100, np.array([0.5, 2, 40])) == pytest.approx(expected, 0.01)
