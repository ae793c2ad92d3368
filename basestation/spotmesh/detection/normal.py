"""What is normal for each site, and how far a step departs from it at several time scales.

A value is the network's level, plus the site's own level, daily cycle and departure. The network's level is
followed like one more site, in column 0. At each time scale, the mean departure of the last few steps is set
against what the steps before them predict. That prediction is learnt, so a noisy counter is judged against
its baseline and a river against yesterday.
"""

from typing import Any

import numpy as np

from spotmesh.detection.arrays import Records, blank, helper
from spotmesh.scanning.compiled import Floats, inline, kernel
from spotmesh.units import DAY

SPANS = np.array([[1, 3], [2, 7], [4, 10], [6, 12], [12, 0]])
"""Each time scale: the steps averaged, and how long ago the prediction was made. 0 is no prediction."""
SCALES = len(SPANS)
MEMORY, CLIP = 700.0, 4.0
"""A spread is learnt over at least this many steps, from errors cut to this many spreads."""
LONG_RUN = 4000.0
CHOPPY_STEPS, MOST_CHOPPY = 8, 2.5
BASELINE, GUARD = 168, 12
"""The level is the median of this many steps, which end this many steps ago."""
RING = BASELINE + GUARD
WARM_UP = 24
HARMONICS = 3
CROWD = 5
"""The fewest sites whose median says something about the network."""
EXCESS, EXTREME, JUMP = range(SCALES, SCALES + 3)
"""Variances beside those of the time scales: of a step's departure, a reading's, and a step's change."""

SERIES = blank(
    ring=np.full(RING, np.nan, np.float32),  # past values, less the network's level and the daily cycle
    usable=np.zeros(RING, np.uint8),  # reported, and in no alarm
    age=0,
    last=0,  # the step in which it last reported
    origin=np.nan,  # taken off before storing, so that single precision is enough
    level=0.0,
    cycle=np.zeros(2 * HARMONICS),
    variance=np.zeros(SCALES + 3),
    weight=np.zeros(SCALES + 3),
    resolution=0.0,
    value=np.nan,
    last_value=np.nan,
    held=False,  # in an alarm
    frozen=False,  # it or the whole network is, so nothing is learnt
    normal=np.nan,  # on the working scale, less the network's level
    spread=np.nan,
    excess=np.nan,  # the departure, in spreads
    extreme=np.nan,  # a site's furthest reading, in reaches; the network's height
    reach=np.nan,
)

TRACK = blank(
    steps=0,
    direction=1,  # 1 rises, -1 falls, 0 both
    offset=np.nan,  # logs are taken of value + offset; 0 for a linear scale
    standard=False,
    charted=False,
    common=0.0,
    common_before=0.0,
    height=0.0,  # the long-run mean of the network's level
    spread=0.0,  # of a usual site
    fit=np.zeros((2, SCALES, 5)),  # [network or sites]: running sums for the prediction
    cycle_fit=np.zeros((2, 2)),
)


@inline
def to_scale(value: float, offset: float) -> float:
    if not offset:
        return value
    return float(np.log1p(value / offset)) if value > 0 else value / offset


@inline
def from_scale(level: float, offset: float) -> float:
    if not offset:
        return level
    return float(offset * np.expm1(min(level, 200.0))) if level > 0 else level * offset


@kernel
def observe(tracks: Records, series: Records, values: Floats, end: float, step: float) -> Floats:
    """Take in a step's [mean, top, bottom] by track and site. Returns z by view, scale and column."""
    z = np.full((len(tracks) + 1, SCALES, series.shape[1]), np.nan)
    waves = np.zeros(2 * HARMONICS)
    for harmonic in range(min(HARMONICS, int(DAY / step / 3))):
        angle = 2 * np.pi * (harmonic + 1) * (end % DAY) / DAY
        waves[2 * harmonic], waves[2 * harmonic + 1] = np.sin(angle), np.cos(angle)
    memory = max(MEMORY, min(2 * DAY / step, 3000.0))
    for number in range(len(tracks)):
        track, row = tracks[number], series[number]
        track.steps, track.common_before = track.steps + 1, track.common
        common = _common_level(track, row, values[0, number], waves)
        for column in range(len(row)):
            one = row[column]
            one.frozen = one.held or row[0].held
            one.excess = one.extreme = np.nan
            if column:
                one.value = values[0, number, column - 1]
                own = to_scale(one.value, track.offset) - track.common
            else:
                own, one.value = common, from_scale(common, track.offset)
            if track.standard:
                _take_as_scored(track, one, z[number + 1, :, column], column)
            elif _follow(track, one, own, min(column, 1), waves, step):
                _depart(track, one, min(column, 1), memory, z[number + 1, :, column])
                if column:
                    _note_extreme(
                        track, one, values[1, number, column - 1], values[2, number, column - 1], memory
                    )
                else:
                    _note_height(track, one)
        if not np.isnan(common):
            _calm(z[number + 1])
    return z


@helper
def _common_level(track: Any, row: Records, values: Floats, waves: Floats) -> float:
    """The median departure of the sites from their own levels; NaN if they are too few."""
    departures, spreads = np.empty(len(values)), np.empty(len(values))
    held = count = 0
    for site in range(len(values)):
        held += row[site + 1].held
    for site in range(len(values)):
        one = row[site + 1]
        # Sites in an alarm are left out, until they are so many that they are the network.
        if one.age and not np.isnan(values[site]) and (not one.held or 2 * held > len(values)):
            usual = one.origin + one.level + _daily(track, one, 1, waves)
            departures[count] = to_scale(values[site], track.offset) - usual
            spreads[count] = one.spread if one.spread > 0 else 0.0
            count += 1
    if count < CROWD or track.standard:
        return np.nan
    track.common, track.spread = median_of(departures, count), median_of(spreads, count)
    return float(track.common)


@helper
def _take_as_scored(track: Any, one: Any, z: Floats, column: int) -> None:
    """Such scores are independent from step to step, so each time scale is their sum, scaled."""
    now = track.steps % RING
    one.ring[now] = 0.0 if np.isnan(one.value) else one.value
    if column and not np.isnan(one.value):
        one.age += 1
        one.excess = z[0] = one.value
        for scale in range(1, 1 if track.charted else SCALES):
            width = min(SPANS[scale, 0], one.age)
            z[scale] = _mean(one, now, 0, width) * np.sqrt(width)
        one.normal, one.spread = 0.0, 1.0


@helper
def _daily(track: Any, one: Any, kind: int, waves: Floats) -> float:
    """The cycle counts only as far as it has predicted well."""
    trust = min(max(track.cycle_fit[kind, 0] / (track.cycle_fit[kind, 1] + 1e-9), 0.0), 1.0)
    return float(trust * _wave(one, waves))


@helper
def _wave(one: Any, waves: Floats) -> float:
    total = 0.0
    for term in range(len(waves)):
        total += one.cycle[term] * waves[term]
    return total


@helper
def _follow(track: Any, one: Any, own: float, kind: int, waves: Floats, step: float) -> bool:
    """Keep a value, and learn the level and the daily cycle. Returns whether it can be scored."""
    now = track.steps % RING
    if np.isnan(own):
        one.ring[now], one.usable[now] = one.ring[now - 1], False
        return False
    if not one.age:
        one.origin = own
    daily = _daily(track, one, kind, waves)
    one.ring[now], one.usable[now] = own - one.origin - daily, not one.frozen
    if not one.age or track.steps - one.last > GUARD:
        # The last value before a long gap is no guide to the first one after it.
        for back in range(1, 2 * GUARD):
            one.ring[now - back] = one.ring[now]
    one.age, one.last = one.age + 1, track.steps
    if not one.frozen and (one.age < 2 * WARM_UP or one.age % 8 == 0):
        past, count = np.empty(RING), 0
        for back in range(min(GUARD, one.age // 4), RING):
            past[count] = one.ring[now - back]
            count += one.usable[now - back]
        if count >= min(WARM_UP, one.age // 2 + 1):
            one.level = median_of(past, count)
    one.normal = one.origin + one.level + daily
    if not one.frozen and one.age > WARM_UP and one.spread > 0:
        wave, departure = _wave(one, waves), own - one.origin - one.level
        error = min(max(departure - wave, -3 * one.spread), 3 * one.spread)
        rate = 2 * step / min(one.age * step + 2 * DAY, 21 * DAY)
        for term in range(len(waves)):
            one.cycle[term] += rate * error * waves[term]
        fit, weight = track.cycle_fit[kind], 1 / one.spread**2
        fit[0], fit[1] = fit[0] + weight * wave * (wave + error), fit[1] + weight * wave * wave
    return bool(one.age > 3)


@helper
def _depart(track: Any, one: Any, kind: int, memory: float, z: Floats) -> None:
    now = track.steps % RING
    departure = one.ring[now] - one.level
    floor = _least_spread(track, one, kind)
    one.spread = _spread(one, EXCESS, departure, floor, memory)
    after_falls, after_rises = _choppiness(one, now, floor, memory)
    ready = one.age >= WARM_UP
    if ready:
        one.excess = departure / one.spread
    for scale in range(SCALES):
        width, lag = SPANS[scale, 0], SPANS[scale, 1]
        recent, before, earlier = _mean(one, now, 0, width), 0.0, 0.0
        predicted = 0.0
        if lag:
            before, earlier = _mean(one, now, lag, lag + 1), _mean(one, now, lag + 1, lag + 9)
            predicted = _predict(track.fit[kind, scale], before, earlier)
            if not one.frozen and max(abs(recent), abs(before), abs(earlier)) < 4 * one.spread:
                _fit(track.fit[kind, scale], recent / one.spread, before / one.spread, earlier / one.spread)
        spread = _spread(one, scale, recent - predicted, floor, memory)
        # Coming back from a dip is no rise, nor is coming back from a peak a fall.
        bound = 2 * one.spread
        if recent > predicted:
            change = max(recent - max(predicted, -bound), 0.0)
        else:
            change = min(recent - min(predicted, bound), 0.0)
        if ready:
            z[scale] = change / spread / (after_falls if change > 0 else after_rises)


@helper
def _choppiness(one: Any, now: int, floor: float, memory: float) -> tuple[float, float]:
    """How much a site has lately fallen, and risen. A rise between falls is weaker evidence."""
    usual = _spread(one, JUMP, one.ring[now] - one.ring[now - 1], floor, memory)
    falls = rises = 0.0
    for back in range(CHOPPY_STEPS):
        jump = (one.ring[now - back] - one.ring[now - back - 1]) / usual
        falls, rises = falls + min(jump, 0.0) ** 2, rises + max(jump, 0.0) ** 2
    after_falls, after_rises = np.sqrt(0.5 + falls / CHOPPY_STEPS), np.sqrt(0.5 + rises / CHOPPY_STEPS)
    return min(after_falls, MOST_CHOPPY), min(after_rises, MOST_CHOPPY)


@helper
def _mean(one: Any, now: int, first: int, stop: int) -> float:
    total = 0.0
    for back in range(first, stop):
        total += one.ring[now - back]
    return float(total / (stop - first) - one.level)


@helper
def _predict(fit: Floats, before: float, earlier: float) -> float:
    """Least squares, from a prior under which the departure stays as it was."""
    aa, ab, bb, ya, yb = fit[0] + 4, fit[1], fit[2] + 4, fit[3] + 2, fit[4] + 2
    return float(((ya * bb - yb * ab) * before + (yb * aa - ya * ab) * earlier) / (aa * bb - ab * ab))


@helper
def _fit(fit: Floats, y: float, a: float, b: float) -> None:
    for term, product in enumerate((a * a, a * b, b * b, y * a, y * b)):
        fit[term] += product


@helper
def _least_spread(track: Any, one: Any, kind: int) -> float:
    """A sensor that mostly repeats itself is not surprising when it moves by one digit."""
    if not kind:
        # The median of many sites is so steady that a hotspot would shift it by many of its own spreads.
        return float(max(track.spread / 3, 1e-9))
    change = abs(one.value - one.last_value)
    if change > 0:
        first = 0.1 * abs(one.last_value) or 1.0
        one.resolution = min(1.02 * one.resolution or first, change)
    one.last_value = one.value
    usual = from_scale(one.normal + track.common, track.offset)
    least = max(0.5 * (one.resolution or _last_digit(one.value)), 1e-5 * abs(usual), 1e-9)
    return float(least / (max(usual, 0.0) + track.offset) if track.offset else least)


@helper
def _last_digit(value: float) -> float:
    """A guess at the resolution of a sensor that has only ever given this value."""
    digit = 1.0
    while digit > 1e-6 and abs(value / digit - np.rint(value / digit)) > 1e-3:
        digit /= 10
    return digit


@helper
def _spread(one: Any, which: int, error: float, floor: float, memory: float) -> float:
    """The spread as known before this error, widened while it rests on few steps. Learns the error."""
    variance, weight = max(one.variance[which], floor**2), one.weight[which]
    if not one.frozen and not np.isnan(error):
        square = error**2 if weight < 8 else min(error**2, CLIP**2 * variance)
        one.weight[which] = min(weight + 1, memory)
        one.variance[which] += (square - one.variance[which]) / one.weight[which]
    return float(np.sqrt(variance * (1 + 12 / (weight + 1))))


@helper
def _note_extreme(track: Any, one: Any, top: float, bottom: float, memory: float) -> None:
    """Score the step's most extreme reading against what was expected before the step."""
    expected = one.normal + track.common_before
    up, down = to_scale(top, track.offset) - expected, expected - to_scale(bottom, track.offset)
    error = up if track.direction > 0 else down if track.direction < 0 else max(up, down)
    one.reach = _spread(one, EXTREME, error, one.spread, memory)
    if one.age >= WARM_UP:
        one.extreme = error / one.reach


@helper
def _note_height(track: Any, one: Any) -> None:
    """Score the network's level against the long run, and not in logs: a flood on a wet month is a flood."""
    height = np.exp(min(track.common, 50.0)) if track.offset else track.common
    if not one.frozen:
        track.height += (height - track.height) / min(one.weight[EXTREME] + 1, LONG_RUN)
    floor = one.spread * (track.height if track.offset else 1.0)
    score = (height - track.height) / _spread(one, EXTREME, height - track.height, floor, LONG_RUN)
    sign = track.direction or np.sign(score)
    if one.age >= WARM_UP:
        one.extreme = min(sign * score, 4 * sign * one.excess)


@helper
def _calm(z: Floats) -> None:
    """Divide by the network's unrest, which quietens rainy hours."""
    for scale in range(SCALES):
        count, total = 0, 0.0
        for column in range(1, z.shape[1]):
            if not np.isnan(z[scale, column]):
                total += min(z[scale, column] ** 2, 4.0)
                count += 1
        if count >= CROWD:
            unrest = (1 + total / count / 0.8) / 2
            for column in range(1, z.shape[1]):
                z[scale, column] /= np.sqrt(unrest)


@kernel
def median_of(values: Floats, count: int) -> float:
    """The median of the first `count` values, which it reorders."""
    low, high, middle = 0, count - 1, count // 2
    while low < high:
        pivot, left, right = values[middle], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = (left if right < middle else low), (right if middle < left else high)
    below = values[middle] if count % 2 else -np.inf
    for lower in range(0 if count % 2 else middle):
        below = max(below, values[lower])
    return float(below + values[middle]) / 2
