"""Membership ratings carried from the sampled places to the ground between them, by kriging."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MOST_SAMPLES = 400
CELLS = 26
"""Along each side of a square area."""
PRIOR, SPREAD = 0.15, 0.11
"""The rating expected far from any sample, and the margin about one half within which it is in doubt."""
NOISE = 0.05
"""A rating's variance about the smooth surface, as a share of the surface's own."""
HINT = 20.0
"""Until a hotspot is found all ground matters alike, and that by a hint this much more per unit of rating."""
GRAIN = 1.0
"""Ratings are alike over this many times the root of the hotspot's area."""


@dataclass(frozen=True, eq=False)
class Ground:
    """Points that stand for the ground to be mapped, each for an `area` of it."""

    xy: Floats
    area: Floats


def distances(a: Floats, b: Floats) -> Floats:
    east, north = a[:, :1] - b[:, 0], a[:, 1:] - b[:, 1]
    return np.sqrt(east * east + north * north)


def grid_over(box: Floats) -> Ground:
    """Square cells over a box, given as its lower and its upper corner."""
    sides = np.maximum(box[1] - box[0], 1e-6)
    across = int(np.clip(round(CELLS * np.sqrt(sides[0] / sides[1])), 1, CELLS**2))
    shape = (across, CELLS**2 // across)
    xy = box[0] + (np.indices(shape).reshape(2, -1).T + 0.5) / shape * sides
    return Ground(xy, np.full(len(xy), sides.prod() / len(xy)))


def box_around(xy: Floats, members: NDArray[np.bool_]) -> Floats:
    """The box that holds the members, widened by their usual distance to the next samples."""
    gaps = distances(xy[members][:: 1 + members.sum() // 100], xy)
    margin = np.median(np.sort(gaps, axis=1)[:, min(3, len(xy) - 1)]) or 100.0
    return np.array([xy[members].min(axis=0) - 1.5 * margin, xy[members].max(axis=0) + 1.5 * margin])


def ground_of(box: Floats, xy: Floats, members: NDArray[np.bool_]) -> Ground:
    """Cells over the box, finer around a hotspot that is small beside it."""
    coarse = grid_over(box)
    if not members.any():
        return coarse
    focus = np.clip(box_around(xy, members), box[0], box[1])
    if not 0 < (focus[1] - focus[0]).prod() < coarse.area.sum() / 2:
        return coarse
    fine, outside = grid_over(focus), ((coarse.xy < focus[0]) | (coarse.xy > focus[1])).any(axis=1)
    return Ground(np.vstack([coarse.xy[outside], fine.xy]), np.r_[coarse.area[outside], fine.area])


class Ratings:
    def __init__(self, xy: Floats, membership: Floats, ground: Ground) -> None:
        members = membership >= 0.5
        if len(xy) > MOST_SAMPLES:
            # Those nearest the hotspot's edge say most about it.
            kept = np.argsort(_to_other_side(xy, members), kind="stable")[:MOST_SAMPLES]
            xy, membership, members = xy[kept], membership[kept], members[kept]
        self.xy, self.reach = xy, 0.7 * float(np.sqrt(ground.area.sum() / (len(xy) + 8)))
        self._hints = None if members.any() else membership
        if members.any():
            held = ground.area[members[distances(ground.xy, xy).argmin(axis=1)]].sum()
            self.reach = GRAIN * float(np.sqrt(max(held, 4 * ground.area.min())))
        alike = self.likeness(xy, xy) + NOISE * np.eye(len(xy))
        self._whiten = np.linalg.inv(np.linalg.cholesky(alike))
        self._surprise = self._whiten @ (membership - PRIOR)

    def likeness(self, a: Floats, b: Floats) -> Floats:
        """The correlation between ratings (Matern, 3/2)."""
        apart = distances(a, b) * (np.sqrt(3) / self.reach)
        likeness: Floats = (1 + apart) * np.exp(-apart)
        return likeness

    def known(self, xy: Floats) -> Floats:
        """A column per point. The product of two is the likeness that the samples account for."""
        return self._whiten @ self.likeness(self.xy, xy)

    def at(self, xy: Floats) -> Floats:
        rating: Floats = np.clip(PRIOR + self._surprise @ self.known(xy), 0, 1)
        return rating

    def doubt(self, xy: Floats, known: Floats) -> Floats:
        """How much it matters to learn more about each point, given its column of `known`."""
        if self._hints is not None:
            return 1 + HINT * self.likeness(xy, self.xy) @ self._hints
        margin = SPREAD * np.sqrt(1 - np.square(known).sum(axis=0))
        doubt: Floats = 1 - np.tanh(0.85 * (PRIOR + self._surprise @ known - 0.5) / margin) ** 2
        return doubt


def _to_other_side(xy: Floats, members: NDArray[np.bool_]) -> Floats:
    from scipy.spatial import KDTree

    if members.all() or not members.any():
        return np.random.default_rng(0).random(len(xy))
    apart: Floats = np.where(members, KDTree(xy[~members]).query(xy)[0], KDTree(xy[members]).query(xy)[0])
    return apart
