"""A small building of three storeys and one bay each way, with each thing that a frame can hold."""

from itertools import pairwise

from shared.site import Gateway, Joint, Mass, Member, Panel, Section, Sensor, Site, Springs, Support, Tie
from shared.site_files.regions import changed

CORNERS = {"A": (0, 0), "B": (6, 0), "C": (6.5, 4), "D": (0, 4.5)}
ALL = ("x", "y", "z", "rx", "ry", "rz")
SECTION = Section(name="s", area_m2=6e-3, iy_m4=8e-5, iz_m4=1e-5, j_m4=2e-6)
BOLTED = Springs(x=2e8, y=5e7, z=4e7, rx=1e5, ry=4e6, rz=5e5)


def building(columns=None, beams=None, corners="ABCD", section=SECTION, **fields):
    """`columns` and `beams` are more fields for those members."""
    edges = list(pairwise(corners + corners[0] * (len(corners) > 2)))
    pairs = [(f"{c}{n - 1}", f"{c}{n}", columns) for n in (1, 2, 3) for c in corners]
    pairs += [(f"{a}{n}", f"{b}{n}", beams) for n in (1, 2, 3) for a, b in edges]
    site = Site(
        name="block",
        joints=[
            Joint(name=f"{c}{n}", x_m=CORNERS[c][0], y_m=CORNERS[c][1], z_m=3.5 * n)
            for n in range(4)
            for c in corners
        ],
        sections=[section],
        members=[
            Member(name=f"{a}-{b}", start=a, end=b, section="s", region="r", **more or {})
            for a, b, more in pairs
        ],
        supports=[Support(joint=f"{c}0", fixed=ALL) for c in corners],
        masses=[Mass(joint=f"{c}{n}", kg=500 + 100 * n) for n in (1, 2, 3) for c in corners],
        sensors=[Sensor(name="a", kind="accelerometer", gateway="g", joint="A3", axes=("x", "y", "z"))],
        gateways=[Gateway(name="g", region="r")],
    )
    return changed(site, **fields)


def everything():
    site = building(
        columns={"roll_deg": 30, "segments": 2, "rigid_m": (0, 0.2)},
        beams={
            "at_start": BOLTED,
            "at_end": Springs(ry=0, rz=1e5),
            "added_kg_m": 40,
            "offsets_m": ((0, 0, -0.1), (0, 0.05, 0)),
        },
        section=SECTION.model_copy(update={"shear_y_m2": 2e-3, "shear_z_m2": 1e-3, "g_pa": 7e10}),
    )
    along = Sensor(
        name="b",
        kind="accelerometer",
        gateway="g",
        member="A2-B2",
        along=0.3,
        axes=("z",),
        turn_deg=(10, 20, 30),
    )
    return changed(
        site,
        member_mass="along",
        supports=[
            *site.supports[:2],
            Support(joint="C0", fixed=(), springs=BOLTED),
            Support(joint="D0", fixed=("y", "z")),
        ],
        masses=[
            Mass(joint="A3", directed_kg=(900, 0, 50), inertia_kg_m2=(0, 0, 800)),
            Mass(joint="B2", kg=70),
        ],
        panels=[
            Panel(name="roof", joints=("A3", "B3", "C3", "D3"), shear_n_m=2e6, kg_m2=60),
            Panel(name="wall", joints=("A0", "B0", "B1"), shear_n_m=2e6, stretch_n_m=5e6, outside=False),
        ],
        ties=[
            Tie(name="first", joints=("A1", "B1", "C1", "D1")),
            Tie(name="core", joints=("C2", "D2"), kind="body"),
        ],
        sensors=[*site.sensors, along],
    )
