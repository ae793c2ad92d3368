"""Rate samples by scanning them."""

import numpy as np
from numpy.typing import NDArray

from spotmesh.planning.tasking.ratings import Floats

FEWEST = 5
BELIEVED = 0.1
"""A cluster that is likelier than this to be noise is only a hint, with ratings under one half."""
_SURROUNDINGS, _OWN = 0.5, 0.8
"""The weights of the scan's log odds and of a sample's own, which the scan's partly hold."""


def rate(xy: Floats, values: Floats, edges: NDArray[np.int64] | None, direction: str, seed: int) -> Floats:
    """Each sample's membership of the hotspot."""
    from spotmesh.scanning import scan  # numba, which an alarm's ratings do without

    if len(values) < FEWEST or np.ptp(values) == 0:
        return np.zeros(len(values))
    # Samples crowd into a hotspot as a survey goes on, so it may come to hold most of them.
    found = scan(
        values=values, xy=xy, edges=edges, direction=direction, max_share=0.8, replicates=99, seed=seed
    )
    if not found.clusters or found.membership is None:
        return np.zeros(len(values))
    cluster = found.clusters[0]
    start = np.isin(np.arange(len(values)), cluster.sites).astype(np.float64)
    ratings, contrast = _sharpened(found.membership, start, values if direction == "high" else -values)
    doubt = _chance_of_noise(cluster.p_value or 1.0, contrast, len(values))
    return ratings if doubt <= BELIEVED else ratings * 0.45 * np.sqrt(BELIEVED / doubt)


def _sharpened(scanned: Floats, ratings: Floats, values: Floats) -> tuple[Floats, float]:
    """Ratings with each sample's own value given more say, and the rise in standard deviations.

    The scan expects neighbours to agree, but a survey's samples straddle the outline on purpose.
    """
    scanned = np.clip(scanned, 0.05, 0.95)
    for _ in range(3):
        inside, outside = (np.average(values, weights=share + 1e-12) for share in (ratings, 1 - ratings))
        scatter = ratings @ np.square(values - inside) + (1 - ratings) @ np.square(values - outside)
        variance, rise = max(scatter / (len(values) - 2), 1e-9 * values.var()), max(inside - outside, 0)
        own = rise * (values - (inside + outside) / 2) / variance
        ratings = 0.5 + 0.5 * np.tanh((_SURROUNDINGS * np.log(scanned / (1 - scanned)) + _OWN * own) / 2)
    return ratings, float(rise / np.sqrt(variance))


def _chance_of_noise(p_value: float, contrast: float, samples: int) -> float:
    """The scan's test asks only whether high values lie together, so it cannot believe a first hit.

    How far they stand from the rest is separate evidence. Fisher's method joins the two.
    """
    from scipy.special import stdtr

    apart = float(np.clip(samples * stdtr(samples - 2, -contrast), 1e-300, 1))
    return min(apart, p_value * apart * (1 - float(np.log(p_value * apart))))
