"""Sealing the journal and deleting what is past the retention period, a little in each tick."""

from collections.abc import Iterator

from spotmesh.store import Store
from spotmesh.store.upkeep import forget_before
from spotmesh.units import DAY, HOUR, MINUTE

READINGS_A_TURN = 4000
"""Chores get another turn for so many readings taken in, so that they keep up."""
MOST_FORGOTTEN = 2 * DAY
"""In an hour. A clock that leaps years ahead must not take the whole history with it."""


class Chores:
    def __init__(self, store: Store, retention: float | None) -> None:
        self._store, self._retention = store, retention
        self._chore: Iterator[None] | None = None
        self._rested = self._next_forgetting = 0.0
        self._forgotten: float | None = store.kept("forgotten").get(str(retention))

    def work(self, now: float, arrived: int, *, clock_set: bool) -> None:
        if self._chore is None and now >= self._rested:
            self._chore = self._choose(now, self._retention if clock_set else None)
        for _ in range(1 + arrived // READINGS_A_TURN):
            if self._chore and next(self._chore, StopIteration):
                self._chore, self._rested = None, now + MINUTE if self._store.failure else 0

    def _choose(self, now: float, retention: float | None) -> Iterator[None] | None:
        # Only whole seals are deleted, so under a retention period none may span more than a day.
        if self._store.ripe or (retention and now - (self._store.journal_start or now) > DAY):
            return self._store.seal()
        if not retention or now < self._next_forgetting:
            return None
        self._next_forgetting = now + HOUR
        self._forgotten = min(now - retention, (self._forgotten or now) + MOST_FORGOTTEN)
        self._store.keep("forgotten", str(retention), self._forgotten)
        return forget_before(self._store, self._forgotten)
