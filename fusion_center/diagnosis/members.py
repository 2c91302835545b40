"""From the SVMs' scores to findings about members, for a model trained on a frame."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fusion_center import grading
from fusion_center.diagnosis.detection import ALARM, LEAST_SHARE, SUSPECT, Detector, Evidence
from fusion_center.diagnosis.knowledge import Knowledge, particulars
from fusion_center.diagnosis.location import Cause, explain, opinions
from shared.arrays import Flags, Floats
from shared.protocol.verdict import Candidate, Finding

LEAST_CONFIDENCE = 0.6  # below it the place is uncertain
UNTRIED = 0.01  # the chance that the true cause is none that training tried, however well one fits
CANDIDATES = 5
SUPPORT = 4.0  # log odds from which a gateway counts as speaking for a member


@dataclass(frozen=True)
class Located:
    findings: tuple[Finding, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    reasons: tuple[str, ...] = ()
    unexplained: bool = False  # something has changed beside the findings
    masked: tuple[str, ...] = ()  # members whose damage could hide behind the findings'


class Members:
    """The newest `span` windows' evidence, member by member. `series` holds the indicators' readings."""

    def __init__(
        self,
        knowledge: Knowledge,
        detector: Detector,
        evidence: Evidence,
        span: int,
        series: Mapping[str, Floats],
    ) -> None:
        self.templates, self.tables = particulars(knowledge)
        self._detector, self._gateways, self.series = detector, knowledge.bundle.manifest.gateways, series
        sums, counts = (each[:, 0] for each in evidence.sums(np.array([span])))
        self.windows = int(counts.max())
        self.seen = ((sums / counts.clip(1)[:, None])[:, None] @ self.templates.atlas.basis)[:, 0]
        self.noise = np.where(counts > 0, detector.variances(counts) / counts.clip(1) ** 2, np.inf)

    def locate(self, sure: bool) -> Located:
        explanation = explain(self.templates, self.seen, self.noise)
        if not sure:
            suspects = [cause for cause in explanation.causes if self._matters(cause, explanation.heard)]
            return Located((), self._ranked(suspects[0], 0.5), (), True) if suspects else Located()
        outvoted = [self._gateways[g] for g in np.flatnonzero(np.isfinite(self.noise) & ~explanation.heard)]
        reasons = [
            f"gateway {name} contradicts the others, and was outvoted: check its sensors" for name in outvoted
        ]
        if explanation.misfit > 1:
            candidates = self._ranked(explanation.causes[0], 1 / (1 + explanation.misfit**4))
            return Located((), candidates, ("no member, or pair of members, explains the change",), True)

        findings: list[Finding] = []
        unsure: list[Candidate] = []
        sureness = (1 - UNTRIED) * (1 - explanation.misfit**4 / 5)
        causes = [cause for cause in explanation.causes if self._matters(cause, explanation.heard)]
        for cause in causes:
            ranked = self._ranked(cause, sureness)
            if cause.likeliest >= self.templates.atlas.members:
                reasons.append(f"the change is most like {self.templates.atlas.causes[cause.likeliest]}")
                unsure += ranked
            elif ranked[0].confidence < LEAST_CONFIDENCE:
                reasons.append("the evidence cannot yet tell the candidates apart")
                unsure += ranked
            else:
                findings.append(self._finding(cause, ranked, explanation.heard))
        if outvoted and not causes:
            reasons = [
                f"gateway {outvoted[0]} alone sees a change: check its sensors, and the structure near them"
            ]
        findings.sort(key=lambda finding: (-finding.confidence, -finding.loss))
        masked = self._masked(explanation.blur, explanation.heard) if findings else ()
        return Located(
            tuple(findings), tuple(unsure), tuple(reasons), bool(unsure or (outvoted and not causes)), masked
        )

    def opinions(self) -> tuple[Floats, Floats]:
        odds, losses = opinions(self.templates, self.seen, self.noise)
        members = self.templates.atlas.members
        return odds[:, :members], losses[:, :members]

    def _matters(self, cause: Cause, heard: Flags) -> bool:
        deviates = np.sqrt(np.sum(cause.template[heard] ** 2, axis=1) @ (1 / self.noise[heard]))
        large = (
            cause.losses[cause.likeliest] >= LEAST_SHARE * self.tables.minor_loss
            or cause.likeliest >= self.templates.atlas.members
        )
        return bool(large and deviates > SUSPECT - 1)

    def _ranked(self, cause: Cause, sureness: float) -> tuple[Candidate, ...]:
        atlas = self.templates.atlas
        return tuple(
            Candidate(
                member=str(atlas.causes[row]),
                loss=round(float(cause.losses[row]), 3),
                confidence=round(float(cause.probabilities[row] * sureness), 4),
            )
            for row in np.argsort(-cause.probabilities[: atlas.members])[:CANDIDATES]
        )

    def _finding(self, cause: Cause, ranked: tuple[Candidate, ...], heard: Flags) -> Finding:
        row, tables = cause.likeliest, self.tables
        readings, _ = tables.read(row, ranked[0].loss, self.series)
        grade = max(int(grading.reported_grade(readings[None], tables.edges[row], tables.weights)[0]), 1)
        support = np.sum(cause.template * (self.seen - cause.template / 2), axis=1) / self.noise
        return Finding(
            **ranked[0].model_dump(),
            grade=grading.GRADES[grade],
            runners_up=ranked[1:],
            gateways=tuple(
                np.array(self._gateways)[heard & (support >= min(SUPPORT, support[heard].max()))].tolist()
            ),
            indicators=tuple(
                name for name, read in zip(grading.INDICATORS, readings, strict=True) if np.isfinite(read)
            ),
            windows=self.windows,
        )

    def _masked(self, blur: Floats, heard: Flags) -> tuple[str, ...]:
        detector = self._detector
        visible = (heard / blur.clip(1e-9)) @ detector.serious**2 > ALARM**2
        return tuple(detector.members[~(visible & np.append(heard, True)[detector.homes])].tolist())
