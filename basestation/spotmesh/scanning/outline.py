"""Redraw a multiscale cluster's boundary from each site's chance of being raised.

The zone that wins the test is a poor outline: it is one window, or one contour of a smoothed surface. Here
the windows, trees and trails about it make a prior, and a few mean-field steps of a Markov random field
add each site's own data and its neighbours' state. The outline is the connected set with the best expected
F-measure.
"""

from dataclasses import replace
from math import log

import numpy as np

from spotmesh.scanning.compiled import Flags, Floats, sum_by
from spotmesh.scanning.graph import smooth
from spotmesh.scanning.likelihood import BERNOULLI, GAMMA, NORMAL
from spotmesh.scanning.multiscale import SmoothedTrees
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.trails import Trails
from spotmesh.scanning.tree import members, totals, uls_tree
from spotmesh.scanning.tree_scores import all_gains, measure
from spotmesh.scanning.window_family import WindowFamily
from spotmesh.scanning.zones import Zone

# The prior log odds that a site is raised, fitted to simulated clusters of many shapes, sizes and strengths.
_ALONE = -3.6
_IN_THE_WINDOWS = 1.1
_IN_THE_TREES = 0.6
_ON_THE_TRAILS = 0.7
_A_HOP_AWAY = -0.2
_AMONG_RAISED = (5.5, -1.5)
"""Times the share of its neighbours that are raised, and times that share's square."""

_CONTRAST = 1.15
"""Soft memberships blur the two levels, so their difference is stretched."""
_PLAINLY = 5.0
"""Standard deviations."""
_FURTHEST = 4
_STEPS = 4
_MOST_CENTRES = 200


class Outliner:
    def __init__(self, windows: WindowFamily, trees: list[SmoothedTrees], trails: list[Trails]) -> None:
        self.trails = {family.side: family for family in trails}
        self.windows, self.trees = windows, {family.setting.side: family for family in trees}
        self.sample, self.graph, self.limits = windows.sample, trees[0].setting.graph, trees[0].setting.limits
        self.posterior = np.zeros(self.sample.sites)
        """Each site's chance of belonging to one of the clusters redrawn so far, if that is real."""

    def redraw(self, zone: Zone, taken: Flags) -> Zone:
        sample, seed = self.sample, sum_by(zone.cells, np.ones(len(zone.cells)), len(taken))
        chances = self._chances(zone, seed, taken)
        self.posterior = np.maximum(self.posterior, chances.reshape(-1, sample.sites).max(axis=0))
        tree = uls_tree(self.graph, chances, 0.02)
        sums, allowed = measure(tree, sample.y, sample.w, self.limits)
        allowed &= (totals(tree, seed) > 0) & (all_gains(sample.likelihood, zone.side, sums, allowed) > 0)
        if not allowed.any():
            return replace(zone, centre=None, radius=None)
        expected_f = totals(tree, chances * sample.w) / (sums[:, 1] + _CONTRAST * chances @ sample.w + 1e-300)
        cells = members(tree, int(np.where(allowed, expected_f, -1).argmax()))
        return Zone(np.sort(cells).astype(np.int64), zone.side, zone.statistic)

    def _chances(self, zone: Zone, seed: Floats, taken: Flags) -> Floats:
        evidence = self.trees[zone.side].evidence(taken)
        hops = self._hops(seed, evidence)
        by_trees = (hops == 0) * np.minimum(evidence / max(evidence[zone.cells].max(), 1e-9), 1)
        by_windows = self._by_windows(zone, taken) if self.sample.steps == 1 else seed
        prior = _ALONE + _IN_THE_WINDOWS * by_windows + _IN_THE_TREES * by_trees + _A_HOP_AWAY * hops
        if zone.side in self.trails:
            through = self.trails[zone.side].through(taken)[0]
            prior += _ON_THE_TRAILS * np.exp(np.minimum(through - through[zone.cells].max(), 0) / 2)
        possible = (hops <= _FURTHEST) & ~taken & self._in_time(zone)
        degree = np.maximum(np.diff(self.graph.start), 1)
        chances: Floats = (by_windows + 3 * by_trees**2) / 4
        for _ in range(_STEPS):
            share = (smooth(self.graph, chances) - chances) / degree
            odds = prior + share * (_AMONG_RAISED[0] + _AMONG_RAISED[1] * share)
            chances = possible * (1 + np.tanh((odds + _own_odds(self.sample, chances, zone.side)) / 2)) / 2
        return chances

    def _in_time(self, zone: Zone) -> Flags:
        """The cells of the zone's own steps, and of as many about them as a cluster may last."""
        limits = self.limits
        first, last = zone.cells[[0, -1]] // limits.sites
        last = min(last + (limits.longest - (last - first + 1)) // 2, limits.steps - 1)
        step = np.arange(limits.sites * limits.steps) // limits.sites
        within: Flags = (step <= last) & (step > last - limits.longest)
        return within

    def _hops(self, seed: Floats, evidence: Floats) -> Floats:
        """How far each site is from the zone and the trees' zones that touch it."""
        tree = uls_tree(self.graph, seed + evidence, 1e-9)
        reached, hops = np.zeros(len(seed)), np.zeros(len(seed))
        for root in np.flatnonzero((tree.parent == np.arange(len(tree.parent))) & (totals(tree, seed) > 0)):
            reached[members(tree, int(root))] = 1
        for _ in range(_FURTHEST + 1):
            hops += reached == 0
            reached = smooth(self.graph, reached)
        return hops

    def _by_windows(self, zone: Zone, taken: Flags) -> Floats:
        """Each site's share of the likelihood of the windows that are centred in the zone."""
        sample, place, places = self.sample, self.windows.growth.place, self.windows.places
        centres = np.unique(place[zone.cells])
        rows = [self.windows.members(centre) for centre in centres[:: 1 + len(centres) // _MOST_CENTRES]]
        sizes = np.arange(1, max(map(len, rows)) + 1)
        filled = sizes <= np.array([len(row) for row in rows])[:, None]
        grown = np.zeros(filled.shape, np.int64)
        grown[filled] = np.concatenate(rows)
        y, w, blocked = (sum_by(place, part)[grown].cumsum(axis=1) for part in (sample.y, sample.w, taken))
        sums, allowed = np.column_stack([y.ravel(), w.ravel()]), (filled & (blocked == 0)).ravel()
        gains = all_gains(sample.likelihood, zone.side, sums, allowed).reshape(filled.shape)
        if not gains.any():
            return np.zeros(sample.sites)
        # Large windows are many and alike, so each counts for less.
        weights = (gains > 0) * np.exp(gains - gains.max()) / np.cbrt(sizes)
        holding = weights[:, ::-1].cumsum(axis=1)[:, ::-1] / weights.sum()
        return sum_by(grown.ravel(), holding.ravel(), places)[place]


def _own_odds(sample: Sample, chances: Floats, side: float) -> Floats:
    """Each site's log likelihood ratio of the level inside, as the chances have it, to the level outside."""
    (kind, mean, weight, _), y, w = sample.likelihood, sample.y, sample.w
    held = min(max(float(chances @ w), 1e-9 * weight), (1 - 1e-9) * weight)
    excess = side * max(side * float(chances @ y - mean * held), 0)
    inside, outside = mean + _CONTRAST * excess / held, mean - excess / (weight - held)
    if kind == NORMAL:
        unexplained = max(1 - excess**2 / (held * (weight - held)), 1e-3)
        # A site belongs if it is plainly raised, however much higher the peak is.
        rise = side * min(abs(inside - outside), _PLAINLY * unexplained**0.5)
        return rise * (y - w * (outside + rise / 2)) / unexplained
    inside, outside = max(inside, 1e-3 * mean), max(outside, 1e-3 * mean)
    if kind == GAMMA and sample.values is not None:
        fitted = (outside + chances * (inside - outside))[sample.cell]
        shape = 1 / max(float(np.var(sample.values / fitted)), 1e-6)
        return shape * (w * log(outside / inside) + y * (1 / outside - 1 / inside))
    if kind == BERNOULLI:
        return y * log(inside / outside) + (w - y) * log(
            max(1 - inside, 1e-3 * (1 - mean)) / max(1 - outside, 1e-3 * (1 - mean))
        )
    return y * log(inside / outside) - w * (inside - outside)
