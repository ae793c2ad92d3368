"""Random numbers for kernels. Each replicate has its own stream, so no answer depends on who draws it."""

from typing import NamedTuple

import numpy as np

from spotmesh.scanning.compiled import Floats, Indices, inline, kernel


@inline
def _mix(state: np.uint64) -> np.uint64:
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inline
def stream(seed: int, replicate: int) -> np.uint64:
    """The starting state of one replicate's generator."""
    return _mix(_mix(np.uint64(seed) + np.uint64(1)) + np.uint64(replicate))


@inline
def uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """SplitMix64: the next state, and a number in [0, 1)."""
    state += np.uint64(0x9E3779B97F4A7C15)
    return state, float(np.int64(_mix(state) >> np.uint64(11))) * 2.0**-53


class Alias(NamedTuple):
    """Walker's tables: column i gives i with chance `keep[i]`, and otherwise `other[i]`."""

    keep: Floats
    other: Indices


@kernel
def alias_table(weights: Floats) -> Alias:
    count = len(weights)
    total = 0.0
    for weight in weights:
        total += weight
    keep, other, stack = np.empty(count), np.empty(count, np.uint32), np.empty(count, np.uint32)
    # Short columns stack up from the front, and tall ones from the back.
    short, tall = 0, count
    for column in range(count):
        keep[column], other[column] = weights[column] * count / total, column
        if keep[column] < 1:
            stack[short] = column
            short += 1
        else:
            tall -= 1
            stack[tall] = column
    while short > 0 and tall < count:
        taker, giver = stack[short - 1], stack[tall]
        other[taker] = giver
        keep[giver] -= 1 - keep[taker]
        if keep[giver] < 1:
            stack[short - 1] = giver
            tall += 1
        else:
            short -= 1
    return Alias(keep, other)


@inline
def pick(keep: Floats, other: Indices, first: int, size: int, chance: float) -> int:
    """The outcome of a uniform number in the alias table that starts at `first`."""
    spot = chance * size
    column = int(spot)
    place = np.uint64(first + column)
    alternative = int(other[place])
    return alternative + (column - alternative) * int(spot - column < keep[place])
