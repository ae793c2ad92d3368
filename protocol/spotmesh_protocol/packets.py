"""A packet crosses one radio hop, signed with the key that the whole network shares.

Its tag also covers both addresses and the sender's session, a number drawn afresh at each boot. With the
counter, that makes a recorded packet worthless anywhere else and at any later time.
"""

from spotmesh_protocol.frames import VERSION
from spotmesh_protocol.signing import Signer
from spotmesh_protocol.wire import Malformed

BROADCAST = b"\xff" * 6
MOST_BYTES = 250
HEADER_SIZE, TAG_SIZE = 3, 4
OVERHEAD = HEADER_SIZE + TAG_SIZE
LAST_COUNTER = 0xFFFF

UP, DOWN, TAKEN, REFUSED = 1, 2, 3, 4
# Greetings can be verified by a stranger: their body starts with the sender's session, then its clock.
BEACON, SOLICIT, HELLO, WELCOME = 8, 9, 10, 11
SESSION_SIZE, CHALLENGE_SIZE = 4, 8

NO_ROUTE = 0xFFFF
MOST_HOPS = 100


def seal(signer: Signer, context: bytes, kind: int, counter: int, body: bytes) -> bytes:
    """`context` is the sender's address, the receiver's address and the sender's session."""
    unsigned = bytes((VERSION << 4 | kind, counter >> 8, counter & 255)) + body
    return unsigned + signer.digest(context + unsigned)[:TAG_SIZE]


def is_signed(signer: Signer, context: bytes, packet: bytes) -> bool:
    return signer.signed(context + packet[:-TAG_SIZE], packet[-TAG_SIZE:])


def unpack(packet: bytes) -> tuple[int, int, bytes]:
    """Kind, counter and body, not yet verified."""
    if not OVERHEAD < len(packet) <= MOST_BYTES or packet[0] >> 4 != VERSION:
        raise Malformed("not a packet")
    return packet[0] & 15, packet[1] << 8 | packet[2], packet[HEADER_SIZE:-TAG_SIZE]


def pack_advert(channel: int, cost: int, path: list[int]) -> bytes:
    """A node's route: its cost, and the nodes along it, from the node itself to the gateway."""
    return bytes((channel,)) + b"".join([number.to_bytes(2, "big") for number in [cost] + path])


def unpack_advert(data: bytes) -> tuple[int, int, list[int]]:
    if len(data) < 5 or len(data) % 2 == 0:
        raise Malformed("not a route")
    return data[0], data[1] << 8 | data[2], [data[at] << 8 | data[at + 1] for at in range(3, len(data), 2)]
