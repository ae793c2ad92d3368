"""Windows that grow from each place, by straight-line distance or along the edges.

A place is a site, or for circles all the sites that share a position. Places at the same distance enter one
by one in the order of their coordinates, as they do in SaTScan.
"""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from spotmesh.errors import InputError
from spotmesh.parallel import Workers
from spotmesh.scanning.compiled import Floats, Indices, Integers, kernel, sum_by
from spotmesh.scanning.graph import Graph, graph_of
from spotmesh.scanning.layout import Layout
from spotmesh.scanning.ordering import descending

MOST_WINDOWS = 600_000_000
"""At four bytes each."""


class Reach(NamedTuple):
    """How far a window may grow."""

    weight: float
    sites: int
    radius: float


class Block(NamedTuple):
    """The places about centre `first + k` are `members[start[k]:start[k + 1]]`, nearest first."""

    first: int
    start: Integers
    members: Indices


@dataclass(frozen=True, eq=False)
class Circles:
    layout: Layout
    place: Integers
    """Of each site."""
    points: Floats
    """[axis, place], sorted along the first axis."""
    weight: Floats
    sites: Integers
    reach: Reach

    def grow(self, centres: range) -> Block:
        reach = self.reach._replace(radius=self.layout.straight(self.reach.radius))
        rows = np.empty((len(centres), _longest(self.weight, reach)), np.uint32)
        return _block(
            centres, rows, _grow_circles(self.points, self.weight, self.sites, reach, centres.start, rows)
        )

    def radius(self, centre: int, members: Indices) -> float | None:
        return float(
            self.layout.on_ground(
                np.linalg.norm(self.points[:, [centre]] - self.points[:, members[-1:]], axis=0)
            )[0]
        )


def circles(layout: Layout, weight: Floats, reach: Reach) -> Circles:
    order = np.lexsort(layout.points.T[::-1])
    is_new = np.concatenate([[True], np.diff(layout.points[order], axis=0).any(axis=1)])
    place = np.empty(layout.sites, np.int64)
    place[order] = is_new.cumsum() - 1
    points = np.ascontiguousarray(layout.points[order[is_new]].T)
    return Circles(layout, place, points, sum_by(place, weight), np.bincount(place), reach)


@dataclass(frozen=True, eq=False)
class Paths:
    place: Integers
    graph: Graph
    lengths: Floats
    """Of each entry of the graph. Empty: take the neighbour that is nearest in a straight line."""
    points: Floats
    weight: Floats
    reach: Reach

    def grow(self, centres: range) -> Block:
        rows = np.empty((len(centres), _longest(self.weight, self.reach)), np.uint32)
        return _block(centres, rows, self._walk(centres.start, rows)[0])

    def radius(self, centre: int, members: Indices) -> float | None:
        return float(self._walk(centre, np.empty((1, len(members)), np.uint32))[1][0])

    def _walk(self, first: int, rows: Indices) -> tuple[Integers, Floats]:
        return _grow_paths(self.graph, self.lengths, self.points, self.weight, self.reach, first, rows)


def paths(layout: Layout, weight: Floats, reach: Reach) -> Paths:
    """Windows by the shortest path. Of two edges between the same sites, the shorter counts."""
    graph, (a, b) = graph_of(layout.neighbours, layout.sites), layout.neighbours.T
    keys = np.repeat(np.arange(layout.sites), np.diff(graph.start)) << 32 | graph.neighbours
    lengths, given = np.full(len(keys), np.inf), layout.edge_lengths()[a != b]
    for key in (a << 32 | b, b << 32 | a):
        np.minimum.at(lengths, np.searchsorted(keys, key[a != b]), given)
    return Paths(np.arange(layout.sites), graph, lengths, np.empty((0, 3)), weight, reach)


def connected_circles(layout: Layout, weight: Floats, reach: Reach) -> Paths:
    """Windows that are round where the edges allow it, and never jump a gap in them."""
    graph = graph_of(layout.neighbours, layout.sites)
    return Paths(np.arange(layout.sites), graph, np.empty(0), layout.points, weight, reach)


Growth = Callable[[Layout, Floats, Reach], Circles | Paths]


def grow_all(growth: Circles | Paths, workers: Workers) -> list[Block]:
    places = len(growth.weight)
    size = int(np.clip(2**21 // _longest(growth.weight, growth.reach), 1, max(256, places // 64)))
    if places * places > MOST_WINDOWS:
        probes = np.linspace(0, places - 1, 16, dtype=int).tolist()
        windows = places * np.mean([len(growth.grow(range(probe, probe + 1)).members) for probe in probes])
        if windows > MOST_WINDOWS:
            raise InputError(
                f"about {windows:.1e} windows is over the limit of {MOST_WINDOWS:,}: "
                "set max_sites or max_radius, or lower max_share"
            )
    pieces = [range(first, min(first + size, places)) for first in range(0, places, size)]
    return workers.map(lambda growth, centres: growth.grow(centres), growth, pieces)


def _longest(weight: Floats, reach: Reach) -> int:
    return min(len(weight), reach.sites)


def _block(centres: range, rows: Indices, sizes: Integers) -> Block:
    start = np.concatenate([[0], sizes.cumsum()])
    return Block(centres.start, start, rows.ravel()[: start[-1]].copy())


@kernel
def _grow_circles(
    points: Floats, weight: Floats, sites: Integers, reach: Reach, first: int, rows: Indices
) -> Integers:
    """Fill `rows` from its start, end to end, and return the windows' sizes."""
    x, y, z = points[0], points[1], points[2]
    members, sizes, filled = rows.reshape(-1), np.zeros(len(rows), np.int64), 0
    nearness, search = np.empty(len(x)), reach.radius
    for row in range(len(rows)):
        centre = first + row
        while True:
            # Only a slab of the first axis can lie within the search radius.
            low, high = (
                _first_above(x, x[centre] - search * 1.000001),
                _first_above(x, x[centre] + search * 1.000001),
            )
            low = min(low, centre)
            xs, ys, zs, x0, y0, z0 = x[low:high], y[low:high], z[low:high], x[centre], y[centre], z[centre]
            for other in range(high - low):
                nearness[other] = -((xs[other] - x0) ** 2 + (ys[other] - y0) ** 2 + (zs[other] - z0) ** 2)
            order, levels = descending(nearness[: high - low], -search * search * (1 + 1e-12))
            held, count, size = 0.0, 0, 0
            for size in range(len(order) + 1):
                if size == len(order):
                    break
                tie = size + 1
                while tie < len(order) and levels[tie] == levels[size]:
                    order[size], order[tie] = min(order[size], order[tie]), max(order[size], order[tie])
                    tie += 1
                place = np.uint32(low + order[size])
                held += weight[place]
                count += sites[place]
                if held > reach.weight or count > reach.sites:
                    break
                members[filled + size] = place
            if size < len(order) or search >= reach.radius or size == len(x):
                break
            search = min(search * 1.5 + 1e-9 * (x[-1] - x[0]) + 1e-100, reach.radius)
        sizes[row] = size
        filled += size
        if 0 < size < len(order):
            search = min(1.15 * np.sqrt(-levels[size]), reach.radius)
    return sizes


@kernel
def _first_above(ascending: Floats, value: float) -> int:
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if ascending[middle] > value else (middle + 1, high)
    return low


@kernel
def _grow_paths(
    graph: Graph, lengths: Floats, points: Floats, weight: Floats, reach: Reach, first: int, rows: Indices
) -> tuple[Integers, Floats]:
    """Dijkstra's search from each centre. Fill `rows` end to end, and return the windows' sizes and radii."""
    start, neighbours = graph
    members, filled = rows.reshape(-1), 0
    sizes, radii = np.zeros(len(rows), np.int64), np.zeros(len(rows))
    seen_from, nearest = np.zeros(len(weight), np.int64), np.empty(len(weight))
    for row in range(len(rows)):
        centre, held = first + row, 0.0
        fringe = [(0.0, centre)]
        seen_from[centre], nearest[centre] = row + 1, 0.0
        while fringe and sizes[row] < rows.shape[1]:
            distance, site = heappop(fringe)
            if distance > nearest[site]:
                continue
            held += weight[site]
            if held > reach.weight or distance > reach.radius * (1 + 1e-12):
                break
            members[filled], radii[row] = site, distance
            filled += 1
            sizes[row] += 1
            for edge in range(start[site], start[site + 1]):
                other = int(np.int64(neighbours[edge]))
                if len(points) == 0:
                    further = distance + lengths[edge]
                elif seen_from[other] == row + 1:
                    continue
                else:
                    further = 0.0
                    for axis in range(3):
                        further += (points[other, axis] - points[centre, axis]) ** 2
                if seen_from[other] != row + 1 or further < nearest[other]:
                    seen_from[other], nearest[other] = row + 1, further
                    heappush(fringe, (further, other))
    return sizes, radii
