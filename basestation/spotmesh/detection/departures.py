"""How far a step departs from normal, at several time scales.

At each time scale, the mean departure of the last few steps is set against what the steps before them
predict. That prediction is learnt, so a noisy counter is judged against its baseline and a river against
yesterday.
"""

from typing import Any

import numpy as np

from spotmesh.detection.arrays import helper
from spotmesh.detection.series import (
    CROWD,
    EXCESS,
    EXTREME,
    JUMP,
    RING,
    SCALES,
    SPANS,
    WARM_UP,
    from_scale,
    to_scale,
)
from spotmesh.scanning.compiled import Floats

CLIP = 4.0
"""A spread is learnt from errors cut to this many spreads."""
LONG_RUN = 4000.0
CHOPPY_STEPS, MOST_CHOPPY = 8, 1.2


@helper
def depart(track: Any, one: Any, kind: int, memory: float, z: Floats) -> None:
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
        recent, before, earlier = window_mean(one, now, 0, width), 0.0, 0.0
        predicted = 0.0
        if lag:
            before, earlier = window_mean(one, now, lag, lag + 1), window_mean(one, now, lag + 1, lag + 9)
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
def window_mean(one: Any, now: int, first: int, stop: int) -> float:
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
def note_extreme(track: Any, one: Any, top: float, bottom: float, memory: float) -> None:
    """Score the step's most extreme reading against what was expected before the step."""
    expected = one.normal + track.common_before
    up, down = to_scale(top, track.offset) - expected, expected - to_scale(bottom, track.offset)
    error = up if track.direction > 0 else down if track.direction < 0 else max(up, down)
    one.reach = _spread(one, EXTREME, error, one.spread, memory)
    if one.age >= WARM_UP:
        one.extreme = error / one.reach


@helper
def note_height(track: Any, one: Any) -> None:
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
def calm(z: Floats) -> None:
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
