"""The station's time. A Raspberry Pi has no battery for its clock, so it may wake in 1970."""

from collections.abc import Callable, Mapping
from typing import Any

from spotmesh.ingest.intake import CLOCKS_BEGIN
from spotmesh.station.board import Board
from spotmesh.units import DAY, describe_duration, iso

SLACK = 5.0
"""Seconds by which a clock may be put back without that being a fault."""
CATCH_UP_RATE = 0.9
UNCONFIRMED = "The clock may be stale: nothing has set it since this Raspberry Pi started."


class StationClock:
    """It never runs backwards. While the machine's clock is wrong, it goes on from the last time known."""

    def __init__(self, clock: Callable[[], float], kept: Mapping[str, Any]) -> None:
        """`kept` has the last run's `stamp`, in milliseconds, and its `boot`."""
        self._clock, self._read, self._board = clock, clock(), Board.find()
        self.time = max(kept.get("stamp", 0) / 1000, CLOCKS_BEGIN)
        self.boot: str | None = kept.get("boot")
        """The last start of the machine after which its clock was known to be right."""
        self.fault: str | None = None
        self.advance()

    def advance(self) -> float:
        read = self._clock()
        behind, passed, self._read = self.time - read, max(read - self._read, 0), read
        if behind <= SLACK:
            self.time, self.fault = max(self.time, read), None if self._confirmed(read) else UNCONFIRMED
            return self.time
        # A clock that was fast and has been put right is met again by running a little slow.
        self.time = max(read, self.time + passed * (CATCH_UP_RATE if behind < DAY else 1))
        if read < CLOCKS_BEGIN:
            self.fault = f"The clock is not set: it says {iso(round(read))}."
        else:
            self.fault = (
                f"The clock has gone back: it is {describe_duration(behind)} behind the last stored time."
            )
        return self.time

    def _confirmed(self, read: float) -> bool:
        if self._board and self.boot != self._board.boot and self._board.confirms(read):
            self.boot = self._board.boot
        return self._board is None or self.boot == self._board.boot

    def now(self) -> float:
        """For any thread."""
        return self.time if self.fault else max(self.time, self._clock())

    def accept(self) -> bool:
        """Take the machine's clock as right, whatever is stored. An unset clock is never right."""
        if self._clock() >= CLOCKS_BEGIN:
            self.time, self.boot = self._clock(), self._board.boot if self._board else None
            self.advance()
        return self.fault is None
