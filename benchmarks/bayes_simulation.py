"""Draws from the Bayesian map's prior, by dense linear algebra that shares no code with its sampler."""

import numpy as np
from scipy.special import expit

from spotmesh.scanning.bayes.sampler import COHESION, FIELD_SD, PRIOR_MEAN, PRIOR_SD


def draw_prior(edges, sites, count, rng):
    """A row a draw of: the shared unknowns, each site's chance of being raised, and its effect if it is."""
    joined = np.zeros((sites, sites))
    joined[*edges.T] = joined[*edges.T[::-1]] = 1
    covariance = np.linalg.inv(np.diag(np.maximum(joined.sum(axis=1), 1)) - COHESION * joined)
    shared = rng.normal(PRIOR_MEAN, PRIOR_SD, (count, 4))
    odds, size = (
        shared[:, [field]] + sd * rng.multivariate_normal(np.zeros(sites), covariance, count)
        for field, sd in enumerate(FIELD_SD)
    )
    return shared, expit(odds), np.exp(size)
