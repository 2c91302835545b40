"""Commands to gateways. One may be lost, so it is repeated, ever more rarely, until it is seen obeyed."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping

from fusion_center.intake.sorting import Outgoing
from fusion_center.monitoring.structure import MonitoredStructure
from fusion_center.store import Session
from fusion_center.store.gateways import Track
from shared.errors import InputError
from shared.protocol import topics
from shared.protocol.messages import HEARTBEAT_S, Command, encode

log = logging.getLogger(__name__)

FIRST_WAIT_S = 5.0
FIRST_BUNDLE_WAIT_S = 60.0  # megabytes, perhaps on a slow and metered link
MOST_DOUBLINGS = 6
BUNDLES_AT_ONCE = 4

Order = tuple[str, object]  # a field of Command, and its value; for a bundle, its edition
_STATUS: Order = ("commissioning", None)  # an empty command, which is answered with a status


def command(structure: str, gateway: str, order: Command) -> Outgoing:
    return Outgoing(topics.down(structure, gateway, "command"), encode(order))


class Commander:
    def __init__(self) -> None:
        self.doubtful: set[str] = set()  # structures whose gateways may differ from what is asked of them
        self._commissioning: set[str] = set()
        self._sent: dict[tuple[str, str], dict[Order, tuple[int, float]]] = {}  # how often, and when next

    def commands(
        self, db: Session, structures: Mapping[str, MonitoredStructure], steady_s: float
    ) -> Iterator[Outgoing]:
        before, self._commissioning = self._commissioning, db.structures.commissioning()
        windows: dict[tuple[str, str], list[Order]] = defaultdict(list)
        for request in db.windows.unanswered():
            windows[request.structure, request.gateway].append(("send_window", request.time_s))
        names = self.doubtful | (before ^ self._commissioning) | {structure for structure, _ in windows}
        self.doubtful, bundles = set(), 0
        for monitored in (structures[name] for name in sorted(names) if name in structures):
            for track in monitored.tracks.values():
                key = monitored.name, track.name
                if track.heard_s is None or abs(db.now_s - track.heard_s) > 3 * HEARTBEAT_S:
                    self._sent.pop(key, None)
                    continue
                earlier = self._sent.pop(key, {})
                for order in (*self._unmet(monitored, track, db.now_s), *windows.get(key, ())):
                    self.doubtful.add(monitored.name)
                    is_bundle = order[0] == "bundle"
                    times, due_s = earlier.get(order, (0, steady_s))
                    if due_s <= steady_s and not (is_bundle and bundles == BUNDLES_AT_ONCE):
                        bundles += is_bundle
                        wait_s = FIRST_BUNDLE_WAIT_S if is_bundle else FIRST_WAIT_S
                        times, due_s = times + 1, steady_s + wait_s * 2 ** min(times, MOST_DOUBLINGS)
                        yield from self._say(monitored, track, order)
                    self._sent.setdefault(key, {})[order] = times, due_s

    def _unmet(self, monitored: MonitoredStructure, track: Track, now_s: float) -> Iterator[Order]:
        status, version, wanted = (
            track.status,
            monitored.bundle.edition(track.name),
            monitored.name in self._commissioning,
        )
        if status is None or monitored.timeline.is_overdue(track, now_s):
            yield _STATUS
        if status and status.commissioning != wanted:
            yield "commissioning", wanted
        if status:
            behind = version not in (status.edition or status.model, status.refused_model)
        else:  # its decisions name the version alone
            behind = track.model not in (None, monitored.bundle.version)
        if behind:
            yield "bundle", version

    def _say(self, monitored: MonitoredStructure, track: Track, order: Order) -> Iterator[Outgoing]:
        try:
            fields = dict([order])
            if order[0] == "bundle":
                fields = {"bundle": monitored.bundle.pack(track.name), "model": order[1]}
                log.info("sending model %s to %s/%s", order[1], monitored.name, track.name)
            yield command(monitored.name, track.name, Command.model_validate(fields))
        except (InputError, OSError) as error:
            log.warning("cannot roll out %s: %s", monitored.name, error)
