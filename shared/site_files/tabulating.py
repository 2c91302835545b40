"""From a site to the text of its tables. A rare column is written only where some row needs it."""

import io
from collections.abc import Iterable, Mapping, Sequence

from shared.site import FREEDOMS, Mass, Member, Panel, Section, Sensor, Site, Springs, Support
from shared.site_files.frame import spring_unit
from shared.site_files.members import ENDS
from shared.site_files.sheet import listed
from shared.tables import write_csv

Cells = dict[str, object]  # by heading; None for a cell that need not be written


def frame_tables(site: Site) -> dict[str, str]:
    joints = [{"name": j.name, "x (m)": j.x_m, "y (m)": j.y_m, "z (m)": j.z_m} for j in site.joints]
    tables = {
        "joints": _csv(joints),
        "sections": _csv([_section(section) for section in site.sections]),
        "members": _csv([_member(member) for member in site.members]),
        "supports": _csv([_support(support) for support in site.supports], "joint,fixed"),
        "masses": _csv([_mass(mass) for mass in site.masses], "joint,mass (kg),loaded"),
    }
    if site.panels:
        tables["panels"] = _csv([_panel(panel) for panel in site.panels])
    if site.ties:
        tables["floors"] = _csv(
            [{"name": t.name, "joints": listed(t.joints), "kind": t.kind} for t in site.ties]
        )
    if not site.sections:  # its members name catalogue sections
        del tables["sections"]
    return tables


def sensors_table(sensors: Iterable[Sensor]) -> str:
    return _csv([_sensor(sensor) for sensor in sensors], "name,kind,gateway,joint,member,axes")


def _section(section: Section) -> Cells:
    return {
        "name": section.name,
        "area (m2)": section.area_m2,
        "Iy (m4)": section.iy_m4,
        "Iz (m4)": section.iz_m4,
        "J (m4)": section.j_m4,
        "shear area y (m2)": section.shear_y_m2,
        "shear area z (m2)": section.shear_z_m2,
        "E (Pa)": section.e_pa,
        "G (Pa)": section.g_pa,
        "poisson": section.poisson,
        "density (kg/m3)": section.density_kg_m3,
        "expansion (1/K)": section.expansion_per_c,
    }


def _member(member: Member) -> Cells:
    cells: Cells = {
        "name": member.name,
        "start": member.start,
        "end": member.end,
        "section": member.section,
        "region": member.region,
        "pinned": _yes(member.pinned),
        "roll (deg)": member.roll_deg or None,
        "added mass (kg/m)": member.added_kg_m or None,
        "segments": member.segments,
    }
    ends = zip(ENDS, (member.at_start, member.at_end), member.rigid_m, member.offsets_m, strict=True)
    for end, springs, rigid_m, offset_m in ends:
        cells[f"{end} release"] = " ".join(f for f, value in springs.given.items() if not value) or None
        cells |= {f"{end} {heading}": value or None for heading, value in _springs(springs).items()}
        cells |= {f"{end} rigid (m)": rigid_m or None} | _by_axis(f"{end} offset {{}} (m)", offset_m)
    return cells


def _support(support: Support) -> Cells:
    return {"joint": support.joint, "fixed": " ".join(support.fixed) or "none"} | _springs(support.springs)


def _mass(mass: Mass) -> Cells:
    cells: Cells = {"joint": mass.joint, "mass (kg)": mass.kg, "loaded": _yes(mass.loaded)}
    return (
        cells
        | _by_axis("mass {} (kg)", mass.directed_kg)
        | _by_axis("inertia {} (kg m2)", mass.inertia_kg_m2)
    )


def _panel(panel: Panel) -> Cells:
    return {
        "name": panel.name,
        "joints": listed(panel.joints),
        "shear (N/m)": panel.shear_n_m,
        "stretch (N/m)": panel.stretch_n_m or None,
        "mass (kg/m2)": panel.kg_m2,
        "outside": _yes(panel.outside),
    }


def _sensor(sensor: Sensor) -> Cells:
    turns = zip(("yaw", "pitch", "roll"), sensor.turn_deg, strict=True)
    return {
        "name": sensor.name,
        "kind": sensor.kind,
        "gateway": sensor.gateway,
        "joint": sensor.joint or "",
        "member": sensor.member or "",
        "axes": " ".join(sensor.axes),
        "along": sensor.along,
        **{f"{name} (deg)": turn or None for name, turn in turns},
    }


def _springs(springs: Springs) -> Cells:
    return {f"k{freedom} ({spring_unit(freedom)})": getattr(springs, freedom) for freedom in FREEDOMS}


def _by_axis(heading: str, values: Sequence[float]) -> Cells:
    return {heading.format(axis): value or None for axis, value in zip("xyz", values, strict=True)}


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


def _csv(rows: Sequence[Mapping[str, object]], if_empty: str = "name") -> str:
    headings = (
        [h for h in rows[0] if any(row[h] is not None for row in rows)] if rows else if_empty.split(",")
    )
    text = io.StringIO()
    write_csv(text, headings, ([row[heading] for heading in headings] for row in rows))
    return text.getvalue()
