"""Regions as rasters, and their outlines as polygons."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from contourpy import FillType, contour_generator
from scipy import ndimage

from spotmesh.scanning.compiled import Floats, Integers

Polygon = list[Floats]
"""Closed rings of (x, y): the outer one anticlockwise, then its holes."""

MOST_CELLS = 400
"""Along the longer side of a raster."""


@dataclass(frozen=True)
class Region:
    """A candidate hotspot. Only those that are reported pay for an outline."""

    sites: Integers
    outline: Callable[[], list[Polygon]]


class Raster:
    """A grid around some points. A region on it is a `depth`: positive inside and negative outside."""

    def __init__(self, points: Floats, margin: float, cell: float) -> None:
        self.low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
        self.cell = max(cell, float((high - self.low).max()) / MOST_CELLS)
        self.low = self.low - self.cell
        self.shape = tuple(np.ceil((high - self.low) / self.cell).astype(int) + 2)
        self.points: Floats = self.low + self.cell * np.indices(self.shape).reshape(2, -1).T

    def holds(self, depth: Floats, xy: Floats) -> Integers:
        """Which of the points lie in the region."""
        at = ndimage.map_coordinates(depth, ((xy - self.low) / self.cell).T, order=1, cval=-1.0)
        return np.flatnonzero(at > 0)

    def polygons(self, depth: Floats) -> list[Polygon]:
        lines = contour_generator(z=depth.T, fill_type=FillType.OuterOffset).filled(0.0, np.inf)
        return [
            np.split(self.low + self.cell * np.asarray(points), np.asarray(starts)[1:-1])
            for points, starts in zip(lines[0], lines[1], strict=True)
        ]
