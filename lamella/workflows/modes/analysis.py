"""From files to modes."""

from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from lamella.workflows.modes import exports
from lamella.workflows.modes.clocks import ModalFile, Opener, by_clock, channels_of, correlate
from lamella.workflows.modes.predicted import compare
from lamella.workflows.modes.result import ModalAnalysis, OneClock
from shared.errors import InputError
from shared.modal.identification import fewest_samples, identify
from shared.modal.joining import joined, joined_tones
from shared.progress import Progress, part, quiet
from shared.recordings import ReadOptions, open_with
from shared.site import Site
from shared.site_files import read_site


def modes(
    files: Path | str | Iterable[Path | str],
    options: ReadOptions | None = None,
    site: Site | Path | str | None = None,
    plot: Path | str | None = None,
    export: Path | str | Iterable[Path | str] = (),
    progress: Progress = quiet,
) -> ModalAnalysis:
    """The frequencies, damping and shapes in recordings, with no settings to choose.

    `files` follow one another, or are one for each gateway. `options` say what a file does not, such as its
    rate. With a `site`, each mode is paired with one that its frame predicts. `plot` names a web page to
    write, and `export` names .csv or .uff files.

    >>> found = lamella.modes("roof.npy", lamella.ReadOptions(rate_hz=100))
    >>> [(mode.frequency_hz, mode.damping) for mode in found.modes]
    """
    paths, options, targets = _paths(files), options or ReadOptions(), _paths(export)
    if not paths:
        raise InputError("no recording was given: name at least one file")
    exports.require_writable(Path(plot) if plot else None, targets, paths)
    site = read_site(Path(site)) if isinstance(site, Path | str) else site
    default_hz = site.sampling.file_rate_hz if site else None
    opened = lru_cache(1)(partial(open_with, options, default_rate_hz=default_hz))
    notes: list[str] = []
    groups = by_clock([ModalFile.of(opened(path), site, bool(options.channels), notes) for path in paths])
    clocks = [
        _analyse(each, opened, notes, part(progress, at, len(groups))) for at, each in enumerate(groups)
    ]

    channels, widths = [name for c in clocks for name in c.channels], [len(c.channels) for c in clocks]
    found, comparison = joined([clock.found.modes for clock in clocks], widths), None
    if site and site.members:
        comparison, found = compare(site, channels, np.repeat(range(len(clocks)), widths), found)
    elif site:
        notes.append("The site has no frame, so it predicts no modes")
    if len(clocks) > 1:
        signs = "follows the predicted shape, where there is one" if comparison else "is unknown"
        notes.append(
            f"The files are on {len(clocks)} clocks and were analysed apart: a shape's sign from one gateway "
            f"to the next {signs}, and a shape is 0 on a gateway that did not find the mode"
        )
    tones_hz = joined_tones([clock.found.tones_hz for clock in clocks])
    analysis = ModalAnalysis(channels, found, tones_hz, clocks, comparison, list(dict.fromkeys(notes)))
    for target in targets:
        exports.write(target, analysis)
    if plot:
        from lamella.workflows.modes.page import page

        Path(plot).write_text(page(analysis, paths), "utf-8")
    return analysis


def _paths(given: Path | str | Iterable[Path | str]) -> list[Path]:
    """Each once: a recording given twice would seem twice as sure."""
    paths = map(Path, [given] if isinstance(given, Path | str) else given)
    return list({path.resolve(): path for path in paths}.values())


def _analyse(files: list[ModalFile], opened: Opener, notes: list[str], progress: Progress) -> OneClock:
    correlator, rate_hz, recorded_s = correlate(files, opened, notes, part(progress, 0, 2))
    found, names = identify(correlator, rate_hz, part(progress, 1, 2)), channels_of(files)
    if not found.bands:
        count, fewest = round(recorded_s * rate_hz), fewest_samples(len(names))
        if count >= fewest and not found.live.any():
            raise InputError(f"no channel of {files[0].path} varies: check the sensors, or --channels")
        cause = f"has {count} samples" if count < fewest else "is broken into pieces that are too short"
        raise InputError(
            f"{files[0].path} {cause}, and modes need {fewest} in a row at least: record for longer, "
            "ideally for 1,000 cycles of the lowest mode"
        )
    if dead := [name for name, live in zip(names, found.live, strict=True) if not live]:
        notes.append(f"Shapes are 0 where there were too few readings that vary: {', '.join(dead)}")
    return OneClock(names, rate_hz, recorded_s, found)
