"""The textbook upper level set scan: zones are the connected components of {rate >= g}."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spotmesh.scanning.compiled import Flags, Floats, kernel
from spotmesh.scanning.graph import Graph
from spotmesh.scanning.likelihood import Likelihood, curvature
from spotmesh.scanning.nulls import Null, in_pieces
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.tree import Tree, members, totals, uls_tree
from spotmesh.scanning.tree_scores import all_gains, best_gain, measure
from spotmesh.scanning.zones import Limits, Scale, Zone

CELLS_IN_A_TASK = 200_000


@dataclass(frozen=True, eq=False)
class ScoredTree:
    """A tree of the observed data, with each node's size and gain."""

    tree: Tree
    side: float
    surface: Floats
    size: Floats
    gains: Floats

    def zones(self, scale: Scale, taken: Flags) -> Iterator[Zone]:
        nodes = np.flatnonzero(self.gains > 0)
        while True:
            free = totals(self.tree, taken.astype(np.float64))[nodes] == 0
            nodes = nodes[free]
            if not len(nodes):
                return
            best = nodes[self.gains[nodes].argmax()]
            yield Zone(np.sort(members(self.tree, best)).astype(np.int64), self.side, scale(self.gains[best]))


def in_reach(limits: Limits) -> Flags:
    """The cells that a zone may hold. A prospective zone lies within the last few steps."""
    return (
        np.arange(limits.sites * limits.steps)
        >= (limits.steps - limits.longest) * limits.sites * limits.prospective
    )


class UlsFamily:
    def __init__(self, sample: Sample, graph: Graph, limits: Limits, side: float) -> None:
        self.sample, self.graph, self.limits, self.side = sample, graph, limits, side
        self.batch = max(1, CELLS_IN_A_TASK // len(sample.y))
        # A site where nobody lives has a rate of zero among high counts, and otherwise has no rate at all.
        has_rate = in_reach(limits) & ((sample.w > 0) | (sample.values is None and side > 0))
        self.divisor = np.where(has_rate, side * np.where(sample.w > 0, sample.w, 1), np.nan)
        # Kernels on all threads adjust this. It bears on the speed alone, never on an answer.
        self.depth = np.array([0.6])

    def maxima(self, null: Null, first: int, count: int) -> Floats:
        model, w = self.sample.likelihood, self.sample.w
        pieces = in_pieces(null, first, count, len(w))
        arguments = self.graph, model, self.side, w, self.divisor, self.limits, self.depth
        return np.concatenate([_maxima(draws, *arguments) for _, draws in pieces])

    @cached_property
    def scored(self) -> ScoredTree:
        surface = self.sample.y / self.divisor
        tree = uls_tree(self.graph, surface, -np.inf)
        sums, allowed = measure(tree, self.sample.y, self.sample.w, self.limits)
        gains = all_gains(self.sample.likelihood, self.side, sums, allowed)
        return ScoredTree(tree, self.side, surface, sums[:, 2].copy(), gains)

    def observed(self) -> float:
        return float(self.scored.gains.max(initial=0))

    def zones(self, scale: Scale, taken: Flags) -> Iterator[Zone]:
        return self.scored.zones(scale, taken)


@kernel
def _maxima(
    draws: Floats,
    graph: Graph,
    model: Likelihood,
    side: float,
    w: Floats,
    divisor: Floats,
    limits: Limits,
    depth: Floats,
) -> Floats:
    """Sweep only down to a level a little below the mean, and again in full if a zone below it might win."""
    cells, mean = len(w), side * model.mean
    maxima, surface = np.zeros(len(draws)), np.empty(cells)
    for row in range(len(draws)):
        y = draws[row]
        for cell in range(cells):
            surface[cell] = y[cell] / divisor[cell]
        spread, sampled = 0.0, 1e-9
        for cell in range(0, cells, max(1, cells // 256)):
            if surface[cell] == surface[cell]:
                spread += abs(surface[cell] - mean)
                sampled += 1
        for floor in (mean - depth[0] * spread / sampled, -np.inf):
            tree = uls_tree(graph, surface, floor)
            sums, allowed = measure(tree, y, w, limits)
            maxima[row] = best_gain(model, side, sums, allowed, maxima[row])
            if floor == -np.inf:
                depth[0] = depth[0] * 1.08 + 0.02
            elif len(allowed) == cells or _ceiling_below(tree, sums, model, side, limits) <= maxima[row]:
                depth[0] *= 0.997
                break
    return maxima


@kernel
def _ceiling_below(tree: Tree, sums: Floats, model: Likelihood, side: float, limits: Limits) -> float:
    """No zone that forms further down gains more than this.

    Such a zone joins some of the roots that are not too large yet with sites that are below the mean, so by
    Cauchy-Schwarz its excess^2 / w is at most the sum of theirs.
    """
    squares = steepest = 0.0
    for node in range(len(sums)):
        if tree.parent[node] == node:
            excess, w = side * (sums[node, 0] - model.mean * sums[node, 1]), sums[node, 1]
            if excess > 0 and w <= limits.weight and sums[node, 2] <= limits.size:
                squares += excess * excess / w
                steepest = max(steepest, excess / w)
    if squares == 0:
        return 0.0
    return squares * limits.weight * curvature(model, side * steepest * limits.weight, limits.weight)
