"""Turn readings into what each board is to measure, and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.ingest.intake import CLOCKS_BEGIN
from spotmesh.records import Flag, Readings
from spotmesh_protocol.samples import scaled

MOST_DECIMALS = 9


@dataclass(frozen=True)
class Cue:
    """One sample."""

    site: str
    time_ms: int
    position: tuple[int, int]
    values: dict[int, int]
    """Scaled, by the index of the channel on its node."""


class Script:
    def __init__(self, readings: Readings, geographic: bool) -> None:
        # No node ever sends these, and detection passes them over.
        self.readings = readings = readings[readings.flags & (Flag.CACHED | Flag.UNWATCHED).value == 0]
        if not len(readings):
            raise InputError("no readings are left to replay")
        if readings.received.min() < CLOCKS_BEGIN:
            raise InputError("a live station takes no readings from before 2001")
        self._placed = geographic and readings.position is not None
        self._decimals = [
            _decimals(readings.value[readings.channel == c]) for c in range(len(readings.channels))
        ]
        self._carried = {
            site: np.unique(readings.channel[readings.site == site]).tolist()
            for site in np.unique(readings.site).tolist()
        }

    @property
    def channels(self) -> dict[str, list[tuple[str, int]]]:
        """Each site's channels, with the decimals that keep their values whole."""
        return {
            self.readings.sites[site]: [(self.readings.channels[c], self._decimals[c]) for c in channels]
            for site, channels in self._carried.items()
        }

    def arrivals(self) -> Iterator[tuple[float, list[Cue]]]:
        """Each moment at which readings reached the station, with their samples."""
        for received, rows in groupby(range(len(self.readings)), self.readings.received.__getitem__):
            cues: list[Cue] = []
            for cue in map(self._cue, rows):
                last = cues[-1] if cues else None
                if last and _same_sample(last, cue):
                    last.values.update(cue.values)
                else:
                    cues.append(cue)
            yield float(received), cues

    def _cue(self, row: int) -> Cue:
        readings = self.readings
        site, channel = int(readings.site[row]), int(readings.channel[row])
        lon, lat = (
            np.nan_to_num(readings.position[row])
            if self._placed and readings.position is not None
            else (0, 0)
        )
        # What the station once had to restamp is given a time that it will restamp again.
        restamped = (
            readings.flags[row] & Flag.RESTAMPED.value and readings.time[row] == readings.received[row]
        )
        return Cue(
            readings.sites[site],
            0 if restamped else max(round(readings.time[row] * 1000), 0),
            (round(lat * 1e6), round(lon * 1e6)),
            {self._carried[site].index(channel): scaled(float(readings.value[row]), self._decimals[channel])},
        )


def _same_sample(first: Cue, second: Cue) -> bool:
    alike = (first.site, first.time_ms, first.position) == (second.site, second.time_ms, second.position)
    return alike and first.values.keys().isdisjoint(second.values)


def _decimals(values: NDArray[np.float64]) -> int:
    whole = (kept for kept in range(MOST_DECIMALS) if (np.round(values, kept) == values).all())
    return next(whole, MOST_DECIMALS)
