"""A gateway's bridge to the station.

It offers the mesh a route only while the station itself answers: a broker that is up proves nothing.
"""

from spotmesh_node.timing import NEVER
from spotmesh_protocol import frames
from spotmesh_protocol.wire import Malformed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from spotmesh_node.ports import Uplink

_DOUBT_MS, _GIVE_UP_MS = 4000, 15_000
_FIRST_PROBE_MS, _LAST_PROBE_MS = 500, 5000


class Bridge:
    def __init__(self, uplink: "Uplink", probe: "Callable[[int], bytes]") -> None:
        self._uplink, self._probe = uplink, probe
        self.open = False
        self.due = 0
        self.rejected = 0
        self._unanswered_since = NEVER
        self._probe_wait = _FIRST_PROBE_MS

    def send(self, bundle: bytes, now: int) -> bool:
        if self.open and self._unanswered_since == NEVER:
            self._unanswered_since, self.due = now, now + _DOUBT_MS
        return self._uplink.send(bundle)

    def receive(self) -> "list[bytes] | None":
        """The frames of the station's next message, if there is one."""
        payload = self._uplink.receive()
        if payload is None:
            return None
        try:
            bundled = frames.unbundle(payload)
        except Malformed:
            self.rejected += 1
            return []
        if self.open:
            self._unanswered_since = self.due = NEVER
        return bundled

    def confirm(self) -> None:
        """The station has answered this node, over this uplink, with a signature."""
        self.open, self._probe_wait = True, _FIRST_PROBE_MS
        self._unanswered_since = self.due = NEVER

    def poll(self, now: int) -> None:
        if now - self._unanswered_since >= _GIVE_UP_MS:
            self.open, self._unanswered_since = False, NEVER
        self._uplink.send(frames.bundle([self._probe(now)]))
        self.due = min(now + self._probe_wait, self._unanswered_since + _GIVE_UP_MS)
        self._probe_wait = min(2 * self._probe_wait, _LAST_PROBE_MS)
