"""The station's connection to the broker. It comes back by itself, and subscribes again."""

import secrets
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

KEEP_ALIVE = 20
CONFIRM_SECONDS = 10
RECEIVE_BYTES = 16_384


@dataclass(frozen=True)
class BrokerLogin:
    host: str
    port: int
    username: str
    password: str = field(repr=False)
    tls: bool = False
    ca_file: Path | None = None


class _BufferedClient(Client):
    """paho makes four system calls for each message, and each lets go of the interpreter."""

    _unread = b""
    _at = 0

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        """Receive once, and handle all of it. Receiving again could starve what waits to be sent."""
        self._unread, self._at = b"", 0
        while True:
            result = super().loop_read(max_packets)
            if result != MQTTErrorCode.MQTT_ERR_SUCCESS or self._at >= len(self._unread):
                return result

    def _sock_recv(self, bufsize: int) -> bytes:
        if not self._unread:
            self._unread = super()._sock_recv(RECEIVE_BYTES)
        elif self._at >= len(self._unread):
            raise BlockingIOError
        piece = self._unread[self._at : self._at + bufsize]
        self._at += len(piece)
        return piece


class MqttLink:
    def __init__(
        self,
        login: BrokerLogin,
        subscriptions: Sequence[str],
        on_message: Callable[[str, bytes, bool], None],
        on_connect: Callable[[], None],
        will: tuple[str, str],
        tls: ssl.SSLContext | None,
    ) -> None:
        self.login, self._subscriptions, self._announce, self._will = login, subscriptions, on_connect, will
        self._deliver = on_message
        self.trouble: str | None = "not connected yet"
        self.subscribed = threading.Event()
        self._client = client = _BufferedClient(
            CallbackAPIVersion.VERSION2, f"spotmesh-{secrets.token_hex(6)}"
        )
        if login.password:
            client.username_pw_set(login.username, login.password)
        if tls:
            client.tls_set_context(tls)
        client.will_set(*will, qos=1, retain=True)
        client.on_socket_open = _without_delay
        client.reconnect_delay_set(1, 5)
        client.on_connect, client.on_connect_fail = self._connected, self._failed
        client.on_subscribe, client.on_disconnect, client.on_message = (
            self._subscribed,
            self._lost,
            self._received,
        )

    def start(self) -> None:
        self._client.connect_async(self.login.host, self.login.port, KEEP_ALIVE)
        self._client.loop_start()

    def stop(self) -> None:
        self.send(*self._will, retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def send(self, topic: str, payload: bytes | str, *, retain: bool = False) -> None:
        """At most once. While the broker is away it is dropped, not queued."""
        if self._client.is_connected():
            self._client.publish(topic, payload, retain=retain)

    def send_surely(self, messages: Sequence[tuple[str, str, bool]]) -> bool:
        """Whether the broker has confirmed each (topic, payload, retain)."""
        if self.trouble:
            return False
        try:
            receipts = [
                self._client.publish(topic, payload, 1, retain) for topic, payload, retain in messages
            ]
            receipts[-1].wait_for_publish(CONFIRM_SECONDS)
            return receipts[-1].is_published()
        except RuntimeError:  # paho's word for a connection that has just gone
            return False

    def _connected(self, client: Client, _: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            self.trouble = f"it refused the connection ({reason})"
        else:
            client.subscribe([(topic, 0) for topic in dict.fromkeys(self._subscriptions)])

    def _subscribed(
        self, client: Client, _: Any, number: int, reasons: list[ReasonCode], properties: Any
    ) -> None:
        self.trouble = "it refused a subscription" if any(reason.is_failure for reason in reasons) else None
        self._announce()
        self.subscribed.set()

    def _failed(self, client: Client, _: Any) -> None:
        # paho calls this while it handles the error, and does not pass the error on.
        error = sys.exception()
        self.trouble = (
            getattr(error, "verify_message", None) or getattr(error, "strerror", None) or "no answer"
        )

    def _lost(self, *_: Any) -> None:
        self.trouble = self.trouble or "the connection was lost"

    def _received(self, client: Client, _: Any, message: MQTTMessage) -> None:
        with suppress(UnicodeDecodeError):  # a topic that no broker should have let through
            self._deliver(message.topic, bytes(message.payload), message.retain)


def _without_delay(client: Client, _: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
