"""The windows that a model keeps of its commissioning, so that it can be fitted again without recordings."""

from collections.abc import Mapping, Sequence

import numpy as np

from shared.errors import InputError
from shared.model.bundle import WINDOWS, Bundle, npz
from shared.model.pattern import powers
from shared.signals.sample import Sample, Sampler
from shared.site import Site

MOST_BYTES = 12_000_000  # in all, unless that leaves each gateway too few windows
FEWEST, MOST = 100, 500
CLASSES = 4  # of temperature, and of the shaking's strength
RUN = 4  # neighbouring windows are kept together, since what differs between them is the noise


def kept_windows(samples: Mapping[str, Sequence[Sample]]) -> bytes:
    """The same times for every gateway, as far as it has them."""
    size = sum(len(own[0].to_bytes()) for own in samples.values())
    first = sorted(next(iter(samples.values())), key=lambda each: each.time_s)
    rows = _balanced(first, min(max(MOST_BYTES // size, FEWEST), MOST))
    arrays = {}
    for gateway, own in samples.items():
        ordered = sorted(own, key=lambda each: each.time_s)
        times_s = np.array([each.time_s for each in ordered])
        if len(rows) == len(first) and len(ordered) <= MOST:
            nearest = np.arange(len(ordered))
        elif len(samples) == 1:  # recordings that carry no date all begin at the same time
            nearest = rows
        else:
            nearest = np.unique([np.abs(times_s - first[row].time_s).argmin() for row in rows])
        packed = [ordered[row].to_bytes() for row in nearest]
        arrays[f"{gateway}.times_s"] = times_s[nearest]
        arrays[f"{gateway}.ends"] = np.cumsum(list(map(len, packed)))
        arrays[f"{gateway}.bytes"] = np.frombuffer(b"".join(packed), np.uint8)
    return npz(arrays)


def windows_of(bundle: Bundle, site: Site) -> dict[str, list[Sample]]:
    """The bundle's, for a site whose frame may differ from the bundle's own."""
    if WINDOWS not in bundle.manifest.files:
        raise InputError(f"{bundle.path} has kept no windows: commission from recordings, or with --live")
    arrays, samples, own = bundle.arrays(WINDOWS), {}, bundle.site
    for gateway in site.gateways:
        sampler, name = Sampler(site, gateway.name), gateway.name
        if name not in bundle.manifest.gateways or _measuring(site, name) != _measuring(own, name):
            raise InputError(
                f"gateway {name} had other sensors or sampling when {bundle.path} was commissioned: "
                "commission from new recordings, or with --live"
            )
        packed = np.split(arrays[f"{name}.bytes"], arrays[f"{name}.ends"][:-1])
        times_s = arrays[f"{name}.times_s"].tolist()
        try:
            samples[name] = [sampler.from_bytes(e.tobytes(), s) for e, s in zip(packed, times_s, strict=True)]
        except ValueError as error:
            raise InputError(
                f"the windows in {bundle.path} were measured for another kind of site: "
                "commission from recordings, or with --live"
            ) from error
    return samples


def _measuring(site: Site, gateway: str) -> object:
    sampler = Sampler(site, gateway)
    return site.sampling, sampler.channels, sampler.gauges, bool(sampler.thermometers)


def _balanced(samples: Sequence[Sample], count: int) -> np.ndarray:
    """Rows, in runs. Each class of temperature and of shaking gets as many as it can, spread over time."""
    if len(samples) <= count:
        return np.arange(len(samples))
    starts = np.arange(0, len(samples) - RUN + 1, RUN)
    conditions = np.nan_to_num(
        [
            (samples[row].temperature_c, np.log(powers(samples[row].covariances).sum() + 1e-300))
            for row in starts.tolist()
        ]
    )
    places = (conditions - conditions.min(axis=0)) / (1.001 * np.ptp(conditions, axis=0) + 1e-9)
    classes = (CLASSES * places).astype(int) @ [CLASSES, 1]
    turns = np.empty(len(starts))
    for each in np.unique(classes):
        own = classes == each
        turns[own] = np.random.default_rng(0).permutation(own.sum())
    chosen = starts[np.argsort(turns, kind="stable")[: count // RUN]]
    return np.sort((chosen[:, None] + np.arange(RUN)).ravel())
