"""Makes the node known: beacons while it has a route, and a search of every channel while it has none."""

from spotmesh_node.mesh.routing import NEW_ROUTE, SAME
from spotmesh_node.timing import NEVER, below
from spotmesh_protocol import packets
from spotmesh_protocol.packets import BEACON, BROADCAST, NO_ROUTE, SOLICIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.mesh.link import Link
    from spotmesh_node.mesh.routing import Router
    from spotmesh_node.ports import Random

CHANNELS = range(1, 14)
_ANSWER_MS = 80
"""Answers to a broadcast are spread over this time, or they would collide."""
_DWELL_MS = 150
_FIRST_BEACON_MS, _LAST_BEACON_MS = 500, 600_000
_NEW_PATH_MS = 30_000
"""A new path at much the same cost is no hurry: those who use it learn it from acknowledgements."""
_ASKS_AT_HOME = 6
_FIRST_REST_MS, _LAST_REST_MS = 2000, 120_000
_MOST_GREETINGS = 8


class Discovery:
    def __init__(self, link: "Link", router: "Router", random: "Random", home: int, role: str) -> None:
        self._link, self._router, self._random, self._role = link, router, random, role
        self.home = self._tuned = home
        """The channel on which the mesh was last found."""
        self.due = self._broadcast_at = 0
        self._greetings: list[tuple[int, bytes, int, bytes]] = []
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

    def greet(self, mac: bytes, kind: int, echo: bytes, now: int) -> None:
        """Answer a broadcast, in a moment."""
        if len(self._greetings) < _MOST_GREETINGS and all(entry[1] != mac for entry in self._greetings):
            at = now + below(self._random, _ANSWER_MS)
            self._greetings.append((at, mac, kind, echo))
            self.due = min(self.due, at)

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
        soon = now + below(self._random, _ANSWER_MS if change == NEW_ROUTE else _NEW_PATH_MS)
        self._broadcast_at = min(self._broadcast_at, soon)
        self.due = min(self.due, soon)

    def poll(self, now: int) -> None:
        for entry in [entry for entry in self._greetings if entry[0] <= now]:
            self._greetings.remove(entry)
            self._link.send(entry[1], entry[2], entry[3] + self.advert(), now)
        if now >= self._broadcast_at:
            self._broadcast_at = now + self._broadcast(now)
        self.due = min([self._broadcast_at] + [entry[0] for entry in self._greetings])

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
        return wait + below(self._random, wait)

    def _look(self, now: int) -> int:
        if self._search:
            self._tune(self._search.pop(0))
            self.ask_around(now)
            return _DWELL_MS + below(self._random, _DWELL_MS // 2)
        self._tune(self.home)
        self._search = [self.home] + (list(CHANNELS) if self._roams() else [])
        rest, self._rest = self._rest, min(2 * self._rest, _LAST_REST_MS)
        return rest // 2 + below(self._random, rest // 2)

    def _roams(self) -> bool:
        """Gateways stay put: they are what the others look for."""
        return self._role in ("relay", "leaf")

    def _tune(self, channel: int) -> None:
        if self._role != "wifi":
            try:
                self._link.radio.tune(channel)
                self._tuned = channel
            except OSError:
                pass  # not every country has every channel
