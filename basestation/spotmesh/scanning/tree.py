"""The upper level set tree: the connected components of {surface >= g}, for every level g."""

from typing import NamedTuple

import numpy as np

from spotmesh.scanning.compiled import Flags, Floats, Indices, kernel
from spotmesh.scanning.graph import Graph
from spotmesh.scanning.ordering import descending


class Tree(NamedTuple):
    """Node k is the component that holds site `order[k]` just after that site has entered."""

    order: Indices
    """Sites, highest first."""
    parent: Indices
    """The later node that absorbs each node. A root is its own parent."""
    is_zone: Flags
    """False where a tied site has yet to join: tied sites enter together."""


@kernel
def uls_tree(graph: Graph, surface: Floats, floor: float) -> Tree:
    """The tree of the sites whose surface reaches `floor`. A site with NaN stays out."""
    order, levels = descending(surface, floor)
    parent = _sweep(graph, order)
    is_zone = np.empty(len(order), np.bool_)
    for node in range(len(order)):
        is_zone[node] = (parent[node] == node) | (levels[parent[node]] != levels[node])
    return Tree(order, parent, is_zone)


@kernel
def _sweep(graph: Graph, order: Indices) -> Indices:
    """Union-find over the sites in order. Mispredicted branches are its whole cost, so it has few."""
    start, neighbours = graph
    count = len(order)
    rank = np.empty(len(start) - 1, np.uint32)
    for site in range(len(rank)):
        rank[site] = count
    parent, leader = np.empty(count, np.uint32), np.empty(count, np.uint32)
    latest, size = np.empty(count, np.uint32), np.empty(count, np.uint32)
    for node in range(count):
        rank[order[node]] = parent[node] = leader[node] = latest[node] = node
        size[node] = 1

    # Every edge to an earlier site, as (later node, earlier node), in order of the later.
    joins = np.empty(len(neighbours) // 2 + 1, np.int64)
    found = 0
    for node in range(count):
        site = order[node]
        edge, end = np.uint64(start[site]), np.uint64(start[site + np.uint32(1)])
        while edge < end:
            other = int(rank[neighbours[edge]])
            joins[np.uint64(found)] = node << 32 | other
            found += other < node
            edge += np.uint64(1)

    previous = own = np.uint32(0)
    for join in range(found):
        later, earlier = np.uint32(joins[join] >> 32), np.uint32(joins[join] & 0xFFFFFFFF)
        own = own if later == previous else later
        previous = later
        root = leader[leader[leader[earlier]]]
        while leader[root] != root:
            leader[root] = leader[leader[root]]
            root = leader[root]
        leader[earlier] = root
        # If the two are joined already, all of this changes nothing.
        parent[latest[root]] = later
        own_size, root_size = size[own], size[root]
        both = own_size + root_size * np.uint32(root != own)
        swap = (own ^ root) * np.uint32(root_size >= own_size)
        own, absorbed = np.uint32(own ^ swap), np.uint32(root ^ swap)
        leader[absorbed] = own
        size[own] = both
        latest[own] = later
    return parent


@kernel
def totals(tree: Tree, values: Floats) -> Floats:
    """The sum of the sites' values in each node."""
    order, parent, _ = tree
    sums = np.zeros(len(order))
    for node in range(len(order)):
        total = sums[node] + values[order[node]]
        sums[parent[node]] += total
        sums[node] = total
    return sums


@kernel
def members(tree: Tree, top: int) -> Indices:
    """The sites in one node, highest first."""
    order, parent, _ = tree
    inside = np.zeros(len(order), np.bool_)
    inside[top] = True
    sites = np.empty(top + 1, np.uint32)
    first = top + 1
    for node in range(top, -1, -1):
        if node == top or inside[parent[node]]:
            inside[node] = True
            first -= 1
            sites[first] = order[node]
    return sites[first:]
