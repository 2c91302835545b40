"""Following each mode's frequency and shape, though modes overlap and the loading changes.

Whatever shook a structure, it then rings with its own modes. So in the block Hankel matrix of the covariances
between later and earlier samples, every column is a mixture of the modes' free decays. The loading only
chooses the mixtures. Commissioning finds the decays, as subspace identification does, and what a window has
outside them says how each mode has changed. This is Basseville's subspace residual.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shared.arrays import Complexes, Floats, Integers
from shared.signals.lags import hankel_of, toeplitz_of, unstretched

STEPS, SETTLED, MOST_STRETCH = 3, 0.004, 0.1  # in finding the common shift
# One window says only roughly what its noise is like, so the baseline's counts too, by these shares.
USUAL_OUTSIDE, USUAL_EARLIER = 0.2, 0.02
LEAST_HEARD = 0.03  # the share of a mode's motion that the past must foretell
# The templates fit small changes only. A mode is lost if it turns further off than this share, and than so
# many times its damping, while they read less than the last.
FAR, FAR_DAMPINGS, SHOWING = 0.025, 2.5, 0.015
# If they agree that it has fallen, its turning is the reading from so many dampings on. A rise is never read
# so, because a low mode whose shape has changed turns with the higher ones.
FALLEN_DAMPINGS = 1.5
# What is left of a tone leans on a mode by this many windows' variance, out to about this share of frequency.
TONE_LEANING, TONE_REACH = 10.0, 0.025
STRETCH, FINEST_STRETCH = 0.01, 0.0005  # standard deviations of the common shift: in all, and in its estimate
MOST_SPREAD = 1e4


@dataclass(frozen=True)
class Matched:
    """One window against the templates."""

    scores: Floats  # (modes, changes)
    information: Floats  # (modes x changes) squared: the scores that a unit of each change would give
    heard: Floats  # (modes,) see LEAST_HEARD
    moves: Floats  # (modes,) in log frequency, by how far each turns in a sample: rough, but for any size


@dataclass(frozen=True)
class Poles:
    """What commissioning learns. A mode's *changes* are of its log frequency, its log damping, and its shape
    at each channel, as a share of its motion at the channel that moves most.
    """

    frequencies_hz: Floats  # (modes,) rising
    logs: Complexes  # of their poles: how far each fades, and turns, in one sample
    later: Floats  # (size, size): `later @ hankel @ earlier` is diagonal. The first rows are the structure's,
    earlier: Floats  # (size, order) and the rest lie *outside* its decays
    lefts: Complexes  # (modes, order) from the structure's rows to each mode
    templates: Complexes  # (modes, changes, size - order): what each change adds outside
    harmless: Floats  # the covariance of the lasting changes that say nothing of damage
    leaning: Floats  # (modes,) the share of one window's variance that may last, under another loading
    noise: float  # the scores' variance, over their information
    windows: float  # the readings are made the best for a mean of so many
    followed: Integers  # (readings, 2) the mode of each, and its channel, or -1 for its frequency
    variances: Floats  # (1 + readings,) of such a mean, in usual windows

    @classmethod
    def none(cls) -> Self:
        row, table, waves = np.zeros(0), np.zeros((0, 0)), np.zeros((0, 0), complex)
        return cls(row, row + 0j, table, table, waves, waves, table, row, 0, 1, np.zeros((0, 2), int), row)

    @property
    def count(self) -> int:
        """Of the readings that `shifts` gives."""
        return len(self.variances)

    @property
    def columns(self) -> Integers:
        """The followed changes, among those that `estimates` gives."""
        modes, channels = self.followed.T
        return np.append(0, 1 + modes * self.templates.shape[1] + np.where(channels < 0, 0, 2 + channels))

    def shifts(self, lagged: Floats, tones_hz: Floats, stretch: float) -> tuple[Floats, Floats]:
        """The logarithm of all frequencies together, then each followed change; NaN for an unheard mode.

        And the *spread* of each: its variance over the usual. Heat has little effect on any but the first.
        `stretch` is a first guess at that one, or NaN.
        """
        if not self.count or not lagged.any():
            return np.full(self.count, np.nan), np.ones(self.count)
        stretch = float(np.nan_to_num(stretch))
        for _ in range(STEPS):
            stretch = min(max(stretch, -MOST_STRETCH), MOST_STRETCH)
            matched = self.match(unstretched(lagged, stretch))
            changes, variances = self.estimates(matched, tones_hz, self.columns)
            step = changes[0]
            changes[0] = stretch = stretch + step
            if not abs(step) > SETTLED:
                break
        spreads = variances / self.variances
        changes[(spreads > MOST_SPREAD) & np.isfinite(changes)] = 0  # they say nothing, and may be any size
        return changes, spreads.clip(1, MOST_SPREAD)

    def match(self, lagged: Floats) -> Matched:
        """Weighted by the window's own noise, so that whatever this loading makes loud is shut out."""
        order, blocks = self.earlier.shape[1], len(self.later) // lagged.shape[1]
        now, stepped = (self.later @ (hankel_of(lagged, lag) @ self.earlier) for lag in (0, 1))
        later = self.later @ toeplitz_of(lagged, blocks) @ self.later.T
        earlier = self.earlier.T @ toeplitz_of(lagged.swapaxes(1, 2), blocks) @ self.earlier
        rows, columns = _inverse(later[order:, order:], USUAL_OUTSIDE), _inverse(earlier, USUAL_EARLIER)

        sources = self.lefts @ now[:order]  # each mode's share in each column
        mixtures, templates = columns @ sources.T, np.concatenate(self.templates)
        weighted = templates.real @ rows + 1j * (templates.imag @ rows)
        scores = np.einsum("mcs,sm->mc", weighted.reshape(self.templates.shape), now[order:] @ mixtures)
        information = np.zeros(2 * scores.shape)
        for others, theirs in ((templates, mixtures), (templates.conj(), mixtures.conj())):
            shared = (sources @ theirs).astype(np.complex64)[:, None, :, None]
            information += 2 * ((weighted @ others.T).reshape(information.shape) * shared).real

        # Each mode by itself, less whatever the outside rows can account for.
        filters = np.hstack([self.lefts, -self.lefts @ later[:order, order:] @ rows])
        past = (filters @ now).conj() @ columns
        foretold, turned = (np.sum(filters @ each * past, axis=1) for each in (now, stepped))
        heard = foretold.real / (np.sum(filters @ later * filters.conj(), axis=1).real + 1e-30)
        moves = np.log((np.abs(np.angle(turned)) + 1e-9) / self.logs.imag)
        return Matched(2 * scores.real, information.reshape(scores.size, -1), heard, moves)

    def estimates(self, matched: Matched, tones_hz: Floats, columns: Integers) -> tuple[Floats, Floats]:
        """The best estimate of each change, were it the only one; and the variance of a mean of such windows.

        This is generalised least squares. The common shift is column 0, and the modes' changes follow it.
        """
        information, each = matched.information, self.templates.shape[1]
        apart = np.log(tones_hz[:, None] / self.frequencies_hz) / TONE_REACH
        toned = TONE_LEANING * np.exp(-(apart**2) / 2).sum(axis=0)
        lasting = np.kron(np.diag(self.leaning + toned), np.ones((each, each)))
        covariance = self.noise * information * (1 / self.windows + lasting)
        covariance += information @ self.harmless @ information
        covariance += np.diag(1e-3 * np.abs(covariance.diagonal()) + 1e-20)  # no shape has a size of its own
        answers = np.column_stack([information[:, ::each].sum(axis=1), information])[:, columns]
        weights = np.linalg.solve(covariance, answers)
        variances = 1 / np.sum(weights * answers, axis=0).clip(1e-9)
        changes = matched.scores.ravel() @ weights * variances
        # The common shift is harmless to the other changes, but is no error in itself.
        variances[columns == 0] = np.maximum(variances[columns == 0] - STRETCH**2, FINEST_STRETCH**2)

        modes, kinds = np.divmod(columns - 1, each)
        single, shown = (kinds == 0) & (columns > 0), np.zeros(len(toned))
        shown[modes[single]] = changes[single] * np.sign(matched.moves[modes[single]])
        dampings, heard = -self.logs.real / self.logs.imag, matched.heard >= LEAST_HEARD
        fallen = (-matched.moves > np.maximum(FAR, FALLEN_DAMPINGS * dampings)) & (shown > 0) & (toned < 1)
        changes = np.where(single & (fallen & heard)[modes], matched.moves[modes], changes)
        far = np.abs(matched.moves) > np.maximum(FAR, FAR_DAMPINGS * dampings)
        lost = ~heard | (far & ~fallen & (shown < SHOWING))
        lost &= toned < 1  # a tone may hide a mode
        return np.where(np.where(columns == 0, lost.all(), lost[modes]), np.nan, changes), variances


def _inverse(covariance: Floats, usual_share: float) -> Floats:
    """Of a window's covariance, with some of the baseline's, which is the identity here."""
    usual = np.float32(usual_share * abs(np.median(covariance.diagonal())) + 1e-20)
    return np.linalg.inv(covariance + usual * np.eye(len(covariance), dtype=np.float32))
