"""Run a node under real MicroPython for very many samples, through outages and wraps of its tick counter."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from spotmesh.ingest.frames import FrameReceiver
from spotmesh.ingest.keys import KeyRing
from spotmesh.records import Flag
from spotmesh_hil.boards import bare
from spotmesh_node.node import Node
from spotmesh_node.storage import Folder

START = 1_800_000_000
INTERVAL_MS = 10_000
OUTAGE_EVERY_MS, OUTAGE_MS = 24 * 3_600_000, 3_600_000
_SAMPLING = {
    "interval_ms": INTERVAL_MS,
    "fast_ms": 2000,
    "hold_ms": 120_000,
    "thresholds": [["level", 50, 45]],
}


@dataclass
class Soak:
    heap: list[tuple[int, int]] = field(default_factory=list)
    """Samples taken, and bytes in use after a collection."""
    counts: list[int] = field(default_factory=list)
    """Each stored sample's own number."""
    times: list[float] = field(default_factory=list)
    undated: int = 0
    days: float = 0.0

    @property
    def growth(self) -> int:
        """The most bytes in use in the run's second half, less the most in its first."""
        used = [size for _, size in self.heap]
        return max(used[len(used) // 2 :]) - max(used[: len(used) // 2])

    @property
    def longest_gap(self) -> float:
        """Between the times of consecutive samples, in seconds. A tick wrap mishandled would show here."""
        return float(np.abs(np.diff(np.array(self.times)[np.argsort(self.counts)])).max())


class _Gateway:
    """The real firmware under CPython, with the station's real receiver behind it. It is its own ports."""

    address = b"\x02gate\x02"

    def __init__(self, ring: KeyRing, folder: Path, result: Soak) -> None:
        self.now = 0
        self.heard: list[bytes] = []
        self.sent: list[bytes] = []
        self._receiver, self._result = FrameReceiver(ring, {}), result
        config = ring.enroll("gateway", [], {"interval_ms": 0}) | {"gateway": "serial"}
        ports: Any = self
        self.uplink = _Uplink(self)
        self.node = Node(config, ports, Folder(str(folder / "gateway")), [], ports, self.uplink)

    def ticks_ms(self) -> int:
        return self.now

    def ticks_diff(self, later: int, earlier: int) -> int:
        return later - earlier

    def send(self, mac: bytes, packet: bytes) -> None:
        self.sent.append(self.address + packet)

    def receive(self) -> tuple[bytes, bytes, int] | None:
        return (b"\x02node\x01", self.heard.pop(0)[6:], -60) if self.heard else None

    def channel(self) -> int:
        return 1

    def add_peer(self, _: object) -> None:
        pass

    del_peer = tune = add_peer

    def deliver(self, bundle: bytes) -> list[bytes]:
        if self.now % OUTAGE_EVERY_MS > OUTAGE_EVERY_MS - OUTAGE_MS:
            return []
        now = START + self.now / 1000
        batch = self._receiver.decode([("", bundle, now)])
        if len(batch.readings):
            counts = batch.readings[batch.readings.channel == batch.readings.channels.index("count")]
            self._result.counts += counts.value.astype(int).tolist()
            self._result.times += counts.time.tolist()
            self._result.undated += int(np.count_nonzero(counts.flags & Flag.RESTAMPED.value))
        return [reply for _, reply in self._receiver.acknowledge(batch, now)]


class _Uplink:
    def __init__(self, gateway: _Gateway) -> None:
        self._gateway = gateway
        self.replies: list[bytes] = []

    def send(self, payload: bytes) -> bool:
        self.replies += self._gateway.deliver(payload)
        return True

    def receive(self) -> bytes | None:
        return self.replies.pop(0) if self.replies else None


def soak(folder: Path, samples: int, heap_kb: int = 128) -> Soak:
    result, program = Soak(), f"soak.run({samples}, {samples // 20})"
    with KeyRing(folder) as ring, bare.start(folder, "soak", program, heap_kb) as board:
        assert board.stdin
        assert board.stdout
        gateway = _Gateway(ring, folder, result)
        config = ring.enroll("node", [("count", 0), ("wave", 1), ("level", 0)], _SAMPLING)
        os.write(board.stdin.fileno(), json.dumps(config).encode() + b"\n")
        for word, *fields in map(bytes.split, board.stdout):
            if word == b"heap":
                result.heap.append((int(fields[0]), int(fields[1])))
            elif word == b"turn":
                os.write(board.stdin.fileno(), _turn(gateway, fields))
            else:
                raise RuntimeError(f"after {len(result.counts):,} samples: {board.stdout.read().decode()}")
    result.days = gateway.now / 86_400_000
    return result


def _turn(gateway: _Gateway, fields: list[bytes]) -> bytes:
    """Run the gateway up to the node's next moment, or until it sends something."""
    gateway.now, due = int(fields[0]), int(fields[1])
    gateway.heard += [bytes.fromhex(packet.decode()) for packet in fields[2:]]
    while True:
        wait = gateway.node.poll()
        wait = 0 if gateway.uplink.replies else wait
        if gateway.sent or gateway.now + wait > due:
            break
        gateway.now += wait
    packets, gateway.sent = gateway.sent, []
    words = [
        min(gateway.now + 1, due) if packets else due,
        gateway.now + wait,
        *(packet.hex() for packet in packets),
    ]
    return " ".join(map(str, words)).encode() + b"\n"
