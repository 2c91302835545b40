"""How long the hub's pages take, over HTTP: with a year of one dome's history, and with 2,500 structures."""

import statistics
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import httpx
import numpy as np

from benchmarks.figure import Figure, at_most
from benchmarks.rig import SEED, field_bundle
from benchmarks.speed import commands
from fusion_center.diagnosis.monitor import Monitor
from fusion_center.events.joining import Felt
from fusion_center.store import Moment, Session, Store
from fusion_center.store.decisions import Arrival
from fusion_center.store.gateways import Track
from fusion_center.store.modes import FollowedHour
from fusion_center.store.structures import Verdict
from fusion_center.web.server import serving
from fusion_center.web.settings import WebSettings
from lamella.workflows.offline import Offline
from shared.modal.following import ModeTracks
from shared.model.bundle import Bundle
from shared.protocol.bulletins import ChannelPeak, EventReport, EventSamples, ModesReport, ReportedMode
from shared.protocol.messages import Delivery, Status, encode
from shared.protocol.verdict import Assessment
from shared.units import DAY_S
from simulator.scenario import FIELD, Scenario
from simulator.simulation import Simulation

TARGET_MS = 300
SIMULATED = 128  # windows of a damaged dome, repeated to fill the year
NOW_S = float(round(time.time()))
YEAR = {
    "overview": "",
    "structure": "structures/dome?last=year",
    "3D drawing": "structures/dome/drawing",
    "member": "structures/dome/member?name=105&last=year",
    "a sound member": "structures/dome/member?name=107&last=year",
    "a gateway": "structures/dome/gateways/g1?last=year",
    "alerts": "alerts",
    "an alert": "alerts/1",
    "events": "structures/dome/events",
    "an event": f"structures/dome/event?time_s={NOW_S - DAY_S}",
    "modes": "structures/dome/modes?last=year",
    "years": "structures/dome/years",
    "a member by the API": "api/structures/dome/member?name=12",
    "1,000 assessments by the API": "api/structures/dome/history?limit=1000",
}
FLEET = {"overview": "", "100 structures by the API": "api/structures", "metrics": "metrics"}


def measure(days: float = 365, structures: int = 2500, bundle: Bundle | None = None) -> list[Figure]:
    bundle = bundle or field_bundle()
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(Path(folder, "hub.db"), create=True, clock=lambda: NOW_S) as store,
        serving(store, WebSettings(port=0)) as address,
        httpx.Client(base_url=str(address), trust_env=False, timeout=60) as client,
    ):
        with store.write() as db:
            db.workers.join("hub")
            damaged = fill_history(db, bundle, days)
            fill_bulletins(db, bundle, days)
        assert "Diagnosis matrix" in client.get(YEAR["member"]).text
        figures = timed(client, YEAR, f"{days:g} days of history")
        figures += on_a_store(Path(folder, "hub.db"), f"{days:g} days of history")
        with store.write() as db:
            for number in range(1, structures):
                intact = Assessment(time_s=0, state="intact")
                add_structure(db, f"dome-{number}", bundle, intact if number % 10 else damaged)
        assert f"of {structures:,} structures" in client.get("").text
        targeted, *others = timed(client, FLEET, f"{structures:,} structures")
        return [*figures, targeted, *(Figure(each.name, each.value) for each in others)]


def on_a_store(store: Path, case: str) -> list[Figure]:
    """The commands that read a history."""
    return [
        *commands.timed(case, "status", "--store", store),
        *commands.timed(
            case, "report", "--store", store, "--days", 365, "--out", store.with_name("report.html")
        ),
    ]


def timed(client: httpx.Client, paths: Mapping[str, str], case: str) -> list[Figure]:
    """Processor time of the first request, which may load a model or a template, and the median of three."""
    figures = []
    for name, path in paths.items():
        first_ms, *times_ms = (_request_ms(client, path) for _ in range(4))
        figures += [
            at_most(f"pages: {name}, {case}, ms", statistics.median(times_ms), TARGET_MS),
            Figure(f"pages: {name}, {case}, the first time, ms", first_ms),
        ]
    return figures


def _request_ms(client: httpx.Client, path: str) -> float:
    start_s = time.process_time()
    client.get(path).raise_for_status()
    return 1000 * (time.process_time() - start_s)


def fill_bulletins(db: Session, bundle: Bundle, days: float) -> None:
    """One gateway's twelve modes for each hour, and an event each day. The last has a minute's samples."""
    rng, channels = np.random.default_rng(0), bundle.site.channels("g1")
    modes = tuple(
        ReportedMode(frequency_hz=hz, frequency_std_hz=0.01, damping=0.02, shape=rng.bytes(len(channels)))
        for hz in np.linspace(2, 9, 12)
    )
    for start_s in (db.now_s - 3600 * np.arange(24 * days, 0, -1)).tolist():
        report = ModesReport(start_s=start_s, duration_s=3600, temperature_c=rng.normal(10, 8), modes=modes)
        db.modes.add("dome", "g1", FollowedHour(start_s, report, tuple(range(len(modes)))), ModeTracks())
    peaks = tuple(ChannelPeak(channel=channel, m_s2=0.05, m_s=0.002) for channel in channels)
    for start_s in (db.now_s - DAY_S * np.arange(days, 0, -1)).tolist():
        db.events.add(
            "dome", Felt("g1", start_s, False, EventReport(start_s=start_s, duration_s=40, peaks=peaks))
        )
    rows = rng.normal(0, 0.01, (len(channels), 30_000)).astype("<f4").tobytes()
    last = EventSamples(
        start_s=start_s, duration_s=40, lead_s=20, rate_hz=500, channels=channels, samples=rows
    )
    db.events.add_samples("dome", "g1", last)


def fill_history(db: Session, bundle: Bundle, days: float) -> Assessment:
    simulation, offline = Simulation(bundle.site, FIELD, SEED, weather_seed=1), Offline(bundle)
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
