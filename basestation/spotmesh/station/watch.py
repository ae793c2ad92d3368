"""Keeps the detector fed, and its learning safe across restarts: a checkpoint, then the readings since."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from spotmesh.alarms.book import AlarmBook
from spotmesh.alarms.silences import STATION_CAUSE
from spotmesh.detection import Detector, Findings
from spotmesh.errors import InputError
from spotmesh.network import Network
from spotmesh.records import Flag, Readings, Step
from spotmesh.settings import Settings
from spotmesh.store import Archive, Store
from spotmesh.store.cases import Verdict
from spotmesh.store.steps import ADD_STEP, ADD_STEP_SITES, pack_step, summarise
from spotmesh.units import DAY, HOUR

log = logging.getLogger(__name__)
CHECKPOINT_EVERY = 6 * HOUR
MOST_WORK_TO_REPEAT = 3.0
"""Seconds of detection that a restart may have to do again."""


class Watchkeeper:
    def __init__(
        self, store: Store, archive: Archive, book: AlarmBook, settings: Settings, network: Network
    ) -> None:
        self._store, self._archive, self._book = store, archive, book
        self._settings, self._network = settings, network
        self.detector = self._fresh()
        self.fed = 0.0
        """Every reading that arrived up to this time has been seen by the detector."""
        self.failure: str | None = None
        self._saved, self._work, self._reconciled = 0.0, 0.0, True
        self._step_sites: tuple[Sequence[str], np.ndarray] = (), np.empty(0, np.int64)

    def _fresh(self) -> Detector:
        return Detector(self._settings, self._network, self._settings.nodes.sample_every)

    def _restored(self, state: bytes) -> Detector:
        return Detector.restore(state, self._settings, self._network, self._settings.nodes.sample_every)

    def resume(self, stamp: float, now: float) -> None:
        """Go on from where the last run stopped, whose last readings arrived at `stamp`."""
        self._saved, self._reconciled = now, False
        if not stamp:
            self.restart(now - 1)
        for fed, state in self._store.read("SELECT fed, state FROM checkpoint"):
            try:
                self.detector, self.fed = self._restored(state), fed
            except InputError as error:
                log.warning("Detection starts afresh from the last day's readings: %s", error)
                self.fed = stamp - DAY
        try:
            for readings in self._archive.readings(since=self.fed) if stamp > self.fed else ():
                self.feed(readings[readings.received <= stamp], now)
        except InputError as error:
            self._store.fail(error)

    def restart(self, now: float) -> None:
        self.detector, self.fed, self._reconciled = self._fresh(), now, False
        self.checkpoint(now)

    def feed(self, readings: Readings, now: float) -> None:
        if len(readings):
            self.fed = float(readings.received[-1])
            watched = readings[readings.flags & Flag.UNWATCHED.value == 0]
            if self._run(lambda: self.detector.feed(watched), now):
                self.failure = None

    def advance(self, now: float) -> None:
        self.fed = now
        if self._run(lambda: self.detector.advance(now), now) and not self._reconciled:
            self._reconcile(now)
        if self._work > MOST_WORK_TO_REPEAT or now - self._saved > CHECKPOINT_EVERY:
            self.checkpoint(now)

    def finish(self, now: float) -> None:
        self._run(self.detector.finish, now)

    def mark(self, alarm_id: str, verdict: Verdict, now: float) -> None:
        # The detector remembers only recent alarms, and none about the station itself.
        with suppress(InputError):
            self._take(self.detector.mark(alarm_id, verdict), now)
        self.checkpoint(now)

    def checkpoint(self, now: float) -> None:
        self._saved, self._work = now, 0.0
        if self.failure is None:
            self._store.replace(
                "REPLACE INTO checkpoint VALUES (?, ?, ?)", 1, self.fed, self.detector.snapshot()
            )

    def apprentice(self) -> tuple[Detector, float]:
        """A copy of the detector that can learn while this one watches, and how far it has been fed."""
        return self._restored(self.detector.snapshot()), self.fed

    def take_over(self, detector: Detector, fed: float, now: float) -> None:
        for readings in self._archive.readings(since=fed):
            detector.feed(readings[readings.received <= self.fed])
        self.detector, self._reconciled = detector, False
        self.checkpoint(now)

    def _run(self, job: Callable[[], Findings], now: float) -> bool:
        began = time.thread_time()
        try:
            findings = job()
        except Exception as error:  # readings must still be stored, and somebody told
            if self.failure is None:
                log.exception("Detection failed")
            self.failure = type(error).__name__
            return False
        self._take(findings, now)
        self._work += time.thread_time() - began
        return True

    def _take(self, findings: Findings, now: float) -> None:
        for alarm in findings.alarms:
            self._book.update(alarm, now)
        for step in findings.steps if self._store.failure is None else ():
            self.record_step(step)

    def record_step(self, step: Step) -> None:
        sites, numbers = self._step_sites
        if len(step.sites) != len(numbers) or not (step.sites is sites or step.sites == sites):
            numbers = np.array([self._store.site_number(site) for site in step.sites], np.int64)
            self._step_sites = step.sites, numbers
        self._store.write(ADD_STEP, step.channel, step.end, *summarise(step))
        self._store.write(ADD_STEP_SITES, pack_step(step, numbers), step.channel, step.end)

    def _reconcile(self, now: float) -> None:
        """After a lost checkpoint or changed settings, an alarm that nothing follows would stay open."""
        followed = {alarm.id: alarm for alarm in self.detector.open_alarms}
        for alarm in followed.values():
            self._book.update(alarm, now)
        for alarm in (case.alarm for case in self._book.open()):
            if alarm.id not in followed and not alarm.cause.startswith(STATION_CAUSE):
                summary = f"No longer followed, but not known to have ended: {alarm.summary}"
                self._book.update(replace(alarm, updated=now, cleared=now, summary=summary), now)
        self._reconciled = True
