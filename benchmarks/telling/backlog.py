"""A week's backlog with one damaged hour in its middle: real gateways, a real broker, the real diagnosis."""

import math
import tempfile
import time
from pathlib import Path

from benchmarks.figure import Figure, at_most
from benchmarks.hub_rig import MEMBER, SEED, decisions
from benchmarks.rig import rig, wait_for
from edge_node.delivery.outbox import Outbox
from fusion_center.store import Alert, Store
from lamella.workflows.trials import commissioned_example
from shared.model.bundle import Bundle
from shared.units import DAY_S
from simulator.scenario import HEALTHY, Scenario

DAYS, HOUR_S = 7, 3600


def measure(bundle: Bundle | None = None) -> list[Figure]:
    bundle = bundle or commissioned_example("field", SEED)
    name, window_s = bundle.manifest.name, bundle.manifest.sampling.window_s
    count = math.ceil(DAYS * DAY_S / window_s)
    hour = range(count // 2, count // 2 + round(HOUR_S / window_s))
    made = [decisions(bundle, each) for each in (HEALTHY, Scenario(damage={MEMBER: 0.5}))]
    with tempfile.TemporaryDirectory() as scratch, rig(Path(scratch, "rig"), bundle) as system:
        start_s = time.time() - count * window_s
        for gateway in bundle.manifest.gateways:
            outbox = Outbox(system.folder / "state" / name / gateway / "outbox", 2 * count)
            for number in range(count):
                own, began_s = made[number in hour][gateway], start_s + number * window_s
                outbox.add(
                    own[number % len(own)].model_copy(update={"time_s": began_s}), time.time() - began_s
                )
        system.proxy.cut()
        gateways = [system.gateway(each, system.live_source(each)) for each in bundle.manifest.gateways]
        system.start_hub()
        for child in gateways:
            child.start()
        wait_for(lambda: all("no link" in child.output() for child in gateways), 120, *gateways)
        system.proxy.mend()
        back_s, onset_s = time.time(), start_s + hour.start * window_s
        with Store(system.folder / "hub.db") as store:

            def is_done() -> bool:
                with store.read() as db:
                    late_s = db.structures.bookmark(name).late_since_s
                    return late_s is None and db.decisions.count() >= count * len(gateways)

            wait_for(is_done, 600, system.hub)
            done_s = time.time()
            with store.read() as db:
                alerts = [alert for alert in db.alerts.page(name) if alert.kind == "damage"]
                steps = {alert.id: db.alerts.events(alert.id) for alert in alerts}
    right: list[Alert] = [a for a in alerts if MEMBER in a.subjects and abs(a.since_s - onset_s) < HOUR_S]
    told_s = max((step.time_s for alert in right for step in steps[alert.id]), default=math.inf)
    late_s = min((abs(alert.since_s - onset_s) for alert in right), default=math.inf)
    return [
        at_most("a week's backlog: from the link's return to the alert's last step, s", told_s - back_s, 60),
        at_most("a week's backlog: from the damage's start to the alert's, minutes", late_s / 60, 60),
        at_most("a week's backlog: other damage alerts", len(alerts) - len(right), 0),
        Figure("a week's backlog: from the link's return until every window is judged, s", done_s - back_s),
    ]
