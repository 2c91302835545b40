"""What site.toml holds."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args

import pywt
from pydantic import BaseModel, Field, field_validator

from shared.errors import InputError
from shared.service.settings_files import read_settings
from shared.site import Alerting, Ambient, Grading, Indicator, Name, Part, Plane, Sampling, Slug
from shared.site_files.mistakes import Mistakes

FILE = "site.toml"


class TableFiles(Part):
    """File names, relative to site.toml."""

    joints: Name | None = None
    sections: Name | None = None
    members: Name | None = None
    supports: Name | None = None
    masses: Name | None = None
    panels: Name | None = None
    floors: Name | None = None
    sensors: Name


class GatewayChoices(Part):
    region: str | None = None  # "" for none; derived if absent
    sees: tuple[Name, ...] = ()


class SiteSettings(Part):
    version: Literal[1, 2]
    name: Slug
    plane: Plane | None = None
    member_mass: Literal["along", "ends"] | None = None  # "along" since version 2
    world: Literal["hall"] | None = None
    watch: tuple[Name, ...] = ()
    tables: TableFiles
    sampling: Sampling = Sampling()
    ambient: Ambient = Ambient()
    grading: Grading = Grading()
    alerts: Alerting = Alerting()
    gateways: dict[Slug, GatewayChoices] = Field(default_factory=dict)

    @field_validator("watch", mode="before")
    @classmethod
    def _numbers_are_names(cls, names: object) -> object:
        return [str(n) if type(n) is int else n for n in names] if isinstance(names, list) else names


class _TablesAlone(BaseModel):
    version: object = None
    tables: TableFiles


def read_site_toml(path: Path, mistakes: Mistakes) -> SiteSettings | None:
    """Defaults stand in for faulty settings, so that the tables can still be checked."""
    try:
        settings = read_settings(SiteSettings, path)
    except InputError as error:
        first, *problems = str(error).split("\n  ")
        if not problems:
            line = re.search(r"at line (\d+)", first)
            mistakes.add(path, int(line[1]) if line else None, first.removeprefix(f"{path} "))
            return None
    else:
        problems = _problems(settings)
        if not problems:
            return settings
    for problem in problems:
        wording = re.sub("String should match pattern .*", "use up to 31 letters, digits, - and _", problem)
        mistakes.add(path, line_of(path, problem.partition(": ")[0]), wording)
    try:
        alone = read_settings(_TablesAlone, path)
        return SiteSettings(version=1 if alone.version == 1 else 2, name="site", tables=alone.tables)
    except InputError:
        return None


def line_of(path: Path, setting: str) -> int | None:
    """The line that holds a setting such as "sampling.rate_hz", or else the nearest heading above it."""
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    found = None
    for key in setting.split("."):
        sets = re.compile(rf"\s*(?:\[(?:\S+\.)?)?[\"']?{re.escape(key)}[\"']?\s*[=.\]]")
        found = next((n for n, line in enumerate(lines, 1) if n >= (found or 0) and sets.match(line)), found)
    return found


def _problems(settings: SiteSettings) -> list[str]:
    sampling, grading = settings.sampling, settings.grading
    holds = {
        "sampling.rate_hz: give a rate from 0.1 to 20000": 0.1 <= sampling.rate_hz <= 20_000,
        'sampling.wavelet: name an orthogonal wavelet, such as "db20"': (
            sampling.wavelet in pywt.wavelist(kind="discrete") and pywt.Wavelet(sampling.wavelet).orthogonal
        ),
        f"sampling.window_samples: too few for {2**sampling.level} bands; "
        f"give at least {16 << sampling.level}, or lower the level": (
            sampling.window_samples >= 16 << sampling.level
        ),
        "grading.losses: give three rising shares between 0 and 1": _rising(0, *grading.losses, 1),
        f"grading.weights: give one for each of {', '.join(get_args(Indicator))}": (
            set(grading.weights) == set(get_args(Indicator))
        ),
    }
    for member, table in grading.tables.items():
        for indicator, edges in table.items():
            holds[f"grading.tables.{member}.{indicator}: give five rising edges"] = _rising(*edges)
    return [problem for problem, fine in holds.items() if not fine]


def _rising(*values: float) -> bool:
    return all(low < high for low, high in pairwise(values))
