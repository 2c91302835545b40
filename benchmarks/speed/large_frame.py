"""The commands whose time grows with the frame, on a dome of 1,976 members."""

import tempfile
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.speed.commands import roof, run, timed
from shared.site_files import write_site


def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, size = Path(scratch), "1,976 members"
        site, model, healthy = write_site(roof(13), folder / "site"), folder / "model", folder / "healthy.npy"
        run("train", "--site", site, "--out", model)
        return [
            *timed(size, "check", site),
            *timed(f"{size}, 3 h", "simulate", site, "--hours", 3, "--out", healthy),
            *timed(f"{size}, 3 h", "commission", "--model", model, healthy, most_s=600, most_mb=4000),
            *timed(f"{size}, 3 h", "analyze", "--model", model, healthy),
        ]
