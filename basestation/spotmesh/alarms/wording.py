"""Notices as a title and a body for people."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

from spotmesh.alarms.outbox import Notice
from spotmesh.alarms.routes import RANK
from spotmesh.alarms.silences import STATION_CAUSE
from spotmesh.network import Network
from spotmesh.records import Alarm
from spotmesh.units import count_of, describe_duration

MOST_NAMED = 3
MOST_LISTED = 10
_KINDS = {
    "hotspot": "hotspot",
    "regional": "regional event",
    "spike": "spike",
    "rule": "limit passed",
    "fault": "fault",
}
_LEADS = {"escalated": "Now {severity}", "reminder": "Still open", "cleared": "All clear"}


def sites_of(alarm: Alarm) -> tuple[str, ...]:
    return tuple(part.site for part in alarm.evidence) or alarm.sites


def headline(alarm: Alarm) -> str:
    """`pm25 hotspot at a, b, c and 4 more`."""
    if alarm.cause.startswith(STATION_CAUSE):
        return f"station fault ({alarm.cause.removeprefix(STATION_CAUSE)})"
    sites = sites_of(alarm)
    where = ", ".join(sites[:MOST_NAMED]) + (
        f" and {len(sites) - MOST_NAMED} more" if len(sites) > MOST_NAMED else ""
    )
    return " ".join(filter(None, [alarm.channel, _KINDS[alarm.kind], where and f"at {where}"]))


def where_to_go(alarm: Alarm, network: Network) -> str:
    """The strongest site's name and position, for someone who cannot reach the console."""
    sites = sites_of(alarm)
    if alarm.cleared is not None or not (points := network.points_of(sites[:1])):
        return ""
    (x, y), name = points[0], network.names.get(sites[0])
    place = f"{y:.5f}, {x:.5f}" if network.geographic else f"x {x:.1f}, y {y:.1f}"
    site = f"{name} ({sites[0]})" if name else sites[0]
    return f"{'Strongest at' if len(sites) > 1 else 'At'} {site}: {place}"


@dataclass(frozen=True)
class Sender:
    """The station, as its messages present it."""

    name: str
    key: str
    """Tells it from other stations, and is safe in a topic."""
    url: str
    timezone: str

    def link(self, alarm: Alarm) -> str:
        return f"{self.url}/#/alarms/{quote(alarm.id, safe='')}"

    def when(self, time: float) -> str:
        return datetime.fromtimestamp(time, ZoneInfo(self.timezone)).strftime("%Y-%m-%d %H:%M %Z")

    def message(self, notice: Notice, network: Network) -> tuple[str, str]:
        alarm = notice.case.alarm
        since = f"Opened {self.when(alarm.opened)}" + (
            ", from readings that arrived late." if alarm.late else "."
        )
        if alarm.cleared is not None:
            lasted = describe_duration(alarm.cleared - alarm.opened)
            since = f"Cleared {self.when(alarm.cleared)}, after {lasted}."
        elif notice.event == "reminder":
            since += " Nobody has acknowledged it."
        lines = alarm.summary, where_to_go(alarm, network), since, self.link(alarm)
        return f"[{self.name}] {_title(notice)}", "\n".join(filter(None, lines))

    def digest(self, notices: Sequence[Notice]) -> tuple[str, str]:
        """Many notices as one message, with the latest word on each alarm and the gravest first."""
        latest = sorted(
            {notice.case.alarm.id: notice for notice in notices}.values(), key=_gravity, reverse=True
        )
        states = Counter("cleared" if notice.event == "cleared" else "open" for notice in latest)
        lines = [
            f"{_title(notice)} ({self.when(notice.case.alarm.opened)})" for notice in latest[:MOST_LISTED]
        ]
        lines += [f"and {len(latest) - MOST_LISTED} more"] if len(latest) > MOST_LISTED else []
        counts = ", ".join(f"{count_of(count, 'alarm')} {state}" for state, count in states.items())
        return f"[{self.name}] {counts}", "\n".join([*lines, self.url])


def gravest(notices: Sequence[Notice]) -> Notice:
    return max(notices, key=_gravity)


def _gravity(notice: Notice) -> tuple[bool, int]:
    return notice.event != "cleared", RANK[notice.case.alarm.severity]


def _title(notice: Notice) -> str:
    severity = notice.case.alarm.severity
    lead = _LEADS.get(notice.event, severity.capitalize()).format(severity=severity)
    return f"{lead}: {headline(notice.case.alarm)}"
