"""Probabilistic finite automata whose state is the last few symbols, one for each site."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Automata:
    """A state is numbered by its symbols, oldest first, as digits."""

    start: Floats
    """By site and state: the chance of starting there."""
    emit: Floats
    """By site, state and symbol: the chance of that symbol next."""

    @classmethod
    def fit(cls, counts: Floats, prior: float) -> "Automata":
        """From how often each symbol followed each state, with `prior` added to every count."""
        visits = (counts + prior).sum(axis=2)
        return cls(visits / visits.sum(axis=1, keepdims=True), (counts + prior) / visits[..., None])

    def strings(self) -> Iterator[Floats]:
        """By site, the probability of every string of length 1, then of length 2, and so on."""
        sites, states, symbols = self.emit.shape
        paths, count = self.start, 1
        while True:
            paths = paths.reshape(sites, -1, states, 1) * self.emit[:, None]
            count *= symbols
            # What came before the string matters only while it is still part of the state.
            paths = paths.reshape(sites, -1, max(count, states)).sum(axis=1)
            yield paths.reshape(sites, -1, count).sum(axis=1)


def distance(first: Automata, second: Automata, weights: Sequence[float]) -> Floats:
    """By site, the variational distance (0 to 1) when strings of length i + 1 have weight `weights[i]`."""
    lengths = zip(weights, first.strings(), second.strings(), strict=False)
    return np.asarray(sum(weight * np.abs(p - q).sum(axis=1) / 2 for weight, p, q in lengths))
