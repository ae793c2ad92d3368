"""RNNH and RSVC as a family of zones, so that the scan's own Monte Carlo test judges what they find."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from spotmesh.errors import InputError, require_extra
from spotmesh.scanning.compiled import Flags, Floats
from spotmesh.scanning.layout import Layout
from spotmesh.scanning.likelihood import gain
from spotmesh.scanning.nulls import Null, in_pieces
from spotmesh.scanning.options import Options
from spotmesh.scanning.points.outlines import Region
from spotmesh.scanning.points.rnnh import rnnh
from spotmesh.scanning.result import Cluster
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.zones import Scale, Zone

MOST_CASES_A_POINT = 3
"""On average. Beyond it, the distances between points say nothing about the distances between cases."""
MOST_SVM_POINTS = 3000
"""The kernel matrix grows with the square of the case points, and each replicate has its own."""


class PointFamily:
    batch = 8

    def __init__(self, sample: Sample, layout: Layout, options: Options) -> None:
        if layout.coordinates is None:
            raise InputError(f"{options.method} needs each point's coordinates: x and y, or lat and lon")
        if sample.model not in ("poisson", "bernoulli") or sample.steps > 1 or options.direction != "high":
            raise InputError(
                f"{options.method} finds high rates of cases against controls or a population, at one time"
            )
        if sample.y.sum() > MOST_CASES_A_POINT * np.count_nonzero(sample.y):
            raise InputError(
                f"{options.method} is for cases at their own places: scan totals by area with multiscale"
            )
        self.sample, self.network = sample, layout.network
        self.share, self.most = options.max_share, options.max_sites or sample.sites
        self.method = rnnh if options.method == "rnnh" else _rsvc(sample)

    def _scored(self, cases: Floats) -> list[tuple[float, Region]]:
        """The high regions, best first."""
        likelihood, weight = self.sample.likelihood, self.sample.w
        baseline = weight - cases if self.sample.model == "bernoulli" else weight
        if not cases.any() or not baseline.any():
            return []
        scored = []
        for region in self.method(self.network.xy, cases, baseline):
            region = replace(region, sites=region.sites[weight[region.sites] > 0])
            y, w = cases[region.sites].sum(), weight[region.sites].sum()
            # The share is of the baseline alone: a strong hotspot may well hold most of the points.
            fits = (
                baseline[region.sites].sum() <= self.share * baseline.sum() and len(region.sites) <= self.most
            )
            if fits and y > max(likelihood.mean * w, likelihood.fewest):
                scored.append((gain(likelihood, y, w), region))
        return sorted(scored, key=lambda pair: -pair[0])

    @cached_property
    def _found(self) -> list[tuple[float, Region]]:
        return self._scored(self.sample.y)

    def maxima(self, null: Null, first: int, count: int) -> Floats:
        draws = (cases for _, piece in in_pieces(null, first, count, self.sample.sites) for cases in piece)
        return np.array([_best(self._scored(cases)) for cases in draws])

    def observed(self) -> float:
        return _best(self._scored(self.sample.y))

    def zones(self, scale: Scale, taken: Flags) -> Iterator[Zone]:
        return (Zone(region.sites, 1.0, llr) for llr, region in self._found if not taken[region.sites].any())

    def outlined(self, cluster: Cluster) -> Cluster:
        """The cluster with its polygons, in the coordinates that the user gave."""
        region = next(region for _, region in self._found if np.array_equal(region.sites, cluster.sites))
        polygons = ([self.network.to_coordinates(ring) for ring in polygon] for polygon in region.outline())
        return replace(cluster, polygons=tuple(polygons))


def _best(scored: list[tuple[float, Region]]) -> float:
    return scored[0][0] if scored else 0.0


def _rsvc(sample: Sample) -> Callable[[Floats, Floats, Floats], list[Region]]:
    require_extra("svm", "sklearn")
    from spotmesh.scanning.points.rsvc import rsvc

    if (points := np.count_nonzero(sample.y)) > MOST_SVM_POINTS:
        raise InputError(
            f"rsvc takes at most {MOST_SVM_POINTS:,} points with cases, not {points:,}: use rnnh"
        )
    return rsvc
