"""From the user's bars and links to a site's members, each of one section and between two joints."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.importing.description import SAME_PLACE_M, Bar, Description, Ties, roll_deg, unused
from shared.importing.profiles import Profile
from shared.site import FREEDOMS, Member, Point, Section, Springs
from shared.site_files.members import UNPLACED

AS_FIXED = 1e18  # the stiffest spring that a site takes
TAPER_STEPS = 4  # of a tapered stretch as long as its bar
SAME_SHARE = 0.02  # of a bar's length: no piece shorter than this is cut for a change of section
ODDEST_SHAPE = 999.0  # a site refuses a moment further than this from its area squared, as a wrong unit
LIGHTEST_KG_M3 = 100.0  # and a density under this


class Cutter:
    """Gathers members and their sections. The joints that they need join the description."""

    def __init__(self, model: Description) -> None:
        self.members: list[Member] = []
        self.sections: dict[str, Section] = {}
        self._model = model

    def cut(self, name: str, bar: Bar) -> None:
        model = self._model
        start_m, end_m = np.array([model.joints[bar.joints[end]] for end in (0, -1)]) + bar.offsets_m
        length_m = float(np.linalg.norm(end_m - start_m))
        if length_m < SAME_PLACE_M or (end_m - start_m) @ model.span_m(bar) <= 0:
            raise InputError(f'the member "{name}" has no length between its ends: correct or remove it')
        along = (end_m - start_m) / length_m

        # A member runs along the bar's axis to the point nearest its joint. What lies past the bar is rigid.
        feet_m = [float((model.joints[joint] - start_m) @ along) for joint in bar.joints]
        feet_m[0], feet_m[-1] = min(feet_m[0], 0), max(feet_m[-1], length_m)
        stops = {
            foot_m: joint
            for joint, foot_m in zip(bar.joints, feet_m, strict=True)
            if foot_m in (feet_m[0], feet_m[-1]) or 0 < foot_m < length_m
        }
        for number, share in enumerate(_changes(bar), 1):
            if all(abs(share * length_m - other) > SAME_SHARE * length_m for other in (0, length_m, *stops)):
                stops[share * length_m] = model.add_joint(
                    f"{name}.{number}", start_m + share * length_m * along
                )

        pieces = list(pairwise(sorted(stops)))
        for number, (first_m, last_m) in enumerate(pieces, 1):
            profile = _profile_at(bar, (max(first_m, 0) + min(last_m, length_m)) / 2 / length_m)
            section = self._section(profile, bar)
            own_kg_m = (bar.own_mass * bar.material.density_kg_m3 - section.density_kg_m3) * profile.area_m2
            arms_m = [start_m + at_m * along - model.joints[stops[at_m]] for at_m in (first_m, last_m)]
            self.members.append(
                Member(
                    name=name if len(pieces) == 1 else unused(f"{name}/{number}", model.bars),
                    start=stops[first_m],
                    end=stops[last_m],
                    section=section.name,
                    region=UNPLACED,
                    # Hinges between the pieces would make a chain of it.
                    pinned=bar.axial and len(pieces) == 1,
                    at_start=_end(bar, 0, len(pieces)) if number == 1 else Springs(),
                    at_end=_end(bar, 1, len(pieces)) if number == len(pieces) else Springs(),
                    roll_deg=roll_deg(along, bar.up),
                    rigid_m=(round(max(-first_m, 0), 6), round(max(last_m - length_m, 0), 6)),
                    offsets_m=(_offset_m(arms_m[0]), _offset_m(arms_m[1])),
                    added_kg_m=max(own_kg_m + bar.added_kg / (feet_m[-1] - feet_m[0]), 0),
                )
            )

    def _section(self, profile: Profile, bar: Bar) -> Section:
        """Under the profile's name, with a number after it if members use that in different ways."""
        material, stated = bar.material, (profile.iy_m4, profile.iz_m4, profile.j_m4)
        least, most = (profile.area_m2**2 * ODDEST_SHAPE**power for power in (-1, 1))
        iy, iz, j = (min(max(moment, least), most) if moment > 0 else moment for moment in stated)
        if (iy, iz, j) != stated:
            treatment = "brought within a thousandfold of their area squared"
            self._model.omissions.note("sections with moments that no shape has", profile.name, treatment)
        usual = math.isclose(bar.own_mass, 1, rel_tol=1e-4) and material.density_kg_m3 >= LIGHTEST_KG_M3
        section = Section(
            name=profile.name,
            area_m2=profile.area_m2,
            iy_m4=iy,
            iz_m4=iz,
            j_m4=j,
            shear_y_m2=profile.shear_y_m2 or None,
            shear_z_m2=profile.shear_z_m2 or None,
            e_pa=material.e_pa,
            g_pa=material.g_pa,
            poisson=material.poisson,
            density_kg_m3=material.density_kg_m3 if usual else 0,
            expansion_per_c=material.expansion_per_c,
        )
        number = 1
        while self.sections.setdefault(section.name, section) != section:
            number += 1
            section = section.model_copy(update={"name": f"{profile.name} ({number})"})
        return section


def springs(ties: Ties) -> Springs:
    return Springs(**{freedom: tie for freedom, tie in zip(FREEDOMS, ties, strict=True) if tie < AS_FIXED})


def _offset_m(arm_m: Floats) -> Point:
    x, y, z = np.where(np.abs(arm_m) < 1e-6, 0, arm_m) if np.linalg.norm(arm_m) > SAME_PLACE_M else (0, 0, 0)
    return x, y, z


def _end(bar: Bar, end: int, pieces: int) -> Springs:
    ties = bar.ends[end]
    return springs((*ties[:4], 0, 0) if bar.axial and pieces > 1 else ties)


def _changes(bar: Bar) -> Iterator[float]:
    """Where along a bar its section steps."""
    begin = 0.0
    for stretch, following in zip(bar.stretches, [*bar.stretches[1:], None], strict=True):
        if stretch.first != stretch.last:
            steps = max(2, math.ceil(TAPER_STEPS * (stretch.until - begin)))
            yield from np.linspace(begin, stretch.until, steps + 1)[1:].tolist()
        elif following and not stretch.last == following.first == following.last:
            yield stretch.until
        begin = stretch.until


def _profile_at(bar: Bar, share: float) -> Profile:
    begin = 0.0
    for stretch in bar.stretches:
        if share <= stretch.until:
            return stretch.profile_at((share - begin) / (stretch.until - begin))
        begin = stretch.until
    return bar.stretches[-1].last
