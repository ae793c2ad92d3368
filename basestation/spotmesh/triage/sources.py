"""What there is to track: a station's alarms, a recording's, or a table of raised sites."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from spotmesh.errors import InputError
from spotmesh.files import Table
from spotmesh.network import Network
from spotmesh.records import Alarm
from spotmesh.store import Archive

STATION_HOTSPOTS = 200


def lists_raised_sites(table: Table) -> bool:
    return table.has("site") and set(table.columns) <= set(map(table.find, ("site", "time", "date", "clock")))


def raised_sites(table: Table, network: Network) -> list[tuple[float, list[str]]]:
    if not network.sites:
        raise InputError("to tell which sites are neighbours, give --sites or --edges")
    names = table.text("site")
    for row, name in enumerate(names):
        if name not in network.index:
            raise table.error(f"{name!r} is not among the sites", row)
    return [(time, [name]) for time, name in zip(table.times("time").tolist(), names, strict=True)]


def histories_of(changes: Iterable[Alarm]) -> list[list[Alarm]]:
    histories = defaultdict(list)
    for alarm in changes:
        histories[alarm.id].append(alarm)
    return list(histories.values())


def station_histories(archive: Archive, channel: str | None) -> list[list[Alarm]]:
    """The revisions of the latest hotspots."""
    alarms = (case.alarm for case in archive.cases())
    wanted = [alarm for alarm in alarms if alarm.kind == "hotspot" and channel in (None, alarm.channel)]
    return [archive.revisions(alarm.id) or [alarm] for alarm in wanted[:STATION_HOTSPOTS]]


def station_network(listed: Network, archive: Archive) -> Network:
    """With the sites that have joined since, and each where it last said that it was."""
    rows = archive.query("SELECT name, x, y FROM sites WHERE x IS NOT NULL")
    points = np.array([row[1:] for row in rows], np.float64).reshape(-1, 2)
    return placed(listed, Network(tuple(row[0] for row in rows), points))


def placed(listed: Network, reported: Network) -> Network:
    """The listed sites and any others that reported, at their reported positions where they gave any."""
    joined = [site for site in reported.sites if site not in listed.index]
    network = replace(
        listed,
        sites=(*listed.sites, *joined),
        coordinates=np.vstack([listed.coordinates, np.full((len(joined), 2), np.nan)]),
        population=None if listed.population is None else np.r_[listed.population, np.zeros(len(joined))],
    )
    rows = np.array([network.index[site] for site in reported.sites], np.intp)
    known = ~np.isnan(reported.coordinates[:, 0])
    network.coordinates[rows[known]] = reported.coordinates[known]
    return network
