"""What happens in the demo, and in what order."""

import math
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from deploy.broker import EmbeddedBroker
from fusion_center.store import Store
from fusion_center.web.server import serving
from fusion_center.web.settings import WebSettings
from lamella.demo.controls import Controls
from lamella.demo.scene import Scene
from lamella.demo.stack import Stack
from lamella.demo.starting import starting_page
from lamella.demo.world import World
from lamella.workflows.trials import commissioned_example
from shared.errors import InputError
from shared.progress import Progress, quiet
from shared.protocol.link import Broker, Link
from simulator.dome import Example

SETTLING_WINDOWS = 80  # the most that are spent waiting for `intact`
HEALTHY_WINDOWS, WATCHED_WINDOWS = 4, 10  # after that: flat out, and where somebody should have time to look
DAMAGED_S = {"field": 3600.0, "paper": 4 * 3600.0}  # five vertical sensors need long for the faintest member


@dataclass(frozen=True)
class Demo:
    """From `prepared`. Its page is being served."""

    address: str
    world: World
    controls: Controls
    store: Store
    stack: Stack

    def play(
        self,
        damage: Mapping[str, float],
        pace_s: float = 0.0,
        idle_s: float = 0.0,
        show: Callable[[Scene], None] = lambda scene: None,
    ) -> dict[str, Any]:
        """Healthy, and then an hour or more with the damage. Returns the final state as JSON.

        After that it goes on until the page has been unused for `idle_s`, or until Ctrl-C.
        """

        def step(pace_s: float) -> Scene:
            due_s = time.monotonic() + pace_s
            self.stack.feed(self.world.step())
            time.sleep(max(0.0, due_s - time.monotonic()))
            show(scene := Scene.of(self.world, self.store))
            return scene

        with suppress(*([KeyboardInterrupt] if idle_s else [])):
            for _ in range(SETTLING_WINDOWS):
                if step(0).assessment.state == "intact":
                    break
            for _ in range(WATCHED_WINDOWS if pace_s else HEALTHY_WINDOWS):
                step(pace_s)
            self.world.damage(damage)
            for _ in range(math.ceil(DAMAGED_S[self.world.example] / self.world.window_s)):
                step(pace_s)
            while time.monotonic() < self.controls.used_s + idle_s:
                step(pace_s)
        sent = self.stack.finish()
        show(scene := Scene.of(self.world, self.store))
        verdict = scene.assessment.model_dump(
            mode="json", include={"state", "sensor_faults", "findings", "reasons"}
        )
        return {**verdict, "decisions_sent": sent, "decisions_stored": scene.stored}


@contextmanager
def prepared(
    world: World,
    waiting: Callable[[str], AbstractContextManager[Progress]],
    port: int = 0,
    broker_url: str | None = None,
) -> Iterator[Demo]:
    """Whatever may be refused comes before the training, which takes long the first time.

    `waiting` is given the page's address, and lasts until the hub has heard from every gateway.
    """

    def report(doing: str, share: float) -> None:
        page.progress(doing, share)
        progress(doing, share)

    if broker_url:
        _check_broker(broker_url)
    with ExitStack() as stack:
        with starting_page(port) as page, waiting(page.address) as progress:
            progress(page.doing, page.share)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lamella-demo-")))
            store = stack.enter_context(Store(folder / "hub.db", create=True))
            broker_url = broker_url or stack.enter_context(EmbeddedBroker(log=folder / "broker.log")).url
            model = commissioned_example(world.example, world.seed, report)
            report("Starting the hub and the gateways", 1.0)
            running = stack.enter_context(Stack(folder, model, store, broker_url))
            running.feed(world.step())
            import_module("fusion_center.web.app")  # now, so that the address is not dead while it loads
            running.drain()
        # This process serves the hub's pages from the hub's store, so that the hub never has the controls.
        controls = Controls(world)
        stack.enter_context(serving(store, WebSettings(port=page.port), controls))
        yield Demo(page.address, world, controls, store, running)


def run_demo(
    example: Example = "field",
    damage: Mapping[str, float] | None = None,
    seed: int = 0,
    broker_url: str | None = None,
    progress: Progress = quiet,
) -> dict[str, Any]:
    """Run the demo to its end, and return what `lamella demo --headless --json` prints.

    `example` is "field" or "paper". `damage` gives each member's share of stiffness lost, 0 to 1; without it
    the dome stays healthy. `seed` draws the structure. A broker is started unless `broker_url` names one.

        run_demo("paper", {"105": 0.5})["findings"][0]["member"]  # "105"
    """
    world = World(example, seed)
    world.check(damage or {})
    with prepared(world, lambda address: nullcontext(progress), broker_url=broker_url) as demo:
        return demo.play(damage or {})


def _check_broker(url: str) -> None:
    broker = Broker.at(url)
    if broker.tls:
        raise InputError(
            "the demo has no certificates: give a broker on this machine, as mqtt://127.0.0.1:1883"
        )
    with Link(broker, f"lamella-demo.{secrets.token_hex(4)}") as link:
        while not link.wait(0.05):
            if link.problem:
                raise InputError(f"{link.problem}. Start it, or leave --broker out")
