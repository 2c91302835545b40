"""Links between two joints: rigid ones become rigid bodies, and the others short members on springs."""

import math

import numpy as np

from shared.importing.description import RIGID, Bar, Description, Stretch, unused
from shared.importing.profiles import Profile
from shared.site_files.materials import Material

AS_RIGID = 20.0  # a spring this many times as stiff as the stiffest member hardly gives way
STUB = 0.02  # the length of a link's member, as a share of the median member's


def add_couplings(model: Description) -> None:
    if not (model.couplings and model.bars):
        return
    lengths_m = np.array([model.length_m(bar) for bar in model.bars.values()]).clip(1e-3)
    rigidities = np.array([bar.rigidities for bar in model.bars.values()])
    limits = AS_RIGID * (rigidities / lengths_m[:, None]).max(axis=0).repeat(3)
    stub_m = STUB * float(np.median(lengths_m))
    stiff = Material(1e12, 0.0, 0.0, 0.0)
    area_m2, inertia_m4 = (5 * rigidities.max(axis=0) / stiff.e_pa).tolist()
    profile = Profile("link", area_m2, inertia_m4, inertia_m4, inertia_m4, area_m2, area_m2)

    for name, link in model.couplings.items():
        ties = tuple(math.inf if tie >= limit else tie for tie, limit in zip(link.ties, limits, strict=True))
        first, second = link.joints
        body = unused(f"link {name}", model.bodies)
        if ties == RIGID:
            model.bodies[body] = [first, second]
        elif any(ties):
            near = model.add_joint(f"link {name}", model.joints[second] - stub_m * link.axes[0])
            model.bodies[body] = [first, near]
            model.bars[unused(f"link {name}", model.bars)] = Bar(
                [near, second], [Stretch(1, profile, profile)], stiff, link.axes[2], (RIGID, ties)
            )
