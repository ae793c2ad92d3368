"""Each model's likelihood ratio for a zone whose observations sum to `y` over a weight `w`.

The weight is a population, an expected count or a number of values. Under the null, y is near `mean * w`.
"""

from math import inf, log1p
from typing import NamedTuple

from spotmesh.scanning.compiled import inline, kernel

POISSON, BERNOULLI, NORMAL, GAMMA, EXPECTATION = range(5)


class Likelihood(NamedTuple):
    kind: int
    mean: float
    """Of y per unit of weight, over all sites."""
    weight: float
    """Of all sites."""
    fewest: float = -inf
    """Cases in a high zone, or values in any zone."""


@inline
def _count_term(expected: float, excess: float) -> float:
    """c ln(c/e) - (c - e), in a form that keeps its digits when c is near e."""
    if excess <= -expected or expected <= 0:
        return expected
    return (expected + excess) * log1p(excess / expected) - excess


@inline
def _gamma_term(weight: float, excess: float) -> float:
    return excess - weight * log1p(max(excess / weight, -1 + 1e-16))


@kernel
def gain(model: Likelihood, y: float, w: float) -> float:
    """The log likelihood ratio, at unit variance (normal) or unit shape (gamma)."""
    kind, mean, weight, _ = model
    excess, rest = y - mean * w, weight - w
    if kind == EXPECTATION:
        return _count_term(mean * w, excess)
    if w <= 0 or rest <= 1e-12 * weight:
        return 0.0
    if kind == NORMAL:
        return excess * excess * weight / (2 * w * rest)
    if kind == GAMMA:
        return _gamma_term(w, excess / mean) + _gamma_term(rest, -excess / mean)
    cases = _count_term(mean * w, excess) + _count_term(mean * rest, -excess)
    if kind == POISSON:
        return cases
    return cases + _count_term((1 - mean) * w, -excess) + _count_term((1 - mean) * rest, excess)


@inline
def curvature(model: Likelihood, excess: float, w: float) -> float:
    """An h with gain <= h * excess**2, found without a logarithm. It never falls as |excess| grows.

    A count that rises from m by d adds at most d^2 / 2m; one that falls adds at most d^2 / (2m - d).
    """
    kind, mean, weight, _ = model
    rest = max(weight - w, 0.0)
    if kind == NORMAL:
        return weight / (2 * w * rest)
    size = abs(excess)
    rising, falling = (w, rest) if excess >= 0 else (rest, w)
    up, down = mean * rising, mean * falling
    if kind == GAMMA:
        return (1 / up + 1 / max(down - size, 0.0)) / (2 * mean)
    if kind == EXPECTATION:
        return 1 / (2 * up) if excess >= 0 else 1 / (2 * down - min(size, down))
    down = 2 * down - min(size, down)
    cases = (2 * up + down) / (2 * up * down)
    if kind == POISSON:
        return cases
    up, down = (1 - mean) * falling, (1 - mean) * rising
    return cases + 1 / (2 * up) + 1 / (2 * down - min(size, down))


@inline
def score(model: Likelihood, side: float, y: float, w: float, best: float) -> float:
    """The gain of a zone that is high (side 1) or low (side -1). It may be 0 if it cannot beat `best`."""
    excess = y - model.mean * w
    if excess * excess * curvature(model, excess, w) <= best:
        return 0.0
    # Rounding must not make a cluster of a zone that is exactly as expected.
    if side * excess <= 1e-11 * (w * model.mean if model.kind != NORMAL else w):
        return 0.0
    too_few = w < model.fewest if model.kind in (NORMAL, GAMMA) else side > 0 and y < model.fewest
    return 0.0 if too_few else gain(model, y, w)
