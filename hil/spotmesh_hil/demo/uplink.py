"""Joins a simulated gateway to a running station through its real MQTT broker."""

import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from spotmesh.ingest.mqtt import BrokerLogin
from spotmesh_hil.simulation import Messages
from spotmesh_protocol import frames, topics

_CONNECT_SECONDS = 30
_ANSWER_SECONDS = 2.0


class BrokerUplink:
    def __init__(self, login: BrokerLogin, gateway: int) -> None:
        self._up, self._down = topics.up(gateway), topics.down(gateway)
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        subscribed = Event()
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"demo-gateway-{gateway}")
        client.username_pw_set(login.username, login.password)
        client.on_connect = lambda *_: client.subscribe(self._down)  # type: ignore[assignment]
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: self._replies.put(bytes(message.payload))
        client.connect(login.host, login.port)
        client.loop_start()
        subscribed.wait(_CONNECT_SECONDS)

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def exchange(self, messages: Messages) -> Messages:
        """Publish, and hold up simulated time until the station has answered each frame."""
        unanswered = set()
        for _, bundle in messages:
            unanswered |= {frames.tag_of(frame) for frame in frames.unbundle(bundle)}
            self._client.publish(self._up, bundle)
        replies, deadline = [], time.monotonic() + _ANSWER_SECONDS
        with suppress(Empty):  # the nodes will try again, as real ones would
            while unanswered or not self._replies.empty():
                bundle = self._replies.get(timeout=max(deadline - time.monotonic(), 0))
                unanswered -= {frames.body_of(frame)[: frames.TAG_SIZE] for frame in frames.unbundle(bundle)}
                replies.append((self._down, bundle))
        return replies
