"""What a drawing leaves unknown of the structure that was built, and how far each may be off."""

import numpy as np
from scipy import linalg

from fusion_center.training.physics.dynamics import Dynamics
from shared.arrays import Floats
from shared.frame.assembly import Frame
from shared.frame.panels import facing_m2
from shared.frame.structure import Structure
from shared.model.mounting import sensor_rows
from shared.site import Site, Springs

# Standard deviations of logarithms: of one part, and of a family of like parts together.
OWN = {"member": 0.1, "connection": 0.3, "bearing": 0.4, "panel": 0.3, "link": 1e-3}
FAMILY = {"member": 0.2, "connection": 0.7, "bearing": 1.0, "panel": 0.7, "link": 0.0}
OVERALL = 0.5  # of every stiffness together
OWN_MASS, NEARBY_MASS, SPAN_MASS = 0.08, 0.1, 0.2
DAMPING, MOUNTING = 0.7, 0.05
GIVE = 3.0  # a support that is drawn as fixed starts this many times as stiff as the members that meet there


def with_give(site: Site) -> Site:
    """No real support is fixed, so each rests on stiff springs, which the fit may soften."""
    frame, supports = Frame(site), []
    for support in site.supports:
        stiffness = GIVE * frame.diagonal[frame.freedom(support.joint, "x") + np.arange(3)].sum()
        held = {axis: stiffness for axis in "xyz" if axis in support.held and not support.springs.elastic}
        supports.append(support.model_copy(update={"springs": Springs(**support.springs.given, **held)}))
    return Site(**{name: getattr(site, name) for name in Site.model_fields} | {"supports": tuple(supports)})


class Unknowns:
    """A vector of them holds logarithms over the drawing's: of each part's stiffness, of the mass around each
    joint, and of the damping; and then the errors in the entries of each sensor's mounting.
    """

    def __init__(self, site: Site) -> None:
        frame = self.frame = Frame(with_give(site))
        joints_m = frame.points_m[: len(frame.joints)]
        self.carriers = np.zeros(len(frame.points_m), int)  # of each node's mass: a joint, or else a member
        self.carriers[: len(joints_m)] = range(len(joints_m))
        spans = [index for index, chain in enumerate(frame.mesh.chains) if len(chain) > 2]
        for carrier, member in enumerate(spans, len(joints_m)):
            self.carriers[frame.mesh.chains[member][1:-1]] = carrier
        blocks = [
            np.ones((rows.stop - rows.start,) * 2)
            for gateway in site.gateways
            for rows in sensor_rows(site, gateway.name)
        ]
        self.mounted = np.nonzero(linalg.block_diag(*blocks))
        parts, joints = len(frame.parts), len(joints_m)
        self.damping = parts + joints + len(spans)
        self.stiffness, self.mass = slice(0, parts), slice(parts, self.damping)
        self.mounting = slice(self.damping + 1, None)

        self.families = self._families(site)
        kinds = [part.kind for part in frame.parts]
        alike = np.equal.outer(self.families, self.families)
        related = alike * np.square([FAMILY[kind] for kind in kinds])
        apart = np.linalg.norm(joints_m[:, None] - joints_m, axis=2) / np.ptp(joints_m, axis=0).max()
        self.prior = linalg.block_diag(
            np.diag(np.square([OWN[kind] for kind in kinds])) + related + OVERALL**2,
            OWN_MASS**2 * np.eye(joints) + NEARBY_MASS**2 * np.exp(-3 * apart),
            OWN_MASS**2 * np.eye(len(spans)) + SPAN_MASS**2 * alike[np.ix_(spans, spans)],
            DAMPING**2,
            MOUNTING**2 * np.eye(len(self.mounted[0])),
        )

    def dynamics(self, values: Floats, like: Dynamics | None = None) -> Dynamics:
        frame = self.frame
        structure = Structure(frame, np.exp(values[self.stiffness]), np.exp(values[self.mass])[self.carriers])
        mounting = np.eye(frame.sensed.shape[0])
        mounting[self.mounted] += values[self.mounting]
        return Dynamics(
            structure, min(frame.site.ambient.damping * np.exp(values[self.damping]), 0.3), mounting, like
        )

    def _families(self, site: Site) -> np.ndarray:
        """In words. Members of one section are a family if they are all level, all upright or all sloping."""
        rises = np.abs(self.frame.directions[:, 2])
        lies = np.select([rises < 0.05, rises > 0.99], ["level", "upright"], "sloping")
        members = [
            f"{lie} members of {m.section}" for m, lie in zip(self.frame.site.members, lies, strict=True)
        ]
        frame, drawn = self.frame, set(site.part_names)
        named = {
            name: f"the connections of {members[member]}" for name, (member, _) in frame.member_ends.items()
        }
        for panel in frame.site.panels:
            facing = facing_m2(frame.points_m[[frame.joints[joint] for joint in panel.joints]])
            named[panel.name] = "walls" if abs(facing[2]) < np.linalg.norm(facing) / 2 else "decks"
        others = [
            named.get(p.name) or ("supports" if p.kind == "bearing" and p.name not in drawn else f"{p.kind}s")
            for p in frame.parts[len(members) :]
        ]
        return np.array([*members, *others])
