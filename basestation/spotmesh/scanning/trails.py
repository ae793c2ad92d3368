"""Thin, winding clusters such as plumes: the likelihood ratio summed over all trails through the sites.

A trail follows the edges, and every step of it gains ground along one heading, so it never meets itself. One
pass over the sites in that direction sums all trails of all lengths (the Shiryaev-Roberts recursion).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spotmesh.scanning.compiled import Flags, Floats, Indices, kernel
from spotmesh.scanning.graph import Graph, smooth
from spotmesh.scanning.likelihood import Likelihood
from spotmesh.scanning.multiscale import rises
from spotmesh.scanning.nulls import Null
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.tree import members, uls_tree
from spotmesh.scanning.tree_scores import all_gains, measure
from spotmesh.scanning.uls import CELLS_IN_A_TASK
from spotmesh.scanning.zones import Limits, Scale, Zone

HEADINGS = np.pi * (np.arange(4) + 0.5) / 4
"""Off the axes, so that a raster's rows and columns both lead forwards. The opposite ones add no trails."""
GOING_ON = 0.8
"""A trail's prior chance of taking one more step."""
BESIDE = 0.2
"""A neighbour's weight in a site's score, which gives a trail some width."""
_CEILING = 1e150
_PLAUSIBLE = 3.0
"""A zone holds the sites whose trails are within this much log likelihood of the best."""


class _Course(NamedTuple):
    """The sites in the order of one heading, and the neighbours that lie behind each."""

    order: Indices
    behind: Graph


class Trails:
    def __init__(self, sample: Sample, graph: Graph, xy: Floats, limits: Limits, side: float) -> None:
        self.sample, self.graph, self.limits, self.side = sample, graph, limits, side
        self.courses = [_course(graph, xy @ [np.cos(heading), np.sin(heading)]) for heading in HEADINGS]
        self.gauge = (1 + BESIDE**2 * np.diff(graph.start)) ** -0.5
        self.lanes = int(np.clip(2**21 // sample.sites, 1, 32))
        self.batch = self.lanes * max(1, CELLS_IN_A_TASK // sample.sites // self.lanes)

    def _ratios(self, draws: Floats) -> Floats:
        """[site, draw]: the likelihood ratio of a rise by one standard deviation."""
        logs = _log_ratios(self.graph, self.sample.likelihood, self.side, self.sample.w, self.gauge, draws)
        return np.exp(logs, out=logs)

    def _best(self, draws: Floats) -> Floats:
        ratios = self._ratios(draws)
        sums, best = np.empty_like(ratios), np.ones(len(draws))
        for course in self.courses:
            _forwards(course, ratios, sums, best)
        return np.log(best)

    def maxima(self, null: Null, first: int, count: int) -> Floats:
        starts = range(first, first + count, self.lanes)
        return np.concatenate(
            [self._best(null.draw(at, min(self.lanes, first + count - at))) for at in starts]
        )

    def observed(self) -> float:
        return float(self._best(self.sample.y[None])[0])

    def through(self, taken: Flags) -> tuple[Floats, float]:
        """The log summed ratio of the free trails through each site, and the best score of any."""
        ratios = self._ratios(self.sample.y[None]) * ~taken[:, None]
        sums, best, through = np.empty_like(ratios), np.ones(1), np.full(len(taken), 1e-300)
        for course in self.courses:
            _forwards(course, ratios, sums, best)
            through = np.maximum(through, sums[:, 0] * _onwards(course, ratios[:, 0].copy()))
        return np.log(through), float(np.log(best[0]))

    def zones(self, scale: Scale, taken: Flags) -> Iterator[Zone]:
        sample = self.sample
        while True:
            through, score = self.through(taken)
            tree = uls_tree(self.graph, through, max(through.max() - _PLAUSIBLE, 0.0))
            gains = all_gains(sample.likelihood, self.side, *measure(tree, sample.y, sample.w, self.limits))
            if not gains.any():
                return
            yield Zone(np.sort(members(tree, int(gains.argmax()))).astype(np.int64), self.side, scale(score))


def _course(graph: Graph, along: Floats) -> _Course:
    own = np.repeat(np.arange(len(along)), np.diff(graph.start))
    is_behind = along[graph.neighbours] < along[own]
    start = np.concatenate([[0], is_behind.cumsum()])[graph.start].astype(np.uint32)
    return _Course(np.argsort(along).astype(np.uint32), Graph(start, graph.neighbours[is_behind]))


@kernel
def _log_ratios(
    graph: Graph, model: Likelihood, side: float, w: Floats, gauge: Floats, draws: Floats
) -> Floats:
    logs = np.empty((len(w), len(draws)))
    for row in range(len(draws)):
        rise = rises(model, side, draws[row], w)
        around = smooth(graph, rise)
        for site in range(len(w)):
            logs[site, row] = min(
                ((1 - BESIDE) * rise[site] + BESIDE * around[site]) * gauge[site] - 0.5, 50.0
            )
    return logs


@kernel
def _forwards(course: _Course, ratios: Floats, sums: Floats, best: Floats) -> None:
    """Set `sums` to the summed ratio of the trails that end at each site, and raise each lane's `best`."""
    order, (start, behind) = course
    for site in order:
        first, end = start[site], start[site + np.uint32(1)]
        chance = GOING_ON / max(1.0, float(end) - first)
        for lane in range(len(best)):
            sums[site, lane] = 1.0
        for edge in range(first, end):
            earlier = behind[np.uint32(edge)]
            for lane in range(len(best)):
                sums[site, lane] += chance * sums[earlier, lane]
        for lane in range(len(best)):
            sums[site, lane] = min(sums[site, lane] * ratios[site, lane], _CEILING)
            best[lane] = max(best[lane], sums[site, lane])


@kernel
def _onwards(course: _Course, ratios: Floats) -> Floats:
    """The summed ratio of all the ways in which a trail may go on from each site."""
    order, (start, behind) = course
    onwards = np.ones(len(order))
    for site in order[::-1]:
        first, end = start[site], start[site + np.uint32(1)]
        for edge in range(first, end):
            more = GOING_ON / (float(end) - first) * ratios[site] * onwards[site]
            onwards[behind[edge]] = min(onwards[behind[edge]] + more, _CEILING)
    return onwards
