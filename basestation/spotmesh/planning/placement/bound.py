"""How much any plan could save at most: a Lagrangian bound, tightened by the volume algorithm.

Pay each scenario a level of our choosing for each sensor that it needs, and let each sensor keep what it
saves over those levels. No plan beats those payments plus the best affordable set of what sensors keep,
whatever the levels. The best levels give the bound of the linear programme, without building one.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spotmesh.planning.placement.benefits import Benefits, Limits
from spotmesh.planning.placement.problem import Floats


@dataclass(frozen=True, eq=False)
class Bound:
    value: float
    level: Floats
    margin: Floats
    """What each sensor keeps, less the going price of the room that it takes."""
    taken: Floats
    """The share of each sensor in the relaxed plan."""

    def possible(self, value: float) -> NDArray[np.bool_]:
        """The sensors that may belong to a plan that saves `value` or more."""
        return self.value + np.minimum(self.margin, 0) >= value * (1 - 1e-12)

    def certain(self, value: float) -> NDArray[np.bool_]:
        """Those that every such plan holds."""
        return self.value - np.maximum(self.margin, 0) < value * (1 - 1e-12)


def bound_at(level: Floats, benefits: Benefits, limits: Limits) -> Bound:
    kept = benefits.excess(level)
    options = [_knapsack(kept, np.ones(len(kept)), limits.count)]
    if np.isfinite(limits.budget):
        options.append(_knapsack(kept, limits.cost, limits.budget))
    taken, margin = min(options, key=lambda option: float(option[0] @ kept))
    return Bound(float(level @ benefits.need + taken @ kept), level, margin, taken)


def _knapsack(worth: Floats, size: Floats, room: float) -> tuple[Floats, Floats]:
    """The best fill if the last item may be cut, as shares, and each item's worth over the going rate."""
    rate = worth / np.maximum(size, 1e-100)
    order = np.flatnonzero(worth > 0)
    order = order[np.argsort(-rate[order])]
    ends = np.cumsum(size[order])
    whole, taken = int(np.searchsorted(ends, room, "right")), np.zeros(len(worth))
    taken[order[:whole]] = 1
    if whole == len(order):
        return taken, worth
    cut = order[whole]
    taken[cut] = 1 - (ends[whole] - room) / size[cut]
    return taken, worth - rate[cut] * size


class Descent:
    """Lowers a bound by moving the levels along a running mean of subgradients (Barahona and Anbil)."""

    def __init__(self, benefits: Benefits, limits: Limits, level: Floats) -> None:
        # The best levels are usually even across scenarios, and somewhat under those of a good plan.
        even = benefits.most * max(1.4 * level.sum() / (benefits.most.sum() or 1) - 0.4, 0)
        starts = (bound_at(start, benefits, limits) for start in (level, even))
        self.limits, self.best = limits, min(starts, key=lambda bound: bound.value)
        self.mean_plan = self.best.taken
        """Tends to the linear programme's solution, so shows where good plans lie."""
        self._direction, self._pace, self._failures = self._slack(self.best, benefits), 0.15, 0

    def run(self, benefits: Benefits, achieved: float, enough: float, steps: int) -> None:
        """Step towards the `achieved` value of a known plan, until the bound is down to `enough`."""
        self._pace = max(self._pace, 0.005)
        for _ in range(steps):
            direction = np.where((self.best.level > 0) | (self._direction < 0), self._direction, 0)
            length = direction**2 @ benefits.most
            if self.best.value <= enough or length == 0:
                return
            step = self._pace * (self.best.value - achieved) / length * direction * benefits.most
            trial = bound_at(np.clip(self.best.level - step, 0, benefits.most), benefits, self.limits)
            slack = self._slack(trial, benefits)
            self._learn(trial, slack)
            change = slack - self._direction
            share = np.clip(-(self._direction @ change) / max(float(change @ change), 1e-12), 0.05, 0.5)
            self._direction = self._direction + share * change
            self.mean_plan = self.mean_plan + share * (trial.taken - self.mean_plan)

    def _learn(self, trial: Bound, slack: Floats) -> None:
        if trial.value < self.best.value:
            self.best, self._failures = trial, 0
            self._pace = min(self._pace * (1.3 if slack @ self._direction > 0 else 1.0), 2.0)
        elif (failures := self._failures + 1) < 3:
            self._failures = failures
        else:
            self._pace, self._failures = self._pace * 0.66, 0

    @staticmethod
    def _slack(bound: Bound, benefits: Benefits) -> Floats:
        """The sensors that each scenario is paid for, less those that claim it."""
        chosen = np.flatnonzero(bound.taken)
        scenarios, savings, counts = benefits.pairs_of(chosen.tolist())
        claims = np.repeat(bound.taken[chosen], counts) * (savings > bound.level[scenarios])
        slack = benefits.need - np.bincount(scenarios, claims, len(benefits.need))
        return np.where(benefits.most > 0, slack, 0.0)
