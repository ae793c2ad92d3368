"""The station's pipeline, one tick at a time: take in, check, detect, commit, and only then answer."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from spotmesh.alarms.book import AlarmBook
from spotmesh.errors import InputError
from spotmesh.ingest.devices import DeviceMapping, Message
from spotmesh.ingest.frames import Reply
from spotmesh.ingest.intake import Intake, Receipt, Source
from spotmesh.ingest.keys import KeyRing
from spotmesh.ingest.loose import read_pushed
from spotmesh.ingest.rejects import Rejects
from spotmesh.ingest.roster import Roster
from spotmesh.records import Readings
from spotmesh.settings import Settings
from spotmesh.station.chores import Chores
from spotmesh.station.clock import StationClock
from spotmesh.station.folder import Folder
from spotmesh.station.inbox import Inbox, NotStored, take
from spotmesh.station.nodes import NodeDesk
from spotmesh.station.problems import (
    Problems,
    adoption_problem,
    clock_problem,
    detection_problem,
    storage_problem,
)
from spotmesh.station.watch import Watchkeeper
from spotmesh.store import Archive, Store
from spotmesh.store.rows import Rows, in_arrival_order, join
from spotmesh.units import MINUTE

NODES = Source("nodes", adopts=True, sequenced=True)
REVIEW_EVERY = 0.25
RETRY_DISK_EVERY = 5.0


class Core:
    """It has no threads and no sockets. Any thread may call it."""

    def __init__(
        self,
        path: Path | str,
        clock: Callable[[], float] = time.time,
        *,
        durable: bool = True,
        settings: Settings | None = None,
    ) -> None:
        self.folder = Folder(path)
        self.settings = settings or self.folder.settings()
        self.lock = threading.RLock()
        if not (claim := self.folder.claim()):
            raise InputError("this station is running already, or another command is changing it", path)
        with ExitStack() as opened:
            opened.enter_context(closing(claim))
            self.ring = opened.enter_context(KeyRing(path))
            self.store = opened.enter_context(closing(Store(self.folder.database, durable=durable)))
            self._assemble(clock)
            self._opened = opened.pop_all()

    def _assemble(self, clock: Callable[[], float]) -> None:
        settings, store, listed = self.settings, self.store, self.folder.network()
        self.archive = Archive(None if store.damaged else self.folder.database)
        kept = store.kept("station")
        self._stamp: int = kept.get("stamp", 0)
        """In milliseconds, the latest time that detection has been told of. Arrivals are stamped after it."""
        self.clock = StationClock(clock, kept)
        self.counts: Counter[str] = Counter()
        self.rejects, self.roster = Rejects(self.now), Roster(store, listed)
        self.inbox, self.alarms = Inbox(self.rejects), AlarmBook(store, settings.notify)
        self.troubles = Problems(self.alarms, self.clock.time)
        self._intake = Intake(store, self.roster, self.rejects)
        self._nodes = NodeDesk(store, self.ring, settings, self.rejects, self.counts)
        window = max((rule.window for rule in settings.all_rules), default=10 * MINUTE)
        self.devices = [
            DeviceMapping(one, self.rejects, window=window, geographic=listed.geographic)
            for one in settings.devices
        ]
        self._awaiting: list[tuple[Future[Receipt], Receipt, bool]] = []
        self._chores = Chores(store, settings.storage.retention)
        self._changes = 0
        self._committed = self._tried = self._reviewed = 0.0
        self._watch = Watchkeeper(store, self.archive, self.alarms, settings, listed)
        self._watch.resume(self._stamp / 1000, self.clock.time)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.lock, self._opened:
            while self.inbox:
                self._take_in(self.clock.advance())
            self.alarms.note_sent(self.clock.time)
            self._watch.checkpoint(self.clock.time)
            self._commit(self.clock.time)

    def now(self) -> float:
        return self.clock.now()

    @property
    def revision(self) -> int:
        """Rises whenever something that the console shows has changed."""
        return self._changes + self.alarms.revision

    def receive_frame(self, frame: bytes, link: str = "") -> None:
        """Queue a gateway's bundle. `tick` addresses the answer to the same link."""
        self.inbox.add_frames(link, frame, self.clock.now())

    def receive_message(self, topic: str, payload: bytes, retained: bool = False) -> None:
        self.inbox.add_message(Message(topic, payload, retained, self.clock.now()))

    def push(self, rows: Iterable[object]) -> "Future[Receipt]":
        """Queue JSON rows. The tick that commits them gives the receipt, or else `NotStored`."""
        zone, listed = ZoneInfo(self.settings.station.timezone), self.roster.listed
        readings, refused = read_pushed(rows, self.now(), zone, self.rejects, geographic=listed.geographic)
        # A station that was given no list of sites learns them from whoever holds its token.
        return self.inbox.add_parcel(readings, Source("push", adopts=not listed.sites), refused)

    def tick(self, flush: bool = False) -> list[Reply]:
        """Do what is due. Returns (link, bundle) to send to gateways."""
        with self.lock:
            now = self.clock.advance()
            if self.alarms.note_sent(now):
                self._commit(now, retry=False)
            arrived = self._take_in(now) if self.inbox else 0
            replies = self._review(now) if flush or abs(now - self._reviewed) >= REVIEW_EVERY else []
            routine = abs(now - self._committed) >= self.settings.storage.commit_every
            if (
                flush
                or self._awaiting
                or self.alarms.pressing
                or (routine and (self.store.dirty or self._nodes.unanswered))
            ):
                stored = self._commit(now, retry=flush)
                replies += self._nodes.answer(None if self.clock.fault else self.now(), stored=stored)
            self._chores.work(now, arrived, clock_set=not self.clock.fault)
            return replies

    def _take_in(self, now: float) -> int:
        self._stamp = max(int(now * 1000), self._stamp + 1)
        held, parts = not self.store.full, []
        for readings in self._nodes.read(arrivals) if (arrivals := take(self.inbox.frames)) else ():
            parts.append(self._admit(readings, NODES, now, held=held)[0])
        messages = take(self.inbox.messages)
        for mapping in self.devices if messages else ():
            own = [message for message in messages if mapping.takes(message.topic)]
            messages = [message for message in messages if not mapping.takes(message.topic)]
            parts.append(self._admit(mapping.read(own), mapping.source, now, held=held)[0])
        for parcel in self.inbox.take_parcels():
            rows, receipt = self._admit(parcel.readings, parcel.source, now, held=held)
            receipt.rejected += parcel.refused
            self._awaiting.append((parcel.receipt, receipt, held))
            parts.append(rows)
        rows = in_arrival_order(join(parts))
        self.store.keep("station", "stamp", self._stamp)
        readings = self.store.names.readings(rows)
        self._watch.feed(readings, now)
        self.roster.note_excesses(readings, self.settings.channels)
        return len(rows)

    def _admit(self, readings: Readings, source: Source, now: float, *, held: bool) -> tuple[Rows, Receipt]:
        readings = replace(readings, received=np.full(len(readings), self._stamp / 1000))
        rows, receipt = self._intake.admit(readings, source, now, clock_set=not self.clock.fault)
        if held:
            self.store.add(rows)
        self.counts.update(
            {"stored" if held else "turned away": receipt.stored, "duplicates": receipt.duplicates}
        )
        return rows, receipt

    def _review(self, now: float) -> list[Reply]:
        self._reviewed, self._stamp = now, max(int(now * 1000), self._stamp)
        self._watch.advance(self._stamp / 1000)
        self._note_problems(now)
        self.alarms.review(now)
        return [] if self.clock.fault else self._nodes.orders(now)

    def _note_problems(self, now: float) -> None:
        store, fault, failure = self.store, self.clock.fault, self._watch.failure
        self.troubles.set(
            "storage", store.failure and storage_problem(store.failure, damaged=store.damaged), now
        )
        self.troubles.set("detection", failure and detection_problem(failure), now)
        # The network's time usually arrives within a minute of starting.
        self.troubles.set("clock", fault and clock_problem(fault), now, patience=MINUTE)
        self.troubles.set("adoption", adoption_problem(self.roster.excesses), now)
        self.troubles.raise_alarms(now)

    def _commit(self, now: float, *, retry: bool = True) -> bool:
        if self.store.dirty and (
            retry or not self.store.failure or abs(now - self._tried) >= RETRY_DISK_EVERY
        ):
            self.store.keep("station", "stamp", self._stamp)
            if self.clock.boot:
                self.store.keep("station", "boot", self.clock.boot)
            self.store.commit()
            self._tried = now
        stored = self.store.failure is None
        if not stored:
            self._note_problems(now)
        self._committed, self.alarms.pressing = now, False
        self._changes += 1
        self.alarms.outbox.release()
        for future, receipt, held in self._awaiting:
            if stored and held:
                future.set_result(receipt)
            else:
                future.set_exception(NotStored(f"the station cannot store readings: {self.store.failure}"))
        self._awaiting = []
        return stored
