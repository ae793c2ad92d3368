"""Run chains until they agree, and read the hotspots off the map that they give."""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from spotmesh.errors import InputError
from spotmesh.parallel import Workers
from spotmesh.scanning.bayes.convergence import effective_draws, r_hat
from spotmesh.scanning.bayes.sampler import PRIOR_MEAN, Data, run_chain
from spotmesh.scanning.clusters import describe
from spotmesh.scanning.compiled import Floats
from spotmesh.scanning.graph import Graph
from spotmesh.scanning.layout import Layout
from spotmesh.scanning.likelihood import BERNOULLI, NORMAL, POISSON
from spotmesh.scanning.monte_carlo import Trial
from spotmesh.scanning.options import Options
from spotmesh.scanning.result import Cluster, Result
from spotmesh.scanning.sample import Sample
from spotmesh.scanning.tree import members, uls_tree
from spotmesh.scanning.zones import Zone

CHAINS = 4
FIRST_ROUND = 1000
"""Sweeps. Each round is twice the one before, and all but the last count as warm-up."""
SITE_SWEEPS = 20_000
"""A chain's longest round, in sweeps times sites, for each replicate asked for."""
MOST_SITES = 100_000
MOST_R_HAT, LEAST_DRAWS = 1.05, 100
UNSETTLED = "the chains have not settled, so the map is rough: ask for more replicates to run them longer"


@dataclass(frozen=True, eq=False)
class Posterior:
    probability: Floats
    diagnostics: dict[str, float]

    @property
    def settled(self) -> bool:
        return self.diagnostics["r_hat"] <= MOST_R_HAT and self.diagnostics["effective_draws"] >= LEAST_DRAWS


@dataclass(frozen=True, eq=False)
class _Chain:
    fields: Floats
    shared: Floats
    rng: np.random.Generator
    sweeps: int


def posterior_map(sample: Sample, graph: Graph, layout: Layout, options: Options) -> Result:
    if options.null != "plain" or options.confidence:
        raise InputError("bayes has no null and no confidence set: its map gives each site's probability")
    posterior = _sample(sample, graph, options)
    return Result(
        clusters=_hotspots(posterior.probability, sample, graph, layout, options),
        null_statistics=np.empty(0),
        method=options.method,
        sample=sample,
        layout=layout,
        notes=() if posterior.settled else (UNSETTLED,),
        diagnostics=posterior.diagnostics,
        posterior=posterior.probability,
    )


def _sample(sample: Sample, graph: Graph, options: Options) -> Posterior:
    data, workers = _data(sample, options), Workers(options.threads, options.scheduler)
    longest = min(SITE_SWEEPS // sample.sites + 1, 64) * (options.replicates + 1)
    chains = [_start(sample.sites, np.random.default_rng([options.seed, number])) for number in range(CHAINS)]
    while True:
        moved, maps, traces = zip(*workers.map(_advance, (data, graph), chains), strict=True)
        sweeps, posterior = chains[0].sweeps, _summary(np.array(maps), np.array(traces))
        if options.progress:
            options.progress(min(sweeps, longest), longest)
        if sweeps > FIRST_ROUND and (posterior.settled or 2 * sweeps > longest):
            return posterior
        chains = [replace(chain, sweeps=2 * sweeps) for chain in moved]


def _data(sample: Sample, options: Options) -> Data:
    kind, side = sample.likelihood.kind, options.sides[0]
    if kind not in (POISSON, BERNOULLI, NORMAL) or sample.steps > 1 or len(options.sides) > 1:
        raise InputError(
            "bayes maps one time and one direction, under the poisson, bernoulli or (log)normal model"
        )
    if sample.sites > MOST_SITES:
        raise InputError(f"bayes takes at most {MOST_SITES:,} sites, not {sample.sites:,}")
    y, w = sample.y.astype(float), sample.w.astype(float)
    if kind == NORMAL:
        if not y.any():
            raise InputError("the values are all the same")
        return Data(kind, y / np.maximum(w, 1), w, 0.0, side)
    rest = w.sum() if kind == POISSON else w.sum() - y.sum() + 0.5
    return Data(kind, y, w, log((y.sum() + 0.5) / rest), side)


def _start(sites: int, rng: np.random.Generator) -> _Chain:
    """Chains start well apart, so that their agreeing means something."""
    shared = rng.normal(PRIOR_MEAN, (1.5, 0.3, 0.1, 0.1))
    return _Chain(np.repeat(shared[:2, None], sites, axis=1), shared, rng, FIRST_ROUND)


def _advance(model: tuple[Data, Graph], chain: _Chain) -> tuple[_Chain, Floats, Floats]:
    return chain, *run_chain(*model, chain.fields, chain.shared, chain.sweeps, chain.rng)


def _summary(maps: Floats, traces: Floats) -> Posterior:
    # The spread stands still in the models that have none.
    moving = [draws for draws in np.moveaxis(traces, 2, 0) if np.ptp(draws, axis=1).any()]
    diagnostics = {
        "r_hat": max(map(r_hat, moving)),
        "effective_draws": min(map(effective_draws, moving)),
        "error": float(maps.std(axis=0, ddof=1).max() / np.sqrt(CHAINS)),
    }
    return Posterior(np.minimum(maps.mean(axis=0), 1), diagnostics)


def _hotspots(
    probability: Floats, sample: Sample, graph: Graph, layout: Layout, options: Options
) -> list[Cluster]:
    """The connected sets of sites that are more likely raised than not, strongest first."""
    tree, untested = (
        uls_tree(graph, np.where(sample.w > 0, probability, 0), 0.5),
        Trial(np.zeros((1, 1)), False),
    )
    clusters = []
    for root in np.flatnonzero(tree.parent == np.arange(len(tree.parent))):
        sites = np.sort(members(tree, int(root))).astype(np.int64)
        cluster = describe(Zone(sites, options.sides[0], 0.0), sample, layout, untested, options)
        clusters.append(replace(cluster, probability=float(probability[sites].mean())))
    return sorted(clusters, key=lambda cluster: -cluster.llr)[: options.max_clusters]
