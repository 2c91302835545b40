"""Slabs, walls and cladding, as far as a frame can stand in for them."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from shared.arrays import Floats
from shared.frame.panels import corner_shares, facing_m2
from shared.importing.description import Description, Surface, unused
from shared.site import Panel

MOST_BENDING = 0.25  # beside its members'; to lose this much lowers a frequency by a tenth at most
RIGID_FLOOR_N_M = 1e9  # modulus times thickness, as of 35 mm of concrete
NEAR_M = 0.01


def panels_of(model: Description, framed: Collection[str]) -> list[Panel]:
    """`framed` are the joints that members hold. Floors, and masses at corners, join the description."""
    panels, omissions, beams = [], model.omissions, _beams(model)
    for level, surfaces in _by_plane(model):
        corners = dict.fromkeys(corner for surface in surfaces.values() for corner in surface.corners)
        hung = all(corner in framed for corner in corners)
        bends = _bending_share(model, surfaces.values(), *beams) > MOST_BENDING
        floor = level and all(_stretch_n_m(surface) >= RIGID_FLOOR_N_M for surface in surfaces.values())
        floor &= all(corner in framed for corner in corners if corner in model.supports)
        for name, surface in surfaces.items():
            if not (surface.thickness_m or surface.bending_thickness_m):
                omissions.note("load panels", name, "their mass is put at their corners", surface.kg)
            elif bends:
                omissions.refuse(
                    "slabs and walls (shells) that carry load by bending",
                    name,
                    "export a copy in which members stand in for them",
                )
            elif hung:
                treatment = "made panels, which are stiff in their plane alone and have their mass at corners"
                omissions.note("slabs, walls and cladding (shells)", name, treatment, surface.kg)
                panels.append(_panel(model, name, surface))
                continue
            elif floor:
                treatment = "made rigid floors, with their mass at the nearest joints"
                omissions.note("meshed slabs (shells)", name, treatment, surface.kg)
            else:
                omissions.refuse(
                    "surfaces (shells) with corners that no member holds",
                    name,
                    "export a copy with one unmeshed surface to a bay, or with braces in their place",
                )
            shares = corner_shares(np.array([model.joints[corner] for corner in surface.corners]))
            for corner, share in zip(surface.corners, shares, strict=True):
                model.masses_kg[corner] += share * surface.kg
        if floor and not hung:
            model.floors[unused(f"slab {next(iter(surfaces))}", model.floors)] = [
                corner for corner in corners if corner in framed
            ]
    return panels


def _by_plane(model: Description) -> list[tuple[bool, dict[str, Surface]]]:
    """Surfaces that lie in one plane, and whether it is level. Load panels are kept apart."""
    planes: dict[tuple[float, ...], dict[str, Surface]] = defaultdict(dict)
    for name, surface in model.surfaces.items():
        points_m = np.array([model.joints[corner] for corner in surface.corners])
        if len(points_m) < 3 or not (area_m2 := model.area_m2(surface)):
            model.omissions.note("surfaces without an area", name)
            continue
        normal = facing_m2(points_m) / area_m2
        normal *= np.sign(normal[np.abs(normal).round(2).argmax()])
        planes[*normal.round(2), round(normal @ points_m[0], 1), bool(surface.material)][name] = surface
    return [(plane[2] == 1, surfaces) for plane, surfaces in planes.items()]


def _beams(model: Description) -> tuple[Floats, Floats]:
    """Each bar's two ends, and its bending rigidity times its length."""
    bars = model.bars.values()
    ends_m = np.array([[model.joints[bar.joints[end]] for end in (0, -1)] for bar in bars])
    rigidities = [bar.rigidities[1] for bar in bars]
    return ends_m, np.linalg.norm(ends_m[:, 1] - ends_m[:, 0], axis=1) * rigidities


def _bending_share(model: Description, surfaces: Collection[Surface], ends_m: Floats, beams: Floats) -> float:
    """The surfaces' bending rigidity times their area, over the like for the bars among them."""
    plates = sum(
        s.material.e_pa * s.bending_thickness_m**3 / 12 * model.area_m2(s) for s in surfaces if s.material
    )
    if not plates:
        return 0
    points_m = np.array([model.joints[corner] for surface in surfaces for corner in surface.corners])
    within = (ends_m > points_m.min(axis=0) - NEAR_M) & (ends_m < points_m.max(axis=0) + NEAR_M)
    return float(plates / max(beams[within.all(axis=(1, 2))].sum(), 1e-9))


def _stretch_n_m(surface: Surface) -> float:
    return surface.material.e_pa * surface.thickness_m if surface.material else 0


def _panel(model: Description, name: str, surface: Surface) -> Panel:
    poisson = surface.material.poisson if surface.material else 0
    return Panel(
        name=unused(f"surface {name}", model.bars) if name in model.bars or name in model.joints else name,
        joints=tuple(surface.corners),
        shear_n_m=_stretch_n_m(surface) / (2 + 2 * poisson),
        stretch_n_m=_stretch_n_m(surface),
        kg_m2=max(surface.kg, 0) / model.area_m2(surface),
        outside=False,  # no export says which are
    )
