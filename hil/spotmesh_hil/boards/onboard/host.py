"""The line to the host, which plays the hardware."""

import json
import socket
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNIX, _PACKETS = 1, 5
_PIECE = 64
_line = socket.socket(_UNIX, _PACKETS)
_line.connect(b"\x01\x00" + sys.argv[1].encode())  # a struct sockaddr_un
_calls = 0


def call(name: str, *arguments: object) -> "Any":
    """Bytes go out as they are and come back in hex."""
    global _calls
    _calls += 1
    _line.send(repr((_calls, name, arguments)).encode())
    expected = f"[{_calls},".encode()
    while True:
        # Read in pieces, since a buffer for the longest reply would litter the heap at every call.
        reply = _line.recv(_PIECE)
        while not reply.endswith(b"\n"):
            reply += _line.recv(_PIECE) or sys.exit()
        if reply.startswith(expected):  # else it answers a call that Ctrl-C cut short
            break
    _, result, error = json.loads(reply)
    if error:
        raise OSError(*error)
    return result
