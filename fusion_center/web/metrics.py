"""For other systems to watch the hub: a health check, and Prometheus's metrics."""

from collections.abc import Iterator

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from fusion_center.store import Session, hub_health
from fusion_center.store.assessments import severity
from fusion_center.web.parameters import TheStore

router = APIRouter()


@router.get(
    "/health",
    responses={503: {"description": "The hub is stopped, or lacks its broker, its store or a model."}},
)
def health(store: TheStore) -> Response:
    """Whether the hub works, and nothing of the structures. It needs no login."""
    healthy = hub_health(store).healthy
    return JSONResponse({"healthy": healthy}, 200 if healthy else 503)


router.head("/health", include_in_schema=False)(health)  # as uptime monitors ask


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(store: TheStore) -> Response:
    healthy = hub_health(store).healthy
    with store.read() as db:
        return Response(generate_latest(_Collector(db, healthy)), media_type="text/plain; version=0.0.4")


class _Collector(Collector):
    def __init__(self, db: Session, healthy: bool) -> None:
        self._db, self._healthy = db, healthy

    def collect(self) -> Iterator[Metric]:
        db = self._db
        states, tracks, alerts = db.structures.all(), db.gateways.all(), db.alerts.open_counts()
        silent = {(state.name, name) for state in states for name in state.silent or ()}
        stale = {state.name for state in states if state.stale}
        yield GaugeMetricFamily("lamella_hub_healthy", "1 while the hub works.", self._healthy)
        yield GaugeMetricFamily("lamella_notices_failing", "Notices yet to be sent.", db.notices.failing())

        worst, faults, open_alerts = (
            GaugeMetricFamily(f"lamella_{name}", about, labels=["structure"])
            for name, about in (
                (
                    "severity",
                    "0 intact, 1 unknown, 2 changed; damaged: 3 minor or ungraded, 4 moderate, 5 severe.",
                ),
                ("sensor_faults", "Channels at fault, and silent gateways."),
                ("open_alerts", "Alerts that last, and those of damage that nobody has acknowledged."),
            )
        )
        loss = GaugeMetricFamily(
            "lamella_finding_loss", "Share of stiffness lost.", labels=["structure", "member"]
        )
        for state in states:
            worst.add_metric([state.name], severity(state.assessment))
            faults.add_metric([state.name], len(state.assessment.sensor_faults))
            open_alerts.add_metric([state.name], alerts.get(state.name, 0))
            for finding in state.assessment.findings:
                loss.add_metric([state.name, finding.member], finding.loss)
        yield from (worst, faults, open_alerts, loss)

        quiet, backlog = (
            GaugeMetricFamily(f"lamella_gateway_{name}", about, labels=["structure", "gateway"])
            for name, about in (
                ("silent", "1 while it gives no current evidence."),
                ("backlog", "Decisions that it last said were unacknowledged."),
            )
        )
        for track in tracks:
            key = track.structure, track.name
            quiet.add_metric(key, track.structure in stale or key in silent)
            if track.status:
                backlog.add_metric(key, track.status.backlog)
        yield from (quiet, backlog)

        labels = ["structure", "gateway", "reason"]
        aside = CounterMetricFamily("lamella_set_aside", "Messages that could not be used.", labels=labels)
        for entry in db.set_aside.all():
            aside.add_metric(entry[:3], entry.messages)
        yield aside
