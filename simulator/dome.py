"""The paper's dome: a Kiewitt hemisphere of 8 sectors and 4 rings, and the two ways it is instrumented."""

import math
from typing import Literal

from shared.site import Ambient, Gateway, Joint, Mass, Member, Sampling, Section, Sensor, Site, Support

Example = Literal["paper", "field"]

GAUGED = ("29", "32", "91", "105", "126")
DEAD_LOAD_KG_M2 = 200.0
# Each gateway's triaxial accelerometers as (ring, place in the ring). The first three stand along a rib.
_FIELD_SENSORS = (
    ((1, 1), (2, 2), (3, 3)),
    ((2, 4), (2, 6), (2, 8)),
    ((3, 13), (3, 16), (3, 20)),
    ((2, 0), (2, 12), (2, 14)),
)


def dome(example: Example = "field") -> Site:
    """The site of the paper's dome, 30 m across, with the sensors of the `example`: "field" or "paper".

    len(dome("field").members)  # 176
    """
    joints, members = kiewitt(radius_m=15.0, sectors=8, rings=4)
    shares = [1.0] * 49 + [0.5] * 32  # a joint on the ground has roof on one side only
    kg = DEAD_LOAD_KG_M2 * 2 * math.pi * 15.0**2 / sum(shares)
    return Site(
        name="dome",
        # With one channel on a clock, only fine bands tell members apart.
        sampling=Sampling(level=5 if example == "field" else 6),
        ambient=Ambient() if example == "field" else Ambient(noise_ug_rthz=0.0, steady=True),
        joints=joints,
        # The dead load includes the steel.
        sections=(pipe("ring", 0.18, 0.005, density_kg_m3=0), pipe("rib", 0.2, 0.006, density_kg_m3=0)),
        members=members,
        supports=tuple(Support(joint=joint.name) for joint in joints[-32:]),
        masses=tuple(
            Mass(joint=joint.name, kg=kg * share) for joint, share in zip(joints, shares, strict=True)
        ),
        sensors=(*_accelerometers(example), *_gauges(members, example)),
        gateways=tuple(Gateway(name=f"g{region}", region=region) for region in "1234"),
        watch=GAUGED if example == "paper" else (),
    )


def pipe(name: str, diameter_m: float, wall_m: float, density_kg_m3: float = 7850.0) -> Section:
    bore_m = diameter_m - 2 * wall_m
    inertia = math.pi * (diameter_m**4 - bore_m**4) / 64
    area = math.pi * (diameter_m**2 - bore_m**2) / 4
    return Section(
        name=name, area_m2=area, iy_m4=inertia, iz_m4=inertia, j_m4=2 * inertia, density_kg_m3=density_kg_m3
    )


def kiewitt(radius_m: float, sectors: int, rings: int) -> tuple[tuple[Joint, ...], tuple[Member, ...]]:
    """Joints from the crown down; then ribs, rings and diagonals, each from the crown down."""
    joints = []
    for ring in range(rings + 1):
        polar = math.pi / 2 * ring / rings
        for place in range(sectors * ring or 1):
            turn = 2 * math.pi * place / (sectors * ring or 1)
            x, y, z = math.sin(polar) * math.cos(turn), math.sin(polar) * math.sin(turn), math.cos(polar)
            x, y, z = (round(radius_m * value, 9) for value in (x, y, z))
            joints.append(Joint(name=_joint(ring, place, sectors), x_m=x, y_m=y, z_m=z))

    every = range(sectors)
    ribs = [(s, "rib", (r, s * r), (r + 1, s * (r + 1))) for r in range(rings) for s in every]
    hoops = [(p // r, "ring", (r, p), (r, p + 1)) for r in range(1, rings) for p in range(sectors * r)]
    diagonals = [
        (s, "rib", (r, s * r + step + side), (r + 1, s * (r + 1) + step + 1))
        for r in range(1, rings)
        for s in every
        for step in range(r)
        for side in (0, 1)
    ]
    members = tuple(
        Member(
            name=str(number),
            start=_joint(*start, sectors),
            end=_joint(*end, sectors),
            section=section,
            region=str(4 * sector // sectors + 1),
        )
        for number, (sector, section, start, end) in enumerate(ribs + hoops + diagonals, 1)
    )
    return tuple(joints), members


def _joint(ring: int, place: int, sectors: int = 8) -> str:
    return f"J{2 + sectors * ring * (ring - 1) // 2 + place % (sectors * ring)}" if ring else "J1"


def _accelerometers(example: Example) -> list[Sensor]:
    paper = (((0, 0), (2, 2)), ((2, 6),), ((2, 10),), ((2, 14),))
    places = [
        (f"g{number}", _joint(*place))
        for number, group in enumerate(_FIELD_SENSORS if example == "field" else paper, 1)
        for place in group
    ]
    return [
        Sensor(
            name=f"a{number}",
            kind="accelerometer",
            gateway=gateway,
            joint=joint,
            axes=("x", "y", "z") if example == "field" else ("z",),
        )
        for number, (gateway, joint) in enumerate(places, 1)
    ]


def _gauges(members: tuple[Member, ...], example: Example) -> list[Sensor]:
    gauges = [
        Sensor(name=f"{kind}{m.name}", kind=kind, gateway=f"g{m.region}", member=m.name, joint=joint)
        for m in members
        if m.name in GAUGED
        for kind, joint in (("strain", None), ("deflection", m.start))
    ]
    if example == "field":
        gauges += [Sensor(name=f"t{region}", kind="temperature", gateway=f"g{region}") for region in "1234"]
    return gauges
