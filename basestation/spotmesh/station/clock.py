"""The station's time. A Raspberry Pi has no battery for its clock, so it may wake in 1970."""

from collections.abc import Callable

from spotmesh.ingest.intake import CLOCKS_BEGIN
from spotmesh.units import DAY, describe_duration, iso

SLACK = 5.0
"""Seconds by which a clock may be put back without that being a fault."""
CATCH_UP_RATE = 0.9


class StationClock:
    """It never runs backwards. While the machine's clock is wrong, it goes on from the last time known."""

    def __init__(self, clock: Callable[[], float], last_known: float) -> None:
        self._clock, self._read = clock, clock()
        self.time = max(last_known, CLOCKS_BEGIN)
        self.fault: str | None = None
        self.advance()

    def advance(self) -> float:
        read = self._clock()
        behind, passed, self._read = self.time - read, max(read - self._read, 0), read
        if behind <= SLACK:
            self.time, self.fault = max(self.time, read), None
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

    def now(self) -> float:
        """For any thread."""
        return self.time if self.fault else max(self.time, self._clock())

    def accept(self) -> bool:
        """Take the machine's clock as right, and the stored time as ahead. An unset clock is never right."""
        if self._clock() >= CLOCKS_BEGIN:
            self.time = self._clock()
            self.advance()
        return self.fault is None
