"""What the map shows: the sites, and how they stood at a time or over a period."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from starlette.responses import FileResponse

from spotmesh.network import Network
from spotmesh.records import Alarm, Step
from spotmesh.station import Station
from spotmesh.store.views import EVENTS, Choice, cleared_cases, last_revisions, most_unusual_steps
from spotmesh.web.console.endpoints import Json, NotFound, Period, Question, Time, rounded, time_of
from spotmesh.web.console.presence import STALE_STEPS, Presence, detector_status, patience
from spotmesh.web.console.status import stored_span

MOST_OUTLINES = 20
_FIELDS = ("value", "low", "high", "score")
_VALUE, _SCORE = 0, 3

Table = NDArray[np.float64]
"""A row for each of _FIELDS, and a column for each site of the network."""


class Moment(Period):
    channel: str | None = None
    at: Time | None = None


def network(station: Station, _: Question) -> Json:
    sites, console = station.network, station.settings.console
    x, y = sites.coordinates.round(7).T.tolist()
    return {
        "geographic": sites.geographic,
        "sites": sites.sites,
        "names": sites.names,
        "x": x,
        "y": y,
        "edges": sites.neighbours.tolist(),
        "derived_edges": sites.edges is None,
        "backdrop": {
            "tiles": console.tiles,
            "attribution": console.attribution,
            "layer": console.layer is not None,
            "floor_plan": console.floor_plan and console.floor_plan_bounds,
        },
    }


def layer(station: Station, _: Question) -> FileResponse:
    return _file(station, "layer", station.settings.console.layer)


def floor_plan(station: Station, _: Question) -> FileResponse:
    return _file(station, "floor_plan", station.settings.console.floor_plan)


def _file(station: Station, key: str, name: Path | None) -> FileResponse:
    if name is None or not (path := station.folder.path / name).is_file():
        raise NotFound(f"console.{key} names no file in the station's folder")
    # An SVG may hold scripts, which would run if it were opened on its own.
    return FileResponse(path, headers={"Content-Security-Policy": "sandbox", "Cache-Control": "no-cache"})


def steps_worth_reading(sites: int) -> int:
    """A stored step is read whole, so fewer are read of a large network."""
    return int(np.clip(1_000_000 // max(sites, 1), 50, 400))


def snapshot(station: Station, asked: Moment) -> Json:
    sites, channel = station.network, asked.channel or ""
    if asked.at is None and (asked.start, asked.end) != (None, None):
        start, end = asked.within(*stored_span(station))
        table, time = _peaks(station, sites, channel, start, end), None
        alarms = _alarms(station, Choice(start, end, EVENTS, asked.channel))
    else:
        table, time = _standing(station, sites, channel, asked.at)
        alarms = _alarms_at(station, asked.channel, asked.at)
    hotspots = [
        {"id": alarm.id, "severity": alarm.severity, "membership": _membership(alarm)} for alarm in alarms
    ]
    columns = {name: rounded(row) for name, row in zip(_FIELDS, table, strict=True)}
    return {"channel": asked.channel, "time": time_of(time), "hotspots": hotspots} | columns


def _standing(station: Station, sites: Network, channel: str, at: float | None) -> tuple[Table, float | None]:
    """Each site's last step, if that is recent. An old one is left out, so that it cannot pass for calm."""
    time, length = station.now() if at is None else at, detector_status(station).step
    since = time - patience(length)
    steps = station.archive.steps(channel, since, time, most=20 * STALE_STEPS)[-STALE_STEPS:]
    table = np.full((len(_FIELDS), len(sites.sites)), np.nan)
    for step in _tables(steps, sites):
        table = np.where(np.isfinite(step[_VALUE]), step, table)
    if at is None:
        _add_unscored(table, sites, channel, Presence(station))
    return table, steps[-1].end if steps else None


def _add_unscored(table: Table, sites: Network, channel: str, present: Presence) -> None:
    """Give the sites that are in no recent step, but are still reporting, their last reading."""
    blank = {sites.sites[column] for column in np.flatnonzero(np.isnan(table[_VALUE]))}
    for site, own_channel, _, received, value in present.latest:
        if site in blank and own_channel == channel and present.is_reporting(site, received):
            table[_VALUE, sites.index[site]] = value


def _peaks(station: Station, sites: Network, channel: str, start: float, end: float) -> Table:
    """Each site where it was furthest from normal."""
    ends = most_unusual_steps(station.archive, channel, start, end, steps_worth_reading(len(sites.sites)))
    steps = list(filter(None, (station.archive.step_at(channel, time) for time in ends)))
    table = np.full((len(_FIELDS), len(sites.sites)), np.nan)
    for step in _tables(steps, sites):
        further = np.nan_to_num(np.abs(step[_SCORE]), nan=-1) >= np.nan_to_num(np.abs(table[_SCORE]), nan=-1)
        table = np.where(further & np.isfinite(step[_VALUE]), step, table)
    return table


def _tables(steps: list[Step], sites: Network) -> list[Table]:
    """Stored sites keep their numbers, so those of the last step read serve for all."""
    if not steps:
        return []
    stored = {site: number for number, site in enumerate(steps[-1].sites)}
    columns = np.array([stored.get(site, len(stored)) for site in sites.sites], np.int64)
    tables = []
    for step in steps:
        table = np.full((len(_FIELDS), len(stored) + 1), np.nan)
        table[:, : len(step.sites)] = step.value, step.low, step.high, step.score
        tables.append(table[:, columns])
    return tables


def _alarms(station: Station, choice: Choice) -> list[Alarm]:
    """The strongest, which are given an outline."""
    cases = [*station.alarms.open(), *cleared_cases(station.archive, choice, 50 * MOST_OUTLINES)]
    events = {case.alarm.id: case.alarm for case in cases}
    return sorted(filter(choice.admits, events.values()), key=lambda alarm: -alarm.strength)[:MOST_OUTLINES]


def _alarms_at(station: Station, channel: str | None, at: float | None) -> list[Alarm]:
    if at is None:
        return _alarms(station, Choice(np.inf, np.inf, EVENTS, channel))
    then = (alarm for alarm in _alarms(station, Choice(at, at, EVENTS, channel)) if alarm.cleared != at)
    return [(last_revisions(station.archive, alarm.id, 1, at) or [alarm])[0] for alarm in then]


def _membership(alarm: Alarm) -> dict[str, float]:
    return {part.site: round(part.membership, 2) for part in alarm.evidence} or dict.fromkeys(
        alarm.sites, 1.0
    )
