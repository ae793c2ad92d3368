"""What is known of one hotspot's course, for programs and for people."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from spotmesh.triage.flow import Downstream
from spotmesh.triage.motion import Type
from spotmesh.units import HOUR, count_of, iso

_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


@dataclass(frozen=True)
class Sighting:
    time: float
    sites: tuple[str, ...]
    centre: tuple[float, ...] | None
    """As in `Network.coordinates`."""


@dataclass(frozen=True)
class Track:
    id: str
    type: Type
    heading: float | None
    """Degrees clockwise from north (from +y on a plane). None unless the centre clearly moves."""
    speed: float | None
    """Metres a second."""
    path: tuple[Sighting, ...]
    judged: int
    """Type, heading and speed are those of the last this many sightings."""
    source: str | None = None
    downstream: tuple[Downstream, ...] = ()
    split_from: str | None = None
    merged_into: str | None = None

    @property
    def sites(self) -> tuple[str, ...]:
        return self.path[-1].sites

    @property
    def compass(self) -> str | None:
        return None if self.heading is None else compass_point(self.heading)

    @property
    def summary(self) -> str:
        sizes = [len(sighting.sites) for sighting in self.path[-self.judged :]]
        was = f"from {sizes[0]} to " if self.type in ("expanding", "contracting") else ""
        kind = self.type.capitalize() if len(self.path) > 1 else "Seen once"
        text = f"{kind}, {was}{count_of(sizes[-1], 'site')}"
        if self.speed is not None:
            hourly = float(f"{self.speed * HOUR:.2g}")
            text += f", heading {self.compass} at " + (
                f"{hourly / 1000:g} km/h" if hourly >= 1000 else f"{hourly:g} m/h"
            )
        if self.source is not None:
            text += f"; likely source at or just above {self.source}"
        if self.downstream:
            text += f"; {count_of(len(self.downstream), 'site')} downstream, first {self.downstream[0].site}"
        return text + "."

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "summary": self.summary,
            "compass": self.compass,
            "began": iso(self.path[0].time),
            "seen": iso(self.path[-1].time),
            "sites": list(self.sites),
            "downstream": [vars(site) for site in self.downstream],
            "path": [{"time": iso(at.time), "size": len(at.sites), "centre": at.centre} for at in self.path],
        }


def compass_point(degrees: float) -> str:
    return _COMPASS[round(degrees / 45) % 8]


def table_of(tracks: Iterable[Track]) -> tuple[list[str], list[list[object]]]:
    """Column names and rows, for people."""
    return ["Hotspot", "First seen", "Last seen", "Lately"], [
        [found.id, iso(found.path[0].time), iso(found.path[-1].time), found.summary] for found in tracks
    ]
