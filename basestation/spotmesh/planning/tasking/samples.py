"""Samples from a table, or from a station's recent readings."""

import numpy as np

from spotmesh.errors import InputError, suggestion
from spotmesh.files import Hints, network_of, read_table
from spotmesh.files.sites import positions
from spotmesh.files.table import Source
from spotmesh.network import Network, project
from spotmesh.planning.tasking.ratings import Floats
from spotmesh.store import Archive

SAME_PLACE = 5.0
"""Readings within a square of this many metres make one sample."""


def table_samples(source: Source, edges: Source | None, hints: Hints) -> tuple[Network, dict[str, Floats]]:
    """A row per sample, with a position. Returns them with their `values`, or their `membership` ratings."""
    table = read_table(source, hints)
    points, geographic = positions(table)
    if points is None or not len(table):
        raise table.error("expected a row for each sample, with lat,lon or x,y")
    if edges is not None or (
        table.has("site") and len(set(table.text("site", missing=True)) - {""}) == len(table)
    ):
        samples = network_of(table, edges, hints)
    else:
        samples = Network(tuple(f"sample {row + 1}" for row in range(len(table))), points, geographic)
    if not table.has("membership"):
        return samples, {"values": table.numbers("value", missing=True)}
    ratings = table.numbers("membership", missing=True)
    if (wrong := (ratings < 0) | (ratings > 1)).any():
        raise table.cell_error("membership", int(wrong.argmax()), "from 0 to 1")
    return samples, {"membership": ratings}


def station_samples(archive: Archive, channel: str, since: float, geographic: bool) -> tuple[Network, Floats]:
    """The mean reading at each place since a time, named by the site that first read there."""
    names, rows = [], [np.empty((0, 3))]
    for piece in archive.readings(since):
        if channel in piece.channels and piece.position is not None:
            table = np.column_stack([piece.position, piece.value])
            wanted = (piece.channel == piece.channels.index(channel)) & (piece.time > since)
            wanted &= np.isfinite(table).all(axis=1)
            names += [piece.sites[site] for site in piece.site[wanted].tolist()]
            rows.append(table[wanted])
    if not names:
        known = {name for _, name in archive.series()}
        advice = "" if channel in known or not known else f": {suggestion(channel, known)}"
        raise InputError(f"there is no recent reading of {channel!r} with a position{advice}")
    points, values = np.hsplit(np.vstack(rows), [2])
    cells = np.round((project(points, points[:1]) if geographic else points) / SAME_PLACE)
    _, first, place = np.unique(cells[:, 0] + 1j * cells[:, 1], return_index=True, return_inverse=True)
    means, order = np.bincount(place, values[:, 0]) / np.bincount(place), np.argsort(first)
    sites = tuple(f"{names[row]} #{number}" for number, row in enumerate(first[order], 1))
    return Network(sites, points[first[order]], geographic), means[order]


def last_position(archive: Archive, site: str, since: float) -> Floats:
    """Where a node was at its latest reading."""
    latest, position = -np.inf, None
    for piece in archive.readings(since):
        if site in piece.sites and piece.position is not None:
            times = np.where(
                (piece.site == piece.sites.index(site)) & ~np.isnan(piece.position[:, 0]), piece.time, -np.inf
            )
            if times.max() > latest:
                latest, position = times.max(), piece.position[times.argmax()]
    if position is None:
        raise InputError(f"the node {site!r} has given no recent position: say where it is with --start")
    return np.asarray(position)
