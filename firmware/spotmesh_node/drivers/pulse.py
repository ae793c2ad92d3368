"""Pulses per minute from a Geiger tube, flow meter or rain gauge, counted in hardware."""

import time

from machine import Counter, Pin

SHORTEST_COUNT_MS = 500
# Past this share of the time spent dead, the correction would turn noise into any rate at all.
MOST_DEAD = 0.9


class Driver:
    def __init__(self, pin: int, counter: int, dead_time_us: int = 0) -> None:
        self._counter = Counter(counter, Pin(pin, Pin.IN, Pin.PULL_UP), edge=Counter.FALLING, filter_ns=1000)
        self._dead_time_us = dead_time_us
        self._count: int = self._counter.value()
        self._since = time.ticks_ms()

    def read(self) -> "dict[str, float]":
        now, count = time.ticks_ms(), self._counter.value()
        elapsed = time.ticks_diff(now, self._since)
        if elapsed < SHORTEST_COUNT_MS:
            return {}
        per_ms = (count - self._count) / elapsed
        self._count, self._since = count, now
        dead = min(per_ms * self._dead_time_us / 1000, MOST_DEAD)
        return {"cpm": 60_000 * per_ms / (1 - dead)}
