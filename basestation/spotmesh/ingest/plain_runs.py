"""A compiled short cut for the usual frame: dated samples with no gap, from a node that has no GPS.

The protocol's own reader must also run on a node, and takes two microseconds a value. It still gets every
frame that is at all unusual, and the tests hold the two to the same answers.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spotmesh.ingest.frames_readings import Layout
from spotmesh.records import Flag, Readings
from spotmesh.scanning.compiled import Integers, inline, kernel
from spotmesh_protocol.samples import MOST_CHANNELS, MOST_SAMPLES

Bytes = NDArray[np.uint8]
_UNUSUAL_START, _UNUSUAL_SAMPLE = 0b11111, 0b11


class Head(NamedTuple):
    setup: int
    width: int
    first: int
    samples: int
    """Zero if the frame is unusual."""
    row: int
    """Of its first reading in the table."""


class PlainRuns:
    """The runs of one batch, read in one call. Each body has a head: `keep` those that are wanted."""

    def __init__(self, bodies: Sequence[bytes] = ()) -> None:
        data = np.frombuffer(b"".join(bodies), np.uint8)
        # Each value takes a byte or more, but a sample that is cut short is written whole.
        self._table = np.empty((len(data) + MOST_CHANNELS, 2), np.int64)
        heads = _read_runs(data, np.cumsum([0, *map(len, bodies)], dtype=np.int64), self._table)
        self.heads = list(map(Head._make, heads.tolist()))
        self._kept: list[tuple[Layout, int, int, float, bool]] = []

    def keep(self, head: Head, layout: Layout, received: float, urgent: bool) -> None:
        self._kept.append((layout, head.row, head.samples * head.width, received, urgent))

    def after(self, others: Readings) -> Readings:
        """The readings of the other frames, and then these."""
        if not self._kept:
            return others
        layouts, rows, sizes, received, urgent = zip(*self._kept, strict=True)
        size, widths = np.array(sizes), np.array([len(layout.channels) for layout in layouts])

        def each(by_run: Any) -> NDArray[Any]:
            return np.repeat(by_run, size, axis=0)

        place = np.arange(size.sum()) - each(size.cumsum() - size)
        slot = each(widths.cumsum() - widths) + place % each(widths)
        decimals = np.array([places for layout in layouts for places in layout.decimals])
        times, scaled = self._table[each(rows) + place].T
        own = {
            "site": each(np.array([layout.site for layout in layouts], np.int32)),
            "channel": np.array([number for layout in layouts for number in layout.channels], np.int32)[slot],
            "time": times / 1000,
            "received": each(received),
            "value": scaled
            * (10.0 ** np.maximum(-decimals, 0))[slot]
            / (10.0 ** np.maximum(decimals, 0))[slot],
            "flags": each(np.array(urgent) * np.uint8(Flag.URGENT)),
            "position": each([layout.position for layout in layouts]),
        }
        joined = {name: np.concatenate([getattr(others, name), column]) for name, column in own.items()}
        return Readings(others.sites, others.channels, **joined)


@inline
def _take(body: Bytes, at: int) -> tuple[int, int]:
    """A number of up to 42 bits, so that no sum overflows, and where the next starts. Else past the end."""
    number = 0
    for shift in range(0, 42, 7):
        if at >= len(body):
            break
        number |= (int(body[at]) & 127) << shift
        at += 1
        if body[at - 1] < 128:
            return number, at
    return 0, len(body) + 1


@kernel
def _read_runs(data: Bytes, edges: Integers, table: Integers) -> Integers:
    heads, row = np.empty((len(edges) - 1, 5), np.int64), 0
    for at in range(len(heads)):
        setup, width, first, samples = _read_run(data[edges[at] : edges[at + 1]], table, row)
        for field, number in enumerate((setup, width, first, samples, row)):
            heads[at, field] = number
        row += samples * width
    return heads


@inline
def _read_run(body: Bytes, table: Integers, row: int) -> tuple[int, int, int, int]:
    """Write a (time, scaled value) row for each reading. Returns the start of a `Head`."""
    shape, at = _take(body, 0)
    first, at = _take(body, at)
    if at + 4 >= len(body):
        return 0, 0, 0, 0
    seconds = 0
    for place in range(at, at + 4):
        seconds = seconds * 256 + body[place]
    mark, at = _take(body, at + 4)
    if mark & _UNUSUAL_START:
        return 0, 0, 0, 0
    width, time, step = (shape & 15) + 1, seconds * 1000 + (mark >> 5), 0
    for sample in range(MOST_SAMPLES):
        for _ in range(width):
            change, at = _take(body, at)
            table[row, 0] = time
            table[row, 1] = (table[row - width, 1] if sample else 0) + ((change >> 1) ^ -(change & 1))
            row += 1
        if at == len(body):
            return shape >> 4, width, first, sample + 1
        mark, at = _take(body, at)
        if at > len(body) or mark & _UNUSUAL_SAMPLE:
            break
        step += (mark >> 3) ^ -(mark >> 2 & 1)
        time += step
    return 0, 0, 0, 0
