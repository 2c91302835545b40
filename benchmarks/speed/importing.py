"""From a SAP2000 export to a checked site with proposed sensors, by the two commands that users type."""

import tempfile
from pathlib import Path

from benchmarks.figure import Figure, at_most
from benchmarks.speed.commands import run

Tables = dict[str, list[str]]
BAYS = (5, 16)  # 200 and 2,048 members


def s2k_text(tables: Tables) -> str:
    blocks = (f'TABLE:  "{name}"\n' + "".join(f"   {row}\n" for row in rows) for name, rows in tables.items())
    return "File model.s2k was saved on m/d/yy at h:mm:ss\n \n" + " \n".join(blocks) + " \nEND TABLE DATA\n"


def grid_roof(bays: int) -> Tables:
    """A double-layer grid of 8 × bays² tubes, held along its edges. A dead load counts as mass."""
    top = {(i, j): f"T{i}-{j}" for i in range(bays + 1) for j in range(bays + 1)}
    low = {(i + 0.5, j + 0.5): f"B{i}-{j}" for i in range(bays) for j in range(bays)}
    steps = ((1, 0), (0, 1))
    bars = [
        (n, at[i + a, j + b])
        for at in (top, low)
        for (i, j), n in at.items()
        for a, b in steps
        if (i + a, j + b) in at
    ]
    bars += [(n, top[i + a, j + b]) for (i, j), n in low.items() for a in (-0.5, 0.5) for b in (-0.5, 0.5)]
    return {
        "PROGRAM CONTROL": ['ProgramName=SAP2000 CurrUnits="KN, m, C"'],
        "MATERIAL PROPERTIES 02 - BASIC MECHANICAL PROPERTIES": [
            "Material=S UnitWeight=76.98 UnitMass=7.85 E1=210000000 U12=0.3"
        ],
        "FRAME SECTION PROPERTIES 01 - GENERAL": [
            "SectionName=CHS114 Material=S Area=0.00172 TorsConst=5.14E-06 I33=2.57E-06 I22=2.57E-06"
        ],
        "JOINT COORDINATES": [
            f"Joint={name} XorR={3 * i} Y={2.7 * j} Z={z}"
            for z, at in ((2.2, top), (0, low))
            for (i, j), name in at.items()
        ],
        "CONNECTIVITY - FRAME": [f"Frame={n} JointI={a} JointJ={b}" for n, (a, b) in enumerate(bars, 1)],
        "FRAME SECTION ASSIGNMENTS": [f"Frame={n + 1} AnalSect=CHS114" for n in range(len(bars))],
        "JOINT RESTRAINT ASSIGNMENTS": [
            f"Joint={name} U1=Yes U2=Yes U3=Yes" for at, name in top.items() if {0, bays} & set(at)
        ],
        "MASS SOURCE": [
            "MassSource=M Elements=Yes Masses=Yes Loads=Yes IsDefault=Yes LoadPat=G Multiplier=1"
        ],
        "JOINT LOADS - FORCE": [f"Joint={name} LoadPat=G CoordSys=GLOBAL F3=-3" for name in top.values()],
    }


def measure() -> list[Figure]:
    figures = []
    for bays in BAYS:
        with tempfile.TemporaryDirectory() as scratch:
            export = Path(scratch) / "roof.s2k"
            export.write_text(s2k_text(grid_roof(bays)), encoding="utf-8")
            seconds, peaks_mb = zip(
                run("init", scratch, "--from", export), run("check", scratch), strict=True
            )
        name = f"init --from and check, {8 * bays**2:,} members"
        figures += [
            at_most(f"{name}: seconds", sum(seconds), 120),
            at_most(f"{name}: MB", max(peaks_mb), 2000),
        ]
    return figures
