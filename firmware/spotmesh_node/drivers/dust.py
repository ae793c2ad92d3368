"""What the dust sensors share: frames of one length, sent about once a second at 9600 baud."""

import time

from machine import UART

STALE_MS = 5000


class DustSensor:
    HEADER: bytes
    LENGTH: int
    START: "tuple[bytes, ...]"
    """Commands that wake the sensor and make it report by itself."""
    SLEEP: bytes

    def __init__(self, rx: int, tx: int, uart: int) -> None:
        self._uart = UART(uart, baudrate=9600, rx=rx, tx=tx, rxbuf=512, timeout=0)
        self._received = b""
        self._latest: dict[str, float] = {}
        self._heard = time.ticks_ms()
        self._commands = list(self.START)
        self._uart.write(self._commands.pop(0))

    def decode(self, frame: bytes) -> "dict[str, float] | None":
        """None if the frame is damaged."""
        raise NotImplementedError

    def poll(self) -> None:
        if self._uart.any():
            self._take(self._uart.read(256) or b"")
        quiet = time.ticks_diff(time.ticks_ms(), self._heard)
        # A sensor that is waking ignores commands, so each waits until it has stayed silent for longer.
        if self._commands and quiet > STALE_MS * (len(self.START) - len(self._commands)):
            self._uart.write(self._commands.pop(0))
        if quiet > STALE_MS:
            self._latest = {}
        if quiet > 4 * STALE_MS:
            raise OSError("no frames: check power, and that the sensor's TX goes to the rx pin")

    def read(self) -> "dict[str, float]":
        latest, self._latest = self._latest, {}
        return latest

    def rest(self) -> None:
        self._uart.write(self.SLEEP)
        self._uart.flush()

    def _take(self, data: bytes) -> None:
        data = self._received + data
        start = data.find(self.HEADER)
        while 0 <= start <= len(data) - self.LENGTH:
            values = self.decode(data[start : start + self.LENGTH])
            if values is not None:
                self._latest, self._heard = values, time.ticks_ms()
            data = data[start + (1 if values is None else self.LENGTH) :]
            start = data.find(self.HEADER)
        self._received = data[-(self.LENGTH - 1) :]
