"""Months of decisions, made up directly, since simulating their vibration would take hours."""

import numpy as np

from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.store import Moment, Stored
from fusion_center.store.decisions import Arrival
from shared.protocol.decision import Decision
from shared.protocol.messages import Delivery, encode
from shared.units import DAY_S
from tests.support.history import INTACT

START_S = 1.8e9 // DAY_S * DAY_S


def made(bundle, times_s, air_c, shift=lambda _: 0.0, scores=lambda _: 0.0):
    """The last three are functions of time. `scores` are shares of their answers."""
    residuals, rng, decisions = Knowledge.of(bundle).residuals, np.random.default_rng(0), []
    for time_s in times_s:
        for row, gateway in enumerate(bundle.manifest.gateways):
            own = scores(time_s) * residuals.answers[row] + rng.normal(0, residuals.noise[row] ** 0.5)
            shifts = shift(time_s) + rng.normal(0, 3e-4, residuals.shifts[row])
            decision = Decision(
                model=bundle.version,
                time_s=time_s,
                temperature_c=air_c(time_s),
                scores=own[residuals.sees[row]].astype("<f2").tobytes(),
                shifts=shifts.astype("<f2").tobytes(),
                band_db=rng.normal(0, 3, 1).astype("<f2").tobytes(),
                frequencies_hz=(3 * (1 + shifts[0] - 0.001 * (air_c(time_s) or 0)),),
            )
            decisions.append(Stored(gateway, float(time_s), decision))
    return decisions


def daily(mean_c, swing_c=6.0):
    """The air's temperature, from its mean on each day."""

    def air_c(time_s):
        days = (time_s - START_S) / DAY_S
        return float(mean_c(days) - swing_c * np.cos(2 * np.pi * days))

    return air_c


def hourly(first_day, last_day, step_h=1):
    return START_S + 3600.0 * np.arange(24 * first_day, 24 * last_day, step_h)


def judged(bundle, decisions):
    monitor = Monitor(bundle)
    for gateway, time_s, decision in decisions:
        monitor.add(gateway, decision, time_s)
    return monitor.assess()


def keep(store, bundle, decisions):
    """As a hub that found the structure intact would have stored them."""
    name = bundle.manifest.name
    with store.write() as db:
        db.structures.register(
            name, bundle.path, bundle.version, True, bundle.manifest.sampling.window_s, "hub"
        )
        db.decisions.add(
            [
                Arrival(name, gateway, "e", int(time_s), time_s, True, time_s, None, None, payload)
                for gateway, time_s, decision in decisions
                for payload in [encode(Delivery(epoch="e", seq=int(time_s), decision=decision, age_s=0))]
            ]
        )
        db.assessments.add([(name, Moment(time_s, INTACT)) for time_s in {each.time_s for each in decisions}])
