"""Kernels that score the zones of a tree."""

import numpy as np

from spotmesh.scanning.compiled import Flags, Floats, kernel
from spotmesh.scanning.likelihood import Likelihood, score
from spotmesh.scanning.tree import Tree
from spotmesh.scanning.zones import Limits


@kernel
def measure(tree: Tree, y: Floats, w: Floats, limits: Limits) -> tuple[Floats, Flags]:
    """A row of (y, w, cells) for each node, and whether it is a zone within the limits."""
    order, parent, is_zone = tree
    sums, allowed = np.zeros((len(order), 3)), np.empty(len(order), np.bool_)
    for node in range(len(order)):
        cell, above = order[node], parent[node]
        own_y, own_w, cells = sums[node, 0] + y[cell], sums[node, 1] + w[cell], sums[node, 2] + 1
        sums[above, 0] += own_y
        sums[above, 1] += own_w
        sums[above, 2] += cells
        sums[node, 0], sums[node, 1], sums[node, 2] = own_y, own_w, cells
        allowed[node] = is_zone[node] & (own_w <= limits.weight) & (cells <= limits.size)
    if limits.steps > 1:
        before, until = np.zeros(len(order), np.int64), np.zeros(len(order), np.int64)
        for node in range(len(order)):
            # Steps from the zone's start to the end of the data, and from the data's start to its end.
            step, above = order[node] // np.uint32(limits.sites), parent[node]
            before[node], until[node] = max(before[node], limits.steps - step), max(until[node], step + 1)
            before[above], until[above] = max(before[above], before[node]), max(until[above], until[node])
            lasts = limits.shortest <= before[node] + until[node] - limits.steps <= limits.longest
            allowed[node] &= lasts and (until[node] == limits.steps or not limits.prospective)
    return sums, allowed


@kernel
def best_gain(model: Likelihood, side: float, sums: Floats, allowed: Flags, best: float) -> float:
    # Large zones first: they score best, and then the bound spares the others their logarithms.
    for node in range(len(allowed) - 1, -1, -1):
        if allowed[node]:
            best = max(best, score(model, side, sums[node, 0], sums[node, 1], best))
    return best


@kernel
def all_gains(model: Likelihood, side: float, sums: Floats, allowed: Flags) -> Floats:
    gains = np.zeros(len(allowed))
    for node in range(len(allowed)):
        if allowed[node]:
            gains[node] = score(model, side, sums[node, 0], sums[node, 1], 0.0)
    return gains
