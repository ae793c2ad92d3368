"""Choose the places that would settle most doubt, and the order in which to visit them."""

import numpy as np

from spotmesh.planning.tasking.ratings import NOISE, Floats, Ground, Ratings, distances

APART = 0.4
"""Places keep this share of the ratings' reach from one another, unless there is no other choice."""
DETOUR = 0.2
"""Under a travel limit, a detour of one place's share of it must be worth this much more than no detour."""


def choose_route(
    ratings: Ratings, ground: Ground, places: Floats, count: int, start: Floats | None, travel: float
) -> list[int]:
    """Rows of `places`, in the order to visit, on a way no longer than `travel`.

    A place is worth the variance that a sample there would remove from the ground around it, weighted by how
    unsure that ground's membership is. Each choice is counted as made before the next, so they spread out.
    """
    known_places, known_ground = ratings.known(places), ratings.known(ground.xy)
    doubt = ground.area * ratings.doubt(ground.xy, known_ground)
    shared = ratings.likeness(places, ground.xy) - known_places.T @ known_ground
    route: list[int] = []
    for _ in range(count):
        variance = 1 + NOISE - np.square(known_places).sum(axis=0)
        detours = _detours(places, places[route], start)
        detour, left = detours.min(axis=1), travel - legs(places[route], start).sum()
        worth = np.square(shared) @ doubt / variance / (1 + DETOUR * detour * count / travel)
        worth[(distances(places, places[route]) < APART * ratings.reach).any(axis=1)] *= 1e-6
        worth[detour > left], worth[route] = -1, -1
        if worth[best := int(worth.argmax())] < 0:
            break
        route.insert(int(detours[best].argmin()), best)
        news = ratings.likeness(places, places[[best]])[:, 0] - known_places[:, best] @ known_places
        shared -= np.outer(news / variance[best], shared[best])
        known_places = np.vstack([known_places, news / np.sqrt(variance[best])])
    return route


def legs(stops: Floats, start: Floats | None) -> Floats:
    """The way to each stop from the one before."""
    lengths: Floats = np.hypot(*np.diff(stops, axis=0, prepend=stops[:1] if start is None else [start]).T)
    return lengths


def _detours(places: Floats, stops: Floats, start: Floats | None) -> Floats:
    """How much longer the way gets if each place is visited before each stop, or last."""
    onward = np.pad(distances(places, stops), ((0, 0), (0, 1)))
    there = np.roll(onward, 1, axis=1)
    if start is not None:
        there[:, 0] = np.hypot(*(places - start).T)
    detours: Floats = there + onward - np.append(legs(stops, start), 0.0)
    return detours
