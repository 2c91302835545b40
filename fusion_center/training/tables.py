"""Each member's grade table, from what the frame model says its gauges and sensor lines would read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fusion_center import grading
from fusion_center.diagnosis.readings import line_name
from fusion_center.training.baseline import Learned
from fusion_center.training.signatures import SIZES, at_loss
from shared.arrays import Floats
from shared.frame.outcome import FrameModel
from shared.signals.modes import expected_curvature
from shared.signals.sample import Sampler
from shared.site import Member, Site

CURVATURE_LOSSES = (0, 0.05, 0.3, 0.6, 0.82, 0.995)
CASES = 2000  # of simulated damage, on which the fuzzy neural network is trained
LOSS_ERROR = 0.05  # standard deviation of the SVMs' estimate, in those cases
READING_ERROR = 0.1  # and of the other indicators', relative


def grade_tables(
    site: Site,
    model: FrameModel,
    members: Sequence[Member],
    gauges: Sequence[Sequence[dict[str, float]]],
    learned: Sequence[Learned],
) -> dict[str, Any]:
    """The arrays of `diagnosis.indicators.Tables`. `gauges` holds readings by member and size of loss."""
    losses = (0, *site.grading.losses, 1)
    rows = {member.name: row for row, member in enumerate(members)}
    curves = np.full((len(members), len(grading.INDICATORS), len(SIZES)), np.nan)
    sources = np.full(curves.shape[:2], "", object)
    scatter = np.zeros(curves.shape[:2])

    def offer(member: str, indicator: str, source: str, curve: Floats, noise: float) -> None:
        """Where several sensors speak for a member, the clearest is kept."""
        at = rows[member], grading.INDICATORS.index(indicator)
        if not (np.diff(np.abs([_at(curve, loss) for loss in losses])) > 0).all():
            return  # a reading that does not rise with the loss cannot grade it
        if not sources[at] or abs(curve[-1]) * scatter[at] > abs(curves[at][-1]) * noise:
            curves[at], sources[at], scatter[at] = curve, source, noise

    healthy = model.healthy().gauges
    for member in rows:
        offer(member, "svm", "vibration", np.array(SIZES), 0)
    for gateway, each in zip(site.gateways, learned, strict=True):
        sampler, baseline, modes = Sampler(site, gateway.name), each.baseline, each.baseline.modes
        noise = dict(zip(sampler.gauges, baseline.gauges.scatter, strict=True))
        for gauge in site.gauges(gateway.name):
            if gauge.member in rows and gauge.name in noise:
                curve = (
                    np.array([read[gauge.name] for read in gauges[rows[gauge.member]]]) - healthy[gauge.name]
                )
                offer(gauge.member, gauge.kind, gauge.name, curve, noise[gauge.name])
        near = {member for line in sampler.lines for member in line.members if len(modes.frequencies_hz)}
        for member in sorted(rows.keys() & near):
            spectra = model.spectra(member, CURVATURE_LOSSES, site.gateways.index(gateway))
            summaries = np.array([sampler.summariser.summarise(spectrum) for spectrum in spectra])
            rates = expected_curvature(
                sampler.summariser, summaries[0], summaries[1:], modes.frequencies_hz, modes.half_widths
            )
            for number, line in enumerate(sampler.lines):
                if member in line.members:
                    curve = np.interp(SIZES, CURVATURE_LOSSES, [0, *rates[:, number]])
                    name = line_name(gateway.name, number)
                    offer(member, "curvature", name, curve, modes.curvature_scatter[number])

    rising = np.maximum.accumulate(np.abs(curves), axis=-1) + 1e-12 * np.array(SIZES)
    edges = np.stack([_at(rising, loss) for loss in losses], axis=-1)
    edges[:, grading.INDICATORS.index("svm")] = losses
    network = _network(rising, edges, losses)
    for member, table in site.grading.tables.items():
        for indicator, given in table.items():
            if member in rows:
                edges[rows[member], grading.INDICATORS.index(indicator)] = given
    arrays = {"edges": edges, "sources": sources.astype(str), "scatter": scatter}
    return arrays | {f"network.{name}": array for name, array in network._asdict().items()}


def _at(curves: Floats, loss: float) -> Floats:
    return at_loss(curves, loss) * max(1, loss / SIZES[-1])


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
