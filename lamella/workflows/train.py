"""Training a model bundle, on a site's frame model or on labelled recordings."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from fusion_center.training.baseline import Learned
from fusion_center.training.frame import train_on_frame
from fusion_center.training.labelled import train_on_labels
from lamella.workflows.models import (
    baseline_files,
    commissioning,
    design,
    learn_baselines,
    recorded_samples,
    remarks,
)
from lamella.workflows.recorded_site import GATEWAY, recorded_site
from shared.arrays import Floats
from shared.errors import InputError
from shared.model.bundle import MANIFEST, Bundle, Kind
from shared.progress import Progress, quiet
from shared.protocol.verdict import HEALTHY
from shared.recordings import ReadOptions, open_with
from shared.signals.sample import Sample
from shared.site import Site
from shared.site_files import read_site
from shared.tables import read_manifest


def train_site(site: Site | Path | str, out: Path | str, progress: Progress = quiet) -> Bundle:
    """Write to the folder `out` a model of the `site`: a Site, a site.toml or its folder.

    The model says `unknown` until `commission` has learned its baseline.

        train_site("bridge/site.toml", "model")
    """
    site, out = site if isinstance(site, Site) else read_site(Path(site)), Path(out)
    if (out / MANIFEST).exists() and Bundle.open(out).commissioned:
        raise InputError(
            f"{out} holds a commissioned model, which this would put out of use: choose another --out"
        )
    if not site.members:
        return Bundle.write(out, site, "baseline", {}, None)
    return Bundle.write(out, site, "frame", train_on_frame(site, *design(site, progress), progress), None)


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
    learned = learn_baselines(site, healthy, progress)
    kind: Kind = "labels" if samples else "baseline"
    deviations = {label: _deviations(label, learned[0], own[GATEWAY]) for label, own in samples.items()}
    svms = train_on_labels(GATEWAY, {HEALTHY: learned[0].deviations, **deviations}) if samples else {}
    notes = [
        *dict.fromkeys(note for own in recordings.values() for each in own for note in each.notes),
        *(f"{sensor.name} is taken as a {sensor.kind} gauge" for sensor in site.gauges(GATEWAY)),
        *remarks(learned, healthy, vouching=kind == "baseline"),
    ]
    return Bundle.write(
        Path(out), site, kind, svms | baseline_files(site, learned), commissioning(learned, notes)
    )


def _deviations(label: str, learned: Learned, samples: list[Sample]) -> Floats:
    if not samples:
        raise InputError(
            f"the recordings labelled {label!r} hold no whole window in which every sensor worked"
        )
    pattern, climate = learned.baseline.pattern, learned.baseline.climate
    return np.array(
        [pattern.deviation(each.covariances, climate.terms(each.temperature_c))[0] for each in samples]
    )
