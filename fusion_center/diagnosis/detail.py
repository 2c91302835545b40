"""Why the hub thinks what it does of one member."""

import numpy as np

from fusion_center import grading
from fusion_center.diagnosis.atlas import LOSSES
from fusion_center.diagnosis.grades import GradeTables
from fusion_center.diagnosis.sequential import HOUR
from fusion_center.diagnosis.states import Judgement
from shared.protocol.decision import Message
from shared.protocol.verdict import Finding, Grade
from shared.site import Indicator, Site

NAMED = 12.0  # the gain from which one gateway's SVMs name a member; see `Locator`


class MatrixEntry(Message):
    """What one gateway's SVM says of one region. No member and no loss: it finds nothing there."""

    member: str | None = None
    loss: float = 0.0


class MemberDetail(Message):
    member: str
    grade: Grade
    finding: Finding | None = None
    windows: int = 0  # behind all that follows; with none, the rest is empty
    regions: tuple[str, ...] = ()
    gateways: tuple[str, ...] = ()
    # The diagnosis matrix, regions by gateways. None where a gateway is blind to a region, or silent.
    matrix: tuple[tuple[MatrixEntry | None, ...], ...] = ()
    probability: float | None = None  # the share of the gateways that name this member
    self_information: float | None = None
    entropy: float | None = None
    fusion: grading.MemberGrading | None = None  # each indicator against its table, and the three methods
    left_out: dict[Indicator, str] = {}  # noqa: RUF012 - installed, but not trusted; pydantic copies defaults


def member_detail(name: str, site: Site, judgement: Judgement, tables: GradeTables) -> MemberDetail:
    assessment, locator, test = judgement.assessment(), judgement.locator, judgement.test
    residuals, plateaus = test.residuals, judgement.explanation.plateaus
    parts = residuals.kinds != "load"
    row = int(np.flatnonzero(parts & (residuals.names == name))[0])
    hour = np.arange(locator.seen.shape[1]) < test.lengths[HOUR]
    ages = plateaus.get(name, next(iter(plateaus.values()), hour))
    gains = locator.gains(locator.seen, ages[None])[:-1, 0]
    odds, losses = np.where(residuals.sees & parts, gains.max(axis=2), -np.inf), LOSSES[gains.argmax(axis=2)]
    favourites, regions = odds.argmax(axis=1), locator.templates.atlas.regions
    heard = (test.evidence.weights[:, ages] > 0).sum(axis=1)

    def entry(gateway: int, region: str) -> MatrixEntry | None:
        if not (heard[gateway] and residuals.sees[gateway, regions == region].any()):
            return None
        best = favourites[gateway]
        if regions[best] != region or odds[gateway, best] < NAMED:
            return MatrixEntry()
        return MatrixEntry(member=str(residuals.names[best]), loss=round(float(losses[gateway, best]), 2))

    matrix = tuple(tuple(entry(g, region) for g in range(len(odds))) for region in site.regions)
    own = matrix[site.regions.index(regions[row])]
    said = grading.information(
        [np.nan if each is None else each.loss * (each.member == name) for each in own]
    )
    finding = next((finding for finding in assessment.findings if finding.member == name), None)
    grade = assessment.grade(name)
    readings, left_out = tables.read(row, finding.loss if finding else 0.0, test, ages)
    if not finding:
        # A gauge also answers to dozens of other members.
        for column in np.flatnonzero(np.isfinite(readings)):
            if (indicator := grading.INDICATORS[column]) != "svm":
                readings[column], left_out[indicator] = np.nan, "the vibration does not point to this member"
    return MemberDetail(
        member=name,
        grade=grade,
        finding=finding,
        windows=int(heard.max()),
        regions=site.regions,
        gateways=tuple(gateway.name for gateway in site.gateways),
        matrix=matrix,
        probability=float(said.probability),
        self_information=float(said.self_information),
        entropy=float(said.entropy),
        fusion=None if grade == "unknown" else grading.describe(tables.grade(row, readings), [name])[0],
        left_out=left_out,
    )
