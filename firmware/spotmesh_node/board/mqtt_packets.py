"""The packets of MQTT 3.1.1 that a gateway needs. No I/O.

QoS 0 is enough, since the station itself acknowledges each reading and the node repeats it until then.
"""

import struct

CONNACK, PUBLISH, SUBACK, PINGRESP = 2, 3, 9, 13
PING = b"\xc0\x00"
LONGEST_PACKET = 512
_RETAINED, _QOS = 1, 6
_REFUSALS = {
    1: "protocol version",
    2: "client id",
    3: "unavailable",
    4: "user name or password",
    5: "not authorised",
}


def _text(text: str) -> bytes:
    data = text.encode()
    return struct.pack(">H", len(data)) + data


def _packet(first: int, body: bytes) -> bytes:
    header, length = bytearray([first]), len(body)
    while length > 127:
        header.append(length & 127 | 128)
        length >>= 7
    header.append(length)
    return bytes(header) + body


def connect(client: str, username: "str | None", password: "str | None", keep_alive_s: int) -> bytes:
    flags, login = 0x02, b""  # a clean session
    if username:
        flags, login = flags | 0x80, _text(username)
        if password:
            flags, login = flags | 0x40, login + _text(password)
    return _packet(0x10, _text("MQTT") + struct.pack(">BBH", 4, flags, keep_alive_s) + _text(client) + login)


def subscribe(topic: str) -> bytes:
    return _packet(0x82, b"\x00\x01" + _text(topic) + b"\x00")


def publish(topic: str, payload: bytes) -> bytes:
    return _packet(0x30, _text(topic) + payload)


class PacketReader:
    """Raises ValueError when the broker refuses the client or breaks the protocol."""

    def __init__(self) -> None:
        self._buffer = b""
        self._skipping = 0

    def feed(self, data: bytes) -> "list[tuple[int, bytes]]":
        """Each whole packet's kind, with a PUBLISH's payload. Long and retained ones are passed over."""
        self._buffer += data
        packets: list[tuple[int, bytes]] = []
        while True:
            skipped = min(self._skipping, len(self._buffer))
            self._buffer, self._skipping = self._buffer[skipped:], self._skipping - skipped
            start, length = self._header()
            if not start or (length <= LONGEST_PACKET and len(self._buffer) < start + length):
                return packets
            first, self._skipping = self._buffer[0], start + length
            if length <= LONGEST_PACKET and first != PUBLISH << 4 | _RETAINED:
                packets.append((first >> 4, _payload(first, self._buffer[start : start + length])))

    def _header(self) -> "tuple[int, int]":
        """Where the body starts (0 until that is known), and its length."""
        length = 0
        for index, byte in enumerate(self._buffer[1:5]):
            length |= (byte & 127) << 7 * index
            if byte < 128:
                return index + 2, length
        if len(self._buffer) >= 5:
            raise ValueError("the broker sent an endless length")
        return 0, 0


def _payload(first: int, body: bytes) -> bytes:
    kind = first >> 4
    if kind == PUBLISH and not first & _QOS and len(body) >= 2:
        start = 2 + (body[0] << 8 | body[1])
        if start <= len(body):
            return body[start:]
    elif kind == CONNACK and len(body) == 2:
        if body[1]:
            raise ValueError("the broker refused the connection: " + _REFUSALS.get(body[1], "no known cause"))
        return b""
    elif kind == SUBACK and len(body) == 3:
        if body[2] > 2:
            raise ValueError("the broker refused the subscription")
        return b""
    elif kind == PINGRESP and not body:
        return b""
    raise ValueError("the broker sent a malformed packet")
