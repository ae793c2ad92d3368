"""What each sensor saves in each scenario, and what may be spent. Every objective takes this form."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from spotmesh.planning.placement.problem import Floats, Indices

_RUN = 50_000


@dataclass(frozen=True, eq=False)
class Limits:
    cost: Floats
    count: int
    budget: float

    def spent(self, chosen: Sequence[int]) -> float:
        return float(self.cost[list(chosen)].sum())

    def offers(self, chosen: Sequence[int]) -> Floats:
        """What adding each sensor would cost: infinity where it is chosen already or does not fit."""
        price = self._prices(chosen)
        fits = (price <= self.budget * (1 + 1e-12) - self.spent(chosen)) & (len(chosen) < self.count)
        fits[list(chosen)] = False
        return np.where(fits, price, np.inf)

    def trimmed(self, wanted: Sequence[int]) -> list[int]:
        """Those of the sensors that fit, taken in order."""
        chosen: list[int] = []
        for sensor in wanted:
            if self.offers(chosen)[sensor] < np.inf:
                chosen.append(sensor)
        return chosen

    def _prices(self, chosen: Sequence[int]) -> Floats:
        return self.cost


class Benefits:
    """A scenario yields the most that any chosen sensor saves in it.

    Where it `need`s several sensors, they all save the same, and it yields their sum once it has enough.
    Pairs are kept by scenario, the greatest saving first, so that those over a level can be read alone.
    """

    def __init__(
        self, scenario: Indices, sensor: Indices, saving: Floats, need: Indices, sensors: int
    ) -> None:
        """Pairs come in order of scenario, and `saving` is reordered in place."""
        self.need, self.sensors, self.redundant = need, sensors, bool(need.max(initial=1) > 1)
        self.scenario, self.sensor, self.saving = scenario, sensor.astype(np.min_scalar_type(sensors)), saving
        self._starts = np.searchsorted(scenario, np.arange(len(need) + 1, dtype=scenario.dtype))
        self.most = np.zeros(len(need))
        np.maximum.at(self.most, scenario, saving)
        self._scale = 0.5 / np.where(self.most > 0, self.most, 1)
        # One rising key a pair lets a single binary search find every scenario's pairs over its level.
        self._keys = np.empty(len(saving))
        for run in _runs(np.diff(self._starts)):
            pairs = slice(self._starts[run.start], self._starts[run.stop])
            keys = scenario[pairs] - saving[pairs] * self._scale[scenario[pairs]]
            order = np.argsort(keys) if (keys[1:] < keys[:-1]).any() else slice(None)
            self._keys[pairs], self.sensor[pairs], saving[pairs] = (
                keys[order],
                self.sensor[pairs][order],
                saving[pairs][order],
            )
        self._columns: dict[int, tuple[Indices, Floats]] = {}

    def only(self, sensors: NDArray[np.bool_]) -> "Benefits":
        """Without the other sensors' pairs. Sensors keep their numbers."""
        pairs = np.flatnonzero(sensors[self.sensor])
        return Benefits(self.scenario[pairs], self.sensor[pairs], self.saving[pairs], self.need, self.sensors)

    def excess(self, level: Floats, scenarios: Indices | None = None) -> Floats:
        """For each sensor, the sum of what it saves over each scenario's level."""
        scenarios = np.arange(len(level)) if scenarios is None else scenarios
        level, starts, total = level[scenarios], self._starts[scenarios], np.zeros(self.sensors)
        depth = np.clip(level * self._scale[scenarios], 0, 0.6)
        counts = np.searchsorted(self._keys, scenarios - depth, "right") - starts
        for run in _runs(counts):
            pairs = (starts[run] - counts[run].cumsum() + counts[run]).repeat(counts[run])
            pairs += np.arange(len(pairs))
            over = self.saving[pairs] - level[run].repeat(counts[run])
            total += np.bincount(self.sensor[pairs], np.maximum(over, 0, out=over), self.sensors)
        return total

    def pairs_of(self, chosen: Sequence[int]) -> tuple[Indices, Floats, list[int]]:
        """The scenarios that the sensors see, what they save there, and how many each sees."""
        columns = [self._column(sensor) for sensor in chosen] or [(self.scenario[:0], self.saving[:0])]
        scenarios, savings = zip(*columns, strict=True)
        return np.concatenate(scenarios), np.concatenate(savings), list(map(len, scenarios[: len(chosen)]))

    def assess(self, chosen: Sequence[int], credit: float = 0.0) -> tuple[float, Floats]:
        """The yield, and the levels whose `excess` is what one more sensor would add.

        A scenario that has some of the sensors it needs yields `credit` times its share, to lead a search on.
        """
        scenarios, savings, _ = self.pairs_of(chosen)
        if not self.redundant:
            level = np.zeros(len(self.need))
            np.maximum.at(level, scenarios, savings)
            return float(level.sum()), level
        seen = np.bincount(scenarios, minlength=len(self.need))
        now, then = (self.most * np.where(n < self.need, credit * n, self.need) for n in (seen, seen + 1))
        return float(now.sum()), self.most - (then - now)

    def value(self, chosen: Sequence[int]) -> float:
        return self.assess(chosen)[0]

    @cached_property
    def _by_sensor(self) -> tuple[Indices, Indices]:
        order = np.argsort(self.sensor, kind="stable")  # by radix, for 16-bit integers
        return order, np.searchsorted(
            self.sensor, np.arange(self.sensors + 1, dtype=self.sensor.dtype), sorter=order
        )

    def _column(self, sensor: int) -> tuple[Indices, Floats]:
        if sensor not in self._columns:
            order, starts = self._by_sensor
            pairs = order[starts[sensor] : starts[sensor + 1]]
            self._columns[sensor] = self.scenario[pairs], self.saving[pairs]
        return self._columns[sensor]


def _runs(counts: Indices) -> list[slice]:
    """Runs of scenarios with few enough pairs between them to stay in the processor's cache."""
    ends = counts.cumsum()
    cuts = np.searchsorted(ends, np.arange(_RUN, ends[-1], _RUN)).tolist() if len(ends) else []
    return [slice(first, last) for first, last in pairwise([0, *cuts, len(counts)])]
