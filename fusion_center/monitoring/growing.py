"""The hub extends each baseline as the seasons come. It runs beside the judging, which never waits for it."""

import logging
import math
import threading
from collections.abc import Callable, Sequence

from fusion_center.store import Session, Store, Stored, StoreError
from fusion_center.training.growth import BATCH_S, grow
from shared.model.bundle import Bundle, Growth
from shared.units import DAY_S

log = logging.getLogger(__name__)

DELAY_S = 2 * DAY_S  # nothing may have been found for this long before and after the windows that are used
LEAST_BATCH_S = DAY_S / 2
LOOK_S = DAY_S / 4  # between looks at one structure, by its own time, which runs fast in a replay
ROUND_S, REST_S = 20.0, 0.2  # between rounds of all structures, and after each look
STEP_S = 1800.0  # one window in so long is used
RECALL_S = 90 * DAY_S  # for this long, a growth is taken back if the history of its time turns out otherwise


def keep_growing(store: Store, bundles: Callable[[], Sequence[Bundle]], done: threading.Event) -> None:
    looked_s: dict[str, float] = {}
    while not done.wait(ROUND_S):
        for bundle in bundles():
            name = bundle.manifest.name
            try:
                with store.read() as db:
                    newest_s = (db.assessments.extent(name) or (0, 0))[1]
                    if abs(newest_s - looked_s.get(name, 0)) < LOOK_S:
                        continue
                    looked_s[name] = newest_s
                    tend(db, Bundle.open(bundle.path))
            except StoreError:  # of which the hub tells
                break
            except Exception as error:  # one structure's trouble must not stop the others
                log.warning("%s: the baseline cannot grow: %s", name, error)
            if done.wait(REST_S):
                return


def tend(db: Session, bundle: Bundle) -> Bundle:
    """Takes back growth that has come into doubt, or adds what is due. Returns the current revision."""
    name = bundle.manifest.name
    if not bundle.judges or not (extent := db.assessments.extent(name)):
        return bundle
    newest_s = extent[1]
    own = (each for each in bundle.revisions() if Bundle(bundle.path, each).version == bundle.version)
    growths = {
        each.revision: each.commissioning.growth for each in own if each.borrows and each.commissioning
    }
    lineage, revision = [], bundle.manifest.revision
    while growth := growths.pop(revision, None):
        lineage.append(growth)
        revision = growth.parent
    if spoilt := [each for each in lineage if _is_spoilt(db, name, each, newest_s)]:
        log.warning("%s: a change is traced to before the baseline grew, so that growth is taken back", name)
        return Bundle.open(bundle.path, spoilt[-1].parent).make_current()

    # Windows whose growth was undone, by the hub or by a user, are not used again.
    undone_s = [
        g.until_s for number, g in growths.items() if g and number > revision and g.until_s < newest_s
    ]
    until_s = newest_s - DELAY_S
    since_s = max(until_s - BATCH_S, extent[0], *(each + DELAY_S for each in undone_s))
    since_s = max(since_s, db.assessments.last_change_s(name, since_s - DELAY_S, math.inf) + DELAY_S)
    if until_s - since_s < LEAST_BATCH_S:
        return bundle
    decisions = spaced(db, bundle, since_s, until_s)
    if Bundle.open(bundle.path).manifest != bundle.manifest:  # commissioned again meanwhile
        return bundle
    grown = grow(bundle, decisions, "hub")
    if grown is not bundle and (record := grown.manifest.commissioning) and record.growth:
        log.info("%s: revision %d adds %s", name, grown.manifest.revision, record.growth.added)
    return grown


def spaced(db: Session, bundle: Bundle, since_s: float, until_s: float) -> list[Stored]:
    """Each gateway's decisions, one in every STEP_S."""
    points = max(round((until_s - since_s) / STEP_S), 100)
    return [
        Stored(gateway, each.time_s, each.decision)
        for gateway in bundle.manifest.gateways
        for each in db.decisions.trend(bundle.manifest.name, gateway, since_s, until_s, points)
    ]


def _is_spoilt(db: Session, structure: str, growth: Growth, newest_s: float) -> bool:
    """Late evidence may show a change where the hub had seen none."""
    if growth.by != "hub" or not 0 < newest_s - growth.until_s < RECALL_S:
        return False
    return db.assessments.last_change_s(structure, growth.since_s, growth.until_s + DELAY_S / 2) > -math.inf
