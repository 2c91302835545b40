"""Which members a layout of sensors can see, and which it cannot tell apart."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from fusion_center.diagnosis.detection import SURE_TO_SEE
from fusion_center.diagnosis.history import MEMORY
from fusion_center.training.calibration import FITTED_TERMS
from fusion_center.training.frame import WORKERS
from fusion_center.training.signatures import Signatures
from shared.arrays import Floats, Integers
from shared.frame.outcome import FrameModel
from shared.model.pattern import Pattern
from shared.progress import Progress, quiet
from shared.site import Member, Site

LOSS = 0.5
HOUR_S = 3600.0
BASELINE_WINDOWS = 422  # of a usual commissioning, whose own error never averages out
SURE_APART = 4.0  # standard deviations
MODEL_ERROR = 0.15  # the share of a signature by which the real structure's may differ from the model's


@dataclass(frozen=True)
class Sight:
    """How one member's loss of LOSS would show. Sizes are in standard deviations of one window's noise."""

    member: str
    strength: float
    margin: float  # what is left of it once the most similar member has explained all that it can
    seen: bool  # within an hour
    mistaken_for: str | None  # that most similar member, if an hour cannot tell the two apart


def survey(
    site: Site, model: FrameModel, patterns: Sequence[Pattern], progress: Progress = quiet
) -> list[Sight]:
    """Every watched member. `patterns` are the gateways' healthy ones."""
    signatures = Signatures(model, patterns)

    def signature(member: Member) -> Floats:
        shown = [seen.usable for seen in signatures.of(model.weakened(member.name, [LOSS]))]
        sees = [not gateway.sees or member.region in gateway.sees for gateway in site.gateways]
        return np.concatenate([each[0].mean(axis=0) * on for each, on in zip(shown, sees, strict=True)])

    rows = []
    with ThreadPoolExecutor(WORKERS) as pool:
        for row in pool.map(signature, site.watched):
            rows.append(row)
            progress("Weakening each member", len(rows) / len(site.watched))
    matrix = np.array(rows, np.float32)
    return sights([member.name for member in site.watched], matrix @ matrix.T, site.sampling.window_s)


def sights(members: Sequence[str], gram: Floats, window_s: float) -> list[Sight]:
    """`gram` holds the products of the members' signatures."""
    windows = min(math.ceil(HOUR_S / window_s), MEMORY)
    noise = math.sqrt(1 / windows + FITTED_TERMS / BASELINE_WINDOWS)
    strengths, (lefts, rivals) = np.sqrt(gram.diagonal()), margins(gram)
    seen = strengths > SURE_TO_SEE * noise
    alike = seen & (lefts < np.maximum(SURE_APART * noise, MODEL_ERROR * strengths))
    return [
        Sight(
            name,
            float(strengths[i]),
            float(lefts[i]),
            bool(seen[i]),
            members[rivals[i]] if alike[i] else None,
        )
        for i, name in enumerate(members)
    ]


def margins(gram: Floats) -> tuple[Floats, Integers]:
    """Each signature's distance from the nearest multiple of another, and which other that is.

    The other member's loss is unknown, so it is free to scale its signature, though not to reverse it.
    """
    squares = gram.diagonal()
    explained = gram.clip(0) ** 2 / squares.clip(1e-12)
    np.fill_diagonal(explained, 0)
    return np.sqrt((squares - explained.max(axis=1)).clip(0)), explained.argmax(axis=1)
