"""Questions that only the console asks of the archive."""

import json
import zlib
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from spotmesh.records import Alarm, Kind
from spotmesh.store.archive import Archive
from spotmesh.store.cases import FIND_CASES, Case, load_alarm

KINDS: tuple[Kind, ...] = get_args(Kind)
EVENTS = tuple(kind for kind in KINDS if kind != "fault")
QUARTER_HOUR = 900
"""Every time zone's offset is a multiple of this."""


class Choice(NamedTuple):
    """Which alarms to list: those open at some time in a span, and like this where a field is set."""

    start: float
    end: float
    kinds: tuple[Kind, ...] = KINDS
    channel: str | None = None
    site: str | None = None

    def admits(self, alarm: Alarm) -> bool:
        return (
            alarm.opened <= self.end
            and (alarm.cleared is None or alarm.cleared >= self.start)
            and alarm.kind in self.kinds
            and (self.channel is None or alarm.channel in (None, self.channel))
            and (self.site in (None, *alarm.sites) or any(part.site == self.site for part in alarm.evidence))
        )


def cleared_cases(archive: Archive, choice: Choice, limit: int) -> list[Case]:
    """Newest first."""
    # Searching the stored text spares parsing the alarms that cannot match.
    kinds = [f'"kind":"{kind}"' for kind in choice.kinds]
    channels = (
        [""]
        if choice.channel is None
        else [f'"channel":{json.dumps(name)}' for name in (choice.channel, None)]
    )
    sites = ["" if choice.site is None else json.dumps(choice.site)]
    holds = " AND ".join(
        f"({' OR '.join(['instr(alarm, ?)'] * len(texts))})" for texts in (kinds, channels, sites)
    )
    found = archive.query(
        f"{FIND_CASES} WHERE cleared >= ? AND opened <= ? AND {holds} ORDER BY opened DESC LIMIT ?",
        (choice.start, choice.end, *kinds, *channels, *sites, limit),
    )
    return [case for case in map(Case.from_row, found) if choice.admits(case.alarm)]


def last_revisions(archive: Archive, alarm_id: str, count: int, until: float = np.inf) -> list[Alarm]:
    """Oldest first."""
    latest = "SELECT alarm FROM revisions WHERE id = ? AND updated <= ? ORDER BY updated DESC LIMIT ?"
    return _alarms(archive.query(latest, (alarm_id, until, count)))[::-1]


def spread_revisions(archive: Archive, alarm: Alarm, count: int) -> list[Alarm]:
    """At most so many, spread over the alarm's life, oldest first."""
    spread = (
        "SELECT alarm FROM revisions WHERE id = ?1 AND updated IN (SELECT min(updated) FROM revisions "
        "WHERE id = ?1 GROUP BY CAST((updated - ?2) / ?3 AS INTEGER)) ORDER BY updated"
    )
    return _alarms(
        archive.query(spread, (alarm.id, alarm.opened, (alarm.updated - alarm.opened + 1) / count))
    )


def _alarms(rows: list[tuple[bytes]]) -> list[Alarm]:
    return [load_alarm(zlib.decompress(data)) for (data,) in rows]


def most_unusual_steps(archive: Archive, channel: str, start: float, end: float, count: int) -> list[float]:
    """The end of the most unusual step in each of so many equal parts of a span."""
    # SQLite takes a bare column from the row that holds the maximum.
    peaks = (
        "SELECT end, max(coalesce(top_score, 0)) FROM steps WHERE channel = ?1 AND end BETWEEN ?2 AND ?3 "
        "GROUP BY CAST((end - ?2) / ?4 AS INTEGER)"
    )
    return [time for time, _ in archive.query(peaks, (channel, start, end, (end - start + 0.001) / count))]


def network_medians(archive: Archive, channel: str, step: float) -> NDArray[np.float64]:
    """Rows of time and the network's median, merged into quarter hours. A step counts at its start."""
    merged = (
        "SELECT max(end) - ?2, avg(median) FROM steps WHERE channel = ?1 AND median IS NOT NULL "
        "GROUP BY CAST((end - ?2) / ?3 AS INTEGER) ORDER BY 1"
    )
    return np.array(archive.query(merged, (channel, step, QUARTER_HOUR)), np.float64).reshape(-1, 2)
