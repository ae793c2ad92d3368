"""The node's way to the station: through the mesh, over its own uplink, or both."""

from spotmesh_node.mesh import Mesh
from spotmesh_node.mesh.queues import Queue
from spotmesh_node.timing import NEVER
from spotmesh_protocol import frames
from spotmesh_protocol.packets import NO_ROUTE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from spotmesh_node.gateway import Bridge
    from spotmesh_node.identity import Identity
    from spotmesh_node.ports import Radio, Uplink
    from spotmesh_node.state import State

_MOST_AT_ONCE = 32
_UPLINK_FULL_MS = 50
_DISTRUST_MS = 3_600_000


class Transport:
    def __init__(
        self,
        config: "dict[str, Any]",
        identity: "Identity",
        state: "State",
        deliver: "Callable[[bytes], bool]",
    ) -> None:
        self._identity, self._state, self._deliver = identity, state, deliver
        self._role = config.get("gateway") or ("leaf" if config.get("leaf") else "relay")
        self._channel = (not config.get("gateway") and state.channel) or config.get("radio_channel", 1)
        self.mesh: Mesh | None = None
        self._bridge: Bridge | None = None
        self._up = Queue(identity.random, True)

    def attach(
        self,
        radio: "Radio | None",
        keys: list[bytes],
        uplink: "Uplink | None",
        probe: "Callable[[int], bytes]",
    ) -> None:
        if radio:
            self.mesh = Mesh(radio, self._identity, keys, self._channel, self._role, self._deliver)
            self._up = self.mesh.forwarder.up
        if uplink:
            from spotmesh_node import gateway  # the heap has no room for code that is not used

            self._bridge = gateway.Bridge(uplink, probe)

    def use_keys(self, keys: list[bytes]) -> None:
        if self.mesh:
            self.mesh.link.use_keys(keys)

    def routed(self) -> bool:
        return (
            self.mesh.router.cost != NO_ROUTE if self.mesh else self._bridge is not None and self._bridge.open
        )

    def idle(self) -> bool:
        return not self._up.frames

    def send(self, frame: bytes) -> None:
        """One of the node's own frames."""
        if self._up.has_room(frames.ACK):
            self._up.add(frame)

    def distrust(self, now: int) -> None:
        """The parent takes frames, but nothing comes back: try another way, if there is one."""
        if self.mesh and self.mesh.link.parent:
            self.mesh.router.lose(self.mesh.link.parent, now, _DISTRUST_MS)

    def listen(self, now: int) -> bool:
        """Returns whether more may be waiting."""
        more = False
        if self._bridge:
            more = self._hear_station(self._bridge)
            if now >= self._bridge.due:
                self._bridge.poll(now)
            if self.mesh:
                self.mesh.set_root(self._bridge.open, now)
        return (self.mesh is not None and self.mesh.listen(now)) or more

    def speak(self, now: int) -> int:
        """Send what is due, and return when more will be."""
        bridge, mesh, due = self._bridge, self.mesh, NEVER
        if bridge:
            if bridge.open and now >= self._up.due:
                self._tell_station(bridge, now)
            due = min(bridge.due, self._up.due if bridge.open else NEVER)
        if mesh:
            due = min(due, mesh.speak(now))
            if mesh.discovery.home != self._channel:
                self._channel = self._state.channel = mesh.discovery.home
                self._state.save()
        return due

    def status(self) -> dict[str, int]:
        mesh, bridge = self.mesh, self._bridge
        parent = mesh.link.parent if mesh else None
        return {
            "rssi": parent.rssi if parent else 0,
            "parent": parent.path[0] if parent else 0,
            "hops": len(parent.path) if parent else 0,
            "gateway": int(bridge is not None),
            "rejected": (mesh.rejected if mesh else 0) + (bridge.rejected if bridge else 0),
        }

    def _hear_station(self, bridge: "Bridge") -> bool:
        for _ in range(_MOST_AT_ONCE):
            if self.mesh and not self.mesh.forwarder.down.has_room(frames.ACK):
                return False  # the rest wait in the uplink until the radio has caught up
            bundled = bridge.receive()
            if bundled is None:
                return False
            for frame in bundled:
                if frames.node_of(frame) != self._identity.node:
                    if self.mesh:
                        self.mesh.forwarder.pass_down(frame, b"")
                elif self._deliver(frame):
                    bridge.confirm()
        return True

    def _tell_station(self, bridge: "Bridge", now: int) -> None:
        queue = self._up
        while queue.frames:
            queue.pick(b"", queue.frames)
            if not bridge.send(frames.bundle(queue.sending), now):
                queue.rest(now + _UPLINK_FULL_MS)
                return
            queue.finish()
