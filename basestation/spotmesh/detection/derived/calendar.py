"""How a network's total count varies with the weekday and the hour."""

import numpy as np

from spotmesh.detection.derived.arrays import Floats, Saved
from spotmesh.units import DAY, HOUR

MEMORY = 8 * 7 * DAY


class Calendar(Saved):
    """Factors for the hour, the weekday, and what they miss, such as a weekend in local time."""

    def __init__(self) -> None:
        self.counts, self.exposure = np.zeros((2, 7, 24))

    def factor(self, end: float, length: float) -> float:
        """The step's count relative to an average step's."""
        if length > DAY or not self.counts.any():
            return 1.0
        fit = np.full((7, 24), self.counts.sum() / self.exposure.sum())
        for axis in (0, 1, 0, 1, ()) if length < DAY else (1,):
            fit *= _shrunk(
                self.counts.sum(axis, keepdims=True), (fit * self.exposure).sum(axis, keepdims=True)
            )
        return float(fit[_slot(end, length)] / fit[self.exposure > 0].mean())

    def learn(self, end: float, length: float, count: float, exposure: float) -> None:
        keep = np.exp(-length / MEMORY)
        self.counts *= keep
        self.exposure *= keep
        self.counts[_slot(end, length)] += count
        self.exposure[_slot(end, length)] += exposure


def _slot(end: float, length: float) -> tuple[int, int]:
    return divmod(int((end - length / 2) // HOUR) % (7 * 24), 24)


def _shrunk(counts: Floats, expected: Floats) -> Floats:
    """Counts over expected, believed only as far as they spread more than chance would make them."""
    seen = expected > 0
    beyond_chance = ((counts[seen] - expected[seen]) ** 2 / expected[seen] - 1).sum() / expected.sum()
    prior = 1 / max(beyond_chance, 1e-9)
    return np.asarray((counts + prior) / (expected + prior))
