"""From a site to its files."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from shared.errors import InputError
from shared.site import Grading, Site
from shared.site_files.regions import with_gateways
from shared.site_files.settings import FILE
from shared.site_files.tabulating import frame_tables, sensors_table

_SETTINGS = """\
# A Lamella site. After each change, run: lamella check .
version = 2
name = {name}
member_mass = "{member_mass}"  # "along" gives members modes of their own; "ends" lumps it at the joints
{rare}\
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
steady = {steady}  # true only where no wind, crowd or machine can come, as on a shaking table

[grading]
losses = {losses}  # the shares of stiffness lost at which minor, moderate and severe begin
method = {method}  # which fusion grades a finding: "median", "fuzzy", "matter_element" or "fnn"
"""
_RARE = {
    "plane": "the frame moves only in this plane",
    "world": "simulate the real structure of this name, rather than the drawing",
}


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
    tables = (frame_tables(site) if site.members else {}) | {"sensors": sensors_table(site.sensors)}
    watch = f"watch = {_toml(site.watch)}" if site.watch else '# watch = ["1", "2"]'
    settings = _SETTINGS.format(
        name=_toml(site.name),
        member_mass=site.member_mass,
        rare="".join(
            f"{key} = {_toml(value)}  # {meaning}\n"
            for key, meaning in _RARE.items()
            if (value := getattr(site, key))
        ),
        watch=f"{watch}  # the members that may be damaged, if not all",
        tables="\n".join(f'{name} = "{name}.csv"' for name in tables),
        sampling=site.sampling,
        ambient=site.ambient,
        steady=str(site.ambient.steady).lower(),
        losses=_toml(site.grading.losses),
        method=_toml(site.grading.method),
    )
    return {FILE: settings + _rare_settings(site)} | {f"{name}.csv": text for name, text in tables.items()}


def _rare_settings(site: Site) -> str:
    """Those that differ from what would be assumed or derived."""
    groups: dict[str, Iterable[tuple[str, object]]] = {}
    if alerts := site.alerts.model_dump(exclude_defaults=True):
        groups["alerts"] = alerts.items()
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
