"""Seeded placement problems of several kinds: minutes to detection, a row per scenario, NaN where unseen."""

import numpy as np
from numpy.typing import NDArray

MISS = 2880.0


def everywhere(size: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Every sensor sees every release, later the further off it is."""
    releases, sensors = rng.random((2, size, 2))
    return (2000 * np.hypot(*(releases[:, None] - sensors).T).T).round(1)


def nearby(size: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Only sensors within 15% of the town's width see it, after an uneven delay."""
    minutes = everywhere(size, rng)
    return np.where(minutes < 300, (minutes * rng.uniform(1, 3, minutes.shape)).round(1), np.nan)


def pipes(size: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Water runs outwards from one works through a looped grid of mains."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    from spotmesh.network import neighbour_edges

    points = rng.random((size, 2))
    points = points[np.argsort(np.hypot(*points.T))]
    edges = neighbour_edges(points)
    mains = csr_array((rng.integers(1, 13, len(edges)) * 5.0, edges.T.astype(np.int32)), shape=(size, size))
    minutes = dijkstra(mains, limit=MISS)
    return np.where(np.isfinite(minutes), minutes, np.nan)


def shapeless(size: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Each release is seen by a random 2% of the sensors: no geography, and the bound's hardest case."""
    return np.where(rng.random((size, size)) < 0.02, rng.uniform(5, 1500, (size, size)).round(1), np.nan)


CASES = (everywhere, nearby, pipes, shapeless)
