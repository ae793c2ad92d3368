"""The families of zones that each method searches."""

from math import inf

import numpy as np

from spotmesh.scanning.graph import Graph, edges_over_time, graph_of
from spotmesh.scanning.layout import Layout
from spotmesh.scanning.multiscale import SmoothedTrees
from spotmesh.scanning.options import Options
from spotmesh.scanning.outline import Outliner
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.trails import Trails
from spotmesh.scanning.uls import UlsFamily
from spotmesh.scanning.window_family import WindowFamily
from spotmesh.scanning.windows import Growth, Reach, circles, connected_circles, paths
from spotmesh.scanning.zones import Family, limits_of

COMPACT_SITES = 128
"""In the largest window of `multiscale`. Larger clusters are for its trees."""
_COMPACT_WINDOWS = 2**24
_DENSE = 3
"""Expected cases in a cell. Among fewer, a trail or an outline over time only strings cases together."""


def graph_of_cells(layout: Layout, steps: int) -> Graph:
    edges = layout.neighbours if steps == 1 else edges_over_time(layout.neighbours, layout.sites, steps)
    return graph_of(edges, layout.sites * steps)


def uls_family(sample: Sample, layout: Layout, options: Options, side: float) -> UlsFamily:
    return UlsFamily(sample, graph_of_cells(layout, sample.steps), limits_of(sample, options), side)


def families_of(sample: Sample, layout: Layout, options: Options) -> tuple[list[Family], Outliner | None]:
    """With them, what redraws their zones, if anything does."""
    limits = limits_of(sample, options)
    if options.method == "multiscale":
        return _multiscale(sample, layout, options)
    if options.method == "uls":
        return [uls_family(sample, layout, options, side) for side in options.sides], None
    if options.method in ("rnnh", "rsvc"):
        from spotmesh.scanning.points.family import PointFamily  # scipy.ndimage is slow to import

        return [PointFamily(sample, layout, options)], None
    return [
        _windows(sample, layout, options, circles if options.method == "circular" else paths, limits.size)
    ], None


def _multiscale(sample: Sample, layout: Layout, options: Options) -> tuple[list[Family], Outliner | None]:
    limits, graph = limits_of(sample, options), graph_of_cells(layout, sample.steps)
    grow: Growth = circles
    if layout.edges is not None:
        grow = paths if layout.coordinates is None else connected_circles
    most = min(limits.size, int(np.clip(_COMPACT_WINDOWS // layout.sites, 16, COMPACT_SITES)))
    windows = _windows(sample, layout, options, grow, most)
    trees = [SmoothedTrees(sample, graph, limits, side) for side in options.sides]
    is_dense = sample.values is not None or np.median(sample.expected) >= _DENSE
    if sample.steps > 1:
        return [windows, *trees], Outliner(windows, trees, []) if is_dense else None
    trails = []
    if layout.coordinates is not None and is_dense:
        trails = [Trails(sample, graph, layout.flat, limits, side) for side in options.sides]
    return [windows, *trees, *trails], Outliner(windows, trees, trails)


def _windows(sample: Sample, layout: Layout, options: Options, grow: Growth, most: int) -> WindowFamily:
    limits, weight = limits_of(sample, options), sample.w.reshape(-1, layout.sites).sum(axis=0)
    growth = grow(layout, weight, Reach(limits.weight, most, float(options.max_radius or inf)))
    return WindowFamily(sample, growth, options)
