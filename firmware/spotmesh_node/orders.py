"""Settings, waypoints and network keys from the station. Each applies once, and outlasts a power cut."""

from binascii import unhexlify

from spotmesh_protocol import frames, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from spotmesh_node.identity import Identity
    from spotmesh_node.ports import Storage
    from spotmesh_protocol.samples import Position


class Orders:
    def __init__(self, config: "dict[str, Any]", identity: "Identity", storage: "Storage") -> None:
        self._identity, self._storage, self._width = identity, storage, len(config["channels"])
        self.sampling = messages.sampling_of(config["sampling"], config["setup"], config["channels"])
        self.waypoints: list[Position] = []
        self.keys = [unhexlify(key) for key in config["network"]["keys"]]
        self.versions = {
            frames.SETTINGS: config["settings_version"],
            frames.WAYPOINTS: 0,
            frames.KEYS: config["network"]["version"],
        }
        for kind in frames.ORDERS:
            # Kept with its signature, which shows up damage and orders meant for an earlier key.
            frame = storage.read(f"order{kind}")
            if identity.is_mine(frame):
                self._apply(frame)

    def receive(self, frame: bytes) -> bool:
        """Apply a verified order if it is newer than the one in force."""
        if not self._apply(frame):
            return False
        try:
            self._storage.write(f"order{frames.kind_of(frame)}", frame)
        except OSError:
            pass  # after a reboot the status shows the old version, and the station sends it again
        return True

    def _apply(self, frame: bytes) -> bool:
        kind = frames.kind_of(frame)
        version, content = messages.unpack_order(frames.body_of(frame))
        if version <= self.versions[kind]:
            return False
        if kind == frames.WAYPOINTS:
            self.waypoints = messages.unpack_waypoints(content)
        elif kind == frames.KEYS:
            self.keys = messages.unpack_keys(self._identity.signer, content)
        else:
            sampling = messages.unpack_sampling(content)
            known = all(0 <= threshold[0] < self._width for threshold in sampling.thresholds)
            if sampling.setup != self.sampling.setup or not known:
                return False
            self.sampling = sampling
        self.versions[kind] = version
        return True
