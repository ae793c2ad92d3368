"""Risk-adjusted support vector clustering.

The cases are wrapped in the smallest sphere of a Gaussian kernel's feature space. The kernel narrows
where the baseline is dense, so that the cases there lie far apart and fall outside as outliers.
"""

from functools import partial

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.svm import OneClassSVM

from spotmesh.scanning.compiled import Floats, Integers
from spotmesh.scanning.points.density import CROWD, LEAST_POINTS, Crowding, groups, nearest
from spotmesh.scanning.points.outlines import Polygon, Raster, Region

WIDEST = 3.5
"""The kernel's width where there is no baseline, in spacings of the crowded cases."""
SLACK = 0.05
"""The share of cases that may be outliers beyond those that are not crowded."""
LEVEL = 0.97
"""The sphere passes through the outermost cases; the true edge lies a little beyond them."""


def kernel(a: Floats, a_variance: Floats, b: Floats, b_variance: Floats) -> Floats:
    """Paciorek's Gaussian kernel, which stays positive definite when each point has its own width."""
    both = a_variance[:, None] + b_variance
    overlap = 2 * np.outer(np.sqrt(a_variance), np.sqrt(b_variance)) / both
    return np.asarray(overlap * np.exp(-cdist(a, b, "sqeuclidean") / both))


class Sphere:
    """With k(x, x) = 1 the smallest sphere is the one-class SVM's solution."""

    def __init__(self, crowding: Crowding, members: Integers) -> None:
        self._crowding, self.spacing = crowding, crowding.spacing(members)
        self._cases_per_point = float(crowding.cases[members].mean())
        points, variance = crowding.points, self._variance(crowding.usual)
        outliers = 1 - crowding.cases[members].sum() / crowding.cases.sum() + SLACK
        machine = OneClassSVM(kernel="precomputed", nu=min(outliers, 0.995))
        machine.fit(kernel(points, variance, points, variance), sample_weight=crowding.cases)
        self._support = points[machine.support_], variance[machine.support_]
        self._weights = machine.dual_coef_[0] / -machine.intercept_[0]

    def _variance(self, intensity: Floats) -> Floats:
        return 1 / (intensity / self._cases_per_point + 1 / (WIDEST * self.spacing) ** 2)

    def depth(self, points: Floats) -> Floats:
        """Positive inside the sphere."""
        parts = np.array_split(points, 1 + len(points) // 1000)
        sums = [
            kernel(p, self._variance(self._crowding.intensity(p)), *self._support) @ self._weights
            for p in parts
        ]
        return np.asarray(np.concatenate(sums) - LEVEL)


def rsvc(xy: Floats, cases: Floats, baseline: Floats) -> list[Region]:
    crowding = Crowding(xy, cases, baseline)
    if crowding.crowded.sum() < LEAST_POINTS:
        return []
    sphere = Sphere(crowding, crowding.tight(np.flatnonzero(crowding.crowded)))
    inside = np.flatnonzero(sphere.depth(xy) > 0)
    if len(inside) < LEAST_POINTS:
        return []
    points = xy[inside]
    near = nearest(KDTree(points), points, CROWD)[1][:, 1:]
    pairs = np.column_stack([np.repeat(np.arange(len(points)), near.shape[1]), near.ravel()])
    # Two points belong together if the way between them stays in the sphere. Short ways cannot leave it.
    long = np.hypot(*(points[pairs[:, 0]] - points[pairs[:, 1]]).T) > 1.5 * sphere.spacing
    joined = ~long
    if long.any():
        joined[long] = sphere.depth(points[pairs[long]].mean(axis=1)) > 0
    return [
        Region(inside[group], partial(_outline, sphere, points, group))
        for group in groups(len(points), pairs[joined], LEAST_POINTS)
    ]


def _outline(sphere: Sphere, inside: Floats, group: Integers) -> list[Polygon]:
    raster = Raster(inside[group], WIDEST * sphere.spacing, sphere.spacing / 4)
    depth = sphere.depth(raster.points)
    theirs = ~np.isin(KDTree(inside).query(raster.points)[1], group)
    return raster.polygons(np.where(theirs, -np.abs(depth), depth).reshape(raster.shape))
