"""Each member's grade table, from what the fitted frame says its gauges and sensor lines would read."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.interpolate import make_interp_spline

from fusion_center import grading
from fusion_center.diagnosis.atlas import SIZES, at_size
from fusion_center.diagnosis.residuals import gauge_name, line_name
from fusion_center.training.observed import Observed
from fusion_center.training.physics.causes import Causes
from fusion_center.training.physics.fitting import Fit
from shared.arrays import Floats
from shared.frame.response import anti_alias
from shared.signals.modes import expected_curvature
from shared.signals.sample import Sampler
from shared.site import Site

CURVATURE_LOSSES = (0, 0.05, 0.3, 0.6, 0.82, 0.995)
MOST_INPUTS = 12  # of the fitted loads, the strongest, under which curvature is predicted
CASES = 2000  # of simulated damage, on which the fuzzy neural network is trained
LOSS_ERROR = 0.05  # standard deviation of the SVMs' estimate, in those cases
READING_ERROR = 0.1  # and of the other indicators', relative


def grade_tables(
    site: Site, fit: Fit, causes: Causes, gauges: Floats, observed: Sequence[Observed]
) -> dict[str, Any]:
    """The arrays of `GradeTables`, a row for each cause. `gauges` holds changes by cause, size and gauge."""
    losses = (0, *site.grading.losses, 1)
    rows = {cause.name: row for row, cause in enumerate(causes.every) if cause.kind == "part"}
    curves = np.full((len(causes.every), len(grading.INDICATORS), len(SIZES)), np.nan)
    sources = np.full(curves.shape[:2], "", object)
    svm = grading.INDICATORS.index("svm")
    curves[:, svm], sources[:, svm] = SIZES, "vibration"
    offered = [
        (gauge.member, gauge.kind, gauge_name(gauge.name), gauges[rows[gauge.member], :, column])
        for column, gauge in enumerate(causes.gauges)
        if gauge.member in rows
    ]
    for member, indicator, source, curve in (*offered, *_curvatures(site, fit, causes, observed)):
        at = rows[member], grading.INDICATORS.index(indicator)
        # A reading that does not rise with the loss cannot grade it. Of several, the largest is kept.
        rises = (np.diff(np.abs([_at(curve, loss) for loss in losses])) > 0).all()
        if rises and not abs(curve[-1]) <= abs(curves[at][-1]):
            curves[at], sources[at] = curve, source

    rising = np.maximum.accumulate(np.abs(curves), axis=-1) + 1e-12 * SIZES
    edges = np.stack([_at(rising, loss) for loss in losses], axis=-1)
    edges[:, svm] = losses
    network = _network(rising, edges, losses)
    for member, table in site.grading.tables.items():
        for kind, given in table.items():
            if member in rows:
                edges[rows[member], grading.INDICATORS.index(kind)] = given
    arrays = {"edges": edges, "sources": sources.astype(str)}
    return arrays | {f"network.{name}": array for name, array in network._asdict().items()}


def _curvatures(
    site: Site, fit: Fit, causes: Causes, observed: Sequence[Observed]
) -> Iterator[tuple[str, str, str, Floats]]:
    hz, sampling = fit.bands.hz, site.sampling
    bins = np.fft.rfftfreq(sampling.window_samples, 1 / sampling.rate_hz)
    for gateway, rows, own in zip(site.gateways, fit.bands.rows, observed, strict=True):
        sampler, modes = Sampler(site, gateway.name), own.modes
        near = {member for line in sampler.lines for member in line.members if len(modes.frequencies_hz)}
        for member in sorted(near):
            transfers = causes.changes.transfers(fit.dynamics.frame.part_index[member], CURVATURE_LOSSES)
            felt = transfers[:, :, rows] * anti_alias(hz, sampling.rate_hz)[:, None, None]
            healthy = felt[0].reshape(-1, felt.shape[-1])
            strongest = np.linalg.eigh((healthy.conj().T @ healthy).real)[1][:, -MOST_INPUTS:]
            spectra = make_interp_spline(hz, (felt @ strongest).transpose(0, 3, 2, 1), k=1, axis=-1)(bins)
            summaries = np.array([sampler.summariser.summarise(spectrum) for spectrum in spectra])
            rates = expected_curvature(
                sampler.summariser, summaries[0], summaries[1:], modes.frequencies_hz, modes.half_widths
            )
            for number, line in enumerate(sampler.lines):
                if member in line.members:
                    curve = np.interp(SIZES, CURVATURE_LOSSES, [0, *rates[:, number]])
                    yield member, "curvature", line_name(gateway.name, number), curve


def _at(curves: Floats, loss: float) -> Floats:
    return at_size(curves, loss) * max(1, loss / float(SIZES[-1]))


def _network(curves: Floats, edges: Floats, losses: Sequence[float]) -> grading.Network:
    rng = np.random.default_rng(0)
    installed = (
        np.isfinite(edges).all(axis=-1).sum(axis=1) ** 4
    )  # favours the few members with many indicators
    chosen = rng.choice(len(curves), CASES, p=installed / installed.sum())
    truth = np.interp(rng.uniform(0, 4, CASES), range(5), losses)
    readings = np.array([_at(curves[row], loss) for row, loss in zip(chosen, truth, strict=True)])
    readings *= 1 + READING_ERROR * rng.standard_normal(readings.shape)
    readings[:, grading.INDICATORS.index("svm")] = (
        truth * (1 + LOSS_ERROR * rng.standard_normal(CASES))
    ).clip(0, 1)
    return grading.train(grading.scale(readings, edges[chosen]), grading.damage_index(truth, losses), seed=0)
