"""A gateway on a USB serial port. Unplugged, it is looked for again until it is back."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import serial

from spotmesh.settings.station import Serial
from spotmesh_protocol.serial import LineReader, encode_line

log = logging.getLogger(__name__)
RETRY_SECONDS = 1.0
MOST_WAITING = 200
LINE_GAP = 0.025
"""Seconds between lines. A board's input holds 260 bytes, which is one line."""


class SerialLink:
    def __init__(self, settings: Serial, deliver: Callable[[bytes, str], None]) -> None:
        self._settings, self._deliver = settings, deliver
        self._outgoing: queue.Queue[bytes] = queue.Queue(MOST_WAITING)
        self.trouble: str | None = "not opened yet"

    def send(self, payload: bytes) -> None:
        """Never waits. What is dropped is not acknowledged, so the node sends it again."""
        with suppress(queue.Full):
            self._outgoing.put_nowait(payload)

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                with serial.Serial(
                    self._settings.device,
                    self._settings.baud,
                    timeout=LINE_GAP,
                    write_timeout=2,
                    exclusive=True,
                ) as port:
                    self.trouble = None
                    self._converse(port, stopping)
            except Exception as error:  # pyserial lets termios.error through, which has no portable name
                self.trouble = str(getattr(error, "strerror", None) or error)
                stopping.wait(RETRY_SECONDS)

    def _converse(self, port: serial.Serial, stopping: threading.Event) -> None:
        device = self._settings.device
        reader = LineReader(on_log=lambda line: log.debug("%s: %a", device, line))
        # Answers from before an outage carry a stale time.
        self._outgoing = queue.Queue(MOST_WAITING)
        written = 0.0
        while not stopping.is_set():
            for payload in reader.feed(port.read(port.in_waiting or 1)):
                self._deliver(payload, device)
            if not self._outgoing.empty() and time.monotonic() - written >= LINE_GAP:
                port.write(encode_line(self._outgoing.get()))
                written = time.monotonic()
