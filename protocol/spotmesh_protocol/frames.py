"""A frame passes unchanged between one node and the station, signed with that node's own key.

Frames travel in bundles: the body of a radio packet, an MQTT message and a serial line are all one.
"""

from spotmesh_protocol.signing import Signer
from spotmesh_protocol.wire import Malformed

VERSION = 1

# To the station, in the order in which relays serve them.
URGENT, STATUS, ROUTINE, BACKLOG = 1, 2, 3, 4
# To a node. HEARD stands in for ACK while the station cannot write to its disk.
ACK, HEARD, TIME, SETTINGS, WAYPOINTS, KEYS = 8, 9, 10, 11, 12, 13
ORDERS = (SETTINGS, WAYPOINTS, KEYS)

HEADER_SIZE, TAG_SIZE = 3, 8
OVERHEAD = HEADER_SIZE + TAG_SIZE
MOST_NODES = 0xFFFF

UP_BUNDLE = 243
"""What ESP-NOW's 250 bytes leave after the radio packet's own header and tag."""
DOWN_BUNDLE = 180
"""As a serial line, this still fits the 260 bytes that a board buffers from USB."""
UP_BODY = UP_BUNDLE - 1 - OVERHEAD
DOWN_BODY = DOWN_BUNDLE - 1 - OVERHEAD


def seal(signer: Signer, kind: int, node: int, body: bytes) -> bytes:
    unsigned = bytes((VERSION << 4 | kind, node >> 8, node & 255)) + body
    return unsigned + signer.digest(unsigned)[:TAG_SIZE]


def is_signed(signer: Signer, frame: bytes) -> bool:
    return signer.signed(frame[:-TAG_SIZE], frame[-TAG_SIZE:])


def version_of(frame: bytes) -> int:
    return frame[0] >> 4


def kind_of(frame: bytes) -> int:
    return frame[0] & 15


def node_of(frame: bytes) -> int:
    return frame[1] << 8 | frame[2]


def body_of(frame: bytes) -> bytes:
    return frame[HEADER_SIZE:-TAG_SIZE]


def tag_of(frame: bytes) -> bytes:
    """The signature, which also names the frame: an answer starts with the tag of what it answers."""
    return frame[-TAG_SIZE:]


def bundle(frames: list[bytes]) -> bytes:
    return b"".join([bytes((len(frame),)) + frame for frame in frames])


def bundles(frames: list[bytes], limit: int) -> list[bytes]:
    """The frames, in order, in bundles of at most `limit` bytes."""
    full, start, size = [], 0, 0
    for index, frame in enumerate(frames):
        size += 1 + len(frame)
        if size > limit:
            full.append(bundle(frames[start:index]))
            start, size = index, 1 + len(frame)
    return full + [bundle(frames[start:])] if frames else []


def unbundle(data: bytes) -> list[bytes]:
    """One frame or more, each long enough for the functions above. None is verified yet."""
    frames, at, size = [], 0, len(data)
    while at < size:
        end = at + 1 + data[at]
        if end > size or not OVERHEAD <= data[at] < UP_BUNDLE:
            raise Malformed("not a bundle of frames")
        frames.append(data[at + 1 : end])
        at = end
    if not frames:
        raise Malformed("empty")
    return frames
