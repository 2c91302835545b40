"""Why the hub thinks what it does of one member."""

import numpy as np

from fusion_center import grading
from fusion_center.diagnosis.detection import ALARM, Detector
from fusion_center.diagnosis.members import Members
from shared.protocol.decision import Message
from shared.protocol.verdict import Assessment, Finding, Grade
from shared.site import Indicator, Site

NAMED = (ALARM - 2) ** 2 / 2  # log odds from which one gateway's SVMs name a member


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


def member_detail(
    name: str, site: Site, assessment: Assessment, detector: Detector, members: Members
) -> MemberDetail:
    row = detector.members.tolist().index(name)
    region_of = {member.name: member.region for member in site.members}
    regions = np.array([region_of[member] for member in detector.members.tolist()])
    odds, losses = members.opinions()
    odds[~detector.sees] = -np.inf
    favourites = odds.argmax(axis=1)

    def entry(gateway: int, region: str) -> MatrixEntry | None:
        if not (np.isfinite(members.noise[gateway]) and detector.sees[gateway, regions == region].any()):
            return None
        best = favourites[gateway]
        if regions[best] != region or odds[gateway, best] < NAMED:
            return MatrixEntry()
        return MatrixEntry(member=str(detector.members[best]), loss=round(float(losses[gateway, best]), 2))

    matrix = tuple(tuple(entry(g, region) for g in range(len(odds))) for region in site.regions)
    own = matrix[site.regions.index(region_of[name])]
    said = grading.information(
        [np.nan if each is None else each.loss * (each.member == name) for each in own]
    )
    finding = next((finding for finding in assessment.findings if finding.member == name), None)
    grade = assessment.grade(name)
    readings, left_out = members.tables.read(row, finding.loss if finding else 0.0, members.series)
    if not finding:
        # A gauge also answers to dozens of other members.
        for column in np.flatnonzero(np.isfinite(readings)):
            if (indicator := grading.INDICATORS[column]) != "svm":
                readings[column], left_out[indicator] = np.nan, "the vibration does not point to this member"
    return MemberDetail(
        member=name,
        grade=grade,
        finding=finding,
        windows=members.windows,
        regions=site.regions,
        gateways=tuple(gateway.name for gateway in site.gateways),
        matrix=matrix,
        probability=float(said.probability),
        self_information=float(said.self_information),
        entropy=float(said.entropy),
        fusion=None
        if grade == "unknown"
        else grading.describe(members.tables.grade(row, readings), [name])[0],
        left_out=left_out,
    )
