"""The gateways' recent windows, lined up in time whatever order they came in."""

import math
from dataclasses import dataclass

import numpy as np

from shared.arrays import Flags, Floats
from shared.protocol.decision import Decision, SensorFault

MEMORY = 128  # windows
PASSING = 2  # a stir of at most this many windows, with calm after it, was an impact or a gust
RECURRING = 24  # unless stirs fill over a quarter of the newest so many
_FIELDS = 4  # that come before the readings in a window's row


@dataclass(frozen=True)
class Newest:
    """What is kept of a gateway's newest window alone."""

    faults: tuple[SensorFault, ...] = ()
    beyond_c: float = 0.0
    temperature_known: bool = False


@dataclass(frozen=True)
class Windows:
    """Arrays are (gateways, MEMORY, ...), newest window first."""

    newest_s: float
    ages: Floats  # in whole windows before the newest of any gateway; infinite where there is none
    novelty: Floats  # NaN where the vibration was not judged
    resolution: Floats  # NaN where no mode was in sight
    in_range: Flags  # of the commissioned temperatures
    scored: Flags  # and with scores
    scores: Floats
    readings: Floats  # energy, gauges and curvature rates; NaN where there is none
    newest: list[Newest]

    def passing(self) -> Flags:
        """Windows of a stir that came and went."""
        loud, calm = self.novelty > 1, self.novelty <= 1
        passing = np.zeros_like(loud)
        for length in range(1, PASSING + 1) if loud.any() else ():
            starts = calm[:, : -length - 1] & ~loud[:, length + 1 :]
            for step in range(1, length + 1):
                starts &= loud[:, step : MEMORY - length - 1 + step]
            for step in range(1, length + 1):
                passing[:, step : MEMORY - length - 1 + step] |= starts
        passing[loud[:, :RECURRING].sum(axis=1) > RECURRING / 4] = False
        return passing


class History:
    """A window takes the place of its gateway's oldest, or of itself if it is repeated."""

    def __init__(self, gateways: int, scores: int, readings: int, window_s: float) -> None:
        self._window_s = window_s
        self._times_s = np.full((gateways, MEMORY), -np.inf)
        self._rows = np.full((gateways, MEMORY, _FIELDS + readings), np.nan, np.float32)
        self._scores = np.full((gateways, MEMORY, scores), 0, np.float16)  # written now, so it never grows
        self._newest, self._newest_s = [Newest()] * gateways, [-math.inf] * gateways

    def add(
        self,
        gateway: int,
        time_s: float,
        decision: Decision,
        scores: Floats | None,
        readings: list[float | None],
    ) -> None:
        times_s, near_s = self._times_s[gateway], self._window_s / 4
        place = np.abs(times_s - time_s).argmin()
        if abs(times_s[place] - time_s) >= near_s and times_s[place := times_s.argmin()] > time_s:
            return
        times_s[place] = time_s
        row = (decision.novelty, decision.resolution, not decision.beyond_c, scores is not None, *readings)
        self._rows[gateway, place] = [
            math.nan if each is None else each if -1e18 < each < 1e18 else 1e18 for each in row
        ]
        if scores is not None:
            self._scores[gateway, place] = scores
        if time_s > self._newest_s[gateway] - near_s:
            self._newest_s[gateway] = time_s
            self._newest[gateway] = Newest(
                decision.faults, decision.beyond_c, decision.temperature_c is not None
            )

    def windows(self) -> Windows | None:
        """None before the first."""
        if (newest_s := max(self._newest_s)) == -math.inf:
            return None
        order = np.arange(len(self._newest))[:, None], np.argsort(-self._times_s)
        rows = self._rows[order]
        novelty, resolution, in_range, scored = np.moveaxis(rows[..., :_FIELDS], -1, 0)
        return Windows(
            newest_s=newest_s,
            ages=np.floor((newest_s - self._times_s[order]) / self._window_s + 0.5),
            novelty=novelty,
            resolution=resolution,
            in_range=in_range == 1,
            scored=in_range * scored == 1,
            scores=self._scores[order].astype(np.float32),
            readings=rows[..., _FIELDS:],
            newest=self._newest,
        )
