"""The Monte Carlo test, for any families of zones under any null."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import expm1, pi, sqrt

import numpy as np

from spotmesh.parallel import Workers
from spotmesh.scanning.compiled import Floats
from spotmesh.scanning.nulls import Null
from spotmesh.scanning.options import Options
from spotmesh.scanning.zones import Family

ENOUGH_TO_STOP = 50
"""Replicates at least as high as the data, after which early stopping draws no more."""
_FIRST_ROUND = 128
_FEWEST_TO_STANDARDISE = 39
_BEST_THREE = (3.0, 1.0, 1.0)
"""The weights of standardised families, best first: one that the others bear out is worth more."""
_MOST_TASKS = 100
_TIE = 5e-6
"""Statistics this close are equal: circles sum their replicates in single precision."""


@dataclass(frozen=True, eq=False)
class Trial:
    """The best score of each family (a column) in the data (row 0) and in each replicate (the other rows)."""

    gains: Floats
    standardised: bool
    tested: int | None = None
    """How many of the replicates the test uses, where more were drawn to standardise by."""

    @cached_property
    def _usual(self) -> tuple[Floats, Floats]:
        """Each family's centre and spread. The data count as one more replicate, so the test stays exact."""
        if not self.standardised:
            return np.zeros(self.gains.shape[1]), np.ones(self.gains.shape[1])
        # Capped, or a strong cluster in the data would widen its own family's spread.
        low, high = np.quantile(self.gains, [0.1, 0.9], axis=0)
        capped = np.minimum(self.gains, high + 2 * (high - low))
        return capped.mean(axis=0), np.maximum(capped.std(axis=0), 1.0)

    def scale(self, family: int, gain: float) -> float:
        centre, spread = self._usual
        return float((gain - centre[family]) / spread[family])

    @cached_property
    def _maxima(self) -> Floats:
        centre, spread = self._usual
        return self.combine((self.gains - centre) / spread)

    def combine(self, scores: Floats) -> Floats:
        """One statistic from the families' scaled scores, which lie along the last axis."""
        weights = np.array(_BEST_THREE if self.standardised else [1.0])[: scores.shape[-1]]
        combined: Floats = -np.sort(-scores)[..., : len(weights)] @ (weights / weights.sum())
        return combined

    @property
    def best(self) -> float:
        return float(self._maxima[0])

    @property
    def replicates(self) -> Floats:
        return self._maxima[1:][: self.tested]

    def at_least(self, statistic: float) -> int:
        return int(np.count_nonzero(self.replicates >= statistic - _TIE * max(1.0, abs(statistic))))

    def p_value(self, statistic: float) -> float | None:
        return (1 + self.at_least(statistic)) / (1 + len(self.replicates)) if len(self.replicates) else None

    def gumbel_p(self, statistic: float) -> float | None:
        """From the Gumbel distribution with the replicates' mean and variance."""
        if len(self.replicates) < 2 or not self.replicates.std():
            return None
        scale = self.replicates.std(ddof=1) * sqrt(6) / pi
        above = (statistic - self.replicates.mean()) / scale + np.euler_gamma
        return -expm1(-np.exp(min(-above, 50)))


def run_trial(families: Sequence[Family], null: Null, options: Options) -> Trial:
    standardised = options.method == "multiscale"
    trial = Trial(np.hstack([family.observed() for family in families])[None], standardised)
    done = 0
    wanted = max(options.replicates, _FEWEST_TO_STANDARDISE * standardised)
    while done < wanted and trial.at_least(trial.best) < ENOUGH_TO_STOP:
        # Rounds of fixed sizes, so that where it stops does not depend on the workers.
        until = min(max(2 * done, _FIRST_ROUND), wanted) if options.early_stop else wanted
        gains = np.concatenate([trial.gains, _replicate(families, null, done, until, options)])
        trial, done = Trial(gains, standardised, options.replicates), until
    return trial


def _replicate(families: Sequence[Family], null: Null, first: int, until: int, options: Options) -> Floats:
    tasks = []
    for number, family in enumerate(families):
        size = family.batch * -(-(until - first) // (family.batch * _MOST_TASKS))
        tasks += [(number, at, min(size, until - at)) for at in range(first, until, size)]

    def report(finished: int, total: int) -> None:
        if options.progress:
            options.progress(first + (until - first) * finished // total, max(until, options.replicates))

    answers = Workers(options.threads, options.scheduler).map(_maxima, (families, null), tasks, report)
    columns = [
        [answer for answer, task in zip(answers, tasks, strict=True) if task[0] == number]
        for number in range(len(families))
    ]
    return np.column_stack([np.concatenate(pieces) for pieces in columns])


def _maxima(shared: tuple[Sequence[Family], Null], task: tuple[int, int, int]) -> Floats:
    (families, null), (number, first, count) = shared, task
    return families[number].maxima(null, first, count)
