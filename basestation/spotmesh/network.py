"""Where the sites are and which of them are neighbours."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

EARTH_RADIUS = 6_371_000.0


@dataclass(frozen=True, eq=False)
class Network:
    """Sites, in a fixed order. A site whose position is not known yet has NaN coordinates."""

    sites: tuple[str, ...] = ()
    coordinates: NDArray[np.float64] = field(default_factory=lambda: np.empty((0, 2)))
    """A row per site: (lon, lat) if `geographic`, else (x, y) in metres."""
    geographic: bool = True
    edges: NDArray[np.int64] | None = None
    """Pairs of site indices as the user gave them, upstream first. None: derive them from positions."""
    lengths: NDArray[np.float64] | None = None
    """Each edge's length, where the user gave one."""
    names: dict[str, str] = field(default_factory=dict)
    population: NDArray[np.float64] | None = None
    """The people whom each site stands for."""

    @cached_property
    def index(self) -> dict[str, int]:
        return {site: number for number, site in enumerate(self.sites)}

    def points_of(self, sites: Iterable[str]) -> list[list[float]]:
        """The coordinates of those of the sites that have any."""
        points = self.coordinates[[self.index[site] for site in sites if site in self.index]]
        return list(points[np.isfinite(points).all(axis=1)].tolist())

    @cached_property
    def xy(self) -> NDArray[np.float64]:
        """Positions on a plane, in metres."""
        return self.to_xy(self.coordinates)

    def to_xy(self, coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
        """Any points on the plane of `xy`."""
        return project(coordinates, self.coordinates) if self.geographic else coordinates

    def to_coordinates(self, xy: NDArray[np.float64]) -> NDArray[np.float64]:
        return _unproject(xy, self.coordinates) if self.geographic else xy

    @cached_property
    def neighbours(self) -> NDArray[np.int64]:
        """The user's edges, or else those that the positions imply."""
        return neighbour_edges(self.xy) if self.edges is None else self.edges

    @cached_property
    def edge_lengths(self) -> NDArray[np.float64]:
        """The length of each of `neighbours`: the user's, or else the straight line."""
        straight: NDArray[np.float64] = np.hypot(*np.diff(self.xy[self.neighbours], axis=1)[:, 0].T)
        return straight if self.lengths is None else np.where(np.isnan(self.lengths), straight, self.lengths)


def project(lon_lat: NDArray[np.float64], around: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
    """Metres east and north of the centre of `around`, or of the points themselves.

    The projection is azimuthal equidistant, so it holds across 180 degrees.
    """
    lon, lat = np.radians(lon_lat).T
    lon0, lat0 = _centre(lon_lat if around is None else around)
    east = np.cos(lat) * np.sin(lon - lon0)
    north = np.cos(lat0) * np.sin(lat) - np.sin(lat0) * np.cos(lat) * np.cos(lon - lon0)
    up = np.sin(lat0) * np.sin(lat) + np.cos(lat0) * np.cos(lat) * np.cos(lon - lon0)
    stretch = EARTH_RADIUS / np.sinc(np.arctan2(np.hypot(east, north), up) / np.pi)
    return np.column_stack([east * stretch, north * stretch])


def _unproject(xy: NDArray[np.float64], around: NDArray[np.float64]) -> NDArray[np.float64]:
    lon0, lat0 = _centre(around)
    angle = np.hypot(*xy.T) / EARTH_RADIUS
    east, north = xy.T * np.sinc(angle / np.pi) / EARTH_RADIUS
    lat = np.arcsin(np.cos(angle) * np.sin(lat0) + north * np.cos(lat0))
    lon = lon0 + np.arctan2(east, np.cos(angle) * np.cos(lat0) - north * np.sin(lat0))
    return np.column_stack([(np.degrees(lon) + 180) % 360 - 180, np.degrees(lat)])


def _centre(lon_lat: NDArray[np.float64]) -> tuple[float, float]:
    lon, lat = np.radians(lon_lat[np.isfinite(lon_lat).all(axis=1)]).T
    return (np.arctan2(np.sin(lon).sum(), np.cos(lon).sum()), lat.mean()) if len(lat) else (0.0, 0.0)


def neighbour_edges(xy: NDArray[np.float64], nearest: int = 4) -> NDArray[np.int64]:
    """Join each placed site to its few nearest. Each pair appears once, the lower index first."""
    from scipy.spatial import KDTree  # a quarter of a second that a scan with its own edges need not pay

    placed = np.flatnonzero(np.isfinite(xy).all(axis=1))
    if len(placed) < 2:
        return np.empty((0, 2), np.int64)
    near = KDTree(xy[placed]).query(xy[placed], min(nearest + 1, len(placed)))[1]
    own, other = np.repeat(placed, near.shape[1]), placed[near.ravel()]
    keys = np.unique((np.minimum(own, other) * len(xy) + np.maximum(own, other))[own != other])
    return np.column_stack(np.divmod(keys, len(xy)))
