"""Panels, which resist shear and stretch in their own plane."""

import numpy as np

from shared.arrays import Floats
from shared.errors import InputError
from shared.site import Panel


def facing_m2(corners_m: Floats) -> Floats:
    """A polygon's area times its normal."""
    arms = corners_m - corners_m[0]
    area: Floats = np.cross(arms, np.roll(arms, -1, axis=0)).sum(axis=0) / 2
    return area


def corner_shares(corners_m: Floats) -> Floats:
    """Of a polygon's area, by the lengths of the edges that meet at each corner."""
    edges_m = np.linalg.norm(np.roll(corners_m, -1, axis=0) - corners_m, axis=1)
    shares: Floats = (edges_m + np.roll(edges_m, 1)) / (2 * edges_m.sum())
    return shares


def panel_columns(panel: Panel, corners_m: Floats) -> Floats:
    """Strain columns as (corners, 6, columns). Shear is reckoned along and across the first edge."""
    facing, arms = facing_m2(corners_m), corners_m - corners_m.mean(axis=0)
    area_m2 = np.linalg.norm(facing)
    across = np.cross(facing, corners_m[1] - corners_m[0])
    if area_m2 < 1e-6 * np.sum(arms**2) or not across.any():
        raise InputError(f"panel {panel.name!r} has no area: list its corners in order around it")
    normal, across = facing / area_m2, across / np.linalg.norm(across)
    axes = np.array([np.cross(across, normal), across])
    flat = arms @ axes.T
    # By the divergence theorem, the mean gradient over a polygon follows from its corners.
    slopes = (np.roll(flat, -1, axis=0) - np.roll(flat, 1, axis=0)) @ [[0, -1], [1, 0]] / (2 * area_m2)
    shear, stretch = np.sqrt(panel.shear_n_m * area_m2), np.sqrt(panel.stretch_n_m * area_m2)
    columns = [shear * slopes[:, ::-1] @ axes, *(stretch * np.outer(slopes[:, n], axes[n]) for n in (0, 1))]
    if len(flat) == 4:  # it can also bend in its plane, as a wall does, which no mean strain shows
        hourglass = np.array([1, -1, 1, -1]) / 4
        hourglass = hourglass - slopes @ (hourglass @ flat)
        jacobian = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]]) / 4 @ flat
        spreads = np.linalg.norm(np.linalg.inv(jacobian), axis=1) / np.sqrt(3)
        columns += [stretch * spreads[n] * np.outer(hourglass, axes[n]) for n in (0, 1)]
    moves = np.stack(columns, axis=-1)
    # A warped panel would resist a rigid turn: forces across its plane restore the balance of moments.
    levers = np.vstack([np.ones(len(flat)), flat.T])
    moments = np.vstack([np.zeros(len(columns)), np.einsum("n,ax,nxc->ac", arms @ normal, axes, moves)])
    moves += normal[:, None] * (np.linalg.pinv(levers) @ moments)[:, None]
    return np.concatenate([moves, np.zeros_like(moves)], axis=1)
