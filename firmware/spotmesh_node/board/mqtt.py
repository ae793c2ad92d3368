"""An MQTT client that never waits for the broker. Only looking up a host's name can hold it up."""

import errno
import select
import socket
import time

from spotmesh_node.board import mqtt_packets as packets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KEEP_ALIVE_S = 30
PING_AFTER_MS = 10_000
GIVE_UP_MS = 25_000
FIRST_RETRY_MS, LAST_RETRY_MS = 500, 16_000
QUEUE = 16


class MqttClient:
    """Publishes on one topic and listens on another. `broker` has host, port, username, password and ca."""

    def __init__(self, broker: "dict[str, Any]", client: str, up: str, down: str) -> None:
        self.connected = False
        self.problem: str | None = None
        self._broker, self._client, self._up, self._down = broker, client, up, down
        self._socket: Any = None
        self._opening: Any = None
        self._outbox: list[bytes] = []
        self._inbox: list[bytes] = []
        self._reader = packets.PacketReader()
        self._since = time.ticks_ms()
        self._pinged = False
        self._retry_ms = 0

    def send(self, payload: bytes) -> bool:
        if not self.connected or len(self._outbox) >= QUEUE:
            return False
        self._outbox.append(packets.publish(self._up, payload))
        return True

    def receive(self) -> "bytes | None":
        return self._inbox.pop(0) if self._inbox else None

    def poll(self) -> None:
        quiet = time.ticks_diff(time.ticks_ms(), self._since)
        try:
            if self._socket is None:
                if not 0 <= quiet < self._retry_ms:
                    self._open()
            elif quiet > GIVE_UP_MS:
                raise OSError("the broker does not answer")
            elif self._opened():
                if self.connected and quiet > PING_AFTER_MS and not self._pinged:
                    self._outbox.append(packets.PING)
                    self._pinged = True
                self._write()
                self._read()
        except (OSError, ValueError, MemoryError) as error:  # a refused certificate is a ValueError
            self.close(str(error).strip() or type(error).__name__)

    def close(self, problem: str) -> None:
        if problem != self.problem:
            print("mqtt:", problem)
        if self._socket is not None:
            self._socket.close()
        self.connected, self.problem, self._socket, self._opening = False, problem, None, None
        self._since, self._retry_ms = (
            time.ticks_ms(),
            min(max(2 * self._retry_ms, FIRST_RETRY_MS), LAST_RETRY_MS),
        )

    def _open(self) -> None:
        broker = self._broker
        address = socket.getaddrinfo(broker["host"], broker["port"], socket.AF_INET, socket.SOCK_STREAM)[0][
            -1
        ]
        self._socket = socket.socket()
        self._socket.setblocking(False)
        try:
            self._socket.connect(address)
        except OSError as error:
            if error.errno != errno.EINPROGRESS:
                raise
        self._opening = select.poll()
        self._opening.register(self._socket, select.POLLOUT)
        self._outbox = [packets.connect(self._client, broker["username"], broker["password"], KEEP_ALIVE_S)]
        self._reader, self._since, self._pinged = packets.PacketReader(), time.ticks_ms(), False

    def _opened(self) -> bool:
        if self._opening is not None:
            if not self._opening.poll(0):
                return False
            self._opening = None
            if self._broker["ca"]:
                self._secure()
        return True

    def _secure(self) -> None:
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_mode = ssl.CERT_REQUIRED  # type: ignore[attr-defined]  # the stubs omit it
        context.load_verify_locations(cadata=self._broker["ca"].encode())
        host = self._broker["host"]
        self._socket = context.wrap_socket(self._socket, server_hostname=host, do_handshake_on_connect=False)

    def _write(self) -> None:
        # One packet at a time: TLS must be offered the very same bytes after it has asked to wait.
        while self._outbox:
            written = self._socket.write(self._outbox[0])
            if not written:
                return
            self._outbox[0] = self._outbox[0][written:]
            if not self._outbox[0]:
                self._outbox.pop(0)

    def _read(self) -> None:
        for _ in range(QUEUE):
            data = self._socket.read(256) if len(self._inbox) < QUEUE else None
            if data is None:
                return
            if not data:
                raise OSError("the broker closed the connection")
            for kind, payload in self._reader.feed(data):
                self._since, self._pinged = time.ticks_ms(), False
                self._handle(kind, payload)

    def _handle(self, kind: int, payload: bytes) -> None:
        if kind == packets.PUBLISH:
            self._inbox.append(payload)
        elif kind == packets.CONNACK:
            if self.connected or self._outbox:
                raise ValueError("the broker answered twice")
            self._outbox.append(packets.subscribe(self._down))
        elif kind == packets.SUBACK and not self.connected:
            self.connected, self.problem, self._retry_ms = True, None, 0
            print("mqtt: connected")
