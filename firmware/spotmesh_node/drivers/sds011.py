"""Nova SDS011 dust sensor."""

import struct

from spotmesh_node.drivers.dust import DustSensor

_REPORTING, _WORKING, _PERIOD = 2, 6, 8


def _set(setting: int, value: int) -> bytes:
    body = bytes([setting, 1, value]) + bytes(10) + b"\xff\xff"  # to any device id
    return b"\xaa\xb4" + body + bytes([sum(body) & 0xFF, 0xAB])


class Driver(DustSensor):
    HEADER = b"\xaa\xc0"
    LENGTH = 10
    # The sensor remembers a query mode or a duty cycle that other firmware gave it.
    START = (_set(_WORKING, 1), _set(_REPORTING, 0), _set(_PERIOD, 0))
    SLEEP = _set(_WORKING, 0)

    def decode(self, frame: bytes) -> "dict[str, float] | None":
        if frame[9] != 0xAB or sum(frame[2:8]) & 0xFF != frame[8]:
            return None
        pm25, pm10 = struct.unpack_from("<HH", frame, 2)
        # Two zeros mean that it has measured nothing yet.
        return {"pm25": pm25 / 10, "pm10": pm10 / 10} if pm25 or pm10 else {}
