"""The data's ULS tree as people look at it: an entry for each zone."""

from dataclasses import dataclass

import numpy as np

from spotmesh.scanning.compiled import Floats, Integers
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.tree import Tree, members
from spotmesh.scanning.uls import ScoredTree


@dataclass(frozen=True, eq=False)
class ZoneTree:
    """Leaves are local peaks and junctions are merges. A zone comes before its parent."""

    parent: Integers
    """-1 at a root."""
    level: Floats
    """Observed over expected at which the zone forms; for the normal models, standard deviations."""
    size: Integers
    llr: Floats
    """0 for a zone that is too large or not raised."""
    peak: Integers
    """The zone's highest site."""
    _tree: Tree
    _nodes: Integers
    _sites: int

    def sites(self, zone: int) -> Integers:
        return np.unique(members(self._tree, self._nodes[zone]).astype(np.int64) % self._sites)


def zone_tree(sample: Sample, scored: ScoredTree) -> ZoneTree:
    order, above, is_zone = scored.tree
    nodes = np.flatnonzero(is_zone)
    # A node that waits for a tied site stands for the first zone above it.
    zone_of = np.where(is_zone, np.arange(len(order)), above)
    while not is_zone[zone_of].all():
        zone_of = zone_of[zone_of]
    parent = np.where(above[nodes] == nodes, -1, np.searchsorted(nodes, zone_of[above[nodes]]))
    first = list(range(len(order)))
    for node, later in enumerate(above.tolist()):
        first[later] = min(first[later], first[node])
    level = scored.side * scored.surface[order[nodes]] / (sample.likelihood.mean or 1)
    peak = order[np.array(first, np.int64)[nodes]].astype(np.int64) % sample.sites
    size = scored.size[nodes].astype(np.int64)
    return ZoneTree(
        parent, level, size, sample.llr(scored.gains[nodes]), peak, scored.tree, nodes, sample.sites
    )
