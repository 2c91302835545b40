"""Small exports, as SAP2000 writes them, and what they import as."""

import numpy as np

from benchmarks.speed.importing import s2k_text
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


def s2k(folder, tables=None, more=None, base=COLUMN):
    """`tables` take the place of the base's, and `more` add rows to them."""
    merged = base | (tables or {})
    merged |= {name: [*merged.get(name, []), *rows] for name, rows in (more or {}).items()}
    (folder / "model.s2k").write_text(s2k_text(merged), encoding="utf-8")
    return folder / "model.s2k"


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
