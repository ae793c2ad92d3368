"""The station as people use it: what they can ask and do. Each action is audited and committed."""

import math
import secrets
import shutil
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any, NamedTuple, get_args

import numpy as np

from spotmesh.alarms.routes import RANK
from spotmesh.alarms.silences import Silence
from spotmesh.detection import Detector, Status
from spotmesh.errors import InputError, suggestion
from spotmesh.ingest.intake import Receipt, Source
from spotmesh.ingest.loose import as_number
from spotmesh.network import Network
from spotmesh.records import Alarm, Kind, Readings, Step
from spotmesh.station.clock import UNCONFIRMED
from spotmesh.station.core import Core
from spotmesh.station.problems import Problem
from spotmesh.store.cases import Verdict
from spotmesh.units import YEAR, describe_duration, iso

IMPORT = Source("import", adopts=True, live=False)
MOST_LEARNT = 3_000_000
STATEMENTS_A_COMMIT = 1000
IMPORT_PIECE = 500_000
STALL_SECONDS = 60.0
LONGEST_TEXT = 2000
MOST_SILENCES = 1000


class Latest(NamedTuple):
    site: str
    channel: str
    time: float
    received: float
    value: float


class Station(Core):
    replayed: Status | None = None
    """Set where the station only shows a finished replay: how its detector stood at the end."""
    ticked: float | None = None
    """When, by `time.monotonic`, its runner last finished a tick."""

    @property
    def detector(self) -> Detector:
        return self._watch.detector

    @property
    def network(self) -> Network:
        """The listed and adopted sites, where they are now."""
        with self.lock:
            return self.roster.network()

    def latest(self) -> list[Latest]:
        with self.lock:
            readings = self.store.names.readings(self.store.latest[self.store.latest["received"] != 0])
        sites, channels = readings.sites, readings.channels
        columns = (readings.site, readings.channel, readings.time, readings.received, readings.value)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [Latest(sites[site], channels[channel], *rest) for site, channel, *rest in rows]

    def nodes(self) -> dict[str, dict[str, Any]]:
        heard = {one.site: one.received for one in sorted(self.latest(), key=lambda one: one.received)}
        with self.lock:
            return self._nodes.describe(heard)

    def waiting(self) -> list[dict[str, Any]]:
        return [dict(entry) for entry in self.roster.waiting.copy().values()]

    def problems(self) -> list[Problem]:
        """The gravest first. It takes no lock, so it answers even when detection hangs."""
        found = list(self.troubles.current.copy().values())
        if self.ticked is not None and (still := time.monotonic() - self.ticked) > STALL_SECONDS:
            message = f"Detection has stood still for {describe_duration(still)}."
            found.append(Problem("stalled", "critical", message, "Restart the station."))
        return sorted(found, key=lambda problem: -RANK[problem.severity])

    def healthy(self) -> bool:
        return all(problem.severity != "critical" for problem in self.problems())

    def status(self) -> dict[str, Any]:
        learning, last = None, int(self.store.latest["received"].max(initial=0))
        # A stalled station holds the lock, and must still be able to say that it has stalled.
        if self.lock.acquire(timeout=2):
            try:
                learning = (self.replayed or self.detector.status()).as_json()
            finally:
                self.lock.release()
        return {
            "name": self.settings.station.name,
            "time": iso(self.now()),
            "healthy": self.healthy(),
            "problems": [problem._asdict() for problem in self.problems()],
            "sites": len(self.roster),
            "readings": self.store.count,
            "waiting": [
                entry | {"first": iso(entry["first"]), "last": iso(entry["last"])} for entry in self.waiting()
            ],
            "last_reading": iso(last / 1000) if last else None,
            "counts": dict(self.counts),
            "rejected": dict(self.rejects.counts),
            "rejects": [
                reject._asdict() | {"time": iso(reject.time)} for reject in self.rejects.recent.copy()
            ],
            "alarms": [case.as_json() for case in self.alarms.open()],
            "silences": [silence.as_json() for silence in self.alarms.silences()],
            "unsent": {
                route: count
                for route, count in self.alarms.outbox.backlog().items()
                if route in self.alarms.routes
            },
            "learning": learning,
            "free_bytes": shutil.disk_usage(self.folder.path).free,
        }

    @contextmanager
    def _acting(self, *texts: object) -> Iterator[float]:
        """With a full disk an action still takes effect, and is written when there is room."""
        for text in texts:
            if (
                not isinstance(text, str)
                or len(text) > LONGEST_TEXT
                or text != text.encode(errors="ignore").decode()
            ):
                raise InputError(f"names and notes must be text of at most {LONGEST_TEXT:,} characters")
        with self.lock:
            yield (now := self.clock.advance())
            self._commit(now)

    def acknowledge(self, alarm_id: str, who: str, note: str = "") -> None:
        with self._acting(alarm_id, who, note) as now:
            self.alarms.acknowledge(alarm_id, who, note, now)

    def note(self, alarm_id: str, who: str, text: str) -> None:
        with self._acting(alarm_id, who, text) as now:
            if not text.strip():
                raise InputError("the note is empty")
            self.alarms.audit(now, self.alarms.find(alarm_id).alarm.id, who, "note", text)

    def mark(self, alarm_id: str, who: str, verdict: Verdict) -> None:
        with self._acting(alarm_id, who) as now:
            self.alarms.mark(alarm_id, who, _one_of(verdict, get_args(Verdict), "verdict"), now)
            self._watch.mark(alarm_id, verdict, now)

    def silence(
        self,
        who: str,
        until: float,
        sites: Sequence[str] = (),
        channel: str | None = None,
        kind: str | None = None,
        reason: str = "",
    ) -> Silence:
        with self._acting(who, reason, channel or "", kind or "", *sites) as now:
            if not now < as_number(until) <= now + YEAR:
                raise InputError("a silence must end in the future, and within a year")
            if len(self.alarms.silences()) >= MOST_SILENCES:
                raise InputError(f"the limit is {MOST_SILENCES:,} silences")
            channels = [*self.store.names.channels, *self.settings.channels]
            silence = Silence(
                secrets.token_hex(3),
                float(until),
                tuple(_one_of(site, self.store.names.site_number, "site") for site in sites),
                _one_of(channel, channels, "channel") if channel else None,
                _one_of(kind, get_args(Kind), "kind of alarm") if kind else None,
                reason,
                who,
            )
            self.alarms.silence(silence, now)
        return silence

    def unsilence(self, silence_id: str, who: str) -> None:
        with self._acting(silence_id, who) as now:
            self.alarms.unsilence(silence_id, who, now)

    def adopt(self, site: str, who: str, position: Sequence[float] | None = None) -> None:
        """Watch a waiting site from its next reading on. For a watched one, this only sets its position."""
        with self._acting(site, who) as now:
            if position is None or not self.roster.watched(site):
                self.roster.check_waiting(site)
            if position is not None:
                self.roster.place(site, map(as_number, position))
            self.roster.adopt(site)
            self.alarms.audit(now, None, who, "adopted", site)

    def dismiss(self, site: str, who: str) -> None:
        with self._acting(site, who) as now:
            self.roster.dismiss(site)
            self.alarms.audit(now, None, who, "dismissed", site)

    def configure_node(
        self,
        site: str,
        who: str,
        thresholds: dict[str, float] | None = None,
        low_thresholds: dict[str, float] | None = None,
    ) -> None:
        """Each table that is given replaces the last. An empty one goes back to spotmesh.toml."""
        given = {"thresholds": thresholds, "low_thresholds": low_thresholds}
        changes = {
            key: {name: as_number(level) for name, level in table.items()}
            for key, table in given.items()
            if table is not None
        }
        if not all(math.isfinite(level) for table in changes.values() for level in table.values()):
            raise InputError("a threshold must be a number")
        with self._acting(site, who) as now:
            self._nodes.configure(site, changes)
            self.alarms.audit(now, None, who, "configured", f"{site}: {changes}")

    def send_waypoints(self, site: str, who: str, points: Sequence[tuple[float, float]]) -> None:
        """Points are (lon, lat). They are sent, signed, until the node confirms them."""
        with self._acting(site, who) as now:
            self.ring.set_waypoints(site, points)
            self.alarms.audit(now, None, who, "sent waypoints", f"{site}: {points}")

    def accept_clock(self, who: str) -> None:
        """If the clock was once far ahead, detection starts again, since it cannot go back in time."""
        with self._acting(who):
            was_ahead = self.clock.fault != UNCONFIRMED
            if not self.clock.fault or not self.clock.accept():
                raise InputError(self.clock.fault or "there is nothing wrong with the clock")
            if was_ahead:
                self._stamp = int(self.clock.time * 1000)
                self._watch.restart(self.clock.time)
            self.alarms.audit(self.clock.time, None, who, "accepted the clock", "")

    def import_readings(self, readings: Readings) -> Receipt:
        """Store history. It raises no alarm."""
        total = Receipt()
        for start in range(0, len(readings), IMPORT_PIECE):
            with self._acting() as now:
                rows, receipt = self._intake.admit(readings[start : start + IMPORT_PIECE], IMPORT, now)
                if len(rows) and not self.store.add_history(rows):
                    raise InputError(
                        f"the readings cannot be stored: {self.store.failure}", self.folder.database
                    )
            total.include(receipt)
        return total

    def learn(self, start: float, end: float) -> str:
        """Teach detection from the readings that arrived in a span, while it watches. Says how that went."""
        pieces: deque[Readings] = deque()
        for piece in self.archive.readings(since=start - 0.001):
            if piece.received[0] > end:
                break
            pieces.append(piece[piece.received <= end])
            while sum(map(len, pieces)) > MOST_LEARNT:
                pieces.popleft()
        if not pieces:
            return "There is nothing to learn from."
        columns: dict[str, Any] = {
            field.name: np.concatenate([getattr(piece, field.name) for piece in pieces])
            for field in fields(Readings)[2:]
        }
        with self.lock:
            apprentice, fed = self._watch.apprentice()
        taught = apprentice.learn(replace(pieces[-1], **columns), self._record_step)
        with self._acting() as now:
            self._commit(now)
            self._watch.take_over(apprentice, fed, now)
            return ("" if taught else "Detection knew more already. ") + apprentice.status().summary

    def record_history(self, revisions: Iterable[Alarm], steps: Iterable[Step]) -> None:
        """Keep what a replay found, for the console. Nobody is told."""
        with self._acting():
            for alarm in revisions:
                self.alarms.record(alarm)
            for step in steps:
                self._record_step(step)

    def _record_step(self, step: Step) -> None:
        with self.lock:
            self._watch.record_step(step)
            if self.store.unwritten > STATEMENTS_A_COMMIT:
                self.store.commit()

    def finish(self) -> None:
        """A recording has ended: close the steps that still wait. A live station never does this."""
        with self._acting() as now:
            self._watch.finish(now)


def _one_of(word: Any, choices: Iterable[str], what: str) -> Any:
    if word not in choices:
        raise InputError(
            f"there is no {what} {word!r}" + (f": {suggestion(str(word), choices)}" if choices else "")
        )
    return word
