"""From a site's files to the site, with every mistake that can be found without solving the frame."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from shared.errors import InputError
from shared.site import Site, from_version_1
from shared.site_files import frame, members, panels
from shared.site_files.mistakes import Mistakes, Severity, refusal
from shared.site_files.regions import changed, with_gateways
from shared.site_files.sections import SECTIONS, read_sections
from shared.site_files.sensors import SENSORS, read_sensors
from shared.site_files.settings import FILE, SiteSettings, line_of, read_site_toml
from shared.site_files.sheet import Sheet

FRAME = (frame.JOINTS, SECTIONS, members.MEMBERS, frame.SUPPORTS, frame.MASSES, panels.PANELS, panels.FLOORS)

log = logging.getLogger(__name__)


@dataclass
class Draft:
    """What could be read. `site` holds the sound rows, and has a frame only if all of the frame is sound."""

    path: Path
    mistakes: Mistakes = field(default_factory=Mistakes)
    sheets: dict[str, Sheet] = field(default_factory=dict)
    site: Site = field(default_factory=lambda: Site(name="site"))
    settings_sound: bool = False  # site.toml has no mistake so far

    def report(self, setting: str, message: str, severity: Severity = "mistake") -> None:
        """A mistake in site.toml, at a setting such as "sampling.rate_hz"."""
        self.mistakes.add(self.path, line_of(self.path, setting), f"{setting}: {message}", severity)
        self.settings_sound &= severity == "warning"


def read_site(path: Path | str) -> Site:
    """The site at `path`, a site.toml or its folder, in SI units. Raises InputError, naming every mistake.

    read_site("bridge").joints[0].x_m
    """
    draft = read_draft(path)
    if mistakes := draft.mistakes.of("mistake"):
        raise refusal(mistakes)
    for sheet in draft.sheets.values():
        for message in sheet.ignored:
            log.warning("%s: %s", sheet.path, message)
    return draft.site


def read_draft(path: Path | str) -> Draft:
    path = Path(path) / FILE if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist: give a {FILE} or its folder, or make one with lamella init")
    draft = Draft(path)
    settings = read_site_toml(path, draft.mistakes)
    if settings is not None:
        draft.settings_sound = not draft.mistakes.of("mistake")
        for layout in (*FRAME, SENSORS):
            name = getattr(settings.tables, layout.name)
            file = path.parent / name.replace("\\", "/") if name else None
            draft.sheets[layout.name] = Sheet(layout, file, draft.mistakes, settings.version)
        draft.site = with_gateways(_assemble(draft, settings), settings.gateways)
        _check_names(draft, settings)
    return draft


def _assemble(draft: Draft, settings: SiteSettings) -> Site:
    sheets = draft.sheets
    if any(sheets[layout.name].path for layout in FRAME):
        _require_frame(draft)
    joints = frame.read_joints(sheets["joints"])
    clad, ties = panels.read_panels(sheets, joints), panels.read_floors(sheets)
    drawn = members.read_members(sheets, joints, {joint for tie in ties for joint in tie.joints})
    parts = {
        "joints": tuple(joints.values()),
        "sections": read_sections(sheets["sections"], drawn),
        "members": drawn,
        "panels": clad,
        "ties": ties,
        "supports": frame.read_supports(sheets["supports"], sheets["joints"]),
        "masses": frame.read_masses(sheets["masses"], sheets["joints"]),
    }
    site = Site(
        name=settings.name,
        plane=settings.plane,
        member_mass=settings.member_mass or ("ends" if settings.version == 1 else "along"),
        world=settings.world,
        sampling=settings.sampling,
        ambient=settings.ambient,
        grading=settings.grading,
        alerts=settings.alerts,
        sensors=read_sensors(sheets),
        watch=tuple(sheets["members"].find(name) or name for name in settings.watch),
    )
    whole = changed(site, **parts)
    _check_held(draft, whole)
    if not all(sheets[layout.name].sound for layout in FRAME):
        return site
    return from_version_1(whole) if settings.version == 1 else whole


def _require_frame(draft: Draft) -> None:
    for name in ("joints", "sections", "members", "supports"):
        sheet = draft.sheets[name]
        if name == "sections" and sheet.version > 1:
            continue  # members may name catalogue sections
        if sheet.path is None:
            draft.report("tables", f'a frame needs its {name}: add {name} = "{name}.csv"')
        elif sheet.readable and not sheet.rows:
            sheet.fail([None], f"has headings but no rows: a frame needs its {name}, so add them")
        sheet.readable = bool(sheet.rows)  # so that its absence is not reported again for every row
        sheet.sound &= sheet.readable


def _check_held(draft: Draft, site: Site) -> None:
    """Sensors and loads at joints that cannot move."""
    held = {support.joint: set(support.held) for support in site.supports}
    sensors, by_loads = draft.sheets["sensors"], site.ambient.excitation == "loads"
    for sensor in site.sensors:
        axes = {"z"} if sensor.kind == "deflection" else set(sensor.axes)
        fixed = held.get(sensor.joint or "", set())
        if (stuck := axes & fixed) and (fixed >= set("xyz") or not any(sensor.turn_deg)):
            cause = f'joint "{sensor.joint}" is a support, fixed in {" ".join(sorted(stuck))}'
            if stuck == axes and (by_loads or sensor.kind == "deflection"):
                sensors.fail([sensor.name], f"{cause}, so this sensor reads nothing: move it to a free joint")
            else:
                sensors.warn(
                    [sensor.name], f"{cause}, where it reads only the ground: a free joint shows more"
                )
    loaded = [mass for mass in site.masses if mass.loaded and not held.get(mass.joint, set()) >= set("xyz")]
    if by_loads and site.members and draft.sheets["masses"].sound and not loaded:
        draft.report(
            "ambient.excitation",
            'no free joint is loaded: write yes under "loaded" in the masses table where traffic or wind '
            'pushes, or set excitation = "supports"',
        )


def _check_names(draft: Draft, settings: SiteSettings) -> None:
    """What site.toml says of members, gateways and regions."""
    drawn, sensors, site = draft.sheets["members"], draft.sheets["sensors"], draft.site

    def require(setting: str, names: Iterable[str], known: Iterable[str], remedy: str) -> None:
        for name in sorted(set(names) - set(known)):
            draft.report(setting, f'"{name}" is unknown: {remedy}')

    if drawn.readable:
        require("watch", site.watch, drawn.lines, "name a member, or remove it")
        require("grading.tables", site.grading.tables, drawn.lines, "name a member, or remove its table")
    if sensors.sound:
        gateways = [gateway.name for gateway in site.gateways]
        require("gateways", settings.gateways, gateways, f"the sensors are on {', '.join(gateways)}")
    if sensors.sound and site.members:
        remedy = f"the regions are {', '.join(site.regions)}"
        for gateway in site.gateways:
            require(f"gateways.{gateway.name}.region", filter(None, [gateway.region]), site.regions, remedy)
            require(f"gateways.{gateway.name}.sees", gateway.sees, site.regions, remedy)
        if all(gateway.sees for gateway in site.gateways):
            seen = {region for gateway in site.gateways for region in gateway.sees}
            for region in sorted({member.region for member in site.watched} - seen):
                draft.report("gateways", f'no gateway sees region "{region}": add it to the "sees" of one')
