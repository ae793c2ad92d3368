"""Trees on neighbour-smoothed surfaces, whose zones are scored on the raw data.

On the raw surface, noise percolates into one sprawling zone that outscores any real cluster. Here each
surface is cut off far above that level. A zone scores its likelihood ratio plus a share of its volume above
the cut. A site's evidence is the sum, over the surfaces, of the best zone that holds it: noise seldom looks
good at two scales at once.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spotmesh.scanning.compiled import Flags, Floats, kernel, sum_by
from spotmesh.scanning.graph import Graph, smooth
from spotmesh.scanning.likelihood import NORMAL, Likelihood
from spotmesh.scanning.nulls import Null, in_pieces
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.tree import Tree, members, totals, uls_tree
from spotmesh.scanning.tree_scores import all_gains, measure
from spotmesh.scanning.uls import CELLS_IN_A_TASK, in_reach
from spotmesh.scanning.zones import Limits, Scale, Zone

PASSES = (1, 3)
"""Of smoothing, for each surface."""
CUT = 1.2
"""In a surface's standard deviations."""
VOLUME = 0.3
"""What a unit of volume above the cut is worth, as log likelihood."""


class _Setting(NamedTuple):
    graph: Graph
    model: Likelihood
    limits: Limits
    side: float
    w: Floats
    gauges: Floats
    """[surface, cell]: what turns smoothed noise into standard deviations. NaN keeps a cell out."""


class SmoothedTrees:
    def __init__(self, sample: Sample, graph: Graph, limits: Limits, side: float) -> None:
        gauges = np.where(in_reach(limits), _noise(graph, max(PASSES))[np.array(PASSES) - 1] ** -0.5, np.nan)
        self.y, self.setting = (
            sample.y,
            _Setting(graph, sample.likelihood, limits, side, sample.w, gauges),
        )
        self.batch = max(1, CELLS_IN_A_TASK // len(sample.y) // 2)

    def maxima(self, null: Null, first: int, count: int) -> Floats:
        return np.concatenate(
            [_maxima(self.setting, draws) for _, draws in in_pieces(null, first, count, len(self.y))]
        )

    def observed(self) -> float:
        return float(_maxima(self.setting, self.y[None])[0])

    @cached_property
    def _trees(self) -> list[tuple[Tree, Floats]]:
        return [_scored(self.setting, self.y, surface) for surface in _surfaces(self.setting, self.y)]

    def _free_trees(self, taken: Flags) -> list[tuple[Tree, Floats]]:
        blocked = taken.astype(np.float64)
        return [(tree, scores * (totals(tree, blocked) == 0)) for tree, scores in self._trees]

    def evidence(self, taken: Flags) -> Floats:
        """Of each cell, from the zones that avoid those taken."""
        evidence = np.zeros(len(self.y))
        for tree, scores in self._free_trees(taken):
            _add_evidence(tree, scores, evidence)
        return evidence

    def zones(self, scale: Scale, taken: Flags) -> Iterator[Zone]:
        """About the cell with the most evidence, the best zone of any surface."""
        while (evidence := self.evidence(taken)).any():
            here = sum_by([evidence.argmax()], [1.0], len(evidence))
            holding = [(tree, scores * totals(tree, here)) for tree, scores in self._free_trees(taken)]
            tree, scores = max(holding, key=lambda pair: pair[1].max(initial=0))
            cells = np.sort(members(tree, int(scores.argmax()))).astype(np.int64)
            yield Zone(cells, self.setting.side, scale(evidence.max()))


@kernel
def _noise(graph: Graph, passes: int) -> Floats:
    """[pass, cell]: the variance of unit noise after each pass of `smooth`, from each cell's walks."""
    start, neighbours = graph
    cells = len(start) - 1
    variances, reached = np.zeros((passes, cells)), np.empty(cells + 1, np.uint32)
    walks, before = np.zeros(cells), np.empty(cells)
    for cell in range(cells):
        reached[0], walks[cell], count = cell, 1.0, 1
        for done in range(passes):
            known = count
            for k in range(known):
                before[k] = walks[reached[k]]
            for k in range(known):
                for edge in range(start[reached[k]], start[reached[k] + np.uint32(1)]):
                    other = reached[np.uint32(count)] = neighbours[np.uint32(edge)]
                    count += walks[other] == 0
                    walks[other] += before[k]
            for k in range(count):
                variances[done, cell] += walks[reached[k]] ** 2
        for k in range(count):
            walks[reached[k]] = 0
    return variances


@kernel
def rises(model: Likelihood, side: float, y: Floats, w: Floats) -> Floats:
    """How far each cell is raised, standardised. A low cell counts as ordinary, so a gap costs little."""
    rise = np.empty(len(y))
    for cell in range(len(y)):
        # Square roots give counts the same spread whatever their mean.
        rise[cell] = (
            y[cell] / np.sqrt(w[cell] + 1e-300)
            if model.kind == NORMAL
            else np.sqrt(y[cell]) - np.sqrt(model.mean * w[cell])
        )
        rise[cell] = max(side * rise[cell], 0.0)
    total = squares = count = 0.0
    for cell in range(len(y)):
        total += rise[cell]
        squares += rise[cell] ** 2
        count += w[cell] > 0
    mean = total / count
    per_spread = 1 / np.sqrt(max(squares / count - mean * mean, 1e-200))
    for cell in range(len(y)):
        rise[cell] = (rise[cell] - mean) * per_spread * (w[cell] > 0)
    return rise


@kernel
def _surfaces(setting: _Setting, y: Floats) -> Floats:
    """Each surface's height above the cut."""
    rise = rises(setting.model, setting.side, y, setting.w)
    surfaces, done = np.empty(setting.gauges.shape), 0
    for number, passes in enumerate(PASSES):
        while done < passes:
            rise = smooth(setting.graph, rise)
            done += 1
        for cell in range(len(y)):
            surfaces[number, cell] = rise[cell] * setting.gauges[number, cell] - CUT
    return surfaces


@kernel
def _scored(setting: _Setting, y: Floats, surface: Floats) -> tuple[Tree, Floats]:
    tree = uls_tree(setting.graph, surface, 0.0)
    sums, allowed = measure(tree, y, setting.w, setting.limits)
    scores, volumes = all_gains(setting.model, setting.side, sums, allowed), totals(tree, surface)
    for node in range(len(scores)):
        scores[node] += VOLUME * volumes[node] * (scores[node] > 0)
    return tree, scores


@kernel
def _add_evidence(tree: Tree, scores: Floats, evidence: Floats) -> None:
    """Add to each cell the best score of the zones that hold it."""
    best = np.zeros(len(scores))
    for node in range(len(scores) - 1, -1, -1):
        best[node] = max(scores[node], best[tree.parent[node]])
        evidence[tree.order[node]] += best[node]


@kernel
def _maxima(setting: _Setting, draws: Floats) -> Floats:
    maxima = np.zeros(len(draws))
    for row in range(len(draws)):
        surfaces, evidence = _surfaces(setting, draws[row]), np.zeros(draws.shape[1])
        for number in range(len(surfaces)):
            tree, scores = _scored(setting, draws[row], surfaces[number])
            _add_evidence(tree, scores, evidence)
            for cell in tree.order:
                maxima[row] = max(maxima[row], evidence[cell])
    return maxima
