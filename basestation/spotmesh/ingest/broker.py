"""The embedded broker: amqtt, behind a door of our own.

amqtt takes packets of any size, waits for ever for a first one, and lets a client end another's session
before it has looked at the password. So connections come to us, and amqtt sees only those that signed in.
"""

import asyncio
import hmac
import logging
import socket
import ssl
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from amqtt.adapters import BufferReader, StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.contexts import Action, BrokerConfig, ListenerConfig, ListenerType
from amqtt.errors import AMQTTError, CodecError, MQTTError, NoDataError
from amqtt.mqtt.connect import ConnectPacket
from amqtt.session import Session

from spotmesh_protocol.topics import PREFIX

LARGEST_PACKET = 1 << 20
LARGEST_GREETING = 8192
MOST_CONNECTIONS = 500
MOST_QUEUED, MOST_UNREAD = 64, 2048
MOST_RETAINED = 20_000
GREETING_SECONDS = 10
LONGEST_QUIET = 3600
_NOT_AUTHORISED, _DISCONNECT = b"\x20\x02\x00\x05", b"\xe0\x00"
_BROKEN = (OSError, EOFError, ValueError, AMQTTError, CodecError, MQTTError, NoDataError)


def allowed(user: str | None, topic: str, *, publishing: bool) -> bool:
    """A gateway may be stolen, and a device is somebody else's software. Neither speaks for the station."""
    if user == "gateway":
        return topic.startswith(f"{PREFIX}/up/" if publishing else f"{PREFIX}/down/")
    return user == "station" or not (publishing and topic.startswith(f"{PREFIX}/"))


class _Broker(Broker):
    async def _authenticate(self, session: Session, _: ListenerConfig) -> bool:
        return True

    async def _topic_filtering(self, session: Session, topic: str, action: Action) -> bool:
        return allowed(session.username, topic, publishing=action == Action.PUBLISH)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        # amqtt offers a new client the retained messages of everybody's subscriptions.
        if any(holder is session for holder, _ in self.subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)

    async def retain_message(
        self, source_session: Session | None, topic_name: str | None, *more: Any
    ) -> None:
        if len(self.retained_messages) < MOST_RETAINED or topic_name in self.retained_messages:
            await super().retain_message(source_session, topic_name, *more)

    def queued(self, client_id: str) -> int:
        """How many messages lie between a client and their subscribers."""
        session, _ = self.sessions.get(client_id, (None, None))
        return int(session.delivered_message_queue.qsize() + self._broadcast_queue.qsize()) if session else 0


class _Reader(StreamReaderAdapter):
    """What a client has sent, and amqtt has yet to read."""

    def __init__(self) -> None:
        super().__init__(asyncio.StreamReader())
        self.unread = 0

    def feed(self, packet: bytes) -> None:
        self._reader.feed_data(packet)
        self.unread += len(packet)

    async def read(self, n: int = -1) -> bytes:
        data = await super().read(n)
        self.unread -= len(data)
        return data


class EmbeddedBroker:
    def __init__(
        self, listener: socket.socket, passwords: Mapping[str, str], tls: ssl.SSLContext | None
    ) -> None:
        self._listener, self._passwords, self._tls = listener, passwords, tls
        self._connections: set[asyncio.StreamWriter] = set()
        self.refused = 0
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="broker", daemon=True)

    def start(self) -> None:
        # amqtt logs each client's comings and goings, and whole sessions with their passwords.
        logging.getLogger("amqtt").setLevel(logging.CRITICAL)
        logging.getLogger("transitions").setLevel(logging.CRITICAL)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    async def _serve(self) -> None:
        listeners = {"default": ListenerConfig(type=ListenerType.EXTERNAL)}
        self._broker = _Broker(
            BrokerConfig(listeners=listeners, plugins={}, session_expiry_interval=LONGEST_QUIET)
        )
        await self._broker.start()
        server = await asyncio.start_server(self._connected, sock=self._listener, ssl=self._tls)
        while not self._stopping.is_set():
            await asyncio.sleep(0.1)
        server.close()
        for writer in list(self._connections):
            writer.transport.abort()
        await asyncio.sleep(0.05)
        await self._broker.shutdown()

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(writer)
        try:
            with suppress(*_BROKEN, asyncio.CancelledError):
                if len(self._connections) <= MOST_CONNECTIONS:
                    await self._converse(reader, writer)
        finally:
            self._connections.discard(writer)
            writer.close()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        greeting = await asyncio.wait_for(_read_packet(reader, LARGEST_GREETING), GREETING_SECONDS)
        connect = await ConnectPacket.from_stream(BufferReader(greeting))
        if not self._welcome(connect):
            self.refused += 1
            writer.write(_NOT_AUTHORISED)
            return
        inner = _Reader()
        inner.feed(greeting)
        pump = asyncio.create_task(self._pump(reader, inner, connect))
        try:
            await self._broker.external_connected(inner, _Writer(writer), "default")
        finally:
            pump.cancel()

    def _welcome(self, connect: ConnectPacket) -> bool:
        expected = self._passwords.get(connect.username or "")
        if expected is None or not hmac.compare_digest(expected.encode(), (connect.password or "").encode()):
            return False
        held = self._broker.sessions.get(connect.client_id or "")
        if held and held[0].username != connect.username:
            return False
        return not connect.will_flag or allowed(connect.username, connect.will_topic or "", publishing=True)

    async def _pump(self, reader: asyncio.StreamReader, inner: _Reader, connect: ConnectPacket) -> None:
        """Pass whole packets on, no faster than the broker deals with them."""

        async def room(unread: int, queued: int) -> None:
            await asyncio.sleep(0)
            while inner.unread > unread or self._broker.queued(connect.client_id or "") > queued:
                await asyncio.sleep(0.001)

        # Acknowledgements and alarms must not wait behind the flood that they answer.
        most, packet = MOST_QUEUED * (10 if connect.username == "station" else 1), b""
        with suppress(*_BROKEN):
            while packet != _DISCONNECT:
                inner.feed(packet)
                await room(MOST_UNREAD, most)
                async with asyncio.timeout(1.5 * connect.keep_alive or LONGEST_QUIET):
                    packet = await _read_packet(reader, LARGEST_PACKET)
        # amqtt drops what a client published just before it left.
        await room(0, most)
        await asyncio.sleep(0.01)
        await room(0, 0)
        inner.feed(packet if packet == _DISCONNECT else b"")
        inner.feed_eof()


class _Writer(StreamWriterAdapter):
    def write(self, data: bytes) -> None:
        """A client that has stopped reading is cut off, rather than have its messages pile up."""
        if self._writer.transport.get_write_buffer_size() > 4 * LARGEST_PACKET:
            self._writer.transport.abort()
        if not self._writer.is_closing():
            super().write(data)


async def _read_packet(reader: asyncio.StreamReader, largest: int) -> bytes:
    head = await reader.readexactly(2)
    while head[-1] & 0x80 and len(head) < 5:
        head += await reader.readexactly(1)
    length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(head[1:]))
    if length > largest:
        raise ValueError("the packet is too large")
    return head + await reader.readexactly(length)
