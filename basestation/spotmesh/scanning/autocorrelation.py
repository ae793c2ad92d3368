"""Nulls in which neighbours resemble one another: a SAR or CAR field, fitted to the data and then simulated.

With A the adjacency matrix and D its degrees, the field's precision is (I - rho A/D)'(I - rho A/D) / sd^2 for
SAR and (D - rho A) / sd^2 for CAR. Values are the field itself; counts have it as their log relative risk.
The fit is by restricted likelihood, which allows for the estimated mean, in Laplace's form for counts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize, minimize_scalar
from scipy.sparse.linalg import splu

from spotmesh.errors import InputError
from spotmesh.scanning.compiled import Floats
from spotmesh.scanning.graph import Graph
from spotmesh.scanning.sample import Sample

MOST_SITES = 50_000
_HIGHEST_RHO = 0.999


class _Field:
    """The precision at unit sd is `root(rho).T @ root(rho)`."""

    def __init__(self, graph: Graph, kind: str) -> None:
        sites = len(graph.start) - 1
        own, other = np.repeat(np.arange(sites), np.diff(graph.start)), graph.neighbours.astype(np.int64)
        degree = np.maximum(np.bincount(own, minlength=sites), 1).astype(np.float64)
        self.kind, self.identity = kind, sparse.eye_array(sites, format="csr")
        self.average = sparse.csr_array((1 / degree[own], (own, other)), (sites, sites))
        self.differences = self.identity[own[own < other]] - self.identity[other[own < other]]
        self.alone = sparse.diags_array(np.sqrt(degree))

    def root(self, rho: float) -> Any:
        if self.kind == "sar":
            return self.identity - rho * self.average
        return sparse.vstack([np.sqrt(1 - rho) * self.alone, np.sqrt(rho) * self.differences], format="csr")

    def precision(self, rho: float) -> Any:
        root = self.root(rho)
        return (root.T @ root).tocsc()


def _factor(matrix: Any) -> Any:
    return splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _log_determinant(factor: Any) -> float:
    return float(np.log(np.abs(factor.U.diagonal())).sum())


@dataclass(frozen=True, eq=False)
class FieldNull:
    field: _Field
    rho: float
    sd: float
    weights: Floats
    total: int | None
    """Of the cases. None for values."""
    seed: int

    def draw(self, first: int, count: int) -> Floats:
        root, factor = self.field.root(self.rho), _factor(self.field.precision(self.rho))
        draws = np.empty((count, len(self.weights)))
        for row in range(count):
            rng = np.random.default_rng([self.seed, first + row])
            field = factor.solve(root.T @ rng.standard_normal(root.shape[0]))
            if self.total is None:
                draws[row] = (field - field.mean()) / field.std()
            else:
                shares = self.weights * np.exp(self.sd * (field - field.max()))
                draws[row] = rng.multinomial(self.total, shares / shares.sum())
        return draws


def fitted_null(sample: Sample, graph: Graph, kind: str, seed: int) -> FieldNull:
    if sample.model not in ("poisson", "normal", "lognormal") or sample.steps > 1:
        raise InputError(
            f"the {kind} null is for purely spatial scans with the poisson, normal or lognormal model"
        )
    if sample.values is not None and (sample.w != 1).any():
        raise InputError(f"the {kind} null needs exactly one value at each site")
    if not 3 <= sample.sites <= MOST_SITES or not sample.y.any():
        raise InputError(f"the {kind} null needs from 3 to {MOST_SITES:,} sites, with data that vary")
    field = _Field(graph, kind)
    if sample.values is not None:
        fit = minimize_scalar(
            lambda rho: _misfit_of_values(field.precision(rho), sample.y),
            bounds=(0, _HIGHEST_RHO),
            options={"xatol": 1e-3},
        )
        return FieldNull(field, float(fit.x), 1.0, sample.w, None, seed)
    rho, sd = _fit_counts(field, sample.y, sample.expected)
    return FieldNull(field, rho, sd, sample.w, int(sample.y.sum()), seed)


def _misfit_of_values(precision: Any, values: Floats) -> float:
    """Minus twice the restricted log likelihood, at the best mean and sd."""
    pull = precision @ np.ones(len(values))
    residual = values - pull @ values / pull.sum()
    squares = residual @ (precision @ residual)
    return float(
        (len(values) - 1) * np.log(squares) - _log_determinant(_factor(precision)) + np.log(pull.sum())
    )


def _fit_counts(field: _Field, cases: Floats, expected: Floats) -> tuple[float, float]:
    risks = np.zeros(len(cases))

    def parameters(point: Floats) -> tuple[float, float]:
        return 1 - float(np.exp(point[0])), float(np.exp(point[1]))

    def misfit(point: Floats) -> float:
        rho, sd = parameters(point)
        return _misfit_of_counts(field.precision(rho) / sd**2, cases, expected, risks)

    bounds = [(np.log(1 - _HIGHEST_RHO), 0), (-9, 2)]
    options = {"initial_simplex": [[-0.7, -1.5], [-2, -1.5], [-0.7, -2.5]], "xatol": 0.05, "fatol": 0.02}
    return parameters(minimize(misfit, [-0.7, -1.5], method="Nelder-Mead", bounds=bounds, options=options).x)


def _misfit_of_counts(precision: Any, cases: Floats, expected: Floats, risks: Floats) -> float:
    """The same by Laplace's method. Newton's steps start from the log `risks`, and leave the mode there."""
    # With the mean integrated out, the prior's precision is `precision - pull pull' / pull.sum()`.
    pull = precision @ np.ones(len(cases))
    for _ in range(100):
        means = expected * np.exp(risks)
        force = precision @ risks - pull * (pull @ risks) / pull.sum()
        factor = _factor((precision + sparse.diags_array(means)).tocsc())
        move, along = factor.solve(cases - means - force), factor.solve(pull)
        slack = means @ along
        move += along * (pull @ move) / slack
        if np.abs(move).max() < 1e-4:
            break
        risks += move / max(1.0, np.abs(move).max())
    volume = _log_determinant(factor) + np.log(slack) - _log_determinant(_factor(precision))
    return float(2 * (means.sum() - cases @ risks) + risks @ force + volume)
