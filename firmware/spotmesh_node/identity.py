"""Who the node is to the station."""

from binascii import hexlify, unhexlify

from spotmesh_protocol import frames
from spotmesh_protocol.signing import Signer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.ports import Random


class Identity:
    def __init__(self, node: int, key: str, random: "Random") -> None:
        self.node, self.signer, self.random = node, Signer(unhexlify(key)), random

    def fingerprint(self) -> str:
        return hexlify(self.signer.digest(b"\0")[:4]).decode()

    def seal(self, kind: int, body: bytes) -> bytes:
        return frames.seal(self.signer, kind, self.node, body)

    def is_mine(self, frame: bytes) -> bool:
        """Whether the frame was signed with this node's key."""
        return frames.is_signed(self.signer, frame) and frames.version_of(frame) == frames.VERSION
