"""What counts to expect, and how surprising the ones seen are.

A site's expected count is its own rate, times its exposure, times the network's factors for the weekday and
the hour. Around that, counts are negative binomial with one overdispersion for the network.
"""

import numpy as np
from scipy.special import betainc, betaincc, ndtri

from spotmesh.detection.derived.arrays import Floats, Saved, grown
from spotmesh.detection.derived.calendar import Calendar
from spotmesh.units import DAY

WARM_STEPS = 7
CLIP = 4.0
"""Standard deviations. A count teaches no more than this, in case it is the start of an event."""


class CountModel(Saved):
    """Rates are remembered for `patience` times two weeks, or times 56 steps if that is longer."""

    def __init__(self, patience: float = 1.0) -> None:
        self.patience, self.calendar = patience, Calendar()
        self.counts, self.exposure, self.steps = np.zeros((3, 0))
        self.excess = np.zeros(2)
        """The weighted sums whose ratio is the overdispersion."""

    def afresh(self, end: float, length: float, counts: Floats, exposure: Floats) -> "CountModel":
        """A model that has seen only these steps, a column each, the last of them just before `end`'s."""
        model, free = CountModel(self.patience), np.zeros(len(counts), bool)
        for back in range(counts.shape[1], 0, -1):
            model(
                end - back * length, length, counts[:, -back], np.nan_to_num(exposure[:, -back], nan=1), free
            )
        return model

    def forget(self, sites: np.ndarray | None) -> None:
        """Learn afresh the rates of those of these sites that have had a score."""
        if sites is not None and sites.any():
            gone = np.intersect1d(np.flatnonzero(sites), np.flatnonzero(self.steps > WARM_STEPS))
            self.counts[gone] = self.exposure[gone] = self.steps[gone] = 0

    @property
    def total(self) -> float:
        """The network's count in an average step."""
        return float((self.counts / (self.exposure + 1)).sum())

    @property
    def overdispersion(self) -> float:
        """The `a` in variance = mean + a * mean**2."""
        return max(float(self.excess[0] / (self.excess[1] + 1e-9)), 1e-6)

    def __call__(
        self, end: float, length: float, counts: Floats, exposure: Floats, held: np.ndarray
    ) -> tuple[Floats, Floats]:
        """Take in a step. Returns the expected counts, and scores that are near N(0, 1) in ordinary times."""
        self.counts, self.exposure, self.steps = (
            grown(part, len(counts)) for part in (self.counts, self.exposure, self.steps)
        )
        factor = self.calendar.factor(end, length)
        rate, shape = self._rates()
        expected = rate * exposure * factor
        # The doubt about a site's rate spreads its counts just as overdispersion does.
        spread = self.overdispersion + 1 / shape
        warm, calm = self.steps >= WARM_STEPS, np.isfinite(counts) & ~held
        scores = np.where(warm, normal_scores(counts, expected, spread), np.nan)

        most = np.maximum(expected + CLIP * np.sqrt(expected + spread * expected**2), 3)
        taught = np.where(warm, np.minimum(counts, most), counts)
        keep = 1 - 1 / (self.patience * np.clip(14 * DAY / length, 56, 2000))
        self._learn_spread(taught[calm & warm], expected[calm & warm], shape[calm & warm], keep)
        if calm.any():
            # Sites that are missing or in alarm stand in at their expected count, so the total stays whole.
            total, reach = (
                np.where(calm, taught, expected)[self.steps + calm > 0],
                exposure[self.steps + calm > 0],
            )
            self.calendar.learn(end, length, total.sum(), reach.sum())
        self.counts[calm] = keep * self.counts[calm] + taught[calm]
        self.exposure[calm] = keep * self.exposure[calm] + exposure[calm] * factor
        self.steps += calm
        return expected, scores

    def _rates(self) -> tuple[Floats, Floats]:
        """Each site's gamma posterior, as mean and shape. Its prior is the mean of all, worth one count."""
        overall = (self.counts.sum() + 0.5) / (self.exposure.sum() + 1)
        return (self.counts + 1) / (self.exposure + 1 / overall), self.counts + 1

    def _learn_spread(self, counts: Floats, expected: Floats, shape: Floats, keep: float) -> None:
        weight = (1 + (self.overdispersion + 1 / shape) * expected) ** -2
        beyond_poisson = (counts - expected) ** 2 - counts - expected**2 / shape
        self.excess = keep * self.excess + [weight @ beyond_poisson, weight @ expected**2]


def normal_scores(counts: Floats, expected: Floats, spread: Floats) -> Floats:
    """The normal deviate of each count's mid-p value under the negative binomial."""
    size, chance = 1 / spread, spread * expected / (1 + spread * expected)
    any_seen = counts > 0
    above = betainc(counts + 1, size, chance) + np.where(any_seen, betainc(counts, size, chance), 1)
    # Each tail is taken from its own side, where it keeps its digits.
    scores = -ndtri(np.maximum(above / 2, 1e-300))
    low = np.flatnonzero(scores < -5)
    below = betaincc(counts[low] + 1, size[low], chance[low])
    below += np.where(any_seen[low], betaincc(counts[low], size[low], chance[low]), 0)
    scores[low] = ndtri(np.maximum(below / 2, 1e-300))
    return np.where(np.isnan(counts), np.nan, scores)
