"""A GPS receiver on a UART."""

import time

from machine import UART

from spotmesh_node.board.nmea import Fix, NmeaReader

STALE_MS = 10_000


class Gps:
    def __init__(self, rx: int, tx: int, baud: int, uart: int) -> None:
        self._uart = UART(uart, baudrate=baud, rx=rx, tx=tx, rxbuf=1024, timeout=0)
        self._reader = NmeaReader()
        self._placed: Fix | None = None
        self._dated: Fix | None = None
        self._placed_at = self._dated_at = time.ticks_ms()

    def poll(self) -> None:
        now = time.ticks_ms()
        if self._uart.any():
            for fix in self._reader.feed(self._uart.read(512) or b""):
                self._placed, self._placed_at = fix, now
                if fix.time_ms is not None:
                    self._dated, self._dated_at = fix, now
        if time.ticks_diff(now, self._placed_at) > STALE_MS:
            self._placed = None
        if time.ticks_diff(now, self._dated_at) > STALE_MS:
            self._dated = None

    def position(self) -> "tuple[int, int] | None":
        return self._placed.position if self._placed else None

    def time_ms(self) -> "int | None":
        if self._dated is None or self._dated.time_ms is None:
            return None
        return self._dated.time_ms + time.ticks_diff(time.ticks_ms(), self._dated_at)
