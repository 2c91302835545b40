"""Training a model bundle, on a site's frame model or on labelled recordings."""

from collections import defaultdict
from functools import partial
from pathlib import Path

from shared.errors import InputError
from shared.frame.assembly import Frame
from shared.model.bundle import MANIFEST, Bundle
from shared.progress import Progress, quiet
from shared.protocol.verdict import HEALTHY
from shared.recordings import ReadOptions, open_with
from shared.site import Site
from shared.site_files import read_site
from shared.tables import read_manifest


def train_site(site: Site | Path | str, out: Path | str, progress: Progress = quiet) -> Bundle:
    """Write to the folder `out` a model of the `site`: a Site, a site.toml or its folder.

    The model says `unknown` until `commission` has learned its baseline, fitted the frame to it
    and trained the SVMs.

        train_site("bridge/site.toml", "model")
    """
    site, out = site if isinstance(site, Site) else read_site(Path(site)), Path(out)
    if (out / MANIFEST).exists() and Bundle.open(out).commissioned:
        raise InputError(
            f"{out} holds a commissioned model, which this would put out of use: choose another --out"
        )
    if site.members:
        progress("Checking the frame", 0)
        Frame(site)  # refuses one that cannot stand, before a day is spent on its baseline
    return Bundle.write(out, site, "frame" if site.members else "baseline", {}, None)


def train_recordings(
    manifest: Path | str,
    out: Path | str,
    options: ReadOptions | None = None,
    window_samples: int | None = None,
    progress: Progress = quiet,
) -> Bundle:
    """Write to the folder `out` a model of the recordings in `manifest`, a table of `file` and `label`.

    The label `healthy` is the baseline, and may be the only one. `options` supply what a file does not state.
    The length of a window is chosen from the recordings, unless `window_samples` gives it.

        train_recordings("files.csv", "model", ReadOptions(rate_hz=500))
    """
    # These take two seconds to load, which is most of what `train_site` would cost.
    from fusion_center.training.labelled import examples_of
    from lamella.workflows.models import learned, recorded_samples, written
    from lamella.workflows.recorded_site import GATEWAY, recorded_site

    options, files = options or ReadOptions(), defaultdict(list)
    for file, label in read_manifest(Path(manifest)):
        files[label].append(file)
    if HEALTHY not in files:
        raise InputError(f"{manifest} has no row labelled {HEALTHY!r}, which is the baseline: add some")
    first = open_with(options, files[HEALTHY][0])
    recordings = {
        label: [open_with(options, file, first.rate_hz) for file in own] for label, own in files.items()
    }
    others = [each for label, own in recordings.items() if label != HEALTHY for each in own]
    site = recorded_site(Path(out).resolve().name, recordings[HEALTHY], others, window_samples)
    samples = {label: recorded_samples(site, own, progress) for label, own in recordings.items()}

    healthy = samples.pop(HEALTHY)
    if empty := [label for label, own in samples.items() if not own[GATEWAY]]:
        raise InputError(
            f"the recordings labelled {empty[0]!r} hold no whole window in which every sensor worked"
        )
    notes = [
        *dict.fromkeys(note for own in recordings.values() for each in own for note in each.notes),
        *(f"{sensor.name} is taken as a {sensor.kind} gauge" for sensor in site.gauges(GATEWAY)),
    ]
    labelled = partial(examples_of, site, {label: own[GATEWAY] for label, own in samples.items()})
    trained = learned(site, healthy, labelled if samples else None, progress)
    if trained.step:  # a list need not be in time order, and its labels are the user's word
        notes.append(f"the healthy recordings may hold two states, so check their labels: {trained.step}")
    return written(Path(out), site, trained, notes)
