"""Mutual information between two streams."""

from math import exp, log, sqrt

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.special import ndtri

Floats = NDArray[np.float64]

LEAST_PAIRS = 16
OWN_WEIGHT = 0.4
"""Counting a point in its own density overstates the information, and leaving it out understates it."""


def mutual_information(x: Floats, y: Floats) -> Floats:
    """Nats shared by each row of `x` and the same row of `y`. NaN where too few pairs are known.

    A Gaussian kernel estimate on normal scores, so units and skew do not matter. The kernel has the
    data's own correlation (Moon, Rajagopalan and Lall), so smoothing does not wash the dependence out.
    """
    return _estimate(np.ascontiguousarray(x, float), np.ascontiguousarray(y, float), _QUANTILES)


def normalised(information: Floats) -> Floats:
    """From 0 (independent) to 1 (one fixes the other). For Gaussians it is the squared correlation."""
    return np.asarray(-np.expm1(-2 * information))


_QUANTILES = ndtri((np.arange(4096) + 0.5) / 4096)


@njit(cache=True, nogil=True)
def _normal_scores(values: Floats, quantiles: Floats) -> Floats:
    n = len(values)
    scores = np.empty(n)
    for i in range(n):
        rank = 0
        for j in range(n):
            rank += (values[j] < values[i]) + (values[j] <= values[i])
        scores[i] = quantiles[rank * len(quantiles) // (2 * n)]
    return scores


@njit(cache=True, nogil=True)
def _estimate(xs: Floats, ys: Floats, quantiles: Floats) -> Floats:
    result = np.full(len(xs), np.nan)
    x, y = np.empty(xs.shape[1]), np.empty(xs.shape[1])
    for row in range(len(xs)):
        n = 0
        for i in range(xs.shape[1]):
            x[n], y[n] = xs[row, i], ys[row, i]
            n += np.isfinite(x[n] + y[n])
        if n < LEAST_PAIRS:
            continue
        u, v = _normal_scores(x[:n], quantiles), _normal_scores(y[:n], quantiles)
        su = sv = uu = vv = uv = 0.0
        for i in range(n):
            su, sv, uu, vv, uv = su + u[i], sv + v[i], uu + u[i] ** 2, vv + v[i] ** 2, uv + u[i] * v[i]
        uu, vv, uv = (uu - su**2 / n) / n, (vv - sv**2 / n) / n, (uv - su * sv / n) / n
        result[row] = 0.0
        if min(uu, vv) < 1e-9:
            continue
        r = max(-0.999, min(uv / sqrt(uu * vv), 0.999))
        sharpness = 0.5 * n ** (1 / 3)
        of_x, of_y, of_both = np.full(n, OWN_WEIGHT), np.full(n, OWN_WEIGHT), np.full(n, OWN_WEIGHT)
        x_scale, y_scale, total = sqrt(sharpness / uu), sqrt(sharpness / vv), 0.0
        for i in range(n):
            for j in range(i + 1, n):
                du, dv = (u[i] - u[j]) * x_scale, (v[i] - v[j]) * y_scale
                along, across = exp(-du * du), exp(-dv * dv)
                both = along * exp(-((dv - r * du) ** 2) / (1 - r * r))
                of_x[i], of_y[i], of_both[i] = of_x[i] + along, of_y[i] + across, of_both[i] + both
                of_x[j], of_y[j], of_both[j] = of_x[j] + along, of_y[j] + across, of_both[j] + both
            total += log(of_both[i] * (n - 1 + OWN_WEIGHT) / (of_x[i] * of_y[i]))
        result[row] = max(total / n - 0.5 * log(1 - r * r), 0.0)
    return result
