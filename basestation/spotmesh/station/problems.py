"""What is wrong with the station itself. A problem that lasts becomes an alarm, so that somebody is told."""

import logging
import re
from dataclasses import replace
from typing import Literal, NamedTuple

from spotmesh.alarms.book import AlarmBook
from spotmesh.alarms.silences import STATION_CAUSE
from spotmesh.records import Alarm, Severity
from spotmesh.units import MINUTE

log = logging.getLogger(__name__)
LITTLE_ROOM = 200 << 20
QUIET_BEFORE_CLEAR = 2 * MINUTE
"""Longer than any problem's patience, so that a restart neither clears an alarm nor raises it again."""
Trouble = tuple[Severity, str, str]
"""How grave, what is wrong, and what to do."""


class Problem(NamedTuple):
    name: str
    severity: Severity
    message: str
    advice: str


class Problems:
    def __init__(self, book: AlarmBook, now: float) -> None:
        self._book, self._started = book, now
        self.current: dict[str, Problem] = {}
        self._due: dict[str, float] = {}
        self._last_seen: dict[str, float] = {}

    def set(self, name: str, trouble: Trouble | Literal[""] | None, now: float, patience: float = 0) -> None:
        """Say how a part stands. Trouble becomes an alarm once it has lasted for `patience` seconds."""
        if not trouble:
            if self.current.pop(name, None):
                log.info("Working again: %s", name)
            return
        if name not in self.current:
            self._due[name] = now + patience
            log.log(logging.ERROR if trouble[0] == "critical" else logging.WARNING, "%s %s", *trouble[1:])
        self.current[name] = Problem(name, *trouble)

    def raise_alarms(self, now: float) -> None:
        own = (case.alarm for case in self._book.open() if case.alarm.cause.startswith(STATION_CAUSE))
        raised = {alarm.cause.removeprefix(STATION_CAUSE): alarm for alarm in own}
        for name, problem in self.current.items():
            self._last_seen[name] = now
            if name not in raised and now >= self._due[name]:
                self._book.update(_alarm_for(problem, now), now)
        for name, alarm in raised.items():
            if abs(now - self._last_seen.get(name, self._started)) > QUIET_BEFORE_CLEAR:
                self._book.update(replace(alarm, updated=now, cleared=now), now)


def _alarm_for(problem: Problem, now: float) -> Alarm:
    slug, now = re.sub(r"[^a-z0-9]+", "-", problem.name.lower()).strip("-"), round(now, 3)
    summary, cause = f"{problem.message} {problem.advice}", STATION_CAUSE + problem.name
    return Alarm(
        f"station-{slug}-{now:.0f}", "fault", None, problem.severity, now, now, (), (), summary, cause
    )


def storage_problem(cause: str, *, damaged: bool) -> Trouble:
    message = f"Readings cannot be stored ({cause}). Alarms still work, and nodes keep their readings."
    if damaged:
        advice = "Stop the station and run `spotmesh doctor`, which says how to mend it."
    else:
        advice = "Free some space on the disk. Storing resumes by itself."
    return "critical", message, advice


def clock_problem(fault: str) -> Trouble:
    advice = "Nodes get no time. Set the clock, or if it is right, run `spotmesh doctor --accept-clock`."
    return "warning", fault, advice


def detection_problem(failure: str) -> Trouble:
    advice = "Readings are still stored. Restart the station, and report the traceback in its log."
    return "critical", f"Detection has failed ({failure}).", advice


def adoption_problem(excesses: dict[str, str]) -> Trouble | None:
    for site, channel in excesses.items():
        message = f"{channel} has passed its limit at {site}, which is not watched because it is not adopted."
        return "warning", message, "Adopt or dismiss it, in the console or with `spotmesh adopt`."
    return None
