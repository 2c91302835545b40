"""The state of one structure, from its gateways' recent decisions. It has no clock or socket of its own."""

from collections.abc import Collection

import numpy as np

from fusion_center.diagnosis.detail import MemberDetail, member_detail
from fusion_center.diagnosis.history import MEMORY, History
from fusion_center.diagnosis.judgement import Judgement
from fusion_center.diagnosis.knowledge import Knowledge
from shared.arrays import Floats
from shared.model.bundle import Bundle
from shared.protocol.decision import Decision
from shared.protocol.messages import BadMessage
from shared.protocol.verdict import Assessment

UNHEARD = Assessment(time_s=0, state="unknown", reasons=("no gateway has reported yet",), unknown="all")


class Monitor:
    MEMORY = MEMORY  # adding that many of each gateway's newest decisions again rebuilds a monitor exactly

    def __init__(self, bundle: Bundle) -> None:
        self._knowledge = known = Knowledge.of(bundle)
        self._gateways, window_s = bundle.manifest.gateways, bundle.manifest.sampling.window_s
        self._history = History(
            len(self._gateways), known.scores, known.readings.width if known.readings else 0, window_s
        )

    def add(self, gateway: str, decision: Decision, time_s: float) -> None:
        """In any order. Evidence from another model or baseline is never mixed in."""
        if decision.model != self._knowledge.version:
            return
        if gateway not in self._gateways:
            raise BadMessage(f"the model has no gateway {gateway!r}")
        index, readings = self._gateways.index(gateway), self._knowledge.readings
        scores = self._scores(index, decision.scores) if decision.scores else None
        self._history.add(index, time_s, decision, scores, readings.row(index, decision) if readings else [])

    def assess(self, silent: Collection[str] = ()) -> Assessment:
        """`silent` names the gateways that the hub's own clock shows to have nothing current."""
        windows = self._history.windows()
        return Judgement(self._knowledge, windows, silent).assessment() if windows else UNHEARD

    def explain(self, member: str, silent: Collection[str] = ()) -> MemberDetail:
        detector, windows = self._knowledge.detector, self._history.windows()
        if not detector or member not in detector.members or not windows or not windows.scored.any():
            return MemberDetail(member=member, grade="unknown")
        judgement, site = Judgement(self._knowledge, windows, silent), self._knowledge.bundle.site
        return member_detail(member, site, judgement.assessment(), detector, judgement.members(detector))

    def _scores(self, gateway: int, packed: bytes) -> Floats:
        """One for every member, whether or not the gateway sees it."""
        detector, count = self._knowledge.detector, self._knowledge.scores
        seen = np.count_nonzero(detector.sees[gateway]) if detector else count
        if len(packed) != 2 * seen:
            raise BadMessage("its scores do not fit the model")
        scores = np.frombuffer(packed, "<f2")
        if np.count_nonzero(np.isfinite(scores)) < seen:
            raise BadMessage("its scores are not finite")
        if not detector or seen == count:
            return scores
        every = np.zeros(count, np.float16)
        every[detector.sees[gateway]] = scores
        return every
