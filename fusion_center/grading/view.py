"""A member's grading as people and programs read it."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from fusion_center.grading.fusion import Graded
from fusion_center.grading.tables import GRADES, INDICATORS, UNKNOWN
from shared.arrays import Floats, Integers
from shared.protocol.decision import Message
from shared.protocol.verdict import Grade

DECIMALS = 6
ByGrade = tuple[float, float, float, float]  # intact, minor, moderate, severe


class FuzzyResult(Message):
    grade: Grade
    memberships: ByGrade | None
    index: float | None


class MatterElementResult(Message):
    grade: Grade
    correlations: ByGrade | None


class NetworkResult(Message):
    grade: Grade
    index: float | None


class IndicatorReading(Message):
    indicator: str
    reading: float
    edges: tuple[float, float, float, float, float]
    grade: Grade  # by this reading alone
    weight: float  # its share among those present


class MemberGrading(Message):
    """An unknown member's numbers are None."""

    member: str
    grade: Grade  # the reported one
    fuzzy: FuzzyResult
    matter_element: MatterElementResult
    fnn: NetworkResult
    indicators: tuple[str, ...]  # those present
    disagree: bool  # some method's own grade is not the reported one
    readings: tuple[IndicatorReading, ...] = ()  # of the indicators present


def records(
    graded: Graded, members: Sequence[str], indicators: Sequence[str] = INDICATORS
) -> list[dict[str, Any]]:
    """Plain `MemberGrading`s without their readings: quick enough for a long table."""
    unknown = np.flatnonzero(graded.grade == UNKNOWN)

    def numbers(values: Floats) -> list[Any]:
        rows: list[Any] = (values.round(DECIMALS) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
        for row in unknown:
            rows[row] = None
        return rows

    fuzzy = zip(
        names(graded.fuzzy_grade), numbers(graded.memberships), numbers(graded.fuzzy_index), strict=True
    )
    matter = zip(names(graded.matter_element_grade), numbers(graded.correlations), strict=True)
    fnn = zip(names(graded.fnn_grade), numbers(graded.fnn_index), strict=True)
    flags = graded.present.tolist(), graded.disagree.tolist()
    return [
        {
            "member": member,
            "grade": grade,
            "fuzzy": {"grade": b[0], "memberships": b[1], "index": b[2]},
            "matter_element": {"grade": k[0], "correlations": k[1]},
            "fnn": {"grade": m[0], "index": m[1]},
            "indicators": list(compress(indicators, present)),
            "disagree": disagree,
        }
        for member, grade, b, k, m, present, disagree in zip(
            members, names(graded.grade), fuzzy, matter, fnn, *flags, strict=True
        )
    ]


def describe(
    graded: Graded, members: Sequence[str], indicators: Sequence[str] = INDICATORS
) -> list[MemberGrading]:
    """Everything about each member, with every reading against its table."""
    return [
        MemberGrading(
            **record,
            readings=tuple(
                IndicatorReading(
                    indicator=indicators[column],
                    reading=float(np.nan_to_num(graded.readings[row, column])),
                    edges=graded.edges[row, column].tolist(),
                    grade=GRADES[graded.own_grades[row, column]],
                    weight=graded.shares[row, column],
                )
                for column in np.flatnonzero(graded.present[row]).tolist()
            ),
        )
        for row, record in enumerate(records(graded, members, indicators))
    ]


def names(grades: Integers) -> list[Grade]:
    return [GRADES[grade] for grade in grades.tolist()]
