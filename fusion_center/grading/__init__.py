"""How badly a member is damaged: the paper's decision-level fusion, as pure functions on arrays."""

from fusion_center.grading.fusion import Graded, grade, grade_by
from fusion_center.grading.learning import example_network, train
from fusion_center.grading.matrix import Information, information
from fusion_center.grading.network import Network
from fusion_center.grading.tables import (
    GRADES,
    INDICATORS,
    PAPER_EDGES,
    PAPER_WEIGHTS,
    damage_index,
    scale,
)
from fusion_center.grading.view import MemberGrading, describe
from fusion_center.grading.weights import Group, ahp

__all__ = [
    "GRADES",
    "INDICATORS",
    "PAPER_EDGES",
    "PAPER_WEIGHTS",
    "Graded",
    "Group",
    "Information",
    "MemberGrading",
    "Network",
    "ahp",
    "damage_index",
    "describe",
    "example_network",
    "grade",
    "grade_by",
    "information",
    "scale",
    "train",
]
