"""Score zones against the learnt covariance: s'Qz / sqrt(s'Qs), where s marks a zone's sites.

Weather is smooth and familiar, so the neighbours outside a zone explain it away. They do not explain a
release. The zones are the upper level sets of two surfaces, which take any shape, and each site's nearest.
"""

from typing import NamedTuple

import numpy as np

from spotmesh.detection.arrays import helper
from spotmesh.detection.covariance import Pattern, Singles, Small, Whitened, refresh, shift_image, whiten
from spotmesh.scanning.compiled import Flags, Floats, Integers, kernel
from spotmesh.scanning.graph import Graph
from spotmesh.scanning.tree import Tree, uls_tree

SIZE_CLASSES = np.array([2, 4, 8, 16])
"""The fewest sites in each class of zones. Large zones have more ways to be high by chance."""
CLASSES = len(SIZE_CLASSES)
WINDOW = 16
OWN_WEIGHT = 1.5
"""Of a site against each neighbour, on the smoothed surface."""
RAW_FLOOR, SMOOTH_FLOOR, WINDOW_FLOOR = 0.5, 1.0, 1.5
"""Lower sites join no level set, and are the centre of no window."""
LEAD, BOUND = 3.0, 13.0
"""In spreads: how far a site may count beyond all its neighbours, and at most."""
CALM, MOST_MISFIT = 10.0, 1.4
"""A score is divided by the spread that its zone leaves unexplained around it, as in a t statistic. That
spread starts from this many calm sites, and is capped so that an uneven event still counts."""


class Search(NamedTuple):
    """One surface under search, and the best zone of each class so far."""

    z: Floats
    whitened: Whitened
    """Its image is zero between zones."""
    largest: int
    best: Floats
    zones: Flags


@kernel
def scan_scales(
    graph: Graph,
    nearest: Small,
    pattern: Pattern,
    known: tuple[Singles, Singles, Flags],
    z: Floats,
    hidden: Flags,
    direction: int,
    steps: int,
) -> tuple[Floats, Flags, Floats]:
    """The best score at each [scale, side, class], its zone, and the surfaces scanned. Side 1 is a fall."""
    moments, factor, present = known
    scales, count = z.shape
    best, zones = np.zeros((scales, 2, CLASSES)), np.zeros((scales, 2, CLASSES, count), np.bool_)
    surfaces, signed = np.empty((scales, count)), np.empty(count)
    turns = min(1 + steps // 12, 48)
    for scale in range(scales):
        bounded = surfaces[scale]
        _bound(graph, z[scale], hidden, bounded)
        refresh(pattern, moments[scale], factor[scale], present[scale], bounded, steps % turns, turns)
        for side in range(2):
            sign = 1 - 2 * side
            if direction != -sign:
                for site in range(count):
                    signed[site] = sign * bounded[site]
                search(graph, nearest, pattern, factor[scale], signed, best[scale, side], zones[scale, side])
    return best, zones, surfaces


@helper
def _bound(graph: Graph, z: Floats, hidden: Flags, bounded: Floats) -> None:
    """Bound each site's influence softly, and let none stand far beyond all of its neighbours."""
    start, neighbours = graph
    for site in range(len(z)):
        top = bottom = 0.0
        for edge in range(start[site], start[site + 1]):
            other = neighbours[edge]
            if not hidden[other] and not np.isnan(z[other]):
                top, bottom = max(top, z[other]), min(bottom, z[other])
        value = min(max(z[site], bottom - LEAD), top + LEAD)
        missing = hidden[site] or np.isnan(z[site])
        bounded[site] = np.nan if missing else value / np.sqrt(1 + (value / BOUND) ** 2)


@kernel
def search(
    graph: Graph, nearest: Small, pattern: Pattern, factor: Singles, z: Floats, best: Floats, zones: Flags
) -> None:
    """Find the best zone of each class on one surface."""
    start, neighbours = graph
    smoothed, reporting = np.empty(len(z)), 0
    for site in range(len(z)):
        total, weight = OWN_WEIGHT * z[site], OWN_WEIGHT**2
        for edge in range(start[site], start[site + 1]):
            if not np.isnan(z[neighbours[edge]]):
                total, weight = total + z[neighbours[edge]], weight + 1
        smoothed[site] = total / np.sqrt(weight)
        reporting += not np.isnan(z[site])
    largest = reporting // 2 if reporting > 4 else reporting
    state = Search(z, whiten(pattern, factor, z), largest, best, zones)
    _search_tree(uls_tree(graph, z, RAW_FLOOR), state)
    _search_tree(uls_tree(graph, smoothed, SMOOTH_FLOOR), state)

    window, ends = np.empty(WINDOW, np.int64), np.ones(WINDOW, np.bool_)
    for centre in range(len(z)):
        if smoothed[centre] >= WINDOW_FLOOR and z[centre] > 0:
            size = 0
            for near in nearest[centre, :WINDOW]:
                if near >= 0 and not np.isnan(z[near]):
                    window[size] = near
                    size += 1
            _search_prefixes(window[:size], ends, state)


@helper
def _search_tree(tree: Tree, state: Search) -> None:
    """Lay the tree out with each node's largest child first, so that a branch's zones are prefixes."""
    order, parent, is_zone = tree
    nodes = len(order)
    size, heir = np.ones(nodes, np.int64), np.full(nodes, -1)
    for node in range(nodes):
        up = parent[node]
        if up != node:
            size[up] += size[node]
            if heir[up] < 0 or size[node] > size[heir[up]]:
                heir[up] = node
    sites, first, free = np.empty(nodes, np.int64), np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    ends, unused = np.zeros(nodes, np.bool_), 0
    for node in range(nodes - 1, -1, -1):
        up = parent[node]
        if up == node:
            first[node], unused = unused, unused + size[node]
        elif heir[up] == node:
            first[node] = first[up]
        else:
            first[node], free[up] = free[up], free[up] + size[node]
        free[node] = first[node] + (size[heir[node]] if heir[node] >= 0 else 0)
        sites[first[node] + size[node] - 1] = order[node]
    for node in range(nodes):
        if size[node] > 1 and (parent[node] == node or heir[parent[node]] != node):
            ends[: size[node]] = False
            below = node
            while below >= 0:
                ends[size[below] - 1] = is_zone[below]
                below = heir[below]
            _search_prefixes(sites[first[node] : first[node] + size[node]], ends, state)


@helper
def _search_prefixes(sites: Integers, ends: Flags, state: Search) -> None:
    """Score the first k sites as a zone, for each k at which `ends` is set."""
    z, whitened, largest, best, zones = state
    start, child, _, _, pull, image = whitened
    count = min(len(sites), largest)
    along = length = raised = energy = touched = 0.0
    group, kept = -1, 0
    for size in range(1, count + 1):
        site = sites[size - 1]
        along, raised = along + pull[site], raised + z[site]
        longer, more, rows = shift_image(whitened, site, 1.0)
        length, energy, touched = length + longer, energy + more, touched + rows
        if group + 1 < CLASSES and size == SIZE_CLASSES[group + 1]:
            group, kept = group + 1, 0
        if group < 0 or not ends[size - 1]:
            continue
        misfit = np.sqrt((CALM + energy - along**2 / length) / (CALM + touched - 1))
        # Beside a dip, a zone at its normal level would score well too, so its own height must bear it out.
        score = min(along / np.sqrt(length), 2 * raised / np.sqrt(size)) / min(misfit, MOST_MISFIT)
        if score > best[group]:
            best[group] = score
            if not kept:
                for other in range(len(z)):
                    zones[group, other] = False
            for member in range(kept, size):
                zones[group, sites[member]] = True
            kept = size
    for member in range(count):
        for entry in range(np.uint64(start[sites[member]]), np.uint64(start[sites[member] + 1])):
            image[np.uint32(child[entry])] = 0.0
