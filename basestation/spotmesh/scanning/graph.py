"""Which sites are neighbours, in the form that kernels read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spotmesh.scanning.compiled import Floats, Indices, Integers, kernel


class Graph(NamedTuple):
    """The neighbours of site i are `neighbours[start[i]:start[i + 1]]`."""

    start: Indices
    neighbours: Indices


def graph_of(edges: ArrayLike, sites: int) -> Graph:
    """The undirected graph of these pairs, without loops or repeats."""
    a, b = np.asarray(edges, np.int64).reshape(-1, 2).T
    a, b = a[a != b], b[a != b]
    keys = np.concatenate([a << 32 | b, b << 32 | a])
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    start = np.zeros(sites + 1, np.uint32)
    start[1:] = np.bincount(keys >> 32, minlength=sites).cumsum()
    return Graph(start, keys.astype(np.uint32))


def grid_edges(rows: int, columns: int) -> Integers:
    """Join each cell of a raster to the four that share a side with it."""
    cell = np.arange(rows * columns).reshape(rows, columns)
    across = np.column_stack([cell[:, :-1].ravel(), cell[:, 1:].ravel()])
    return np.concatenate([across, np.column_stack([cell[:-1].ravel(), cell[1:].ravel()])])


def edges_over_time(edges: Integers, sites: int, steps: int) -> Integers:
    """Edges between cells `step * sites + site`: neighbours in a step, and a site to itself in the next."""
    within = edges + sites * np.arange(steps)[:, None, None]
    earlier = np.arange(sites * (steps - 1))
    return np.concatenate([within.reshape(-1, 2), np.column_stack([earlier, earlier + sites])])


@kernel
def smooth(graph: Graph, values: Floats) -> Floats:
    """Each site's value plus those of its neighbours."""
    start, neighbours = graph
    sums = np.empty(len(values))
    for site in range(len(values)):
        total = values[site]
        for edge in range(start[site], start[site + 1]):
            total += values[neighbours[np.uint32(edge)]]
        sums[site] = total
    return sums
