"""Carrying notices out of the outbox. Each route has its own thread, so a slow one delays nothing else."""

import logging
import threading
from collections.abc import Sequence
from typing import Protocol

from spotmesh.alarms.outbox import Notice, Outbox

log = logging.getLogger(__name__)


class Carrier(Protocol):
    longest_retry: float

    def send(self, notices: Sequence[Notice]) -> Sequence[Notice]:
        """Given all that wait, return those that have been delivered."""

    def rest(self) -> float:
        """Seconds to wait after a delivery."""


class Courier:
    def __init__(self, outbox: Outbox, route: str, carrier: Carrier, knock: threading.Event) -> None:
        """`knock` asks the station to record a delivery at once: until it has, a crash would repeat it."""
        self._outbox, self._route, self._carrier, self._knock = outbox, route, carrier, knock
        self.failures = 0
        """Since the last success."""

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if notices := self._outbox.take(self._route, timeout=0.2):
                stopping.wait(self._deliver(notices))

    def _deliver(self, notices: Sequence[Notice]) -> float:
        """Seconds until the next try."""
        try:
            sent = self._carrier.send(notices)
        except Exception as error:  # whatever one service's plug-in does, the notice must be tried again
            log.error("Sending through %s raised %s", self._route, type(error).__name__)
            sent = []
        self._outbox.report_sent(sent)
        self._knock.set()
        self.failures = 0 if sent else self.failures + 1
        return (
            self._carrier.rest()
            if sent
            else min(2.0 ** min(self.failures - 1, 10), self._carrier.longest_retry)
        )
