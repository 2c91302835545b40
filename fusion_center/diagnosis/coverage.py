"""What the last hour's evidence could have seen. `intact` says no more than this."""

import numpy as np

from fusion_center.diagnosis.sequential import HOUR, Test
from shared.arrays import Flags, Floats
from shared.protocol.verdict import Coverage

SHOWN_SHARE = 0.75  # of the frame's prediction: what a real loss is sure to show, whatever the loading
IN_SIGHT = 1.3  # a part is waited for if a full hour would show it with this much to spare
LEAST_IN_SIGHT = 0.5  # the share of the parts in sight in usual weather, that must be so now
COARSEST_SHIFT = 0.05  # with no frame, `intact` needs a shift of frequency this small to have been visible


def shows(precisions: Floats, alarm: float) -> Floats:
    """How many times over a moderate loss would raise an alarm."""
    margins: Floats = SHOWN_SHARE * np.sqrt(precisions) / alarm
    return margins


class Checked:
    """`working` marks the gateways that have current evidence; a region's members need their own."""

    def __init__(self, test: Test, working: Flags, doubted: Flags | None) -> None:
        residuals, self._test = test.residuals, test
        margins = shows(self._precisions(test.counts[:, HOUR], test.weights[:, HOUR] * working), test.alarm)
        self.parts: Flags = residuals.watched & (margins >= 1) & np.append(working, True)[residuals.homes]
        if doubted is not None:
            self.parts &= ~doubted
        limits = test.alarm * test.errors[working, HOUR][residuals.is_shift[working]]
        self._finest = float(limits.min(initial=np.inf))
        members = self.parts & residuals.members
        # A signature grows with the loss no faster than the odds loss / (1 - loss) do.
        moderate = residuals.moderate / (1 - residuals.moderate)
        shown = moderate / margins[members].min(initial=np.inf)
        odds = max(shown, moderate * residuals.least[members].max(initial=0))
        shifts = limits[limits <= max(COARSEST_SHIFT, min(self._finest, 1))]
        self.coverage = Coverage(
            members_checked=int(members.sum()) if residuals.member_count else None,
            members=residuals.member_count or None,
            loss=float(np.ceil(100 * odds / (1 + odds)) / 100) if members.any() else None,
            frequency_shift=round(float(shifts.max()), 4) if len(shifts) and not members.any() else None,
            seconds=round(float(test.counts[working, HOUR].max(initial=0)) * test.evidence.window_s, 1),
        )

    def lacking(self) -> str | None:
        """Why this is not enough for `intact`."""
        test, residuals = self._test, self._test.residuals
        hour = np.full(len(test.counts), test.lengths[HOUR])
        usual = residuals.watched & (shows(self._precisions(hour, hour), test.alarm) >= IN_SIGHT)
        if usual.any() and (residuals.locates or self._finest > COARSEST_SHIFT):
            weights = hour * test.weights[:, HOUR] / test.counts[:, HOUR].clip(1)
            now = residuals.watched & (shows(self._precisions(hour, weights), test.alarm) >= IN_SIGHT)
            if now.sum() < LEAST_IN_SIGHT * usual.sum():
                return "the shaking is too weak, or too unlike the baseline's, to check the structure"
            waiting = int(np.sum(now & ~self.parts))
            return f"too few windows so far to check {waiting} of the parts in sight" if waiting else None
        if residuals.locates:
            return "the sensors cannot check any member for a moderate loss: see `lamella check`"
        if self._finest > 1:
            return "no natural frequency can be followed, so a change might not show: record for longer"
        if self._finest > COARSEST_SHIFT:
            return (
                f"these windows would show no shift of frequency under {self._finest:.0%}: record for longer"
            )
        return None

    def _precisions(self, counts: Floats, weights: Floats) -> Floats:
        residuals = self._test.residuals
        lasting = (counts * self._test.widening[:, HOUR])[:, None] * self._test.score_lasting
        precisions: Floats = weights @ (residuals.answers**2 / (residuals.noise + lasting))
        return precisions
