"""The MQTT topics. A gateway's identity is its topic, which the broker's ACL ties to its certificate."""

from typing import Literal

Up = Literal["decision", "status", "window"]  # Delivery, Status, RawWindow
Down = Literal["ack", "command"]  # Ack, Command

HUB = "lamella/hub"  # `lamella/hub/WORKER`: retained JSON, and that worker's last will


def up(structure: str, gateway: str, kind: Up | Literal["+"]) -> str:
    return f"lamella/up/{structure}/{gateway}/{kind}"


def down(structure: str, gateway: str, kind: Down | Literal["+"]) -> str:
    return f"lamella/down/{structure}/{gateway}/{kind}"


def state(structure: str) -> str:
    """Retained JSON for other systems."""
    return f"lamella/state/{structure}"
