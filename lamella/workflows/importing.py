"""Start a site from another program's model."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pydantic import ValidationError

from lamella.workflows.check.layouts import mounts, propose, usual_axes
from lamella.workflows.check.soundness import FEW_MODES, USABLE, solve
from shared.arrays import Floats
from shared.errors import InputError
from shared.frame.assembly import Frame, Mechanism
from shared.frame.mesh import Mesh
from shared.frame.structure import Structure
from shared.importing import read_description
from shared.importing.framing import framed_site
from shared.importing.omissions import NAMES_SHOWN, Omission
from shared.importing.own_units import in_own_units
from shared.progress import Progress, quiet
from shared.site import Sampling, Site
from shared.site_files import Draft, read_draft, site_texts, write_new
from shared.site_files.regions import changed, with_gateways
from shared.site_files.tabulating import frame_tables
from shared.tables.cells import require_file

RATES_HZ = (10, 20, 25, 50, 100, 200, 500, 1000)
USUAL_TOP_HZ = 200  # a higher rate is chosen only to record the first few modes
MODES_WANTED = 12  # of the whole frame
MODES_ENOUGH = 60  # with those of single members
CYCLES = 100  # of the first mode in a window, which then resolves a peak of 1% damping
SHORTEST_WINDOW_S, FEWEST_SAMPLES = 40, 2048
MEMBERS_A_SENSOR, FEWEST_SENSORS, MOST_SENSORS = 12, 4, 24
MOST_NODES = 3000  # past this, mass along members makes training too slow


@dataclass(frozen=True)
class Imported:
    site: Site
    files: list[Path]
    program: str
    joints: int  # the user's own
    members: int
    left_out: list[Omission]
    mass_kg: float
    frequencies_hz: list[float]
    lumped_hz: list[float]  # with the members' mass at their ends; empty if none of it would move

    def record(self) -> dict[str, Any]:
        return {
            "joints": self.joints,
            "members": self.members,
            "left_out": [
                {
                    "kind": each.kind,
                    "count": len(each.names),
                    "treatment": each.treatment,
                    "names": list(each.names),
                    "mass_kg": round(each.mass_kg, 1),
                    "mass_share": round(each.mass_kg / self.mass_kg, 4),
                }
                for each in self.left_out
            ],
            "mass_kg": round(self.mass_kg, 1),
            "member_mass": self.site.member_mass,
            "frequencies_hz": self.frequencies_hz,
            "lumped_frequencies_hz": self.lumped_hz,
            "accelerometers": len(self.site.sensors),
            "rate_hz": self.site.sampling.rate_hz,
            "window_samples": self.site.sampling.window_samples,
        }


def import_site(folder: Path | str, file: Path | str, progress: Progress = quiet) -> Imported:
    """Write a site into `folder` from a SAP2000 text export, an IFC4 analysis model or a SAF workbook.

    The site has proposed accelerometers, and a rate and window to suit. No file is overwritten, and a model
    that a site cannot hold raises InputError with the causes.

        imported = import_site("hall", "hall.s2k")
        imported.members, imported.left_out, imported.frequencies_hz[0]
    """
    folder, file = Path(folder), Path(file)
    require_file(file)
    try:
        progress("Reading the model", 0)
        model = read_description(file)
        drawn = framed_site(model, re.sub(r"[^A-Za-z0-9]+", "-", file.stem).strip("-")[:31] or "site")
        progress("Solving the frame", 0)
        drawn, lumped_hz = _sampled(_as_read(drawn, model.length_unit).site)
        draft = _as_read(drawn, model.length_unit)
        if not (structure := solve(draft)):
            raise InputError(_mistakes(draft))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{file} was not imported: a {error.title.lower()}'s {fault['loc'][0]} is {fault['input']!s:.40} "
            f"({fault['msg'].lower()}): correct it in the model"
        ) from error
    except InputError as error:
        raise InputError(f"{file} was not imported: {error}") from error

    frame = structure.frame
    count = min(max(len(drawn.members) // MEMBERS_A_SENSOR, FEWEST_SENSORS), MOST_SENSORS)
    count = min(count, len(mounts(frame, usual_axes(drawn), count)))
    proposed = propose(structure, count, None, progress)
    texts = _texts(changed(drawn, sensors=proposed.sensors), model.length_unit)
    write_new(texts, folder)
    return Imported(
        proposed,
        [folder / name for name in texts],
        model.program,
        *model.counts,
        list(model.omissions.noted.values()),
        float(frame.masses_kg.sum(axis=0).max()),
        _lowest_hz(structure).tolist(),
        lumped_hz.tolist(),
    )


def _texts(site: Site, length_unit: str) -> dict[str, str]:
    """The members' regions are left out, so that they follow the sensors when those are moved."""
    unplaced = [member.model_copy(update={"region": ""}) for member in site.members]
    texts = site_texts(with_gateways(site, {}))
    texts["members.csv"] = frame_tables(site.model_copy(update={"members": unplaced}))["members"]
    return {name: in_own_units(t, length_unit) if name.endswith(".csv") else t for name, t in texts.items()}


def _as_read(site: Site, length_unit: str) -> Draft:
    """Through its files and back, to meet every check that a user's own tables meet."""
    with TemporaryDirectory() as folder:
        write_new(_texts(site, length_unit), Path(folder))
        draft = read_draft(folder)
    if not draft.site.members:
        raise InputError(_mistakes(draft))
    return draft


def _mistakes(draft: Draft) -> str:
    """By the names of their rows, since the user has no such files."""

    def lines() -> Iterator[str]:
        for mistake in draft.mistakes.of("mistake"):
            if (sheet := draft.sheets.get(mistake.file.stem)) and mistake.file.stem != "sensors":
                names = [name for name, line in sheet.lines.items() if line in mistake.rows][:NAMES_SHOWN]
                yield f"\n- {mistake.file.stem}{' ' * bool(names)}{', '.join(names)}: {mistake.message}"

    return "correct these in the model, and export it again:" + "".join(lines())


def _sampled(site: Site) -> tuple[Site, Floats]:
    """With a rate and window for the modes of the whole frame, and those modes' frequencies."""
    divided = changed(site, member_mass="along", sampling=Sampling(rate_hz=USUAL_TOP_HZ))
    try:
        lumped_hz = _lowest_hz(Structure(Frame(changed(site, member_mass="ends"))))
    except Mechanism:
        raise
    except InputError:  # a frame with no free joint has only its members' own modes
        lumped_hz = np.zeros(0)
    hz = lumped_hz if len(lumped_hz) else _lowest_hz(Structure(Frame(divided)))
    site = changed(divided, sampling=_sampling(hz, hz[-1]))
    if Mesh(site).places > MOST_NODES:
        return changed(site, member_mass="ends"), lumped_hz
    # The members' own modes may crowd the band. A lower rate then shows as much, for less work.
    all_hz = _lowest_hz(Structure(Frame(site)), MODES_ENOUGH)
    sampling = _sampling(hz, min(hz[-1], all_hz[-1]), all_hz[0])
    return changed(site, sampling=sampling), lumped_hz


def _sampling(hz: Floats, wanted_hz: float, lowest_hz: float = math.inf) -> Sampling:
    """For the first few of these modes, and up to `wanted_hz` as far as a usual rate goes."""
    needed_hz = max(min(wanted_hz / USABLE, USUAL_TOP_HZ), hz[:FEW_MODES][-1] / USABLE)
    rate_hz = next((rate for rate in RATES_HZ if rate >= needed_hz), RATES_HZ[-1])
    samples = max(rate_hz * max(CYCLES / min(hz[0], lowest_hz), SHORTEST_WINDOW_S), FEWEST_SAMPLES)
    return Sampling(rate_hz=rate_hz, window_samples=2 ** min(math.ceil(math.log2(samples)), 20))


def _lowest_hz(structure: Structure, count: int = MODES_WANTED) -> Floats:
    hz: Floats = np.sqrt(structure.lowest_modes(count)[0]) / (2 * np.pi)
    return hz
