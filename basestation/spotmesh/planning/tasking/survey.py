"""`spotmesh.task`: from samples, or from an alarm, to the next places."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.planning.tasking.membership import rate
from spotmesh.planning.tasking.places import Place, Survey, place_at
from spotmesh.planning.tasking.ratings import Floats, Ground, Ratings, box_around, ground_of
from spotmesh.planning.tasking.route import choose_route, legs
from spotmesh.records import Alarm

MOST_PLACES = 100
MOST_CANDIDATES = 2000


def task(
    samples: Network,
    values: ArrayLike | None = None,
    *,
    membership: ArrayLike | None = None,
    count: int = 5,
    start: ArrayLike | None = None,
    travel: float | None = None,
    area: ArrayLike | None = None,
    candidates: Network | None = None,
    direction: str = "high",
    seed: int = 0,
) -> Survey:
    """Propose up to `count` places on a way of at most `travel` metres from `start`.

    The samples' `values` are scanned for a hotspot, unless you give each one's `membership` rating. Places
    lie in the `area` (two opposite corners), by default around the hotspot; on the samples' edges, if they
    have any; or among the `candidates`. Points are given as in `Network.coordinates`.
    """
    if not 0 <= count <= MOST_PLACES or not (travel is None or travel > 0):
        raise InputError(f"ask for up to {MOST_PLACES} places, and a travel limit above zero")
    rating, usable = _rated(samples, values, membership, direction, seed)
    xy, members = samples.xy[usable], rating[usable] >= 0.5
    box = box_around(xy, members | ~members.any()) if area is None else _box(samples, area)
    ground = ground_of(box, xy, members)
    ratings = Ratings(xy, rating[usable], ground)
    options, names = _options(samples, candidates, ground, box)
    if candidates is None and options is not ground.xy:
        # Along pipes and rivers, the land between is no concern.
        ground = Ground(options, np.ones(len(options)))
    origin = None if start is None else _on_plane(samples, start, 1, "the start")[0]
    route = choose_route(ratings, ground, options, count, origin, travel or np.inf)
    places = [
        place_at(options[row], leg, names.get(row), samples, rating, ratings)
        for row, leg in zip(route, legs(options[route], origin).tolist(), strict=True)
    ]
    return Survey(places, samples, rating, box, None if start is None else np.ravel(start), ratings)


def places_for_alarm(
    alarm: Alarm,
    network: Network,
    count: int = 5,
    start: ArrayLike | None = None,
    travel: float | None = None,
) -> list[Place]:
    """The places that would best outline an alarm's hotspot. None where its sites have no positions."""
    membership = alarm_ratings(alarm, network)
    if not (np.isfinite(network.xy).all(axis=1) & (membership >= 0.5)).any():
        return []
    return task(network, membership=membership, count=count, start=start, travel=travel).places


def alarm_ratings(alarm: Alarm, network: Network) -> Floats:
    """Each of the network's sites' membership of the alarm."""
    ratings = dict.fromkeys(alarm.involved, 1.0) | {part.site: part.membership for part in alarm.evidence}
    return np.array([ratings.get(site, 0.0) for site in network.sites])


def _rated(
    samples: Network, values: ArrayLike | None, membership: ArrayLike | None, direction: str, seed: int
) -> tuple[Floats, NDArray[np.bool_]]:
    """Each sample's membership, and whether it has both a position and a value."""
    given = np.asarray(membership if values is None else values, np.float64)
    if given.shape != (len(samples.sites),) or (values is None) == (membership is None):
        raise InputError("give a value, or else a membership rating, for each sample")
    if not (usable := np.isfinite(given) & np.isfinite(samples.xy).all(axis=1)).any():
        raise InputError("no sample has both a position and a value")
    rating, edges = np.where(usable, given, 0), samples.edges
    if values is not None:
        if edges is not None:
            edges = (usable.cumsum() - 1)[edges[usable[edges].all(axis=1)]]
        rating[usable] = rate(samples.xy[usable], given[usable], edges, direction, seed)
    return rating, usable


def _on_plane(samples: Network, points: ArrayLike, count: int, name: str) -> Floats:
    given = np.asarray(points, np.float64)
    limit = (360, 90) if samples.geographic else np.inf
    if given.size != 2 * count or not (np.abs(given.reshape(-1, 2)) < limit).all():
        raise InputError(f"{name} needs {count} point(s) in {'degrees' if samples.geographic else 'metres'}")
    return samples.to_xy(given.reshape(-1, 2))


def _box(samples: Network, area: ArrayLike) -> Floats:
    box = np.sort(_on_plane(samples, area, 2, "the area"), axis=0)
    if not (box[1] > box[0]).all():
        raise InputError("the area's corners must differ in both directions")
    return box


def _options(
    samples: Network, candidates: Network | None, ground: Ground, box: Floats
) -> tuple[Floats, dict[int, str]]:
    """The places that can be sampled, with any names."""
    if candidates is not None:
        placed = np.flatnonzero(np.isfinite(candidates.coordinates).all(axis=1))
        if candidates.geographic != samples.geographic or not len(placed):
            raise InputError(
                f"the candidates need {'lat,lon' if samples.geographic else 'x,y'}, as the samples have"
            )
        xy = samples.to_xy(candidates.coordinates[placed])
        beyond = np.hypot(*(xy - np.clip(xy, box[0], box[1])).T)
        rows = np.lexsort([np.random.default_rng(0).random(len(xy)), beyond])[:MOST_CANDIDATES]
        return xy[rows], {number: candidates.sites[row] for number, row in enumerate(placed[rows])}
    if samples.edges is not None:
        upper, lower = samples.xy[samples.edges.T]
        xy = np.vstack([upper + share * (lower - upper) for share in (0.25, 0.5, 0.75)])
        if len(xy := xy[((xy >= box[0]) & (xy <= box[1])).all(axis=1)]):
            return xy[:: 1 + len(xy) // 800], {}
    return ground.xy, {}
