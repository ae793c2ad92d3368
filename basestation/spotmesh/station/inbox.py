"""What has arrived and waits for the next tick. Any thread may add to it, and none ever waits."""

import threading
from collections import Counter, deque
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from spotmesh.ingest.devices import LARGEST_PAYLOAD, Message
from spotmesh.ingest.intake import Receipt, Source
from spotmesh.ingest.rejects import Rejects
from spotmesh.records import Readings
from spotmesh.station.nodes import Arrival

MOST_FRAMES, MOST_MESSAGES, MOST_PARCELS = 50_000, 5_000, 100
LARGEST_BUNDLE = 1024
MESSAGES_A_TICK = 1000
READINGS_A_TICK = 50_000
Item = TypeVar("Item")


class NotStored(Exception):
    """The readings are not on disk, and their sender must try again."""


class Parcel(NamedTuple):
    """Readings whose sender waits to hear that they are on disk."""

    readings: Readings
    source: Source
    refused: Counter[str]
    """Rows that could not even be read, by cause."""
    receipt: "Future[Receipt]"


class Inbox:
    def __init__(self, rejects: Rejects) -> None:
        self._rejects = rejects
        self.frames: deque[Arrival] = deque()
        self.messages: deque[Message] = deque()
        self.parcels: deque[Parcel] = deque()
        self.knock = threading.Event()
        """Set when somebody is waiting for an answer."""

    def __bool__(self) -> bool:
        return bool(self.frames or self.messages or self.parcels)

    @property
    def crowded(self) -> bool:
        return bool(self.parcels) or max(len(self.frames), len(self.messages)) >= MESSAGES_A_TICK

    def add_frames(self, link: str, bundle: bytes, now: float) -> None:
        if len(bundle) > LARGEST_BUNDLE:
            self._rejects.add(link, "too large", bundle)
        elif len(self.frames) >= MOST_FRAMES:
            self._rejects.add(link, "station busy")
        else:
            self.frames.append((link, bundle, now))

    def add_message(self, message: Message) -> None:
        if len(message.payload) > LARGEST_PAYLOAD:
            self._rejects.add("devices", "too large", message.topic)
        elif len(self.messages) >= MOST_MESSAGES:
            self._rejects.add("devices", "station busy", message.topic)
        else:
            self.messages.append(message)

    def add_parcel(self, readings: Readings, source: Source, refused: Counter[str]) -> "Future[Receipt]":
        receipt: Future[Receipt] = Future()
        receipt.set_running_or_notify_cancel()  # a sender that hangs up cannot take its readings back
        if len(self.parcels) >= MOST_PARCELS:
            receipt.set_exception(NotStored("the station is busy"))
        else:
            self.parcels.append(Parcel(readings, source, refused, receipt))
            self.knock.set()
        return receipt

    def take_parcels(self) -> list[Parcel]:
        taken, room = [], READINGS_A_TICK
        while self.parcels and room > 0:
            taken.append(self.parcels.popleft())
            room -= len(taken[-1].readings) + 1
        return taken


def take(queue: deque[Item]) -> list[Item]:
    """No more than a tick can deal with quickly."""
    return [queue.popleft() for _ in range(min(len(queue), MESSAGES_A_TICK))]
