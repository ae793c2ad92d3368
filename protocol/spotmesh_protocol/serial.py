"""Bundles as lines of text, so that they can share a board's USB port with its log.

Binary would not do: the byte 0x03 interrupts MicroPython.
"""

from binascii import a2b_base64, b2a_base64

from spotmesh_protocol.wire import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MARK = b"@sm1:"
LONGEST_LINE = 512


def encode_line(payload: bytes) -> bytes:
    """The first newline ends whatever was cut short before it."""
    return b"\n" + MARK + b2a_base64(payload + checksum(payload))


class LineReader:
    """Bytes in, in pieces of any size; payloads out."""

    def __init__(self, on_log: "Callable[[bytes], object] | None" = None) -> None:
        self.damaged = 0
        self._on_log = on_log
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        lines = (self._rest + data).split(b"\n")
        self._rest = lines.pop()[:LONGEST_LINE]
        payloads = []
        for whole in lines:
            line = whole[:LONGEST_LINE].strip()
            if line.startswith(MARK):
                payload = _decode(line[len(MARK) :])
                if payload is None:
                    self.damaged += 1
                else:
                    payloads.append(payload)
            elif line and self._on_log:
                self._on_log(line)
        return payloads


def _decode(text: bytes) -> "bytes | None":
    try:
        data = a2b_base64(text)
    except ValueError:
        return None
    return data[:-4] if data[-4:] == checksum(data[:-4]) else None
