"""One look at a structure's recent windows, and the verdict that follows."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fusion_center.diagnosis.departures import RECENT, departures
from fusion_center.diagnosis.detection import Detector, Evidence
from fusion_center.diagnosis.history import MEMORY, PASSING, Windows
from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.members import Located, Members
from shared.model.baseline import COARSEST_SHIFT
from shared.protocol.decision import SensorFault
from shared.protocol.verdict import HEALTHY, Assessment, GatewayFault, State

CURRENT = 4  # windows for which a gateway's evidence is current
PATIENCE = 18  # windows; a member that needs more to be seen does not hold up the structure's state
MOST_UNSEEN = 0.1  # the share of such members beyond which the structure cannot be called intact
WAITING = "the newest windows differ from the baseline: waiting to see whether that lasts"
UNCOMMISSIONED = "there is no baseline yet: run `lamella commission` while the structure is healthy"


class Judgement:
    def __init__(self, knowledge: Knowledge, windows: Windows, silent: Collection[str]) -> None:
        self._knowledge, self._windows = knowledge, windows
        self._gateways = knowledge.bundle.manifest.gateways
        self._ages = windows.ages
        self._counted = (self._ages < MEMORY) & ~windows.passing()
        self._heard = (self._ages[:, 0] < CURRENT) & [name not in silent for name in self._gateways]
        troubles = [self._trouble(index) for index in range(len(self._gateways))]
        self._working = np.array([not trouble for trouble in troubles])
        self._doubts = tuple(filter(None, troubles))
        ages = np.where(self._counted & windows.scored, self._ages, np.inf)
        self._evidence, self._alarm = Evidence(windows.scores, ages), None
        if detector := knowledge.detector:
            self._evidence, self._alarm = detector.watch(
                Evidence(detector.standardised(windows.scores), ages)
            )

    def assessment(self) -> Assessment:
        readings, detector, alarm = self._knowledge.readings, self._knowledge.detector, self._alarm
        if not readings:
            return self._said("unknown", (UNCOMMISSIONED,))
        located = self.members(detector).locate(alarm.sure) if detector and alarm else Located()
        unseen, unsure = self._unseen(detector) if detector else ((), self._too_coarse())
        unknown = (
            *unseen,
            *located.masked,
            *(detector.members[~detector.watched].tolist() if detector else ()),
        )
        doubts = (*self._doubts, *unsure, *self._no_thermometer())
        if findings := located.findings:
            return self._said(
                "damaged",
                (*located.reasons, *doubts),
                findings=findings,
                candidates=located.candidates,
                label=findings[0].member,
                unknown="all" if located.unexplained else tuple(dict.fromkeys(unknown)),
            )
        if label := self._damage_label():
            return self._said("damaged", doubts, label=label)
        departed = departures(self._windows, self._counted, readings, self._gateways)
        unexplained = located.reasons if located.unexplained and alarm and alarm.lasting else ()
        if departed.lasting or unexplained:
            return self._said(
                "changed", (*unexplained, *departed.lasting, *doubts), candidates=located.candidates
            )
        if departed.beginning or located.unexplained:
            return self._said("unknown", (WAITING, *doubts), candidates=located.candidates)
        if doubts:
            regional = detector and self._working.any() and not self._no_thermometer()
            return self._said("unknown", doubts, unknown=unknown if regional else "all")
        caveat = (f"the sensors cannot yet vouch for {len(unseen)} of the members",) if unseen else ()
        return self._said("intact", caveat, label=HEALTHY, unknown=unknown)

    def members(self, detector: Detector) -> Members:
        """The evidence since the change began; all of it, if there is none."""
        ages, span = self._evidence.ages, MEMORY
        if self._alarm:
            # Until every working gateway has spoken, the first to do so has no one to check it.
            span = max(
                self._alarm.span, int(ages[self._working].min(axis=1).clip(max=CURRENT).max(initial=0)) + 1
            )
        series = {}
        if readings := self._knowledge.readings:
            for name, gateway, column in zip(
                readings.names.tolist(), readings.gateways, readings.columns, strict=True
            ):
                series[name] = self._windows.readings[gateway, ages[gateway] < span, column].astype(float)
        return Members(self._knowledge, detector, self._evidence, span, series)

    def _said(self, state: State, reasons: tuple[str, ...], **more: Any) -> Assessment:
        faults = tuple(
            GatewayFault(gateway=name, channel=fault.channel, kind=fault.kind)
            for name, own, heard in zip(self._gateways, self._windows.newest, self._heard, strict=True)
            for fault in (own.faults if heard else (SensorFault(channel="*", kind="silent"),))
        )
        said = {"time_s": self._windows.newest_s, "sensor_faults": faults, "unknown": "all", **more}
        return Assessment(state=state, reasons=reasons, **said)

    def _trouble(self, gateway: int) -> str | None:
        """Why a gateway has no current evidence from working sensors."""
        windows, name = self._windows, self._gateways[gateway]
        usable = windows.scored if windows.scores.size else windows.in_range
        judged = np.isfinite(windows.novelty[gateway, :CURRENT]) & usable[gateway, :CURRENT]
        if not self._heard[gateway]:
            return f"gateway {name} is silent"
        if beyond_c := windows.newest[gateway].beyond_c:
            return f"the temperature at gateway {name} is {beyond_c:.0f} °C outside the commissioned range"
        if windows.newest[gateway].faults and not judged[0]:
            return f"gateway {name} has a sensor fault"
        if not judged[self._ages[gateway, :CURRENT] < CURRENT].any():
            return f"the shaking at gateway {name} is unlike any seen at commissioning"
        return None

    def _no_thermometer(self) -> tuple[str, ...]:
        learned = self._knowledge.bundle.manifest.commissioning
        if (
            learned
            and learned.temperatures_c
            and self._heard.any()
            and not (self._heard & [each.temperature_known for each in self._windows.newest]).any()
        ):
            return ("no thermometer is working, so the temperature may be outside the commissioned range",)
        return ()

    def _too_coarse(self) -> tuple[str, ...]:
        """With neither a frame nor labels, the frequencies alone show that a change could have been seen."""
        best = np.fmin.reduce(self._windows.resolution[self._working, :CURRENT], axis=None, initial=np.inf)
        if self._knowledge.labels or not self._working.any() or best <= COARSEST_SHIFT:
            return ()
        if best == np.inf:
            return ("no natural frequency can be followed, so a change might not show: record for longer",)
        return (f"these windows would show no shift of frequency under {best:.0%}: record for longer",)

    def _unseen(self, detector: Detector) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The members that cannot be vouched for, and why that keeps the structure from being intact."""
        working = self._working
        seen = detector.could_see((self._evidence.ages < MEMORY).sum(axis=1) * working)
        unseen = (~seen | ~np.append(working, True)[detector.homes]) & detector.watched
        doubts: tuple[str, ...] = ()
        if unseen.any() and working.all():
            if (unseen & detector.could_see(np.full(len(working), PATIENCE))).any():
                doubts = (f"too few windows so far to rule out damage in {unseen.sum()} of the members",)
            elif unseen.sum() > MOST_UNSEEN * detector.watched.sum():
                doubts = (f"the sensors cannot yet see {unseen.sum()} of the members: see `lamella check`",)
        return tuple(detector.members[unseen].tolist()), doubts

    def _damage_label(self) -> str | None:
        windows, labels = self._windows, self._knowledge.labels
        recent = self._evidence.ages[0] < RECENT
        if not labels or not recent.any():
            return None
        recent &= recent.cumsum() <= PASSING + 1
        label = labels.name(windows.scores[0, recent], windows.readings[0, recent, 0])
        return None if label == HEALTHY else label
