"""Notices that wait to be sent. They are on disk when the disk allows, and in memory in any case."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spotmesh.alarms.routes import RANK, Event
from spotmesh.store import Store
from spotmesh.store.cases import Case

MOST_WAITING = 2000
"""For each route."""


class Notice(NamedTuple):
    number: int
    route: str
    event: Event
    time: float
    case: Case


class Outbox:
    """The station's thread adds, releases and settles. Couriers take and report, and never wait for it."""

    def __init__(self, store: Store, routes: Iterable[str]) -> None:
        self._store = store
        self._changed = threading.Condition()
        self._waiting: dict[str, dict[int, Notice]] = {route: {} for route in routes}
        self._unreleased: list[Notice] = []
        self._sent: list[Notice] = []
        self.counts: Counter[str] = Counter()
        kept = sorted(store.kept("notice").items(), key=lambda entry: int(entry[0]))
        self._number = int(kept[-1][0]) if kept else 0
        for number, (route, event, time, case) in kept:
            if route in self._waiting:
                self._waiting[route][int(number)] = Notice(
                    int(number), route, event, time, Case.from_row(case)
                )
            else:
                self._drop(int(number))

    def add(self, route: str, event: Event, case: Case, now: float) -> None:
        self._number += 1
        self._unreleased.append(Notice(self._number, route, event, now, case))
        row = case.as_row()[3:]
        self._store.keep("notice", str(self._number), [route, event, now, row])

    def release(self) -> None:
        """Let couriers have what was added. Call it after a commit, so that a crash cannot page twice."""
        if not self._unreleased:
            return
        with self._changed:
            for notice in self._unreleased:
                self._queue(notice, self._waiting[notice.route])
            self._unreleased = []
            self._changed.notify_all()

    def _queue(self, notice: Notice, waiting: dict[int, Notice]) -> None:
        if notice.event in ("changed", "reminder"):
            for old in [old for old in waiting.values() if old.case.alarm.id == notice.case.alarm.id]:
                if old.event == notice.event:
                    self._store.keep("notice", str(waiting.pop(old.number).number), None)
        waiting[notice.number] = notice
        if len(waiting) > MOST_WAITING:
            least = min(waiting.values(), key=lambda old: (RANK[old.case.alarm.severity], old.number))
            self._drop(waiting.pop(least.number).number)

    def _drop(self, number: int) -> None:
        self._store.keep("notice", str(number), None)
        self.counts["dropped"] += 1

    def take(self, route: str, timeout: float = 0) -> list[Notice]:
        """All that wait for a route, oldest first. They stay until they are reported as sent."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting[route], timeout)
            return list(self._waiting[route].values())

    def report_sent(self, notices: Sequence[Notice]) -> None:
        with self._changed:
            for notice in notices:
                self._waiting[notice.route].pop(notice.number, None)
            self._sent += notices

    def settle(self) -> list[Notice]:
        """Take off the disk what has been sent since the last call, and return it."""
        with self._changed:
            sent, self._sent = self._sent, []
        for notice in sent:
            self._store.keep("notice", str(notice.number), None)
        return sent

    def backlog(self) -> dict[str, int]:
        return {route: len(waiting) for route, waiting in self._waiting.items()}
