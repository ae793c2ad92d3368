"""Thresholds with confirmation on the way in and hysteresis on the way out."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spotmesh_protocol.messages import Sampling

CALM, SUSPECT, ALARM = 0, 1, 2
_MOST_MISSING = 3
"""Samples without a value that a threshold sits out. After more, its sensor has failed and it lets go."""


class Thresholds:
    def __init__(self, sampling: "Sampling") -> None:
        self.level = CALM
        self._thresholds, self._confirm = sampling.thresholds, max(sampling.confirm, 1)
        self._passed = [0] * len(sampling.thresholds)
        self._missing = [0] * len(sampling.thresholds)

    def check(self, values: "list[int | None]") -> int:
        for index, (channel, on, off) in enumerate(self._thresholds):
            value, passed = values[channel], self._passed[index]
            if value is None:
                self._missing[index] = min(self._missing[index], _MOST_MISSING) + 1
                beyond = self._missing[index] <= _MOST_MISSING
            else:
                self._missing[index] = 0
                edge = off if passed == self._confirm else on
                beyond = value >= edge if on >= off else value <= edge
                passed = min(passed + 1, self._confirm)
            self._passed[index] = passed if beyond else 0
        most = max(self._passed) if self._passed else 0
        self.level = ALARM if most == self._confirm else SUSPECT if most else CALM
        return self.level
