"""The sites that have reported, where they are, and who is near whom."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from spotmesh.detection.arrays import grown
from spotmesh.network import EARTH_RADIUS, Network, neighbour_edges
from spotmesh.scanning.compiled import Floats, Integers, kernel
from spotmesh.scanning.graph import Graph, graph_of

NEAREST = 32


@dataclass
class Names:
    """Names numbered in the order in which they first appear."""

    names: list[str] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)

    def number(self, name: str) -> int:
        if name not in self.numbers:
            self.numbers[name] = len(self.names)
            self.names.append(name)
        return self.numbers[name]


@dataclass(frozen=True)
class Layout:
    """Who is near whom, for the scan."""

    graph: Graph
    nearest: NDArray[np.int32]
    """A row per site: itself, then the others from near to far, then -1."""

    def around(self, site: int) -> list[int]:
        start, neighbours = self.graph
        return neighbours[start[site] : start[site + 1]].tolist() if site < len(self.nearest) else []


@dataclass
class Atlas:
    sites: Names = field(default_factory=Names)
    places: Floats = field(default_factory=lambda: np.empty((0, 2)))
    geographic: bool = True
    network: Network = field(default_factory=Network)
    layout: Layout = field(default_factory=lambda: Layout(graph_of([], 0), np.empty((0, 1), np.int32)))
    stale: bool = False

    @property
    def nudge(self) -> float:
        """The least change of coordinates that counts: about 25 m on the globe, where a GPS fix wanders."""
        return 0.0003 if self.geographic else 1.0

    def listed_place(self, site: str) -> Floats:
        known = self.network.index.get(site)
        return np.full(2, np.nan) if known is None else self.network.coordinates[known]

    def place_new_sites(self) -> None:
        names, placed = self.sites.names, len(self.places)
        self.places = grown(self.places, (len(names), 2), np.nan)
        for site in range(placed, len(names)):
            self.places[site] = self.listed_place(names[site])

    def take_numbers(self, other: "Atlas") -> None:
        for name in other.sites.names:
            self.sites.number(name)

    def move(self, site: int, place: Floats) -> bool:
        """Returns whether it went so far that its old normal says nothing about the new place."""
        before = self.points(self.places[[site]])
        self.places[site], self.stale = place, True
        others = self.points(self.places[self.layout.around(site)])
        if not len(others):
            return False
        gone = np.linalg.norm(self.points(self.places[[site]]) - before)
        return bool(gone > max(np.median(np.linalg.norm(others - before, axis=1)) / 4, 100 * self.geographic))

    def points(self, places: Floats) -> Floats:
        """Metres in space. Unlike a projection, these do not depend on which other sites there are."""
        if not self.geographic:
            return places
        lon, lat = np.radians(places).T
        unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
        points: Floats = EARTH_RADIUS * unit
        return points

    def distances(self, site: int, others: list[int] | slice) -> Floats:
        apart: Floats = np.linalg.norm(
            self.points(self.places[others]) - self.points(self.places[[site]]), axis=1
        )
        return apart

    def lay_out(self, count: int) -> bool:
        """Bring the layout up to date for the first `count` sites. Returns whether it was not."""
        if not self.stale and count == len(self.layout.nearest):
            return False
        self.layout = self._along_edges(count) if self.network.edges is not None else self._by_distance(count)
        self.stale = False
        return True

    def _by_distance(self, count: int) -> Layout:
        from scipy.spatial import KDTree

        points = self.points(self.places[:count])
        placed = np.flatnonzero(np.isfinite(points).all(axis=1))
        nearest = np.full((count, min(NEAREST, count)), -1, np.int32)
        nearest[:, 0] = np.arange(count)
        if (width := min(NEAREST, len(placed))) > 1:
            found = placed[KDTree(points[placed]).query(points[placed], width)[1]]
            # Of sites that share a position, any may come first.
            itself_last = np.argsort(found == placed[:, None], axis=1, kind="stable")
            nearest[placed, 1:width] = np.take_along_axis(found, itself_last[:, :-1], axis=1)
        return Layout(graph_of(neighbour_edges(points), count), nearest)

    def _along_edges(self, count: int) -> Layout:
        """A junction with no sensor goes to the nearest that has one, so pipes through it still connect."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        edges, size = self.network.neighbours, len(self.network.sites)
        owner = np.array([self.sites.numbers.get(site, count) for site in self.network.sites], np.int64)
        sensors = np.flatnonzero(owner < count)
        if 0 < len(sensors) < size:
            links = csr_array((np.ones(len(edges)), tuple(edges.T.astype(np.int32))), shape=(size, size))
            source = dijkstra(links, False, sensors, return_predecessors=True, min_only=True)[2]
            owner = np.where(source < 0, count, owner[source.clip(0)])
        pairs = owner[edges]
        graph = graph_of(pairs[(pairs < count).all(axis=1)], count)
        return Layout(graph, _fewest_hops(graph, min(NEAREST, count)))


@kernel
def _fewest_hops(graph: Graph, width: int) -> NDArray[np.int32]:
    start, neighbours = graph
    nearest = np.full((len(start) - 1, width), -1, np.int32)
    seen_from: Integers = np.full(len(nearest), -1)
    for site in range(len(nearest)):
        queue, found = nearest[site], 1
        queue[0] = seen_from[site] = site
        for head in range(width):
            if head == found:
                break
            for other in neighbours[start[queue[head]] : start[queue[head] + 1]]:
                if found < width and seen_from[other] != site:
                    queue[found], seen_from[other] = other, site
                    found += 1
    return nearest
