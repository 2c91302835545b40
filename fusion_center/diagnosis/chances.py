"""How likely each cause of a change is, given that the frame is not quite the structure.

A real signature departs from the frame's by some share of its size, however long it is watched. So causes
whose signatures differ by less than that share divide the probability between them. A member and its
connections are often such, and together they are one *place*.
"""

import numpy as np

from fusion_center.diagnosis.atlas import LOSSES, Atlas
from fusion_center.diagnosis.locator import Located
from shared.arrays import Floats, Integers
from shared.protocol.verdict import Candidate
from shared.site import Site

CANDIDATES = 5
LEAST_CHANCE = 0.006  # no candidate is less likely: the frame may be wrong in a way that nothing shows
LEAST_ERROR = 0.08  # the share of a signature that is wrong in any one direction, however well the frame fits
MISFIT_SHARE = 0.25  # of the pattern that the fit leaves unexplained: what adds to that error's variance
CAUTION, CAUTIOUS_SHARE = 4.0, 0.1  # the whole variance may be this many times greater, with this chance
SURE_END = 0.9  # the share of its place's chance from which a connection is named, and not its member
WORTH_A_LOOK = 0.05  # the chance from which another part is listed beside a finding


def places_of(site: Site, atlas: Atlas) -> Integers:
    """For each cause, the row that stands for its place: its member's if it is a connection, else its own."""
    names, members = atlas.names.tolist(), site.members_by_connection
    rows = {names[row]: row for row in np.flatnonzero(atlas.kinds == "part").tolist()}
    return np.array([rows.get(members.get(name, ""), row) for row, name in enumerate(names)])


def signature_variance(unexplained: float) -> float:
    """Of the real signature around the frame's, as a share of its energy."""
    return LEAST_ERROR**2 + MISFIT_SHARE * unexplained


def loss_of(located: Located, row: int) -> float:
    return float(np.average(LOSSES, weights=np.exp((located.costs[row] - located.costs[row].min()) / -2)))


class Chances:
    """`causes` holds each one's own. They add up to `sureness`, the chance that any is the truth."""

    def __init__(
        self, located: Located, atlas: Atlas, places: Integers, variance: float, sureness: float = 1.0
    ) -> None:
        self._located, self._atlas, self._places = located, atlas, places
        priors = -2 * np.log(atlas.odds)
        evidence = located.costs - priors[:, None]
        evidence -= evidence.min()
        # In units of the noise's variance, in which the gain is the signature's energy.
        whole = 1 + variance * max(float(located.gains.sum()), 0)
        sharp, blunt = (atlas.odds * np.exp(evidence / (-2 * whole * by)).sum(axis=1) for by in (1, CAUTION))
        mixed = (1 - CAUTIOUS_SHARE) * sharp / sharp.sum() + CAUTIOUS_SHARE * blunt / blunt.sum()
        self.causes: Floats = sureness * mixed
        # A member differs from its ends by its own vibration, which the fit hardly knows.
        self._warily = blunt

    def ranked(self) -> dict[int, Candidate]:
        """The likeliest places, by the row that names each. A member's chance includes its connections'."""
        totals = np.bincount(self._places, self.causes, len(self.causes))
        ranked: dict[int, Candidate] = {}
        for place in np.lexsort((self._located.costs.min(axis=1), -totals)).tolist():
            if len(ranked) == CANDIDATES:
                break
            if self._atlas.kinds[place] == "load" or self._places[place] != place:
                continue
            within = self._warily * (self._places == place)
            if within[likeliest := int(within.argmax())] > SURE_END * within.sum():
                row, chance = likeliest, self.causes[likeliest]
            else:
                row, chance = place, totals[place]
            if all(each.member != self._atlas.names[row] for each in ranked.values()):  # soft, or seized
                ranked[row] = self._candidate(row, float(chance))
        return ranked

    def ends(self, row: int) -> list[Candidate]:
        """Those connections of a member in which its loss may well lie."""
        rows = np.flatnonzero((self._places == row) & (self.causes >= WORTH_A_LOOK)).tolist()
        return [self._candidate(each, float(self.causes[each])) for each in rows if each != row]

    def _candidate(self, row: int, chance: float) -> Candidate:
        return Candidate(
            member=str(self._atlas.names[row]),
            loss=round(loss_of(self._located, row), 3),
            confidence=int(1e4 * (LEAST_CHANCE + (1 - CANDIDATES * LEAST_CHANCE) * chance)) / 1e4,
        )
