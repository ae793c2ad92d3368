"""Control charts. Each takes a step's normal scores and gives its own on the same scale."""

from math import log, sqrt

import numpy as np
from scipy.special import ndtri_exp

from spotmesh.detection.derived.arrays import Floats, Saved, grown

SMOOTHING = 0.1
ALLOWANCE = 0.5
"""The CUSUM is tuned to a shift of twice this many standard deviations."""
HIGHEST_SUM = 25.0
"""Far past any threshold. Without a ceiling an alarm would outlast its event many times over."""


class Ewma(Saved):
    """The exponentially weighted moving average."""

    def __init__(self) -> None:
        self.average = np.zeros(0)

    def __call__(self, scores: Floats) -> Floats:
        self.average = grown(self.average, len(scores))
        updated = self.average + SMOOTHING * (scores - self.average)
        self.average = np.where(np.isnan(scores), self.average, updated)
        return updated / sqrt(SMOOTHING / (2 - SMOOTHING))


class Cusum(Saved):
    """Page's cumulative sums, one for rises and one for falls."""

    def __init__(self) -> None:
        self.sums = np.zeros((0, 2))

    def __call__(self, scores: Floats) -> Floats:
        self.sums = grown(self.sums, len(scores))
        updated = np.clip(self.sums + np.outer(scores, [1, -1]) - ALLOWANCE, 0, HIGHEST_SUM)
        self.sums = np.where(np.isnan(updated), self.sums, updated)
        # In ordinary times a sum is above h with chance exp(-2k (h + 0.583)): Siegmund's approximation.
        chance = np.minimum(-2 * ALLOWANCE * (updated.max(axis=1) + 0.583), log(0.5))
        return np.asarray(-ndtri_exp(chance) * np.sign(updated[:, 0] - updated[:, 1]))
