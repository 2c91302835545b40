"""Where the part that a verdict names is: a member, a connection, a bearing or a panel."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shared.arrays import Floats
from shared.site import Site

CONNECTION_SHARE = 0.2  # of its member's length, over which a connection is drawn


@dataclass(frozen=True)
class Place:
    kind: Literal["member", "connection", "bearing", "panel"]
    outline_m: Floats  # (points, 3), to be joined by a line
    words: str

    @property
    def middle_m(self) -> Floats:
        return np.asarray((self.outline_m.min(axis=0) + self.outline_m.max(axis=0)) / 2)


def place_of(site: Site | None, name: str) -> Place | None:
    if not site:
        return None

    def at(*joints: str) -> Floats:
        return np.array([site.points_m[joint] for joint in joints])

    if member := site.members_by_name.get(name):
        words = f"from joint {member.start} to {member.end}, in region {member.region}"
        return Place("member", at(member.start, member.end), words)
    for member in site.members if "@" in name else ():
        for joint, other in ((member.start, member.end), (member.end, member.start)):
            if name == f"{member.name}@{joint}":
                end, far = at(joint, other)
                words = f"where member {member.name} meets joint {joint}, in region {member.region}"
                return Place("connection", np.array([end, end + CONNECTION_SHARE * (far - end)]), words)
    for support in site.supports:
        if name == site.bearing_name(support.joint):
            return Place("bearing", at(support.joint, support.joint), f"under joint {support.joint}")
    for panel in site.panels:
        if name == panel.name:
            words = f"between joints {', '.join(panel.joints)}"
            return Place("panel", at(*panel.joints, panel.joints[0]), words)
    return None


def named(name: str, site: Site | None = None) -> str:
    """With its kind, as in "bearing J1". Without the site, the name alone must tell."""
    if place := place_of(site, name):
        return f"{place.kind} {name}"
    return f"{'bearing' if name.startswith('@') else 'connection' if '@' in name else 'member'} {name}"
