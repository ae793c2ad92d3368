"""A simulated board's clock, flash, sensor and uplink, each with the faults of the real one."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from spotmesh_hil.timeline import Timeline

TICKS_PERIOD = 1 << 30
_DRIFT = 40e-6


class PowerCut(BaseException):
    """Stops the firmware in the middle of a write. It cannot catch this, any more than a real one."""


class Clock:
    """It drifts, and wraps within ten minutes of each boot."""

    def __init__(self, timeline: Timeline, random: Random) -> None:
        self._timeline = timeline
        self.rate = 1 + random.uniform(-_DRIFT, _DRIFT)
        self._booted, self._first = timeline.now, TICKS_PERIOD - random.randrange(600_000)

    def ticks_ms(self) -> int:
        return (self._first + int((self._timeline.now - self._booted) * self.rate)) % TICKS_PERIOD

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2


class Flash:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.writes = 0
        self.cut_next_write = False
        self.fault: OSError | None = None
        """Raised by every write."""

    def names(self) -> list[str]:
        return list(self.files)

    def read(self, name: str, start: int = 0, size: int = -1) -> bytes:
        return self.files.get(name, b"")[start : None if size < 0 else start + size]

    def write(self, name: str, data: bytes) -> None:
        self._begin_write()
        self.files[name] = data

    def append(self, name: str, data: bytes) -> None:
        before = self.files.get(name, b"")
        if self.cut_next_write:  # littlefs would drop the half-written part; FAT would not
            self.files[name] = before + data[: len(data) // 2]
        self._begin_write()
        self.files[name] = before + data

    def remove(self, name: str) -> None:
        del self.files[name]

    def _begin_write(self) -> None:
        if self.cut_next_write:
            self.cut_next_write = False
            raise PowerCut
        if self.fault:
            raise self.fault
        self.writes += 1


@dataclass(frozen=True)
class Sensor:
    channels: Sequence[str]
    read: Callable[[], Sequence[float | None]]


class Uplink:
    def __init__(self, send: Callable[[bytes], None]) -> None:
        self.connected = True
        self.inbox: deque[bytes] = deque()
        self._send = send

    def send(self, payload: bytes) -> bool:
        if self.connected:
            self._send(payload)
        return self.connected

    def receive(self) -> bytes | None:
        return self.inbox.popleft() if self.inbox else None
