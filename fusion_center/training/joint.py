"""Letting the gateways vet each other's loading.

One gateway alone must ignore whatever some loading could do to its own sensors. But they all stand in the
same wind. So each may keep some of that in its scores, where the others' cancel it and the damage remains.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from shared.arrays import Floats
from shared.model.pattern import Pattern

OWN_SHARE = 0.05  # of its nuisance's variance: what each gateway still ignores by itself, should others fail


def jointly(patterns: Sequence[Pattern], drawn: Sequence[Floats], directions: Floats) -> list[Floats]:
    """Each gateway's weights (causes, features) on its deviation, which sum to the best test of each cause.

    `directions` are the causes in all gateways' deviations side by side, and `drawn` holds each gateway's log
    ratios under the same loadings. This is generalised least squares, by the Woodbury identity.
    """
    splits = np.cumsum([len(pattern.mean) for pattern in patterns])[:-1]

    def eased(deviations: Floats) -> Floats:
        own = zip(patterns, np.split(deviations, splits, axis=1), strict=True)
        return np.hstack([pattern.eased(each, OWN_SHARE * pattern.windows) for pattern, each in own])

    loadings = eased(np.hstack([pattern.whiten(own) for pattern, own in zip(patterns, drawn, strict=True)]))
    gram = (loadings @ loadings.T).astype(float) + len(loadings) / patterns[0].windows * np.eye(len(loadings))
    wanted = eased(directions)
    amounts = linalg.solve(gram, (loadings @ wanted.T).astype(float), assume_a="pos")
    return np.split(eased(wanted - amounts.T.astype(np.float32) @ loadings), splits, axis=1)
