"""The network's own past scores, and the limits learnt from them that keep to the false-alarm budget."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from spotmesh.detection.arrays import grown
from spotmesh.detection.covariance import Singles
from spotmesh.detection.scores import COLUMNS
from spotmesh.detection.tails import KINDS, episodes, highest, limits_of
from spotmesh.scanning.compiled import Flags, Floats, kernel

ROWS = 4096
"""Rows of history. A row is one step at first, and later the highest of several."""
RESOLUTION = 168
"""Rows to an interval of the budget, once there is history enough."""
MEMORY = 20
"""The history covers at least this many intervals."""
LEARNT = 4
"""Intervals of history after which the threshold rests on what was seen rather than on extrapolation."""
EPISODE = 8
"""Peaks within this many steps are one episode."""
OVERLAP = 1.15
"""Episodes of several kinds often fall together and make one alarm, so their shares add up to more."""


@dataclass
class Budget:
    history: Singles = field(default_factory=lambda: np.full((ROWS, 0, COLUMNS), np.nan, np.float32))
    ends: Floats = field(default_factory=lambda: np.zeros(ROWS))
    evident: Flags = field(default_factory=lambda: np.zeros(ROWS, np.bool_))
    rows: int = 0
    block: int = 1
    """Steps to a row."""
    filled: int = 0
    """Steps in the row after the last whole one."""
    due: int = 0
    limits: Floats = field(default_factory=lambda: np.empty((0, COLUMNS)))
    """The score that opens an alarm, by view and test."""
    peaks: dict[str, Floats] = field(default_factory=dict)
    """Each kind's past episodes, as multiples of its limits."""

    @property
    def steps(self) -> int:
        return self.rows * self.block + self.filled

    def widen(self, views: int) -> None:
        self.history = grown(self.history, (ROWS, views, COLUMNS), np.nan)
        self.limits = grown(self.limits, (views, COLUMNS), np.inf)

    def record(self, scores: Floats, end: float, interval: float) -> None:
        """Learn a step's scores. `interval` is the budget's, in steps."""
        if not _keep_highest(self.history[self.rows], scores):
            return
        self.ends[self.rows] = end
        self.filled += 1
        if self.filled == self.block:
            self.rows, self.filled = self.rows + 1, 0
            too_fine = self.rows >= 3 * RESOLUTION and 1.5 * self.block < interval / RESOLUTION
            if self.rows == ROWS or too_fine:
                self._make_room(interval)
            if self.rows >= self.due:
                self.fit(interval)

    def note_event(self) -> None:
        """These steps evidently hold an event. It still counts as an episode, but not as an ordinary one."""
        self.evident[max(self.rows - ceil(EPISODE / self.block), 0) : self.rows + 1] = True

    def forget(self, start: float, stop: float) -> None:
        """Leave a real event out."""
        first, last = np.searchsorted(self.ends[: self.rows], (start, stop))
        self.history[first : last + 1] = np.nan

    def fit(self, interval: float) -> None:
        self.due = self.rows + min(1 + self.rows // 16, 64)
        # The first scores came from a model that had learnt little, so they are dropped as others come.
        rows = slice(min(self.rows // 4, RESOLUTION // 2) if self.block == 1 else 0, self.rows)
        past = {name: self.history[rows, :, kind.tests] for name, kind in KINDS.items()}
        past = {name: scores for name, scores in past.items() if not np.isnan(scores).all()}
        reach = EPISODE if self.block < 4 else EPISODE // 2
        for name, scores in past.items():
            kind = KINDS[name]
            share = OVERLAP * kind.share / sum(KINDS[other].share for other in past)
            limits = limits_of(kind, scores, self.evident[rows], interval / self.block / share, reach)
            self.limits[:, kind.tests], self.peaks[name] = limits, episodes(highest(scores / limits), reach)

    def _make_room(self, interval: float) -> None:
        """Join the rows in pairs or, once they cover enough, drop the oldest."""
        joining, rows = self.steps < MEMORY * interval, self.rows // 2 * 2
        for table, empty in ((self.history, np.nan), (self.ends, 0.0), (self.evident, False)):
            kept = np.fmax(table[:rows:2], table[1:rows:2]) if joining else table[ROWS // 16 : rows].copy()
            table[: len(kept)], table[len(kept) :] = kept, empty
        self.rows = self.due = len(kept)
        self.block *= 2 if joining else 1


@kernel
def _keep_highest(row: Singles, scores: Floats) -> bool:
    """Returns whether there was any score."""
    found = False
    for view in range(len(scores)):
        for test in range(scores.shape[1]):
            if not np.isnan(scores[view, test]):
                found = True
                if not row[view, test] >= scores[view, test]:
                    row[view, test] = scores[view, test]
    return found
