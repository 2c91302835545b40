"""The table of states: one look at a structure's evidence, and the verdict that follows."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from fusion_center.diagnosis.broken import may_be_broken, with_breaks
from fusion_center.diagnosis.coverage import Checked
from fusion_center.diagnosis.findings import Explainer, Explanation
from fusion_center.diagnosis.history import Evidence
from fusion_center.diagnosis.knowledge import Knowledge, particulars
from fusion_center.diagnosis.locator import Locator
from fusion_center.diagnosis.remembered import with_slow_loss
from fusion_center.diagnosis.residuals import Residuals, motion_name
from fusion_center.diagnosis.sequential import HOUR, Test, current_test
from fusion_center.diagnosis.standing import Standing
from shared.arrays import Flags
from shared.protocol.decision import SensorFault
from shared.protocol.verdict import HEALTHY, Assessment, GatewayFault, State

CURRENT = 4  # windows for which a gateway's evidence is current
LEAST_WEIGHT = 0.02  # a window that counts for less than this share of a usual one is no evidence
FAR_C = 8.0  # further outside the baseline's temperatures, nothing is known to be intact
GAUGE_ERROR = 0.5  # the share by which a gauge may move more or less than the frame predicts
WAITING = "the newest windows differ from the baseline: waiting to see whether that lasts"
UNEXPLAINED = "the vibration has left its baseline, and no member explains that"
SILENT = (SensorFault(channel="*", kind="silent"),)
Change = Literal["new", "lasting"] | None


def sensor_faults(
    evidence: Evidence, gateways: tuple[str, ...], silent: Collection[str]
) -> tuple[GatewayFault, ...]:
    heard = map(any, evidence.heard[:, :CURRENT].tolist())
    return tuple(
        GatewayFault(gateway=name, channel=fault.channel, kind=fault.kind)
        for name, own, current in zip(gateways, evidence.faults, heard, strict=True)
        for fault in (own if current and name not in silent else SILENT)
    )


class Judgement:
    def __init__(
        self,
        knowledge: Knowledge,
        residuals: Residuals,
        evidence: Evidence,
        silent: Collection[str] = (),
        standing: Standing | None = None,
    ) -> None:
        self._knowledge, self._evidence, self._silent = knowledge, evidence, silent
        self._gateways = knowledge.bundle.manifest.gateways
        test = Test(residuals, evidence)
        if residuals.locates and may_be_broken(evidence):
            test = with_breaks(test, particulars(knowledge)[0])
        stands = standing.explanation(test) if standing and test.strongest >= test.alarm else None
        self.test, self.explanation = (test, stands) if stands else (current_test(test), Explanation())
        if not stands and self.test.strongest >= self.test.doubt and residuals.locates:
            tables = particulars(knowledge)[1]
            self.explanation = Explainer(knowledge.bundle, tables, self.locator, self.test).explain()

    @cached_property
    def locator(self) -> Locator:
        return Locator(particulars(self._knowledge)[0], self.test)

    def assessment(self) -> Assessment:
        return with_slow_loss(self._of_recent_hours(), self._knowledge.bundle.manifest)

    def _of_recent_hours(self) -> Assessment:
        test, said, residuals = self.test, self.explanation, self.test.residuals
        troubles, blind, moved = list(self._troubles()), self._no_thermometer(), self._moved()
        working = np.array([not trouble for trouble in troubles])
        checked, change = Checked(test, working, said.doubted), self._change(moved)
        label = said.findings[0].member if said.findings else self._label() if change == "lasting" else None
        doubts = [*[WAITING] * (change == "new"), *filter(None, troubles), *blind]
        moved_far, new_resonance = checked.heard.moved_far(), checked.heard.doubt()
        doubts += filter(None, [moved_far or new_resonance])

        state: State
        if label:
            state = "damaged"
        elif change == "lasting" or said.added_load or moved_far:
            state = "changed"
        else:
            doubts = doubts or [*filter(None, [checked.lacking()])]
            state = "unknown" if doubts else "intact"

        # Members are graded one by one only while any change is known to lie in others.
        placed = state != "changed" and (not change or (said.findings and not said.unexplained))
        by_member = residuals.locates and placed and not all(troubles) and not blind
        unknown: tuple[str, ...] | Literal["all"] = "all"
        if by_member:
            unchecked = residuals.names[residuals.is_part & ~checked.parts].tolist()
            unknown = tuple(dict.fromkeys([*unchecked, *self._gauged(moved)]))
        elif state == "intact" and not residuals.member_count:
            unknown = ()
        return Assessment(
            time_s=self._evidence.newest_s,
            state=state,
            reasons=(*self._reasons(state, change, moved), *doubts),
            findings=tuple(said.findings),
            candidates=tuple(said.candidates),
            label=HEALTHY if state == "intact" else label,
            sensor_faults=sensor_faults(self._evidence, self._gateways, self._silent),
            unknown=unknown,
            coverage=checked.coverage if by_member or state == "intact" else None,
            near=self._near(moved) if state in ("changed", "damaged") else (),
            added_load=said.added_load,
        )

    def _change(self, moved: Flags) -> Change:
        """Whether there is one that no finding accounts for."""
        test = self.test
        if test.strongest < test.doubt:
            return None
        if test.residuals.locates and not self.explanation.unexplained and not moved.any():
            return None
        lasting = test.strongest >= test.alarm and test.lasted(test.course, test.passing_windows)
        return "lasting" if lasting else "new"

    def _reasons(self, state: State, change: Change, moved: Flags) -> list[str]:
        """What has changed."""
        said, reasons = self.explanation, []
        if state == "damaged" or change == "lasting":
            reasons = [*dict.fromkeys(said.reasons), *self._changes(moved)]
        if said.added_load:
            reasons.append(f"the change is most like {said.added_load.in_words()}, such as snow")
        return [UNEXPLAINED] if state == "changed" and change == "lasting" and not reasons else reasons

    def _troubles(self) -> Iterator[str | None]:
        """For each gateway, why it has no current evidence from working sensors."""
        evidence = self._evidence
        weighed, locates = evidence.weights[:, :CURRENT], self.test.residuals.locates
        if not locates:  # frequencies can be followed whatever the shaking
            weighed = np.sign(weighed)
        wary = locates and not self.explanation.findings  # which would account for a strange window
        heard, weights = evidence.heard[:, :CURRENT].tolist(), weighed.tolist()
        for index, name in enumerate(self._gateways):
            newest = heard[index].index(True) if any(heard[index]) else None
            if newest is None or name in self._silent:
                yield f"gateway {name} is silent"
            elif evidence.faults[index] and weights[index][newest] < LEAST_WEIGHT:
                yield f"gateway {name} has a sensor fault"
            elif (beyond_c := evidence.beyond_c[index, newest]) > FAR_C:
                yield f"the temperature at gateway {name} is {beyond_c:.0f} °C outside the commissioned range"
            elif max(weights[index]) < LEAST_WEIGHT or (wary and evidence.strange[index, newest]):
                yield f"the shaking at gateway {name} is too weak, or unlike any that the baseline allows for"
            else:
                yield None

    def _no_thermometer(self) -> tuple[str, ...]:
        blind = np.isnan(self._evidence.beyond_c[:, :CURRENT])
        if blind.any() and blind[self._evidence.heard[:, :CURRENT]].all():
            return ("no thermometer is working, so the temperature may be outside the commissioned range",)
        return ()

    def _moved(self) -> Flags:
        """(gateways, readings): those that raise an alarm, and that nothing found accounts for."""
        test, said, residuals = self.test, self.explanation, self.test.residuals
        if test.strongest < test.alarm:
            return test.moved
        expected = np.zeros(test.moved.shape)
        expected[residuals.is_gauge] = said.gauges
        # Part of a span may lie before the cause began, so any share of its effect is accounted for.
        most = (1 + GAUGE_ERROR) * expected[:, None]
        left = test.means - test.means.clip(np.minimum(most, 0), np.maximum(most, 0))
        moved: Flags = (np.abs(left) / test.errors).max(axis=1) >= test.alarm
        return moved & ~(residuals.is_shift & bool(said.findings or said.added_load))

    def _changes(self, moved: Flags) -> Iterator[str]:
        test = self.test
        for gateway, reading in np.argwhere(moved).tolist():
            name = test.residuals.readings[gateway, reading]
            mean = test.means[gateway, np.abs(test.reading_deviates[gateway, :, reading]).argmax(), reading]
            if test.residuals.is_gauge[gateway, reading]:
                yield f"{name} has moved"
            else:
                yield f"{name} {'rose' if mean > 0 else 'fell'} by {abs(np.expm1(min(mean, 1))):.1%}"

    def _moved_gauges(self, moved: Flags) -> list[str]:
        flags = moved[self.test.residuals.is_gauge].tolist()
        names = [name for own in self.test.residuals.gauges for name in own]
        return [name for name, flag in zip(names, flags, strict=True) if flag]

    def _gauged(self, moved: Flags) -> list[str]:
        """The members whose gauges have moved."""
        gauges = self._moved_gauges(moved) if moved.any() else ()
        sensors = self._knowledge.bundle.site.sensors if gauges else ()
        return [sensor.member for sensor in sensors if sensor.name in gauges and sensor.member]

    def _near(self, moved: Flags) -> tuple[str, ...]:
        """With no frame: the sensors where the shapes changed most, or the gateways' that moved most."""
        near, test = [*self.explanation.near, *self._moved_gauges(moved)], self.test
        if (moved & test.residuals.apart).any():
            near += self._reshaped()
        elif not test.residuals.locates:
            sizes = (np.abs(test.reading_deviates[:, HOUR]) * (moved & test.residuals.is_shift)).max(axis=1)
            loudest = [self._gateways[index] for index in np.argsort(-sizes) if sizes[index]]
            near += [
                s.name for gateway in loudest for s in self._knowledge.bundle.site.accelerometers(gateway)
            ]
        return tuple(near[:5])

    def _reshaped(self) -> list[str]:
        """The accelerometers, by how surely their share in the modes has changed."""
        test, site = self.test, self._knowledge.bundle.site
        squares = np.square(test.reading_deviates).max(axis=1)
        sums = {
            sensor.name: sum(
                squares[np.char.startswith(test.residuals.readings, motion_name(channel))].sum()
                for channel in sensor.channels
            )
            for gateway in self._gateways
            for sensor in site.accelerometers(gateway)
        }
        return sorted(sums, key=lambda name: -sums[name])

    def _label(self) -> str | None:
        labels = self._knowledge.labels
        label = labels.name(self.test.evidence, self.test.course.plateau) if labels else None
        return None if label == HEALTHY else label
