"""The watchdog, the battery and deep sleep."""

import time

import machine

from spotmesh_node.drivers.analog import Driver as Voltmeter

# Once started, the watchdog cannot be stopped, and would reset the board under mpremote.
WINDOW_MS = 5000
WATCHDOG_MS = 60_000


class Watchdog:
    """After a reset, it leaves mpremote a window. A board that wakes from deep sleep needs none."""

    def __init__(self) -> None:
        self._booted = time.ticks_ms()
        self._timer = machine.WDT(timeout=WATCHDOG_MS) if woke() else None

    @property
    def started(self) -> bool:
        return self._timer is not None

    def feed(self) -> None:
        if self._timer:
            self._timer.feed()
        elif time.ticks_diff(time.ticks_ms(), self._booted) > WINDOW_MS:
            self._timer = machine.WDT(timeout=WATCHDOG_MS)


class Battery:
    def __init__(self, pin: int, divider: float) -> None:
        self._meter, self._divider = Voltmeter(pin), divider

    def millivolts(self) -> int:
        return round(1000 * self._divider * self._meter.read()["volts"])


def woke() -> bool:
    return bool(machine.reset_cause() == machine.DEEPSLEEP_RESET)


def kept_through_sleep() -> "bytes | None":
    """RTC memory outlasts other resets too, but is then out of date."""
    return machine.RTC().memory() or None if woke() else None


def sleep(ms: int, keep: bytes) -> None:
    machine.RTC().memory(keep)
    machine.deepsleep(ms)
