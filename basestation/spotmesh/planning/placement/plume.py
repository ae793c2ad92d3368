"""Scenarios from a steady Gaussian plume: every source under every wind of a wind rose."""

import numpy as np

from spotmesh.errors import InputError
from spotmesh.files import Hints, Table, network_of, read_table
from spotmesh.files.hints import NO_HINTS
from spotmesh.files.sites import positions
from spotmesh.files.table import Source
from spotmesh.planning.placement.candidates import amounts, each_type_at, read_types, weights
from spotmesh.planning.placement.problem import Floats, Indices, Problem, check_size, rows_of
from spotmesh.units import HOUR, MINUTE

CALM = 0.5
"""The model fails in still air, so slower winds count as this many metres a second."""
FAN = 7.5
"""Degrees between the bearings tried within a sector, so that sensors are not drawn to its middle line."""

# Briggs's spreads over open country, by Pasquill's class. At x metres downwind:
# across = a x / sqrt(1 + 0.0001 x), up = b x (1 + c x)^d.
_BRIGGS = {
    "A": (0.22, 0.20, 0.0, 0.0),
    "B": (0.16, 0.12, 0.0, 0.0),
    "C": (0.11, 0.08, 0.0002, -0.5),
    "D": (0.08, 0.06, 0.0015, -0.5),
    "E": (0.06, 0.03, 0.0003, -1.0),
    "F": (0.04, 0.016, 0.0003, -1.0),
}
_COMPASS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"


def from_plume(
    sources: Source,
    wind: Source,
    sites: Source,
    *,
    types: Source | None = None,
    threshold: float = 1.0,
    horizon: float = 2 * HOUR,
    hints: Hints = NO_HINTS,
) -> Problem:
    """Minutes until each sensor at the `sites` sees over `threshold` micrograms a cubic metre.

    `sources` has positions and may have `rate` (g/s), `height` (m) and `probability`. `wind` has `direction`
    (whence it blows) and `speed` (m/s), and may have `frequency` and `stability` (A to F).
    """
    origins, rose, table = (read_table(source, hints) for source in (sources, wind, sites))
    network, kinds = network_of(table, None, hints), read_types(types, threshold, hints)
    points, geographic = positions(origins)
    if points is None or np.isnan(points).any() or geographic != network.geographic or not len(points):
        raise origins.error(
            f"each source needs {'lat,lon' if network.geographic else 'x,y'}, as the sites have"
        )
    xy, inlets = network.xy[rows_of(network.sites, network)], amounts(table, "height", 2.0)
    bearing, speed, spreads, frequency = _winds(rose)
    check_size(len(points) * len(bearing) * len(xy) * len(kinds.names) // 10)
    pairs: list[tuple[Indices, Indices, Floats]] = []
    releases = zip(
        network.to_xy(points), amounts(origins, "rate", 1.0), amounts(origins, "height", 2.0), strict=True
    )
    for number, (origin, rate, height) in enumerate(releases):
        east, north = (xy - origin).T
        along = -np.sin(bearing) * east - np.cos(bearing) * north
        across = np.cos(bearing) * east - np.sin(bearing) * north
        level = (
            1e6 * rate * dilution(along, across, inlets, height, speed, spreads) * (along / speed < horizon)
        )
        winds, seen = np.nonzero(np.hstack([level > least for least in kinds.threshold]))
        pairs.append((number * len(bearing) + winds, seen, (along / speed)[winds, seen % len(xy)] / MINUTE))
    scenario, sensor, minutes = (np.concatenate(column) for column in zip(*pairs, strict=True))
    if not len(minutes):
        raise InputError("no site ever sees a plume: check the positions, the rates and the threshold")
    weight = np.outer(weights(origins, "probability", "weight"), frequency).ravel()
    offered, miss = each_type_at(list(network.sites), kinds, table), np.full(len(weight), horizon / MINUTE)
    return Problem(offered, weight, miss, scenario, sensor, minutes, "time", "min", network)


def dilution(
    along: Floats, across: Floats, inlet: Floats, height: float, speed: Floats, spreads: Floats
) -> Floats:
    """Concentration for a unit rate, in s/m3, with the ground as a mirror."""
    distance, (a, b, c, d) = np.maximum(along, 1.0), spreads
    wide, tall = a * distance / np.sqrt(1 + 1e-4 * distance), b * distance * (1 + c * distance) ** d
    vertical = np.exp(-0.5 * ((inlet - height) / tall) ** 2) + np.exp(-0.5 * ((inlet + height) / tall) ** 2)
    return np.where(
        along >= 0, np.exp(-0.5 * (across / wide) ** 2) * vertical / (2 * np.pi * speed * wide * tall), 0
    )


def _winds(rose: Table) -> tuple[Floats, Floats, Floats, Floats]:
    """Bearings in radians, speeds and Briggs's figures, as columns, and each wind's weight."""
    named = {name: 22.5 * number for number, name in enumerate(_COMPASS.split())}
    degrees = rose.numbers_or_nan("direction")
    degrees = np.where(
        np.isnan(degrees), [named.get(word.upper(), np.nan) for word in rose.text("direction")], degrees
    )
    if (wrong := ~((degrees >= 0) & (degrees <= 360))).any():
        raise rose.cell_error("direction", int(wrong.argmax()), "0 to 360 degrees, or a point such as NNW")
    classes = (
        [word.upper() for word in rose.text("stability")] if rose.has("stability") else ["D"] * len(rose)
    )
    for row, word in enumerate(classes):
        if word not in _BRIGGS:
            raise rose.cell_error("stability", row, "a class from A to F")
    frequency, bearings = weights(rose, "frequency", "probability", "weight"), np.unique(degrees % 360)
    sector = min(np.diff(bearings, append=bearings[0] + 360).min(), 45)
    count = int(np.ceil(sector / FAN))
    fan = np.radians(degrees[:, None] + ((np.arange(count) + 0.5) / count - 0.5) * sector).reshape(-1, 1)
    speed = np.maximum(amounts(rose, "speed"), CALM).repeat(count)[:, None]
    spreads = np.array([_BRIGGS[word] for word in classes]).repeat(count, axis=0).T[:, :, None]
    return fan, speed, spreads, frequency.repeat(count)
