"""Each stream's health, checked once a step."""

from typing import Any

import numpy as np

from spotmesh.detection.arrays import Records, helper
from spotmesh.scanning.compiled import kernel

SILENT, STUCK, RANGE, CLOCK, BATTERY, QUIET = (1 << bit for bit in range(6))
"""QUIET is halfway to silent. It is no fault, but tells who else an outage has taken."""

MISSED_REPORTS = 6
LINGER = 24
"""Readings for which a passing fault stays up, so that one which comes and goes is one notice."""
LIVELY = 20
"""Changes of value after which a stream is known not to be constant."""
LOW_VOLTS, LOW_PERCENT = 3.4, 15.0


@helper
def note_value(stream: Any, channel: Any, value: float, time: float, now: float) -> None:
    if not channel.low <= value <= channel.high:
        stream.outside, stream.outlier = now, value
    if channel.battery:
        stream.longest = max(stream.longest, value)
    if time < stream.time:
        return
    if value == stream.value:
        stream.run += 1
    elif not channel.battery:
        # One long freeze must not pass for the sensor's habit, but a habit is learnt in a few repeats.
        run = stream.run if stream.changes < LIVELY else min(stream.run, 2 * max(stream.longest, 3.0))
        stream.longest = max(0.9995 * stream.longest, run)
        stream.run, stream.run_since = 1, time
        stream.changes += 1
    stream.time, stream.value = time, value


@kernel
def check_streams(clock: Any, sites: Records, channels: Records, streams: Records) -> tuple[bool, bool]:
    """Set each stream's faults. Returns whether any changed, and whether time alone could change any."""
    changed = active = False
    for number in range(clock.channels):
        channel, row = channels[number], streams[number, : clock.sites]
        usual_run = _usual_run(row)
        for site in range(clock.sites):
            stream = row[site]
            if not stream.seen:
                continue
            linger = LINGER * max(stream.cadence, clock.step)
            faults = RANGE * (clock.now - stream.outside < linger)
            faults |= CLOCK * (clock.now - sites[site].misdated < linger)
            if channel.battery:
                faults |= BATTERY * _is_flat(stream, channel.low_battery)
            elif channel.watched and not channel.counts:
                faults |= STUCK * _is_stuck(stream, usual_run, clock.step)
            if channel.watched and not channel.counts:
                faults |= _silence(stream, clock)
            changed |= (faults ^ stream.faults) & ~QUIET != 0
            active |= faults & SILENT == 0 and (
                (channel.watched and not channel.counts) or faults & ~BATTERY != 0
            )
            stream.faults = faults
    return changed, active


@helper
def _silence(stream: Any, clock: Any) -> int:
    usual = max(stream.cadence, stream.pace) if stream.seen > 2 else 4 * max(stream.cadence, clock.step)
    overdue = (clock.now - stream.heard) / max(MISSED_REPORTS * usual, 3 * clock.step, clock.allowance)
    was_silent = stream.faults & SILENT
    if overdue > stream.patience:
        return SILENT | QUIET
    # A sensor that keeps dropping out and coming back is given longer each time.
    stream.patience = min(2 * stream.patience, 8.0) if was_silent else max(0.999 * stream.patience, 1.0)
    return QUIET if overdue > 0.5 else 0


@helper
def _usual_run(streams: Records) -> float:
    """The longest run of one value in a usual stream of the channel; infinite if most are constant."""
    total, lively, seen = 0.0, 0, 0
    for stream in streams:
        seen += stream.seen > 0
        if stream.changes >= LIVELY:
            total, lively = total + stream.longest, lively + 1
    return total / lively if 2 * lively > seen else np.inf


@helper
def _is_stuck(stream: Any, usual_run: float, step: float) -> bool:
    habit = stream.longest if stream.changes >= LIVELY else 2 * usual_run
    return bool(
        stream.run >= max(12, 4 * habit) and stream.time - stream.run_since >= 6 * step and not stream.spared
    )


@helper
def _is_flat(stream: Any, low: float) -> bool:
    if np.isnan(low):
        highest = stream.longest
        low = LOW_VOLTS if highest <= 5 else LOW_PERCENT if highest <= 100 else 1000 * LOW_VOLTS
    # A battery recovers a little when it rests or warms.
    return bool(stream.value < (1.05 * low if stream.faults & BATTERY else low))
