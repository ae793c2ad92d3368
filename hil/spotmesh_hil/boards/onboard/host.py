"""The line to the host, which plays the hardware."""

import json
import socket
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNIX, _PACKETS = 1, 5
_line = socket.socket(_UNIX, _PACKETS)
_line.connect(b"\x01\x00" + sys.argv[1].encode())  # a struct sockaddr_un
_calls = 0


def call(name: str, *arguments: object) -> "Any":
    """Bytes go out as they are and come back in hex."""
    global _calls
    _calls += 1
    _line.send(repr((_calls, name, arguments)).encode())
    while True:
        reply = _line.recv(1200)
        if not reply:
            raise SystemExit
        number, result, error = json.loads(reply)
        if number == _calls:  # else it answers a call that Ctrl-C cut short
            break
    if error:
        raise OSError(*error)
    return result
