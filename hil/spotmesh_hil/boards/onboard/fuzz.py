"""Feed the NMEA and MQTT readers damaged input. Both Pythons run it, and must come to the same digest."""

from binascii import crc32

from spotmesh_node.board import mqtt_packets
from spotmesh_node.board.nmea import NmeaReader

_SENTENCES = (
    b"GNRMC,083559.00,A,4717.11437,N,00833.91522,E,0.004,77.52,091226,,,A,V",
    b"GPGGA,123519,4807.038,S,01131.000,W,1,08,0.9,545.4,M,46.9,M,,",
)
_STREAM = b"\x20\x02\x00\x00\x90\x03\x00\x01\x00\xd0\x00" + mqtt_packets.publish("down/7", bytes(range(130)))
_TELLING = b"0123456789,.-+_e*$NSEWA \r\n\x00\x7f\x80\xff"


class _Damage:
    """It draws its own numbers, since the two Pythons' `random` differ."""

    def __init__(self) -> None:
        self._state = 1

    def below(self, limit: int) -> int:
        self._state = self._state * 48271 % 2147483647
        return self._state % limit

    def __call__(self, data: bytes) -> bytes:
        for _ in range(1 + self.below(4)):
            at = self.below(len(data) + 1)
            byte = _TELLING[self.below(len(_TELLING))] if self.below(2) else self.below(256)
            data = data[:at] + bytes([byte]) * (0, 1, 1, 1, 40)[self.below(5)] + data[at + self.below(3) :]
        return data


def _sentence(damage: _Damage) -> bytes:
    """Most have a right checksum, so that the damage reaches the fields."""
    body, checksum = damage(_SENTENCES[damage.below(2)]), 0
    for byte in body:
        checksum ^= byte
    line = b"$" + body + f"*{checksum:02X}\r\n".encode()
    return line if damage.below(4) else damage(line)


def run(cases: int) -> "tuple[int, int, int, int, int]":
    """Fixes read, sentences refused, packets read, streams refused, and a digest of all that was read."""
    damage, gps = _Damage(), NmeaReader()
    fixes = packets = refused = digest = 0
    for _ in range(cases):
        for fix in gps.feed(_sentence(damage)):
            fixes, digest = fixes + 1, crc32(repr((fix.position, fix.time_ms)).encode(), digest)
        reader, stream, cut = mqtt_packets.PacketReader(), damage(_STREAM), damage.below(len(_STREAM))
        try:
            for kind, payload in reader.feed(stream[:cut]) + reader.feed(stream[cut:]):
                packets, digest = packets + 1, crc32(bytes([kind]) + payload, digest)
        except ValueError:
            refused += 1
    return fixes, gps.damaged, packets, refused, digest
