"""How a frame's band covariances change with each thing that the fit may change.

Every such change adds `a @ b` and its conjugate transpose to the cross-spectra, where `a` is how the sensors
feel a force at some place, and `b` is the covariance of the motion there with the sensors' own.
"""

import numpy as np
from scipy import sparse

from fusion_center.training.physics.bands import Bands
from fusion_center.training.physics.dynamics import Dynamics, Load
from fusion_center.training.physics.loading import Loading, hats
from fusion_center.training.physics.unknowns import Unknowns
from shared.arrays import Complexes, Floats, Integers

CHUNK = 2**22  # values in the largest temporary array


def slopes(unknowns: Unknowns, dynamics: Dynamics, loading: Loading, bands: Bands) -> list[Complexes]:
    """For each gateway, (changes, bands, channels, channels). The changes are the unknowns, the colours'
    knots, the noise, and lastly the strength of each mode's load.
    """
    hz, frame, shapes = bands.hz, dynamics.frame, dynamics.shapes
    omega, load = 2 * np.pi * hz, Load.joined(loading.loads)
    response, transfers = dynamics.response(load), loading.transfers(dynamics, hz)
    receptances = response.receptances(omega, dynamics.damping).T
    colours = loading.amplitudes(hz).repeat([each.shape[2] for each in transfers], axis=0).T
    transfer = np.concatenate(transfers, axis=2)
    inputs = (transfer.conj() * colours[:, None]).astype(
        np.complex64
    )  # each one's covariance with the sensors
    moves = (inputs @ response.inputs.T.astype(np.float32)) * receptances[:, None].astype(np.complex64)
    feels = (dynamics.outputs * (omega[:, None] ** 2 * receptances)[:, None]).astype(np.complex64)

    strains = [dynamics.modal_strains(part) for part in range(len(frame.parts))]
    owners = np.arange(len(strains)).repeat([each.shape[1] for each in strains])
    strained = np.hstack(strains).astype(np.float32)
    heavy = np.flatnonzero(dynamics.structure.free & (dynamics.structure.masses_kg > 0))
    carriers = unknowns.carriers[heavy // 6]
    roots = np.sqrt(dynamics.structure.masses_kg[heavy])
    moved = (shapes[heavy].T * roots).astype(np.float32)
    shaken = (load.ground_m_s2.T @ frame.rigid[heavy].T * roots).astype(np.float32)
    squares = (omega**2).astype(np.float32)[:, None, None]
    drag = -2j * dynamics.damping * omega[:, None] * np.sqrt(dynamics.squares)
    gains, modes = bands.gains.astype(np.float32), np.flatnonzero(dynamics.hz < 1.2 * dynamics.top_hz)

    every = []
    for rows in bands.rows:
        a, b, count = feels[:, rows], moves[:, rows], rows.stop - rows.start
        accelerations = squares * _times(b, moved) + _times(inputs[:, rows], shaken)
        own = [each[:, rows] @ each[:, rows].conj().swapaxes(1, 2) for each in transfers]
        coloured = np.einsum("kbf,lfij->lkbij", hats(hz)[:, None] * gains, np.array(own), optimize=True)
        mounted = np.zeros((len(unknowns.mounted[0]), len(gains), count, count), complex)
        for at, (i, j) in enumerate(zip(*unknowns.mounted, strict=True)):
            if rows.start <= i < rows.stop:
                mounted[at, :, i - rows.start] = coloured.sum(axis=(0, 1))[:, j - rows.start]
        halves = [
            _summed(-_times(a, strained), _times(b, strained), gains, owners, len(strains)),
            _summed(_times(a, moved), accelerations, gains, carriers, unknowns.carriers.max() + 1),
            np.tensordot(gains, (a * drag[:, None]) @ b.swapaxes(1, 2), 1)[None],
            mounted,
            coloured.reshape(-1, *coloured.shape[2:]) / 2,
            loading.noise * bands.white[None, :, None, None] * np.eye(count) / 2,
            _summed(squares * dynamics.outputs[rows, modes], b[..., modes], gains, modes, len(modes)),
        ]
        half = np.concatenate(halves, dtype=np.complex64, casting="unsafe")
        every.append(half + half.conj().swapaxes(2, 3))
    return every


def _times(rows: Complexes, matrix: Floats) -> Complexes:
    """(frequencies, channels, n) times a real (n, m), as one product."""
    product: Complexes = rows.reshape(-1, len(matrix)) @ matrix
    return product.reshape(*rows.shape[:2], -1)


def _summed(a: Complexes | Floats, b: Complexes, gains: Floats, owners: Integers, count: int) -> Complexes:
    """The outer products of columns (frequencies, channels, columns), summed by band and by owner."""
    frequencies, channels, columns = b.shape
    sums, step = (
        np.zeros((count, len(gains) * channels**2), np.complex64),
        CHUNK // b[..., 0].size // channels,
    )
    for chunk in (slice(first, first + max(step, 1)) for first in range(0, columns, max(step, 1))):
        outer = (a[:, :, None, chunk] * b[:, None, :, chunk]).astype(np.complex64, order="C", copy=False)
        banded = (gains @ outer.reshape(frequencies, -1).view(np.float32)).view(np.complex64)
        own = owners[chunk]
        owned = sparse.csr_array((np.ones(len(own), np.float32), (own, range(len(own)))), (count, len(own)))
        sums += owned @ banded.reshape(-1, len(own)).T
    return sums.reshape(count, len(gains), channels, channels)
