"""Turns the backlog into signed frames, and repeats each until the station acknowledges it."""

from spotmesh_node.backlog import MOST_FRESH
from spotmesh_node.timing import NEVER, below
from spotmesh_protocol import frames
from spotmesh_protocol.samples import UNDATED, pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from spotmesh_node.backlog import Backlog, Lane
    from spotmesh_node.identity import Identity
    from spotmesh_node.state import State
    from spotmesh_node.timing import Timekeeper
    from spotmesh_protocol.samples import Position, Sample

# The first wait for an acknowledgement and the longest. Each hop retries by itself, so these are seldom met.
_WAITS_MS = {frames.URGENT: (3000, 8000), frames.ROUTINE: (8000, 60_000), frames.BACKLOG: (15_000, 60_000)}
_MOST_FLIGHTS = {frames.URGENT: 3, frames.ROUTINE: 1}
"""When answers are slow, samples wait and share a frame, which is what a crowded mesh needs."""
_SPREAD_MS = 1000


class Flight:
    """A frame that waits for its acknowledgement, and the sequences in it."""

    def __init__(self, frame: bytes, start: int, stop: int, position: "Position | None") -> None:
        self.frame, self.start, self.stop, self.position = frame, start, stop, position
        self.tags = [frames.tag_of(frame)]
        self.shelved = False
        self.due, self.wait = 0, _WAITS_MS[frames.kind_of(frame)][0]


class Outbox:
    def __init__(
        self,
        identity: "Identity",
        backlog: "Backlog",
        state: "State",
        time: "Timekeeper",
        send: "Callable[[bytes], None]",
    ) -> None:
        self._identity, self._backlog, self._state, self._time, self._send = (
            identity,
            backlog,
            state,
            time,
            send,
        )
        self.due = 0
        self._release_at = NEVER
        """When the routine samples in memory may leave."""
        self._held_since = NEVER
        self._position: Position | None = None
        self._arrived = 0
        """The first sequence at this position."""
        self._anchored = NEVER
        """The sequence from which the station is known to have this position."""

    def note(self, sample: "Sample", now: int, hold_ms: int, interval_ms: int) -> None:
        """Plan the departure of a sample that has just joined the backlog."""
        if sample[4] != self._position:
            self._position, self._arrived, self._anchored = sample[4], sample[0], NEVER
        self._held_since = min(self._held_since, now)
        slack = self._held_since + hold_ms - now
        if 10 * slack > 9 * interval_ms and len(self._backlog.routine.fresh) < MOST_FRESH:
            wait = slack + _SPREAD_MS  # the next sample decides, unless there is none
        else:  # every node has just measured, and they must not all send at once
            wait = below(self._identity.random, min(max(slack, _SPREAD_MS), interval_ms // 2))
        self._release_at, self.due = min(self._release_at, now + wait), now

    def hurry(self, now: int) -> None:
        """A route is back: whatever was sent before may well be lost."""
        for lane in self._backlog.lanes:
            for flight in lane.flights:
                flight.due = min(flight.due, now + below(self._identity.random, 1000))
        self.due = now

    def answered(self, tag: bytes, stored: bool) -> bool:
        """Returns whether the answer was to a frame in flight."""
        for lane in self._backlog.lanes:
            for flight in lane.flights:
                if tag in flight.tags:
                    if stored:
                        self._land(lane, flight)
                    elif not flight.shelved:  # leave it to the shelf, and make way for newer samples
                        lane.flights.remove(flight)
                    return True
        return False

    def poll(self, now: int) -> None:
        urgent, routine = self._backlog.lanes
        self._launch_fresh(urgent, frames.URGENT, now)
        self._launch_shelved(urgent, frames.URGENT)
        if now >= self._release_at:
            self._launch_fresh(routine, frames.ROUTINE, now)
        if not routine.fresh:
            self._release_at = self._held_since = NEVER
        if self._time.offset is not None:  # old routine samples can wait for their proper time
            self._launch_shelved(routine, frames.BACKLOG)
        self.due = self._release_at if self._release_at > now else NEVER
        for flight in urgent.flights + routine.flights:
            if now >= flight.due:
                self._send(flight.frame)
                self._postpone(flight, now)
            self.due = min(self.due, flight.due)

    def _land(self, lane: "Lane", flight: Flight) -> None:
        lane.flights.remove(flight)
        self._backlog.finish(lane, flight.start, flight.stop)
        if flight.position == self._position and flight.stop > self._arrived:
            self._anchored = min(self._anchored, flight.stop)

    def _postpone(self, flight: Flight, now: int) -> None:
        flight.due = now + flight.wait + below(self._identity.random, flight.wait // 4)
        flight.wait = min(flight.wait * 3 // 2, _WAITS_MS[frames.kind_of(flight.frame)][1])

    def _launch_fresh(self, lane: "Lane", kind: int, now: int) -> None:
        while lane.fresh and sum(not flight.shelved for flight in lane.flights) < _MOST_FLIGHTS[kind]:
            samples = self._outgoing(lane.fresh)
            flight = self._launch(lane, kind, samples)
            count = flight.stop - flight.start
            if self._position and flight.start >= self._anchored:
                # Only the first try leaves the position out, in case the station has lost it.
                brief = self._identity.seal(kind, pack(samples[:count], frames.UP_BODY, self._position)[0])
                flight.tags.append(frames.tag_of(brief))
                self._send(brief)
                self._postpone(flight, now)
            del lane.fresh[:count]

    def _launch_shelved(self, lane: "Lane", kind: int) -> None:
        if lane.shelf.files and not any(flight.shelved for flight in lane.flights):
            samples = lane.shelf.peek(lane.in_memory())
            if samples:
                self._launch(lane, kind, self._outgoing(samples)).shelved = True

    def _launch(self, lane: "Lane", kind: int, samples: "list[Sample]") -> Flight:
        body, count = pack(samples, frames.UP_BODY)
        start = samples[0][0] - self._state.shift
        flight = Flight(self._identity.seal(kind, body), start, start + count, samples[count - 1][4])
        lane.flights.append(flight)
        return flight

    def _outgoing(self, samples: "list[Sample]") -> "list[Sample]":
        outgoing = []
        for sequence, time, dating, setup, position, values in samples:
            if dating == UNDATED:
                time, dating = self._time.date(sequence, time)
            outgoing.append((sequence + self._state.shift, time, dating, setup, position, values))
        return outgoing
