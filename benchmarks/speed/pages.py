"""How long the hub's pages take, over HTTP: with a year of one dome's history, and with 2,500 structures."""

import statistics
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import httpx

from benchmarks.figure import Figure, at_most
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.store import Moment, Session, Store
from fusion_center.store.decisions import Arrival
from fusion_center.store.gateways import Track
from fusion_center.store.structures import Verdict
from fusion_center.web.server import serving
from fusion_center.web.settings import WebSettings
from lamella.workflows.offline import Offline
from lamella.workflows.trials import commissioned_example
from shared.model.bundle import Bundle
from shared.protocol.messages import Delivery, Status, encode
from shared.protocol.verdict import Assessment
from simulator.scenario import FIELD, Scenario
from simulator.simulation import Simulation

TARGET_MS = 300
SIMULATED = 128  # windows of a damaged dome, repeated to fill the year
YEAR = {
    "overview": "",
    "structure": "structures/dome?last=year",
    "3D drawing": "structures/dome/drawing",
    "member": "structures/dome/member?name=105&last=year",
    "gateways": "structures/dome/gateways/g1?last=year",
    "alerts": "alerts",
    "1,000 assessments by the API": "api/structures/dome/history?limit=1000",
}
FLEET = {"overview": "", "100 structures by the API": "api/structures", "metrics": "metrics"}


def measure(days: float = 365, structures: int = 2500, bundle: Bundle | None = None) -> list[Figure]:
    bundle, now_s = bundle or commissioned_example("field", 0), time.time()
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(Path(folder, "hub.db"), create=True, clock=lambda: now_s) as store,
        serving(store, WebSettings(port=0)) as address,
        httpx.Client(base_url=str(address), trust_env=False, timeout=60) as client,
    ):
        with store.write() as db:
            db.workers.join("hub")
            damaged = fill_history(db, bundle, days)
        assert "Diagnosis matrix" in client.get(YEAR["member"]).text
        figures = timed(client, YEAR, f"{days:g} days of history")
        with store.write() as db:
            for number in range(1, structures):
                intact = Assessment(time_s=0, state="intact")
                add_structure(db, f"dome-{number}", bundle, intact if number % 10 else damaged)
        assert f"of {structures:,} structures" in client.get("").text
        targeted, *others = timed(client, FLEET, f"{structures:,} structures")
        return [*figures, targeted, *(Figure(each.name, each.value) for each in others)]


def timed(client: httpx.Client, paths: Mapping[str, str], case: str) -> list[Figure]:
    """The median of five requests. Nothing that is read from the store is cached between them."""
    figures = []
    for name, path in paths.items():
        client.get(path)
        times_ms = [client.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(5)]
        figures.append(at_most(f"pages: {name}, {case}, ms", statistics.median(times_ms), TARGET_MS))
    return figures


def fill_history(db: Session, bundle: Bundle, days: float) -> Assessment:
    simulation, offline = Simulation(bundle.site, FIELD, 0, weather_seed=1), Offline(bundle)
    simulation.scenario = Scenario({"105": 0.5})
    made = [
        [(g, d) for g, (block,) in simulation.step().items() for d in offline.decide(g, block)]
        for _ in range(SIMULATED)
    ]
    monitor = Monitor(bundle)
    for gateway, decision in (pair for window in made for pair in window):
        monitor.add(gateway, decision, decision.time_s)
    assessment, window_s = monitor.assess(), bundle.manifest.sampling.window_s
    packed = [
        [(g, d.novelty, encode(Delivery(epoch="e", seq=0, decision=d, age_s=0))) for g, d in w] for w in made
    ]
    windows = round(days * 86400 / window_s)
    for first in range(0, windows, 5000):
        times_s = {n: db.now_s - (windows - n) * window_s for n in range(first, min(first + 5000, windows))}
        db.assessments.add([("dome", Moment(time_s, assessment)) for time_s in times_s.values()])
        db.decisions.add(
            [
                Arrival("dome", gateway, "e", n, time_s, True, time_s + window_s, None, novelty, payload)
                for n, time_s in times_s.items()
                for gateway, novelty, payload in packed[n % SIMULATED]
            ]
        )
    for _ in range(round(days)):
        db.alerts.end(db.alerts.begin("dome", "silence", "warning", ("g1",), "No current decisions.").id)
    add_structure(db, "dome", bundle, assessment, windows - 1)
    return assessment


def add_structure(db: Session, name: str, bundle: Bundle, assessment: Assessment, seq: int = 0) -> None:
    now_s, window_s, model = db.now_s, bundle.manifest.sampling.window_s, bundle.version
    db.structures.register(name, bundle.path, model, True, window_s, "hub")
    status = Status(clock_s=now_s, model=model)
    db.gateways.save(
        Track(name, gateway, now_s, status, 0, model, "e", seq, now_s - window_s, now_s, lapsed=False)
        for gateway in bundle.manifest.gateways
    )
    db.structures.assess([Verdict(name, assessment, now_s, now_s + window_s, ())])
    if assessment.findings:
        db.alerts.begin(name, "damage", "moderate", ("105",), "Member 105: moderate.")
