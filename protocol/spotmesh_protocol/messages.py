"""The bodies of the frames that carry no samples: status, time, and the station's orders."""

from spotmesh_protocol.frames import TAG_SIZE
from spotmesh_protocol.samples import scaled
from spotmesh_protocol.signing import KEY_SIZE, Signer
from spotmesh_protocol.wire import Malformed, pack_numbers, put, take, unpack_numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from spotmesh_protocol.samples import Position

    Threshold = tuple[int, int, int]
    """A channel's index, and the scaled values at which it turns on and off."""

STATUS_FIELDS = (
    "nonce",  # makes each status, and so its answer, unlike any other
    "time",  # Unix ms, or 0 while the node does not know it
    "setup",
    "oldest",  # the node holds no sample with a lower sequence
    "settings",  # with the next two, the versions of the orders in force
    "waypoints",
    "keys",
    "battery",  # mV, or 0
    "rssi",  # of the parent, or 0
    "parent",
    "hops",
    "backlog",
    "dropped",
    "boots",
    "rejected",
    "failing",  # a bit for each channel that gave no value
    "gateway",
)
VERSIONS = STATUS_FIELDS[4:7]
"""The fields that confirm each of frames.ORDERS."""
MOST_WAYPOINTS = 16
SALT_SIZE = 8


def pack_status(status: dict[str, int]) -> bytes:
    return pack_numbers([status[name] for name in STATUS_FIELDS])


def unpack_status(body: bytes) -> dict[str, int]:
    """Fields that a later firmware adds at the end are ignored."""
    status = dict(zip(STATUS_FIELDS, unpack_numbers(body, len(STATUS_FIELDS))))
    if not all(0 <= status[name] < 1 << 30 for name in VERSIONS):
        raise Malformed("impossible version")
    return status


def pack_time(answered: bytes, time_ms: int, unused_sequence: int) -> bytes:
    return answered + pack_numbers([time_ms, unused_sequence])


def unpack_time(body: bytes) -> tuple[bytes, int, int]:
    numbers = unpack_numbers(body[TAG_SIZE:], 2)
    return body[:TAG_SIZE], numbers[0], numbers[1]


def pack_order(version: int, content: bytes) -> bytes:
    out = bytearray()
    put(out, version)
    return bytes(out) + content


def unpack_order(body: bytes) -> tuple[int, bytes]:
    version, at = take(body, 0)
    return version, body[at:]


class Sampling:
    """When a node measures and reports. Thresholds refer to the channels of one setup."""

    def __init__(
        self,
        setup: int,
        interval_ms: int,
        fast_ms: int,
        hold_ms: int,
        confirm: int,
        thresholds: "list[Threshold]",
    ) -> None:
        self.setup, self.interval_ms, self.fast_ms, self.hold_ms = setup, interval_ms, fast_ms, hold_ms
        self.confirm, self.thresholds = confirm, thresholds

    def pack(self) -> bytes:
        numbers = [self.setup, self.interval_ms, self.fast_ms, self.hold_ms, self.confirm]
        return pack_numbers(numbers + [number for threshold in self.thresholds for number in threshold])


def sampling_of(stated: "dict[str, Any]", setup: int, channels: "Sequence[tuple[str, int]]") -> Sampling:
    """From the "sampling" table of a node's configuration. Thresholds of channels it lacks are left out."""
    thresholds = [
        # Rounding must not make the levels equal where their order says that low values are the danger.
        (index, scaled(on, decimals), max(scaled(off, decimals), scaled(on, decimals) + 1))
        if on < off
        else (index, scaled(on, decimals), scaled(off, decimals))
        for index, (name, decimals) in enumerate(channels)
        for channel, on, off in stated.get("thresholds", ())
        if channel == name
    ]
    interval = stated["interval_ms"]
    fast, hold = stated.get("fast_ms", interval), stated.get("hold_ms", 0)
    return Sampling(setup, interval, fast, hold, stated.get("confirm", 1), thresholds)


def unpack_sampling(content: bytes) -> Sampling:
    numbers = unpack_numbers(content, 5)
    if len(numbers) % 3 != 2 or min(numbers[:5]) < 0:
        raise Malformed("not settings")
    thresholds = [(numbers[at], numbers[at + 1], numbers[at + 2]) for at in range(5, len(numbers), 3)]
    return Sampling(numbers[0], numbers[1], numbers[2], numbers[3], numbers[4], thresholds)


def pack_waypoints(waypoints: "list[Position]") -> bytes:
    return pack_numbers([number for waypoint in waypoints for number in waypoint])


def unpack_waypoints(content: bytes) -> "list[Position]":
    numbers = unpack_numbers(content)
    if len(numbers) % 2:
        raise Malformed("not waypoints")
    return [(numbers[at], numbers[at + 1]) for at in range(0, len(numbers), 2)]


def pack_keys(signer: Signer, salt: bytes, keys: list[bytes]) -> bytes:
    """One or two network keys, readable only by the node. It signs with the first and accepts both."""
    return salt + signer.veil(salt, b"".join(keys))


def unpack_keys(signer: Signer, content: bytes) -> list[bytes]:
    if len(content) - SALT_SIZE not in (KEY_SIZE, 2 * KEY_SIZE):
        raise Malformed("not keys")
    keys = signer.veil(content[:SALT_SIZE], content[SALT_SIZE:])
    return [keys[at : at + KEY_SIZE] for at in range(0, len(keys), KEY_SIZE)]
