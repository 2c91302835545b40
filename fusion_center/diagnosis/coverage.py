"""What the last hour's evidence could have seen. `intact` says no more than this."""

import math

import numpy as np

from fusion_center.diagnosis.frequencies import COARSEST_SHIFT, Heard, frequencies_heard
from fusion_center.diagnosis.residuals import Residuals
from fusion_center.diagnosis.sequential import HOUR, Test
from shared.arrays import Flags, Floats
from shared.protocol.verdict import Coverage

SHOWN_SHARE = 0.75  # of the frame's prediction: what a real loss is sure to show, whatever the loading
IN_SIGHT = 1.3  # a part is waited for if a full hour would show it with this much to spare
LEAST_IN_SIGHT = 0.5  # the share of the parts in sight in usual weather, that must be so now


def shows(precisions: Floats, alarm: float) -> Floats:
    """How many times over a moderate loss would raise an alarm."""
    margins: Floats = SHOWN_SHARE * np.sqrt(precisions) / alarm
    return margins


class Checked:
    """`working` marks the gateways that have current evidence; a region's members need their own."""

    def __init__(self, test: Test, working: Flags, doubted: Flags | None) -> None:
        residuals, self._test = test.residuals, test
        counts, weights = test.counts[:, HOUR], test.weights[:, HOUR]
        hour = np.full(len(counts), test.lengths[HOUR], np.float32)
        # The hour so far; a full hour of the usual shaking; and a full hour of the present shaking.
        hours = [counts, hour, hour], [weights * working, hour, hour * weights / np.maximum(counts, 1)]
        margins, usual, present = shows(self._precisions(*map(np.array, hours)), test.alarm)
        self._usually_in_sight: Flags = residuals.watched & (usual >= IN_SIGHT)
        self._in_sight: Flags = residuals.watched & (present >= IN_SIGHT)
        at_home = np.array([*working.tolist(), True])[residuals.homes]
        self.parts: Flags = residuals.watched & (margins >= 1) & at_home
        if doubted is not None:
            self.parts &= ~doubted
        members = self.parts & residuals.members
        checked = int(np.count_nonzero(members))
        self.heard = heard = Heard() if checked else frequencies_heard(test, working)
        self.coverage = Coverage(
            members_checked=checked if residuals.member_count else None,
            members=residuals.member_count or None,
            loss=_loss(residuals, margins[members].min(), residuals.least[members].max())
            if checked
            else None,
            frequency_shift=heard.shift,
            frequencies_hz=heard.frequencies_hz,
            seconds=round(float((counts * working).max()) * test.evidence.window_s, 1),
        )

    def lacking(self) -> str | None:
        """Why this is not enough for `intact`."""
        residuals, usual, now = self._test.residuals, self._usually_in_sight, self._in_sight
        # With a frame only members earn it: sound connections and bearings say nothing of those.
        earning = residuals.members if residuals.locates else residuals.watched
        if (usual & earning).any() and (residuals.locates or self.heard.finest > COARSEST_SHIFT):
            if _is_few(now, usual) or _is_few(now & earning, usual & earning):
                return "the shaking is too weak, or too unlike the baseline's, to check the structure"
            waiting = np.count_nonzero(now & ~self.parts)
            return f"too few windows so far to check {waiting} of the parts in sight" if waiting else None
        if residuals.locates:
            return "the sensors cannot check any member for a moderate loss: see `lamella check`"
        return self.heard.lacking()

    def _precisions(self, counts: Floats, weights: Floats) -> Floats:
        """Of so many windows, of so much weight in all, each given as (cases, gateways): (cases, scores)."""
        test = self._test
        gains = test.gains(counts.T, test.widening[:, HOUR, None])
        precisions: Floats = np.einsum("gsc,gc,sg->sc", gains, test.residuals.answers, weights)
        return precisions


def _is_few(now: Flags, usual: Flags) -> bool:
    return bool(np.count_nonzero(now) < LEAST_IN_SIGHT * np.count_nonzero(usual))


def _loss(residuals: Residuals, margin: float, least: float) -> float:
    """The smallest that would have shown. A signature grows no faster than the odds loss / (1 - loss) do."""
    odds = residuals.moderate / (1 - residuals.moderate) * max(1 / float(margin), float(least))
    return math.ceil(100 * odds / (1 + odds)) / 100
