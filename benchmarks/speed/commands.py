"""The commands as users type them, on a small input and on one ten times larger."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.figure import Figure, at_most
from shared.site import Gateway, Mass, Sensor, Site, Support
from shared.site_files import write_site
from simulator.dome import kiewitt, pipe

RINGS = (4, 13)  # Kiewitt domes of 176 and 1,976 members
HOURS = (3, 30)  # the longer is about 1 GB of CSV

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


def measure() -> list[Figure]:
    figures = [at_most("lamella --help: seconds", min(run("--help")[0] for _ in range(5)), 0.3)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for rings in RINGS:
            site = roof(rings)
            path, size = write_site(site, folder / f"site{rings}"), f"{len(site.members):,} members"
            model, healthy = folder / f"model{rings}", folder / f"healthy{rings}.npy"
            run("train", "--site", path, "--out", model)
            run("simulate", path, "--hours", HOURS[0], "--out", healthy)
            seconds, peak_mb = run("commission", "--model", model, healthy)  # which trains the SVMs
            figures += [
                at_most(f"commission, {size}: seconds", seconds, 600),
                at_most(f"commission, {size}: MB", peak_mb, 4000),
                Figure(f"check, {size}: seconds", run("check", path)[0]),
            ]
        site, model = folder / f"site{RINGS[0]}", folder / f"model{RINGS[0]}"
        for hours in HOURS:
            file = folder / f"{hours}.csv"
            seconds = run("simulate", site, "--hours", hours, "--out", file)[0]
            size = f"{hours} hours ({file.stat().st_size / 1e6:,.0f} MB of CSV)"
            figures += [
                Figure(f"simulate, {size}: seconds", seconds),
                Figure(f"inspect, {size}: seconds", run("inspect", file)[0]),
                Figure(f"commission, {size}: seconds", run("commission", "--model", model, file)[0]),
            ]
            seconds, peak_mb = run("analyze", "--model", model, file)
            figures += [
                Figure(f"analyze, {size}: seconds", seconds),
                at_most(f"analyze, {size}: MB", peak_mb, 500),
            ]
        for rows in (10_000, 100_000):
            readings = np.random.default_rng(0).uniform(0, [30, 0.02, 1, 1], (rows, 4))
            table = np.column_stack([np.arange(rows), readings])
            np.savetxt(
                folder / "readings.csv",
                table,
                "%.6g",
                ",",
                header="member,deflection,strain,svm,curvature",
                comments="",
            )
            seconds = run("grade", folder / "readings.csv", "--table", "paper", "--json")[0]
            figures.append(Figure(f"grade, {rows:,} rows: seconds", seconds))
    return figures
