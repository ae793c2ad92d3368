"""The node's status goes to the station now and then, and the time comes back."""

from spotmesh_node.timing import below
from spotmesh_protocol import frames, messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from spotmesh_node.identity import Identity
    from spotmesh_node.state import State
    from spotmesh_node.timing import Timekeeper

_FIRST_WAIT_MS, _LAST_WAIT_MS = 3000, 60_000
_ROUGH_MS, _RECHECK_MS = 1000, 60_000
"""A clock in more doubt than this is checked again this soon."""
_MOST_ASKED = 6


class Reporter:
    def __init__(
        self,
        identity: "Identity",
        state: "State",
        time: "Timekeeper",
        every_ms: int,
        describe: "Callable[[], dict[str, int]]",
    ) -> None:
        self._identity, self._state, self._time = identity, state, time
        self._every_ms, self._describe = every_ms, describe
        self.due = 0
        self.introduced = False
        """Whether the station has answered since the last cold boot. Samples wait for that."""
        self.settled = False
        """Whether the station has the node's latest news."""
        self._wait = _FIRST_WAIT_MS
        self._asked: list[tuple[bytes, int, bool]] = []
        self._news_at = 0

    def report(self, now: int) -> bytes:
        self.due = now + self._wait + below(self._identity.random, self._wait // 2)
        self._wait = min(2 * self._wait, _LAST_WAIT_MS)
        offset = self._time.offset
        return self.ask(now, 0 if offset is None else now + offset)

    def ignored(self) -> bool:
        """Whether several in a row have had no answer."""
        return self._wait == _LAST_WAIT_MS

    def ask(self, now: int, time_ms: int = 0) -> bytes:
        """A status frame. With no time in it, the station answers it but records no health."""
        status = self._describe()
        status["nonce"], status["time"] = int.from_bytes(self._identity.random(6), "big"), time_ms
        frame = self._identity.seal(frames.STATUS, messages.pack_status(status))
        self._asked = self._asked[1 - _MOST_ASKED :] + [(frames.tag_of(frame), now, time_ms != 0)]
        return frame

    def soon(self, now: int, within_ms: int = 1000) -> None:
        """There is news."""
        self.due = min(self.due, now + below(self._identity.random, within_ms))
        self._wait, self._news_at, self.settled = _FIRST_WAIT_MS, now, False

    def answered(self, body: bytes, now: int) -> bool:
        """Take a verified answer. Each counts once, and only for a question of this boot."""
        tag, time_ms, unused = messages.unpack_time(body)
        asked = [entry for entry in self._asked if entry[0] == tag]
        if not asked:
            return False
        self._asked.remove(asked[0])
        if not self.introduced:
            self._state.pass_stored(unused)
            self.introduced = True
        _, sent, reported = asked[0]
        if time_ms and self._time.from_station(time_ms, now - sent):
            self.soon(now)  # the station took that status for a recording
        elif reported and sent >= self._news_at:
            rough = self._time.doubt() > _ROUGH_MS
            every = min(self._every_ms, _RECHECK_MS) if rough else self._every_ms
            self.due = now + every - below(self._identity.random, every // 4)
            self._wait, self.settled = _FIRST_WAIT_MS, True
        return True
