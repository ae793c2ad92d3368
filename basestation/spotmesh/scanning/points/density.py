"""How densely the cases would lie if they followed the baseline."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import pdtrc

from spotmesh.scanning.compiled import Flags, Floats, Integers

WIDTH_NEIGHBOUR = 5
"""A baseline point's kernel reaches as far as this neighbour, so a town does not smear into its fields."""
KERNELS = 24
"""Only this many nearest kernels are summed, which keeps the cost linear in the points."""
CROWD = 8
"""A case is judged by this many nearest case points, itself included."""
CHANCE = 0.01
STRAGGLER = 1.7
"""In spacings: 99% of the points in an even crowd have three neighbours this near."""
LEAST_POINTS = 4


def nearest(tree: KDTree, points: Floats, count: int) -> tuple[Floats, Integers]:
    """Distances to the nearest points and their indices, a row a point even where there is only one."""
    distance, index = tree.query(points, min(count, tree.n))
    return distance.reshape(len(points), -1), index.reshape(len(points), -1)


class Intensity:
    """An adaptive Gaussian kernel density of the baseline, in expected cases per unit of area."""

    def __init__(self, xy: Floats, baseline: Floats, cases: float) -> None:
        extent = float(np.ptp(xy, axis=0).max()) or 1.0
        held = baseline > 0
        self._tree = KDTree(xy[held])
        reach = nearest(self._tree, xy[held], WIDTH_NEIGHBOUR + 1)[0][:, -1]
        self._variance = (0.6 * np.where(reach > 0, reach, extent)) ** 2
        self._peak = cases * baseline[held] / baseline.sum() / (2 * np.pi * self._variance)
        # No place is impossible: three average baseline points are spread over the whole map.
        self._floor = 3 * cases / held.sum() / extent**2

    def __call__(self, points: Floats) -> Floats:
        distance, index = nearest(self._tree, points, KERNELS)
        kernels = self._peak[index] * np.exp(-0.5 * distance**2 / self._variance[index])
        return np.asarray(kernels.sum(axis=1) + self._floor)


class Crowding:
    """The case points, and which of them have their neighbours closer than the baseline can explain."""

    def __init__(self, xy: Floats, cases: Floats, baseline: Floats) -> None:
        self.sites = np.flatnonzero(cases > 0)
        self.points, self.cases = xy[self.sites], cases[self.sites]
        self.distance, self.neighbours = nearest(KDTree(self.points), self.points, CROWD)
        self._intensity = Intensity(xy, baseline, cases.sum())
        self.usual = self._intensity(self.points)
        # A hotspot's own cases inflate the rate, so it is taken again from the cases left over.
        self._scale = max(1 - self.cases[self._crowded()].sum() / cases.sum(), 0.2)
        self.usual *= self._scale
        self.crowded = self._crowded()

    def _crowded(self) -> Flags:
        # A point's own first case is given, so it is no evidence.
        others = self.cases[self.neighbours].sum(axis=1) - 1
        expected = self.usual * np.pi * self.distance[:, -1] ** 2
        return np.asarray((expected > 0) & (pdtrc(np.maximum(others - 1, 0), expected) < CHANCE))

    def intensity(self, points: Floats) -> Floats:
        """Cases per unit of area that the baseline explains."""
        return self._scale * self._intensity(points)

    def spacing(self, members: Integers) -> float:
        """The side of the square that each of these case points typically has to itself."""
        return float(np.median(self.distance[members, -1]) * np.sqrt(np.pi / (CROWD - 4 / 3)))

    def tight(self, members: Integers) -> Integers:
        """The members without the stragglers, which are crowded only by the edge of the crowd."""
        third = self.distance[members, min(3, self.distance.shape[1] - 1)]
        return np.asarray(members[third <= STRAGGLER * self.spacing(members)])


def groups(count: int, pairs: Integers, least: int) -> list[Integers]:
    """The connected groups, of at least `least` points, that the pairs make."""
    graph = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(count, count))
    labels = connected_components(graph, directed=False)[1]
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    ends = np.cumsum(sizes)
    return [order[ends[label] - sizes[label] : ends[label]] for label in np.flatnonzero(sizes >= least)]
