"""The demo's part of the page. It acts on the simulated world, and knows nothing of the hub."""

import time
from pathlib import Path

from fastapi import APIRouter
from jinja2 import Template
from markupsafe import Markup

from lamella.demo.world import World
from shared.site import Part
from simulator.faults import KINDS

_TEMPLATE = Path(__file__).with_name("controls.html")


class Damage(Part):
    member: str
    loss: float  # 0 mends it


class SensorToBreak(Part):
    sensor: str
    kind: str | None = None  # none mends it


class Plug(Part):
    gateway: str
    plugged: bool


class Disturbance(Part):
    wind: bool | None = None
    fan: bool | None = None


class Controls:
    def __init__(self, world: World) -> None:
        self._world = world
        self._template = Template(_TEMPLATE.read_text(encoding="utf-8"), autoescape=True)
        self.used_s = time.monotonic()  # when a page was last shown
        self.router = APIRouter(prefix="/demo", tags=["demo"])

        @self.router.post("/damage", status_code=204)
        def damage(asked: Damage) -> None:
            world.damage({asked.member.strip(): asked.loss})

        @self.router.post("/fault", status_code=204)
        def fault(asked: SensorToBreak) -> None:
            world.spoil(asked.sensor, asked.kind)

        @self.router.post("/plug", status_code=204)
        def plug(asked: Plug) -> None:
            world.plug(asked.gateway, asked.plugged)

        @self.router.post("/disturb", status_code=204)
        def disturb(asked: Disturbance) -> None:
            world.disturb(asked.wind, asked.fan)

    def html(self, page: str) -> Markup:
        self.used_s = time.monotonic()
        return Markup(self._template.render(page=page, world=self._world, site=self._world.site, kinds=KINDS))
