"""Readings as the store holds them, and their lossless packing into a few bytes each."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

ROW = np.dtype(
    [
        ("series", "i4"),
        ("time", "i8"),
        ("received", "i8"),
        ("flags", "u1"),
        ("value", "f8"),
        ("x", "f8"),
        ("y", "f8"),
    ]
)
"""Times are milliseconds."""
Rows = NDArray[np.void]

_WHOLE, _REAL = ("series", "time", "received", "flags"), ("value", "x", "y")
_COLUMNS = len(_WHOLE) + len(_REAL)
_HEADER = struct.Struct(f"<I{len(_REAL)}B{_COLUMNS}s")
_MOST_DECIMALS = 7
_RAW = 255
_TAIL_ROOM = 1_100_000
"""Room that is not written to takes no memory, whereas growing by steps leaves holes in the heap."""


def milliseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.rint(seconds * 1000).astype(np.int64)


def join(parts: list[Rows]) -> Rows:
    # Joined as bytes: numpy is many times slower when it compares the parts' fields.
    return np.concatenate([part.view(np.uint8) for part in parts] or [np.empty(0, np.uint8)]).view(ROW)


def in_arrival_order(rows: Rows) -> Rows:
    """The one order in which readings reach detection, live, after a restart or from an export."""
    return rows.take(np.lexsort((rows["series"], rows["time"], rows["received"])))


def pack(rows: Rows) -> bytes:
    """Differences between neighbours are small, so most of their bytes are zero and are left out."""
    table = np.empty((_COLUMNS, len(rows)), "<i8")
    for number, name in enumerate(_WHOLE):
        table[number] = rows[name]
    decimals = [_write_whole(rows[name], table[number]) for number, name in enumerate(_REAL, len(_WHOLE))]
    steps = table[:, 1:] - table[:, :-1]
    folded = np.ascontiguousarray((steps << 1) ^ (steps >> 63), "<i8")
    used = np.bitwise_or.reduce(folded, axis=1).view(np.uint8).reshape(_COLUMNS, 8) != 0
    planes = folded.view(np.uint8).reshape(_COLUMNS, -1, 8).transpose(0, 2, 1)[used]
    header = _HEADER.pack(len(rows), *decimals, np.packbits(used).tobytes())
    return zlib.compress(header + table[:, 0].tobytes() + planes.tobytes(), 3)


def unpack(data: bytes) -> Rows:
    """Raises `zlib.error` where the bytes fail their checksum."""
    plain = zlib.decompress(data)
    count, *decimals, mask = _HEADER.unpack_from(plain)
    used = np.unpackbits(np.frombuffer(mask, np.uint8)).reshape(_COLUMNS, 8).view(bool)
    folded = np.zeros((_COLUMNS, count), "<u8")
    if used.any():
        planes = np.frombuffer(plain, np.uint8, offset=_HEADER.size + 8 * _COLUMNS).reshape(-1, count - 1)
        folded.view(np.uint8).reshape(_COLUMNS, count, 8).transpose(0, 2, 1)[used, 1:] = planes
    table = ((folded >> 1) ^ -(folded & 1)).view("<i8")
    table[:, 0] = np.frombuffer(plain, "<i8", _COLUMNS, _HEADER.size)
    table.cumsum(axis=1, out=table)
    rows = np.empty(count, ROW)
    for name, column in zip(_WHOLE, table, strict=False):
        rows[name] = column
    for name, column, places in zip(_REAL, table[len(_WHOLE) :], decimals, strict=True):
        rows[name] = column.view("<f8") if places == _RAW else column / 10.0**places
    return rows


def _write_whole(values: NDArray[np.float64], column: NDArray[np.int64]) -> int:
    """Write values as whole numbers, and say with how many decimals: the fewest that lose nothing."""
    column.view("<f8")[:] = values
    if (column == column[0]).all() or not np.abs(values).max() < 1e11:
        return _RAW
    for places in range(_MOST_DECIMALS + 1):
        scaled = np.rint(values * 10.0**places)
        if (scaled / 10.0**places == values).all():
            column[:] = scaled
            return places
    return _RAW


class Tail:
    """The journal's readings, in memory."""

    def __init__(self) -> None:
        self._room: Rows = np.empty(_TAIL_ROOM, ROW)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> Rows:
        """A view that later changes leave as it is."""
        return self._room[: self._count]

    def append(self, rows: Rows) -> None:
        end = self._count + len(rows)
        if end > len(self._room):
            self._room, kept = np.empty(end + end // 2, ROW), self.rows
            self._room[: self._count] = kept
        self._room[self._count : end] = rows
        self._count = end

    def drop_first(self, count: int) -> None:
        if count:
            kept, self._room, self._count = self.rows[count:], np.empty(_TAIL_ROOM, ROW), 0
            self.append(kept)
