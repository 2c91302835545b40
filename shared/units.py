"""Units as people and loggers spell them, and their size in the units that Lamella works in."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

G_M_S2 = 9.80665
DAY_S = 86400.0

# For each working unit: how many of it another unit holds, and that unit's spellings as `_spelling`
# leaves them.
_SIZES: dict[str, dict[float, str]] = {
    "m/s²": {
        1.0: "m/s2 ms-2 m/s/s m/sec2 mps2 ms2 m_s2",
        1e-2: "cm/s2 gal",
        1e-3: "mm/s2",
        1e-6: "um/s2",
        1e-9: "nm/s2",
        0.3048: "ft/s2",
        0.0254: "in/s2",
        G_M_S2: "g g's gn",
        G_M_S2 * 1e-3: "mg milli-g",
        G_M_S2 * 1e-6: "ug micro-g",
    },
    "m/m": {
        1.0: "m/m mm/mm in/in strain ε",
        1e-2: "% percent",
        1e-3: "mm/m ‰ millistrain",
        1e-6: "um/m uε ue ustrain ustr microstrain microstrains ppm",
    },
    "mm": {
        1.0: "mm",
        1e-3: "um",
        10.0: "cm",
        1e3: "m metre metres meter meters",
        25.4: "in inch",
        304.8: "ft",
    },
    "°C": {1.0: "°c degc c celsius k kelvin", 5 / 9: "°f degf fahrenheit"},
    "s": {
        1.0: "s sec secs second seconds sek",
        1e-3: "ms msec millis millisecond milliseconds",
        1e-6: "us usec micros microsecond microseconds",
        1e-9: "ns nanos nanosecond nanoseconds",
        60.0: "min minutes",
        3600.0: "h hr hours",
        86400.0: "days",
    },
    "Hz": {1.0: "hz 1/s sps s/s samples/s", 1e3: "khz ks/s"},
    "m²": {1.0: "m2", 1e-4: "cm2", 1e-6: "mm2", 0.0254**2: "in2"},
    "m⁴": {1.0: "m4", 1e-8: "cm4", 1e-12: "mm4", 0.0254**4: "in4"},
    "Pa": {1.0: "pa n/m2", 1e3: "kpa kn/m2", 1e6: "mpa n/mm2", 1e7: "kn/cm2", 1e9: "gpa kn/mm2"}
    | {6894.757: "psi", 6894757.0: "ksi"},
    "kg": {1.0: "kg", 1e3: "t tonne tonnes", 0.45359237: "lb"},
    "kg/m³": {1.0: "kg/m3", 1e3: "t/m3 g/cm3"},
    "N": {1.0: "n", 1e3: "kn"},
    "N/m": {1.0: "n/m", 1e3: "kn/m n/mm", 1e6: "mn/m kn/mm", 175126.835: "kip/in", 14593.903: "kip/ft"},
    "N·m/rad": {1.0: "nm/rad n.m/rad", 1e-3: "nmm/rad", 1e3: "knm/rad kn.m/rad kn-m/rad", 1e6: "mnm/rad"}
    | {112.98483: "kip-in/rad", 1355.8179: "kip-ft/rad"},
    "kg/m": {1.0: "kg/m", 1e3: "t/m", 1.48816394: "lb/ft"},
    "kg/m²": {1.0: "kg/m2", 1e3: "t/m2", 4.88242764: "lb/ft2 psf"},
    "kg·m²": {1.0: "kgm2", 1e3: "tm2"},
    "°": {1.0: "° deg degree degrees", 57.29577951308232: "rad"},
    "1/°C": {1.0: "1/°c 1/k 1/c /°c /k", 1e-6: "um/m/°c um/m/k ppm/°c ppm/k"},
    "1/m": {1.0: "1/m m-1", 1e3: "1/mm"},
    "m/s": {1.0: "m/s", 1e-3: "mm/s"},
    "rad/s": {1.0: "rad/s", 0.017453292519943295: "°/s deg/s dps"},
    "V": {1.0: "v volt volts", 1e-3: "mv"},
    "counts": {1.0: "counts count lsb"},
}
_OFFSETS = {"°f": -160 / 9, "degf": -160 / 9, "fahrenheit": -160 / 9, "k": -273.15, "kelvin": -273.15}

_BRACKETED = re.compile(r"(.*?)\s*[(\[\uff08\uff3b]([^()\[\]]*)[)\]\uff09\uff3d]")
_SUFFIXED = re.compile(r"(.+?)(?:\s+in\s+|\s*[/,]\s*|[_\s]+)(\S+)")


@dataclass(frozen=True)
class Unit:
    """A value in this unit, times `factor` plus `offset`, is in the unit `working`."""

    working: str
    factor: float
    offset: float = 0.0


_UNITS = {
    spelling: Unit(working, factor, _OFFSETS.get(spelling, 0.0))
    for working, sizes in _SIZES.items()
    for factor, spellings in sizes.items()
    for spelling in spellings.split()
}


def _spelling(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).casefold()
    return re.sub(r"[\s^*·()\[\]]", "", text).replace("μ", "u").replace("−", "-")


@lru_cache(maxsize=4096)
def parse_unit(text: str) -> Unit | None:
    """The unit that `text` spells, such as "m/s^2", "[µm/m]" or "Deg C"; None if it is not a known one."""
    return _UNITS.get(_spelling(text))


def convert(value: float, unit: str, to: str) -> float:
    """Raises ValueError unless both units are known and measure the same thing."""
    given, wanted = parse_unit(unit), parse_unit(to)
    if given is None or wanted is None or given.working != wanted.working:
        raise ValueError(f'"{unit}" is not a unit that converts to {to}')
    if given == wanted:
        return value
    return (value * given.factor + given.offset - wanted.offset) / wanted.factor


@lru_cache(maxsize=4096)
def split_heading(heading: str) -> tuple[str, str]:
    """A heading's name and its unit, which is "" if it has none: "x (mm)", "x [mm]", "x / mm" or "x_mm".

    Without brackets only a known unit counts, and brackets round a number or an axis belong to the name.
    """
    heading = heading.strip()
    if (found := _BRACKETED.fullmatch(heading)) and not re.fullmatch(r"[\d,\s]+|[xyzXYZ]", found[2]):
        return found[1], found[2].strip()
    if (found := _SUFFIXED.fullmatch(heading)) and parse_unit(found[2]):
        return found[1], found[2]
    return heading, ""


def duration(seconds: float) -> str:
    """As people say it, in the largest unit of which it holds two."""
    for unit, length_s in (("days", DAY_S), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:,.0f} {unit}"
    return f"{seconds:.0f} s"
