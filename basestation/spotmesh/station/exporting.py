"""Choosing what goes into an export."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TextIO

import numpy as np

from spotmesh.errors import InputError, suggestion
from spotmesh.network import Network
from spotmesh.records import Alarm, Readings
from spotmesh.station.folder import Folder
from spotmesh.store import Archive, export


@dataclass(frozen=True)
class Selection:
    """From `since` up to but not including `until`. No sites or channels: all."""

    since: float | None = None
    until: float | None = None
    sites: Collection[str] = ()
    channels: Collection[str] = ()

    def readings(self, archive: Archive) -> Iterator[Readings]:
        start, end = (
            -math.inf if self.since is None else self.since,
            math.inf if self.until is None else self.until,
        )
        for piece in archive.readings(
            within=(start, end), series=self._takes if self.sites or self.channels else None
        ):
            yield piece[(start <= piece.time) & (piece.time < end)]

    def _takes(self, site: str, channel: str | None) -> bool:
        return (not self.sites or site in self.sites) and (not self.channels or channel in self.channels)

    def takes_alarm(self, alarm: Alarm) -> bool:
        sites = {"", *alarm.sites, *(part.site for part in alarm.evidence)}
        return any(self._takes(site, alarm.channel) for site in sites)


def export_table(
    folder: Folder, what: str, selection: Selection, *, geojson: bool
) -> Callable[[TextIO], None]:
    """Check the request, and return what writes it, so that a mistake costs nobody an existing file."""
    archive, network = Archive(folder.database), folder.network()
    series = archive.series()
    for kind, names, side in (("site", selection.sites, 0), ("channel", selection.channels, 1)):
        known = {pair[side] for pair in series}
        for name in sorted(set(names) - known):
            raise InputError(
                f"there are no readings of a {kind} {name!r}"
                + (f": {suggestion(name, known)}" if known else "")
            )
    if what == "readings":
        write = export.readings_as_geojson if geojson else export.readings_as_csv
        return partial(write, pieces=selection.readings(archive), geographic=network.geographic)
    cases = [
        case
        for case in archive.cases(selection.since, selection.until)[::-1]
        if selection.takes_alarm(case.alarm)
    ]
    if geojson:
        return partial(export.alarms_as_geojson, cases=cases, network=_as_moved(network, archive))
    return partial(export.alarms_as_csv, cases=cases)


def _as_moved(listed: Network, archive: Archive) -> Network:
    places = dict(zip(listed.sites, listed.coordinates.tolist(), strict=True))
    places |= {
        name: [x, y] for name, x, y in archive.query("SELECT name, x, y FROM sites WHERE x IS NOT NULL")
    }
    return replace(listed, sites=tuple(places), coordinates=np.array(list(places.values())).reshape(-1, 2))
