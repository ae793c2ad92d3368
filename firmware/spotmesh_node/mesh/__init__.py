"""The collection mesh: a tree for each gateway, which forms and heals by itself."""

from spotmesh_node.mesh.discovery import Discovery
from spotmesh_node.mesh.forwarding import Forwarder
from spotmesh_node.mesh.link import Link
from spotmesh_node.mesh.routing import Router
from spotmesh_protocol import frames, packets
from spotmesh_protocol.packets import (
    BEACON,
    CHALLENGE_SIZE,
    HELLO,
    NO_ROUTE,
    REFUSED,
    SOLICIT,
    TAKEN,
    UP,
    WELCOME,
)
from spotmesh_protocol.wire import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from spotmesh_node.identity import Identity
    from spotmesh_node.mesh.link import Neighbour
    from spotmesh_node.ports import Radio

_ECHO_SIZE = 4
_MOST_AT_ONCE = 32
"""Packets read in one turn, so that a flood cannot keep the node from sampling."""


class Mesh:
    def __init__(
        self,
        radio: "Radio",
        identity: "Identity",
        keys: list[bytes],
        channel: int,
        role: str,
        deliver: "Callable[[bytes], object]",
    ) -> None:
        """`role` is relay, leaf, or a gateway's wifi or serial. `deliver` takes this node's own frames."""
        self._node, self._role, self._deliver = identity.node, role, deliver
        self.link = Link(radio, identity.random, keys)
        self.router = Router(self.link, identity.node)
        self.discovery = Discovery(self.link, self.router, identity.random, channel, role)
        self.forwarder = Forwarder(self.link, self.router, identity.random)
        self.rejected = 0

    def listen(self, now: int) -> bool:
        """Returns whether more packets may be waiting."""
        for _ in range(_MOST_AT_ONCE):
            heard = self.link.radio.receive()
            if heard is None:
                return False
            try:
                self._hear(heard[0], heard[1], heard[2], now)
            except Malformed:
                self.rejected += 1
        return True

    def set_root(self, root: bool, now: int) -> None:
        if root != self.router.root:
            self.router.root = root
            self.router.choose(now)

    def speak(self, now: int) -> int:
        """Send what is due, and return when more will be. A root's upward queue is the bridge's to empty."""
        forwarder, discovery, root = self.forwarder, self.discovery, self.router.root
        if now >= forwarder.up.due and not root and not forwarder.send_up(now):
            discovery.ask_around(now)
        if self.router.change:
            forwarder.rerouted()
            discovery.rerouted(now)
        if now >= forwarder.down.due:
            forwarder.send_down(now)
        if now >= discovery.due:
            discovery.poll(now)
        return min(forwarder.up.due, forwarder.down.due, discovery.due)

    def _hear(self, mac: bytes, packet: bytes, rssi: int, now: int) -> None:
        kind, body, neighbour = self.link.open(mac, packet, rssi, now)
        if kind >= BEACON:
            self._greeted(mac, kind, body, neighbour, now)
        elif neighbour is None:
            self.link.send(mac, HELLO, self.discovery.advert(), now)
        elif kind in (TAKEN, REFUSED):
            self.forwarder.answered(neighbour, body[:_ECHO_SIZE], kind == TAKEN, now)
            self._learn(neighbour, packets.unpack_advert(body[_ECHO_SIZE:]), now)
        else:
            taken = self._take(neighbour, kind, frames.unbundle(body), now)
            self.link.send(
                mac, TAKEN if taken else REFUSED, body[-_ECHO_SIZE:] + self.discovery.advert(), now
            )

    def _take(self, neighbour: "Neighbour", kind: int, bundled: list[bytes], now: int) -> bool:
        if kind == UP:
            return self._role != "leaf" and self.forwarder.take_up(neighbour, bundled, now)
        fresh = self.forwarder.take_down(neighbour, bundled, now)
        for frame in fresh or ():
            if frames.node_of(frame) == self._node:
                self._deliver(frame)
            else:
                self.forwarder.pass_down(frame, neighbour.mac)
        return fresh is not None

    def _greeted(self, mac: bytes, kind: int, body: bytes, neighbour: "Neighbour | None", now: int) -> None:
        advert = packets.unpack_advert(body[CHALLENGE_SIZE * (2 if kind == WELCOME else 1) :])
        if neighbour:
            self._learn(neighbour, advert, now)
        if kind == HELLO:
            self.link.send(mac, WELCOME, body[:CHALLENGE_SIZE] + self.discovery.advert(), now)
            if neighbour:
                self.forwarder.introduced(mac)
        elif kind == SOLICIT and self._can_offer(advert[2][0]):
            self.discovery.solicited(now)
        elif kind == BEACON and self._node not in advert[2]:
            self.discovery.overheard(mac, advert[1], neighbour is None, now)

    def _can_offer(self, asker: int) -> bool:
        return self._role != "leaf" and self.router.cost != NO_ROUTE and asker not in self.router.path

    def _learn(self, neighbour: "Neighbour", advert: tuple[int, int, list[int]], now: int) -> None:
        channel, cost, path = advert
        elsewhere = channel != self.discovery.channel()
        self.router.learn(neighbour, NO_ROUTE if elsewhere else cost, path, now)
        if elsewhere and cost != NO_ROUTE:
            self.discovery.follow(channel, now)
