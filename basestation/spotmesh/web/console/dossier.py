"""All that is known about one alarm: its course, what agrees with it, and where to look next."""

from contextlib import suppress
from functools import lru_cache

from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.planning.tasking import places_for_alarm
from spotmesh.records import Alarm
from spotmesh.settings.detection import Rule
from spotmesh.station import Station
from spotmesh.store.views import Choice, spread_revisions
from spotmesh.triage.tracking import WINDOW, track_alarms
from spotmesh.units import MINUTE, iso
from spotmesh.web.console.alarms import cleared, describe, find, lately, ranked_open
from spotmesh.web.console.endpoints import Json, Question
from spotmesh.web.console.presence import Presence, detector_status
from spotmesh.web.console.status import channel_names

MOST_REVISIONS = 60
MOST_EVIDENCE = 20_000
"""Fewer revisions are read of an alarm that involves thousands of sites."""
MOST_RELATED = 10
STEPS_OF_CONTEXT = 48


class Named(Question):
    alarm: str


def dossier(station: Station, asked: Named) -> Json:
    case = find(station, asked.alarm)
    alarm, course = case.alarm, _course(station, case.alarm)
    # A hotspot may have begun as a spike, whose strength is on another scale.
    peak = max(course, key=lambda then: (then.kind == alarm.kind, bool(then.evidence), then.strength))
    others = _concurrent(station, alarm)
    sites = {site for revision in course for site in revision.involved}
    related = [other for other in others if sites.intersection(other.involved)]
    priorities = (priority for other, priority in ranked_open(station) if other.alarm.id == alarm.id)
    return describe(station, case) | {
        "priority": next(priorities, None),
        "channels": _channels(station, alarm),
        "period": _period(station, alarm),
        "peak": {"time": iso(peak.updated)} | _only(peak, "summary", "strength", "recurrence", "evidence"),
        "related": [other.as_json() for other in related[:MOST_RELATED]],
        "rules": _rules(station, peak if alarm.cleared else alarm),
        "track": _track(station, course, related),
        "places": _places(alarm, station.network) if alarm.kind == "hotspot" and not alarm.cleared else [],
        "history": _history(station, alarm),
    }


def _only(alarm: Alarm, *keys: str) -> Json:
    whole = alarm.as_json()
    return {key: whole[key] for key in keys}


def _channels(station: Station, alarm: Alarm) -> list[str]:
    """Those whose readings show it. A derived channel has none of its own, and is named after its source."""
    names = channel_names(station.settings, Presence(station))
    if alarm.channel in names:
        return [alarm.channel]
    return [name for name in names if (alarm.channel or "").startswith(f"{name} ")] or names


def _course(station: Station, alarm: Alarm) -> list[Alarm]:
    """Its whole life thinned, and its last revisions in full, since they give its heading."""
    affordable = max(MOST_EVIDENCE // (len(alarm.evidence) + 1), 3)
    revisions = lately(station, alarm, min(WINDOW, affordable))
    with suppress(InputError):
        earlier = spread_revisions(station.archive, alarm, min(MOST_REVISIONS, affordable))
        return [*(old for old in earlier if old.updated < revisions[0].updated), *revisions]
    return revisions


def _concurrent(station: Station, alarm: Alarm) -> list[Alarm]:
    choice = Choice(alarm.opened, alarm.cleared or float("inf"))
    cases = [*station.alarms.open(), *cleared(station, choice, 500)]
    return [case.alarm for case in cases if case.alarm.id != alarm.id and choice.admits(case.alarm)]


def _period(station: Station, alarm: Alarm) -> Json:
    """Its life, with enough before it to show what normal looked like."""
    step, now = detector_status(station).step or MINUTE, station.now()
    end = alarm.cleared or max(now, alarm.updated)
    before = max(STEPS_OF_CONTEXT * step, (end - alarm.opened) / 2)
    return {"from": iso(alarm.opened - before), "to": iso(max(end, min(end + before / 2, now)))}


def _track(station: Station, course: list[Alarm], related: list[Alarm]) -> Json | None:
    kin = [lately(station, other, WINDOW) for other in related[:MOST_RELATED] if other.kind == "hotspot"]
    track = track_alarms([course, *kin], station.network).get(course[-1].id)
    return track.as_json() if track else None


@lru_cache(maxsize=16)
def _places(alarm: Alarm, network: Network) -> list[Json]:
    axes = ("lon", "lat") if network.geographic else ("x", "y")
    places = (place.as_json() for place in places_for_alarm(alarm, network, count=3))
    return [place | {"position": [place[axis] for axis in axes]} for place in places]


def _rules(station: Station, alarm: Alarm) -> list[Json]:
    """How near the alarm's sites come to each fixed rule of its channel."""
    rules = (rule for rule in station.settings.all_rules if rule.channel == alarm.channel)
    values = [part.value for part in alarm.evidence if part.value is not None]
    return [
        {"name": rule.name, "channel": rule.channel, "tiers": _tiers(station, rule, values)}
        for rule in (() if alarm.kind == "fault" else rules)
    ]


def _tiers(station: Station, rule: Rule, values: list[float]) -> list[Json]:
    tiers = []
    for sign, side in ((1, "above"), (-1, "below")):
        for needs, level in station.settings.tiers(rule, sign):
            sensors = sum(sign * value > sign * level for value in values)
            tiers.append({"needs": needs, "side": side, "level": level, "sensors": sensors})
    return tiers


def _history(station: Station, alarm: Alarm) -> list[Json]:
    """Newest first."""
    with suppress(InputError):
        entries = reversed(station.archive.audit(alarm.id))
        return [{"time": iso(it.time), "who": it.who, "action": it.action, "text": it.text} for it in entries]
    return []
