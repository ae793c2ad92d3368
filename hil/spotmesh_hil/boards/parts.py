"""Sensors to wire to a virtual board. Each speaks its data sheet's protocol, byte for byte."""

import struct
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import reduce
from operator import xor


class SerialPart:
    """Sends `message()` once a second."""

    def message(self) -> bytes:
        raise NotImplementedError

    def hear(self, command: bytes) -> None:
        """Most ignore what they are told."""


@dataclass
class Sds011(SerialPart):
    pm25: float = 8.4
    pm10: float = 15.1
    awake: bool = True
    query_mode: bool = False

    def message(self) -> bytes:
        body = struct.pack("<HHH", round(self.pm25 * 10), round(self.pm10 * 10), 0xF9BC)
        return (
            b"\xaa\xc0" + body + bytes([sum(body) % 256, 0xAB]) if self.awake and not self.query_mode else b""
        )

    def hear(self, command: bytes) -> None:
        if command[:2] != b"\xaa\xb4" or command[17:] != bytes([sum(command[2:17]) % 256, 0xAB]):
            return
        if command[2:4] == b"\x06\x01":
            self.awake = command[4] == 1
        elif command[2:4] == b"\x02\x01" and self.awake:
            self.query_mode = command[4] == 1


@dataclass
class Pms5003(SerialPart):
    pm1: int = 5
    pm25: int = 8
    pm10: int = 15
    awake: bool = True

    def message(self) -> bytes:
        open_air = (self.pm1, self.pm25, self.pm10)
        body = struct.pack(">2sH13H", b"BM", 28, *(value * 3 // 2 for value in open_air), *open_air, *[0] * 7)
        return body + sum(body).to_bytes(2) if self.awake else b""

    def hear(self, command: bytes) -> None:
        if command[:4] == b"BM\xe4\x00" and command[5:] == sum(command[:5]).to_bytes(2):
            self.awake = command[4] == 1


@dataclass
class Gps(SerialPart):
    latitude: float = 57.1497
    longitude: float = -2.0943

    def message(self) -> bytes:
        now = datetime.now(UTC)
        place = f"{_minutes(self.latitude, 2, 'NS')},{_minutes(self.longitude, 3, 'EW')}"
        body = f"GNRMC,{now:%H%M%S}.{now.microsecond // 10_000:02},A,{place},0.0,,{now:%d%m%y},,,A".encode()
        return b"$%s*%02X\r\n" % (body, reduce(xor, body))


def _minutes(angle: float, digits: int, sides: str) -> str:
    degrees, minutes = divmod(round(abs(angle) * 60, 5), 60)
    return f"{int(degrees):0{digits}}{minutes:08.5f},{sides[angle < 0]}"


@dataclass
class Bme280:
    """By default the worked example of Bosch's data sheets: 25.08 °C and 1006.53 hPa."""

    raw: tuple[int, int, int] = (415148, 519888, 30000)
    """Pressure, temperature, humidity."""
    trim: tuple[int, ...] = (27504, 26435, -1000, 36477, -10685, 3024, 2855, 140, -7, 15500, -14600, 6000)
    humidity_trim: tuple[int, ...] = (75, 362, 0, 313, 50, 30)
    chip: int = 0x60
    _registers: bytearray = field(default_factory=lambda: bytearray(0xF7) + b"\x80\0\0\x80\0\0\x80\0\0")

    def read(self, register: int, length: int) -> bytes:
        h1, h2, h3, h4, h5, h6 = self.humidity_trim
        struct.pack_into("<HhhHhhhhhhhhxB", self._registers, 0x88, *self.trim, h1)
        struct.pack_into(
            "<hBbBbb", self._registers, 0xE1, h2, h3, h4 >> 4, h4 & 15 | (h5 & 15) << 4, h5 >> 4, h6
        )
        self._registers[0xD0] = self.chip
        return bytes(self._registers[register : register + length])

    def write(self, register: int, data: bytes) -> None:
        self._registers[register] = data[0]
        if register == 0xF4 and data[0] & 3:
            pressure, temperature, humidity = self.raw
            self._registers[0xF7:0xFD] = (pressure << 4).to_bytes(3) + (temperature << 4).to_bytes(3)
            if self._registers[0xF2] & 7:
                self._registers[0xFD:0xFF] = humidity.to_bytes(2)


def crc8(data: bytes) -> int:
    """The 1-Wire CRC, x^8 + x^5 + x^4 + 1."""
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x8C if crc & 1 else 0)
    return crc


@dataclass
class Ds18b20:
    temperature: float = 11.5
    powered: bool = True
    """If not, each conversion resets the probe."""
    _done_at: float = float("inf")

    def write(self, byte: int, now: float) -> None:
        if byte == 0x44 and self.powered:
            self._done_at = now + 0.75

    def scratchpad(self, now: float) -> bytes:
        sixteenths = round(self.temperature * 16)
        reading, remainder = (sixteenths, 16 - sixteenths % 16) if now >= self._done_at else (85 * 16, 0x0C)
        body = struct.pack("<h4sBB", reading, b"\x4b\x46\x7f\xff", remainder, 0x10)
        return body + bytes([crc8(body)])
