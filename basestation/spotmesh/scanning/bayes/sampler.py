"""A Markov chain for the hotspot model with conditional autoregressive (CAR) priors.

Site i is raised with log odds `fields[ODDS, i]`, and if so by `exp(fields[SIZE, i])` on the model's link
scale. Both fields are CAR around a mean of their own. The on/off switches are summed out of the likelihood,
so the chain never sticks in one pattern and each sweep gives a probability, not a 0 or 1.
"""

from math import exp, log1p, sqrt
from typing import NamedTuple

import numpy as np

from spotmesh.scanning.compiled import Floats, inline, kernel
from spotmesh.scanning.graph import Graph
from spotmesh.scanning.likelihood import NORMAL, POISSON

ODDS, SIZE, LEVEL, SPREAD = range(4)
"""The unknowns that all sites share: the two fields' means, the background level, and the log of the
normal model's standard deviation."""
PRIOR_MEAN = (-5.0, -0.6, 0.0, 0.0)
PRIOR_SD = (1.5, 0.25, 1.0, 0.5)
FIELD_SD = (6.0, 0.5)
"""Of a site given its only neighbour. The variance falls with the number of neighbours."""
COHESION = 0.98
"""A site's prior mean moves this share of the way to its neighbours' mean."""
NORMAL_SIZE = 3.0
"""Standard deviations in a normal model's effect of size one."""


class Data(NamedTuple):
    model: int
    seen: Floats
    """Each site's cases, or its mean value."""
    weight: Floats
    """Its population, or its number of values."""
    offset: float
    """The overall rate on the link scale."""
    side: float
    """1 for raised sites, -1 for lowered ones."""


@inline
def _softplus(x: float) -> float:
    return max(x, 0.0) + log1p(exp(-abs(x)))


@inline
def _fit(data: Data, site: int, shared: Floats, effect: float) -> float:
    """One site's log likelihood, less a constant."""
    seen, weight = data.seen[site], data.weight[site]
    if data.model == NORMAL:
        residual = (seen - shared[LEVEL]) * exp(-shared[SPREAD]) - NORMAL_SIZE * data.side * effect
        return float(-0.5 * weight * residual**2 - shared[SPREAD] * (weight > 0))
    link = data.offset + shared[LEVEL] + data.side * effect
    return float(seen * link - weight * (exp(min(link, 50.0)) if data.model == POISSON else _softplus(link)))


@kernel
def run_chain(
    data: Data, graph: Graph, fields: Floats, shared: Floats, sweeps: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Advance the fields and the shared unknowns in place.

    Returns each site's mean probability, and a row a sweep of the shared unknowns and the number raised.
    """
    starts, neighbours = graph
    n = len(data.seen)
    probability, trace = np.zeros(n), np.zeros((sweeps, 5))
    off, on, mixed = np.zeros(n), np.zeros(n), np.full(n, -np.inf)
    new_off, new_on, new_mixed, moved = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(4)
    for sweep in range(sweeps):
        # Move each shared unknown. A field goes along with its mean, which leaves its own prior unchanged.
        for which in range(SPREAD if data.model == NORMAL else LEVEL, -1, -1):
            shift = (
                rng.standard_normal() * PRIOR_SD[which] * exp(-rng.random() * (2.0 if which == ODDS else 5.5))
            )
            for k in range(4):
                moved[k] = shared[k] + shift * (k == which)
            gain = -shift * (shared[which] - PRIOR_MEAN[which] + shift / 2) / PRIOR_SD[which] ** 2
            for i in range(n):
                new_off[i], new_on[i] = off[i], on[i]
                if which >= LEVEL:
                    new_off[i] = _fit(data, i, moved, 0.0)
                if which != ODDS:
                    effect = exp(fields[SIZE, i] + shift * (which == SIZE))
                    new_on[i] = _fit(data, i, moved, effect)
                odds = fields[ODDS, i] + shift * (which == ODDS)
                new_mixed[i] = new_off[i] + _softplus(odds + new_on[i] - new_off[i]) - _softplus(odds)
                gain += new_mixed[i] - mixed[i]
            if gain > -rng.standard_exponential():
                shared[which] += shift
                off, on, mixed, new_off, new_on, new_mixed = new_off, new_on, new_mixed, off, on, mixed
                if which < LEVEL:
                    for i in range(n):
                        fields[which, i] += shift

        # Move each site by a step that keeps its conditional prior, so that only the likelihood judges it.
        for which in range(2):
            stride = 1.0 if which == ODDS else exp(-3.0 * rng.random() ** 2)
            precision, pull = PRIOR_SD[which] ** -2, PRIOR_MEAN[which] / PRIOR_SD[which] ** 2
            for i in range(n):
                degree, around = float(starts[i + 1] - starts[i]), 0.0
                for edge in range(starts[i], starts[i + 1]):
                    around += fields[which, neighbours[edge]] - shared[which]
                centre = shared[which] + COHESION * around / max(degree, 1)
                value = centre + sqrt(1 - stride**2) * (fields[which, i] - centre)
                value += stride * FIELD_SD[which] / sqrt(max(degree, 1)) * rng.standard_normal()
                odds = value if which == ODDS else fields[ODDS, i]
                raised = on[i] if which == ODDS else _fit(data, i, shared, exp(value))
                fit = off[i] + _softplus(odds + raised - off[i]) - _softplus(odds)
                if fit - mixed[i] > -rng.standard_exponential():
                    fields[which, i], on[i], mixed[i] = value, raised, fit
                share = (max(degree, 1) - COHESION * degree) / FIELD_SD[which] ** 2
                precision, pull = precision + share, pull + share * fields[which, i]
            shared[which] = pull / precision + rng.standard_normal() / sqrt(precision)

        for i in range(n):
            chance = 1 / (1 + exp(min(off[i] - on[i] - fields[ODDS, i], 700.0)))
            probability[i] += chance / sweeps
            trace[sweep, 4] += chance
        for k in range(4):
            trace[sweep, k] = shared[k]
    return probability, trace
