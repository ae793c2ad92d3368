"""The definitions, written as plainly as possible."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import xlogy
from scipy.stats import gamma


def components(sites, edges):
    left, found = set(sites), []
    while left:
        part, fringe = set(), {left.pop()}
        while fringe:
            part |= fringe
            fringe = {b for pair in edges for a, b in (pair, pair[::-1]) if a in fringe and b in left}
            left -= fringe
        found.append(frozenset(part))
    return found


def upper_level_sets(surface, edges):
    levels = set(surface[~np.isnan(surface)])
    return {zone for level in levels for zone in components(np.flatnonzero(surface >= level).tolist(), edges)}


def llr(model, inside, y, w, side):
    """Twice-fitted log likelihoods, by the book. For values, `y` has one for each cell and `w` is ones."""
    held = np.isin(np.arange(len(y)), list(inside))
    parts = [(y[part].sum(), w[part].sum()) for part in (held, ~held, held | True)]
    (y_in, w_in), (y_out, w_out), _ = parts
    if model == "expectation":
        return xlogy(y_in, y_in / w_in) - y_in + w_in if side * (y_in - w_in) > 1e-9 else 0.0
    if not (w_in and w_out) or side * (y_in / w_in - y_out / w_out) <= 1e-9:
        return 0.0
    if model in ("poisson", "bernoulli"):
        fits = [xlogy(c, c / n) + (xlogy(n - c, 1 - c / n) if model == "bernoulli" else 0) for c, n in parts]
        return fits[0] + fits[1] - fits[2]
    if model == "gamma":
        means = np.where(held, y_in / w_in, y_out / w_out)
        return _gamma_fit(y, means) - _gamma_fit(y, y.mean())
    y = np.log(y) if model == "lognormal" else y
    if side * (y[held].mean() - y[~held].mean()) <= 1e-9:
        return 0.0
    return len(y) / 2 * np.log(y.var() / np.var(y - np.where(held, y[held].mean(), y[~held].mean())))


def _gamma_fit(values, means):
    def misfit(log_shape):
        shape = np.exp(log_shape)
        return -gamma.logpdf(values, shape, scale=means / shape).sum()

    return -minimize_scalar(misfit, bounds=(-8, 15), options={"xatol": 1e-9}).fun


def circles(xy):
    """For each centre, its windows from small to large. Sites at one position enter together."""
    places = sorted(set(map(tuple, xy)))
    for centre in places:
        nearest = sorted(
            places, key=lambda place: ((place[0] - centre[0]) ** 2 + (place[1] - centre[1]) ** 2, place)
        )
        yield [
            frozenset(site for site, point in enumerate(xy) if tuple(point) in nearest[: k + 1])
            for k in range(len(places))
        ]


def path_windows(sites, edges, lengths):
    distance = np.where(np.eye(sites), 0, np.inf)
    for (a, b), length in zip(edges, lengths, strict=True):
        distance[a, b] = distance[b, a] = min(distance[a, b], length)
    for via in range(sites):
        distance = np.minimum(distance, distance[:, [via]] + distance[[via]])
    for row in distance:
        nearest = np.argsort(row, kind="stable")[: np.isfinite(row).sum()].tolist()
        yield [frozenset(nearest[: k + 1]) for k in range(len(nearest))]


def best_apart(scored):
    """The scores of the best zone, the best that avoids it, and so on."""
    taken, scores = set(), []
    for score, zone in sorted(scored, key=lambda pair: -pair[0]):
        if score > 0 and not zone & taken:
            taken |= zone
            scores.append(score)
    return scores
