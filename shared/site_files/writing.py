"""From a site to its files."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from shared.errors import InputError
from shared.site import Grading, Sensor, Site
from shared.site_files.regions import with_gateways
from shared.site_files.settings import FILE
from shared.tables import write_csv

_SETTINGS = """\
# A Lamella site. After each change, run: lamella check .
version = 1
name = {name}
{watch}

[tables]  # CSV or xlsx, with units in the headings; z points up
{tables}

[sampling]
rate_hz = {sampling.rate_hz}  # over twice the frequency of the modes to be watched
window_samples = {sampling.window_samples}  # one decision for each window
wavelet = "{sampling.wavelet}"
level = {sampling.level}  # the spectrum is split into 2^level bands

[ambient]
excitation = "{ambient.excitation}"  # "supports": the ground shakes; "loads": forces at the loaded joints
shaking_m_s2 = {ambient.shaking_m_s2}  # RMS at the supports
load_n = {ambient.load_n}  # RMS at each loaded joint
damping = {ambient.damping}  # share of critical
noise_ug_rthz = {ambient.noise_ug_rthz}  # from the accelerometers' data sheet

[grading]
losses = {losses}  # the shares of stiffness lost at which minor, moderate and severe begin
"""


def write_site(site: Site, folder: Path | str) -> Path:
    """Write into `folder` files that `read_site` turns back into `site`, and give the path of the site.toml.

    No file is ever replaced.

        write_site(lamella.dome(), "dome")
    """
    write_new(site_texts(site), Path(folder))
    return Path(folder) / FILE


def write_new(texts: Mapping[str, str], folder: Path) -> None:
    """Write every file, or none if any is there already."""
    if taken := [name for name in texts if (folder / name).exists() or (folder / name).is_symlink()]:
        raise InputError(
            f"{folder} already holds {', '.join(taken)}: nothing was written; choose a new place"
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)


def site_texts(site: Site) -> dict[str, str]:
    """Each file's name and text."""
    tables = (_frame_tables(site) if site.members else {}) | {"sensors": sensors_table(site.sensors)}
    watch = f"watch = {_toml(site.watch)}" if site.watch else '# watch = ["1", "2"]'
    settings = _SETTINGS.format(
        name=_toml(site.name),
        watch=f"{watch}  # the members that may be damaged, if not all",
        tables="\n".join(f'{name} = "{name}.csv"' for name in tables),
        sampling=site.sampling,
        ambient=site.ambient,
        losses=_toml(site.grading.losses),
    )
    return {FILE: settings + _rare_settings(site)} | {f"{name}.csv": text for name, text in tables.items()}


def sensors_table(sensors: Iterable[Sensor]) -> str:
    return _csv(
        "name,kind,gateway,joint,member,axes",
        ((s.name, s.kind, s.gateway, s.joint, s.member, " ".join(s.axes)) for s in sensors),
    )


def _frame_tables(site: Site) -> dict[str, str]:
    return {
        "joints": _csv("name,x (m),y (m),z (m)", ((j.name, j.x_m, j.y_m, j.z_m) for j in site.joints)),
        "sections": _csv(
            "name,area (m2),Iy (m4),Iz (m4),J (m4),E (Pa),poisson,density (kg/m3),expansion (1/K)",
            (
                (
                    s.name,
                    s.area_m2,
                    s.iy_m4,
                    s.iz_m4,
                    s.j_m4,
                    s.e_pa,
                    s.poisson,
                    s.density_kg_m3,
                    s.expansion_per_c,
                )
                for s in site.sections
            ),
        ),
        "members": _csv(
            "name,start,end,section,region,pinned",
            ((m.name, m.start, m.end, m.section, m.region, _yes(m.pinned)) for m in site.members),
        ),
        "supports": _csv("joint,fixed", ((s.joint, " ".join(s.fixed)) for s in site.supports)),
        "masses": _csv("joint,mass (kg),loaded", ((m.joint, m.kg, _yes(m.loaded)) for m in site.masses)),
    }


def _rare_settings(site: Site) -> str:
    """Those that differ from what would be assumed or derived."""
    groups: dict[str, Iterable[tuple[str, object]]] = {}
    if site.grading.weights != Grading().weights:
        groups["grading.weights"] = site.grading.weights.items()
    for member, table in site.grading.tables.items():
        groups[f"grading.tables.{_toml(member)}"] = table.items()
    if site.gateways != with_gateways(site, {}).gateways:
        for gateway in site.gateways:
            groups[f"gateways.{gateway.name}"] = (("region", gateway.region or ""), ("sees", gateway.sees))
    return "".join(
        f"\n[{heading}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in values)
        for heading, values in groups.items()
    )


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # TOML spells strings, numbers and lists as JSON does


def _yes(flag: bool) -> str:
    return "yes" if flag else "no"


def _csv(headings: str, rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    write_csv(text, headings.split(","), rows)
    return text.getvalue()
