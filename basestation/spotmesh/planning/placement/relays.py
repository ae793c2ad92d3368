"""Join nodes into one radio mesh with few relays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, count, islice
from typing import Any

import numpy as np

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.planning.placement.benefits import Limits
from spotmesh.planning.placement.problem import Floats, Indices, weighted_graph
from spotmesh.units import count_of

MAX_RELAYS = 5000
_MARGIN = 0.995
"""Links are planned this much of the range long, which leaves room for rounding and the map's projection."""
_MOST_FOR_JUNCTIONS = 150


@dataclass(frozen=True, eq=False)
class Mesh:
    network: Network
    """The nodes, then the relays. Its edges are the links that are sure to be in range."""
    relays: list[str]
    gateway: str
    hops: int
    """From the gateway to the furthest node."""

    @property
    def links(self) -> list[tuple[str, str, float]]:
        sites, lengths = self.network.sites, self.network.edge_lengths.round(1).tolist()
        return [
            (sites[a], sites[b], length)
            for (a, b), length in zip(self.network.neighbours, lengths, strict=True)
        ]

    @property
    def summary(self) -> str:
        return (
            f"With {count_of(len(self.relays), 'relay')} the nodes form one mesh, "
            f"{count_of(self.hops, 'hop')} deep from a gateway at {self.gateway}."
        )

    def as_json(self) -> dict[str, Any]:
        axes = ("lon", "lat") if self.network.geographic else ("x", "y")
        points = self.network.coordinates[len(self.network.sites) - len(self.relays) :].tolist()
        relays = [
            {"site": site} | dict(zip(axes, at, strict=True))
            for site, at in zip(self.relays, points, strict=True)
        ]
        return {"relays": relays, "gateway": self.gateway, "hops": self.hops, "links": self.links}


@dataclass(frozen=True)
class Radio:
    reach: float
    cost: float = 0.0
    """Of one relay."""
    gateway: str | None = None


@dataclass(frozen=True, eq=False)
class MeshLimits(Limits):
    """Limits under which a sensor also costs the relays that would join it to the rest."""

    radio: Radio
    xy: Floats
    """A row per candidate."""
    fixed: Floats
    """Positions of the nodes that are in the mesh whatever is chosen."""

    def spent(self, chosen: Sequence[int]) -> float:
        relays = _spanning_tree(np.vstack([self.fixed, self.xy[list(chosen)]]), self.radio.reach)[0]
        return super().spent(chosen) + self.radio.cost * relays

    def _prices(self, chosen: Sequence[int]) -> Floats:
        from scipy.spatial.distance import cdist

        if not len(nodes := np.vstack([self.fixed, self.xy[list(chosen)]])):
            return self.cost
        relays: Indices = _between(cdist(self.xy, nodes).min(axis=1), self.radio.reach)
        return self.cost + self.radio.cost * relays


def connect(whole: Network, nodes: Indices, radio: Radio) -> Mesh:
    """Add relays until those sites all reach one another. With no gateway named, the most central is one."""
    from scipy.sparse.csgraph import shortest_path
    from scipy.spatial import KDTree

    sites, added = [whole.sites[node] for node in nodes], relay_points(whole.xy[nodes], radio.reach)
    names = (name for number in count(1) if (name := f"relay-{number}") not in whole.index)
    relays = list(islice(names, len(added)))
    links = KDTree(np.vstack([whole.xy[nodes], added])).query_pairs(radio.reach, output_type="ndarray")
    coordinates = np.vstack([whole.coordinates[nodes], whole.to_coordinates(added)])
    network = Network(
        (*sites, *relays), coordinates, whole.geographic, np.unique(links, axis=0).astype(np.int64)
    )
    hosts = [sites.index(radio.gateway)] if radio.gateway else list(range(len(sites)))
    graph = weighted_graph(network, network.neighbours, len(coordinates))
    depths = shortest_path(graph, directed=False, unweighted=True, indices=hosts).max(axis=1)
    return Mesh(network, relays, sites[hosts[depths.argmin()]], int(depths.min()))


def relay_points(xy: Floats, reach: float) -> Floats:
    """Relays strung along a spanning tree, after adding each three-way junction that saves any."""
    points, (needed, tree) = xy, _spanning_tree(xy, reach)
    if needed > MAX_RELAYS:
        raise InputError(f"a range of {reach:g} m takes {needed:,} relays, over the limit of {MAX_RELAYS:,}")
    for _ in range(len(xy) if len(xy) <= _MOST_FOR_JUNCTIONS else 0):
        for junction in _junctions(points, tree, reach):
            fewer, other = _spanning_tree(trial := np.vstack([points, junction]), reach)
            if fewer + 1 < needed:
                points, needed, tree = trial, fewer, other
                break
        else:
            break
    strings = [np.linspace(a, b, _between(np.hypot(*(a - b)), reach) + 2)[1:-1] for a, b in points[tree]]
    return np.vstack([points[len(xy) :], *strings])


def _between(length: Any, reach: float) -> Any:
    """The relays that a straight link of that length needs."""
    return np.where(length <= reach * 0.9999, 0, np.ceil(length / (reach * _MARGIN)) - 1).astype(np.int64)


def _spanning_tree(points: Floats, reach: float) -> tuple[int, Indices]:
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial.distance import cdist

    lengths = cdist(points, points)
    # scipy reads a length of zero as no link, and two nodes may share a position.
    tree = np.column_stack(minimum_spanning_tree(lengths + 1).nonzero())
    return int(_between(lengths[tuple(tree.T)], reach).sum()), tree


def _junctions(points: Floats, tree: Indices, reach: float) -> list[Floats]:
    """For each two links that meet, the place that joins their three ends with fewest relays, best first."""
    mixes = np.array([(a, b, 24 - a - b) for a in range(25) for b in range(25 - a)]) / 24
    offers = []
    for middle in range(len(points)):
        for ends in combinations(tree[(tree == middle).any(axis=1)].sum(axis=1) - middle, 2):
            corners = points[[middle, *ends]]
            now = _between(np.hypot(*(corners[1:] - corners[0]).T), reach).sum()
            spokes = np.linalg.norm((places := mixes @ corners)[:, None] - corners, axis=2)
            needed = _between(spokes, reach).sum(axis=1) + 1
            if needed.min() < now:
                offers.append((needed.min() - now, places[np.lexsort([spokes.sum(axis=1), needed])[0]]))
    return [place for _, place in sorted(offers, key=lambda offer: offer[0])]
