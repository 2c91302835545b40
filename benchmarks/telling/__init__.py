"""Damage that was measured is always told: through outages, restarts and acknowledgements."""

from benchmarks.figure import Figure


def measure() -> list[Figure]:
    from benchmarks.telling import backlog, histories, pace

    return [*histories.measure(), *backlog.measure(), *pace.measure()]
