"""Fitted covariates: what each entry is expected to be, given its covariates alone."""

import numpy as np
from numpy.typing import ArrayLike

from spotmesh.errors import InputError
from spotmesh.scanning.checks import numbers
from spotmesh.scanning.compiled import Floats

MOST_COVARIATES = 200


def design_matrix(covariates: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """An intercept and the standardised covariates, a row for each entry of an array of this shape."""
    columns = numbers("covariates", covariates)
    if columns.shape != shape and columns.shape[:-1] != shape:
        raise InputError(f"covariates has the shape {columns.shape}, but needs {shape} or one more axis")
    columns = columns.reshape(int(np.prod(shape)), -1)
    if columns.shape[1] > min(MOST_COVARIATES, len(columns) - 2):
        raise InputError(f"{columns.shape[1]} covariates are too many for {len(columns)} rows")
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    return np.column_stack([np.ones(len(columns)), (columns - columns.mean(axis=0)) / columns.std(axis=0)])


def fit_linear(design: Floats, values: Floats, weights: Floats | float = 1.0) -> Floats:
    """Weighted least squares. Columns that repeat one another do no harm."""
    weighted = design.T * weights
    fitted: Floats = design @ np.linalg.lstsq(weighted @ design, weighted @ values, rcond=1e-13)[0]
    return fitted


def fit_log_linear(design: Floats, observed: Floats, offset: Floats, power: int) -> Floats:
    """The means from a Poisson (variance power 1) or gamma (2) regression with a log link."""
    used = offset > 0
    design, observed = design[used], observed[used]
    mean = offset[used] * observed.sum() / offset.sum()
    for _ in range(200):
        move = fit_linear(design, observed / mean - 1, mean ** (2 - power))
        # Bounded steps converge from any start. A group with no cases sinks towards zero, as it should.
        previous, mean = mean, np.maximum(mean * np.exp(move / max(1.0, np.abs(move).max())), 1e-100)
        if np.abs(mean - previous).sum() <= 1e-11 * mean.sum():
            fitted = np.zeros(len(offset))
            fitted[used] = mean
            return fitted
    raise InputError(
        "the fit of the covariates does not settle: one of them may separate the cases from the rest"
    )
