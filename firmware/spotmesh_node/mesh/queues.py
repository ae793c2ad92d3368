"""Frames that wait for their next hop. Losing one here costs only time: its node still has the samples."""

from spotmesh_node.timing import NEVER, below
from spotmesh_protocol import frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.ports import Random

MOST_TRIES = 10
_ROOM = {frames.URGENT: 48, frames.STATUS: 32, frames.ROUTINE: 32, frames.BACKLOG: 3}
"""A kind is let in only while the queue is shorter than this, so old readings never crowd out alarms."""
_ROOM_DOWN = 64
_FIRST_PATIENCE_MS, _LAST_PATIENCE_MS = 50, 1600
_REMEMBER_MS = 1400
"""Longer than all of a hop's tries. Twice this is shorter than a node's wait before it repeats a frame."""
_MOST_REMEMBERED = 64
_SLOTS, _MOST_CHILDREN = 512, 48


class Queue:
    """Sends one bundle at a time, until the neighbour answers."""

    def __init__(self, random: "Random", by_kind: bool) -> None:
        self._random, self._by_kind = random, by_kind
        self.frames: list[bytes] = []
        self.sending: list[bytes] = []
        self.to = b""
        self.tries = 0
        self.due = NEVER
        self._patience = _FIRST_PATIENCE_MS

    def has_room(self, kind: int) -> bool:
        return len(self.frames) < _ROOM.get(kind, _ROOM_DOWN)

    def add(self, frame: bytes) -> None:
        if frame in self.frames:
            return
        at = len(self.frames)
        while self._by_kind and at and self.frames[at - 1][0] > frame[0]:
            at -= 1
        self.frames.insert(at, frame)
        if not (at or self.sending):
            self.due = 0

    def pick(self, to: bytes, candidates: list[bytes]) -> None:
        """Start on as many of these as fit one packet."""
        self.to, self.tries, self.sending = to, 0, []
        size = 0
        for frame in candidates:
            size += 1 + len(frame)
            if size > frames.UP_BUNDLE:
                break
            self.sending.append(frame)

    def awaits(self, mac: bytes, echo: bytes) -> bool:
        return bool(self.sending) and mac == self.to and self.sending[-1].endswith(echo)

    def tried(self, now: int, pace: int) -> None:
        self.tries += 1
        self.due = now + pace * (20 + 10 * self.tries + below(self._random, 15 + 10 * self.tries))

    def finish(self) -> None:
        self.frames = [frame for frame in self.frames if frame not in self.sending]
        self._patience = _FIRST_PATIENCE_MS
        self.rest(0)

    def back_off(self, now: int) -> None:
        """The neighbour has no room. Asking often would take the air that it needs to make some."""
        urgent = frames.kind_of(self.frames[0]) == frames.URGENT
        self._patience = min(2 * self._patience, _LAST_PATIENCE_MS // (8 if urgent else 1))
        self.rest(now + self._patience // 2 + below(self._random, self._patience))

    def rest(self, until: int) -> None:
        self.sending, self.due = [], until if self.frames else NEVER


class Descendants:
    """For each node below this one, the neighbour that last brought a frame of it. Its size is fixed.

    An entry that another overwrites is back with the node's next frame.
    """

    def __init__(self) -> None:
        self._child = bytearray(_SLOTS)
        self._macs = [b""] * _MOST_CHILDREN
        self._newest = 0

    def note(self, frame: bytes, mac: bytes) -> None:
        if mac not in self._macs:
            self._newest = self._newest % (_MOST_CHILDREN - 1) + 1
            self._macs[self._newest] = mac
        self._child[frames.node_of(frame) % _SLOTS] = self._macs.index(mac)

    def towards(self, frame: bytes) -> bytes:
        return self._macs[self._child[frames.node_of(frame) % _SLOTS]]

    def forget(self, mac: bytes) -> None:
        """Nothing more goes that way until something comes from there."""
        self._macs[self._macs.index(mac) if mac in self._macs else 0] = b""


class Recent:
    """Tells a bundle that is repeated, because its answer was lost, from a new one."""

    def __init__(self) -> None:
        self._period = 0
        self._new: set[int] = set()
        self._old: set[int] = set()

    def holds(self, key: int, now: int) -> bool:
        period = now // _REMEMBER_MS
        if period != self._period or len(self._new) >= _MOST_REMEMBERED:
            self._old, self._new = self._new if period <= self._period + 1 else set(), set()
            self._period = period
        return key in self._new or key in self._old

    def add(self, key: int) -> None:
        self._new.add(key)
