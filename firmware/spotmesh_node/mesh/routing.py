"""Which neighbour leads to a gateway in the fewest transmissions.

Each route names the nodes along it, and a node never takes one that names itself. Every link acknowledgement
repeats its sender's route, so the routes that carry traffic are never stale for long.
"""

from spotmesh_node.mesh.link import ONE_TRY
from spotmesh_protocol.packets import MOST_HOPS, NO_ROUTE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.mesh.link import Link, Neighbour

_WORTH_A_CHANGE = 3 * ONE_TRY // 2
_SHUN_MS, _SHUN_COST = 5000, 30 * ONE_TRY

# What a choice changed, in rising order of how soon the neighbours need to hear it.
SAME, NEW_PATH, NEW_ROUTE = 0, 1, 2


class Router:
    def __init__(self, link: "Link", node: int) -> None:
        self._link, self._node = link, node
        self.root = False
        """Whether this node is a gateway that reaches the station."""
        self.cost = NO_ROUTE
        self.path = [node]
        self.change = SAME
        self._announced = self._lowest = NO_ROUTE
        self._shunned, self._shunned_until = 0, 0

    def learn(self, neighbour: "Neighbour", cost: int, path: list[int], now: int) -> None:
        neighbour.advertised = now
        usable = self._node not in path and len(path) < MOST_HOPS
        neighbour.cost, neighbour.path = cost if usable else NO_ROUTE, path
        if neighbour is self._link.parent or self._total(neighbour, now) < self.cost:
            self.choose(now)

    def take_child(self, neighbour: "Neighbour", now: int) -> None:
        """A neighbour routes through this node, so no route may pass through it."""
        neighbour.cost = NO_ROUTE
        parent = self._link.parent
        if parent and neighbour.path[0] in parent.path:
            parent.cost = NO_ROUTE
            self.choose(now)

    def lose(self, neighbour: "Neighbour", now: int, shun_ms: int = _SHUN_MS) -> None:
        """It has stopped answering. Others that route through it may not know yet."""
        neighbour.cost = NO_ROUTE
        self._shunned, self._shunned_until = neighbour.path[0], now + shun_ms
        self.choose(now)

    def choose(self, now: int) -> None:
        was = self._link.parent
        parent = self._link.parent = None if self.root else self._best(was, now)
        if parent is None:
            self.cost, path = 0 if self.root else NO_ROUTE, [self._node]
        else:
            self.cost, path = min(parent.cost + parent.link_cost(), NO_ROUTE - 1), [self._node] + parent.path
        if abs(self.cost - self._announced) > _WORTH_A_CHANGE + min(self.cost, self._announced) // 2:
            self.change, self._announced = NEW_ROUTE, self.cost
        elif path != self.path:
            self.change = max(self.change, NEW_PATH)
        self.path = path
        if parent:
            self._lowest = (
                min(self._lowest, self.cost) if parent.cost < self._lowest or parent is was else self.cost
            )

    def _best(self, parent: "Neighbour | None", now: int) -> "Neighbour | None":
        best, lowest = None, NO_ROUTE
        for neighbour in self._link.neighbours.values():
            # One whose cost is no lower than this node's has been may be behind it by now.
            safe = neighbour is parent or neighbour.cost < self._lowest or neighbour.advertised == now
            if safe and neighbour.cost != NO_ROUTE:
                total = self._total(neighbour, now) - (_WORTH_A_CHANGE if neighbour is parent else 0)
                if total < lowest:
                    best, lowest = neighbour, total
        return best

    def _total(self, neighbour: "Neighbour", now: int) -> int:
        shunned = now < self._shunned_until and self._shunned in neighbour.path
        return neighbour.cost + neighbour.link_cost() + (_SHUN_COST if shunned else 0)
