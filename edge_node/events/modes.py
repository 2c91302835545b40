"""A gateway's modes, about hourly, and never from a stretch of time that holds a strong event."""

import logging
import math

import numpy as np

from shared.modal.hourly import HourlyModes, HourOfModes
from shared.protocol.bulletins import (
    MOST_MODES,
    MOST_SHAPE,
    SHAPE_PEAK,
    SOON_SAMPLES,
    EventReport,
    ModesReport,
    ReportedMode,
)
from shared.protocol.decision import Decision
from shared.signals.blocks import Window
from shared.site import Site

log = logging.getLogger(__name__)


class ModeReporter:
    def __init__(self, site: Site, gateway: str) -> None:
        self._sampling, self._channels = site.sampling, site.channels(gateway)[:MOST_SHAPE]
        self._hours = HourlyModes(max(len(self._channels), 1), site.sampling.rate_hz)
        self._shaken_s = math.inf, -math.inf
        self._awaited = 0  # samples

    def shaken(self, event: EventReport) -> None:
        """A strong one."""
        self._shaken_s = event.start_s, event.start_s + event.shaken_s

    def add(self, window: Window, decision: Decision) -> list[ModesReport]:
        since_s, until_s = self._shaken_s
        hours = []
        try:
            if window.start_s + self._sampling.window_s > since_s:
                hours, self._awaited = self._hours.flush(), SOON_SAMPLES
                if window.start_s < until_s:
                    return list(map(_report, hours))
                self._shaken_s = math.inf, -math.inf
            faulty = {fault.channel for fault in decision.faults}
            lost = [not faulty.isdisjoint(("*", name, name.rpartition(".")[0])) for name in self._channels]
            if not all(lost):
                rows = np.where(np.array(lost)[:, None], np.nan, window.samples[: len(lost)])
                hours += self._hours.add(window.start_s, rows, decision.temperature_c)
                if 0 < self._awaited <= rows.shape[1]:
                    hours += self._hours.flush()
                self._awaited = max(self._awaited - rows.shape[1], 0)
            return list(map(_report, hours))
        except ValueError as error:  # as LinAlgError is. An hour's modes must not cost the decisions
            log.warning("found no modes for the hour before %.0f s: %s", window.start_s, error)
            self._hours = HourlyModes(len(self._channels), self._sampling.rate_hz)
            return []


def _report(hour: HourOfModes) -> ModesReport:
    modes = (
        ReportedMode(
            frequency_hz=mode.frequency_hz,
            frequency_std_hz=mode.frequency_std_hz,
            damping=mode.damping,
            shape=np.rint(SHAPE_PEAK * np.array(mode.shape)).astype(np.int8).tobytes(),
        )
        for mode in hour.modes[:MOST_MODES]
    )
    duration_s = hour.end_s - hour.start_s
    return ModesReport(
        start_s=hour.start_s, duration_s=duration_s, temperature_c=hour.temperature_c, modes=tuple(modes)
    )
