"""Score zones against the learnt covariance: s'Qz / sqrt(s'Qs), where s marks a zone's sites.

Weather is smooth and familiar, so the neighbours outside a zone explain it away. They do not explain a release.
The zones are the upper level sets of a few surfaces, which may take any shape, and each site's nearest few.
"""

from typing import NamedTuple

import numpy as np

from spotmesh.detection.covariance import Pattern, Singles, Small, learn_pairs, refresh
from spotmesh.scanning.compiled import Flags, Floats, Integers, inline, kernel
from spotmesh.scanning.graph import Graph
from spotmesh.scanning.tree import Tree, uls_tree

SIZE_CLASSES = np.array([2, 4, 8, 16])
"""The fewest sites in each class of zones. Large zones have more ways to be high by chance."""
CLASSES = len(SIZE_CLASSES)


class Search(NamedTuple):
    """One surface under search, and the best zone of each class so far."""

    pattern: Pattern
    factor: Singles
    z: Floats
    pull: Floats
    """Qz."""
    surprise: Floats
    K: Floats
    image: Floats
    """Ws for the zone at hand. Zero between zones."""
    largest: int
    best: Floats
    zones: Flags


@kernel
def scan_scales(
    graph: Graph,
    nearest: Small,
    pattern: Pattern,
    moments: Singles,
    factor: Singles,
    present: Flags,
    z: Floats,
    hidden: Flags,
    direction: int,
    steps: int,
    learn: bool,
    K: Floats,
) -> tuple[Floats, Flags, Floats]:
    """The best score at each [scale, side, class], its zone, and the surfaces as scanned. Side 1 is a fall."""
    scales, count = z.shape
    best, zones = np.zeros((scales, 2, CLASSES)), np.zeros((scales, 2, CLASSES, count), np.bool_)
    surfaces = np.empty((scales, count))
    turns = min(1 + steps // 12, 48)
    for scale in range(scales):
        bounded = surfaces[scale]
        _bound(graph, z[scale], hidden, bounded, K)
        refresh(pattern, moments[scale], factor[scale], present[scale], bounded, steps % turns, turns, K)
        for side in range(2):
            sign = 1 - 2 * side
            if direction != -sign:
                signed = np.empty(count)
                reporting = 0
                for site in range(count):
                    signed[site] = sign * bounded[site]
                    reporting += present[scale, site]
                pull, surprise = _pull(pattern, factor[scale], signed)
                largest = reporting // 2 if reporting > 4 else reporting
                search = Search(
                    pattern,
                    factor[scale],
                    signed,
                    pull,
                    surprise,
                    K,
                    np.zeros(count),
                    largest,
                    best[scale, side],
                    zones[scale, side],
                )
                _search(graph, nearest, search, K)
        if learn and steps % 2 == scale % 2:
            learn_pairs(pattern.pairs, moments[scale], bounded, 1 - 1 / K[3])
    return best, zones, surfaces


@kernel
def _bound(graph: Graph, z: Floats, hidden: Flags, bounded: Floats, K: Floats) -> None:
    """Bound each site's influence softly, and let none stand far beyond all of its neighbours."""
    start, neighbours = graph
    for site in range(len(z)):
        top = bottom = 0.0
        for edge in range(start[site], start[site + 1]):
            other = neighbours[edge]
            if not hidden[other] and not np.isnan(z[other]):
                top, bottom = max(top, z[other]), min(bottom, z[other])
        value = max(min(max(z[site], bottom - K[4]), top + K[4]), -(K[26] or 99))
        bounded[site] = (
            np.nan if hidden[site] or np.isnan(z[site]) else value / np.sqrt(1 + (value / K[5]) ** 2)
        )


@kernel
def _pull(pattern: Pattern, factor: Singles, z: Floats) -> Floats:
    pull, surprises = np.zeros(len(z)), np.zeros(len(z))
    for site in range(len(z)):
        surprise = 0.0
        for place in range(pattern.size[site]):
            if factor[site, place]:
                surprise += factor[site, place] * z[pattern.family[site, place]]
        for place in range(pattern.size[site]):
            pull[pattern.family[site, place]] += factor[site, place] * surprise
        surprises[site] = surprise
    return pull, surprises


@kernel
def _search(graph: Graph, nearest: Small, search: Search, K: Floats) -> None:
    start, neighbours = graph
    z, count = search.z, len(search.z)
    smoothed = np.empty(count)
    for site in range(count):
        total, weight = K[6] * z[site], K[6] ** 2
        for edge in range(start[site], start[site + 1]):
            if not np.isnan(z[neighbours[edge]]):
                total, weight = total + z[neighbours[edge]], weight + 1
        smoothed[site] = total / np.sqrt(weight)
    _search_tree(uls_tree(graph, z, K[7]), search)
    if K[9]:
        _search_tree(uls_tree(graph, smoothed, K[8]), search)

    window, ends = np.empty(nearest.shape[1], np.int64), np.ones(nearest.shape[1], np.bool_)
    for centre in range(count):
        if smoothed[centre] >= K[10] and z[centre] > 0:
            size = 0
            for site in nearest[centre, : int(K[11])]:
                if site >= 0 and not np.isnan(z[site]):
                    window[size] = site
                    size += 1
            _search_prefixes(window[:size], ends, search)


@kernel
def _search_tree(tree: Tree, search: Search) -> None:
    """Lay the tree out with each node's largest child first, so that a branch's zones are prefixes of one list."""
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
            _search_prefixes(sites[first[node] : first[node] + size[node]], ends, search)


@kernel
def _search_prefixes(sites: Integers, ends: Flags, search: Search) -> None:
    """Score the first k sites as a zone, for each k at which `ends` is set."""
    pattern, factor, z, pull, surprise, K, image, largest, best, zones = search
    sites = sites[:largest]
    along = length = raised = energy = touched = 0.0
    group = -1
    for taken in range(len(sites)):
        site = sites[taken]
        along, raised = along + pull[site], raised + z[site]
        for entry in range(pattern.start[site], pattern.start[site + 1]):
            child = pattern.child[entry]
            if image[child] == 0 and factor[child, pattern.place[entry]] != 0:
                energy += surprise[child] ** 2
                touched += 1
        length += shift_image(pattern, factor, image, site, 1.0)
        if group + 1 < CLASSES and taken + 1 == SIZE_CLASSES[group + 1]:
            group += 1
        # Beside a dip, a zone at its normal level would score well too.
        score = min(along / np.sqrt(length), 2 * raised / np.sqrt(taken + 1))
        if K[25]:
            score /= min(np.sqrt((K[25] + energy - along**2 / length) / (K[25] + touched - 1)), K[33])
        if group >= 0 and ends[taken] and score > best[group]:
            best[group] = score
            zones[group] = False
            for member in sites[: taken + 1]:
                zones[group, member] = True
    for site in sites:
        for entry in range(pattern.start[site], pattern.start[site + 1]):
            image[np.uint32(pattern.child[entry])] = 0.0


@inline
def shift_image(pattern: Pattern, factor: Singles, image: Floats, site: int, sign: float) -> float:
    """Add a site to the zone, or take it out. Returns the change in s'Qs."""
    change = 0.0
    for entry in range(np.uint32(pattern.start[site]), np.uint32(pattern.start[site + 1])):
        child = np.uint32(pattern.child[entry])
        part = sign * factor[child, np.uint32(pattern.place[entry])]
        change += part * (2 * image[child] + part)
        image[child] += part
    return change


@kernel
def redraw(graph: Graph, pattern: Pattern, factor: Singles, z: Floats, zone: Flags, K: Floats) -> Floats:
    """Move a zone's boundary site by site while that fits better. Returns each site's log odds of belonging."""
    start, neighbours = graph
    pull, image = _pull(pattern, factor, z)[0], np.zeros(len(z))
    along = length = 0.0
    size = 0
    for site in range(len(z)):
        if zone[site]:
            along, size = along + pull[site], size + 1
            length += shift_image(pattern, factor, image, site, 1.0)
    odds = np.empty(len(z))
    for _ in range(2 * size + 16):
        choice, most = -1, 1e-9
        for site in range(len(z)):
            inside = 0
            for edge in range(start[site], start[site + 1]):
                inside += zone[neighbours[edge]]
            odds[site] = -np.inf
            if np.isnan(z[site]) or not (zone[site] or inside):
                continue
            sign = -1.0 if zone[site] else 1.0
            changed = length + shift_image(pattern, factor, image, site, sign)
            shift_image(pattern, factor, image, site, -sign)
            gain = (max(along + sign * pull[site], 0.0) ** 2 / changed - along**2 / length) / 2
            outside = start[site + 1] - start[site] - inside
            odds[site] = sign * gain + K[12] * (inside - outside) - K[13] + K[14] * (z[site] - K[15])
            if sign * odds[site] > most and size + sign >= 2:
                choice, most = site, sign * odds[site]
        if choice < 0:
            break
        sign = -1.0 if zone[choice] else 1.0
        along, size = along + sign * pull[choice], size + int(sign)
        length += shift_image(pattern, factor, image, choice, sign)
        zone[choice] = not zone[choice]
    return odds
