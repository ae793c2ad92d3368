"""Makes the node known: beacons while it has a route, and a search of every channel while it has none."""

from spotmesh_node.mesh.link import ONE_TRY
from spotmesh_node.mesh.routing import NEW_ROUTE, SAME
from spotmesh_node.timing import NEVER, below
from spotmesh_protocol import packets
from spotmesh_protocol.packets import BEACON, BROADCAST, HELLO, NO_ROUTE, SOLICIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.mesh.link import Link
    from spotmesh_node.mesh.routing import Router
    from spotmesh_node.ports import Random

CHANNELS = range(1, 12)  # an ESP32 refuses 12 and 13 unless it has joined a router there
_ANSWER_MS = 80
"""Answers to a broadcast are spread over this time, or they would collide."""
_DWELL_MS = 160
_FIRST_BEACON_MS, _LAST_BEACON_MS = 500, 600_000
_NEW_PATH_MS = 30_000
"""A new path at much the same cost is no hurry: those who use it learn it from acknowledgements."""
_ASKS_AT_HOME = 6
_FIRST_REST_MS, _LAST_REST_MS = 2000, 120_000
_ENOUGH_ANSWERS = 3
_NOBODY = NO_ROUTE, b""


class Discovery:
    def __init__(self, link: "Link", router: "Router", random: "Random", home: int, role: str) -> None:
        self._link, self._router, self._random, self._role = link, router, random, role
        self.home = self._tuned = home
        """The channel on which the mesh was last found."""
        self.due = self._broadcast_at = 0
        self._answer_at = self._hello_at = NEVER
        self._outbid = 0
        """Better routes that others have offered since a neighbour asked."""
        self._courted = _NOBODY
        """The best stranger heard since the last hello: the cost to beat, and its address."""
        self._beacon_wait, self._rest = _FIRST_BEACON_MS, _FIRST_REST_MS
        self._search = [home] * _ASKS_AT_HOME
        self._farewells: list[int] = []
        if role != "wifi":
            self._tune(home)

    def channel(self) -> int:
        """A Wi-Fi gateway's is its router's choice."""
        return self._link.radio.channel() if self._role == "wifi" else self._tuned

    def advert(self) -> bytes:
        cost = NO_ROUTE if self._role == "leaf" else self._router.cost
        return packets.pack_advert(self.home if self._farewells else self.channel(), cost, self._router.path)

    def solicited(self, now: int) -> None:
        """A neighbour looks for a route. One beacon answers all who ask at about this time."""
        if self._answer_at == NEVER:
            self._answer_at, self._outbid = self._soon(now, _ANSWER_MS), 0
            self.due = min(self.due, self._answer_at)

    def overheard(self, mac: bytes, cost: int, stranger: bool, now: int) -> None:
        """A beacon. A stranger with a promising route is asked to prove that it is there."""
        self._outbid += not stranger and cost < self._router.cost
        if stranger and cost + ONE_TRY <= min(self._router.cost, self._courted[0]):
            self._courted = cost + ONE_TRY - 1, mac
            self._hello_at = min(self._hello_at, self._soon(now, _ANSWER_MS))
            self.due = min(self.due, self._hello_at)

    def ask_around(self, now: int) -> None:
        self._link.send(BROADCAST, SOLICIT, self.advert(), now)

    def follow(self, channel: int, now: int) -> None:
        """A neighbour has a route on another channel."""
        if self._router.cost == NO_ROUTE and self._roams() and channel in CHANNELS:
            self._search, self._rest = [channel] * _ASKS_AT_HOME, _FIRST_REST_MS
            self.due = self._broadcast_at = now

    def rerouted(self, now: int) -> None:
        change, self._router.change = self._router.change, SAME
        if change == NEW_ROUTE:
            self._beacon_wait, self._rest = _FIRST_BEACON_MS, _FIRST_REST_MS
            self._search = [self.home] * _ASKS_AT_HOME
            if self._router.cost != NO_ROUTE and self._tuned != self.home and not self._farewells:
                # Those left behind would take minutes to look here, and the next hop minutes more.
                self._farewells, self.home = [self.home, self.home, self._tuned], self._tuned
        soon = self._soon(now, _ANSWER_MS if change == NEW_ROUTE else _NEW_PATH_MS)
        self._broadcast_at = min(self._broadcast_at, soon)
        self.due = min(self.due, soon)

    def poll(self, now: int) -> None:
        if now >= self._hello_at:
            self._link.send(self._courted[1], HELLO, self.advert(), now)
            self._hello_at, self._courted = NEVER, _NOBODY
        if now >= self._answer_at:
            self._answer_at = NEVER
            if self._outbid < _ENOUGH_ANSWERS:
                self._link.send(BROADCAST, BEACON, self.advert(), now)
        if now >= self._broadcast_at:
            self._broadcast_at = now + self._broadcast(now)
        self.due = min(self._broadcast_at, self._answer_at, self._hello_at)

    def _broadcast(self, now: int) -> int:
        """Returns the time until the next."""
        if self._farewells:
            self._tune(self._farewells.pop(0))
            self._link.send(BROADCAST, BEACON, self.advert(), now)
            return _ANSWER_MS // 4
        if self._router.cost == NO_ROUTE:
            return self._look(now)
        if self._role == "leaf":
            return NEVER
        self._link.send(BROADCAST, BEACON, self.advert(), now)
        wait, self._beacon_wait = self._beacon_wait, min(4 * self._beacon_wait, _LAST_BEACON_MS)
        return wait + self._soon(now, wait) - now

    def _look(self, now: int) -> int:
        if self._search:
            self._tune(self._search.pop(0))
            self.ask_around(now)
            return _DWELL_MS + self._soon(now, _DWELL_MS) - now
        self._tune(self.home)
        self._search = [self.home] + (list(CHANNELS) if self._roams() else [])
        rest, self._rest = self._rest, min(2 * self._rest, _LAST_REST_MS)
        return rest // 2 + below(self._random, rest // 2)

    def _soon(self, now: int, within: int) -> int:
        return now + below(self._random, within * self._link.pace(now))

    def _roams(self) -> bool:
        """Gateways stay put: they are what the others look for."""
        return self._role in ("relay", "leaf")

    def _tune(self, channel: int) -> None:
        if self._role != "wifi":
            try:
                self._link.radio.tune(channel)
                self._tuned = channel
            except OSError:
                pass  # it stays where it was, and the search goes on
