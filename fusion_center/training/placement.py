"""Where accelerometers show the most, by a first-order model of the band covariances.

The model is cheap enough to try thousands of layouts. It only steers the search: what a layout is worth is
reported from the signatures that training itself uses.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shared.arrays import Complexes, Floats, Integers
from shared.frame.response import excitation
from shared.frame.structure import Structure
from shared.progress import Progress, quiet
from shared.site import Site
from shared.units import G_M_S2

LOSS = 0.25
FAINT = 1.0  # a member this far under one window's noise stops drawing the sensors towards it
MOST_MODES = 150
MOST_MEMBERS = 240  # a larger frame is represented by an even sample
STRAINS = 6  # ways in which a member deforms: all of them, unless it is divided
MOST_POINTS = 48  # frequencies in a band
MOST_PASSES = 3
WEATHER = 5  # the shaking in three directions, the damping and the temperature


@dataclass(frozen=True)
class ModalModel:
    """The lowest modes, at unit modal mass. A place is a node that could take a sensor.

    The higher modes only deflect, but they carry most of what happens close to a member.
    """

    squares: Floats  # (modes,) squared circular frequencies
    shapes: Floats  # (places, axes, modes)
    inputs: Floats  # (modes, inputs), which run x, y, z, x...
    direct: Floats  # (places, axes, inputs): the supports' own motion
    strains: Floats  # (members, STRAINS, modes): a member's modal stiffness is strains.T @ strains
    static: Floats  # (places, axes, inputs): the higher modes' deflection under the inputs
    local: Floats  # (places, axes, members × STRAINS): and under each member's own forces


def modal_model(structure: Structure, rows: Integers) -> ModalModel:
    """`rows` (places, axes) are the freedoms at which a sensor could measure."""
    frame, site = structure.frame, structure.frame.site
    squares, shapes = structure.lowest_modes(MOST_MODES)
    low = np.searchsorted(squares, (2 * math.pi * 1.5 * site.sampling.rate_hz / 2) ** 2) + 1
    squares, shapes = squares[:low], shapes[:, :low]
    pushes = np.zeros((frame.size, rows.size))
    pushes[rows.ravel(), np.arange(rows.size)] = 1
    higher = structure.displace(pushes) - shapes @ (shapes[rows.ravel()] / squares).T

    watched = [frame.parts[frame.part_index[member.name]] for member in site.watched]
    sample = spread(np.array([part.at_m for part in watched]), MOST_MEMBERS)
    strains, local = (
        np.zeros((len(sample), STRAINS, len(squares))),
        np.zeros((len(sample), STRAINS, rows.size)),
    )
    for member, at in enumerate(sample):
        own = structure.strains[:, frame.columns(watched[at].name)].T
        modal = own @ shapes
        chief = np.linalg.svd(modal / np.sqrt(squares), full_matrices=False)[0][:, :STRAINS].T
        strains[member, : len(chief)], local[member, : len(chief)] = chief @ modal, chief @ (own @ higher)
    forces, rigid = excitation(structure)
    return ModalModel(
        squares,
        shapes[rows],
        shapes.T @ forces,
        rigid[rows],
        strains,
        (higher.T @ forces).reshape(*rows.shape, -1),
        local.reshape(-1, rows.size).T.reshape(*rows.shape, -1),
    )


def zones(points_m: Floats, counts: Sequence[int], most: int) -> list[Integers]:
    """For each gateway, up to `most` places that lie together, since its sensors share cables and a clock."""

    def halve(places: Integers, counts: Sequence[int]) -> list[Integers]:
        if len(counts) == 1:
            return [places[spread(points_m[places], most)]]
        longest = np.ptp(points_m[places], axis=0).round(6).argmax()
        order, half = places[points_m[places, longest].round(6).argsort(kind="stable")], len(counts) // 2
        cut = len(places) * sum(counts[:half]) // sum(counts)
        return halve(order[:cut], counts[:half]) + halve(order[cut:], counts[half:])

    return halve(np.arange(len(points_m)), counts)


def spread(points_m: Floats, most: int) -> Integers:
    """Up to `most` of the points, each as far as can be from those before it."""
    if len(points_m) <= most:
        return np.arange(len(points_m))
    gaps = np.linalg.norm(points_m - points_m.mean(axis=0), axis=1) + np.ptp(points_m)
    chosen = []
    for _ in range(most):
        chosen.append(gaps.argmax())
        gaps = np.minimum(gaps, np.linalg.norm(points_m - points_m[chosen[-1]], axis=1))
        gaps[chosen[-1]] = -1
    return np.sort(chosen)


def place(
    site: Site,
    model: ModalModel,
    pools: Sequence[Integers],
    counts: Sequence[int],
    progress: Progress = quiet,
) -> list[list[int]]:
    """Each gateway's places, from its pool: added one by one, then moved for as long as that helps."""
    views: list[View] = []
    for pool in pools:
        progress("Modelling the candidate joints", len(views) / len(pools))
        views.append(View(site, model, pool))
    chosen: list[list[int]] = [[] for _ in pools]
    grams = np.zeros((len(pools), len(model.strains), len(model.strains)))
    turns = [(g, slot) for slot in range(max(counts)) for g, count in enumerate(counts) if slot < count]
    for sweep in range(MOST_PASSES):
        before = [list(places) for places in chosen]
        for done, (g, slot) in enumerate(turns):
            progress("Placing accelerometers", (sweep + done / len(turns)) / MOST_PASSES)
            others = grams.sum(axis=0) - grams[g]
            kept = chosen[g][:slot] + chosen[g][slot + 1 :]
            taken = {p for places in (*chosen[:g], kept, *chosen[g + 1 :]) for p in places}
            tried = {int(p): views[g].gram([*kept, p]) for p in pools[g] if p not in taken}
            best = max(tried, key=lambda p: worth(others + tried[p]))
            chosen[g][slot : slot + 1], grams[g] = [best], tried[best]
        if chosen == before:
            break
    return [sorted(places) for places in chosen]


def worth(gram: Floats) -> float:
    """Led by the members that are hardest to see, or to tell from another."""
    squares = gram.diagonal()
    # Another member's loss is unknown, so it is free to scale its signature, though not to reverse it.
    explained = gram.clip(0) ** 2 / squares.clip(1e-12)
    np.fill_diagonal(explained, 0)
    return -float(np.mean(((squares - explained.max(axis=1)).clip(0) + FAINT**2) ** -0.5))


class View:
    """What one gateway would measure, and how that would change, at every place of its pool at once."""

    def __init__(self, site: Site, model: ModalModel, pool: Integers) -> None:
        self._first = {int(p): index * model.shapes.shape[1] for index, p in enumerate(pool)}
        self._axes = np.arange(model.shapes.shape[1])
        healthy, changes = zip(*_bands(site, model, pool), strict=True)
        self._healthy = np.array(healthy)  # (bands, channels, channels)
        self._changes = np.array(changes)  # (bands, channels, channels, weather and members)
        self._bins = site.sampling.window_samples / 2 ** (site.sampling.level + 1)

    def gram(self, places: Sequence[int]) -> Floats:
        """Products of the members' signatures, in units of one window's noise."""
        rows = np.concatenate([self._first[p] + self._axes for p in places])
        powers, directions = np.linalg.eigh(self._healthy[:, rows[:, None], rows])
        sizes = np.sqrt(powers.clip(1e-6 * powers[:, -1:] + 1e-30))
        whitening = (directions / sizes[:, None]).conj().swapaxes(1, 2).astype(np.complex64)
        changes = self._changes[:, rows[:, None], rows]
        changes = (whitening @ changes.reshape(*changes.shape[:2], -1)).reshape(changes.shape)
        changes = whitening.conj()[:, None] @ changes
        signatures = (changes.real + changes.imag).reshape(-1, changes.shape[-1]).T  # as they are Hermitian
        gram = (signatures @ signatures.T).astype(float) * self._bins
        scale = np.sqrt(gram.diagonal()[:WEATHER, None]).clip(1e-30)
        weather, crossed = gram[:WEATHER, :WEATHER] / scale / scale.T, gram[:WEATHER, WEATHER:] / scale
        left: Floats = gram[WEATHER:, WEATHER:] - crossed.T @ np.linalg.pinv(weather, 1e-4) @ crossed
        return left


def _bands(site: Site, model: ModalModel, pool: Integers) -> Iterator[tuple[Complexes, Complexes]]:
    """Each band's covariance, and its change with the weather and with each member's loss."""
    top_hz, damping = site.sampling.rate_hz / 2, site.ambient.damping
    natural, inputs = np.sqrt(model.squares), model.inputs
    shapes, direct, static, local = (
        np.concatenate(each[pool]) for each in (model.shapes, model.direct, model.static, model.local)
    )
    strains = model.strains.reshape(-1, len(natural)).astype(np.complex64)
    noise = (site.ambient.noise_ug_rthz * 1e-6 * G_M_S2) ** 2 * top_hz * np.eye(len(shapes))

    for start, stop in pairwise(np.linspace(0, 2 * math.pi * top_hz, 2**site.sampling.level + 1)):
        if start > 1.5 * natural[-1]:
            break
        points = min(MOST_POINTS, math.ceil((stop - start) / (damping * max(start, natural[0]))) + 2)
        omega = np.linspace(start, stop, 2 * points + 1)[1::2, None, None]
        receptance = 1 / (natural**2 - omega**2 + 2j * damping * natural * omega)  # (points, 1, modes)
        modal = omega**2 * shapes * receptance
        transfer = direct + modal @ inputs + omega**2 * static  # (points, channels, inputs)
        back = transfer.conj().swapaxes(1, 2) / points
        weather = [transfer * (np.arange(inputs.shape[1]) % 3 == axis) for axis in range(3)]
        weather += [modal * receptance * change @ inputs for change in (1j * natural * omega, natural**2)]
        # A weakened member acts as a force at its ends, in proportion to its own strain.
        pushed = modal.astype(np.complex64) @ strains.T + np.multiply(omega**2, local, dtype=np.float32)
        strained = strains @ (receptance.swapaxes(1, 2) * inputs @ back).astype(np.complex64)
        pushed = pushed.reshape(points, len(shapes), *model.strains.shape[:2]).transpose(2, 1, 0, 3)
        strained = strained.reshape(points, *model.strains.shape[:2], len(shapes)).swapaxes(0, 1)
        losses = pushed.reshape(len(pushed), len(shapes), -1) @ strained.reshape(len(pushed), -1, len(shapes))
        changes = np.concatenate([(np.array(weather) @ back).sum(axis=1), LOSS * losses])
        changes = changes + changes.conj().swapaxes(1, 2)
        yield (transfer @ back).sum(axis=0) + noise, np.moveaxis(changes, 0, -1).astype(np.complex64)
