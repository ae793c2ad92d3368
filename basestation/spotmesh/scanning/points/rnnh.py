"""Risk-adjusted nearest-neighbour hierarchical clustering.

First-order clusters join case points that are nearer than the baseline there explains. Second-order
clusters join those that are only a few of their own spacings apart.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from spotmesh.scanning.compiled import Floats, Integers
from spotmesh.scanning.points.density import LEAST_POINTS, Crowding, groups
from spotmesh.scanning.points.outlines import Raster, Region

# In the cluster's spacings.
GAP = 3.0
"""An empty circle of this radius is a bay or a hole. Smaller ones come by chance."""
MARGIN = 0.45
"""How far the true edge lies beyond the outermost cases."""


def rnnh(xy: Floats, cases: Floats, baseline: Floats) -> list[Region]:
    crowding = Crowding(xy, cases, baseline)
    return [_region(xy, crowding, members) for members in clusters(crowding)]


def clusters(crowding: Crowding) -> list[Integers]:
    """Groups of case points, as indices into `crowding.points`."""
    own, rank = np.nonzero(crowding.crowded[:, None] & crowding.crowded[crowding.neighbours])
    pairs = np.column_stack([own, crowding.neighbours[own, rank]])
    first = [crowding.tight(group) for group in groups(len(crowding.points), pairs, LEAST_POINTS)]
    first = [group for group in first if len(group) >= LEAST_POINTS]
    if len(first) < 2:
        return first
    sizes = [len(group) for group in first]
    members, owner = np.concatenate(first), np.repeat(np.arange(len(first)), sizes)
    reach = np.repeat([GAP * crowding.spacing(group) for group in first], sizes)
    points = crowding.points[members]
    near = KDTree(points).query_ball_point(points, reach)
    own, other = np.repeat(np.arange(len(points)), [len(row) for row in near]), np.concatenate(near)
    mutual = np.hypot(*(points[own] - points[other]).T) <= reach[other]
    second = groups(len(first), owner[np.column_stack([own, other])[mutual]], 1)
    return [np.concatenate([first[number] for number in group]) for group in second]


def _region(xy: Floats, crowding: Crowding, members: Integers) -> Region:
    """What is left around the members when every empty circle of radius GAP is cut away."""
    spacing, points = crowding.spacing(members), crowding.points[members]
    raster = Raster(points, GAP * spacing, spacing / 3)
    away = KDTree(points).query(raster.points)[0].reshape(raster.shape)
    inset = (ndimage.distance_transform_edt(away < GAP * spacing) - 0.4) * raster.cell
    depth = np.maximum(inset - GAP * spacing, -away) / spacing + MARGIN
    # A gap between the members that is dense with baseline points is no part of the hotspot.
    gaps = (depth > 0) & (away > MARGIN * spacing)
    if gaps.any():
        explained = (
            crowding.intensity(raster.points[gaps.ravel()]) * spacing**2 / crowding.cases[members].mean()
        )
        depth[gaps] = np.minimum(depth[gaps], 1 - explained)
    return Region(
        np.union1d(raster.holds(depth, xy), crowding.sites[members]), lambda: raster.polygons(depth)
    )
