"""Kernels that score growing windows: the data one window at a time, and replicates in the vector lanes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.scanning.compiled import Floats, Integers, kernel
from spotmesh.scanning.likelihood import GAMMA, NORMAL, Likelihood, curvature, score
from spotmesh.scanning.windows import Block

Lanes = NDArray[np.floating[Any]]
_RUN = 8


@kernel
def best_windows(
    block: Block,
    model: Likelihood,
    side: float,
    y: Floats,
    w: Floats,
    label: int,
    best: Floats,
    found: Integers,
) -> None:
    """Raise each centre's `best` gain, noting in `found` the window's size and this `label`."""
    first, start, members = block
    for row in range(len(start) - 1):
        centre, inside, weight = first + row, 0.0, 0.0
        top = best[centre]
        window = members[start[row] : start[row + 1]]
        for size in range(len(window)):
            inside += y[window[size]]
            weight += w[window[size]]
            gain = score(model, side, inside, weight, top)
            # A place that adds nothing, or only rounding, does not enlarge the window.
            if gain > top * (1 + 1e-13):
                top = gain
                found[centre, 0], found[centre, 1] = size + 1, label
        best[centre] = top


@kernel
def fill_lanes(draws: Floats, expected: Floats, place: Integers, lane: int, lanes: Lanes) -> None:
    """Add each draw's excess over `expected` to its own lane of `lanes[step, place]`."""
    sites, skipped = len(place), draws.shape[1] - len(lanes) * len(place)
    for step in range(len(lanes)):
        for site in range(sites):
            cell, target = skipped + step * sites + site, lanes[step, place[site], lane:]
            for row in range(len(draws)):
                target[row] += draws[row, cell] - expected[cell]


@kernel
def raise_lanes(block: Block, model: Likelihood, side: float, excess: Lanes, w: Floats, best: Floats) -> None:
    """Raise each lane's `best` gain by the windows of a block. `excess` has a last row of zeros to pad with.

    A window can beat a lane's best only if excess * steepness > sqrt(best), and the steepness is the same for
    all lanes. So a run of windows costs an add, a multiply and a maximum each, and few need a logarithm.
    """
    _, start, members = block
    lanes, padding = len(best), len(excess) - 1
    room = np.max(start[1:] - start[:-1]) + _RUN
    rows, weights, steepness = np.empty(room, np.uint32), np.empty(room), np.empty(room, excess.dtype)
    sums, earlier = np.empty(lanes, excess.dtype), np.empty(lanes, excess.dtype)
    roots, peaks = np.empty(lanes, excess.dtype), np.empty(lanes, excess.dtype)
    highest = 0.0
    for lane in range(lanes):
        roots[lane], highest = np.sqrt(best[lane]), max(highest, best[lane])

    for centre in range(len(start) - 1):
        window = members[start[centre] : start[centre + 1]]
        size, weight = len(window), 0.0
        for k in range(size):
            weight += w[window[k]]
            rows[k], weights[k] = window[k], weight
        # The bound must hold up to every lane's best, so none may rise above this while it is in use.
        ceiling = highest
        _steepness(model, side, ceiling, weights[:size], steepness)
        for k in range(size, size + _RUN):
            rows[k], steepness[k] = padding, 0
        for lane in range(lanes):
            sums[lane] = 0

        for k in range(0, size, _RUN):
            r0, r1, r2, r3 = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
            r4, r5, r6, r7 = rows[k + 4], rows[k + 5], rows[k + 6], rows[k + 7]
            s0, s1, s2, s3 = steepness[k], steepness[k + 1], steepness[k + 2], steepness[k + 3]
            s4, s5, s6, s7 = steepness[k + 4], steepness[k + 5], steepness[k + 6], steepness[k + 7]
            alerts = np.int32(0)
            for lane in range(lanes):
                a = earlier[lane] = sums[lane]
                a0 = a + excess[r0, lane]
                a1 = a0 + excess[r1, lane]
                a2 = a1 + excess[r2, lane]
                a3 = a2 + excess[r3, lane]
                a4 = a3 + excess[r4, lane]
                a5 = a4 + excess[r5, lane]
                a6 = a5 + excess[r6, lane]
                a7 = sums[lane] = a6 + excess[r7, lane]
                peak = max(
                    max(max(a0 * s0, a1 * s1), max(a2 * s2, a3 * s3)),
                    max(max(a4 * s4, a5 * s5), max(a6 * s6, a7 * s7)),
                )
                peaks[lane] = peak
                alerts = np.int32(alerts | np.int32(peak > roots[lane]))
            if not alerts:
                continue
            for lane in range(lanes):
                if peaks[lane] > roots[lane]:
                    inside = earlier[lane]
                    for j in range(k, min(k + _RUN, size)):
                        inside += excess[rows[j], lane]
                        y = model.mean * weights[j] + side * inside
                        y = y if model.kind in (NORMAL, GAMMA) else np.rint(y)
                        best[lane] = max(best[lane], score(model, side, y, weights[j], best[lane]))
                    roots[lane], highest = np.sqrt(min(best[lane], ceiling)), max(highest, best[lane])
        if highest > ceiling:
            for lane in range(lanes):
                roots[lane] = np.sqrt(best[lane])


@kernel
def _steepness(model: Likelihood, side: float, ceiling: float, weights: Floats, steepness: Lanes) -> None:
    """For each weight an s such that a gain above g <= ceiling needs an excess above sqrt(g) / s."""
    for k in range(len(weights)):
        furthest = np.sqrt(ceiling / curvature(model, side * 1e-300, weights[k]))
        steep = np.sqrt(curvature(model, side * (furthest + 1e-300), weights[k]))
        # An empty window, or one that holds everything, has no finite bound.
        steepness[k] = steep * 1.00001 if steep < 1e15 else 1e15
