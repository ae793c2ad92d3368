"""Bosch BME280: temperature in °C, relative humidity in percent and pressure in hPa."""

import struct
import time

from machine import Pin, SoftI2C

_TRIM, _CHIP_ID, _HUMIDITY_TRIM, _HUMIDITY_CONTROL, _CONTROL, _DATA = 0x88, 0xD0, 0xE1, 0xF2, 0xF4, 0xF7
_BME280 = 0x60
_MEASURE_ONCE = b"\x25"  # forced mode, no oversampling: the least self-heating
_MEASURING_MS = 11  # at most 9.3
_NEVER_MEASURED = b"\x80\x00\x00\x80\x00\x00\x80\x00"


class Driver:
    def __init__(self, sda: int, scl: int, address: int = 0x76) -> None:
        self._bus = SoftI2C(scl=Pin(scl), sda=Pin(sda), freq=100_000)
        self._address = address
        chip = self._read(_CHIP_ID, 1)[0]
        if chip != _BME280:
            raise OSError(f"chip id {chip:#x} is not a BME280's (0x58 is a BMP280, which has no humidity)")
        trim = self._read(_TRIM, 26)
        self._t: tuple[int, ...] = struct.unpack_from("<Hhh", trim)
        self._p: tuple[int, ...] = struct.unpack_from("<Hhhhhhhhh", trim, 6)
        h2, h3, h4, nibbles, h5, h6 = struct.unpack("<hBbBbb", self._read(_HUMIDITY_TRIM, 7))
        self._h: tuple[int, ...] = (trim[25], h2, h3, h4 * 16 + (nibbles & 15), h5 * 16 + (nibbles >> 4), h6)

    def read(self) -> "dict[str, float]":
        # Humidity control takes effect only at the next write to the main control.
        self._bus.writeto_mem(self._address, _HUMIDITY_CONTROL, b"\x01")
        self._bus.writeto_mem(self._address, _CONTROL, _MEASURE_ONCE)
        time.sleep_ms(_MEASURING_MS)
        data = self._read(_DATA, 8)
        if data == _NEVER_MEASURED:
            raise OSError("the BME280 did not measure")
        fine = self._fine_temperature(int.from_bytes(data[3:6], "big") >> 4)
        return {
            "temperature": fine / 5120,
            "pressure": self._pascals(int.from_bytes(data[:3], "big") >> 4, fine) / 100,
            "humidity": self._humidity(int.from_bytes(data[6:], "big"), fine),
        }

    def _read(self, register: int, length: int) -> bytes:
        return bytes(self._bus.readfrom_mem(self._address, register, length))

    def _fine_temperature(self, raw: int) -> float:
        t1, t2, t3 = self._t
        x = raw / 16384 - t1 / 1024
        return x * t2 + x * x * t3 / 64

    def _pascals(self, raw: int, fine: float) -> float:
        p1, p2, p3, p4, p5, p6, p7, p8, p9 = self._p
        t = fine / 2 - 64000
        offset = t * t * p6 / 131072 + t * p5 / 2 + p4 * 65536
        gain = p1 * (1 + (p3 * t * t / 524288 + p2 * t) / 524288 / 32768)
        x = (1048576 - raw - offset / 4096) * 6250 / gain
        return x + (p9 * x * x / 2147483648 + p8 * x / 32768 + p7) / 16

    def _humidity(self, raw: int, fine: float) -> float:
        h1, h2, h3, h4, h5, h6 = self._h
        t = fine - 76800
        gain = h2 / 65536 * (1 + h6 / 67108864 * t * (1 + h3 / 67108864 * t))
        x = (raw - h4 * 64 - h5 / 16384 * t) * gain
        return min(max(x * (1 - h1 * x / 524288), 0.0), 100.0)
