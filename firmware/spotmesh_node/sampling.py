"""When to measure, what the sensors say, and where the node is."""

from math import cos, radians

from spotmesh_node.thresholds import Thresholds
from spotmesh_node.timing import NEVER
from spotmesh_protocol.samples import scaled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.ports import Gps, Sensor
    from spotmesh_node.timing import Timekeeper
    from spotmesh_protocol.messages import Sampling
    from spotmesh_protocol.samples import Position

_ON_TIME_MS = 1000
_METRES_PER_UNIT = 0.1112
_NULL_ISLAND = 10_000
"""Receivers without a fix report 0,0 or close to it."""


class Schedule:
    """Samples fall on multiples of the interval, so that every node measures at the same moments."""

    def __init__(self, time: "Timekeeper", sampling: "Sampling", planned: "int | None") -> None:
        self._time = time
        self.configure(sampling)
        # The first sample comes at once, to show that the node works.
        self.planned = self._clock() if planned is None else planned
        self._dated = time.offset is not None

    def configure(self, sampling: "Sampling") -> None:
        self.sampling, self.thresholds = sampling, Thresholds(sampling)
        self.plan(self._clock())

    def interval(self) -> int:
        sampling = self.sampling
        fast = self.thresholds.level and 0 < sampling.fast_ms < sampling.interval_ms
        return sampling.fast_ms if fast else sampling.interval_ms

    def due(self) -> int:
        """The running time of the next sample."""
        if not self.sampling.interval_ms:
            return NEVER
        clock, dated = self._clock(), self._time.offset is not None
        if dated != self._dated or self.planned - clock > 2 * self.sampling.interval_ms:
            self._dated = dated
            self.plan(clock)
        return self.planned - (self._time.offset or 0)

    def stamp(self) -> int:
        """The time for a sample taken now: the planned one, unless the node is late for it."""
        clock = self._clock()
        return self.planned if 0 <= clock - self.planned < min(_ON_TIME_MS, self.interval()) else clock

    def plan(self, after: int) -> None:
        interval = self.interval() or 1
        self.planned = after - after % interval + interval

    def _clock(self) -> int:
        return self._time.now + (self._time.offset or 0)


class Instruments:
    def __init__(
        self, sensors: "list[Sensor]", channels: list[tuple[str, int]], gps: "Gps | None", jitter_m: int
    ) -> None:
        self.latest: dict[str, float | None] | None = None
        self.failing = 0
        """A bit for each channel that gave no value."""
        self._sensors, self._channels, self._gps, self._jitter_m = sensors, channels, gps, jitter_m
        self._position: Position | None = None

    def read(self) -> "list[int | None]":
        latest: dict[str, float | None] = {name: None for name, _ in self._channels}
        for sensor in self._sensors:
            try:
                for name, value in zip(sensor.channels, sensor.read()):
                    if value is not None and abs(value) < 1e28:  # not NaN, and finite even when scaled
                        latest[name] = value
            except Exception:  # whatever a driver does, the other sensors go on
                continue
        values: list[int | None] = []
        self.latest, self.failing = latest, 0
        for name, decimals in self._channels:
            value = latest[name]
            self.failing |= (value is None) << len(values)
            values.append(None if value is None else scaled(value, decimals))
        return values

    def locate(self, time: "Timekeeper") -> "Position | None":
        """The last good fix. A GPS also sets the clock."""
        if self._gps is None:
            return None
        try:
            fix, time_ms = self._gps.position(), self._gps.time_ms()
        except Exception:
            return self._position
        if time_ms:
            time.from_gps(time_ms)
        if fix and _is_place(fix) and (self._position is None or self._moved(self._position, fix)):
            self._position = fix[0], fix[1]
        return self._position

    def _moved(self, was: "Position", fix: "Position") -> bool:
        north, east = fix[0] - was[0], (fix[1] - was[1]) * cos(radians(fix[0] / 1e6))
        return (north * north + east * east) * _METRES_PER_UNIT**2 > self._jitter_m**2


def _is_place(fix: "Position") -> bool:
    lat, lon = abs(fix[0]), abs(fix[1])
    return max(lat, lon) > _NULL_ISLAND and lat <= 90_000_000 and lon <= 180_000_000
