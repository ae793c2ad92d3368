"""A scan is zones x model x null: put the three together, test, and report."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import islice
from math import inf
from typing import Any

import numpy as np

from spotmesh.errors import InputError, suggestion
from spotmesh.parallel import Workers
from spotmesh.scanning.clusters import describe, separate_zones
from spotmesh.scanning.compiled import Floats
from spotmesh.scanning.confidence import confidence_set
from spotmesh.scanning.graph import Graph, edges_over_time, graph_of
from spotmesh.scanning.inputs import Inputs
from spotmesh.scanning.layout import Layout
from spotmesh.scanning.monte_carlo import run_trial
from spotmesh.scanning.multiscale import SmoothedTrees
from spotmesh.scanning.nulls import Null, plain_null
from spotmesh.scanning.options import Options
from spotmesh.scanning.outline import Outliner
from spotmesh.scanning.result import Result
from spotmesh.scanning.sample import Sample, sample_of, tamed
from spotmesh.scanning.uls import UlsFamily
from spotmesh.scanning.window_family import WindowFamily
from spotmesh.scanning.windows import Reach, circles, connected_circles, paths
from spotmesh.scanning.zone_tree import ZoneTree, zone_tree
from spotmesh.scanning.zones import Family, Limits, limits_of

COMPACT = 128


def scan(**arguments: Any) -> Result:
    """Find clusters in arrays. The keywords are the fields of `Inputs` and of `Options`."""
    return run(*split_arguments(arguments))


def split_arguments(arguments: dict[str, Any]) -> tuple[Inputs, Options]:
    data, settings = ({field.name for field in fields(kind)} for kind in (Inputs, Options))
    for name in arguments.keys() - data - settings:
        raise InputError(f"scan has no argument {name!r}: {suggestion(name, sorted(data | settings))}")
    options = Options(**{name: arguments[name] for name in settings & arguments.keys()})
    return Inputs(**{name: arguments[name] for name in data & arguments.keys()}), options


def run(inputs: Inputs, options: Options) -> Result:
    sample = sample_of(inputs, options)
    result = _Scan(sample, inputs.layout, limits_of(sample, options), options).run()
    if sample.steps == 1:
        return result
    labels = inputs.step_labels or tuple(map(str, range(sample.steps)))
    return replace(result, steps=labels, step_seconds=inputs.step_seconds)


@dataclass(frozen=True, eq=False)
class _Scan:
    sample: Sample
    layout: Layout
    limits: Limits
    options: Options

    def run(self) -> Result:
        sample, options = self.sample, self.options
        self._check()
        if options.method == "bayes":
            from spotmesh.scanning.bayes.posterior import posterior_map

            return posterior_map(sample, self.graph, self.layout, options)
        families, (null, diagnostics) = self._families(), self._null()
        trial = run_trial(families, null, options)
        outliner = self._outliner(families)
        zones = islice(separate_zones(families, trial, len(sample.y), outliner), options.max_clusters)
        clusters = [describe(zone, sample, self.layout, trial, options) for zone in zones]
        if outlined := getattr(families[0], "outlined", None):
            clusters = [outlined(cluster) for cluster in clusters]
        side = -1.0 if clusters and clusters[0].direction == "low" else options.sides[0]
        return Result(
            clusters=clusters,
            null_statistics=trial.replicates if trial.standardised else sample.llr(trial.replicates),
            method=options.method,
            model=sample.model,
            layout=self.layout,
            observed=self._by_site(sample.observed),
            expected=self._by_site(sample.expected),
            diagnostics=diagnostics,
            posterior=outliner.posterior if outliner else None,
            confidence_set=confidence_set(self._uls(side), options.confidence, options)
            if options.confidence
            else None,
            make_tree=_TreeMaker(self.sample, self.layout, self.limits, side),
        )

    def _check(self) -> None:
        options = self.options
        if options.confidence and (self.sample.model == "permutation" or options.null != "plain"):
            raise InputError("a confidence set needs the plain null, and a model other than permutation")

    @cached_property
    def graph(self) -> Graph:
        return _graph_of_cells(self.layout, self.sample.steps)

    def _uls(self, side: float) -> UlsFamily:
        return UlsFamily(self.sample, self.graph, self.limits, side)

    def _families(self) -> list[Family]:
        options, layout, limits = self.options, self.layout, self.limits
        if options.method in ("rnnh", "rsvc"):
            from spotmesh.scanning.points.family import PointFamily  # scipy.ndimage is slow to import

            return [PointFamily(self.sample, layout, options)]
        if options.method == "uls":
            return [self._uls(side) for side in options.sides]
        grow, most = circles if options.method == "circular" else paths, limits.size
        trees: list[Family] = []
        if options.method == "multiscale":
            trees = [SmoothedTrees(self.searched, self.graph, limits, side) for side in options.sides]
            grow = (
                circles
                if layout.edges is None
                else paths
                if layout.coordinates is None
                else connected_circles
            )
            most = min(most, int(np.clip(2**24 // layout.sites, 16, COMPACT)))
        weight = self.sample.w.reshape(-1, layout.sites).sum(axis=0)
        growth = grow(layout, weight, Reach(limits.weight, most, float(options.max_radius or inf)))
        return [WindowFamily(self.searched, growth, limits, options.sides, Workers(options.threads)), *trees]

    def _outliner(self, families: list[Family]) -> Outliner | None:
        windows, trees = families[0], [family for family in families if isinstance(family, SmoothedTrees)]
        return (
            Outliner(windows, trees)
            if trees and isinstance(windows, WindowFamily) and self.sample.steps == 1
            else None
        )

    @cached_property
    def searched(self) -> Sample:
        return tamed(self.sample) if self.options.method == "multiscale" else self.sample

    def _null(self) -> tuple[Null, dict[str, float]]:
        seed = int(self.options.seed)
        if self.options.null == "plain":
            return plain_null(self.searched, seed), {}
        from spotmesh.scanning.autocorrelation import fitted_null  # scipy's sparse algebra is slow to import

        null = fitted_null(self.searched, self.graph, self.options.null, seed)
        return null, {"rho": null.rho} | ({"sd": null.sd} if self.sample.values is None else {})

    def _by_site(self, cells: Floats) -> Floats:
        sums: Floats = cells.reshape(-1, self.sample.sites).sum(axis=0)
        if self.sample.values is None:
            return sums
        values = self.sample.w.reshape(-1, self.sample.sites).sum(axis=0)
        return np.divide(sums, values, out=np.full(len(sums), np.nan), where=values > 0)


def _graph_of_cells(layout: Layout, steps: int) -> Graph:
    edges = layout.neighbours if steps == 1 else edges_over_time(layout.neighbours, layout.sites, steps)
    return graph_of(edges, layout.sites * steps)


@dataclass(frozen=True, eq=False)
class _TreeMaker:
    """Builds the tree only when it is asked for, and lets a result be pickled."""

    sample: Sample
    layout: Layout
    limits: Limits
    side: float

    def __call__(self) -> ZoneTree:
        graph = _graph_of_cells(self.layout, self.sample.steps)
        return zone_tree(self.sample, UlsFamily(self.sample, graph, self.limits, self.side).scored)
