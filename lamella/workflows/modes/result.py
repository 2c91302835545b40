"""What a modal analysis found."""

from dataclasses import asdict, dataclass
from typing import Any

from lamella.workflows.modes.predicted import Comparison
from shared.modal.identification import Identification
from shared.modal.mode import Mode


@dataclass(frozen=True)
class OneClock:
    """Channels that were analysed together. A shape's signs can be compared only within these."""

    channels: list[str]
    rate_hz: float
    recorded_s: float
    found: Identification

    @property
    def searched_hz(self) -> tuple[float, float]:
        return self.found.bands[-1].low_hz, self.found.bands[0].high_hz


@dataclass(frozen=True)
class ModalAnalysis:
    channels: list[str]
    modes: list[Mode]  # rising
    tones_hz: list[float]
    clocks: list[OneClock]
    comparison: Comparison | None  # with a site's frame
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        modes = [asdict(mode) for mode in self.modes]
        for mode, match in zip(modes, self.comparison.matches if self.comparison else (), strict=False):
            mode |= {"predicted_hz": match and match.frequency_hz, "mac": match and match.mac}
        clocks = [
            {key: getattr(clock, key) for key in ("channels", "rate_hz", "recorded_s", "searched_hz")}
            for clock in self.clocks
        ]
        return {
            "channels": self.channels,
            "modes": modes,
            "tones_hz": self.tones_hz,
            "clocks": clocks,
            "notes": self.notes,
        }

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings and rows. Each ± is two standard deviations."""
        headings = ["Mode", "Frequency, Hz", "Damping, %", "Moves most"]
        rows = [
            [
                str(number),
                _give_or_take(mode.frequency_hz, mode.frequency_std_hz),
                _give_or_take(100 * mode.damping, 100 * mode.damping_std),
                self.channels[max(range(len(mode.shape)), key=lambda at: abs(mode.shape[at]))],
            ]
            for number, mode in enumerate(self.modes, 1)
        ]
        if self.comparison:
            headings += ["Predicted, Hz", "MAC"]
            for row, match in zip(rows, self.comparison.matches, strict=True):
                row += [f"{match.frequency_hz:.4g}", f"{match.mac:.2f}"] if match else ["none", ""]
        return headings, rows

    def words(self) -> list[str]:
        low_hz = min(clock.searched_hz[0] for clock in self.clocks)
        high_hz = max(clock.searched_hz[1] for clock in self.clocks)
        recorded_s = max(clock.recorded_s for clock in self.clocks)
        length = f"{recorded_s:.3g} s" if recorded_s < 180 else f"{recorded_s / 60:,.0f} minutes"
        count = {0: "No mode", 1: "1 mode"}.get(len(self.modes), f"{len(self.modes)} modes")
        tones = ", ".join(f"{hz:.5g}" for hz in self.tones_hz)
        return [
            f"{count} between {low_hz:.2g} and {high_hz:.5g} Hz, in {length} of recording.",
            f"Machines' tones, which are not modes: {tones} Hz." if tones else "No machine's tone.",
        ]


def _give_or_take(value: float, std: float) -> str:
    decimals = min(max(1 - int(f"{2 * std:e}".split("e")[1]), 0), 6)
    return f"{value:.{decimals}f} ± {2 * std:.{decimals}f}"
