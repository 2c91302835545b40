"""The demo at one moment, and how a terminal shows it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from fusion_center.store import Alert, GatewayState, Store
from fusion_center.web.formatting import broken, fault_line, headline
from lamella.demo.world import World
from shared.protocol.verdict import Assessment

STYLES = {"intact": "bold blue", "unknown": "bold", "changed": "bold yellow", "damaged": "bold red"}
STARTING = Assessment(time_s=0, state="unknown", reasons=("the hub is starting",), unknown="all")


@dataclass(frozen=True)
class Scene:
    clock: str
    truth: str
    assessment: Assessment
    gateways: list[GatewayState]
    alerts: list[Alert]
    stored: int

    @classmethod
    def of(cls, world: World, store: Store) -> "Scene":
        name, (hours, minutes) = world.site.name, divmod(round(world.elapsed_s / 60), 60)
        with store.read() as db:
            state = db.structures.get(name)
            hub = db.gateways.of(name), db.alerts.page(name, only_open=True), db.decisions.count(name)
        return cls(f"{hours}:{minutes:02}", world.in_words(), state.assessment if state else STARTING, *hub)

    @property
    def details(self) -> list[str]:
        said = self.assessment
        found = [
            f"member {f.member}: {f.grade}, {f.loss:.0%} loss, {f.confidence:.0%} confidence"
            for f in said.findings
        ]
        coverage = said.coverage if said.state == "intact" else None
        found += [each.in_words() for each in (coverage, said.added_load) if each]
        return [*found, *map(fault_line, broken(said)), *said.reasons]


@contextmanager
def terminal(console: Console, address: str) -> Iterator[Callable[[Scene], None]]:
    """A live panel on a terminal; elsewhere, a line for each change."""
    if console.is_interactive:
        with Live(console=console, auto_refresh=False) as live:
            yield lambda scene: live.update(_panel(scene, address), refresh=True)
        return
    shown: dict[str, object] = {}

    def show(scene: Scene) -> None:
        verdict = scene.assessment
        hub = verdict.state + (f": {'; '.join(scene.details)}" if scene.details else "")
        for who, gist, text in (
            ("the dome", scene.truth, scene.truth),
            ("the hub", (headline(verdict), verdict.sensor_faults), hub),
        ):
            if shown.get(who) != gist:
                shown[who] = gist
                console.out(f"{scene.clock:>5}  {who + ':':9} {text}", highlight=False)

    yield show


def _panel(scene: Scene, address: str) -> RenderableType:
    state = scene.assessment.state
    gateways = (
        f"{g.name} {'silent' if g.silent else 'faulty' if g.faults else 'ok'}" for g in scene.gateways
    )
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    for label, text in (
        ("Simulated time", Text(scene.clock)),
        ("The dome", Text(scene.truth)),
        ("The hub says", Text.assemble((state, STYLES[state]), *(f"\n{line}" for line in scene.details))),
        ("Gateways", Text("   ".join(gateways))),
        ("Decisions", Text(f"{scene.stored} stored")),
        ("Open alerts", Text("\n".join(alert.text for alert in scene.alerts) or "none")),
        ("Page", Text(address, "underline")),
    ):
        grid.add_row(label, text)
    return Panel(grid, title="Lamella", subtitle="Ctrl-C ends it")
