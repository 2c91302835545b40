"""Bringing a model of format 1 into today's form, from its stored site and baseline.

Format 1 kept no windows, but it kept their mean, their trends and their scatter. Windows that have just those
are made up, and training then runs as it does on real ones.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from fusion_center.training.commissioning import Trained, train
from fusion_center.training.labelled import Examples
from fusion_center.training.observed import Observed
from shared.arrays import Floats
from shared.model.baseline import baseline_file
from shared.model.bundle import Bundle, from_arrays
from shared.model.pattern import FLOOR, powers, usable_bands, whitener
from shared.progress import Progress
from shared.signals.features import matrix_function, unflatten
from shared.signals.modes import Modes
from shared.signals.poles import Poles
from shared.signals.sample import Sampler
from shared.signals.stretch import outline
from shared.site import Site

MOST_WINDOWS = 400
REACH = 2.5  # standard deviations: how far the healthy windows went along each direction of nuisance
LABEL_WINDOWS = 30


def retrained(bundle: Bundle, windows: int, progress: Progress) -> Trained:
    site, kind = bundle.site, bundle.manifest.kind
    old = [bundle.arrays(baseline_file(gateway.name)) for gateway in site.gateways]
    observed = [
        _made_up(site, at, own, min(windows, MOST_WINDOWS), kind != "labels") for at, own in enumerate(old)
    ]
    labelled = (lambda *_: _examples(bundle, old[0])) if kind == "labels" else None
    return train(site, observed, labelled, [_nuisance(own) for own in old], progress)


def _made_up(site: Site, index: int, old: Mapping[str, Any], windows: int, stretching: bool) -> Observed:
    rng, modes = np.random.default_rng(index), from_arrays(Modes, old, "modes.")

    def noise(*shape: int) -> Floats:
        drawn = rng.standard_normal((windows, *shape))
        centred: Floats = drawn - drawn.mean(axis=0)
        return centred

    # One day's cycle, with the terms that format 1 regressed on.
    low_c, high_c = float(old["climate.low_c"]), float(old["climate.high_c"])
    temperatures_c = (low_c + high_c) / 2 - (high_c - low_c) / 2 * np.cos(np.linspace(0, 2 * np.pi, windows))
    warmth = np.nan_to_num((2 * temperatures_c - low_c - high_c) / max(high_c - low_c, 1.0))
    terms = np.column_stack([np.ones(windows), warmth, (warmth**2 - 0.5) * (high_c - low_c > 8)])

    levels = rng.uniform(old["limits.low_level"] + np.log(2), old["limits.high_level"] - np.log(2), windows)
    nuisance, reference = old["pattern.nuisance"], old["pattern.reference"]
    along = noise(len(nuisance)) * old["pattern.reach"] / REACH
    scattered = (noise(nuisance.shape[1]) + along @ nuisance) * old["pattern.scatter"]
    ratios = terms @ old["pattern.trend"] + np.outer(levels, old["pattern.by_level"]) + scattered
    root = np.linalg.inv(whitener(reference))
    floored = root @ matrix_function(unflatten(ratios, root.shape[1]), np.exp) @ root
    floors = FLOOR / (1 + FLOOR) * powers(floored).mean(axis=-1)

    warmer_c = np.nan_to_num(temperatures_c - modes.reference_c)
    shifts = np.outer(warmer_c, modes.slopes_per_c) + noise(len(modes.scatter)) * modes.scatter
    followed = ~old["limits.tones"]
    stretches = np.median(shifts[:, followed], axis=1) if followed.any() else np.full(windows, np.nan)
    gauges = terms @ old["gauges.trend"] + noise(len(old["gauges.scatter"])) * old["gauges.scatter"]
    slope = np.median(modes.slopes_per_c[followed]) if followed.any() else 0.0
    return Observed(
        floor=FLOOR,
        outline=outline(Sampler(site, site.gateways[index].name).summariser.hz, modes.level),
        modes=modes,
        poles=Poles.none(),
        tones=old["limits.tones"],
        times_s=np.arange(windows) * site.sampling.window_s,
        temperatures_c=temperatures_c,
        covariances=floored - floors[..., None, None] * np.eye(root.shape[1]),
        slips=slope * warmer_c * stretching,
        readings=np.column_stack([stretches, shifts, gauges]),
    )


def _usable(features: Floats, old: Mapping[str, Any]) -> Floats:
    bands = len(old["pattern.reference"])
    return features.reshape(len(features), bands, -1)[:, usable_bands(bands)].reshape(len(features), -1)


def _nuisance(old: Mapping[str, Any]) -> Floats:
    """Format 1 was wholly blind along these directions, and its labels say nothing of them."""
    rows = old["pattern.nuisance"] * old["pattern.scatter"]
    return _usable(rows * 30 * np.sqrt(len(rows)), old)


def _examples(bundle: Bundle, old: Mapping[str, Any]) -> dict[str, Examples]:
    labels, rng = bundle.arrays("hub/labels.npz"), np.random.default_rng(0)
    model = onnx.load_from_string(bundle.read(f"gateways/{bundle.manifest.gateways[0]}/svm-centres.onnx"))
    centres = numpy_helper.to_array(model.graph.initializer[0]) * len(old["pattern.scatter"])
    examples = {}
    for name, centre, spread in list(zip(labels["names"].tolist(), centres, labels["spreads"], strict=True))[
        1:
    ]:
        deviations = centre + np.sqrt(spread) * rng.standard_normal((LABEL_WINDOWS, len(centre)))
        unknown = np.full((LABEL_WINDOWS, 1), np.nan)
        examples[name] = Examples(_usable(deviations * old["pattern.scatter"], old), unknown, np.zeros(0))
    return examples
