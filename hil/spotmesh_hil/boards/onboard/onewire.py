"""`onewire`, a byte at a time."""

from .host import call
from .machine import Pin


class OneWire:
    SKIP_ROM = 0xCC

    def __init__(self, pin: Pin) -> None:
        self._pin = pin.number

    def reset(self) -> bool:
        return bool(call("wire_reset", self._pin))

    def writebyte(self, value: int) -> None:
        call("wire_write", self._pin, value)

    def readinto(self, buffer: bytearray) -> None:
        buffer[:] = bytes.fromhex(call("wire_read", self._pin, len(buffer)))

    def crc8(self, data: bytearray) -> int:
        return int(call("crc8", bytes(data)))
