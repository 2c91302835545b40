"""A simulated hour, the modes that really shook in it, and the score of what was identified."""

from collections import Counter
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
from scipy.optimize import linear_sum_assignment

from shared.arrays import Floats
from shared.frame.response import Response
from shared.modal.mode import Mode
from shared.modal.shapes import REPEATED, subspace_mac
from shared.site import Site
from shared.units import DAY_S, G_M_S2
from simulator.conditions import CONDITIONS
from simulator.simulation import Simulation

WITHIN, LEAST_MAC, LEAST_DB = 0.003, 0.95, 10.0
UNFILTERED = 0.45  # of the sample rate: the simulated sensors' anti-alias filter closes from here on
REAL_WITHIN, REAL_MAC = 0.01, 0.7  # what is no nearer than this to any true mode is spurious


@dataclass(frozen=True)
class TrueHour:
    samples: Floats  # (samples, channels)
    rate_hz: float
    hz: Floats  # (modes,) each averaged over the hour, by its energy
    damping: Floats
    shapes: Floats  # (modes, channels)
    over_noise_db: Floats  # the mode's own spectral peak on its strongest channel, over the sensor's noise
    fan_hz: float | None

    @property
    def over_rest_db(self) -> Floats:
        """The same over the noise and the other modes together, where the channels best tell them apart."""
        scaled = self.shapes.T / np.abs(self.shapes).max(axis=1) * 10 ** (self.over_noise_db / 20)
        ratios = []
        for at, hz in enumerate(self.hz):
            r = hz / self.hz
            others = scaled * 2 * self.damping * r**2 / np.hypot(1 - r**2, 2 * self.damping * r)
            others[:, at] = 0
            rest = np.eye(len(scaled)) + others @ others.T
            ratios.append(scaled[:, at] @ np.linalg.solve(rest, scaled[:, at]))
        return np.minimum(10 * np.log10(ratios), self.over_noise_db)


def simulated_hour(site: Site, seed: int, conditions: str = "all") -> TrueHour:
    """An hour of a day after commissioning. Two hours in three are in the fan's working day."""
    start_s = (2 + 37 * seed % 360) * DAY_S + 3600 * (22 if seed % 3 == 0 else 8 + 7 * seed % 10)
    simulation = Simulation(site, CONDITIONS[conditions], seed, start_s=start_s)
    rate_hz, windows, truths = simulation.rate_hz, [], []
    for _ in range(round(3600 / site.sampling.window_s)):
        with patch.object(Response, "answer", autospec=True, side_effect=Response.answer) as answer:
            step = simulation.step()
        windows.append(
            np.hstack([blocks[0].samples[:, : len(site.channels(g))] for g, blocks in step.items()])
        )
        truths.append(_window_truth(*answer.call_args.args, simulation.samples * rate_hz))
    count = min(len(truth[0]) for truth in truths)
    hz, damping, shapes, peaks = (
        np.array([each[:count] for each in part]) for part in zip(*truths, strict=True)
    )
    noise = (site.ambient.noise_ug_rthz * 1e-6 * G_M_S2) ** 2
    fan = simulation.shaking.fan if simulation.conditions.fan else None
    return TrueHour(
        np.vstack(windows),
        rate_hz,
        np.average(hz, axis=0, weights=peaks),
        np.average(damping, axis=0, weights=peaks * damping),
        shapes[len(shapes) // 2],
        10 * np.log10(peaks.mean(axis=0) / noise),
        fan.speed_hz(start_s) if fan and fan.at_work(start_s) else None,
    )


def _window_truth(
    response: Response, spectra: Floats, hz: Floats, damping: float, stiffening: float, scale: float
) -> tuple[Floats, Floats, Floats, Floats]:
    natural_hz = np.sqrt(response.squares) * stiffening / (2 * np.pi)
    inside = np.flatnonzero(natural_hz < hz[-1])
    forces = [response.inputs[at] @ spectra[:, np.abs(hz / natural_hz[at] - 1) < 0.02] for at in inside]
    # The median passes over the fan's tone.
    densities = np.array([2 * np.median(np.abs(force) ** 2) / np.log(2) / scale for force in forces])
    shapes = response.outputs[:, inside].T
    peaks = densities * (shapes**2).max(axis=1) / (2 * damping) ** 2 + 1e-300
    return natural_hz[inside], np.full(len(inside), damping), shapes, peaks


def score(hour: TrueHour, modes: list[Mode], tones_hz: list[float]) -> Counter[str]:
    """Counts that add up over hours. Each identified mode answers for one true mode at most."""
    clear = hour.over_noise_db >= LEAST_DB
    distinct = (hour.over_rest_db >= LEAST_DB) & (hour.hz < UNFILTERED * hour.rate_hz)
    counts = Counter(identified=len(modes), fans=int(bool(hour.fan_hz)))
    counts.update({"over the noise": int(clear.sum()), "that stand out": int(distinct.sum())})

    def at_fan(hz: float) -> bool:
        return abs(hz / (hour.fan_hz or np.inf) - 1) < 0.025

    counts["fans listed"] = int(any(map(at_fan, tones_hz)))
    counts["false tones"] = sum(not at_fan(hz) for hz in tones_hz)
    if not modes:
        return counts
    off, macs, own_macs = compared(hour, modes)
    good, real = (off < WITHIN) & (macs > LEAST_MAC), (off < REAL_WITHIN) & (macs > REAL_MAC)
    merit = 10.0 * real + 3 * (good & clear) + own_macs - off / REAL_WITHIN
    matched = {
        row: at for row, at in zip(*linear_sum_assignment(-merit * real), strict=True) if real[row, at]
    }
    for row, mode in enumerate(modes):
        if (at := matched.get(row)) is None:
            counts["spurious"] += 1
            # Near the fan, and with a narrower peak than any true mode has.
            counts["tones called modes"] += (
                at_fan(mode.frequency_hz) and mode.damping < 0.75 * hour.damping.min()
            )
            continue
        counts["found over the noise"] += int(good[row, at] and clear[at])
        counts["found that stand out"] += int(good[row, at] and distinct[at])
        counts["frequency held"] += int(abs(mode.frequency_hz - hour.hz[at]) < 1.96 * mode.frequency_std_hz)
        counts["damping held"] += int(abs(mode.damping - hour.damping[at]) < 1.96 * mode.damping_std)
    return counts


def compared(hour: TrueHour, modes: list[Mode]) -> tuple[Floats, Floats, Floats]:
    """As (identified, true): the relative error, the MAC with the repeated modes' span, and the plain MAC."""
    shapes = np.array([mode.shape for mode in modes])
    off = np.abs(np.array([mode.frequency_hz for mode in modes])[:, None] / hour.hz - 1)
    macs = [subspace_mac(shapes, hour.shapes[np.abs(hour.hz / hz - 1) < REPEATED]) for hz in hour.hz]
    return off, np.transpose(macs), np.transpose([subspace_mac(shapes, each[None]) for each in hour.shapes])
