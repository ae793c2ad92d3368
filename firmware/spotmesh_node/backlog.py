"""Every sample that the station has not acknowledged.

A sample reaches flash only if it is still unacknowledged after a while, so a healthy network wears none.
"""

from spotmesh_node.shelf import FILE_SIZE, Shelf
from spotmesh_node.timing import NEVER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.outbox import Flight
    from spotmesh_node.ports import Storage
    from spotmesh_node.state import State
    from spotmesh_protocol.samples import Sample

MOST_UNFLUSHED = 16
MOST_FRESH = 24
_ENOSPC = 28  # which MicroPython's errno module does not name


class Lane:
    """Urgent samples, or routine ones. The newest are in memory too, and overtake those on the shelf."""

    def __init__(self, storage: "Storage", name: str, state: "State") -> None:
        self.shelf, self._state = Shelf(storage, name, self._write_off), state
        self.waiting = 0
        self.fresh: list[Sample] = []
        """Not sent yet."""
        self.unflushed: list[Sample] = []
        self.flights: list[Flight] = []

    def in_memory(self) -> int:
        """The lowest sequence that is fresh or in flight."""
        return min([flight.start for flight in self.flights] + [self.fresh[0][0] if self.fresh else NEVER])

    def finish(self, start: int, stop: int) -> None:
        self.unflushed = [sample for sample in self.unflushed if not start <= sample[0] < stop]
        self.shelf.finish(start, stop)
        self.count_out(stop - start)

    def count_out(self, samples: int) -> None:
        self.waiting = max(self.waiting - samples, 1) if self.shelf.files else len(self.unflushed)

    def _write_off(self, damaged: int) -> None:
        self.count_out(0)  # the shelf may have emptied
        self._state.dropped += damaged
        self._state.save()


class Backlog:
    def __init__(self, storage: "Storage", state: "State", size_kb: int, flush_ms: int) -> None:
        self._state, self._flush_ms = state, flush_ms
        self._most_files = max(size_kb * 1024 // FILE_SIZE, 2)
        self.urgent, self.routine = Lane(storage, "urgent", state), Lane(storage, "routine", state)
        self.lanes = self.urgent, self.routine
        self.flush_at = NEVER

    def survey(self) -> tuple[int, int]:
        """At boot: a sequence past all on flash, and the running time to go on from, or -1."""
        unused, running = 0, -1
        for lane in self.lanes:
            while self._state.foreign and lane.shelf.files:
                lost = lane.shelf.drop_oldest()[0]
                self._state.dropped += lost
            lane.waiting, past, last = lane.shelf.survey()
            unused, running = max(unused, past), max(running, last)
        return unused, running

    def waiting(self) -> int:
        return self.urgent.waiting + self.routine.waiting

    def oldest(self) -> int:
        """No sample with a lower sequence is held, or will be taken."""
        held = [self._state.sequence]
        for lane in self.lanes:
            shelved = lane.shelf.oldest()
            held += [NEVER if shelved is None else shelved, lane.in_memory()]
            held += [sample[0] for sample in lane.unflushed[:1]]
        return min(held)

    def add(self, sample: "Sample", urgent: bool, now: int) -> None:
        lane = self.urgent if urgent else self.routine
        lane.waiting += 1
        lane.unflushed.append(sample)
        lane.fresh.append(sample)
        if len(lane.fresh) > MOST_FRESH:
            lane.fresh.pop(0)
        self.flush_at = min(self.flush_at, now + self._flush_ms)
        if len(lane.unflushed) >= MOST_UNFLUSHED:
            self.flush()

    def finish(self, lane: Lane, start: int, stop: int) -> None:
        lane.finish(start, stop)
        if not (self.urgent.unflushed or self.routine.unflushed):
            self.flush_at = NEVER

    def flush(self) -> None:
        self.flush_at = NEVER
        for lane in self.lanes:
            try:
                self._shelve(lane)
            except OSError:  # with failed flash, memory is all the backlog there is
                kept = [sample for sample in lane.unflushed if _held(lane, sample[0])]
                lost, lane.unflushed = len(lane.unflushed) - len(kept), kept
                self._state.dropped += lost
                lane.count_out(lost)
        while len(self.urgent.shelf.files) + len(self.routine.shelf.files) > self._most_files:
            self._drop_oldest()

    def _shelve(self, lane: Lane) -> None:
        while lane.unflushed:
            try:
                written = lane.shelf.append(lane.unflushed)
            except OSError as error:
                spare = self.routine.shelf.files or (lane is self.urgent and lane.shelf.files)
                if error.errno != _ENOSPC or not spare:
                    raise
                self._drop_oldest()
            else:
                del lane.unflushed[:written]

    def _drop_oldest(self) -> None:
        lane = self.routine if self.routine.shelf.files else self.urgent
        lost, stop = lane.shelf.drop_oldest()
        lane.fresh = [sample for sample in lane.fresh if sample[0] >= stop]
        lane.flights = [flight for flight in lane.flights if flight.stop > stop]
        lane.count_out(lost)
        self._state.dropped += lost
        self._state.save()


def _held(lane: Lane, sequence: int) -> bool:
    fresh = bool(lane.fresh) and sequence >= lane.fresh[0][0]
    return fresh or any(flight.start <= sequence < flight.stop for flight in lane.flights)
