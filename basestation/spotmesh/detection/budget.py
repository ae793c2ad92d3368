"""Thresholds that keep to the false-alarm budget, learnt from the network's own past scores.

Each test is first put on one footing with the others of its kind, as a multiple of its own usual high score.
The kind's threshold is then the height that past episodes passed as often as its share of the budget allows.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from spotmesh.detection.arrays import grown
from spotmesh.detection.scores import COLUMNS, HOTSPOT, REGIONAL, SPIKE
from spotmesh.detection.zones import CLASSES
from spotmesh.scanning.compiled import Floats, kernel

KINDS = {"hotspot": HOTSPOT, "regional": REGIONAL, "spike": SPIKE}
SHARES = {"hotspot": 0.72, "regional": 0.12, "spike": 0.16}
OVERLAP = 1.15
"""Episodes of several kinds often fall together and make one alarm, so the shares may add up to more."""
USUAL, HIGH = 0.85, 0.97
MOST_HIGH = 1.7
"""Frequent real events would make up the HIGH quantile, so it is held to this multiple of the USUAL one."""
HEADROOM = 1.15
YOUNG = 24
RECENT, LEEWAY = 4, 1.5
"""Nor may the last few intervals alone pass the budget by more than this, as they would in a rough season."""
ROWS = 4096
"""Rows of history. A row is one step at first, and the highest of several once the history is full."""
RESOLUTION = 168
"""Rows to an interval of the budget, once there is history enough."""
MEMORY = 20
"""The history covers at least this many times the budget's interval."""
EPISODE = 8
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
            if self.rows == ROWS or (
                self.rows >= 3 * RESOLUTION and 1.5 * self.block < interval / RESOLUTION
            ):
                self._make_room(interval)
            if self.rows >= self.due:
                self.fit(interval)

    def forget(self, start: float, stop: float) -> None:
        """Leave a real event out. Its rows still count as time watched."""
        first, last = np.searchsorted(self.ends[: self.rows], (start, stop))
        self.history[first : last + 1] = np.nan

    def fit(self, interval: float) -> None:
        self.due = self.rows + min(1 + self.rows // 16, 64)
        # The first scores came from a model that had learnt little, so they are dropped as others come.
        first = min(self.rows // 4, RESOLUTION // 2) if self.block == 1 else 0
        past = {kind: self.history[first : self.rows, :, tests] for kind, tests in KINDS.items()}
        past = {kind: scores for kind, scores in past.items() if not np.isnan(scores).all()}
        for kind, scores in past.items():
            share = OVERLAP * SHARES[kind] / sum(SHARES[other] for other in past)
            self._fit_kind(kind, scores, interval / self.block / share)

    def _fit_kind(self, kind: str, scores: NDArray[np.float32], rows_per_alarm: float) -> None:
        usual, high = _quantiles(scores, kind)
        high = np.minimum(high, MOST_HIGH * usual)
        if kind == "hotspot":
            # A size that a small network has few zones of would otherwise get a low limit.
            high = np.maximum.accumulate(high.reshape(-1, CLASSES), axis=1).reshape(high.shape)
        high *= _HANDICAPS[kind]
        heights = np.fmax.reduce((scores / high).reshape(len(scores), -1), axis=1)
        reach, threshold = EPISODE if self.block < 4 else EPISODE // 2, 0.0
        for part, leeway in ((heights, 1.0), (heights[-int(RECENT * rows_per_alarm) - 100 :], LEEWAY)):
            allowed = leeway * max(np.isfinite(part).sum(), 1) / rows_per_alarm
            threshold = max(threshold, threshold_of(_episodes(part, reach), allowed, _SLOPES[kind]))
        # Ordinary scores have a finite variance, so their tail is no heavier than this. What lies beyond
        # is an event, however often events come.
        ceiling = HEADROOM * usual * np.sqrt(max((1 - USUAL) * rows_per_alarm, 4))
        self.limits[:, KINDS[kind]] = np.maximum(np.minimum(threshold * high, ceiling), LEAST_LIMIT)
        strengths = (scores / self.limits[:, KINDS[kind]]).reshape(len(scores), -1)
        self.peaks[kind] = _episodes(np.fmax.reduce(strengths, axis=1), EPISODE)

    def times_seen(self, kind: str, strength: float) -> int:
        """How many past episodes were this strong."""
        return int((self.peaks.get(kind, np.empty(0)) >= strength).sum())

    def _make_room(self, interval: float) -> None:
        if self.steps < MEMORY * interval:
            rows = self.rows // 2 * 2
            kept, ends = np.fmax(self.history[:rows:2], self.history[1:rows:2]), self.ends[1:rows:2].copy()
            self.block *= 2
        else:
            kept, ends = self.history[ROWS // 16 :].copy(), self.ends[ROWS // 16 :].copy()
        self.rows = self.due = len(kept)
        self.history[: self.rows], self.history[self.rows :], self.ends[: self.rows] = kept, np.nan, ends


# The quickest scale and the smallest zones are where single sensors misbehave, and the slowest scale would
# spend the budget on the seasons. Each must stand out a little more than the rest.
_BY_SCALE, _BY_SIZE = np.array([1.12, 1.04, 1, 1, 1.15]), np.array([1.15, 1, 1, 1.08])
_HANDICAPS = {"hotspot": np.outer(_BY_SCALE, _BY_SIZE).ravel(), "regional": 1.0, "spike": 1.0}
_EXPECTED = {"hotspot": 4.0, "regional": 2.5, "spike": 4.0}
_SLOPES = {"hotspot": 0.12, "regional": 0.2, "spike": 0.25}
"""How fast the log of a peak is expected to grow with the log of its rarity."""


def _quantiles(scores: NDArray[np.float32], kind: str) -> tuple[Floats, Floats]:
    """Each test's USUAL and HIGH quantiles, which lean on what is expected while the test is young."""
    count = (~np.isnan(scores)).sum(axis=0)
    # With few rows the top ones may all be one event.
    ranks = [np.minimum(share * count, count - YOUNG).clip(count // 2) for share in (USUAL, HIGH)]
    seen = np.nan_to_num(np.take_along_axis(np.sort(scores, axis=0), np.array(ranks, np.int64), axis=0))
    usual, high = np.maximum(
        (count * seen + YOUNG * _EXPECTED[kind]) / (count + YOUNG), 0.6 * _EXPECTED[kind]
    )
    return usual, high


def threshold_of(peaks: Floats, allowed: float, expected_slope: float) -> float:
    """The height that `allowed` of these peaks, highest first, would pass if none of them were a real event.

    The body of the peaks gives a tail, which stands in where the history is too short to show one. It also caps
    the threshold, or else a few real events would raise it until the next one passed unseen.
    """
    logs = np.log(np.maximum(peaks, 1.0e-3))
    anchor = int(min(max(4 * allowed, 3), len(logs) // 2))
    if anchor < 2:
        return float(np.exp(8 * expected_slope))
    ranks = np.arange(anchor, min(4 * anchor, len(logs) - 1) + 1)[:-1]
    spacings = ranks * (logs[ranks - 1] - logs[ranks])
    spacings = spacings[: max(len(logs) * 2 // 3 - anchor, 0)]
    slope = (spacings.sum() + 4 * expected_slope) / (len(spacings) + 4)
    rise = slope * np.log(anchor / allowed)
    extrapolated = logs[anchor - 1] + rise
    seen = np.interp(allowed, np.arange(1, len(logs) + 1), logs)
    trust = allowed**2 / (allowed**2 + 4)
    return float(np.exp(trust * min(seen, extrapolated + abs(rise)) + (1 - trust) * extrapolated))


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
