"""One radio hop: packets that are signed, fresh, and from a neighbour who has proved to be there now.

A stranger becomes a neighbour by echoing a challenge under the network key, which no recording can do.
"""

from spotmesh_protocol import packets
from spotmesh_protocol.packets import (
    BEACON,
    BROADCAST,
    CHALLENGE_SIZE,
    NO_ROUTE,
    SESSION_SIZE,
    SOLICIT,
    WELCOME,
)
from spotmesh_protocol.signing import Signer
from spotmesh_protocol.wire import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.ports import Radio, Random

_MOST_PEERS = 19  # ESP-NOW takes 20
_MOST_NEIGHBOURS = 24
_CHALLENGE_MS = 2000
_BUSY_MS, _PACE_MS, _SLOWEST = 50, 700, 20
_STAMP = 0x3FFFFFFF
_PERFECT = 1000
ONE_TRY = 10
"""The cost of a hop that never loses a packet. Costs are expected transmissions, in tenths."""


class Neighbour:
    def __init__(self, mac: bytes, rssi: int) -> None:
        self.mac, self.rssi = mac, rssi
        self.session, self.counter, self.heard = b"", 0, 0
        self.cost, self.advertised = NO_ROUTE, 0
        self.path = [0]
        """As it last advertised: its own number first."""
        self._quality = _guess_quality(rssi)

    def tried(self, answered: bool) -> None:
        self._quality += ((_PERFECT if answered else 0) - self._quality) // 24

    def link_cost(self) -> int:
        return ONE_TRY * _PERFECT // max(self._quality, 50)


def _guess_quality(rssi: int) -> int:
    """The share of tries answered, in thousandths, until traffic has measured it."""
    return max(150, min(750, (rssi + 93) * 80))


class Link:
    def __init__(self, radio: "Radio", random: "Random", keys: list[bytes]) -> None:
        self.radio, self._random = radio, random
        self.neighbours: dict[bytes, Neighbour] = {}
        self.parent: Neighbour | None = None
        self._session, self._counter = random(SESSION_SIZE), 0
        self._peers: list[bytes] = []
        self._busy_until = 0
        self.use_keys(keys)

    def use_keys(self, keys: list[bytes]) -> None:
        self._signers = [Signer(key) for key in keys]

    def pace(self, now: int) -> int:
        """What to multiply waits by. Many broadcasts mean a crowd in trouble, which haste would prolong."""
        return 1 + max(self._busy_until - now, 0) // _PACE_MS

    def _note_busy(self, now: int) -> None:
        self._busy_until = min(max(self._busy_until, now) + _BUSY_MS, now + _SLOWEST * _PACE_MS)

    def send(self, mac: bytes, kind: int, body: bytes, now: int) -> None:
        if self._counter == packets.LAST_COUNTER:
            self._session, self._counter = self._random(SESSION_SIZE), 0
        self._counter += 1
        if kind >= BEACON:
            body = self._session + (now & _STAMP).to_bytes(4, "big") + body
        context = self.radio.address + mac + self._session
        try:
            self._make_peer(mac)
            self.radio.send(mac, packets.seal(self._signers[0], context, kind, self._counter, body))
        except OSError:
            self._note_busy(now)  # its buffers are full. The packet is retried like any that is lost

    def open(self, mac: bytes, packet: bytes, rssi: int, now: int) -> "tuple[int, bytes, Neighbour | None]":
        """Kind, body and sender. With no sender, the packet may be a recording: change nothing for it."""
        kind, counter, body = packets.unpack(packet)
        neighbour = self.neighbours.get(mac)
        greeting = kind >= BEACON
        session = body[:SESSION_SIZE] if greeting else neighbour.session if neighbour else b""
        if not self._is_signed(mac, kind, session, packet):
            if greeting:
                raise Malformed("bad signature")
            return kind, body, None  # perhaps from a session that this node has yet to learn
        if kind in (BEACON, SOLICIT):
            self._note_busy(now)
        if neighbour and neighbour.session == session:
            if counter <= neighbour.counter:
                raise Malformed("replayed")
        elif kind == WELCOME and self._is_my_challenge(body[CHALLENGE_SIZE : 2 * CHALLENGE_SIZE], now):
            neighbour = neighbour or self._admit(mac, rssi)
            neighbour.session = session
        else:
            return kind, body, None
        neighbour.counter, neighbour.heard, neighbour.rssi = counter, now, rssi
        return kind, body, neighbour

    def _is_signed(self, mac: bytes, kind: int, session: bytes, packet: bytes) -> bool:
        context = mac + (BROADCAST if kind in (BEACON, SOLICIT) else self.radio.address) + session
        for signer in self._signers:  # noqa: SIM110 (a generator for each packet would be slower)
            if packets.is_signed(signer, context, packet):
                return True
        return False

    def _is_my_challenge(self, echo: bytes, now: int) -> bool:
        age = (now - int.from_bytes(echo[SESSION_SIZE:], "big")) & _STAMP
        return echo[:SESSION_SIZE] == self._session and age < _CHALLENGE_MS

    def _admit(self, mac: bytes, rssi: int) -> Neighbour:
        if len(self.neighbours) >= _MOST_NEIGHBOURS:
            others = [one for one in self.neighbours.values() if one is not self.parent]
            del self.neighbours[min(others, key=lambda one: one.heard).mac]
        neighbour = self.neighbours[mac] = Neighbour(mac, rssi)
        return neighbour

    def _make_peer(self, mac: bytes) -> None:
        if mac not in self._peers:
            if len(self._peers) >= _MOST_PEERS:
                self.radio.del_peer(self._peers.pop(0))
            self.radio.add_peer(mac)
            self._peers.append(mac)
