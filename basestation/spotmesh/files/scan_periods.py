"""The time column of a scan table: which rows are in the period, and in which step."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.files.scan_steps import (
    MONTH,
    SECONDS_IN,
    Steps,
    calendar_steps,
    calendar_unit,
    in_months,
    numbered_steps,
)
from spotmesh.files.table import Table, read_table
from spotmesh.units import DAY, YEAR, parse_duration

Floats = NDArray[np.float64]
_NUMBERED = {
    "year": YEAR,
    "week": 7 * DAY,
    "month": MONTH,
    "day": DAY,
    "step": None,
    "period": None,
    "time": None,
}
"""Columns that may count steps instead of giving dates, with the length of a step."""


@dataclass(frozen=True, eq=False)
class Period:
    times: Floats
    """Of each row."""
    steps: Steps

    @property
    def inside(self) -> NDArray[np.bool_]:
        step = self.steps.of(self.times)
        return (step >= 0) & (step < len(self.steps.labels))


def period_of(table: Table, step: str | None, start: str | None, end: str | None) -> Period | None:
    """None if the table has no times. `end` is the last time that counts; the step `all` makes one step."""
    names = ["time"] if table.has("time") else [name for name in _NUMBERED if table.has(name)]
    if not names:
        if step or start or end:
            table["time"]  # raises the usual error for a missing column
        return None
    if len(names) > 1 or (table.has("year") and (table.find("time") or "").lower() == "day"):
        raise table.error("the time is spread over several columns: join them into one date")
    numbers = table.numbers_or_nan(names[0])
    if np.isfinite(numbers).all() and (numbers == numbers.round()).all() and np.abs(numbers).max() < 10_000:
        return _numbered(numbers, _NUMBERED.get((table.find(names[0]) or "").lower()), step, start, end)
    times = _times(table, names[0])
    first, last = (
        default if given is None else _moment(given, table)
        for given, default in ((start, times.min()), (end, times.max()))
    )
    usual = _usual_length(times)
    after = _after(last, usual, whole_day=end is not None and ":" not in end)
    _check_order(first, after)
    length = after - first if step == "all" else parse_duration(step) if step else usual
    return Period(times, calendar_steps(first, after, length))


def _times(table: Table, column: str) -> Floats:
    """Dates stay the dates that they are, whatever the zone."""
    times = table.times(column)
    local = pd.to_datetime(times, unit="s", utc=True).tz_convert(table.hints.timezone).tz_localize(None)
    dates: Floats = local.as_unit("ms").to_numpy().astype(np.float64) / 1000
    return dates if calendar_unit(dates) else times


def _moment(text: str, table: Table) -> float:
    hints = replace(table.hints, columns={})
    try:
        return float(_times(read_table(pd.DataFrame({"time": [text]}), hints), "time")[0])
    except InputError:
        raise InputError(f"{text!r} is not a time such as 2026-04-03") from None


def _usual_length(times: Floats) -> float:
    """The longest step on which all the times fall."""
    distinct, unit = np.unique(times), calendar_unit(times)
    ticks = (distinct * 1000).round().astype("M8[ms]").astype(f"M8[{unit or 'ms'}]").astype(np.int64)
    return max(1, int(np.gcd.reduce(np.diff(ticks)))) * (SECONDS_IN[unit] if unit else 0.001)


def _after(last: float, length: float, whole_day: bool) -> float:
    if in_months(length):
        month = np.datetime64(int(last), "s").astype("M8[M]")
        on_first = month == np.datetime64(int(last), "s")
        return float((month + (round(length / MONTH) if on_first else 1)).astype("M8[s]").astype(np.int64))
    return last + max(length, DAY * whole_day)


def _numbered(
    numbers: Floats, seconds: float | None, step: str | None, start: str | None, end: str | None
) -> Period:
    try:
        first, last = (
            int(numbers.min() if start is None else start),
            int(numbers.max() if end is None else end),
        )
    except ValueError:
        raise InputError(
            "the table's times are whole numbers, so the start and the end must be too"
        ) from None
    _check_order(first, last + 1)
    length = float(max(1, np.gcd.reduce(np.diff(np.unique(numbers)).astype(np.int64))))
    after = last + length
    if step == "all":
        length = after - first
    elif step:
        length = float(step) if step.isdigit() else parse_duration(step) / (seconds or np.nan)
    if not (length >= 1 and length.is_integer()):
        raise InputError(f"the table's times are whole numbers, so the step must be one too, not {step!r}")
    return Period(numbers, numbered_steps(first, after, length, seconds and seconds * length))


def _check_order(first: float, after: float) -> None:
    if after <= first:
        raise InputError("the period ends before it starts")
