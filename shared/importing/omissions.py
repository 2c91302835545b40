"""What an import left out or approximated, and what stops it."""

from dataclasses import dataclass, field

from shared.errors import InputError

NAMES_SHOWN = 4


@dataclass
class Omission:
    kind: str  # a plural, such as "cables"
    treatment: str  # what was done with them or, for a refusal, what the user can do
    names: dict[str, None] = field(default_factory=dict)  # in the file's order, each once
    mass_kg: float = 0.0

    def __str__(self) -> str:
        some = ", ".join(list(self.names)[:NAMES_SHOWN]) + ", ..." * (len(self.names) > NAMES_SHOWN)
        return f"{self.kind} ({len(self.names):,}: {some}): {self.treatment}"


class Omissions:
    def __init__(self) -> None:
        self.noted: dict[str, Omission] = {}
        self.fatal: dict[str, Omission] = {}

    def note(self, kind: str, name: str, treatment: str = "left out", mass_kg: float = 0.0) -> None:
        omission = self.noted.setdefault(kind, Omission(kind, treatment))
        omission.names[name] = None
        omission.mass_kg += mass_kg

    def refuse(self, kind: str, name: str, remedy: str) -> None:
        """Reading goes on, so that the user hears of every cause at once."""
        self.fatal.setdefault(kind, Omission(kind, remedy)).names[name] = None

    def stop_if_refused(self) -> None:
        if self.fatal:
            causes = "".join(f"\n- {omission}" for omission in self.fatal.values())
            raise InputError(f"its stiffness or mass would be badly wrong, as Lamella cannot hold:{causes}")
