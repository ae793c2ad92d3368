"""From one kind's past scores to the limits that it would pass as often as allowed, and no more.

Each test is first put on one footing with the others of its kind, as a multiple of its own high quantile.
The kind then has one threshold, set from the peaks of its past episodes.
"""

from typing import NamedTuple

import numpy as np

from spotmesh.detection.covariance import Singles
from spotmesh.detection.scores import HOTSPOT, REGIONAL, SPIKE
from spotmesh.detection.series import SCALES
from spotmesh.detection.zones import CLASSES
from spotmesh.scanning.compiled import Flags, Floats

USUAL, HIGH = 0.85, 0.97
MOST_HIGH = 1.7
"""Frequent real events would make up the HIGH quantile, so it is held to this multiple of the USUAL one."""
YOUNG = 24
"""The rows that what is expected counts for, against those seen."""
RECENT, LEEWAY = 4, 1.5
"""The last few intervals alone may not pass the budget by more than this, as they would in a rough season."""
HEADROOM = 1.2
LEAST_LIMIT = 3.5
"""No budget makes an alarm of less than this many spreads."""


class Kind(NamedTuple):
    tests: slice
    share: float
    """Of the budget."""
    expected: float
    """The high quantile of a test, before any is seen."""
    slope: float
    """How fast a peak is expected to grow, in high quantiles, with the log of its rarity."""
    handicap: Floats | float = 1.0


# The quickest scale and the smallest zones are where single sensors misbehave, and the slow scales would
# spend the budget on the seasons and on late warnings. Each must stand out more than the rest.
_BY_SCALE, _BY_SIZE = [1.06, 1, 1, 1.1, 1.35], [1.15, 1, 1, 1.08]
KINDS = {
    "hotspot": Kind(HOTSPOT, 0.70, 4.0, 0.15, np.outer(_BY_SCALE, _BY_SIZE).ravel()),
    # Weather moves a whole network fast all the time. How high it gets says more.
    "regional": Kind(REGIONAL, 0.14, 2.5, 0.4, np.r_[np.full(SCALES, 1.5), 1.0]),
    "spike": Kind(SPIKE, 0.16, 4.0, 0.6),
}


def limits_of(kind: Kind, scores: Singles, evident: Flags, rows_per_alarm: float, reach: int) -> Floats:
    """The limits by view and test. `evident` rows held an event, and say nothing of ordinary times."""
    usual, high = _quantiles(np.where(evident[:, None, None], np.nan, scores), kind.expected)
    high = np.minimum(high, MOST_HIGH * usual)
    if kind.tests == HOTSPOT:
        # A size that a small network has few zones of would otherwise get a low limit.
        high = np.maximum.accumulate(high.reshape(-1, CLASSES), axis=1).reshape(high.shape)
    high *= kind.handicap
    heights, threshold = highest(scores / high), 0.0
    ordinary = np.where(evident, np.nan, heights)
    for first, leeway in ((0, 1.0), (-int(RECENT * rows_per_alarm) - 100, LEEWAY)):
        allowed = leeway * max(np.isfinite(heights[first:]).sum(), 1) / rows_per_alarm
        peaks, body = episodes(heights[first:], reach), episodes(ordinary[first:], reach)
        threshold = max(threshold, threshold_of(peaks, body, allowed, kind.slope))
    # Caution fades with the rows seen, and is gone once they span a few alarms.
    caution = 1 + 1.5 * YOUNG / (len(scores) + 1.5 * YOUNG) * max(1 - len(scores) / rows_per_alarm / 3, 0)
    # Ordinary scores have a finite variance, so their tail is no heavier than this. What lies beyond is an
    # event, however often events come.
    ceiling = HEADROOM * usual * np.sqrt(max((1 - USUAL) * rows_per_alarm, 4))
    limits: Floats = np.maximum(np.minimum(caution * threshold * high, ceiling), LEAST_LIMIT)
    return limits


def threshold_of(peaks: Floats, body: Floats, allowed: float, expected_slope: float) -> float:
    """The height that `allowed` of the peaks would pass. `body` is the ordinary ones. Both are highest first.

    The body gives an exponential tail, which stands in where the history is too short to show one. It also
    caps the threshold, or else a few real events would raise it until the next one passed unseen.
    """
    anchor = int(min(max(4 * allowed, len(body) / 6, 2), len(body) // 2))
    if anchor < 2:
        return float(1 + expected_slope * max(np.log(2 / allowed), 2.0))
    ranks = np.arange(anchor, len(body) * 2 // 3)
    spacings = ranks * (body[ranks - 1] - body[ranks])
    slope = (spacings.sum() + 10 * expected_slope) / (len(spacings) + 10)
    rise = slope * np.log(anchor / allowed)
    extrapolated = body[anchor - 1] + rise
    seen = min(np.interp(allowed, np.arange(1, len(peaks) + 1), peaks), extrapolated + 1.5 * abs(rise))
    trust = allowed**2 / (allowed**2 + 4)
    return float(trust * seen + (1 - trust) * extrapolated)


def highest(scores: Floats) -> Floats:
    """Each row's highest score; NaN where it has none."""
    # NumPy reduces across long rows many times faster than along short ones.
    heights: Floats = np.fmax.reduce(scores.reshape(len(scores), -1).T.copy())
    return heights


def episodes(heights: Floats, reach: int) -> Floats:
    """The heights that top all others within reach, highest first."""
    padded = np.pad(np.nan_to_num(heights, nan=-np.inf), reach, constant_values=-np.inf)
    window = np.max([padded[at : at + len(padded) - reach + 1] for at in range(reach)], axis=0)
    peaks = heights[(heights > window[: len(heights)]) & (heights >= window[reach + 1 :])]
    return np.sort(peaks)[::-1]


def _quantiles(scores: Floats, expected: float) -> tuple[Floats, Floats]:
    """Each test's USUAL and HIGH quantiles, which lean on what is expected while the test is young."""
    count = (~np.isnan(scores)).sum(axis=0)
    # With few rows the top ones may all be one event.
    ranks = [np.minimum(share * count, count - YOUNG // 2).clip(count // 2) for share in (USUAL, HIGH)]
    seen = np.nan_to_num(np.take_along_axis(np.sort(scores, axis=0), np.array(ranks, np.int64), axis=0))
    usual, high = np.maximum((count * seen + YOUNG * expected) / (count + YOUNG), 0.6 * expected)
    return usual, high
