"""A gateway's uplink over the USB serial port, which it shares with the log."""

import select
import sys

from spotmesh_protocol.serial import LineReader, encode_line

_STDIN_BUFFER = 260
_MOST_WAITING = 16


class SerialUplink:
    def __init__(self, reader: LineReader) -> None:
        self._reader = reader
        self._inbox: list[bytes] = []
        self._byte = bytearray(1)
        self._input = select.poll()
        self._input.register(sys.stdin, select.POLLIN)

    def send(self, payload: bytes) -> bool:
        sys.stdout.buffer.write(encode_line(payload))
        self.wait(0)  # writing a long line takes as long as the input needs to overflow
        return True

    def receive(self) -> "bytes | None":
        return self._inbox.pop(0) if self._inbox else None

    def wait(self, ms: int) -> None:
        """Idle on the port itself, whose buffer fills in 22 ms."""
        data = bytearray()
        while len(data) < _STDIN_BUFFER and self._read_byte(0 if data or self._inbox else ms):
            data.extend(self._byte)
        if data:
            self._inbox = (self._inbox + self._reader.feed(bytes(data)))[-_MOST_WAITING:]

    def _read_byte(self, ms: int) -> bool:
        """A longer read would block until all of it had come. This allocates nothing, to keep up."""
        for _ in self._input.ipoll(ms):
            return bool(sys.stdin.buffer.readinto(self._byte))
        return False
