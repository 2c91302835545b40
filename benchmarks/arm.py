"""`python -m benchmarks.arm`: the plain install, on emulated ARM, must decide as it does on this machine."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.emulation import PARTS, Arm
from benchmarks.figure import Figure, at_least, at_most
from deploy.broker import EmbeddedBroker
from deploy.processes import Child
from fusion_center.diagnosis.monitor import Monitor
from lamella.cli.output import print_table
from lamella.workflows.simulate import simulate
from lamella.workflows.trials import commissioned_example
from shared.arrays import Floats
from shared.errors import InputError
from shared.model.bundle import Bundle
from shared.protocol import topics
from shared.protocol.decision import Decision
from shared.protocol.link import Broker, Link
from shared.protocol.messages import Ack, Delivery, decode, encode
from simulator.scenario import Scenario

SEED = 7
# Damage, a sensor fault and resampling, so that every library with compiled code is at work.
SCENARIO = Scenario(damage={"105": 0.5}, faults={"a1.z": "dead"})
RATE_HZ = 50.0
TOLERANCE = 2**-9  # two steps of the float16 that scores travel in: other instructions round differently

Decisions = dict[tuple[str, float], Decision]


def replayed(python: Sequence[str], bundle: Bundle, recordings: Path, scratch: Path) -> Decisions:
    """What each gateway delivers to a real broker when this Python runs `lamella edge`."""
    scratch.mkdir()
    decisions: Decisions = {}

    def acknowledge(topic: str, payload: bytes) -> None:
        gateway, delivery = topic.split("/")[-2], decode(Delivery, payload)
        decisions[gateway, delivery.decision.time_s] = delivery.decision
        ack = Ack(epoch=delivery.epoch, ranges=((delivery.seq, delivery.seq),))
        link.publish(topics.down(bundle.manifest.name, gateway, "ack"), encode(ack))

    with (
        EmbeddedBroker() as broker,
        Link(Broker(url=broker.url), "hub", [topics.up("+", "+", "decision")], acknowledge) as link,
    ):
        for gateway in bundle.manifest.gateways:
            command = [*python, "-m", "lamella", "edge", "--model", bundle.path, "--gateway", gateway]
            command += ["--broker", broker.url, "--state", scratch, "--speed", 0]
            with Child([*command, "--replay", recordings / f"{gateway}.csv"], scratch / "log") as child:
                if child.wait(900) != 0:
                    raise ChildProcessError(f"{' '.join(child.command)} failed:\n{child.output()[-2000:]}")
    return decisions


def difference(here: Decision, there: Decision | None) -> float:
    """The largest difference of any number, as a share of the largest in its field. 1 if all else differs."""
    if there is None or (here.model, here.faults, list(here.gauges)) != (
        there.model,
        there.faults,
        list(there.gauges),
    ):
        return 1.0
    worst = 0.0
    for ours, theirs in zip(_numbers(here), _numbers(there), strict=True):
        if not np.array_equal(np.isnan(ours), np.isnan(theirs)):
            return 1.0
        if scale := np.nanmax(np.abs([ours, theirs]), initial=0):
            worst = max(worst, np.nanmax(np.abs(ours - theirs)) / scale)
    return worst


def _numbers(decision: Decision) -> list[Floats]:
    packed = [np.frombuffer(data, "<f2") for data in (decision.scores, decision.band_db)]
    single = [decision.novelty, decision.temperature_c, decision.beyond_c, *decision.gauges.values()]
    fields = [*packed, decision.frequencies_hz, decision.curvature, *([value] for value in single)]
    return [np.array(field, dtype=float) for field in fields]


def verdict(bundle: Bundle, decisions: Decisions) -> tuple[object, ...]:
    monitor = Monitor(bundle)
    for gateway, time_s in sorted(decisions, key=lambda key: key[::-1]):
        monitor.add(gateway, decisions[gateway, time_s], time_s)
    assessment = monitor.assess()
    return assessment.state, [(found.member, found.grade) for found in assessment.findings]


def measure(cache: Path = Path("build/arm")) -> list[Figure]:
    arm, bundle = Arm(cache), commissioned_example("field", SEED)
    figures = []
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        recordings = scratch / "recordings"
        simulate(bundle.site, recordings, scenario=SCENARIO, seed=SEED, rate_hz=RATE_HZ)
        here = replayed([sys.executable], bundle, recordings, scratch / "here")
        for cpu in PARTS:
            there = replayed(arm.command(cpu), bundle, recordings, scratch / cpu)
            worst = max(difference(decision, there.get(key)) for key, decision in here.items())
            figures += [
                at_least(f"{cpu}: decisions delivered", len(there), len(here)),
                at_most(f"{cpu}: largest relative difference in a decision", worst, TOLERANCE),
                at_least(
                    f"{cpu}: same state, members and grades",
                    verdict(bundle, there) == verdict(bundle, here),
                    1,
                ),
            ]
    return figures


def main() -> None:
    try:
        figures = measure()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    rows = ((f.name, f"{f.value:g}", f.target, "yes" if f.met else "NO") for f in figures)
    print_table(("On emulated ARM", "Value", "Target", "Met"), rows)
    sys.exit(not all(figure.met for figure in figures))


if __name__ == "__main__":
    main()
