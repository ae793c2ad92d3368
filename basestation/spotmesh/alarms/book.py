"""The life-cycle of alarms: open, acknowledged, cleared, with silences and an audit trail."""

import logging
import zlib
from collections.abc import Iterable
from dataclasses import replace

from spotmesh.alarms.outbox import Outbox
from spotmesh.alarms.routes import FEED, RANK, Event, due, name_routes
from spotmesh.alarms.silences import Silence
from spotmesh.errors import InputError
from spotmesh.records import Alarm, Severity
from spotmesh.settings.station import Notify
from spotmesh.store import Store
from spotmesh.store.cases import FIND_CASES, SAVE_CASE, Case, Verdict, dump_alarm

log = logging.getLogger(__name__)
MOST_CLEARED = 500
"""Kept in memory, so that they can be seen while the disk is full."""
STATION = "station"


class AlarmBook:
    """One thread changes it at a time. Any thread may read it."""

    def __init__(self, store: Store, routes: Iterable[Notify]) -> None:
        self._store = store
        self.routes = name_routes(routes)
        self.outbox = Outbox(store, [FEED, *self.routes])
        self.revision = 0
        self.pressing = False
        """Something has changed that should not wait for the next routine commit."""
        self._open = self._load("WHERE cleared IS NULL ORDER BY opened")
        latest = self._load(f"WHERE cleared IS NOT NULL ORDER BY cleared DESC LIMIT {MOST_CLEARED}")
        self._cleared = dict(reversed(latest.items()))
        kept = store.kept("silence").items()
        self._silences = {key: Silence(**fields | {"sites": tuple(fields["sites"])}) for key, fields in kept}

    def _load(self, clause: str, *values: str) -> dict[str, Case]:
        cases = self._store.read(f"{FIND_CASES} {clause}", *values, parse=Case.from_row)
        return {case.alarm.id: case for case in cases}

    def open(self) -> list[Case]:
        return sorted(self._open.copy().values(), key=lambda case: -case.alarm.opened)

    def recent(self, limit: int = MOST_CLEARED) -> list[Case]:
        """Every open alarm, and the latest cleared ones up to the limit, newest first."""
        still_open = self.open()
        cleared = list(reversed(self._cleared.copy().values()))[: max(limit - len(still_open), 0)]
        return sorted(still_open + cleared, key=lambda case: -case.alarm.opened)

    def get(self, alarm_id: str) -> Case | None:
        in_memory = self._open.get(alarm_id) or self._cleared.get(alarm_id)
        return in_memory or (
            self._load("WHERE id = ?", alarm_id).get(alarm_id) if alarm_id.isprintable() else None
        )

    def find(self, alarm_id: str) -> Case:
        if case := self.get(alarm_id):
            return case
        raise InputError(f"there is no alarm {alarm_id!r}")

    def silences(self) -> list[Silence]:
        return list(self._silences.values())

    def silenced(self, alarm: Alarm) -> bool:
        return any(silence.covers(alarm) for silence in self.silences())

    def update(self, alarm: Alarm, now: float) -> None:
        """Take a revision from detection. After a restart it repeats some, which change nothing."""
        known = self.get(alarm.id)
        if known and not _is_news(alarm, known.alarm):
            return
        event: Event = "changed"
        if not known or (known.alarm.cleared is not None and alarm.cleared is None):
            case, event = Case(alarm, alarm.updated), "opened"
        elif RANK[alarm.severity] > max(RANK[told] for told in [known.alarm.severity, *_told_of(known)]):
            case, event = replace(known, alarm=alarm, acknowledged=None, acknowledged_by=None), "escalated"
        else:
            case = replace(known, alarm=alarm)
            self.pressing |= len(alarm.evidence) > len(known.alarm.evidence)
        if event != "changed":
            self.audit(now, alarm.id, STATION, event, alarm.summary)
        if alarm.cleared is not None:
            self.audit(now, alarm.id, STATION, event := "cleared", "")
        if event != "changed":
            log.info("Alarm %s %s: %s", alarm.id, event, alarm.summary)
        self._write_revision(alarm)
        self._save(self._tell(case, now), event, now)

    def record(self, alarm: Alarm) -> None:
        """Keep a revision out of a replay, and tell nobody."""
        self._write_revision(alarm)
        self._keep(Case(alarm, alarm.opened))

    def review(self, now: float) -> None:
        """End silences, and send what time alone has made due."""
        for silence in self.silences():
            if silence.until <= now:
                self.unsilence(silence.id, STATION, now)
        for case in self.open() if self.routes else ():
            if (told := self._tell(case, now)) is not case:
                self._keep(told)

    def note_sent(self, now: float) -> bool:
        """Record the couriers' deliveries. Whether any went to people."""
        pages = [notice for notice in self.outbox.settle() if notice.route != FEED]
        for notice in pages:
            self.audit(now, notice.case.alarm.id, STATION, "notified", f"{notice.route}: {notice.event}")
            self.outbox.counts["sent"] += 1
        return bool(pages)

    def acknowledge(self, alarm_id: str, who: str, note: str, now: float) -> None:
        case = self.find(alarm_id)
        if case.acknowledged is None:
            self.audit(now, alarm_id, who, "acknowledged", note)
            self._save(replace(case, acknowledged=now, acknowledged_by=who), "changed", now)
        elif note:
            self.audit(now, alarm_id, who, "note", note)

    def mark(self, alarm_id: str, who: str, verdict: Verdict, now: float) -> None:
        self._save(replace(self.find(alarm_id), verdict=verdict), "changed", now)
        self.audit(now, alarm_id, who, "marked", verdict)

    def silence(self, silence: Silence, now: float) -> None:
        self._silences[silence.id] = silence
        self._store.keep("silence", silence.id, vars(silence))
        self._audit_silence(silence, silence.who, "silenced", now)

    def unsilence(self, silence_id: str, who: str, now: float) -> None:
        if silence_id not in self._silences:
            raise InputError(f"there is no silence {silence_id!r}")
        self._store.keep("silence", silence_id, None)
        self._audit_silence(self._silences.pop(silence_id), who, "silence ended", now)

    def _audit_silence(self, silence: Silence, who: str, action: str, now: float) -> None:
        covered = [case for case in self.open() if silence.covers(case.alarm)]
        for alarm_id in [None, *(case.alarm.id for case in covered)]:
            self.audit(now, alarm_id, who, action, silence.describe())
        for case in covered:
            self.outbox.add(FEED, "changed", case, now)

    def audit(self, now: float, alarm_id: str | None, who: str, action: str, text: str) -> None:
        self._store.write("INSERT INTO audit VALUES (?, ?, ?, ?, ?)", now, alarm_id, who, action, text)
        self.revision += 1
        self.pressing = True

    def _tell(self, case: Case, now: float) -> Case:
        silenced, severity = self.silenced(case.alarm), case.alarm.severity
        for name, route in self.routes.items():
            if event := due(case, name, route, now, silenced=silenced):
                highest = max(severity, case.told.get(name, (now, severity))[1], key=RANK.__getitem__)
                case = replace(case, told=case.told | {name: (now, highest)})
                self.outbox.add(name, event, case, now)
                self.pressing = True
        return case

    def _save(self, case: Case, event: Event, now: float) -> None:
        self._keep(case)
        self.outbox.add(FEED, event, case, now)

    def _keep(self, case: Case) -> None:
        home, other = (
            (self._open, self._cleared) if case.alarm.cleared is None else (self._cleared, self._open)
        )
        home[case.alarm.id] = case
        other.pop(case.alarm.id, None)
        if len(self._cleared) > MOST_CLEARED:
            del self._cleared[next(iter(self._cleared))]
        self._store.replace(SAVE_CASE, *case.as_row())
        self.revision += 1

    def _write_revision(self, alarm: Alarm) -> None:
        if not self._store.failure:
            packed = zlib.compress(dump_alarm(alarm).encode(), 1)
            self._store.write("REPLACE INTO revisions VALUES (?, ?, ?)", alarm.id, alarm.updated, packed)


def _told_of(case: Case) -> list[Severity]:
    return [severity for _, severity in case.told.values()]


def _is_news(alarm: Alarm, known: Alarm) -> bool:
    if known.cleared is not None:
        return alarm.cleared is None and alarm.updated > max(known.updated, known.cleared)
    return alarm.cleared is not None or (alarm.updated >= known.updated and alarm != known)
