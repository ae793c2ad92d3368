"""What is normal for each site.

A value is the network's level, plus the site's own level, daily cycle and departure. The network's level is
followed like one more site, in column 0.
"""

from typing import Any

import numpy as np

from spotmesh.detection.arrays import Records, helper
from spotmesh.detection.departures import calm, depart, note_extreme, note_height, window_mean
from spotmesh.detection.series import (
    CROWD,
    GUARD,
    HARMONICS,
    RING,
    SCALES,
    SPANS,
    WARM_UP,
    from_scale,
    to_scale,
)
from spotmesh.scanning.compiled import Floats, kernel
from spotmesh.units import DAY

MEMORY = 700.0
"""A spread is learnt over at least this many steps."""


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
                depart(track, one, min(column, 1), memory, z[number + 1, :, column])
                if column:
                    note_extreme(
                        track, one, values[1, number, column - 1], values[2, number, column - 1], memory
                    )
                else:
                    note_height(track, one)
        if not np.isnan(common):
            calm(z[number + 1])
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
            z[scale] = window_mean(one, now, 0, width) * np.sqrt(width)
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
        if one.age == WARM_UP - 1 and count > GUARD:
            _forget_wild_start(one, past, count)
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
def _forget_wild_start(one: Any, past: Floats, count: int) -> None:
    """The first errors are learnt whole, and a sensor that is warming up may give anything."""
    for back in range(count):
        past[back] = abs(past[back] - one.level)
    robust = (1.5 * median_of(past, count)) ** 2
    for which in range(len(one.variance)):
        if one.variance[which] > 25 * robust:
            one.variance[which] = 4 * robust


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
