"""Thresholds that keep to the false-alarm budget, learnt from the network's own past scores.

Each test is first put on one footing with the others of its kind, as a multiple of its own usual high score.
The kind's threshold is then the height that past episodes passed as often as its share of the budget allows.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from spotmesh.detection.arrays import grown
from spotmesh.detection.knobs import K
from spotmesh.detection.normal import SCALES
from spotmesh.detection.scores import COLUMNS, HOTSPOT, REGIONAL, SPIKE
from spotmesh.detection.zones import CLASSES
from spotmesh.scanning.compiled import Floats, kernel

KINDS = {"hotspot": HOTSPOT, "regional": REGIONAL, "spike": SPIKE}
ROWS = 4096
"""Rows of history. A row is one step at first, and the highest of several once the history is full."""
MEMORY = 24
"""The history covers at least this many times the budget's interval."""
EPISODE = 12
"""Peaks within this many rows are one episode."""
LEAST_LIMIT = 3.5
"""No budget makes an alarm of less than this many spreads."""
LEARNT = 4
"""Intervals of history after which the threshold rests on what was seen rather than on extrapolation."""


@dataclass
class Budget:
    history: NDArray[np.float32] = field(
        default_factory=lambda: np.full((ROWS, 0, COLUMNS), np.nan, np.float32)
    )
    ends: Floats = field(default_factory=lambda: np.zeros(ROWS))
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
            if self.rows == ROWS:
                self._make_room(interval)
            if self.rows >= self.due:
                self.fit(interval)

    def forget(self, start: float, stop: float) -> None:
        """Leave a real event out. Its rows still count as time watched."""
        first, last = np.searchsorted(self.ends[: self.rows], (start, stop))
        self.history[first : last + 1] = np.nan

    def fit(self, interval: float) -> None:
        self.due = self.rows + min(1 + self.rows // 16, 64)
        shares = {"hotspot": K[35], "regional": K[36], "spike": K[37]}
        past = {kind: self.history[: self.rows, :, tests] for kind, tests in KINDS.items()}
        past = {kind: scores for kind, scores in past.items() if not np.isnan(scores).all()}
        whole = sum(shares[kind] for kind in past) / K[40] / (sum(shares.values()) if len(past) > 1 else 1)
        for kind, scores in past.items():
            usual = _usual_highs(scores, kind) * _HANDICAPS[kind]
            heights = np.fmax.reduce((scores / usual).reshape(self.rows, -1), axis=1)
            peaks = _episodes(heights, EPISODE)
            allowed = np.isfinite(heights).sum() * self.block / interval * shares[kind] / whole
            threshold = threshold_of(peaks, allowed)
            self.limits[:, KINDS[kind]] = np.maximum(threshold * usual, LEAST_LIMIT)
            self.peaks[kind] = peaks / threshold

    def times_seen(self, kind: str, strength: float) -> int:
        """How many past episodes were this strong."""
        return int((self.peaks.get(kind, np.empty(0)) >= strength).sum())

    def _make_room(self, interval: float) -> None:
        if self.steps < MEMORY * interval:
            kept, ends = np.fmax(self.history[::2], self.history[1::2]), self.ends[1::2].copy()
            self.block *= 2
        else:
            kept, ends = self.history[ROWS // 16 :].copy(), self.ends[ROWS // 16 :].copy()
        self.rows = self.due = len(kept)
        self.history[: self.rows], self.history[self.rows :], self.ends[: self.rows] = kept, np.nan, ends


# The slowest scale is there for drifts. Left level with the others, it would spend their budget on the seasons.
_BY_SCALE = np.r_[np.ones(SCALES - 1), K[39]]
_HANDICAPS = {
    "hotspot": np.repeat(_BY_SCALE, CLASSES),
    "regional": np.ones(SCALES),
    "spike": np.r_[_BY_SCALE, 1.0],
}
_EXPECTED_HIGH = {"hotspot": 4.0, "regional": 2.5, "spike": 4.0}


def _usual_highs(scores: NDArray[np.float32], kind: str) -> Floats:
    """A high quantile of each test, which leans on what is expected while the test is young."""
    ordered = np.sort(scores, axis=0)
    count = (~np.isnan(scores)).sum(axis=0)
    # With few rows the top ones may all be one event.
    rank = np.maximum(np.minimum(K[34] * count, count - 2 * EPISODE), count // 2).astype(np.int64)
    high = np.nan_to_num(np.take_along_axis(ordered, rank[None], axis=0)[0])
    expected = _EXPECTED_HIGH[kind]
    blended: Floats = (count * high + 2 * EPISODE * expected) / (count + 2 * EPISODE)
    return np.maximum(blended, 0.6 * expected)


def threshold_of(peaks: Floats, allowed: float) -> float:
    """The height that `allowed` of these peaks, highest first, would pass if none of them were a real event.

    The body of the peaks gives a tail, which stands in where the history is too short to show one. It also caps
    the threshold, or else a few real events would raise it until the next one passed unseen.
    """
    logs = np.log(np.maximum(peaks, 1.0e-3))
    anchor = int(min(max(K[41] * allowed, 3), len(logs) // 2))
    if anchor < 2:
        return 2.5
    ranks = np.arange(anchor, min(4 * anchor, len(logs) - 1) + 1)[:-1]
    spacings = ranks * (logs[ranks - 1] - logs[ranks])
    spacings = spacings[: max(len(logs) * 2 // 3 - anchor, 0)]
    slope = (spacings.sum() + 4 * 0.12) / (len(spacings) + 4)
    rise = slope * np.log(anchor / allowed)
    extrapolated = logs[anchor - 1] + rise
    seen = np.interp(allowed, np.arange(1, len(logs) + 1), logs)
    trust = allowed**2 / (allowed**2 + 4)
    return float(
        np.exp(trust * min(seen, extrapolated + (K[38] - 1) * abs(rise)) + (1 - trust) * extrapolated)
    )


def _episodes(heights: Floats, reach: int) -> Floats:
    """The heights that top all others within reach, highest first."""
    padded = np.pad(np.nan_to_num(heights, nan=-np.inf), reach, constant_values=-np.inf)
    window = np.lib.stride_tricks.sliding_window_view(padded, reach).max(axis=1)
    peaks = heights[(heights > window[: len(heights)]) & (heights >= window[reach + 1 :])]
    return np.sort(peaks)[::-1]


@kernel
def _keep_highest(row: NDArray[np.float32], scores: Floats) -> bool:
    """Returns whether there was any score."""
    found = False
    for view in range(len(scores)):
        for test in range(COLUMNS):
            if not np.isnan(scores[view, test]):
                found = True
                if not row[view, test] >= scores[view, test]:
                    row[view, test] = scores[view, test]
    return found
