"""Carries frames up the tree, and the station's answers back down the way that they came."""

from binascii import crc32

from spotmesh_node.mesh.queues import MOST_TRIES, Descendants, Queue, Recent
from spotmesh_protocol import frames
from spotmesh_protocol.packets import DOWN, NO_ROUTE, UP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.mesh.link import Link, Neighbour
    from spotmesh_node.mesh.routing import Router
    from spotmesh_node.ports import Random

_STRANDED_MS = 20_000
"""How long frames wait in a node that has no route."""


class Forwarder:
    def __init__(self, link: "Link", router: "Router", random: "Random") -> None:
        self._link, self._router = link, router
        self.up, self.down = Queue(random, True), Queue(random, False)
        self._recent = Recent()
        self._descendants = Descendants()
        self._stranded = False

    def take_up(self, neighbour: "Neighbour", bundled: list[bytes], now: int) -> bool:
        self._router.take_child(neighbour, now)
        if self._repeated(neighbour, bundled, now):
            return True
        kind = min(frames.kind_of(bundled[0]), frames.BACKLOG)
        if self._router.cost == NO_ROUTE or not self.up.has_room(kind):
            return False
        self._recent.add(_key(neighbour, bundled))
        for frame in bundled:
            self._descendants.note(frame, neighbour.mac)
            self.up.add(frame)
        return True

    def take_down(self, neighbour: "Neighbour", bundled: list[bytes], now: int) -> "list[bytes] | None":
        """The frames that are new, or None if there is no room for them."""
        if self._repeated(neighbour, bundled, now):
            return []
        if not self.down.has_room(frames.ACK):
            return None
        self._recent.add(_key(neighbour, bundled))
        return bundled

    def pass_down(self, frame: bytes, came_from: bytes) -> None:
        if self._descendants.towards(frame) not in (b"", came_from):
            self.down.add(frame)

    def answered(self, neighbour: "Neighbour", echo: bytes, taken: bool, now: int) -> None:
        for queue in (self.up, self.down):
            if queue.awaits(neighbour.mac, echo):
                neighbour.tried(True)
                if taken:
                    queue.finish()
                else:
                    queue.back_off(now)

    def introduced(self, mac: bytes) -> None:
        """A neighbour that could not verify this node now can, so the last try was not its fault."""
        for queue in (self.up, self.down):
            if queue.sending and queue.to == mac:
                queue.tries = max(queue.tries - 1, 0)

    def rerouted(self) -> None:
        parent = self._link.parent
        if self._stranded or (self.up.sending and (parent is None or parent.mac != self.up.to)):
            self._stranded = self._stranded and self._router.cost == NO_ROUTE
            if not self._stranded:
                self.up.rest(0)

    def send_up(self, now: int) -> bool:
        """Returns False on finding that the parent is gone."""
        queue, parent = self.up, self._link.parent
        if parent is None:
            if self._stranded:
                queue.frames = []
            self._stranded = bool(queue.frames)
            queue.rest(now + _STRANDED_MS)
            return True
        if not queue.sending or queue.to != parent.mac:
            queue.pick(parent.mac, queue.frames)
        if self._try(queue, UP, now):
            return True
        queue.rest(0)
        self._router.lose(parent, now)
        return False

    def send_down(self, now: int) -> None:
        queue, towards = self.down, self._descendants.towards
        if not queue.sending:
            mac = towards(queue.frames[0])
            queue.pick(mac, [one for one in queue.frames if towards(one) == mac])
        if not (queue.to and self._try(queue, DOWN, now)):
            self._descendants.forget(queue.to)
            queue.finish()

    def _try(self, queue: Queue, kind: int, now: int) -> bool:
        neighbour = self._link.neighbours.get(queue.to)
        if queue.tries and neighbour:
            neighbour.tried(False)
        if queue.tries == MOST_TRIES:
            return False
        self._link.send(queue.to, kind, frames.bundle(queue.sending), now)
        queue.tried(now, self._link.pace(now))
        return True

    def _repeated(self, neighbour: "Neighbour", bundled: list[bytes], now: int) -> bool:
        return self._recent.holds(_key(neighbour, bundled), now)


def _key(neighbour: "Neighbour", bundled: list[bytes]) -> int:
    """Small enough to need no memory of its own. Tags are random, so 30 bits seldom clash."""
    crc: int = crc32(neighbour.mac + bundled[0][-4:] + bundled[-1][-4:])
    return crc & 0x3FFFFFFF
