"""A SaTScan project's study period, its steps, and the population at risk in each."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np
from numpy.typing import NDArray

from spotmesh.files.satscan_records import Records, date_parts, day_number
from spotmesh.files.satscan_settings import Settings
from spotmesh.files.scan_steps import SECONDS_IN, Steps, calendar_steps, numbered_steps
from spotmesh.units import DAY

Floats = NDArray[np.float64]
_UNITS = {"1": "year", "2": "month", "3": "day", "4": "generic"}
_PARTS = {"year": 1, "month": 2, "day": 3}


@dataclass(frozen=True, eq=False)
class Study:
    """Times are Unix seconds, or the project's own numbers if its precision is generic."""

    precision: str
    steps: Steps
    middle_year: int
    longest: int | None = None

    @property
    def _tick(self) -> float:
        return 1.0 if self.precision == "generic" else DAY

    def case_times(self, records: Records) -> Floats:
        def parse(word: str) -> float:
            if self.precision == "generic":
                return int(word)
            parts = date_parts(word, self.middle_year)
            if len(parts) < _PARTS[self.precision]:
                raise ValueError
            day_number(parts)
            return day_number([*parts[: _PARTS[self.precision]], 1, 1][:3]) * DAY

        return records.column(
            2, parse, "a whole number" if self.precision == "generic" else f"a date to the {self.precision}"
        )

    def exposure_by_date(self, records: Records) -> tuple[NDArray[np.int64], Floats]:
        """Each record's census date, and [date, step]: the days of each step that the date stands for.

        The population is linear between census dates and constant beyond them. One that is given for a
        single day holds for all of that day.
        """
        generic = self.precision == "generic"
        days = records.column(
            1, int if generic else lambda word: day_number(date_parts(word, self.middle_year)), "a date"
        )
        is_day = records.column(
            1, lambda word: generic or len(date_parts(word, self.middle_year)) == 3, "a date"
        )
        dates, date = np.unique(days, return_inverse=True)
        knots = np.union1d(dates, days[is_day > 0] + 1)
        owner, bounds = np.searchsorted(dates, knots, side="right") - 1, self.steps.bounds / self._tick
        points = np.union1d(bounds, knots[(knots > bounds[0]) & (knots < bounds[-1])])
        middles, step_starts = (points[1:] + points[:-1]) / 2, np.searchsorted(points, bounds[:-1])
        shares = (np.interp(middles, knots, owner == own) * np.diff(points) for own in range(len(dates)))
        return date, np.array([np.add.reduceat(share, step_starts) for share in shares])


def study_of(settings: Settings, over_time: bool) -> Study:
    precision = settings.choice("PrecisionCaseTimes", _UNITS if over_time else {"0": "none"} | _UNITS)
    first, after = _bound(settings, "StartDate", precision), _bound(settings, "EndDate", precision)
    if after <= first:
        raise settings.error("EndDate", "is before StartDate")
    middle_year = 1970 + int((first + after) / 2 // SECONDS_IN["Y"])
    if not over_time:
        return Study(precision, Steps(np.array([first, after]), ("",), None), middle_year)
    coarser = {
        key: unit
        for key, unit in _UNITS.items()
        if unit == precision or _PARTS.get(unit, 9) < _PARTS.get(precision, 0)
    }
    unit, length = (
        settings.choice("TimeAggregationUnits", coarser),
        settings.whole("TimeAggregationLength", 1),
    )
    size = 1.0 if unit == "generic" else SECONDS_IN[unit[0].upper()]
    divide = numbered_steps if unit == "generic" else calendar_steps
    units = settings.number("MaxTemporalSize", 0)
    if settings.choice("MaxTemporalSizeInterpretation", {"0": "percent", "1": "time"}) == "percent":
        units = floor(
            (len(divide(first, after, size).labels)) * settings.number("MaxTemporalSize", 0, 90) / 100
        )
    if units < length:
        raise settings.error("MaxTemporalSize", "is shorter than one step")
    return Study(precision, divide(first, after, size * length), middle_year, int(units // length))


def shortest_of(settings: Settings) -> int:
    return ceil(settings.whole("MinimumTemporalClusterSize", 1) / settings.whole("TimeAggregationLength", 1))


def _bound(settings: Settings, name: str, precision: str) -> float:
    """The start of the study period, or the moment after its end."""
    is_end = name == "EndDate"
    try:
        if precision == "generic":
            return int(settings.text(name)) + is_end
        parts = date_parts(settings.text(name), 2000)
        start = np.datetime64(int(day_number([*parts, 1, 1][:3])), "D").astype(f"M8[{'YMD'[len(parts) - 1]}]")
        return float((start + is_end).astype("M8[s]").astype(np.int64))
    except (ValueError, OverflowError):
        raise settings.error(
            name, "is not a whole number" if precision == "generic" else "is not a date such as 2001/11/24"
        ) from None
