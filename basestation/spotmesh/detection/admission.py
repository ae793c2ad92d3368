"""Readings one by one, in order of arrival: what each counts for, and when a step closes.

Every decision rests on the readings' own times and arrival times. That is why neither the size of a batch nor
the moment of an `advance` can change an alarm.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.detection.arrays import Records, helper
from spotmesh.detection.checks import STUCK, check_streams, note_value
from spotmesh.detection.streams import NEVER, OPEN_STEPS, RECENT
from spotmesh.scanning.compiled import Floats, kernel
from spotmesh.units import MINUTE, YEAR

DONE, CLOSE, FAULTS, SPIKE, MOVE = range(5)
"""Why `admit` returned. A spike is in the row before the one returned; a move is in that row."""

ROW = np.dtype(
    [
        ("site", "i4"),
        ("channel", "i4"),
        ("time", "f8"),  # corrected on admission; NaN for a duplicate
        ("received", "f8"),
        ("value", "f8"),
        ("place", "f8", 2),
        ("restamped", "?"),
        ("late", "?"),
    ],
    align=True,
)


@kernel
def admit(
    clocks: Records,
    sites: Records,
    channels: Records,
    streams: Records,
    cells: Records,
    rows: Records,
    first: int,
    until: float,
) -> tuple[int, int]:
    """Take rows from `first` on, then let time pass to `until`. Stop at whatever the caller must act on."""
    clock = clocks[0]
    for number in range(first, len(rows) + 1):
        moment = rows[number].received if number < len(rows) else until
        if moment > clock.settled:
            reason = _pass_time(clock, sites, channels, streams, moment)
            if reason != DONE:
                return reason, number
        if number == len(rows):
            break
        row = rows[number]
        site, stream, channel = sites[row.site], streams[row.channel, row.site], channels[row.channel]
        if _has_moved(site, row, clock.nudge):
            return MOVE, number
        if _is_duplicate(stream, row):
            clock.duplicates += 1
            row.time = np.nan
            continue
        _mind_lag(clock, site)
        time = _true_time(clock, site, row)
        step = int(np.floor(time / clock.step))
        if step - clock.oldest >= OPEN_STEPS:
            return CLOSE, number

        clock.sites, clock.channels = max(clock.sites, row.site + 1), max(clock.channels, row.channel + 1)
        clock.next_check = min(clock.next_check, (np.floor(clock.now / clock.step) + 1) * clock.step)
        row.late = site.missed = step < clock.closed or clock.newest - step >= OPEN_STEPS
        clock.late += row.late
        _note_times(clock, site, stream, row, time)
        note_value(stream, channel, row.value, time, clock.now)
        if row.value >= channel.low and not row.late:
            _add(clock, cells[step % OPEN_STEPS, row.channel, row.site], step, min(row.value, channel.high))
        sound = channel.low <= row.value <= channel.high and not (stream.faults & STUCK and stream.run > 1)
        if sound and not stream.below <= row.value <= stream.above:
            return SPIKE, number + 1
    return DONE, len(rows)


@helper
def _pass_time(clock: Any, sites: Records, channels: Records, streams: Records, moment: float) -> int:
    """Do what falls due up to `moment`, in order."""
    while True:
        closes = _closing_time(clock, channels, streams)
        due = min(closes, clock.next_check)
        if due > moment:
            clock.now = clock.settled = moment
            return DONE
        clock.now = max(clock.now, due)
        if closes == due:
            return CLOSE
        changed, active = check_streams(clock, sites, channels, streams)
        clock.next_check = (np.round(due / clock.step) + 1) * clock.step if active else np.inf
        if changed:
            return FAULTS


@helper
def _closing_time(clock: Any, channels: Records, streams: Records) -> float:
    if clock.oldest == NEVER:
        return np.inf
    end: float = (clock.oldest + 1) * clock.step
    while clock.awaited < clock.sites:
        for number in range(clock.channels):
            stream, channel = streams[number, clock.awaited], channels[number]
            expected = stream.time + min(stream.cadence, stream.gap)
            alive = end - stream.time < 3 * max(stream.cadence, clock.step) + clock.allowance
            if channel.counts or (channel.watched and alive and expected < end):
                return float(np.fmax(end, clock.arrived[clock.oldest % OPEN_STEPS]) + clock.allowance)
        clock.awaited += 1
    return end


@helper
def _has_moved(site: Any, row: Any, nudge: float) -> bool:
    near = abs(row.place[0] - site.place[0]) + abs(row.place[1] - site.place[1]) <= nudge
    return not (np.isnan(row.place[0]) or near)


@helper
def _is_duplicate(stream: Any, row: Any) -> bool:
    # A device whose clock was never set may give every reading the same time.
    if _is_unset(row):
        return False
    found = False
    for slot in range(RECENT):
        found |= stream.recent[slot] == row.time
    return found


@helper
def _is_unset(row: Any) -> bool:
    return bool(row.time < YEAR and row.received > 30 * YEAR)


@helper
def _mind_lag(clock: Any, site: Any) -> None:
    """Tell a slow clock from a backlog: a backlog catches up, while a clock stays as far behind."""
    if not clock.now > site.heard:
        return
    lag, site.heard = site.heard - site.newest, clock.now
    site.least_lag = min(site.least_lag, lag)
    suspect = site.missed or site.shift > 0 or lag - site.least_lag > clock.allowance
    if not (suspect and clock.allowance < lag < np.inf):
        site.behind, site.shift = 0, 0.0
    elif site.behind and abs(lag - site.behind_by) <= 0.25 * (clock.now - site.behind_since):
        site.behind += 1
        if site.behind >= 3 and clock.now - site.behind_since >= clock.allowance:
            site.shift = lag
    else:
        site.behind, site.behind_since, site.behind_by = 1, clock.now, lag


@helper
def _true_time(clock: Any, site: Any, row: Any) -> float:
    ahead = row.time - clock.now > min(max(clock.step, MINUTE), OPEN_STEPS / 4 * clock.step)
    if ahead or row.restamped or _is_unset(row):
        site.misdated = clock.now
        return float(clock.now)
    if site.shift:
        site.misdated = clock.now
        return float(min(row.time + site.shift, clock.now))
    return float(row.time)


@helper
def _note_times(clock: Any, site: Any, stream: Any, row: Any, time: float) -> None:
    stream.recent[stream.seen % RECENT] = row.time
    stream.seen += 1
    site.heard, site.newest = clock.now, max(site.newest, time if site.shift == 0 else min(row.time, time))
    row.time = time
    if clock.now > stream.heard:
        stream.pace = _usual(stream.pace, clock.now - stream.heard)
    stream.heard = clock.now
    if time > stream.time > -np.inf:
        stream.gap = time - stream.time
        stream.cadence = _usual(stream.cadence, stream.gap)


@helper
def _usual(usual: float, gap: float) -> float:
    """A running mean that one long outage barely moves."""
    return usual + 0.2 * (min(gap, 3 * usual) - usual) if usual else gap


@helper
def _add(clock: Any, cell: Any, step: int, value: float) -> None:
    cell.total += value
    cell.count += 1
    cell.top, cell.bottom = max(cell.top, value), min(cell.bottom, value)
    if np.isnan(clock.arrived[step % OPEN_STEPS]):
        clock.arrived[step % OPEN_STEPS] = clock.now
        if step < clock.oldest:
            clock.oldest, clock.awaited = step, 0
        clock.newest = max(clock.newest, step)


@kernel
def close_step(
    clocks: Records, channels: Records, streams: Records, cells: Records
) -> tuple[float, Floats, NDArray[np.int32]]:
    """Empty the oldest step. Returns its end, each stream's [mean, top, bottom], and their counts."""
    clock = clocks[0]
    slot, end = clock.oldest % OPEN_STEPS, (clock.oldest + 1) * clock.step
    values = np.full((3, clock.channels, clock.sites), np.nan)
    count = np.zeros((clock.channels, clock.sites), np.int32)
    for channel in range(clock.channels):
        # A release may drive sensors past the top of their range. Several together vote, at the top.
        pinned, high = 0, channels[channel].high
        for site in range(clock.sites):
            pinned += cells[slot, channel, site].top >= high
        for site in range(clock.sites):
            cell, stream = cells[slot, channel, site], streams[channel, site]
            mean, top, bottom = cell.total / cell.count, cell.top, cell.bottom
            if not cell.count:
                top = bottom = mean = _standing_value(stream, channels[channel], end, clock.step)
            lone = pinned == 1 and top >= high and stream.outside >= end - clock.step
            if not (stream.faults & STUCK or lone):
                values[0, channel, site], values[1, channel, site], values[2, channel, site] = (
                    mean,
                    top,
                    bottom,
                )
            count[channel, site] = cell.count
            cell.total, cell.top, cell.bottom, cell.count = 0.0, -np.inf, np.inf, 0

    clock.arrived[slot] = np.nan
    clock.closed = clock.oldest = clock.oldest + 1
    clock.awaited = 0
    while not clock.every_step and np.isnan(clock.arrived[clock.oldest % OPEN_STEPS]):
        clock.oldest += 1
        if clock.oldest > clock.newest:
            clock.oldest = NEVER
            break
    return end, values, count


@helper
def _standing_value(stream: Any, channel: Any, end: float, step: float) -> float:
    """A sensor that reads less often than once a step keeps its vote until its next reading is due."""
    stands = stream.cadence > 1.1 * step and 0 < end - stream.time < 1.5 * stream.cadence
    usable = channel.low <= stream.value <= channel.high and not channel.counts
    return float(stream.value) if stands and usable else np.nan
