"""The hub extends each baseline as the seasons come. It runs beside the judging, which never waits for it."""

import logging
import math
import threading
from collections.abc import Callable, Sequence

from fusion_center.diagnosis.knowledge import Knowledge
from fusion_center.diagnosis.slow import SPAN_S, slow_loss
from fusion_center.store import Session, Store, Stored, StoreError
from fusion_center.training.growth import grow, remember
from fusion_center.training.loadings import WEEK_S
from fusion_center.training.temperatures import BATCH_S
from shared.model.bundle import Bundle
from shared.model.record import Growth
from shared.units import DAY_S

log = logging.getLogger(__name__)

DELAY_S = 2 * DAY_S  # nothing may have been found for this long before and after the windows that are used
LEAST_BATCH_S = DAY_S / 2
LOADINGS_S = 8 * WEEK_S  # of hours, from which loadings are learned
ROLLOUT_S = 2 * WEEK_S  # at least, between growths that send the gateways a model
ROUND_S, REST_S = 20.0, 0.2  # between rounds of all structures, and after each look
STEP_S = 1800.0  # one window in so long is used
RECALL_S = 90 * DAY_S  # for this long, a growth is taken back if the history of its time turns out otherwise

Chore = Callable[[Session, Bundle, float], Bundle]  # given the structure's newest time


def keep_growing(store: Store, bundles: Callable[[], Sequence[Bundle]], done: threading.Event) -> None:
    looked_s: dict[str, dict[Chore, float]] = {}
    revisions: dict[str, int] = {}
    while not done.wait(ROUND_S):
        for bundle in bundles():
            name = bundle.manifest.name
            if revisions.get(name) != bundle.manifest.revision:  # an earlier one may lack a slow loss
                revisions[name], looked_s[name] = bundle.manifest.revision, {}
            try:
                with store.read() as db:
                    newest_s = (db.assessments.extent(name) or (0, 0))[1]
                    due = [
                        chore
                        for chore, every_s in CHORES.items()
                        if abs(newest_s - looked_s[name].get(chore, 0)) >= every_s
                    ]
                    if not due:
                        continue
                    looked_s[name] |= dict.fromkeys(due, newest_s)
                    tend(db, Bundle.unchecked(bundle.path), due)
            except StoreError:  # of which the hub tells
                break
            except Exception as error:  # one structure's trouble must not stop the others
                log.warning("%s: the baseline cannot grow: %s", name, error)
            if done.wait(REST_S):
                return


def tend(db: Session, bundle: Bundle, chores: Sequence[Chore] = ()) -> Bundle:
    """Does these chores, or else all. Returns the current revision."""
    name = bundle.manifest.name
    if not bundle.judges or not (extent := db.assessments.extent(name)):
        return bundle
    for chore in chores or CHORES:
        before, bundle = bundle, chore(db, bundle, extent[1])
        if bundle.manifest.revision > before.manifest.revision and (growth := bundle.manifest.growth):
            log.info("%s: revision %d adds %s", name, bundle.manifest.revision, growth.added)
    return bundle


def _take_back(db: Session, bundle: Bundle, newest_s: float) -> Bundle:
    """Growth that has come into doubt, with all that followed it."""
    name, growths = bundle.manifest.name, (each.growth for each in bundle.lineage())
    if not (spoilt := [each for each in growths if each and _is_spoilt(db, name, each, newest_s)]):
        return bundle
    log.warning("%s: a change is traced to before the baseline grew, so that growth is taken back", name)
    earlier = Bundle.open(bundle.path, spoilt[-1].parent).make_current()
    record = bundle.manifest.commissioning
    return remember(earlier, record.slow_loss if record else None, newest_s)


def _watch_for_slow_loss(db: Session, bundle: Bundle, newest_s: float) -> Bundle:
    if not _locates(bundle):
        return bundle
    decisions = spaced(db, bundle, newest_s - SPAN_S, newest_s, 2 * STEP_S)
    return remember(bundle, slow_loss(bundle, decisions), newest_s)


def _add_temperatures(db: Session, bundle: Bundle, newest_s: float) -> Bundle:
    since_s, until_s = _sound_period(db, bundle, newest_s, BATCH_S)
    if until_s - since_s < LEAST_BATCH_S:
        return bundle
    return grow(bundle, spaced(db, bundle, since_s, until_s), "hub", loadings=False)


def _add_loadings(db: Session, bundle: Bundle, newest_s: float) -> Bundle:
    since_s, until_s = _sound_period(db, bundle, newest_s, LOADINGS_S)
    rolled_out = (e.growth for e in bundle.lineage() if any("loadings" in name for name in e.own))
    if any(each and abs(until_s - each.until_s) < ROLLOUT_S for each in rolled_out) or not _locates(bundle):
        return bundle
    hours = db.decisions.hours(bundle.manifest.name, bundle.manifest.gateways, since_s, until_s)
    return grow(bundle, hours, "hub", temperatures=False)


# In this order, and so often by the structure's own time, which runs fast in a replay.
CHORES: dict[Chore, float] = {
    _take_back: DAY_S / 4,
    _watch_for_slow_loss: DAY_S,
    _add_temperatures: DAY_S / 4,
    _add_loadings: WEEK_S / 2,
}


def _locates(bundle: Bundle) -> bool:
    residuals = Knowledge.of(bundle).residuals
    return bool(residuals and residuals.locates)


def _sound_period(db: Session, bundle: Bundle, newest_s: float, longest_s: float) -> tuple[float, float]:
    """That whose windows may be learned from. It ends before it begins if there is none."""
    name, held = bundle.manifest.name, {each.revision for each in bundle.lineage()}
    # Windows whose growth was undone, by the hub or by a user, are not used again.
    undone = (each.growth for number, each in bundle.growths().items() if number not in held)
    undone_s = [each.until_s + DELAY_S for each in undone if each and each.learns and each.until_s < newest_s]
    until_s = newest_s - DELAY_S
    since_s = max(until_s - longest_s, (db.assessments.extent(name) or (0, 0))[0], *undone_s)
    if (record := bundle.manifest.commissioning) and record.slow_loss:
        return math.inf, until_s
    return max(since_s, db.assessments.last_change_s(name, since_s - DELAY_S, math.inf) + DELAY_S), until_s


def spaced(
    db: Session, bundle: Bundle, since_s: float, until_s: float, step_s: float = STEP_S
) -> list[Stored]:
    """Each gateway's decisions, one in every `step_s`."""
    points = max(round((until_s - since_s) / step_s), 100)
    return [
        Stored(gateway, each.time_s, each.decision)
        for gateway in bundle.manifest.gateways
        for each in db.decisions.trend(bundle.manifest.name, gateway, since_s, until_s, points)
    ]


def _is_spoilt(db: Session, structure: str, growth: Growth, newest_s: float) -> bool:
    """Late evidence may show a change where the hub had seen none."""
    if growth.by != "hub" or not growth.learns or not 0 < newest_s - growth.until_s < RECALL_S:
        return False
    return db.assessments.last_change_s(structure, growth.since_s, growth.until_s + DELAY_S / 2) > -math.inf
