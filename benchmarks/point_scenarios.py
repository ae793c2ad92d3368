"""Zeng, Chang and Chen's three scenarios, on a map 20 units square. The sizes are ours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SIDE = 20
SCENARIOS = ("two circles", "rectangle cut by a circle", "square with a hole")
GRID = (np.indices((100, 100)).reshape(2, -1).T + 0.5) * SIDE / 100
"""Areas are measured by counting these points."""


@dataclass(frozen=True)
class Instance:
    xy: np.ndarray
    cases: np.ndarray
    """1 for a case and 0 for a baseline point."""
    hot: Callable

    def accuracy(self, found):
        """Precision, recall and F by area, given which points of GRID a method names."""
        truth = self.hot(GRID)
        both = (found & truth).sum()
        return both / max(found.sum(), 1), both / truth.sum(), 2 * both / (found.sum() + truth.sum())


def disc(centre, radius):
    return lambda points: np.hypot(*(points - centre).T) <= radius


def box_less(centre, half_sides, hole):
    return lambda points: (np.abs(points - centre) <= half_sides).all(axis=1) & ~hole(points)


def instance(scenario, seed):
    """100 baseline points and 100 cases in a circle, the hotspot's cases, and 30 and 40 of each anywhere."""
    rng = np.random.default_rng([scenario, seed])
    between, hot_cases = rng.uniform, 100
    if scenario == 0:
        usual = disc(between([4.5, 6], [5.5, 14]), between(3, 4.5))
        hot = disc(between([14.5, 6], [15.5, 14]), between(3, 4.5))
    elif scenario == 1:
        usual = disc(centre := between(9, 11, 2), between(3.5, 4.5))
        hot = box_less(centre, between([7, 2], [9, 3]), usual)
    else:
        usual = disc(centre := between(9, 11, 2), between(2.5, 3.5))
        hot, hot_cases = box_less(centre, between(5, 6.5), usual), 200

    def within(region, count):
        points = between(0, SIDE, (20_000, 2))
        return points[region(points)][:count]

    cases = np.concatenate([within(usual, 100), within(hot, hot_cases), between(0, SIDE, (40, 2))])
    baseline = np.concatenate([within(usual, 100), between(0, SIDE, (30, 2))])
    return Instance(np.concatenate([cases, baseline]), np.repeat([1, 0], [len(cases), len(baseline)]), hot)


def in_polygons(polygons, points):
    """A point is inside if a ray from it crosses an odd number of a polygon's edges."""
    inside = np.zeros(len(points), bool)
    x, y = points.T[..., None]
    for polygon in polygons:
        (x0, y0), (x1, y1) = (np.concatenate([ring[part] for ring in polygon]).T for part in np.s_[:-1, 1:])
        left = ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) * (y1 - y0) > 0
        inside |= (((y0 > y) != (y1 > y)) & left).sum(axis=1) % 2 == 1
    return inside
