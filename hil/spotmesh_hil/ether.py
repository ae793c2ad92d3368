"""A simulated ESP-NOW radio: loss, one-way links, carrier sense, collisions, channels and its limits.

It leaves out the retries that a real ESP32 makes in hardware, so it is the harsher of the two.
"""

from collections import Counter, deque
from collections.abc import Callable
from math import dist, log10
from random import Random
from typing import NamedTuple

from spotmesh_hil.timeline import Timeline
from spotmesh_protocol.packets import BROADCAST, MOST_BYTES

MOST_PEERS = 20
BUFFER_BYTES = 4096
_BUFFER_OVERHEAD = 13
_MOST_QUEUED = 8
_PREAMBLE_MS, _BYTE_MS, _HEADER_BYTES = 0.192, 0.008, 43  # 1 Mbit/s
_LONGEST_MS = _PREAMBLE_MS + (_HEADER_BYTES + MOST_BYTES) * _BYTE_MS
_WAIT_MS, _BACKOFF_MS = 0.05, 0.62
_ASYMMETRY = 0.15
"""Each direction of a link is up to this share longer or shorter than the ground says."""
_FRINGE = 0.85
"""From this share of the reach on, a link fades to nothing."""


class _Path(NamedTuple):
    delivered: float
    rssi: int


class _Transmission(NamedTuple):
    sender: "SimulatedRadio"
    channel: int
    start: float
    end: float
    to: bytes
    packet: bytes


class Ether:
    def __init__(self, timeline: Timeline, loss: float, reach: float, random: Random) -> None:
        self.loss, self.reach = loss, reach
        self.counts: Counter[str] = Counter()
        self.radios: dict[bytes, SimulatedRadio] = {}
        self.watchers: list[Callable[[bytes, bytes, bytes], object]] = []
        """They see each packet's sender, receiver and bytes."""
        self.blocked: Callable[[SimulatedRadio, SimulatedRadio], bool] | None = None
        """Cuts the links for which it is true."""
        self._timeline, self._random = timeline, random
        self._stretch: dict[bytes, float] = {}
        self._on_air: deque[_Transmission] = deque()

    def place(self, radio: "SimulatedRadio", xy: tuple[float, float]) -> None:
        radio.xy = xy
        self.radios[radio.address] = radio
        for other in self.radios.values():
            if other is not radio:
                self._join(radio, other)
                self._join(other, radio)

    def transmit(self, sender: "SimulatedRadio", to: bytes, packet: bytes) -> None:
        start, on_air, channel = self._timeline.now, self._on_air, sender.channel()
        while on_air and on_air[0].end < start - _LONGEST_MS:
            on_air.popleft()
        for other in on_air:
            audible = other.sender is sender or sender in other.sender.heard_by
            if audible and other.end > start and other.channel == channel:
                start = other.end
        start += _WAIT_MS + _BACKOFF_MS * self._random.random()
        end = start + _PREAMBLE_MS + (_HEADER_BYTES + len(packet)) * _BYTE_MS
        transmission = _Transmission(sender, channel, start, end, to, packet)
        on_air.append(transmission)
        self._timeline.at(end, self._land, transmission)
        self.counts["sent"] += 1
        for watch in self.watchers:
            watch(sender.address, to, packet)

    def _join(self, sender: "SimulatedRadio", receiver: "SimulatedRadio") -> None:
        share = dist(sender.xy, receiver.xy) / self.reach
        if share < 1 / (1 - _ASYMMETRY):
            drawn = 1 + self._random.uniform(-_ASYMMETRY, _ASYMMETRY)
            share *= self._stretch.setdefault(sender.address + receiver.address, drawn)
        if share < 1:
            rssi = round(-92 - 40 * log10(max(share, 0.02)))
            sender.heard_by[receiver] = _Path(min(1, (1 - share) / (1 - _FRINGE)), rssi)
        else:
            sender.heard_by.pop(receiver, None)

    def _land(self, sent: _Transmission) -> None:
        sender = sent.sender
        sender.queued -= 1
        rivals = [
            other.sender
            for other in self._on_air
            if other.start < sent.end and sent.start < other.end and other.channel == sent.channel
            if other is not sent
        ]
        for receiver in sender.heard_by if sent.to == BROADCAST else [self.radios.get(sent.to)]:
            if receiver not in sender.heard_by or not receiver.on or receiver.channel() != sent.channel:
                continue
            path = sender.heard_by[receiver]
            if rivals and any(rival is receiver or receiver in rival.heard_by for rival in rivals):
                self.counts["collided"] += 1
            elif self._random.random() >= path.delivered * (1 - self.loss):
                self.counts["lost"] += 1
            elif not (self.blocked and self.blocked(sender, receiver)):
                receiver.hear(sender.address, sent.packet, path.rssi)


class SimulatedRadio:
    """The firmware's radio port."""

    def __init__(self, ether: Ether, address: bytes, wake: Callable[[], None]) -> None:
        self.address, self.xy = address, (0.0, 0.0)
        self.heard_by: dict[SimulatedRadio, _Path] = {}
        self.on = False
        self.queued = 0
        self._ether, self._wake = ether, wake
        self._channel = 1
        self._peers: set[bytes] = set()
        self._buffer: deque[tuple[bytes, bytes, int]] = deque()
        self._buffered = 0

    def switch(self, on: bool) -> None:
        self.on, self._buffered = on, 0
        self._peers.clear()
        self._buffer.clear()

    def hear(self, mac: bytes, packet: bytes, rssi: int) -> None:
        if self._buffered + _BUFFER_OVERHEAD + len(packet) > BUFFER_BYTES:
            self._ether.counts["overflowed"] += 1
            return
        self._buffered += _BUFFER_OVERHEAD + len(packet)
        self._buffer.append((mac, packet, rssi))
        self._wake()

    def receive(self) -> tuple[bytes, bytes, int] | None:
        if not self._buffer:
            return None
        heard = self._buffer.popleft()
        self._buffered -= _BUFFER_OVERHEAD + len(heard[1])
        return heard

    def send(self, mac: bytes, packet: bytes) -> None:
        # A board raises OSError for these, which the firmware takes for loss. Here they must not pass unseen.
        if len(packet) > MOST_BYTES or mac not in self._peers:
            raise ValueError("ESP-NOW sends at most 250 bytes, and only to a peer")
        if self.queued >= _MOST_QUEUED:
            raise OSError("ESP_ERR_ESPNOW_NO_MEM")
        self.queued += 1
        self._ether.transmit(self, mac, packet)

    def add_peer(self, mac: bytes) -> None:
        if mac in self._peers or len(self._peers) >= MOST_PEERS:
            raise ValueError("ESP-NOW takes at most 20 peers, each once")
        self._peers.add(mac)

    def del_peer(self, mac: bytes) -> None:
        self._peers.remove(mac)

    def channel(self) -> int:
        return self._channel

    def tune(self, channel: int) -> None:
        self._channel = channel
