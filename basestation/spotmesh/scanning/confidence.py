"""The confidence set for a hotspot, and each site's membership rating (Patil and Taillie 2004).

A zone is kept unless a likelihood ratio test rejects it as the true cluster. The test shuffles the data
inside the zone and outside it separately. That leaves the zone's own likelihood as it is and needs no
estimate of the rates, so the zone is rejected when the best zone seldom scores as high as in the data.
"""

import numpy as np

from spotmesh.parallel import Workers
from spotmesh.scanning.compiled import Integers
from spotmesh.scanning.monte_carlo import Trial
from spotmesh.scanning.nulls import Sum, plain_null
from spotmesh.scanning.options import Options
from spotmesh.scanning.result import ConfidenceSet
from spotmesh.scanning.tree import members
from spotmesh.scanning.uls import UlsFamily
from spotmesh.scanning.zone_tree import zone_tree

MOST_CELLS = 10_000
"""Each zone takes scans of its own, so the time grows with the square of the cells."""
_ROUND = 32
"""Zones are tested best first, so many at a time, until a round keeps none."""


def confidence_set(family: UlsFamily, level: float, options: Options) -> ConfidenceSet:
    tree, gains = zone_tree(family.sample, family.scored), family.scored.gains
    nodes = np.flatnonzero(family.scored.tree.is_zone)
    ranked = np.argsort(-gains[nodes], kind="stable")[: np.count_nonzero(gains)]
    workers, kept = Workers(options.threads, options.scheduler), list(ranked[:1])
    for first in range(1, len(ranked), _ROUND):
        zones = ranked[first : first + _ROUND]
        survives = workers.map(_survives, (family, 1 - level, options.seed), nodes[zones].tolist())
        kept += zones[survives].tolist()
        if options.progress:
            options.progress(first + len(zones), len(ranked))
        if not any(survives):
            break
    outlines = [tree.sites(zone) for zone in kept]
    held = np.bincount(np.concatenate([np.empty(0, np.int64), *outlines]), minlength=family.sample.sites)
    return ConfidenceSet(level, outlines, _loci(tree.parent, kept), held / max(1, len(kept)))


def _survives(shared: tuple[UlsFamily, float, int], node: int) -> bool:
    family, alpha, seed = shared
    inside = np.zeros(len(family.sample.y), bool)
    inside[members(family.scored.tree, node)] = True
    seeds = np.random.default_rng([seed, node]).integers(2**62, size=2).tolist()
    null = Sum(plain_null(family.sample, seeds[0], inside), plain_null(family.sample, seeds[1], ~inside))
    # With 10 / alpha - 1 replicates, p is above alpha exactly when ten of them are as high as the data.
    best, replicates, as_high = family.observed(), round(10 / alpha) - 1, 0
    for first in range(0, replicates, 25):
        trial = Trial(
            np.append(best, family.maxima(null, first, min(25, replicates - first)))[:, None], False
        )
        as_high += trial.at_least(trial.best)
        if as_high >= 10:
            return True
    return False


def _loci(parent: Integers, kept: list[int]) -> Integers:
    """Number the parts of the tree that the kept zones form, the best zone's part first."""
    top: dict[int, int] = {}
    for zone in sorted(kept, reverse=True):
        top[zone] = top.get(int(parent[zone]), zone)
    numbers = {part: number for number, part in enumerate(dict.fromkeys(top[zone] for zone in kept))}
    return np.array([numbers[top[zone]] for zone in kept], np.int64)
