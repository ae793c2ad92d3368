"""A field of simulated nodes, enrolled with a real station."""

from collections.abc import Sequence
from math import ceil, cos, radians, sqrt
from pathlib import Path
from random import Random

import numpy as np

from spotmesh.network import EARTH_RADIUS, Network
from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh_hil.simulation import Measure, Simulation

_SPACING, _SCATTER = 0.55, 0.1
"""As shares of the radio's reach: a node hears its four nearest well, and the diagonals less so."""


def lay_out(count: int, reach: float, random: Random) -> list[tuple[float, float]]:
    """A rough square grid, in metres. The first place is a corner."""
    side = ceil(sqrt(count))

    def near(cell: int) -> float:
        return (cell * _SPACING + random.uniform(-_SCATTER, _SCATTER)) * reach

    return [(near(number % side), near(number // side)) for number in range(count)]


def found_station(
    folder: Path, config: str, places: Sequence[tuple[float, float]], corner: tuple[float, float]
) -> None:
    """A station with a site at each place, measured from a corner at (lon, lat)."""
    degrees = np.degrees(np.array(places) / EARTH_RADIUS) / [cos(radians(corner[1])), 1]
    sites = tuple(f"n{number + 1:0{len(str(len(places)))}}" for number in range(len(places)))
    create_station(folder, Network(sites, (degrees + corner).round(6)), config)


def deploy(
    simulation: Simulation,
    station: Station,
    places: Sequence[tuple[float, float]],
    channels: Sequence[tuple[str, int]],
    measure: Measure,
    gateways: int = 1,
) -> None:
    """Flash a board for each site, as the station's settings say, and switch it on at its place."""
    network = station.network
    bridging = _far_apart(places, gateways)
    for number, (site, place) in enumerate(zip(network.sites, places, strict=True)):
        lon, lat = network.coordinates[number].tolist()
        with station.lock:
            config = station.ring.enroll(site, channels, station.settings.sampling(site), (lon, lat))
        simulation.add(config | {"gateway": "wifi" if number in bridging else None}, place, measure)


def _far_apart(places: Sequence[tuple[float, float]], count: int) -> list[int]:
    """The first place, and then each time the one furthest from those chosen."""
    points, chosen = np.array(places), [0]
    while len(chosen) < count:
        chosen.append(int(np.linalg.norm(points[:, None] - points[chosen], axis=2).min(axis=1).argmax()))
    return chosen
