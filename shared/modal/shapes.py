"""Comparing mode shapes, and making them real. A shape is a row."""

import numpy as np

from shared.arrays import Complexes, Floats

SAME_SHAPE = 0.9  # MAC
REPEATED = 0.01  # modes within this share of one another mix so freely that only their span is sure


def mac(these: Floats | Complexes, those: Floats | Complexes) -> Floats:
    """The modal assurance criterion of each pair: 1 for shapes that are alike, 0 for orthogonal ones."""
    alike: Floats = np.abs(unit(these).conj() @ unit(those).T) ** 2
    return alike


def subspace_mac(shapes: Floats, spanning: Floats) -> Floats:
    """Each shape's MAC with the nearest mixture of `spanning`. A repeated mode may show as any mixture."""
    nearest = np.linalg.lstsq(unit(spanning).T, unit(shapes).T, rcond=1e-3)[0].T @ unit(spanning)
    alike: Floats = (nearest**2).sum(axis=1)
    return alike


def unit(shapes: Floats | Complexes) -> Floats:
    scaled: Floats = shapes / np.linalg.norm(shapes, axis=-1, keepdims=True).clip(1e-300)
    return scaled


def upright(shapes: Complexes) -> Complexes:
    """For each shape, the factor that turns it as nearly real as it can be, and gives it unit length."""
    turns: Complexes = np.exp(-0.5j * np.angle((shapes**2).sum(axis=-1))) / np.linalg.norm(shapes, axis=-1)
    return turns
