"""A node that runs for months in minutes, on a small heap. The host is the air, the gateway and the station.

It uses no stand-ins, so that the heap holds the firmware and little else.
"""

import gc
import json
import sys

from spotmesh_node.board import COLLECT_AFTER
from spotmesh_node.node import Node
from spotmesh_node.storage import Folder

_PERIOD = 1 << 30


class World:
    """To the node it is clock, sensor and radio."""

    address = b"\x02node\x01"
    channels = ["count", "wave", "level"]

    def __init__(self) -> None:
        self.now = self.taken = 0
        self.measuring = True
        self.sent: list[str] = []
        self.heard: list[str] = []

    def ticks_ms(self) -> int:
        return (self.now - 60_000) % _PERIOD

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + _PERIOD // 2) % _PERIOD - _PERIOD // 2

    def read(self) -> "list[float | None]":
        if not self.measuring:
            return [None, None, None]
        self.taken += 1
        return [self.taken, self.taken * 37 % 1000 / 10, 90 if self.taken % 5000 < 20 else 10]

    def send(self, mac: bytes, packet: bytes) -> None:
        self.sent.append((mac + packet).hex())

    def receive(self) -> "tuple[bytes, bytes, int] | None":
        if not self.heard:
            return None
        data = bytes.fromhex(self.heard.pop(0))
        return data[:6], data[6:], -60

    def add_peer(self, mac: bytes) -> None:
        pass

    del_peer = add_peer

    def channel(self) -> int:
        return 1

    def tune(self, channel: int) -> None:
        pass


def run(samples: int, weigh_every: int) -> None:
    """Each turn says what the node sent and when it is next due. The answer: the time, and what it hears."""
    world = World()
    node = Node(json.loads(sys.stdin.readline()), world, Folder("data"), [world], world)
    gc.threshold(COLLECT_AFTER)
    quiet_until = 0
    weigh_at = weigh_every
    while world.measuring or node.waiting():
        due = world.now + node.poll()
        world.measuring = world.taken < samples
        if world.taken >= weigh_at and not node.waiting():
            weigh_at = world.taken + weigh_every
            gc.collect()
            print("heap", world.taken, gc.mem_alloc())
        if world.sent or due >= quiet_until:
            print("turn", world.now, due, *world.sent)
            now, until, *world.heard = sys.stdin.readline().split()
            due, quiet_until, world.sent = int(now), int(until), []
        world.now = due
