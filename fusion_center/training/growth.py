"""Extends a baseline to new temperatures and loadings, from decisions in which nothing was found.

The pattern, the frame and the SVMs are never touched, so a loss is always measured from the first day.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.store import Stored
from fusion_center.training.loadings import new_loadings
from fusion_center.training.temperatures import new_temperatures
from shared.model.bundle import SEASONS, Bundle, npz
from shared.model.record import Growth, SlowLoss

LOSS_STEP = 0.02  # a slow loss that has changed by less is not worth a revision


def grow(
    bundle: Bundle,
    decisions: Sequence[Stored],
    by: Literal["hub", "user"],
    notes: Sequence[str] = (),
    despite_damage: str | None = None,
    *,
    temperatures: bool = True,
    loadings: bool = True,
) -> Bundle:
    """A new revision of the same version, or the bundle itself if these decisions show no new conditions."""
    knowledge, record = Knowledge.of(bundle), bundle.manifest.commissioning
    own = [each for each in decisions if each.decision.model == bundle.version and each.decision.shifts]
    if not knowledge.residuals or not record or not own:
        return bundle
    files, added = {}, []
    changes: dict[str, object] = {"notes": (*record.notes, *notes)}
    if temperatures and (found := new_temperatures(knowledge, knowledge.residuals, own, by)):
        files[SEASONS], changes["temperatures_c"] = npz(vars(found.seasons)), found.range_c
        added.append(found.words)
    # Damage that comes and goes in these windows would pass for a loading.
    if loadings and knowledge.residuals.locates and not despite_damage:
        counts = {}
        for gateway in bundle.manifest.gateways:
            if new := new_loadings(bundle, gateway, own, trusted=by == "user"):
                number = len(bundle.manifest.loadings(gateway)) + 1
                files[f"gateways/{gateway}/loadings-{number:03d}.npz"] = new.to_bytes()
                counts[gateway] = len(new.limits)
        changes["loadings"] = record.loadings + sum(counts.values())
        added += [_in_words(counts)] if counts else []
    if not files:
        return bundle
    times_s = [each.time_s for each in own]
    changes["despite_damage"] = despite_damage or record.despite_damage
    changes["growth"] = Growth(
        by=by,
        parent=bundle.manifest.revision,
        since_s=min(times_s),
        until_s=max(times_s),
        added=", and ".join(added),
    )
    return bundle.grown(files, record.model_copy(update=changes))


def remember(bundle: Bundle, slow: SlowLoss | None, now_s: float) -> Bundle:
    """A new revision that records this slow loss, or that there is none any more, if that is news."""
    if not (record := bundle.manifest.commissioning) or not _is_news(record.slow_loss, slow):
        return bundle
    added = "the record that the slow loss has gone"
    if slow:
        added = f"the record of a slow loss of {slow.finding.loss:.0%} in {slow.finding.member}"
    growth = Growth(
        by="hub", parent=bundle.manifest.revision, since_s=now_s, until_s=now_s, added=added, learns=False
    )
    return bundle.grown({}, record.model_copy(update={"slow_loss": slow, "growth": growth}))


def _is_news(known: SlowLoss | None, slow: SlowLoss | None) -> bool:
    if not known or not slow:
        return known is not slow
    old, new = known.finding, slow.finding
    return old.member != new.member or abs(old.loss - new.loss) >= LOSS_STEP


def _in_words(counts: Mapping[str, int]) -> str:
    total = sum(counts.values())
    return f"{total} new pattern{'s' * (total > 1)} of loading, at {', '.join(counts)}"
