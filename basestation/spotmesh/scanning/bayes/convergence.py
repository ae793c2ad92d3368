"""Whether Markov chains have settled (Gelman and others, Bayesian Data Analysis, third edition)."""

import numpy as np
from numpy.typing import NDArray


def _halves(draws: NDArray[np.float64]) -> tuple[NDArray[np.float64], float, float]:
    """Each chain as two, so that drift shows as disagreement; and the within and overall variances."""
    length = draws.shape[1] // 2
    halves = draws[:, : 2 * length].reshape(-1, length)
    within = halves.var(axis=1, ddof=1).mean()
    return halves, within, within * (length - 1) / length + halves.mean(axis=1).var(ddof=1)


def r_hat(draws: NDArray[np.float64]) -> float:
    """Split R-hat of a row of draws per chain. It falls to 1 as the chains come to agree."""
    _, within, overall = _halves(draws)
    return float(np.sqrt(overall / within)) if within > 0 else 1.0


def effective_draws(draws: NDArray[np.float64]) -> float:
    """How many independent draws the chains are worth, by Geyer's initial positive sequence."""
    halves, within, overall = _halves(draws)
    if within == 0:
        return float(halves.size)
    length = halves.shape[1]
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2).mean(axis=0)[: length - length % 2] / length
    pairs = (1 - (within - covariance) / overall).reshape(-1, 2).sum(axis=1)
    return float(halves.size / max(2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1, 1.0))
