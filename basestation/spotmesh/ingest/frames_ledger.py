"""What the station has stored of one node. Committed with the readings, it keeps each to one copy."""

from dataclasses import dataclass, field
from itertools import accumulate
from operator import sub
from typing import TYPE_CHECKING

from spotmesh_protocol.ranges import Ranges
from spotmesh_protocol.wire import Malformed, pack_numbers, unpack_numbers

if TYPE_CHECKING:
    from spotmesh_protocol.samples import Position, Sample

_FORMAT = 1
_LAST_SEQUENCE = 1 << 48
_MOST_EDGES = 1 << 17  # more ranges than a node's flash holds samples


@dataclass(slots=True)
class Ledger:
    stored: Ranges = field(default_factory=Ranges)
    anchor: "Position | None" = None
    """The node's latest position, which its frames may leave out."""
    anchored_at: int = 0
    """The sequence from which the node has been there."""

    @classmethod
    def unpack(cls, blob: bytes) -> "Ledger":
        _, anchored_at, lat, lon, *gaps = unpack_numbers(blob)
        stored = Ranges(list(accumulate(gaps)))
        return cls(stored) if anchored_at < 0 else cls(stored, (lat, lon), anchored_at)

    def pack(self) -> bytes:
        edges = self.stored.edges
        anchor = (self.anchored_at, *self.anchor) if self.anchor else (-1, 0, 0)
        return pack_numbers([_FORMAT, *anchor, *map(sub, edges, [0, *edges])])

    def copy(self) -> "Ledger":
        return Ledger(Ranges(self.stored.edges[:]), self.anchor, self.anchored_at)

    def enter(self, samples: "list[Sample]") -> "list[Sample]":
        """Record a run of samples, and return those that are new."""
        stored, start, last = self.stored, samples[0][0], samples[-1]
        if start > _LAST_SEQUENCE or len(stored.edges) > _MOST_EDGES:
            raise Malformed("impossible sequence")
        fresh = samples if start >= stored.stop() else [one for one in samples if one[0] not in stored]
        stored.add(start, last[0] + 1)
        if last[4] is not None and last[4] != self.anchor and last[0] >= self.anchored_at:
            self.anchor, self.anchored_at = last[4], last[0]
        return fresh

    def close_below(self, oldest: int) -> None:
        """The node holds nothing older, so the gaps that power cuts and a full backlog left are final."""
        if oldest > _LAST_SEQUENCE:
            raise Malformed("impossible sequence")
        self.stored.add(0, oldest)
