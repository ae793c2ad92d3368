"""Listing alarms, and what an operator can do about one."""

from contextlib import suppress
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from spotmesh.errors import InputError
from spotmesh.records import Alarm, Kind
from spotmesh.settings.values import Duration
from spotmesh.station import Station
from spotmesh.store.cases import Case, Verdict
from spotmesh.store.views import KINDS, Choice, cleared_cases, last_revisions
from spotmesh.triage.priority import GROWTH_REVISIONS, MAX_RANKED, order_alarms
from spotmesh.web.console.endpoints import Json, NotFound, Period, Question


class Listing(Period):
    state: Literal["open", "cleared"] | None = None
    kind: Annotated[tuple[Kind, ...], BeforeValidator(lambda text: sorted(set(text.split(","))))] = KINDS
    channel: str | None = None
    site: str | None = None
    limit: Annotated[int, Field(ge=1, le=10_000)] = 500


class Acknowledgement(Question):
    note: str = ""


class Note(Question):
    text: str


class Mark(Question):
    verdict: Verdict


class Hush(Question):
    duration: Duration
    reason: str = ""


def listing(station: Station, asked: Listing) -> list[Json]:
    """Open alarms, the most urgent first, and then cleared ones, the newest first."""
    choice = Choice(*asked.within(-np.inf, np.inf), asked.kind, asked.channel, asked.site)
    ranked = [] if asked.state == "cleared" else ranked_open(station)
    shown = [(case, priority) for case, priority in ranked if choice.admits(case.alarm)]
    if asked.state != "open":
        still_open = {case.alarm.id for case, _ in ranked}
        shown += [
            (case, None) for case in cleared(station, choice, asked.limit) if case.alarm.id not in still_open
        ]
    return [describe(station, case) | {"priority": priority} for case, priority in shown[: asked.limit]]


def ranked_open(station: Station) -> list[tuple[Case, Json | None]]:
    cases = {case.alarm.id: case for case in station.alarms.open()}
    alarms = sorted((case.alarm for case in cases.values()), key=lambda alarm: -alarm.strength)
    growing = [alarm.id for alarm in alarms if alarm.kind != "fault"][:MAX_RANKED]
    histories = [
        lately(station, alarm, GROWTH_REVISIONS + 1) if alarm.id in growing else [alarm] for alarm in alarms
    ]
    return [(cases[entry.alarm.id], entry.as_json()) for entry in order_alarms(histories, station.network)]


def lately(station: Station, alarm: Alarm, count: int) -> list[Alarm]:
    """Its last revisions. The newest comes from memory, which works when the disk does not."""
    with suppress(InputError):
        stored = last_revisions(station.archive, alarm.id, count)
        return [*(old for old in stored if old.updated < alarm.updated), alarm]
    return [alarm]


def cleared(station: Station, choice: Choice, limit: int) -> list[Case]:
    cases = {}
    with suppress(InputError):
        cases = {case.alarm.id: case for case in cleared_cases(station.archive, choice, limit)}
    for case in station.alarms.recent():
        if case.alarm.cleared is not None and choice.admits(case.alarm):
            cases[case.alarm.id] = case
    return sorted(cases.values(), key=lambda case: -case.alarm.opened)


def describe(station: Station, case: Case) -> Json:
    return case.as_json() | {"silenced": case.alarm.cleared is None and station.alarms.silenced(case.alarm)}


def find(station: Station, alarm: str) -> Case:
    if (case := station.alarms.get(alarm)) is None:
        raise NotFound(f"there is no alarm {alarm!r}")
    return case


def acknowledge(station: Station, who: str, body: Acknowledgement, alarm: str) -> Json:
    station.acknowledge(find(station, alarm).alarm.id, who, body.note)
    return describe(station, find(station, alarm))


def note(station: Station, who: str, body: Note, alarm: str) -> Json:
    station.note(find(station, alarm).alarm.id, who, body.text)
    return describe(station, find(station, alarm))


def mark(station: Station, who: str, body: Mark, alarm: str) -> Json:
    station.mark(find(station, alarm).alarm.id, who, body.verdict)
    return describe(station, find(station, alarm))


def silence(station: Station, who: str, body: Hush, alarm: str) -> Json:
    """Only this kind at these sites, so that a limit passed there, or an event elsewhere, still pages."""
    found = find(station, alarm).alarm
    sites = tuple(dict.fromkeys([*found.sites, *(part.site for part in found.evidence)]))
    until = station.now() + body.duration
    return station.silence(who, until, sites, found.channel, found.kind, body.reason).as_json()


def silences(station: Station, _: Question) -> list[Json]:
    return [silence.as_json() for silence in station.alarms.silences()]


def lift(station: Station, who: str, body: Question, silence: str) -> list[Json]:
    station.unsilence(silence, who)
    return silences(station, body)
