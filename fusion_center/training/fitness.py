"""How well a frame matches the measurements, before and after it was fitted, and what the fit changed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusion_center.training.observed import Observed
from fusion_center.training.physics.fitting import Fit
from fusion_center.training.physics.unknowns import GIVE
from shared.arrays import Floats
from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from shared.model.pattern import floored, usable, usable_bands, whitener
from shared.model.record import FrameFit, PairedMode
from shared.site import Site

# Shares of the measured pattern's detail that the fitted frame leaves unexplained.
POOR, UNFIT = 0.02, 0.5
NOTEWORTHY = 0.05  # a smaller change of a stiffness or a mass is not listed
MOST_MODES = 10


@dataclass(frozen=True)
class Fitness:
    record: FrameFit
    notes: tuple[str, ...]

    @property
    def locates(self) -> bool:
        return self.record.unexplained < UNFIT


def fitness_of(site: Site, fit: Fit, observed: Sequence[Observed]) -> Fitness:
    unexplained = unexplained_share(fit, observed)
    modes = _paired(site, fit, observed)
    record = FrameFit(unexplained=round(unexplained, 3), modes=modes, changes=_changes(fit))
    compared = ", ".join(f"{m.measured_hz:.2f} Hz (drawn {m.drawn_hz:.2f})" for m in modes[:4])
    share = f"{unexplained:.1%} of the measured pattern stays unexplained after fitting"
    share += f"; the measured frequencies are {compared}" if modes else ""
    advice = "check the sensors' joints and axes, the supports, the masses and any cladding"
    if unexplained >= UNFIT:
        note = (
            f"the frame is unfit for locating, so changes will name sensors, not members: {share}; {advice}"
        )
    elif unexplained >= POOR:
        note = (
            f"the frame is a poor drawing of the structure, so findings will be less sure: {share}; {advice}"
        )
    else:
        note = f"the frame fits the measurements well: {unexplained:.1%} of their pattern stays unexplained"
    return Fitness(record, (note,))


def unexplained_share(fit: Fit, observed: Sequence[Observed]) -> float:
    """The misfit's energy, over that of a model that knows of no resonance at all."""
    left = whole = 0.0
    for misfits, own in zip(fit.misfits, observed, strict=True):
        measured = usable(own.mean_covariances())
        evened = measured / np.einsum("bii->b", measured)[:, None, None]
        root = whitener(
            evened.mean(axis=0, keepdims=True) if len(evened.T) > 1 else measured.mean(axis=0)[None]
        )
        logs = np.log(np.linalg.eigvalsh(root @ floored(evened if len(evened.T) > 1 else measured) @ root))
        whole += float(np.sum((logs - logs.mean()) ** 2))
        left += float(np.sum(misfits**2)) * measured[0].size
    return min(left / (whole + 1e-12), 1.0)


def _paired(site: Site, fit: Fit, observed: Sequence[Observed]) -> tuple[PairedMode, ...]:
    """The measured peaks, each with the drawn and the fitted mode that is most like it."""
    frame, top_hz = Frame(site), site.sampling.rate_hz / 2
    squares, shapes = Structure(frame).modes_below(1.5 * top_hz)
    models = (np.sqrt(squares) / (2 * np.pi), frame.sensed @ shapes), (fit.dynamics.hz, fit.dynamics.outputs)
    peaks = np.sort(np.concatenate([own.modes.frequencies_hz[~own.tones] for own in observed]))
    means = [own.mean_covariances() for own in observed]
    pairs = []
    for group in np.split(peaks, np.flatnonzero(np.diff(np.log(peaks)) > 0.015) + 1)[
        : MOST_MODES * len(peaks[:1])
    ]:
        hz = float(np.median(group))
        band = min(int(hz / top_hz * len(means[0])), len(means[0]) - 1)
        if usable_bands(len(means[0]))[band]:
            measured = [np.linalg.eigh(each[band].real) for each in means]
            (drawn_hz, drawn_mac), (fitted_hz, fitted_mac) = (
                _likest(hz, measured, fit, *each) for each in models
            )
            pairs.append(
                PairedMode(
                    measured_hz=round(hz, 3),
                    drawn_hz=drawn_hz,
                    drawn_mac=drawn_mac,
                    fitted_hz=fitted_hz,
                    fitted_mac=fitted_mac,
                )
            )
    return tuple(pairs)


def _likest(
    hz: float, measured: Sequence[tuple[Floats, Floats]], fit: Fit, model_hz: Floats, outputs: Floats
) -> tuple[float, float]:
    """A mode's frequency and MAC. Gateways share no clock, so the MAC is a mean of theirs, by power."""
    macs, total = np.zeros(len(model_hz)), sum(values[-1] for values, _ in measured)
    for (values, vectors), rows in zip(measured, fit.bands.rows, strict=True):
        strong = vectors[:, values > values[-1] / 4]  # close modes share a band
        shares = np.sum((strong.T @ outputs[rows]) ** 2, axis=0) / (
            np.sum(outputs[rows] ** 2, axis=0) + 1e-30
        )
        macs += values[-1] / total * shares
    heard = np.sum(outputs**2, axis=0)
    best = int(np.argmax(macs - np.abs(np.log(model_hz / hz)) - (heard < 0.02 * np.median(heard))))
    return round(float(model_hz[best]), 3), round(float(macs[best]), 2)


def _changes(fit: Fit) -> tuple[str, ...]:
    unknowns, structure, frame = fit.unknowns, fit.dynamics.structure, fit.dynamics.frame
    said = []
    for family in dict.fromkeys(unknowns.families.tolist()):
        factor = float(np.exp(fit.values[unknowns.stiffness][unknowns.families == family].mean()))
        if family == "supports":
            said.append(
                f"supports drawn as fixed rest on springs {GIVE * factor:.2g} times as stiff as their members"
            )
        elif family != "links" and abs(factor - 1) >= NOTEWORTHY:
            said.append(
                f"{family} are {abs(factor - 1):.0%} {'stiffer' if factor > 1 else 'softer'} than drawn"
            )
    heavier = float(structure.masses_kg[2::6].sum() / frame.masses_kg[:, 2].sum()) - 1
    if abs(heavier) >= NOTEWORTHY:
        said.append(
            f"the structure is {abs(heavier):.0%} {'heavier' if heavier > 0 else 'lighter'} than drawn"
        )
    errors = np.abs(fit.dynamics.mounting - np.eye(len(fit.dynamics.mounting))).max(axis=1)
    channels = [channel for gateway in frame.site.gateways for channel in frame.site.channels(gateway.name)]
    if askew := [channel for channel, error in zip(channels, errors, strict=True) if error > 0.15]:
        said.append(f"channels {', '.join(askew)} seem askew or off in gain, by over 15%")
    return (*said, f"the damping is {fit.dynamics.damping:.1%} of critical")
