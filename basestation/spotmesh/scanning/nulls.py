"""Data as they would be with no cluster. Every null keeps the totals that the likelihood is built on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spotmesh.errors import InputError
from spotmesh.scanning.compiled import Flags, Floats, Indices, kernel
from spotmesh.scanning.count_null import CountNull
from spotmesh.scanning.randomness import stream, uniform
from spotmesh.scanning.sample import Sample

MOST_SHUFFLED_CASES = 50_000_000
_CACHED_CELLS = 32_768


class Null(Protocol):
    def draw(self, first: int, count: int) -> Floats:
        """A row of cells for each of these replicates. A replicate's number alone decides its row."""


def in_pieces(null: Null, first: int, count: int, cells: int) -> Iterator[tuple[int, Floats]]:
    """The same rows a few at a time, so that they stay in the cache, each piece with its offset."""
    size = max(1, _CACHED_CELLS // cells)
    for offset in range(0, count, size):
        yield offset, null.draw(first + offset, min(size, count - offset))


def plain_null(sample: Sample, seed: int, within: Flags | None = None) -> Null:
    """The model's own null. With `within`, only those cells take part, and they keep their own total."""
    if sample.model == "permutation":
        return _shuffled_times(sample, seed)
    if sample.values is not None:
        rows = slice(None) if within is None else within[sample.cell]
        cell = sample.cell[rows].astype(np.uint32)
        return _Shuffle(cell, np.zeros_like(cell), sample.values[rows], len(sample.y), seed)
    y, w = (sample.y, sample.w) if within is None else (sample.y * within, sample.w * within)
    return CountNull(
        w, None if sample.model == "expectation" else int(y.sum()), sample.model == "bernoulli", seed
    )


@dataclass(frozen=True)
class Sum:
    """Two nulls over different cells."""

    one: Null
    other: Null

    def draw(self, first: int, count: int) -> Floats:
        return self.one.draw(first, count) + self.other.draw(first, count)


def _shuffled_times(sample: Sample, seed: int) -> Null:
    if sample.y.sum() > MOST_SHUFFLED_CASES:
        raise InputError(f"the permutation model takes at most {MOST_SHUFFLED_CASES:,} cases")
    cell = np.repeat(np.arange(len(sample.y), dtype=np.uint32), sample.y.astype(np.int64))
    site = cell % np.uint32(sample.sites)
    return _Shuffle(site, cell - site, np.ones(len(cell)), len(sample.y), seed)


@dataclass(frozen=True)
class _Shuffle:
    """Each observation keeps its `place`, and takes another's `shift` (a step's first cell) and `amount`."""

    place: Indices
    shift: Indices
    amount: Floats
    cells: int
    seed: int

    def draw(self, first: int, count: int) -> Floats:
        return _shuffle(self.place, self.shift, self.amount, self.cells, self.seed, first, count)


@kernel
def _shuffle(
    place: Indices, shift: Indices, amount: Floats, cells: int, seed: int, first: int, count: int
) -> Floats:
    draws, partner = np.zeros((count, cells)), np.zeros(len(place), np.uint32)
    for row in range(count):
        sums, state = draws[row], stream(seed, first + row)
        for item in range(len(place)):
            state, chance = uniform(state)
            earlier = np.uint32(chance * (item + 1))
            partner[item] = partner[earlier]
            partner[earlier] = item
        for item in range(len(place)):
            sums[place[item] + shift[partner[item]]] += amount[partner[item]]
    return draws
