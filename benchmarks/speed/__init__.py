"""Lamella beside its peers, on the same work in the same run."""

PARTS = (
    "features",
    "gateway",
    "hub",
    "fleet",
    "grading",
    "simulator",
    "modes",
    "subspace",
    "reading",
    "pages",
    "commands",
    "large_frame",
    "importing",
)
