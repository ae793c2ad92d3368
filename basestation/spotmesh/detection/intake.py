"""The intake's arrays, and how `Readings` become the rows that it admits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.detection.admission import ROW, admit, close_step
from spotmesh.detection.arrays import Records, grown
from spotmesh.detection.atlas import Names
from spotmesh.detection.checks import check_streams
from spotmesh.detection.ledger import Context
from spotmesh.detection.streams import CELL, CHANNEL, CLOCK, OPEN_STEPS, SITE, STREAM
from spotmesh.records import Flag, Readings
from spotmesh.scanning.compiled import Floats
from spotmesh.settings.detection import BATTERY

LEAST_ALLOWANCE = 30.0
NO_FIX_DEGREES = 0.01
"""A GPS with no fix reports 0,0, or very near it."""
LARGEST_VALUE = 1e30
"""Beyond this a square would overflow single precision, and no sensor reads so much."""


@dataclass
class Intake:
    clocks: Records = field(default_factory=lambda: CLOCK.reshape(1).copy())
    sites: Records = field(default_factory=lambda: np.zeros(0, SITE.dtype))
    channels: Records = field(default_factory=lambda: np.zeros(0, CHANNEL.dtype))
    streams: Records = field(default_factory=lambda: np.zeros((0, 0), STREAM.dtype))
    cells: Records = field(default_factory=lambda: np.zeros((OPEN_STEPS, 0, 0), CELL.dtype))

    @property
    def clock(self) -> Any:
        return self.clocks[0]

    def configure(self, context: Context, step: float, present: int) -> None:
        """Read the settings and make room. The first `present` sites count even before they report."""
        settings, clock = context.settings, self.clock
        sites, channels = len(context.atlas.sites.names), len(context.channels.names)
        room = max(sites * 5 // 4, 8) if sites > len(self.sites) else len(self.sites)
        self.sites, self.channels = (
            grown(self.sites, (room,), SITE),
            grown(self.channels, (channels,), CHANNEL),
        )
        self.streams = grown(self.streams, (channels, room), STREAM)
        self.cells = grown(self.cells, (OPEN_STEPS, channels, room), CELL)
        clock["step"], clock["nudge"] = step, context.atlas.nudge
        clock["sites"] = max(clock["sites"], present)
        clock["allowance"] = settings.detection.allowance or max(2 * step, LEAST_ALLOWANCE)
        clock["every_step"] = any(channel.kind == "count" for channel in settings.channels.values())
        low_battery = np.nan if settings.detection.low_battery is None else settings.detection.low_battery
        for number, name in enumerate(context.channels.names):
            channel, battery = settings.channel(name), name.lower() == BATTERY
            watched = not battery and (settings.direction(name) != "none" or name in settings.channels)
            low, high = channel.valid or (-LARGEST_VALUE, LARGEST_VALUE)
            self.channels[number] = low, high, channel.kind == "count", watched, battery, low_battery

    def admit(self, rows: Records, first: int, until: float) -> tuple[int, int]:
        return admit(self.clocks, self.sites, self.channels, self.streams, self.cells, rows, first, until)

    def check(self) -> None:
        check_streams(self.clock, self.sites, self.channels, self.streams)

    def close(self) -> tuple[float, Floats, NDArray[np.int32]]:
        return close_step(self.clocks, self.channels, self.streams, self.cells)


class Lookup:
    """Our numbers for a caller's list of names. It is kept while the caller passes the same list."""

    def __init__(self) -> None:
        self._names: Sequence[str] = ()
        self._numbers = np.empty(0, np.int32)

    def __call__(self, names: Sequence[str], used: NDArray[np.int32], known: Names) -> NDArray[np.int32]:
        if names is not self._names:
            self._names, self._numbers = names, np.empty(0, np.int32)
        self._numbers = grown(self._numbers, (len(names),), -1)
        numbers = self._numbers[used]
        if (new := used[numbers < 0]).size:
            # In order of first appearance, so that the numbers do not depend on how the caller numbers them.
            for index in dict.fromkeys(new.tolist()):
                self._numbers[index] = known.number(names[index])
            numbers = self._numbers[used]
        return numbers


def rows_of(readings: Readings, context: Context, sites: Lookup, channels: Lookup, clock: float) -> Records:
    """The readings that count, with arrival times that never go back."""
    usable = np.isfinite(readings.value + readings.time + readings.received)
    usable &= readings.flags & np.uint8(Flag.CACHED | Flag.UNWATCHED) == 0
    if not usable.all():
        readings = readings[usable]
    rows = np.zeros(len(readings), ROW)
    rows["site"] = sites(readings.sites, readings.site, context.atlas.sites)
    rows["channel"] = channels(readings.channels, readings.channel, context.channels)
    rows["time"], rows["value"] = readings.time, readings.value
    rows["received"] = np.maximum(np.maximum.accumulate(readings.received), clock)
    rows["restamped"] = readings.flags & np.uint8(Flag.RESTAMPED)
    rows["place"] = np.nan
    if (position := readings.position) is not None:
        fixed = np.isfinite(position).all(axis=1)
        if context.atlas.geographic:
            fixed &= (np.abs(position) >= NO_FIX_DEGREES).any(axis=1)
        rows["place"][fixed] = position[fixed]
    return rows
