"""Trees on neighbour-smoothed surfaces, whose zones are scored on the raw data.

On the raw surface, noise percolates into one sprawling zone that outscores any real cluster. Here a surface
is cut off well above that level, and zones compete within classes of size.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from spotmesh.scanning.compiled import Flags, Floats, Integers, kernel
from spotmesh.scanning.graph import Graph, smooth
from spotmesh.scanning.likelihood import BERNOULLI, GAMMA, NORMAL, Likelihood
from spotmesh.scanning.nulls import Null, in_pieces
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.tree import uls_tree
from spotmesh.scanning.tree_scores import measure, raise_best
from spotmesh.scanning.uls import CELLS_IN_A_TASK, ScoredTree, in_reach, scored_tree
from spotmesh.scanning.zones import Limits, Scale, Zone, best_first

PASSES = (0, 1, 2)
"""Of smoothing, for each surface."""
FLOORS = (0.8, 0.5, 0.5)
"""For each surface, in its standard deviations under the null."""
SIZES = (8, 16, 32, 64, 128, 512, 2048, 8192)


class SmoothedTrees:
    def __init__(self, sample: Sample, graph: Graph, limits: Limits, side: float) -> None:
        self.sample, self.graph, self.limits, self.side = sample, graph, limits, side
        cells = len(sample.y)
        self.batch = max(1, CELLS_IN_A_TASK // cells // 2)
        self.sizes = np.array([size for size in SIZES if size < cells / 2] + [cells])
        self.classes = len(PASSES) * len(self.sizes)
        self.gauges = _gauges(sample, graph, in_reach(limits))

    def maxima(self, null: Null, first: int, count: int) -> Floats:
        model, w = self.sample.likelihood, self.sample.w
        arguments = (
            self.graph,
            model,
            self.side,
            w,
            self.limits,
            self.sizes,
            self.gauges,
            np.array(PASSES),
            np.array(FLOORS),
        )
        return np.concatenate(
            [_maxima(draws, *arguments) for _, draws in in_pieces(null, first, count, len(w))]
        )

    def observed(self) -> Floats:
        best = np.zeros(self.classes)
        for tree in self._trees:
            np.maximum.at(best, tree.classes, tree.gains)
        return np.maximum.accumulate(best.reshape(len(PASSES), -1), axis=1).ravel()

    @cached_property
    def _trees(self) -> list[ScoredTree]:
        sample, trees = self.sample, []
        surfaces = _surfaces(
            self.graph, sample.likelihood, self.side, sample.y, sample.w, self.gauges, np.array(PASSES)
        )
        for number, (surface, floor) in enumerate(zip(surfaces, FLOORS, strict=True)):
            tree = scored_tree(sample, uls_tree(self.graph, surface, floor), self.side, surface, self.limits)
            trees.append(
                replace(tree, classes=number * len(self.sizes) + np.searchsorted(self.sizes, tree.size))
            )
        return trees

    def zones(self, scale: Scale, taken: Flags) -> Iterator[Zone]:
        def in_best_class(gains: Floats, classes: Integers) -> Floats:
            """A class holds all the smaller zones of its surface too."""
            last = classes - classes % len(self.sizes) + len(self.sizes) - 1
            return np.max(
                [scale(gains, np.minimum(classes + up, last)) for up in range(len(self.sizes))], axis=0
            )

        return best_first([tree.zones(in_best_class, taken) for tree in self._trees], taken)


def variance_per_weight(model: Likelihood) -> float:
    return 1.0 if model.kind in (NORMAL, GAMMA) else model.mean * (1 - model.mean * (model.kind == BERNOULLI))


def _gauges(sample: Sample, graph: Graph, usable: Flags) -> Floats:
    """What turns each surface into standard deviations, roughly. NaN keeps a cell out."""
    variance = variance_per_weight(sample.likelihood) * sample.w
    if sample.values is not None:
        variance = variance * sample.values.var()
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(max(1, 20000 // len(variance)), len(variance))) * np.sqrt(variance)
    gauges, spread = [], variance
    for passes in range(max(PASSES) + 1):
        if passes:
            spread, noise = smooth(graph, spread), np.array([smooth(graph, row) for row in noise])
        if passes in PASSES:
            with np.errstate(all="ignore"):
                gauge = (
                    spread**-0.5
                    if passes < 2
                    else (spread * smooth(graph, np.ones(len(spread))) ** (passes - 1)) ** -0.5
                )
                gauge[~np.isfinite(gauge) | ~usable] = np.nan
                if passes >= 2:
                    gauge /= np.sqrt(np.nanmean((noise * gauge) ** 2))
            gauges.append(gauge)
    return np.array(gauges)


@kernel
def _surfaces(
    graph: Graph, model: Likelihood, side: float, y: Floats, w: Floats, gauges: Floats, passes: Integers
) -> Floats:
    surfaces, excess, done = np.empty(gauges.shape), np.empty(len(y)), 0
    for cell in range(len(y)):
        excess[cell] = side * (y[cell] - model.mean * w[cell])
    for number in range(len(passes)):
        while done < passes[number]:
            excess = smooth(graph, excess)
            done += 1
        for cell in range(len(y)):
            surfaces[number, cell] = excess[cell] * gauges[number, cell]
    return surfaces


@kernel
def _maxima(
    draws: Floats,
    graph: Graph,
    model: Likelihood,
    side: float,
    w: Floats,
    limits: Limits,
    sizes: Integers,
    gauges: Floats,
    passes: Integers,
    floors: Floats,
) -> Floats:
    maxima = np.zeros((len(draws), len(passes) * len(sizes)))
    for row in range(len(draws)):
        surfaces = _surfaces(graph, model, side, draws[row], w, gauges, passes)
        for number in range(len(passes)):
            sums, allowed = measure(uls_tree(graph, surfaces[number], floors[number]), draws[row], w, limits)
            raise_best(
                model,
                side,
                sums,
                allowed,
                sizes,
                maxima[row, number * len(sizes) : (number + 1) * len(sizes)],
            )
    return maxima
