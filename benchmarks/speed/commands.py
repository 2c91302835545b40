"""The commands as users type them, on a small input and on a much larger one."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, at_most, attempted
from shared.site import Gateway, Mass, Sensor, Site, Support
from shared.site_files import write_site
from simulator.dome import kiewitt, pipe

HOURS = (1, 10)

# A child's peak memory starts at its parent's size, so a bare Python stands between this one and the command.
_LAUNCHER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(code)
"""


def run(*arguments: object) -> tuple[float, float]:
    """The command's own seconds of processor time, and its own peak resident MB."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "lamella", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"lamella {arguments[0]} failed: {done.stderr}")
    seconds, peak_kb = map(float, done.stdout.split())
    return seconds, peak_kb * 1024 / 1e6


def roof(rings: int) -> Site:
    """A dome that nothing was tuned on, with three triaxial accelerometers on each of four gateways."""
    joints, members = kiewitt(3.5 * rings, 8, rings)
    ground = 8 * rings
    placed = np.random.default_rng(0).choice(len(joints) - ground, 12, replace=False)
    return Site(
        name="roof",
        joints=joints,
        sections=(pipe("ring", 0.2, 0.006), pipe("rib", 0.25, 0.008)),
        members=members,
        supports=tuple(Support(joint=joint.name) for joint in joints[-ground:]),
        masses=tuple(Mass(joint=joint.name, kg=4000) for joint in joints),
        sensors=tuple(
            Sensor(
                name=f"a{n}",
                kind="accelerometer",
                gateway=f"g{n // 3}",
                joint=joints[at].name,
                axes=("x", "y", "z"),
            )
            for n, at in enumerate(placed)
        ),
        gateways=tuple(Gateway(name=f"g{n}") for n in range(4)),
    )


def timed(
    what: str, *arguments: object, most_s: float | None = None, most_mb: float | None = None
) -> list[Figure]:
    """A command that fails loses its own figures, and those of the commands that need its files."""
    name = f"{arguments[0]}{what and ', '}{what}"

    def figures() -> list[Figure]:
        measured = zip((f"{name}: seconds", f"{name}: MB"), run(*arguments), (most_s, most_mb), strict=True)
        return [at_most(text, value, most) if most else Figure(text, value) for text, value, most in measured]

    return attempted(name, figures)


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        return [
            at_most("lamella --help: seconds", min(run("--help")[0] for _ in range(3)), 0.3),
            *(figure for part in (on_a_frame, on_labels, on_readings) for figure in part(Path(scratch))),
        ]


def on_a_frame(folder: Path) -> Iterator[Figure]:
    site, model, size = write_site(roof(4), folder / "site"), folder / "model", "176 members"
    yield from timed("the hall", "init", folder / "hall", "--example", "hall")
    yield from timed(size, "check", site)
    yield from timed(size, "train", "--site", site, "--out", model)
    files = {f"{hours} h of CSV": folder / f"{hours}.csv" for hours in HOURS}
    for hours, (length, file) in zip(HOURS, files.items(), strict=True):
        yield from timed(length, "simulate", site, "--hours", hours, "--out", file)
    yield Figure(f"{length}: MB", file.stat().st_size / 1e6)
    yield from timed(f"{size}, {length}", "commission", "--model", model, file, most_s=600, most_mb=4000)
    for length, file in files.items():
        yield from timed(length, "inspect", file, most_mb=500)
        yield from timed(length, "modes", file)
        yield from timed(length, "analyze", "--model", model, file, most_mb=500)
    length, file = next(iter(files.items()))
    yield from timed(f"with a plot, {length}", "inspect", file, "--plot", folder / "plot.html")
    yield from timed(length, "report", "--model", model, file, "--out", folder / "report.html")
    yield from timed(
        "4 gateways", "deploy", "--model", model, "--out", folder / "field", "--host", "localhost"
    )
    yield from timed("--check", "hub", "--model", model, "--store", folder / "hub.db", "--check")
    yield from timed("--check", "edge", "--model", model, "--gateway", "g0", "--replay", file, "--check")


def on_labels(folder: Path) -> Iterator[Figure]:
    """A laboratory's short records: one ringing mode, which each state lowers."""
    rng, hz = np.random.default_rng(0), np.fft.rfftfreq(4096, 1 / 500)
    for count in (40, 400):
        rows = ["file,label"]
        for number in range(count):
            ratio = hz / (40 - 3 * (number % 4))
            spectra = np.fft.rfft(rng.normal(size=(4, 4096))) / (1 - ratio**2 + 0.04j * ratio)
            np.save(folder / f"{number}.npy", np.fft.irfft(spectra).T)
            rows.append(f"{number}.npy,{number % 4 or 'healthy'}")
        (manifest := folder / "manifest.csv").write_text("\n".join(rows))
        given, model = ("--recordings", manifest, "--rate", 500), folder / f"labels{count}"
        yield from timed(f"{count} recordings", "train", *given, "--out", model)
        yield from timed(f"{count} recordings", "evaluate", *given, "--model", model)


def on_readings(folder: Path) -> Iterator[Figure]:
    for rows in (100, 100_000):
        readings = np.random.default_rng(0).uniform(0, [30, 0.02, 1, 1], (rows, 4))
        file, headings = folder / "readings.csv", "member,deflection,strain,svm,curvature"
        np.savetxt(
            file, np.column_stack([np.arange(rows), readings]), "%.6g", ",", header=headings, comments=""
        )
        yield from timed(f"{rows:,} rows", "grade", file, "--table", "paper", "--json")
