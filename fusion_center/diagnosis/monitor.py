"""The state of one structure, from its gateways' recent decisions. It has no clock or socket of its own."""

import math
import struct
from collections.abc import Collection
from functools import partial

import numpy as np

from fusion_center.diagnosis.detail import MemberDetail, member_detail
from fusion_center.diagnosis.findings import Explanation
from fusion_center.diagnosis.history import Evidence, History
from fusion_center.diagnosis.knowledge import Knowledge, particulars
from fusion_center.diagnosis.residuals import MOST_WINDOWS, Residuals, memory
from fusion_center.diagnosis.standing import Standing
from fusion_center.diagnosis.states import Judgement, sensor_faults
from shared.arrays import Floats
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.protocol.messages import BadMessage
from shared.protocol.verdict import Assessment

UNHEARD = Assessment(time_s=0, state="unknown", reasons=("no gateway has reported yet",), unknown="all")
UNCOMMISSIONED = "there is no baseline yet: run `lamella commission` while the structure is healthy"
OUTDATED = "the gateways run a model of an earlier format: upgrade Lamella on them"
_NONE = np.zeros(0)


class Monitor:
    MEMORY = (
        MOST_WINDOWS  # adding that many of each gateway's newest decisions again rebuilds a monitor exactly
    )

    def __init__(self, bundle: Bundle) -> None:
        self._knowledge = Knowledge.of(bundle)
        self._gateways, window_s = bundle.manifest.gateways, bundle.manifest.sampling.window_s
        self.MEMORY = memory(window_s)
        self._history = History(
            self._knowledge.residuals, self._knowledge.seasons, len(self._gateways), self.MEMORY, window_s
        )
        self._standing = None
        if (residuals := self._knowledge.residuals) and residuals.locates:
            self._standing = Standing(self._history, partial(_search, self._knowledge, residuals))

    def add(self, gateway: str, decision: Decision, time_s: float) -> None:
        """In any order. Evidence from another model or baseline is never mixed in.

        Of decisions before the newest MEMORY, the first of each hour still tells of the night's frost.
        """
        if decision.model != self._knowledge.version:
            return
        if gateway not in self._gateways:
            raise BadMessage(f"the model has no gateway {gateway!r}")
        index, residuals = self._gateways.index(gateway), self._knowledge.residuals
        scores, readings = unpacked(residuals, index, decision) if residuals else (_NONE, _NONE)
        self._history.add(index, time_s, decision, scores, readings)
        if self._standing:
            self._standing.doubt(time_s)

    def assess(self, silent: Collection[str] = ()) -> Assessment:
        """`silent` names the gateways that the hub's own clock shows to have nothing current."""
        evidence, residuals = self._history.evidence(), self._knowledge.residuals
        if not evidence:
            return UNHEARD
        if not residuals:
            reason = OUTDATED if self._knowledge.bundle.commissioned else UNCOMMISSIONED
            faults = sensor_faults(evidence, self._gateways, silent)
            said = {"time_s": evidence.newest_s, "reasons": (reason,), "sensor_faults": faults}
            return UNHEARD.model_copy(update=said)
        return Judgement(self._knowledge, residuals, evidence, silent, self._standing).assessment()

    def explain(self, member: str, silent: Collection[str] = ()) -> MemberDetail:
        knowledge, evidence = self._knowledge, self._history.evidence()
        residuals = knowledge.residuals
        if not (residuals and residuals.locates and evidence and evidence.weights.any()):
            return MemberDetail(member=member, grade="unknown")
        if member not in residuals.names[residuals.kinds != "load"]:
            return MemberDetail(member=member, grade="unknown")
        judgement = Judgement(knowledge, residuals, evidence, silent, self._standing)
        return member_detail(member, knowledge.bundle.site, judgement, particulars(knowledge)[1])


def _search(knowledge: Knowledge, residuals: Residuals, evidence: Evidence) -> Explanation:
    return Judgement(knowledge, residuals, evidence).explanation


def unpacked(residuals: Residuals, gateway: int, decision: Decision) -> tuple[Floats, Floats]:
    """A score for every cause, whether or not the gateway sees it; and its readings."""
    sees, count = residuals.sees[gateway], residuals.shifts.item(gateway)
    scores, shifts = np.zeros(len(sees), np.float32), (math.nan,) * count
    if decision.scores or decision.shifts:
        if (len(decision.scores), len(decision.shifts)) != (2 * int(np.count_nonzero(sees)), 2 * count):
            raise BadMessage("its scores do not fit the model")
        scores[sees], shifts = np.frombuffer(decision.scores, "<f2"), _halves(decision.shifts)
        if not math.isfinite(scores.dot(scores)):
            raise BadMessage("its scores are not finite")
        if len(decision.spreads) % 2 or len(decision.spreads) > len(decision.shifts):
            raise BadMessage("its spreads do not fit the model")
    gauges = map(decision.gauges.get, residuals.gauges[gateway])
    readings = *shifts, *gauges, *decision.curvature
    return scores, np.array(readings[: residuals.readings.shape[1]], float)


def _halves(packed: bytes) -> tuple[float, ...]:
    return struct.unpack_from(f"<{len(packed) // 2}e", packed)
