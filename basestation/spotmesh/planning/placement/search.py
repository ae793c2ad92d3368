"""Greedy choice, improved by swaps."""

import time
from collections.abc import Sequence

import numpy as np

from spotmesh.planning.placement.benefits import Benefits, Limits
from spotmesh.planning.placement.problem import Floats

_CREDITS = (1.0, 0.6, 0.25, 1e-4)
"""Where scenarios need several sensors, the search first rewards any sighting, and at last only enough."""


class Search:
    def __init__(self, benefits: Benefits, limits: Limits, deadline: float = np.inf) -> None:
        """Past the deadline, by `time.monotonic`, it still fills a plan but swaps no more."""
        self.benefits, self.limits, self.deadline = benefits, limits, deadline
        self._tiny = 1e-11 * float(benefits.most.sum())
        # Under a budget neither the best buy nor the greatest gain is always the right pick, so try both.
        self._thrift = (True, False) if np.isfinite(limits.budget) else (False,)
        self._level, self._gains = benefits.most.copy(), np.zeros(benefits.sensors)

    def best(self, start: Sequence[int] = ()) -> list[int]:
        """Fill up from the start and swap until no swap helps."""
        plans = []
        for first in range(len(_CREDITS) - 1 if self.benefits.redundant else 1):
            for thrifty in self._thrift:
                chosen = self._filled(list(start), thrifty, _CREDITS[first])
                for credit in _CREDITS[first:] if self.benefits.redundant else (0.0,):
                    chosen = self._swapped(chosen, credit)
                plans.append(chosen)
        return max(plans, key=self.benefits.value)

    def _filled(
        self, chosen: list[int], thrifty: bool, credit: float, barred: int | None = None
    ) -> list[int]:
        """Add the sensor that gains most, for its price if `thrifty`, while any fits and gains at all."""
        while len(chosen) < self.limits.count:
            price, gains = self.limits.offers(chosen), self._gains_at(self.benefits.assess(chosen, credit)[1])
            fits = (price < np.inf) & (gains > self._tiny)
            if barred is not None:
                fits[barred], barred = False, None
            if not fits.any():
                break
            merit = gains / np.maximum(price, 1e-100) if thrifty else gains
            chosen = [*chosen, int(np.argmax(np.where(fits, merit, 0)))]
        return chosen

    def _swapped(self, chosen: list[int], credit: float) -> list[int]:
        """Take out each sensor in turn and spend what that frees, until a whole round brings nothing."""
        value, tried = self.benefits.assess(chosen, credit)[0], 0
        while tried < len(chosen) and time.monotonic() < self.deadline:
            out, *rest = chosen
            chosen, tried = [*rest, out], tried + 1
            for thrifty in self._thrift:
                other = self._filled(rest, thrifty, credit, barred=out)
                if (worth := self.benefits.assess(other, credit)[0]) > value + self._tiny:
                    chosen, value, tried = other, worth, 0
        return chosen

    def _gains_at(self, level: Floats) -> Floats:
        """Each sensor's gain, found from the last answer where few scenarios have changed."""
        changed = np.flatnonzero(level != self._level)
        if 3 * len(changed) > len(level):
            self._gains = self.benefits.excess(level)
        else:
            self._gains += self.benefits.excess(level, changed) - self.benefits.excess(self._level, changed)
        self._level = level
        return self._gains
