"""What a check found, as data, as words and as a drawing."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median
from typing import Any

from plotly.graph_objects import Figure

from fusion_center.training.visibility import LOSS, Sight
from fusion_center.web import animation, drawing, standalone
from lamella.workflows.check.soundness import FREQUENCIES_SHOWN, USABLE
from shared.frame.structure import Structure
from shared.signals.curvature import lines
from shared.site import Site
from shared.site_files import Mistake

NAMES_SHOWN = 24
CLEAR_GAIN = 1.1
_ABOUT_MODES = (
    "The movement is slowed and enlarged. Compare the shapes with those of your own model: "
    "a part that swings alone often lacks a brace or has a release too many."
)
_SEEN, _ALIKE, _UNSEEN = "#0072b2", "#e69f00", "#d01c1c"


@dataclass(frozen=True)
class SensorLayout:
    site: Site
    sights: list[Sight]

    @property
    def unseen(self) -> list[str]:
        return [sight.member for sight in self.sights if not sight.seen]

    @property
    def alike(self) -> list[tuple[str, str]]:
        """Pairs that cannot be told apart, each once."""
        pairs = [(s.member, s.mistaken_for) for s in self.sights if s.mistaken_for]
        return list({frozenset(pair): pair for pair in pairs}.values())

    def scores(self) -> dict[str, float]:
        margins = sorted(sight.margin for sight in self.sights)
        return {
            "accelerometers": sum(sensor.kind == "accelerometer" for sensor in self.site.sensors),
            "unseen": len(self.unseen),
            "mistakable": sum(bool(sight.mistaken_for) for sight in self.sights),
            "weakest_margin": round(margins[0], 2),
            "weakest_tenth_margin": round(median(margins[: len(margins) // 10 + 1]), 2),
            "median_margin": round(median(margins), 2),
        }

    def record(self) -> dict[str, Any]:
        members = [
            asdict(s) | {"strength": round(s.strength, 2), "margin": round(s.margin, 2)} for s in self.sights
        ]
        return {"unseen": self.unseen, "alike": self.alike, "scores": self.scores(), "members": members}

    def words(self) -> list[str]:
        clear = sum(sight.seen and not sight.mistaken_for for sight in self.sights)
        return [
            f"By the frame model, an hour of vibration would show and place a {LOSS:.0%} loss "
            f"in {clear:,} of {len(self.sights):,} members.",
            f"Members that cannot be seen: {_listed(self.unseen)}.",
            f"Pairs that cannot be told apart: {_listed([' and '.join(pair) for pair in self.alike], '; ')}.",
        ]

    def figure(self) -> Figure:
        colours = {s.member: _ALIKE if s.mistaken_for else _SEEN if s.seen else _UNSEEN for s in self.sights}
        legend = {
            _SEEN: "seen and placed",
            _ALIKE: "like another",
            _UNSEEN: "unseen",
            drawing.GREY: "not judged",
        }
        notes = {
            s.member: f"strength {s.strength:.1f}, margin {s.margin:.1f}"
            + (f", like {s.mistaken_for}" if s.mistaken_for else "")
            for s in self.sights
        }
        return drawing.figure(self.site, colours, legend, notes)


@dataclass(frozen=True)
class SiteCheck:
    path: Path  # of the site.toml
    site: Site  # as far as it could be read
    mistakes: list[Mistake]
    warnings: list[Mistake]
    frequencies_hz: list[float]  # none unless the frame stands
    present: SensorLayout | None
    proposed: SensorLayout | None
    structure: Structure | None = None

    @property
    def gain(self) -> float | None:
        """The proposed layout's margin over the present one's, for the weakest tenth of the members."""
        if not (self.present and self.proposed):
            return None
        new, old = (each.scores()["weakest_tenth_margin"] for each in (self.proposed, self.present))
        return round(max(new, 0.01) / max(old, 0.01), 2)

    def record(self) -> dict[str, Any]:
        site, proposal = self.site, None
        if self.proposed:
            proposal = {
                "sensors": [sensor.model_dump() for sensor in self.proposed.site.sensors],
                "visibility": self.proposed.record() if self.proposed.sights else None,
                "gain": self.gain,
            }
        return {
            "ok": not self.mistakes,
            "mistakes": [_mistake(each) for each in self.mistakes],
            "warnings": [_mistake(each) for each in self.warnings],
            "name": site.name,
            "joints": len(site.joints),
            "members": len(site.members),
            "gateways": [
                {"name": g.name, "region": g.region, "channels": site.channels(g.name)} for g in site.gateways
            ],
            "frequencies_hz": [float(f"{hz:.6g}") for hz in self.frequencies_hz],
            "visibility": self.present.record() if self.present else None,
            "proposal": proposal,
        }

    def words(self) -> list[str]:
        """What the site is, for one that could be read."""
        site, said = self.site, []
        if not self.mistakes:
            frame = (
                f"{len(site.joints):,} joints, {len(site.members):,} members"
                if site.members
                else "no frame model"
            )
            said.append(f"{site.name}: {frame}; one decision every {site.sampling.window_s:.3g} s.")
            said += [self._gateway(gateway.name, gateway.region) for gateway in site.gateways]
        if self.frequencies_hz:
            first = ", ".join(f"{hz:.2f}" for hz in self.frequencies_hz[:FREQUENCIES_SHOWN])
            recorded = f"; {self._recorded} modes are recorded at {site.sampling.rate_hz:g} Hz" * (
                not self.mistakes
            )
            said.append(f"Natural frequencies: {first} Hz{recorded}.")
        return said

    def verdict(self) -> str | None:
        if self.gain is None:
            return None
        ending = "." if self.gain >= CLEAR_GAIN else ": no clear gain."
        return f"The proposal gives the weakest tenth {self.gain:g} times their present margin{ending}"

    def page(self) -> str:
        problems = [str(each) for each in (*self.mistakes, *self.warnings)]
        drawn = drawing.figure(self.site) if self.site.members else None
        sections = [("Structure, sensors and regions", problems + self.words(), drawn)]
        if self.structure:
            sections.append(("Predicted mode shapes", [_ABOUT_MODES], self._modes(self.structure)))
        if self.present:
            sections.append(("What these sensors can see", self.present.words(), self.present.figure()))
        if self.proposed:
            said = [*self.proposed.words(), self.verdict() or ""] if self.proposed.sights else []
            sections.append(("Proposed sensors", said, self.proposed.figure()))
        return standalone.page(self.site.name, sections)

    def _modes(self, structure: Structure) -> Figure:
        mesh = structure.frame.mesh
        shapes = structure.lowest_modes(FREQUENCIES_SHOWN)[1].reshape(len(mesh.points_m), 6, -1)
        modes = [
            animation.MovingMode(f"Mode {index + 1}: {hz:.3g} Hz", shapes[: mesh.places, :3, index])
            for index, hz in enumerate(self.frequencies_hz[:FREQUENCIES_SHOWN])
        ]
        return animation.figure(mesh.points_m[: mesh.places], mesh.chains, modes)

    @property
    def _recorded(self) -> int:
        return sum(hz <= USABLE * self.site.sampling.rate_hz for hz in self.frequencies_hz)

    def _gateway(self, name: str, region: str | None) -> str:
        site = self.site
        parts = [f"accelerometer channels: {len(site.channels(name))}", f"gauges: {len(site.gauges(name))}"]
        if site.members:
            parts += [f"lines of three: {len(lines(site, name))}", f"region: {region or 'none'}"]
        return f"Gateway {name}: {', '.join(parts)}."


def _mistake(mistake: Mistake) -> dict[str, Any]:
    row = mistake.rows[0] if mistake.rows else None
    return {"file": str(mistake.file), "row": row, "rows": mistake.rows, "message": mistake.message}


def _listed(names: Sequence[str], separator: str = ", ") -> str:
    rest = len(names) - NAMES_SHOWN
    return (separator.join(names[:NAMES_SHOWN]) or "none") + f" and {rest:,} more (see --json)" * (rest > 0)
