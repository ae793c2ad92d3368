"""Virtual time, in milliseconds. It jumps from each event to the next."""

from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any


class Timeline:
    def __init__(self) -> None:
        self.now = 0.0
        self._events: list[tuple[float, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = count()

    def at(self, time: float, action: Callable[..., object], *arguments: Any) -> None:
        heappush(self._events, (time, next(self._order), action, arguments))

    def run_until(self, end: float) -> None:
        events = self._events
        while events and events[0][0] <= end:
            self.now, _, action, arguments = heappop(events)
            action(*arguments)
        self.now = end
