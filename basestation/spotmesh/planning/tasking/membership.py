"""Rate samples by scanning them."""

import numpy as np
from numpy.typing import NDArray

from spotmesh.planning.tasking.ratings import Floats

FEWEST = 5
_SELECTION = 5.0
"""The members were picked for being high and the rest for being low, which flatters a test about so much."""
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
    values = values if direction == "high" else -values
    ratings, contrast = _sharpened(found.membership, start, values)
    doubt = _chance_of_noise(cluster.p_value or 1.0, contrast, len(values))
    doubt = min(doubt, _chance_by_far_ground(xy, values, ratings >= 0.5))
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


def _chance_by_far_ground(xy: Floats, values: Floats, members: NDArray[np.bool_]) -> float:
    """That noise like that of the furthest samples would put so many so high.

    Samples on both sides of an outline cut the scan's zones into pieces and blur the two levels, so late in a
    survey the other tests can lose a hotspot that is plain.
    """
    from scipy.spatial import KDTree
    from scipy.special import stdtr

    if members.sum() < FEWEST or (~members).sum() < 2 * FEWEST:
        return 1.0
    furthest = np.argsort(-KDTree(xy[members]).query(xy[~members])[0])
    far = values[~members][furthest[: max(len(furthest) // 2, 2 * FEWEST)]]
    rise = (values[members].mean() - far.mean()) / max(far.std(ddof=1), 1e-9 * values.std())
    return _SELECTION * float(stdtr(len(far) - 1, -rise) / members.mean())


def _chance_of_noise(p_value: float, contrast: float, samples: int) -> float:
    """The scan's test asks only whether high values lie together, so it cannot believe a first hit.

    How far they stand from the rest is separate evidence. Fisher's method joins the two.
    """
    from scipy.special import stdtr

    apart = float(np.clip(samples * stdtr(samples - 2, -contrast), 1e-300, 1))
    return min(apart, p_value * apart * (1 - float(np.log(p_value * apart))))
