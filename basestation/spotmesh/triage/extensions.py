"""How often each item takes each rank among the linear extensions of a partial order.

With equal urgencies every extension counts alike. Otherwise an extension weighs as much as the chance of
drawing its items in that order, each in proportion to its urgency (the Plackett-Luce model).
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.triage.posets import Order, covers, levels

CHAINS, BURN_IN, DRAWS = 200, 30, 100
SAMPLES = CHAINS * DRAWS


def count_ranks(above: Order, urgency: NDArray[np.float64], limit: int) -> tuple[int, NDArray[Any]] | None:
    """The number of extensions, and the weight of each (item, rank); None past `limit` states."""
    if 2 ** int(np.bincount(levels(above)).max()) > limit or (layers := _moves(above, limit)) is None:
        return None
    counts = _tally(layers, None)
    return sum(counts[0]), counts if np.ptp(urgency) == 0 else _tally(layers, urgency.tolist())


def _moves(above: Order, limit: int) -> list[list[tuple[int, int]]] | None:
    """For each rank, every (set of items already ranked, item that may come next). Sets are bit masks."""
    lines = covers(above)
    over = [sum(1 << int(item) for item in np.flatnonzero(column)) for column in lines.T]
    under = [np.flatnonzero(row).tolist() for row in lines]
    states, layers = {0: [item for item, mask in enumerate(over) if not mask]}, []
    for _ in over:
        layers.append([(ranked, item) for ranked, ready in states.items() for item in ready])
        following: dict[int, list[int]] = {}
        for ranked, item in layers[-1]:
            if (after := ranked | 1 << item) not in following:
                freed = [lower for lower in under[item] if not over[lower] & ~after]
                following[after] = [other for other in states[ranked] if other != item] + freed
        states = following
        if (limit := limit - len(states)) < 0:
            return None
    return layers


def _tally(layers: list[list[tuple[int, int]]], urgency: list[float] | None) -> NDArray[Any]:
    """Multiply the ways into each move by the ways out of it: whole numbers, or shares where weighted."""
    size = len(layers)
    odds: list[list[Any]]
    odds = [[1] * len(moves) for moves in layers] if urgency is None else _odds(layers, urgency)
    into: dict[int, Any] = defaultdict(int, {0: 1})
    for moves, weights in zip(layers, odds, strict=True):
        for (ranked, item), weight in zip(moves, weights, strict=True):
            into[ranked | 1 << item] += into[ranked] * weight
    out_of: dict[int, Any] = defaultdict(int, {(1 << size) - 1: 1})
    tally = [[0] * size for _ in layers]
    for rank in reversed(range(size)):
        for (ranked, item), weight in zip(layers[rank], odds[rank], strict=True):
            onward = weight * out_of[ranked | 1 << item]
            out_of[ranked] += onward
            tally[item][rank] += into[ranked] * onward
    return np.array(tally, object) if urgency is None else np.array(tally) / out_of[0]


def _odds(layers: list[list[tuple[int, int]]], urgency: list[float]) -> list[list[float]]:
    """Each move's chance, scaled within its rank so that long products neither overflow nor vanish."""
    left, reached, odds = {0: sum(urgency)}, {0: 1.0}, []
    for moves in layers:
        total = sum(reached[ranked] * urgency[item] / left[ranked] for ranked, item in moves)
        odds.append([urgency[item] / left[ranked] / total for ranked, item in moves])
        for (ranked, item), weight in zip(moves, odds[-1], strict=True):
            after = ranked | 1 << item
            left[after] = left[ranked] - urgency[item]
            reached[after] = reached.get(after, 0.0) + reached[ranked] * weight
    return odds


def sample_ranks(above: Order, urgency: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
    """The share of `SAMPLES` extensions that give each (item, rank).

    Each item gets an exponential waiting time, redrawn in turn between its neighbours' in the diagram (a
    Gibbs sampler), and the order of the times is an extension. One move can cross many ranks, where swapping
    adjacent items would take a number of steps that grows as the cube of the size.
    """
    size = len(above)
    groups = _groups(covers(above))
    waits = np.vstack([_first_waits(above, urgency, rng), np.zeros(CHAINS), np.full(CHAINS, np.inf)])
    tally = np.zeros(size * size)
    for sweep in range(BURN_IN + DRAWS):
        for items, over, under in groups:
            earliest, latest, rate = waits[over].max(axis=0), waits[under].min(axis=0), urgency[items, None]
            share = rng.random(earliest.shape) * np.expm1((earliest - latest) * rate)
            waits[items] = earliest - np.log1p(share) / rate
        if sweep >= BURN_IN:
            extensions = waits[:size].T.argsort(axis=1)
            np.add.at(tally, extensions * size + np.arange(size), 1.0)
    return tally.reshape(size, size) / SAMPLES


def _first_waits(above: Order, urgency: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
    """Start from one central extension, with the times that it would have."""
    order = np.argsort((above.sum(axis=0) + 1) / (above.sum(axis=1) + 1), kind="stable")
    gaps = rng.standard_exponential((len(order), CHAINS)) / np.cumsum(urgency[order][::-1])[::-1, None]
    return np.cumsum(gaps, axis=0)[np.argsort(order)]


def _groups(lines: Order) -> list[tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]]:
    """Items that share no line, so can be redrawn together, with the neighbours over and under each."""
    size, touching = len(lines), lines | lines.T
    colour = np.full(size, size)
    for item in np.argsort(-touching.sum(axis=0), kind="stable"):
        colour[item] = np.bincount(colour[touching[item]], minlength=size + 1).argmin()
    members = [np.flatnonzero(colour == shade) for shade in range(colour.max() + 1)]
    return [(items, _padded(lines.T[items], size), _padded(lines[items], size + 1)) for items in members]


def _padded(neighbours: Order, filler: int) -> NDArray[np.intp]:
    listed = np.argsort(~neighbours, axis=1, kind="stable")[:, : max(neighbours.sum(axis=1).max(), 1)]
    return np.where(np.take_along_axis(neighbours, listed, axis=1), listed, filler).T
