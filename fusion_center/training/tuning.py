"""Bringing a frame model into line with the healthy structure as measured, before training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from shared.arrays import Complexes, Floats
from shared.frame.assembly import Frame
from shared.frame.expected import Expectation
from shared.frame.structure import Structure
from shared.model.pattern import Pattern, log_level, log_ratio
from shared.progress import Progress, quiet
from shared.site import Site

MOST_OFF = 0.3  # the largest error in the model's frequencies that is looked for, as a logarithm
STEP = 0.01
EXPECTED_ERROR = 0.04  # standard deviation of a member's stiffness or a joint's mass, before the measurements
DISTRUST = 10.0  # what a fit leaves is far from independent noise, so it counts this many times over
ROUNDS = 4
MOST_UNKNOWNS = 800  # a few sensors say little of more, and each takes time


@dataclass(frozen=True)
class Tuned:
    structure: (
        Structure  # its site has the damping and the noise as measured, the noise relative to the shaking
    )
    frequencies: float  # the real ones over the model's
    misfit: float  # what is left, as a root mean square of the log ratio


def tune(site: Site, patterns: Sequence[Pattern], progress: Progress = quiet) -> Tuned:
    """First overall stiffness, damping and noise; then each member's stiffness and each joint's mass."""
    tuned, frequencies, misfit = _overall(site, patterns)
    structure = Structure(Frame(tuned))
    moving = structure.free.reshape(-1, 6)[:, :3].sum(axis=1) > 0
    moving[len(site.joints) :] = False
    joints = [site.joints[index].name for index in np.flatnonzero(moving)]
    if len(site.members) + len(joints) <= MOST_UNKNOWNS:
        logs: Floats = np.zeros(len(site.members) + len(joints))
        for done in range(ROUNDS):
            progress("Tuning the frame model", done / ROUNDS)
            logs = _improved(structure, joints, logs, patterns)
            stiffness, mass = np.ones(len(structure.stiffness)), np.ones(len(moving))
            stiffness[: len(site.members)], mass[moving] = np.split(np.exp(logs), [len(site.members)])
            structure = Structure(structure.frame, stiffness, mass)
    return Tuned(structure, frequencies, misfit)


def _overall(site: Site, patterns: Sequence[Pattern]) -> tuple[Site, float, float]:
    model, ambient = Expectation(Structure(Frame(site))), site.ambient

    def misfits(factors: Floats) -> Floats:
        frequencies, damping, noise = factors
        signals = model.signals(
            model.weakening.response.transfer(model.hz, ambient.damping * damping, frequencies)
        )
        noisy = (model.noisy(signal, ambient.noise_ug_rthz * noise) for signal in signals)
        return np.concatenate([_mismatch(*pair) for pair in zip(noisy, patterns, strict=True)])

    starts = [np.exp([off, 0, 0]) for off in np.arange(-MOST_OFF, MOST_OFF + STEP / 2, STEP)]
    start = min(starts, key=lambda factors: np.abs(misfits(factors)).sum())
    most = np.exp([MOST_OFF + STEP, 1.5, 3])
    fit = least_squares(
        misfits,
        start,
        bounds=(1 / most, most),
        loss="soft_l1",
        x_scale=[STEP, 0.3, 0.3],
        ftol=1e-4,
        diff_step=1e-3,
    )
    frequencies, damping, noise = fit.x.tolist()
    measured = {
        "damping": min(ambient.damping * damping, 0.29),
        "noise_ug_rthz": ambient.noise_ug_rthz * noise,
    }
    sections = tuple(s.model_copy(update={"e_pa": s.e_pa * frequencies**2}) for s in site.sections)
    tuned = site.model_copy(update={"sections": sections, "ambient": ambient.model_copy(update=measured)})
    return tuned, frequencies, float(np.sqrt(np.mean(fit.fun**2)))


def _mismatch(covariances: Complexes, pattern: Pattern) -> Floats:
    """The model's log ratio to the measured pattern, whatever the level and colour of the shaking."""
    evened = covariances / np.exp(log_level(covariances, pattern.reference))
    bands, channels, _ = covariances.shape
    ratios = log_ratio(evened, pattern.whitening).reshape(bands, channels, channels)
    if channels > 1:
        ratios -= np.einsum("bii->b", ratios)[:, None, None] / channels * np.eye(channels)
    ratios[[0, -1]] = 0  # drift and filters spoil the end bands
    return ratios.ravel()


def _improved(structure: Structure, joints: list[str], logs: Floats, patterns: Sequence[Pattern]) -> Floats:
    """One Gauss-Newton step. Where the model fits badly, the answer stays near the design."""
    model, nudge = Expectation(structure), 0.02

    def misfit(transfer: Complexes) -> Floats:
        pairs = zip(model.outcome(transfer).covariances, patterns, strict=True)
        return np.concatenate([pattern.split(_mismatch(each[0], pattern))[0] for each, pattern in pairs])

    now = misfit(model.weakening.transfer)
    slopes = [now - misfit(model.weakening.weakened(name, [nudge])[0]) for name in structure.frame.members]
    slopes += [misfit(model.weakening.heavier(joint, nudge)) - now for joint in joints]
    jacobian = np.array(slopes, float) / nudge
    normal, pull = jacobian @ jacobian.T, jacobian @ (jacobian.T @ logs - now)
    left = now
    for _ in range(3):  # the noise is judged by what the step would leave
        better: Floats = np.linalg.solve(
            normal + (DISTRUST * np.mean(left**2) + 1e-6) / EXPECTED_ERROR**2 * np.eye(len(logs)), pull
        )
        left = now + jacobian.T @ (better - logs)
    return better.clip(-4 * EXPECTED_ERROR, 4 * EXPECTED_ERROR)
