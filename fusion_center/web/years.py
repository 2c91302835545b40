"""A structure's years side by side: what its baseline covers, its frequencies, and its members' trends."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from fusion_center.diagnosis.drift import Drift, drifts
from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.store import Session, Stored, StructureState
from fusion_center.store.periods import Period
from fusion_center.web import charts, lookup, year_charts
from fusion_center.web.formatting import DATED_S, LAST_S
from fusion_center.web.unpacking import band_db
from shared.errors import InputError
from shared.model.bundle import Bundle, Manifest
from shared.protocol.decision import Decision
from shared.units import DAY_S

POINTS = 601  # windows of each gateway; a prime, so that they fall at all hours of the day
CHARTED = 4  # members; the table has them all


@dataclass(frozen=True)
class YearsView:
    covered: Manifest | None = None  # the baseline in use
    frost: str | None = None  # what it knows of frost, in words
    growths: Sequence[Manifest] = ()
    held: Collection[int] = ()  # the revisions of those that have not been undone
    drifts: Sequence[Drift] = ()  # the fastest losses first
    figures: Sequence[tuple[str, charts.Figure]] = ()


def years_of(db: Session, state: StructureState, until_s: float = np.inf) -> YearsView:
    """Of all its history up to a time."""
    with suppress(InputError, OSError):  # the model's files are damaged, of which the hub tells
        if (bundle := lookup.bundle_of(state)) and bundle.judges:
            whole = lookup.recent(db, state)
            return _view(
                db, bundle, Period(whole.since_s, max(min(whole.until_s, until_s), whole.since_s + 1))
            )
    return YearsView()


def _view(db: Session, bundle: Bundle, period: Period) -> YearsView:
    manifest, knowledge = bundle.manifest, Knowledge.of(bundle)
    seen = [
        Stored(gateway, each.time_s, each.decision)
        for gateway in manifest.gateways
        for each in db.decisions.trend(manifest.name, gateway, *period, POINTS)
    ]
    own = [each for each in seen if each.decision.model == bundle.version]
    found = drifts(knowledge, own)
    range_c = manifest.commissioning.temperatures_c if manifest.commissioning else None
    figures = {
        "Temperatures and loadings": _conditions([each.decision for each in own], range_c),
        "Frequency against temperature, by year": _by_year(seen),
        "The members that have lost most, by their trends": year_charts.losses(found[:CHARTED], period),
    }
    frost = None
    if (seasons := knowledge.seasons) and range_c:
        rise = f"{seasons.frosts[:, 0].mean():+z.1%}"
        frost = f"frost moves the frequencies by {rise}, " + (
            "as measured" if seasons.frost_known else "as assumed until a frost and a thaw have been seen"
        )
    shown = [(name, each) for name, each in figures.items() if each]
    held = {each.revision for each in bundle.lineage()}
    return YearsView(manifest, frost, list(bundle.growths().values()), held, found, shown)


def _conditions(decisions: Sequence[Decision], range_c: tuple[float, float] | None) -> charts.Figure | None:
    points = [
        (each.temperature_c, round(float(np.median(levels)), 1))
        for each in decisions
        if each.temperature_c is not None and (levels := [db for db in band_db(each) if db is not None])
    ]
    return (
        year_charts.conditions(points[:: len(points) // POINTS + 1], range_c) if points and range_c else None
    )


def _by_year(seen: Sequence[Stored]) -> charts.Figure | None:
    """Of the mode that is found most often. A new baseline may number the modes anew."""
    found: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    for gateway, _, decision in seen:
        for mode, hz in enumerate(decision.frequencies_hz):
            found[gateway, decision.model, mode] += [hz] if hz and decision.temperature_c is not None else []
    if not any(found.values()):
        return None
    chosen = max(found, key=lambda key: len(found[key]))
    usual_hz, years = float(np.median(found[chosen])), defaultdict(list)
    for gateway, time_s, decision in seen:
        near = [hz for hz in decision.frequencies_hz if hz and abs(hz / usual_hz - 1) < 0.1]
        if gateway == chosen[0] and near and decision.temperature_c is not None:
            hz = min(near, key=lambda hz: abs(hz - usual_hz))
            hz = decision.frequencies_hz[chosen[2]] if decision.model == chosen[1] else hz
            years[_year(time_s)].append((decision.temperature_c, hz))
    return year_charts.by_year(years)


def _year(time_s: float) -> str:
    if DATED_S <= time_s < LAST_S:
        return str(datetime.fromtimestamp(time_s, UTC).year)
    return f"year {int(time_s // (365.25 * DAY_S)) + 1}"
