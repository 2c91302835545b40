"""A monitor whose answers are known and cost nothing, and a hub whose clocks are turned by hand."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median_low
from unittest.mock import patch

from fusion_center.intake.inbox import Letter
from fusion_center.intake.sorting import Outgoing
from fusion_center.monitoring.fleet import Fleet
from fusion_center.store import Store
from shared.model.bundle import Bundle
from shared.model.record import Commissioning
from shared.protocol import topics
from shared.protocol.decision import Decision
from shared.protocol.messages import Delivery, encode
from shared.protocol.verdict import Assessment, Finding, Grade
from shared.site import Gateway, Sampling, Site

WINDOW_S = Sampling().window_s
MEMBERS = {"g1": "11", "g2": "22", "g3": "33", "g4": "44"}  # each gateway watches one
TARGET = "operator"


def grade_of(loss: float) -> Grade:
    return "severe" if loss >= 0.6 else "moderate" if loss >= 0.3 else "minor"


class StandIn:
    """A member's loss is the median of what its gateway said in the last three windows, so order matters."""

    MEMORY = 16

    def __init__(self, _: Bundle) -> None:
        self._said: dict[str, list[tuple[float, float]]] = {gateway: [] for gateway in MEMBERS}

    def add(self, gateway: str, decision: Decision, time_s: float) -> None:
        self._said[gateway] = [*self._said[gateway][-2:], (time_s, decision.gauges["loss"])]

    def assess(self, silent: Collection[str] = ()) -> Assessment:
        findings, unknown = [], []
        for gateway, said in self._said.items():
            recent = [loss for time_s, loss in said if time_s > said[-1][0] - 2.5 * WINDOW_S]
            if gateway in silent or not recent:
                unknown.append(MEMBERS[gateway])
            elif loss := median_low(recent):
                findings.append(
                    Finding(member=MEMBERS[gateway], loss=loss, confidence=0.9, grade=grade_of(loss))
                )
        return Assessment(
            time_s=max((said[-1][0] for said in self._said.values() if said), default=0),
            state="damaged" if findings else "unknown" if unknown else "intact",
            findings=tuple(findings),
            unknown=tuple(unknown),
        )


class HandHub:
    """The real fleet and store, without the broker."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        self.now_s = 1.8e9
        self.store = Store(folder / "hub.db", create=True, clock=lambda: self.now_s)
        site = Site(name="any", gateways=tuple(Gateway(name=name) for name in MEMBERS))
        bundle = Bundle.write(folder / "model", site, "baseline", {}, Commissioning(windows=1))
        self.version = bundle.version
        self._bundles = {
            n: Bundle(bundle.path, bundle.manifest.model_copy(update={"name": n})) for n in names
        }
        self.restart()

    def restart(self) -> None:
        self.fleet = Fleet("hub", [TARGET])

    def turn(self, letters: Sequence[Letter] = (), after_s: float = 0, chores: bool = True) -> list[Outgoing]:
        self.now_s += after_s
        with self.store.write() as db:
            if chores:
                db.workers.join("hub")
                self.fleet.serve(db, self._bundles, self.now_s)
                self.fleet.chores(db, self.now_s)
            return self.fleet.take(db, letters, self.now_s)

    def letter(
        self, name: str, gateway: str, seq: int, time_s: float, loss: float, aged: bool = True
    ) -> Letter:
        decision = Decision(model=self.version, time_s=time_s, gauges={"loss": loss})
        delivery = Delivery(
            epoch="e", seq=seq, decision=decision, age_s=self.now_s - time_s if aged else None
        )
        return Letter(topics.up(name, gateway, "decision"), encode(delivery))


@contextmanager
def hand_hub(folder: Path, names: Sequence[str]) -> Iterator[HandHub]:
    with patch("fusion_center.monitoring.judge.Monitor", StandIn):
        hub = HandHub(folder, names)
        with hub.store:
            yield hub
