"""The step, where none is stated: the interval at which the first readings come."""

from dataclasses import dataclass, field
from statistics import median

import numpy as np

from spotmesh.detection.arrays import Records
from spotmesh.units import DAY, HOUR, MINUTE

ROUND_STEPS = np.array(
    [1, 2, 5, 10, 15, 20, 30]
    + [minutes * MINUTE for minutes in (1, 2, 2.5, 3, 5, 10, 15, 20, 30)]
    + [hours * HOUR for hours in (1, 2, 3, 4, 6, 8, 12)]
    + [days * DAY for days in (1, 2, 7, 14, 30)]
)
GAPS_PER_STREAM, FEWEST_GAPS = 3, 8


@dataclass
class Cadence:
    """Holds the first readings until their interval is clear."""

    rows: list[Records] = field(default_factory=list)
    last: dict[tuple[int, int], float] = field(default_factory=dict)
    gaps: list[float] = field(default_factory=list)

    @property
    def clear(self) -> bool:
        return len(self.gaps) >= max(GAPS_PER_STREAM * len(self.last), FEWEST_GAPS)

    @property
    def step(self) -> float:
        gap = median(self.gaps) if self.gaps else MINUTE
        return float(ROUND_STEPS[np.abs(np.log(ROUND_STEPS / gap)).argmin()])

    def release(self) -> list[Records]:
        rows, self.rows, self.last, self.gaps = self.rows, [], {}, []
        return rows

    def hold(self, rows: Records) -> int:
        """Returns how many of the rows it took. It takes no more once the interval is clear."""
        taken = 0
        while taken < len(rows) and not self.clear:
            site, channel, time = rows[taken].item()[:3]
            if gap := abs(time - self.last.get((site, channel), time)):
                self.gaps.append(gap)
            self.last[site, channel] = time
            taken += 1
        self.rows.append(rows[:taken].copy())
        return taken
