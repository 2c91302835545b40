"""The MQTT topics. A gateway's identity is its topic, which the broker's ACL ties to its certificate."""

import re
from typing import Literal

# Delivery, Status, RawWindow, and the bulletins: EventReport, EventSamples, ModesReport
Up = Literal["decision", "status", "window", "event", "samples", "modes"]
Down = Literal["ack", "command", "receipt"]  # Ack, Command, Receipt

_OF_GATEWAY = re.compile(r"lamella/(up|down)/[^/]+/[^/]+/[a-z]{1,30}")

HUB = "lamella/hub"  # `lamella/hub/WORKER`: retained JSON, and that worker's last will


def up(structure: str, gateway: str, kind: Up | Literal["+"]) -> str:
    return f"lamella/up/{structure}/{gateway}/{kind}"


def down(structure: str, gateway: str, kind: Down | Literal["+"]) -> str:
    return f"lamella/down/{structure}/{gateway}/{kind}"


def state(structure: str) -> str:
    """Retained JSON for other systems."""
    return f"lamella/state/{structure}"


def is_of_gateway(topic: str) -> bool:
    return bool(_OF_GATEWAY.fullmatch(topic))


def beside(topic: str, kind: str) -> str:
    """The same gateway's topic for another kind of message, in the same direction."""
    return f"{topic.rpartition('/')[0]}/{kind}"


def opposite(topic: str) -> str:
    """The same gateway's topic in the other direction."""
    root, direction, rest = topic.split("/", 2)
    return f"{root}/{'down' if direction == 'up' else 'up'}/{rest}"
