"""What outlasts a virtual board's interpreter: the clock, the watchdog and RTC memory."""

import time
from enum import IntEnum


class Cause(IntEnum):
    """Why the board last started, numbered as by `machine.reset_cause()`."""

    POWER_ON = 1
    RESET = 2
    WATCHDOG = 3
    DEEP_SLEEP = 4
    SOFT_RESET = 5


class Restart(Exception):
    def __init__(self, cause: Cause, after: float = 0.0) -> None:
        self.cause, self.after = cause, after


class Chip:
    """The stand-in for `machine` calls the methods below `check_watchdog`."""

    def __init__(self) -> None:
        self.starts: list[Cause] = []
        self.watchdog_due: float | None = None
        self.date: tuple[int, ...] | None = None
        """What the RTC was last set to."""
        self._memory = b""
        self._skipped = 0.0
        self._hurried_at: float | None = None

    def clock(self) -> float:
        return (self._hurried_at or time.monotonic()) + self._skipped

    def start(self, cause: Cause) -> None:
        self.starts.append(cause)
        self._skipped, self._hurried_at = self.clock() - time.monotonic(), None
        if cause != Cause.SOFT_RESET:
            self.watchdog_due = None
        if cause == Cause.POWER_ON:
            self._memory, self.date = b"", None

    def check_watchdog(self) -> None:
        if self.watchdog_due is not None and self.clock() > self.watchdog_due:
            raise Restart(Cause.WATCHDOG)

    def skip(self, ms: int) -> None:
        self._hurried_at = self._hurried_at or time.monotonic()
        self._skipped += ms / 1000

    def feed(self, timeout_ms: int) -> None:
        self.watchdog_due = self.clock() + timeout_ms / 1000

    def reset_cause(self) -> int:
        return self.starts[-1]

    def reset(self) -> None:
        raise Restart(Cause.RESET)

    def deepsleep(self, ms: int) -> None:
        if self._hurried_at:
            self.skip(ms)
        raise Restart(Cause.DEEP_SLEEP, 0 if self._hurried_at else ms / 1000)

    def rtc_read(self, start: int, length: int) -> bytes:
        return self._memory[start : start + length]

    def rtc_write(self, data: bytes) -> None:
        self._memory = data

    def rtc_set(self, date: tuple[int, ...]) -> None:
        self.date = date
