"""Small made-up data sets."""

import numpy as np

from spotmesh.scanning.graph import grid_edges


def grid(side):
    return {"edges": grid_edges(side, side), "xy": np.indices((side, side)).reshape(2, -1).T.astype(float)}


def block(side, rows, columns):
    inside = np.zeros((side, side), bool)
    inside[rows, columns] = True
    return inside.ravel()


def data_for(model, rng, risk):
    """Arguments for a scan of data whose level is `risk` times the usual."""
    people = rng.integers(50, 150, np.shape(risk))
    return {"model": model} | {
        "poisson": {"cases": rng.poisson(people * risk / 10), "population": people},
        "bernoulli": {"cases": rng.binomial(people, np.minimum(risk / 10, 1)), "population": people},
        "expectation": {"cases": rng.poisson(people * risk / 10), "expected": people / 10},
        "permutation": {"cases": rng.poisson(10 * risk)},
        "normal": {"values": rng.normal(10 * risk, 3)},
        "lognormal": {"values": risk * rng.lognormal(0, 0.3, np.shape(risk))},
        "gamma": {"values": risk * rng.gamma(10, size=np.shape(risk))},
    }[model]


def f_measure(found, inside):
    return 2 * inside[found].sum() / (len(found) + inside.sum())


def autocorrelated(rng, side, rho, kind="sar"):
    edges, noise = grid_edges(side, side), rng.normal(size=side * side)
    adjacent = np.zeros((side * side, side * side))
    adjacent[tuple(np.r_[edges, edges[:, ::-1]].T)] = 1
    degree = adjacent.sum(axis=1)
    if kind == "sar":
        return np.linalg.solve(np.eye(side * side) - rho * adjacent / degree[:, None], noise)
    return np.linalg.solve(np.linalg.cholesky(np.diag(degree) - rho * adjacent).T, 2 * noise)
