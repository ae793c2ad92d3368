"""Which of a plan's sensors are neighbours, for the station's scan."""

import numpy as np

from spotmesh.network import Network, neighbour_edges
from spotmesh.planning.placement.problem import Floats, Indices, rows_of, weighted_graph


def sensor_edges(sites: list[str], network: Network) -> list[tuple[str, str, float]]:
    """Pairs with their distance, upstream first. A pair with no flow between them is listed both ways."""
    rows = rows_of(sites, network)
    lengths = _nearest(network.xy[rows]) if network.edges is None else _along(network, network.edges, rows)
    return [
        (sites[a], sites[b], round(float(lengths[a, b]), 1))
        for a, b in np.argwhere(lengths < np.inf)
        if a != b
    ]


def _nearest(xy: Floats) -> Floats:
    lengths, (a, b) = np.full((len(xy), len(xy)), np.inf), neighbour_edges(xy).T
    lengths[a, b] = lengths[b, a] = np.hypot(*(xy[a] - xy[b]).T)
    return lengths


def _along(network: Network, edges: Indices, rows: Indices) -> Floats:
    """From each sensor to the next ones downstream, then the shortest joins between separate groups."""
    from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree

    # Edges into a sensor end at a copy of it that leads nowhere, so that no path runs through one.
    size, ends = len(network.sites), np.arange(len(network.sites))
    ends[rows] = size + np.arange(len(rows))
    blocked = weighted_graph(network, np.column_stack([edges[:, 0], ends[edges[:, 1]]]), size + len(rows))
    lengths: Floats = dijkstra(blocked, indices=rows)[:, size:]
    # The best places are often dead ends, none below another, and a lone sensor joins no hotspot.
    apart = dijkstra(weighted_graph(network, edges, size), directed=False, indices=rows)[:, rows]
    joined = np.minimum(lengths, lengths.T) < np.inf
    a, b = minimum_spanning_tree(np.where(joined, 1, np.nan_to_num(apart + 2, posinf=0))).nonzero()
    a, b = a[~joined[a, b]], b[~joined[a, b]]
    lengths[a, b] = lengths[b, a] = apart[a, b]
    return lengths
