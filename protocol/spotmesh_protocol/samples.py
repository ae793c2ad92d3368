"""A run of consecutive samples, each stored as its difference from the one before.

The same bytes serve as a frame's body and as a record in the node's flash.
"""

from spotmesh_protocol.wire import Malformed, fold, put, take, unfold

TYPE_CHECKING = False
if TYPE_CHECKING:
    Position = tuple[int, int]
    """Latitude and longitude in millionths of a degree."""
    Sample = tuple[int, int, int, int, Position | None, list[int | None]]
    """Sequence, time in ms, dating, setup, position, and a scaled value for each channel."""

# What a sample's time is: Unix time, a guess at it made after a power cut, or the node's own running time.
DATED, ESTIMATED, UNDATED = 0, 1, 2

MOST_CHANNELS = 16
MOST_SAMPLES = 48
"""To a run, which bounds the memory that a node needs to read one."""

_LARGEST = 1 << 53
_MISSING, _MOVED, _ANCHORED = 1, 2, 16


class UnknownAnchor(Malformed):
    """The run leaves out a position that the reader does not have."""


def scaled(value: float, decimals: int) -> int:
    """A reading as it is sent: a whole number of its last decimal kept."""
    number: int = round(value * 10**decimals)
    return max(-_LARGEST, min(_LARGEST, number))


def pack(samples: "list[Sample]", limit: int, anchor: "Position | None" = None) -> tuple[bytes, int]:
    """The longest run at the start of `samples` that fits in `limit` bytes, and how many it holds.

    `anchor` is a position that the reader already has. A run that starts there leaves it out.
    """
    first, time, dating, setup, position, values = samples[0]
    width, placed = len(values), position is not None
    out = bytearray()
    put(out, setup << 4 | width - 1)
    put(out, first)
    out.extend((time // 1000).to_bytes(4, "big"))
    anchored = placed and position == anchor
    put(out, time % 1000 << 5 | (_ANCHORED if anchored else 0) | dating << 2 | _flags(samples[0], anchor))
    if anchor is not None and anchored:
        out.append(_check(anchor))
    previous = [0] * width
    _put_sample(out, samples[0], anchor if anchored else None, previous)
    count, step = 1, 0
    for sample in samples[1:MOST_SAMPLES]:
        alike = (sample[2], sample[3], sample[4] is not None) == (dating, setup, placed)
        if sample[0] != first + count or not alike:
            break
        size = len(out)
        put(out, fold(sample[1] - time - step) << 2 | _flags(sample, position))
        _put_sample(out, sample, position, previous)
        if len(out) > limit:
            return bytes(out[:size]), count
        count, step, time, position = count + 1, sample[1] - time, sample[1], sample[4]
    return bytes(out), count


def unpack(body: bytes, anchor: "Position | None" = None) -> "list[Sample]":
    shape, at = take(body, 0)
    sequence, at = take(body, at)
    seconds = int.from_bytes(body[at : at + 4], "big")
    mark, at = take(body, at + 4)
    time, dating, step = seconds * 1000 + (mark >> 5), mark >> 2 & 3, 0
    position = None
    if mark & _ANCHORED:
        if anchor is None or body[at : at + 1] != bytes((_check(anchor),)):
            raise UnknownAnchor("unknown position")
        position, at = anchor, at + 1
    previous = [0] * ((shape & 15) + 1)
    samples: list[Sample] = []
    while len(samples) < MOST_SAMPLES:
        if mark & _MOVED:
            position, at = _take_position(body, at, position)
        values, at = _take_values(body, at, mark, previous)
        samples.append((sequence + len(samples), time, dating, shape >> 4, position, values))
        if at == len(body):
            return samples
        mark, at = take(body, at)
        step += unfold(mark >> 2)
        time += step
    raise Malformed("too many samples")


def first_sequence(body: bytes) -> int:
    return take(body, take(body, 0)[1])[0]


def _check(position: "Position") -> int:
    return (position[0] + 3 * position[1]) % 251


def _flags(sample: "Sample", position: "Position | None") -> int:
    moved = sample[4] is not None and sample[4] != position
    return (_MISSING if None in sample[5] else 0) | (_MOVED if moved else 0)


def _put_sample(out: bytearray, sample: "Sample", was: "Position | None", previous: list[int]) -> None:
    position, values = sample[4], sample[5]
    if position is not None and position != was:
        for now, before in zip(position, was or (0, 0)):
            put(out, fold(now - before))
    if None in values:
        put(out, sum(1 << index for index, value in enumerate(values) if value is None))
    for index, value in enumerate(values):
        if value is not None:
            put(out, fold(value - previous[index]))
            previous[index] = value


def _take_position(body: bytes, at: int, was: "Position | None") -> "tuple[Position, int]":
    north, at = take(body, at)
    east, at = take(body, at)
    lat, lon = was or (0, 0)
    lat, lon = lat + unfold(north), lon + unfold(east)
    if abs(lat) > 90_000_000 or abs(lon) > 180_000_000:
        raise Malformed("position off the globe")
    return (lat, lon), at


def _take_values(body: bytes, at: int, mark: int, previous: list[int]) -> "tuple[list[int | None], int]":
    missing = 0
    if mark & _MISSING:
        missing, at = take(body, at)
    values: list[int | None] = []
    for index in range(len(previous)):
        if missing >> index & 1:
            values.append(None)
        else:
            change, at = take(body, at)
            previous[index] += unfold(change)
            values.append(previous[index])
    return values, at
