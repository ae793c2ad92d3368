"""A scan is zones x model x null: put the three together, test, and report."""

from dataclasses import fields, replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from spotmesh.errors import InputError, suggestion
from spotmesh.scanning.clusters import describe, separate_zones
from spotmesh.scanning.confidence import MOST_CELLS, confidence_set
from spotmesh.scanning.families import families_of, graph_of_cells, uls_family
from spotmesh.scanning.inputs import Inputs
from spotmesh.scanning.layout import Layout
from spotmesh.scanning.monte_carlo import run_trial
from spotmesh.scanning.nulls import Null, plain_null
from spotmesh.scanning.options import Options
from spotmesh.scanning.result import Result
from spotmesh.scanning.sample import Sample, sample_of, tamed
from spotmesh.scanning.zone_tree import ZoneTree, zone_tree
from spotmesh.scanning.zones import limits_of


def scan(**arguments: Any) -> Result:
    """Find clusters in arrays. The keywords are the fields of `Inputs` and of `Options`."""
    return run(*split_arguments(arguments))


def split_arguments(arguments: dict[str, Any]) -> tuple[Inputs, Options]:
    data, settings = ({field.name for field in fields(kind)} for kind in (Inputs, Options))
    for name in arguments.keys() - data - settings:
        raise InputError(f"scan has no argument {name!r}: {suggestion(name, sorted(data | settings))}")
    options = Options(**{name: value for name in settings if (value := arguments.get(name)) is not None})
    return Inputs(**{name: arguments[name] for name in data & arguments.keys()}), options


def run(inputs: Inputs, options: Options) -> Result:
    sample, layout = sample_of(inputs, options), inputs.layout
    if options.confidence and (sample.model == "permutation" or options.null != "plain"):
        raise InputError("a confidence set needs the plain null, and a model other than permutation")
    if options.confidence and len(sample.y) > MOST_CELLS:
        raise InputError(f"a confidence set takes at most {MOST_CELLS:,} sites, or sites by steps")
    if options.method == "bayes":
        from spotmesh.scanning.bayes.posterior import posterior_map

        return posterior_map(sample, graph_of_cells(layout, sample.steps), layout, options)
    result = _test(sample, layout, options)
    side = -1.0 if result.clusters and result.clusters[0].direction == "low" else options.sides[0]
    result = replace(result, make_tree=partial(_tree, sample, layout, replace(options, progress=None), side))
    if options.confidence:
        kept = confidence_set(uls_family(sample, layout, options, side), options.confidence, options)
        result = replace(result, confidence_set=kept)
    if sample.steps > 1:
        labels = inputs.step_labels or tuple(map(str, range(sample.steps)))
        result = replace(result, steps=labels, step_seconds=inputs.step_seconds)
    return result


def _test(sample: Sample, layout: Layout, options: Options) -> Result:
    searched = tamed(sample) if options.method == "multiscale" else sample
    families, outliner = families_of(searched, layout, options)
    null, diagnostics = _null(searched, layout, options)
    trial = run_trial(families, null, options)
    zones = islice(separate_zones(families, trial, len(sample.y), outliner), options.max_clusters)
    clusters = [describe(zone, sample, layout, trial, options) for zone in zones]
    if outlined := getattr(families[0], "outlined", None):
        clusters = [outlined(cluster) for cluster in clusters]
    return Result(
        clusters=clusters,
        null_statistics=trial.replicates if trial.standardised else sample.llr(trial.replicates),
        method=options.method,
        sample=sample,
        layout=layout,
        notes=_oversized(sample, layout, options),
        diagnostics=diagnostics,
        posterior=outliner.posterior if outliner else None,
    )


def _oversized(sample: Sample, layout: Layout, options: Options) -> tuple[str, ...]:
    """Finding nothing says little about a site that no zone may hold."""
    weights = sample.w.reshape(-1, sample.sites).sum(axis=0)
    over = np.flatnonzero(weights > limits_of(sample, options).weight)
    if not len(over) or sample.steps > 1:
        return ()
    which = (
        f"the site {layout.network.sites[over[0]]!r} is"
        if len(over) == 1
        else f"{len(over):,} sites are each"
    )
    return (f"{which} over max_share ({options.max_share:g}) of the whole, and so can be in no cluster",)


def _null(sample: Sample, layout: Layout, options: Options) -> tuple[Null, dict[str, float]]:
    if options.null == "plain":
        return plain_null(sample, int(options.seed)), {}
    from spotmesh.scanning.autocorrelation import fitted_null  # scipy's sparse algebra is slow to import

    null = fitted_null(sample, graph_of_cells(layout, 1), options.null, int(options.seed))
    return null, {"rho": null.rho} | ({"sd": null.sd} if sample.values is None else {})


def _tree(sample: Sample, layout: Layout, options: Options, side: float) -> ZoneTree:
    return zone_tree(sample, uls_family(sample, layout, options, side).scored)
