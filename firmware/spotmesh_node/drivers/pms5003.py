"""Plantower PMS5003 dust sensor, and the PMS7003 and PMSA003, which speak alike."""

import struct

from spotmesh_node.drivers.dust import DustSensor

_ACTIVE, _AWAKE = 0xE1, 0xE4


def _set(setting: int, value: int) -> bytes:
    body = b"BM" + bytes([setting, 0, value])
    return body + struct.pack(">H", sum(body))


class Driver(DustSensor):
    HEADER = b"BM\x00\x1c"
    LENGTH = 32
    START = (_set(_AWAKE, 1), _set(_ACTIVE, 1))
    SLEEP = _set(_AWAKE, 0)

    def decode(self, frame: bytes) -> "dict[str, float] | None":
        if sum(frame[:30]) != struct.unpack_from(">H", frame, 30)[0]:
            return None
        # The three words before these are for the factory's test dust; these are for open air.
        pm1, pm25, pm10 = struct.unpack_from(">HHH", frame, 10)
        return {"pm1": pm1, "pm25": pm25, "pm10": pm10}
