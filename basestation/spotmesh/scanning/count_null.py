"""Counts under the null, exactly, at a few nanoseconds a site.

Independent Poisson counts are multinomial given their sum, and binomial ones hypergeometric. So draw
independent counts that fall a little short of the total, and deal out the rest one case at a time. Each
site's mean is split into a few rounded parts, so that a few dozen alias tables serve all sites.
"""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from spotmesh.scanning.compiled import Floats, Indices, Integers, kernel
from spotmesh.scanning.randomness import Alias, alias_table, pick, stream, uniform

_LEVELS = 64
_SHORTFALL = 2.5
"""In standard deviations. A draw that overshoots the total all the same is made again."""


class _Parts(NamedTuple):
    """Part k adds a draw from table `table[k]` to cell `cell[k]`. The last table is for what is left over."""

    cell: Indices
    table: Indices
    start: Integers
    lowest: Integers
    columns: Alias


class CountNull:
    """Cases fall on cells in proportion to their weights.

    `total` fixes their number; None makes each cell Poisson with its weight as the mean. With `bernoulli`,
    a weight is a number of people, none of whom is a case twice.
    """

    def __init__(self, weights: Floats, total: int | None, bernoulli: bool, seed: int) -> None:
        self.weights, self.bernoulli, self.seed = weights, bernoulli, seed
        everyone = float(weights.sum())
        # Dealing out cases is slow once most people are cases, so deal out the controls then.
        self.flipped = bernoulli and total is not None and 2 * total > everyone
        self.total = -1 if total is None else int(everyone) - total if self.flipped else total
        rate = 1.0 if total is None else max(self.total - _SHORTFALL * sqrt(self.total), 0) / (everyone or 1)
        self.parts, leftover = _split(weights, rate) if bernoulli else _split(weights * rate, None)
        self.leftover, self.anywhere = alias_table(leftover), alias_table(weights)

    def draw(self, first: int, count: int) -> Floats:
        people = self.weights if self.bernoulli else self.weights[:0]
        cases = _draw(self.parts, self.leftover, self.anywhere, people, self.total, self.seed, first, count)
        return self.weights - cases if self.flipped else cases


def _split(sizes: Floats, chance: float | None) -> tuple[_Parts, Floats]:
    """Split Poisson means, or numbers of people who each have this chance, into parts and what is left."""
    left, cells, tables = sizes.copy(), [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    table_sizes: list[float] = []
    while left.sum() > (len(left) / 2 if chance is None else 0):
        step = left.max() / _LEVELS if chance is None else ceil(left.max() / _LEVELS)
        level = (left / step).astype(np.int64)
        left = np.maximum(left - level * step, 0)
        used = np.bincount(level) > 0
        used[0] = False
        cells.append(np.flatnonzero(level))
        tables.append((len(table_sizes) + used.cumsum() - 1)[level[cells[-1]]])
        table_sizes += (np.flatnonzero(used) * step).tolist()
    start, lowest, columns = _tables(np.array([*table_sizes, left.sum()]), -1.0 if chance is None else chance)
    cell, table = (np.concatenate(pieces).astype(np.uint32) for pieces in (cells, tables))
    return _Parts(cell, table, start, lowest, columns), left


@kernel
def _tables(sizes: Floats, chance: float) -> tuple[Integers, Integers, Alias]:
    """Alias tables, end to end, of Binomial(size, chance), or of Poisson(size) if the chance is negative."""
    start, lowest = np.zeros(len(sizes) + 1, np.int64), np.zeros(len(sizes), np.int64)
    for table, size in enumerate(sizes):
        mean = size if chance < 0 else size * chance
        # What lies further out has a chance below 1e-14.
        lowest[table] = max(0, int(mean - 8 * sqrt(mean)))
        highest = int(mean + 8 * sqrt(mean) + 12) if mean > 0 else 0
        start[table + 1] = (
            start[table] + (highest if chance < 0 else min(highest, int(size))) - lowest[table] + 1
        )
    keep, other = np.empty(start[-1]), np.empty(start[-1], np.uint32)
    for table, size in enumerate(sizes):
        chances = np.empty(start[table + 1] - start[table])
        chances[0] = 1.0
        for column in range(1, len(chances)):
            cases = lowest[table] + column
            step = size if chance < 0 else (size - cases + 1) * chance / (1 - chance)
            chances[column] = chances[column - 1] * step / cases
        alias = alias_table(chances)
        for column in range(len(chances)):
            keep[start[table] + column], other[start[table] + column] = (
                alias.keep[column],
                alias.other[column],
            )
    return start, lowest, Alias(keep, other)


@kernel
def _draw(
    parts: _Parts,
    leftover: Alias,
    anywhere: Alias,
    people: Floats,
    total: int,
    seed: int,
    first: int,
    count: int,
) -> Floats:
    cell, table, start, lowest, (keep, other) = parts
    cells, last = len(anywhere.keep), len(lowest) - 1
    draws = np.empty((count, cells))
    for row in range(count):
        cases, state = draws[row], stream(seed, first + row)
        while True:
            for place in range(cells):
                cases[place] = 0
            state, chance = uniform(state)
            dealt = extra = lowest[last] + pick(
                keep, other, start[last], start[last + 1] - start[last], chance
            )
            for part in range(len(cell)):
                state, chance = uniform(state)
                begin, end = start[table[part]], start[table[part] + np.uint32(1)]
                drawn = lowest[table[part]] + pick(keep, other, begin, end - begin, chance)
                cases[cell[part]] += drawn
                dealt += drawn
            if dealt <= total or total < 0:
                break
        for _ in range(extra):
            state, chance = uniform(state)
            cases[np.uint64(pick(leftover.keep, leftover.other, 0, cells, chance))] += 1
        while dealt < total:
            state, chance = uniform(state)
            target = np.uint64(pick(anywhere.keep, anywhere.other, 0, cells, chance))
            if len(people):
                state, chance = uniform(state)
                if chance * people[target] < cases[target]:
                    continue
            cases[target] += 1
            dealt += 1
    return draws
