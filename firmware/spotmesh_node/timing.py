"""The node's running time, which never wraps or jumps, and its distance from Unix time."""

from spotmesh_protocol.samples import DATED, ESTIMATED, UNDATED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_node.ports import Clock, Random
    from spotmesh_node.state import State

NEVER = 1 << 60
_MOST_CORRECTIONS = 32
_MS_PER_DRIFTED_MS = 10_000
_STATION_HOLDS_MS = 3_600_000
"""For this long after the station gave the time, a GPS does not overrule it."""


def below(random: "Random", limit: int) -> int:
    """A random delay, which keeps neighbours from acting in step."""
    return int.from_bytes(random(2), "big") * limit >> 16


class Timekeeper:
    def __init__(self, clock: "Clock", state: "State", now: int, offset: "int | None") -> None:
        self.now = now
        self.offset = offset
        """Unix ms less `now`, once known."""
        self._clock, self._state = clock, state
        self._ticks = clock.ticks_ms()
        self._told, self._doubt = -NEVER, 0

    def update(self) -> int:
        ticks = self._clock.ticks_ms()
        self.now += self._clock.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self.now

    def from_station(self, time_ms: int, round_trip: int) -> bool:
        """Take the time at the middle of a round trip that has just ended. True if that changed much."""
        doubt = round_trip // 2
        offset = time_ms + doubt - self.now
        error = NEVER if self.offset is None else abs(offset - self.offset)
        if error > doubt or doubt < self.doubt():  # the clock is provably wrong, or the answer is surer
            self._told, self._doubt = self.now, doubt
            self._set(offset)
        return error > 1000 + doubt

    def doubt(self) -> int:
        """How far off the station's time the clock may be, in ms."""
        return self._doubt + (self.now - self._told) // _MS_PER_DRIFTED_MS

    def from_gps(self, time_ms: int) -> None:
        if self.now - self._told > _STATION_HOLDS_MS:
            self._set(time_ms - self.now)

    def date(self, sequence: int, running_ms: int) -> tuple[int, int]:
        """Time and dating for a sample that was taken before the node knew the time.

        Nothing tells how long a power cut lasted, so a sample from before one gets the latest time possible.
        """
        for start, boot, stop, offset in self._state.corrections:
            if start <= sequence < stop and running_ms + offset >= 0:
                return running_ms + offset, DATED if sequence >= boot else ESTIMATED
        return running_ms, UNDATED

    def _set(self, offset: int) -> None:
        first, self.offset, state = self.offset is None, offset, self._state
        if first and state.undated:
            start = state.corrections[-1][2] if state.corrections else 0
            latest = [start, state.boot_sequence, state.sequence, offset]
            state.corrections = state.corrections[1 - _MOST_CORRECTIONS :] + [latest]
            state.undated = False
            state.save()
