"""Which members a layout of sensors can see, and which it cannot tell apart."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from fusion_center.diagnosis.chances import LEAST_ERROR
from fusion_center.diagnosis.sequential import alarm_level
from fusion_center.training.baseline import given_pattern
from fusion_center.training.calibration import lasting_windows
from fusion_center.training.frame import WORKERS
from fusion_center.training.observed import Observed
from fusion_center.training.physics.changes import Changes
from fusion_center.training.physics.fitting import fit_frame
from fusion_center.training.physics.gateways import Gateways
from fusion_center.training.physics.weather import Weather
from shared.arrays import Floats, Integers
from shared.progress import Progress, quiet
from shared.site import Member, Site

LOSS = 0.5
STATES, MIXTURES = 6, 80  # of the drawn weather
NOISE_TOGETHER = 2.0  # the gateways feel the same gusts, so their noise adds up to this many times more
AS_BUILT = 0.3  # the share of its predicted strength that nine members in ten show, as they were built
SURE_APART = 4.0  # standard deviations
MODEL_ERROR = 2 * LEAST_ERROR  # signatures nearer than this share of their size divide the probability


@dataclass(frozen=True)
class Sight:
    """How one member's loss of LOSS would show. Sizes are in standard deviations of an hour's scores."""

    member: str
    strength: float
    margin: float  # what is left of it once the most similar member has explained all that it can
    seen: bool  # within an hour
    mistaken_for: str | None  # that most similar member, if an hour cannot tell the two apart


def survey(site: Site, observed: Sequence[Observed], progress: Progress = quiet) -> list[Sight]:
    """Every watched member, given each gateway's windows of the structure as drawn, in real weather."""
    fit, run = (
        fit_frame(site, [each.mean_covariances() for each in observed], as_drawn=True),
        lasting_windows(site),
    )
    progress("Trying other winds and loads", 0)
    gateways = Gateways(fit, observed[0].floor)
    weather, changes = Weather(fit, gateways), Changes(fit)
    given = zip(site.gateways, observed, weather.draw(STATES, MIXTURES, varied=False), strict=True)
    patterns = [given_pattern(site, gateway.name, own, drawn, run)[0] for gateway, own, drawn in given]

    def whitened(ratios: Sequence[Floats], member: Member | None = None) -> Floats:
        sees = [not (member and gateway.sees) or member.region in gateway.sees for gateway in site.gateways]
        return np.hstack([p.whiten(own) * on for p, own, on in zip(patterns, ratios, sees, strict=True)])

    def signature(member: Member) -> Floats:
        return whitened(
            gateways.ratios(changes.weakened(fit.dynamics.frame.part_index[member.name], [LOSS])), member
        )

    rows = []
    with ThreadPoolExecutor(WORKERS) as pool:
        for row in pool.map(signature, site.watched):
            rows.append(row[0])
            progress("Weakening each member", len(rows) / len(site.watched))
    matrix = np.array(rows, np.float32)
    gram, loadings = matrix @ matrix.T, whitened(weather.draw(2, MIXTURES, varied=False)) @ matrix.T
    energies = gram.diagonal().clip(1e-12)
    errors = np.sqrt(NOISE_TOGETHER / run + np.mean(loadings**2, axis=0) / energies)
    alarm = alarm_level(len(site.part_names), site.sampling.window_s)
    return sights([member.name for member in site.watched], gram / np.outer(errors, errors), alarm)


def sights(members: Sequence[str], gram: Floats, alarm: float) -> list[Sight]:
    """`gram` holds the products of the members' signatures, and `alarm` is the size at which one shows."""
    strengths, (lefts, rivals) = np.sqrt(gram.diagonal()), margins(gram)
    seen = AS_BUILT * strengths > alarm
    alike = seen & (lefts < np.maximum(SURE_APART, MODEL_ERROR * strengths))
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
