"""What a scan found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from spotmesh.network import Network
from spotmesh.scanning import export
from spotmesh.scanning.compiled import Floats, Integers
from spotmesh.scanning.layout import Layout
from spotmesh.scanning.sample import Sample

if TYPE_CHECKING:
    from pandas import DataFrame

    from spotmesh.scanning.zone_tree import ZoneTree


@dataclass(frozen=True, eq=False)
class Cluster:
    sites: Integers
    llr: float
    p_value: float | None
    statistic: float
    """What is compared with the replicates: the LLR, or for `multiscale` a standardised one."""
    observed: float
    """With `expected`: a count, or a mean of values."""
    expected: float
    relative_risk: float | None = None
    """The rate inside over the rate outside."""
    direction: str = "high"
    centre: int | None = None
    radius: float | None = None
    start: int | None = None
    end: int | None = None
    """The last step that it holds."""
    slices: tuple[Integers, ...] | None = None
    """Its sites in each step from `start` to `end`."""
    recurrence: float | None = None
    """In a prospective scan, the mean number of steps between false alarms this strong."""
    gumbel_p: float | None = None
    probability: float | None = None
    """That it is raised, from a Bayesian method."""
    polygons: tuple[list[Floats], ...] = ()
    """Each a list of closed rings, the outer one first, from a method that draws outlines."""


@dataclass(frozen=True, eq=False)
class ConfidenceSet:
    """The zones of the ULS tree that cannot be ruled out as the true cluster."""

    level: float
    zones: list[Integers]
    loci: Integers
    """For each zone. Zones of one locus are different outlines of the same place."""
    membership: Floats
    """The share of the zones that hold each site."""


@dataclass(frozen=True, eq=False)
class Result:
    clusters: list[Cluster]
    null_statistics: Floats = field(repr=False)
    method: str
    sample: Sample = field(repr=False)
    layout: Layout = field(repr=False)
    steps: tuple[str, ...] = field(default=(), repr=False)
    """Their labels. Empty in a purely spatial scan."""
    step_seconds: float | None = None
    notes: tuple[str, ...] = ()
    diagnostics: dict[str, float] = field(default_factory=dict)
    posterior: Floats | None = field(default=None, repr=False)
    """The chance that each site is raised."""
    confidence_set: ConfidenceSet | None = field(default=None, repr=False)
    make_tree: Callable[[], ZoneTree] | None = field(default=None, repr=False)

    @property
    def network(self) -> Network:
        return self.layout.network

    @property
    def model(self) -> str:
        return self.sample.model

    @property
    def counts(self) -> bool:
        return self.sample.values is None

    @property
    def observed(self) -> Floats:
        """With `expected`, for each site: counts, or mean values (NaN where there are none)."""
        return self.sample.by_site(self.sample.observed)

    @property
    def expected(self) -> Floats:
        return self.sample.by_site(self.sample.expected)

    @property
    def membership(self) -> Floats | None:
        return self.confidence_set.membership if self.confidence_set else self.posterior

    def tree(self) -> ZoneTree | None:
        """The data's ULS tree. None for a method that does not score zones."""
        return self.make_tree() if self.make_tree else None

    def period(self, cluster: Cluster) -> tuple[str, str]:
        """When a cluster of a space-time scan starts and ends."""
        return self.steps[cluster.start or 0].split("/")[0], self.steps[cluster.end or 0].split("/")[-1]

    def during(self, cluster: Cluster) -> tuple[Floats, Floats]:
        """`observed` and `expected` for every site, over the steps of this cluster alone."""
        steps = slice(cluster.start, None if cluster.end is None else cluster.end + 1)
        return self.sample.by_site(self.sample.observed, steps), self.sample.by_site(
            self.sample.expected, steps
        )

    def labels(self) -> Integers:
        """For each site, the rank from 1 of the first cluster that holds it, or 0."""
        labels = np.zeros(self.layout.sites, np.int64)
        for rank, cluster in reversed(list(enumerate(self.clusters, 1))):
            labels[cluster.sites] = rank
        return labels

    def as_json(self) -> dict[str, Any]:
        return export.as_json(self)

    def as_geojson(self) -> dict[str, Any]:
        return export.as_geojson(self)

    def as_frame(self) -> DataFrame:
        """A row for each cluster."""
        import pandas as pd

        return pd.DataFrame(
            [export.cluster_fields(self, cluster) for cluster in self.clusters],
            columns=None if self.clusters else export.ALWAYS,
        )
