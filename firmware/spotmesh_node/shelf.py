"""Samples on flash, oldest first, in files of one erase block.

A file is a format byte and then records: length, count, a run of samples as in a frame, and a checksum.
"""

from spotmesh_protocol.frames import UP_BODY
from spotmesh_protocol.ranges import Ranges
from spotmesh_protocol.samples import MOST_SAMPLES, UNDATED, first_sequence, pack, unpack
from spotmesh_protocol.wire import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from spotmesh_node.ports import Storage
    from spotmesh_protocol.samples import Sample

FILE_SIZE = 4096
_FORMAT = b"\x01"
_FRAMING = 6
_MOST_EDGES = 64
_WINDOW, _ENOUGH = 384, 24
"""Bytes and samples read at a time. A heap that has run for long has no room for more in one piece."""


class Shelf:
    def __init__(self, storage: "Storage", prefix: str, on_damage: "Callable[[int], object]") -> None:
        self._storage, self._prefix, self._on_damage = storage, prefix, on_damage
        names = [name[len(prefix) :] for name in storage.names() if name.startswith(prefix)]
        self.files = sorted(int(name) for name in names if name.isdigit())
        self._done = Ranges()
        self._cursor = 1
        """Where in the oldest file the records start that are not wholly done."""
        self._damaged = 0
        """Samples lost before the cursor. They are reported as the file goes, so no reboot repeats that."""
        self._room = 0
        """In the newest file."""

    def survey(self) -> tuple[int, int, int]:
        """At boot: how many samples there are, a sequence past them, and the last's running time or -1."""
        total, end, last = 0, 0, b""
        for number in self.files:
            for end, count, last in self._records(number, 1):  # noqa: B007
                total += count
        self._room = FILE_SIZE - end if self.files else 0
        if not last:
            return 0, 0, -1
        sample = unpack(last)[-1]
        return total, sample[0] + 1, sample[1] if sample[2] == UNDATED else -1

    def append(self, samples: "list[Sample]") -> int:
        """Write a record of the first samples, and return how many it holds."""
        body, count = pack(samples, UP_BODY)
        record = bytes((len(body), count)) + body
        record += checksum(record)
        if len(record) > self._room:
            number = self.files[-1] + 1 if self.files else 0
            self._storage.write(self._name(number), _FORMAT + record)
            self.files.append(number)
            self._room = FILE_SIZE - 1
        else:
            self._storage.append(self._name(self.files[-1]), record)
        self._room -= len(record)
        return count

    def oldest(self) -> "int | None":
        """The first sequence that is not done. Files are removed as they are found to hold no more."""
        while self.files:
            for count, body in self._advance():
                first = first_sequence(body)
                for sequence in range(first, first + count):
                    if sequence not in self._done:
                        self._done.add(0, sequence)
                        return sequence
            self._remove_oldest()
        return None

    def peek(self, before: int) -> "list[Sample]":
        """A frame's worth or so of the oldest samples that are not done and lie below a sequence."""
        oldest = self.oldest()
        samples: list[Sample] = []
        if oldest is not None and oldest < before:
            for _, _, body in self._records(self.files[0], self._cursor):
                samples += [one for one in unpack(body) if one[0] < before and one[0] not in self._done]
                if len(samples) >= _ENOUGH or first_sequence(body) >= before:
                    break
        return samples

    def finish(self, start: int, stop: int) -> None:
        """The station has these."""
        if self.files:
            self._done.add(start, stop)
            self.oldest()
            if len(self._done.edges) > _MOST_EDGES:
                del self._done.edges[-2:]  # forgotten samples are only sent once more

    def drop_oldest(self) -> tuple[int, int]:
        """Give up a file. Returns how many samples that loses, and a sequence past them."""
        lost = stop = 0
        for count, body in self._advance():
            stop = first_sequence(body) + count
            lost += sum(sequence not in self._done for sequence in range(stop - count, stop))
        self._remove_oldest()
        return lost, stop

    def _advance(self) -> "Iterator[tuple[int, bytes]]":
        """The oldest file's records. The cursor passes each when the next is asked for."""
        for end, count, body in self._records(self.files[0], self._cursor):
            start = end - len(body) - _FRAMING
            if start > self._cursor:
                self._note_damage()
                self._cursor = start
            yield count, body
            self._cursor = end
        self._note_damage()

    def _note_damage(self) -> None:
        """Count what lies at the cursor, by as much as is left of its header. No file was written empty."""
        header = self._storage.read(self._name(self.files[0]), self._cursor, 2)
        if header or self._cursor == 1:
            self._damaged += header[1] if len(header) == 2 and 0 < header[1] <= MOST_SAMPLES else 1

    def _remove_oldest(self) -> None:
        number, self._cursor = self.files.pop(0), 1
        if not self.files:
            self._done, self._room = Ranges(), 0
        try:
            self._storage.remove(self._name(number))
        except OSError:
            pass  # it is sent again after the next boot
        damaged, self._damaged = self._damaged, 0
        if damaged:
            self._on_damage(damaged)

    def _name(self, number: int) -> str:
        return self._prefix + str(number)

    def _records(self, number: int, start: int) -> "Iterator[tuple[int, int, bytes]]":
        """The end, count and body of each sound record. Past a torn one, it seeks the next byte by byte."""
        while True:
            data, at = self._storage.read(self._name(number), start, _WINDOW), 0
            while at < len(data):
                end = at + data[at] + _FRAMING
                if end > len(data) == _WINDOW:
                    break
                if data[end - 4 : end] == checksum(data[at : end - 4]):
                    yield start + end, data[at + 1], data[at + 2 : end - 4]
                    at = end
                else:
                    at += 1
            if len(data) < _WINDOW:
                return
            start += at
