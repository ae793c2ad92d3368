"""Readings over time, and what repeats in them."""

from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from spotmesh.station import Station
from spotmesh.store.views import QUARTER_HOUR, network_medians
from spotmesh.units import DAY, HOUR, iso
from spotmesh.web.console.endpoints import Json, Period, rounded, times
from spotmesh.web.console.presence import detector_status
from spotmesh.web.console.sitemap import steps_worth_reading
from spotmesh.web.console.status import stored_span

GAP = 5
"""A line is broken where readings are this many times further apart than usual."""

Column = NDArray[np.float64]


class Series(Period):
    channel: str
    site: str | None = None


class Timeline(Series):
    points: Annotated[int, Field(ge=10, le=20_000)] = 1600


class Periodic(Series):
    zone: ZoneInfo = ZoneInfo("UTC")


def timeline(station: Station, asked: Timeline) -> Json:
    start, end = asked.within(*stored_span(station))
    period = {"from": iso(start), "to": iso(end)}
    if asked.site is None:
        steps = station.archive.step_summary(asked.channel, start, end, asked.points // 2)
        time, *columns = with_gaps(steps.end, steps.median, steps.lowest, steps.highest)
        levels = dict(zip(("median", "lowest", "highest"), map(rounded, columns), strict=True))
        return period | {"network": {"time": times(time)} | levels}
    history = station.archive.history(asked.site, asked.channel, start, end)
    kept = extremes(history.time, history.value, asked.points // 2)
    time, value = with_gaps(history.time[kept], history.value[kept])
    readings = {"count": len(history.time), "time": times(time), "value": value.tolist()}
    return period | {"readings": readings, "normal": _band(station, asked.site, asked.channel, start, end)}


def extremes(time: Column, value: Column, parts: int) -> NDArray[np.int64]:
    """The rows of the lowest and the highest value in each of so many equal parts of the time, in order."""
    if len(time) <= 2 * parts:
        return np.arange(len(time))
    starts = np.unique(np.searchsorted(time, np.linspace(time[0], time[-1], parts, endpoint=False)))
    stretches = zip(starts, np.split(value, starts[1:]), strict=True)
    return np.unique([start + np.array([part.argmin(), part.argmax()]) for start, part in stretches])


def with_gaps(time: Column, *columns: Column) -> list[Column]:
    """Put a blank in each gap, so that no line is drawn through a time that nobody measured."""
    waits = np.diff(time)
    after = np.flatnonzero(waits > GAP * np.percentile(waits, 75)) if len(waits) else np.empty(0, np.int64)
    blanks = [np.insert(column, after + 1, np.nan) for column in columns]
    return [np.insert(time, after + 1, time[after] + waits[after] / 2), *blanks]


def _band(station: Station, site: str, channel: str, start: float, end: float) -> Json:
    steps = station.archive.steps(channel, start, end, steps_worth_reading(len(station.network.sites)))
    rows = []
    if steps and site in steps[0].sites:
        number = steps[0].sites.index(site)
        middle = (detector_status(station).step or 0.0) / 2
        rows = [(step.end - middle, step.low[number], step.high[number]) for step in steps]
    table = np.array(rows, np.float64).reshape(-1, 3)
    time, low, high = table[np.isfinite(table).all(axis=1)].T
    return {"time": times(time), "low": rounded(low), "high": rounded(high)}


def periodic(station: Station, asked: Periodic) -> Json:
    """Hours by weekday within the period. Months are of all time, since they are how a period is picked."""
    if asked.site is None:
        time, value = network_medians(station.archive, asked.channel, detector_status(station).step or 0.0).T
    else:
        time, value, *_ = station.archive.history(asked.site, asked.channel)
    start, end = asked.within(-np.inf, np.inf)
    inside = (start <= time) & (time <= end)
    clock = _local(time, asked.zone)
    # 1 January 1970 was a Thursday, three days into the week.
    hours = _means((clock[inside] + 3 * int(DAY)) // int(HOUR) % 168, 168, time[inside], value[inside])
    month = clock.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12
    week = [hours[first : first + 24] for first in range(0, 168, 24)]
    return {"hours": week, "months": _means(month, 12, time, value)}


def _local(time: Column, zone: ZoneInfo) -> NDArray[np.int64]:
    """What a clock in the zone read at each time, in seconds. The times are in order."""
    quarter = time.astype(np.int64) // QUARTER_HOUR
    firsts = np.flatnonzero(np.diff(quarter, prepend=-(2**62)))
    offsets = [
        datetime.fromtimestamp(first, zone).replace(tzinfo=UTC).timestamp() - first
        for first in (quarter[firsts] * QUARTER_HOUR).tolist()
    ]
    return np.asarray(time + np.repeat(offsets, np.diff(firsts, append=len(time))), np.int64)


def _means(cell: NDArray[np.int64], cells: int, time: Column, value: Column) -> list[Json | None]:
    counts, latest = np.bincount(cell, minlength=cells), np.full(cells, -np.inf)
    np.maximum.at(latest, cell, time)
    means = rounded(np.bincount(cell, value, cells) / np.maximum(counts, 1))
    return [
        {"mean": mean, "latest": iso(last)} if count else None
        for mean, last, count in zip(means, latest.tolist(), counts, strict=True)
    ]
