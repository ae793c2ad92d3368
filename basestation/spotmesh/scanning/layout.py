"""Where the sites of a scan are, and which are neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from spotmesh.errors import InputError
from spotmesh.network import EARTH_RADIUS, Network, neighbour_edges, project
from spotmesh.scanning.checks import amounts, indices, numbers, refuse_any
from spotmesh.scanning.compiled import Flags, Floats, Integers
from spotmesh.scanning.graph import grid_edges

NEAREST = 6
"""Neighbours of a site where no edges are given. With fewer, thin clusters fall apart."""


@dataclass(frozen=True, eq=False)
class Layout:
    sites: int
    coordinates: Floats | None = None
    geographic: bool = False
    edges: Integers | None = None
    """As the user gave them."""
    lengths: Floats | None = None
    ids: tuple[str, ...] | None = None
    absent: Flags | None = None
    """A raster's cells with no data."""

    def __post_init__(self) -> None:
        points = self.coordinates
        if self.sites > 1 and self.edges is None and points is not None and (points == points[0]).all():
            raise InputError("all the sites are at one position: give each its own, or give edges")

    @cached_property
    def neighbours(self) -> Integers:
        if self.edges is not None:
            return self.edges
        if self.coordinates is None:
            raise InputError("this scan needs to know the neighbours: give edges, or the sites' coordinates")
        return neighbour_edges(self.flat, NEAREST)

    @property
    def flat(self) -> Floats:
        """Positions on a plane."""
        return (
            self.points[:, :2]
            if self.coordinates is None or not self.geographic
            else project(self.coordinates)
        )

    @cached_property
    def points(self) -> Floats:
        """Three coordinates for each site, whose straight distances rank as those on the ground do."""
        if self.coordinates is None:
            raise InputError("circles need each site's coordinates: x and y, or lat and lon")
        if not self.geographic:
            return np.column_stack([self.coordinates, np.zeros(self.sites)])
        lon, lat = np.radians(self.coordinates).T
        points = EARTH_RADIUS * np.column_stack(
            [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        )
        # The widest axis first, because the search for neighbours narrows by the first.
        return np.ascontiguousarray(points[:, np.argsort(-np.ptp(points, axis=0))])

    def on_ground(self, straight: Floats) -> Floats:
        """Distances between `points` as distances over the surface."""
        if not self.geographic:
            return straight
        return 2 * EARTH_RADIUS * np.arcsin(np.minimum(straight / (2 * EARTH_RADIUS), 1))

    def straight(self, on_ground: float) -> float:
        if not self.geographic or on_ground > np.pi * EARTH_RADIUS:
            return on_ground
        return float(2 * EARTH_RADIUS * np.sin(on_ground / (2 * EARTH_RADIUS)))

    def edge_lengths(self) -> Floats:
        """As given; else the straight line between an edge's ends; else 1."""
        a, b = self.neighbours.T
        lengths = np.full(len(a), np.nan) if self.lengths is None else self.lengths
        if self.coordinates is None:
            return np.nan_to_num(lengths, nan=1.0)
        return np.where(
            np.isnan(lengths),
            self.on_ground(np.linalg.norm(self.points[a] - self.points[b], axis=1)),
            lengths,
        )

    @cached_property
    def network(self) -> Network:
        coordinates = np.full((self.sites, 2), np.nan) if self.coordinates is None else self.coordinates
        ids = self.ids or tuple(map(str, range(self.sites)))
        return Network(ids, coordinates, self.geographic, self.edges, self.lengths)


def layout_of_network(network: Network) -> Layout:
    placed = np.isfinite(network.coordinates).all(axis=1)
    if placed.any() and not placed.all() and network.edges is None:
        raise InputError(f"site {network.sites[placed.argmin()]!r} has no position")
    coordinates = network.coordinates if placed.all() and placed.size else None
    geographic = network.geographic and coordinates is not None
    return Layout(len(network.sites), coordinates, geographic, network.edges, network.lengths, network.sites)


def layout_of_raster(absent: Flags) -> Layout:
    """Cell (row, column) is site `row * columns + column`, at x = column and y = row."""
    edges = grid_edges(*absent.shape)
    row, column = np.indices(absent.shape, np.float64)
    coordinates = np.column_stack([column.ravel(), row.ravel()])
    return Layout(
        absent.size, coordinates, edges=edges[~absent.ravel()[edges].any(axis=1)], absent=absent.ravel()
    )


def layout_of_arrays(
    sites: int,
    xy: ArrayLike | None,
    lonlat: ArrayLike | None,
    edges: ArrayLike | None,
    lengths: ArrayLike | None,
) -> Layout:
    if xy is not None and lonlat is not None:
        raise InputError("give xy or lonlat, not both")
    name, given = ("xy", xy) if lonlat is None else ("lonlat", lonlat)
    coordinates = None if given is None else numbers(name, given)
    if coordinates is not None and coordinates.shape != (sites, 2):
        raise InputError(f"{name} has the shape {coordinates.shape}, but {sites} sites need ({sites}, 2)")
    if coordinates is not None and lonlat is not None:
        refuse_any(
            np.abs(coordinates) > [360, 90], name, coordinates, "a row is (longitude, latitude) in degrees"
        )
    pairs = None if edges is None else _pairs(edges, sites)
    measured = None if lengths is None else amounts("lengths", lengths)
    if measured is not None and (pairs is None or measured.shape != (len(pairs),)):
        raise InputError("lengths must have one entry for each of the edges")
    return Layout(sites, coordinates, lonlat is not None, pairs, measured)


def _pairs(edges: ArrayLike, sites: int) -> Integers:
    pairs = indices("edges", edges, sites)
    if pairs.size and pairs.shape[1:] != (2,):
        raise InputError(f"edges must be pairs of site indices, but has the shape {pairs.shape}")
    return pairs.reshape(-1, 2)
