"""Looking for a part that has broken through.

The last of a part's stiffness changes the vibration in another way than the first, for which its SVM is made.
So a break makes the windows look merely strange, and it takes all the scores together to recognise it.
"""

import numpy as np

from fusion_center.diagnosis.atlas import Templates
from fusion_center.diagnosis.history import Evidence
from fusion_center.diagnosis.sequential import HOUR, SPANS_S, Test

LEAST_MATCH = 0.3  # the share of a break's signature that a window must show; strange loadings show less


def may_be_broken(evidence: Evidence) -> bool:
    """A single strange window in the hour is a blow or a gust."""
    return int(np.count_nonzero(evidence.strange[:, : evidence.windows(SPANS_S[HOUR])].any(axis=0))) > 1


def with_breaks(test: Test, templates: Templates) -> Test:
    """The same test of each cause at its greatest size in the strange windows, if that says more."""
    residuals, evidence = test.residuals, test.evidence
    if not may_be_broken(evidence):
        return test
    sizes = np.linalg.norm(templates.breaks, axis=1).clip(1e-6)
    products = evidence.scores @ templates.atlas.basis @ templates.breaks
    heard = (evidence.weights > 0).astype(np.float32)
    large = np.einsum("ga,gac->ac", heard, products) > LEAST_MATCH * heard.T @ sizes**2
    usual = np.sqrt(residuals.noise / test.lengths[HOUR] + residuals.lasting, dtype=np.float32)
    broken = large & evidence.strange[..., None].any(axis=0)
    scores = np.where(broken, products * (usual / sizes)[:, None], evidence.scores)
    return max(test, Test(residuals, evidence, scores), key=lambda each: each.strongest)
