"""A DS18B20 temperature probe, in °C: one to a pin, with its own supply wire."""

import struct
import time

from machine import Pin
from onewire import OneWire

_CONVERT, _READ_SCRATCHPAD = 0x44, 0xBE
_CONVERSION_MS = 750
_REFRESH_MS = 5000  # converting without a pause would warm the probe
_POWER_ON = (85 * 16, 0x0C)  # a true 85 °C has 0x10 in the scratchpad's seventh byte
_LOWEST, _HIGHEST = -55 * 16, 125 * 16  # a conversion that lacked power gives 127.9 °C
_TRIES = 3


class Driver:
    def __init__(self, pin: int) -> None:
        self._wire = OneWire(Pin(pin))
        self._latest: dict[str, float] = {}
        self._converting = False
        self._convert()

    def poll(self) -> None:
        age = time.ticks_diff(time.ticks_ms(), self._started)
        if self._converting:
            if age > _CONVERSION_MS:
                self._latest, self._converting = {"temperature": self._fetch()}, False
        elif not self._latest or age > _REFRESH_MS:
            self._convert()

    def read(self) -> "dict[str, float]":
        latest, self._latest = self._latest, {}
        return latest

    def _command(self, command: int) -> None:
        if not self._wire.reset():
            raise OSError("no probe answers: check the wiring and the 4.7 kOhm pull-up")
        self._wire.writebyte(OneWire.SKIP_ROM)
        self._wire.writebyte(command)

    def _convert(self) -> None:
        self._command(_CONVERT)
        self._started, self._converting = time.ticks_ms(), True

    def _fetch(self) -> float:
        scratchpad = self._scratchpad()
        sixteenths: int = struct.unpack_from("<h", scratchpad)[0]
        if (sixteenths, scratchpad[6]) == _POWER_ON or not _LOWEST <= sixteenths <= _HIGHEST:
            raise OSError("the probe lost power while it measured")
        return sixteenths / 16

    def _scratchpad(self) -> bytearray:
        scratchpad = bytearray(9)
        for _ in range(_TRIES):  # a long cable garbles one now and then
            self._command(_READ_SCRATCHPAD)
            self._wire.readinto(scratchpad)
            # A shorted line reads as zeros, whose CRC is right; five configuration bits are always set.
            if not self._wire.crc8(scratchpad) and scratchpad[4] & 0x1F == 0x1F:
                return scratchpad
        raise OSError("the probe's answer is damaged")
