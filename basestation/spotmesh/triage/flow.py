"""Where a hotspot came from and whom it will reach, on a network whose edges run downstream."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from heapq import heappop, heappush
from math import isfinite

import numpy as np

from spotmesh.network import Network

MAX_SUSPECTS = 50


@dataclass(frozen=True)
class Downstream:
    site: str
    metres: float | None
    """Along the flow from the nearest raised site, where lengths or positions are known."""
    seconds: float | None
    """From the last sighting until it arrives, at the pace at which it has spread so far."""


class Flow:
    def __init__(self, network: Network, edges: list[list[int]]) -> None:
        self.sites = network.sites
        lengths = network.edge_lengths
        self.measured = bool(np.isfinite(lengths).all())
        self.below: list[list[tuple[int, float]]] = [[] for _ in self.sites]
        self.above: list[list[int]] = [[] for _ in self.sites]
        for (upper, lower), length in zip(edges, lengths.tolist(), strict=True):
            self.below[upper].append((lower, length if self.measured else 1.0))
            self.above[lower].append(upper)

    def source(self, onsets: Mapping[int, float]) -> int:
        """The site that explains most: raised sites that lie below it and were not raised before it.

        The release is at that site or between it and the next one up. A quiet site is named only where it
        alone joins two raised branches, as when its sensor is down.
        """
        raised = sorted(onsets, key=lambda site: (onsets[site], self._has_raised_above(site, onsets), site))
        suspects = {site: onsets[site] for site in raised[:MAX_SUSPECTS]}
        for site in raised[:MAX_SUSPECTS]:
            for upper in self.above[site]:
                suspects.setdefault(upper, onsets.get(upper, onsets[site]))

        def explained(suspect: int) -> float:
            below = self._distances([suspect], onsets)
            weights = (1.0 if onsets[site] >= suspects[suspect] else -0.5 for site in below if site in onsets)
            return sum(weights) - (0 if suspect in onsets else 1.5)

        return max(suspects, key=explained)

    def downstream(self, sites: Iterable[int], source: int, onsets: Mapping[int, float]) -> list[Downstream]:
        """Sites that are not raised now and that the flow reaches from those that are, nearest first."""
        now = set(sites)
        pace = self._pace(source, onsets)
        return [
            Downstream(self.sites[site], distance if self.measured else None, pace and distance * pace)
            for site, distance in self._distances(now).items()
            if site not in now
        ]

    def _has_raised_above(self, site: int, onsets: Mapping[int, float]) -> bool:
        return any(upper in onsets for upper in self.above[site])

    def _pace(self, source: int, onsets: Mapping[int, float]) -> float | None:
        """Seconds per unit of length, from when each site was first raised."""
        first = min(onsets.values())
        reached = [
            (far, onsets[site]) for site, far in self._distances([source], onsets).items() if site in onsets
        ]
        # Of the sites raised at first, only the furthest says where the front then was.
        front = [max(pair for pair in reached if pair[1] == first)] if first in dict(reached).values() else []
        points = np.array(front + [pair for pair in reached if pair[1] > first]).reshape(-1, 2)
        if len(points) < 2 or np.ptp(points[:, 0]) == 0:
            return None
        distances, times = (points - points.mean(axis=0)).T
        pace = float(distances @ times / (distances @ distances))
        return pace if pace > 0 and isfinite(pace) else None

    def _distances(
        self, starts: Iterable[int], raised: Mapping[int, float] | None = None
    ) -> dict[int, float]:
        """Shortest ways down from the starts; given the raised sites, never over two quiet ones in a row."""
        queue, distances = sorted((0.0, site) for site in starts), dict[int, float]()
        while queue:
            distance, site = heappop(queue)
            if site not in distances:
                distances[site] = distance
                for lower, length in self.below[site]:
                    if raised is None or site in raised or lower in raised:
                        heappush(queue, (distance + length, lower))
        return distances


@lru_cache(maxsize=4)
def flow_of(network: Network) -> Flow | None:
    """None unless the user's edges give a direction. An edge that is listed both ways carries both ways."""
    edges = [] if network.edges is None else network.edges.tolist()
    listed = set(map(tuple, edges))
    return None if all((b, a) in listed for a, b in listed) else Flow(network, edges)
