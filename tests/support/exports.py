"""Small exports, as SAP2000 writes them, and what they import as."""

import numpy as np

from shared.frame.assembly import Frame
from shared.frame.structure import Structure
from shared.importing import read_description
from shared.importing.framing import framed_site

MATERIALS = "MATERIAL PROPERTIES 02 - BASIC MECHANICAL PROPERTIES"
SECTIONS = "FRAME SECTION PROPERTIES 01 - GENERAL"
FIXED = "U1=Yes U2=Yes U3=Yes R1=Yes R2=Yes R3=Yes"
E_PA, AREA_M2, IY_M4, IZ_M4, LENGTH_M, TIP_KG = 200e9, 0.02, 8e-5, 2e-5, 4.0, 1000.0

# A weightless column, fixed at its foot, with a tonne on its head.
COLUMN = {
    "PROGRAM CONTROL": ['ProgramName=SAP2000 Version=25.0.0 CurrUnits="KN, m, C"'],
    MATERIALS: ["Material=S UnitWeight=0 UnitMass=0 E1=200000000 U12=0.3 A1=1.2E-05"],
    SECTIONS: ["SectionName=R Material=S t3=0.2 t2=0.1 Area=0.02 TorsConst=4E-05 I33=8E-05 I22=2E-05"],
    "JOINT COORDINATES": ["Joint=1 XorR=0 Y=0 Z=0", "Joint=2 XorR=0 Y=0 Z=4"],
    "CONNECTIVITY - FRAME": ["Frame=C JointI=1 JointJ=2"],
    "FRAME SECTION ASSIGNMENTS": ["Frame=C AnalSect=R MatProp=Default"],
    "JOINT RESTRAINT ASSIGNMENTS": [f"Joint=1 {FIXED}"],
    "JOINT ADDED MASS ASSIGNMENTS": ["Joint=2 Mass1=1 Mass2=1 Mass3=1"],
}


def s2k_text(tables):
    blocks = (f'TABLE:  "{name}"\n' + "".join(f"   {row}\n" for row in rows) for name, rows in tables.items())
    return "File model.s2k was saved on m/d/yy at h:mm:ss\n \n" + " \n".join(blocks) + " \nEND TABLE DATA\n"


def s2k(folder, tables=None, more=None, base=COLUMN):
    """`tables` take the place of the base's, and `more` add rows to them."""
    merged = base | (tables or {})
    merged |= {name: [*merged.get(name, []), *rows] for name, rows in (more or {}).items()}
    (folder / "model.s2k").write_text(s2k_text(merged), encoding="utf-8")
    return folder / "model.s2k"


def grid_roof(bays):
    """A double-layer grid of 8 × bays² tubes, held along its edges. Half its mass is a dead load."""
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
        "PROGRAM CONTROL": COLUMN["PROGRAM CONTROL"],
        MATERIALS: ["Material=S UnitWeight=76.98 UnitMass=7.85 E1=210000000 U12=0.3"],
        SECTIONS: ["SectionName=CHS114 Material=S Area=0.00172 TorsConst=5.14E-06 I33=2.57E-06 I22=2.57E-06"],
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


def imported(path):
    """The site, and the kinds that were left out or approximated."""
    model = read_description(path)
    return framed_site(model, "site"), model.omissions.noted


def stiffness_n_m(site, joint, axis):
    structure = Structure(Frame(site))
    push = np.eye(structure.frame.size)[structure.frame.freedom(joint, axis)]
    return 1 / (push @ structure.displace(push))


def mass_kg(site):
    """In each direction."""
    return Frame(site).masses_kg.sum(axis=0)
