"""Partial orders, each held as a matrix in which `above[a, b]` means that a outranks b."""

import numpy as np
from numpy.typing import NDArray

Order = NDArray[np.bool_]


def dominance(indicators: NDArray[np.float64]) -> Order:
    """A row outranks another if it is at least as high in every column, and higher in one."""
    at_least = np.ones((len(indicators),) * 2, bool)
    for column in np.ascontiguousarray(indicators.T):
        at_least &= column[:, None] >= column
    return at_least & ~at_least.T


def covers(above: Order) -> Order:
    """The lines of the Hasse diagram: pairs with nothing between them."""
    steps = above.astype(np.float32)
    return np.where(steps @ steps, False, above)


def levels(above: Order) -> NDArray[np.int64]:
    """The length of the longest chain over each item."""
    level = np.zeros(len(above), np.int64)
    for item in np.argsort(above.sum(axis=0)):
        level[item] = level[above[:, item]].max(initial=-1) + 1
    return level


def blocks(above: Order) -> list[NDArray[np.intp]]:
    """The finest groups such that all of each outrank all of the next. Each can be ranked on its own."""
    order = np.argsort(above.sum(axis=0), kind="stable")
    position = np.arange(len(order))
    last_rival = np.where(above[np.ix_(order, order)], 0, position).max(axis=1)
    return np.split(order, np.flatnonzero(np.maximum.accumulate(last_rival) == position)[:-1] + 1)


def alike(above: Order, urgency: NDArray[np.float64]) -> NDArray[np.intp]:
    """A label per item, shared by those that the diagram cannot tell apart (colour refinement)."""
    label = np.unique(urgency, return_inverse=True)[1]
    # Sums of random marks stand for the sets of labels over and under an item. They are exact in a float64.
    marks = np.random.default_rng(0).integers(2**40, size=len(above)).astype(np.float64)
    while True:
        surroundings = np.column_stack([label, above @ marks[label], marks[label] @ above])
        finer = np.unique(surroundings, axis=0, return_inverse=True)[1]
        if finer.max() == label.max():
            return label
        label = finer
