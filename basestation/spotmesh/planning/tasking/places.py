"""The places proposed, with their reasons, and the ratings that they came from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spotmesh.network import Network
from spotmesh.planning.tasking.ratings import Floats, Ratings
from spotmesh.triage.tracks import compass_point
from spotmesh.units import count_of


@dataclass(frozen=True)
class Place:
    coordinates: tuple[float, float]
    """As in `Network.coordinates`."""
    geographic: bool
    membership: float
    """The rating expected there, from 0 to 1."""
    leg: float
    """Metres from the place before, or from the start."""
    reason: str
    site: str | None = None
    """Its name, if it was picked from a list."""

    def as_json(self) -> dict[str, Any]:
        position = dict(zip(("lon", "lat") if self.geographic else ("x", "y"), self.coordinates, strict=True))
        return position | {name: getattr(self, name) for name in ("membership", "leg", "reason", "site")}


@dataclass(frozen=True, eq=False)
class Survey:
    places: list[Place]
    """In the order to visit."""
    samples: Network
    membership: Floats
    """The rating of each sample."""
    area: Floats
    """The lower and upper corner of the ground considered, on the plane of `samples.xy`."""
    start: Floats | None
    _ratings: Ratings = field(repr=False)

    def rating_at(self, coordinates: ArrayLike) -> Floats:
        """The membership expected at each point. The hotspot's outline is where this is one half."""
        return self._ratings.at(self.samples.to_xy(np.asarray(coordinates, np.float64).reshape(-1, 2)))

    @property
    def travel(self) -> float:
        return sum(place.leg for place in self.places)

    @property
    def summary(self) -> str:
        inside, rated = int((self.membership >= 0.5).sum()), count_of(len(self.membership), "sample")
        found = (
            f"The likeliest hotspot holds {inside} of {rated}."
            if inside
            else f"No hotspot stands out in {rated}."
        )
        return f"{found} Next: {count_of(len(self.places), 'place')}, on a way of {self.travel:,.0f} m."

    def table(self) -> tuple[list[str], list[list[object]]]:
        """Column names and a row per place, for people."""
        axes, order = (["Lat", "Lon"], -1) if self.samples.geographic else (["x", "y"], 1)
        return ["Place", *axes, "Leg", "Membership", "Why"], [
            [
                place.site or number,
                *place.coordinates[::order],
                f"{place.leg:,.0f} m",
                place.membership,
                place.reason,
            ]
            for number, place in enumerate(self.places, 1)
        ]

    def as_json(self) -> dict[str, Any]:
        ratings = dict(zip(self.samples.sites, self.membership.round(3).tolist(), strict=True))
        return {
            "places": [place.as_json() for place in self.places],
            "travel": self.travel,
            "membership": ratings,
        }


def place_at(
    xy: Floats, leg: float, name: str | None, samples: Network, membership: Floats, ratings: Ratings
) -> Place:
    east, north = samples.to_coordinates(xy[None])[0].round(6 if samples.geographic else 2).tolist()
    rating, members = float(ratings.at(xy[None])[0]), samples.xy[membership >= 0.5]
    nearest = samples.sites[np.nanargmin(np.hypot(*(samples.xy - xy).T))]
    reason = "no hotspot yet: little is known here"
    if len(members):
        side = compass_point(float(np.degrees(np.arctan2(*(xy - members.mean(axis=0))))))
        reason = f"on the uncertain {side} edge"
        if rating > 0.75:
            reason = f"inside to the {side}, in case of a gap"
        elif rating < 0.25:
            reason = f"beyond the {side} edge, in case it reaches further"
    reason += f", near {samples.names.get(nearest, nearest)}"
    return Place((east, north), samples.geographic, round(rating, 2), round(leg, 1), reason, name)
