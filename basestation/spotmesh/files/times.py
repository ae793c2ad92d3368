"""Dates and times as people write them."""

import re
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from spotmesh.units import DAY, HOUR, MINUTE

Floats = NDArray[np.float64]

# Only abbreviations with one meaning in wide use: CST, IST and BST each have several.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONED = re.compile(
    rf"(.*\d(?::\d\d|T\d{{3,}})[\d:.,]*(?: ?[AaPp][Mm])?) ?"
    rf"(?:(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?|({'|'.join(_ZONES)}|z))(?: \(.*\))?"
)
_YEAR_LAST = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)(?!\d),?(.*)")
# A forgiving parser would guess at a missing year, and at the order of a day and month that are both numbers.
_GUESSWORK = re.compile(r"\d{4}-(1[3-9]|[2-9]\d)|.*(?<![\d:./-])\d\d?[ ./-]+\d\d?[ ./-]+\d\d")
_WITH_YEAR = re.compile(r"\d{4}.*[\s./-]\w|\w[\s.,/-].*\d{4}|\d[ -][A-Za-z]{3,}[ -]\d\d")
_STRICT = ("ISO8601", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p")
_COMPACT = {4: "%Y", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SPREADSHEET_DAYS = (20_000, 80_000)  # 1954 to 2119
_SPREADSHEET_1970 = 25_569


class CellError(ValueError):
    """A fault that one of the cells shows."""

    def __init__(self, cause: str, cell: int) -> None:
        super().__init__(cause)
        self.cell = cell


def parse_times(cells: NDArray[np.object_], date_order: str | None) -> tuple[Floats, NDArray[np.bool_]]:
    """Seconds since 1970, NaN where unreadable, and which of them are wall-clock times that state no zone."""
    offsets = np.full(len(cells), np.nan)
    walls = list(cells)
    for number, cell in enumerate(cells):
        if cell.endswith("Z"):
            walls[number], offsets[number] = cell[:-1], 0
        elif match := _ZONED.fullmatch(cell):
            wall, sign, hours, minutes, zone = match.groups()
            size = _ZONES[zone.upper()] * HOUR if zone else int(hours) * HOUR + int(minutes or 0) * MINUTE
            walls[number], offsets[number] = wall, -size if sign == "-" else size
    seconds = _seconds(walls, "ISO8601")
    if np.isnan(seconds).any():
        walls = _year_first(walls, date_order)
        seconds = _by_layouts(walls, _STRICT)
        left = np.flatnonzero(np.isnan(seconds))
        seconds[left] = _spelt_out([walls[number] for number in left])
    return seconds - np.nan_to_num(offsets), np.isnan(offsets)


def numeric_times(numbers: Floats) -> tuple[Floats, bool]:
    """Epoch seconds or fractions of them, a spreadsheet's days, or 20260403; and whether they lack a zone."""
    known = numbers[np.isfinite(numbers)]
    typical = np.median(np.abs(known))
    if (layout := _COMPACT.get(len(f"{typical:.0f}"))) and known.min() >= 1800 and not (known % 1).any():
        seconds = _seconds([f"{number:.0f}" for number in numbers], layout)
        if (np.abs(seconds[np.isfinite(numbers)]) < 5e9).all():
            return seconds, True
    if _SPREADSHEET_DAYS[0] <= known.min() and known.max() < _SPREADSHEET_DAYS[1]:
        return np.round((numbers - _SPREADSHEET_1970) * DAY), True
    return numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], typical), False


def _seconds(cells: list[str], layout: str) -> Floats:
    # pandas reads these two words as the present moment.
    dates = ["" if cell in ("now", "today") else cell for cell in cells]
    with warnings.catch_warnings(action="ignore"):
        return unix_seconds(pd.to_datetime(dates, format=layout, errors="coerce", utc=True))


def unix_seconds(moments: pd.DatetimeIndex) -> Floats:
    utc = moments if moments.tz is None else moments.tz_convert(None)
    return np.asarray((utc.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _year_first(cells: list[str], order: str | None) -> list[str]:
    """Rewrite 03/04/2026 as 2026-04-03. A day above 12 anywhere in the column settles the order."""
    parts = [cell.partition(" ") for cell in cells]
    first = {parts[number][0]: number for number in reversed(range(len(parts)))}
    dates = {number: match for date, number in first.items() if (match := _YEAR_LAST.fullmatch(date))}
    order = order or _date_order(dict(sorted(dates.items())))
    rewritten = {}
    for match in dates.values():
        day, month = (match[1], match[2]) if order == "dmy" else (match[2], match[1])
        century = "" if len(match[3]) == 4 else "20" if match[3] < "69" else "19"
        # An impossible month must not reach a parser that would swap it with the day.
        rewritten[match[0]] = (
            f"{century}{match[3]}-{month:0>2}-{day:0>2}{match[4]}" if int(month) <= 12 else "?"
        )
    return [rewritten.get(date, date) + space + clock for date, space, clock in parts]


def _date_order(dates: dict[int, re.Match[str]]) -> str:
    day_first = next((number for number, match in dates.items() if int(match[1]) > 12), None)
    month_first = next((number for number, match in dates.items() if int(match[2]) > 12), None)
    advice = "pass --date-order dmy or --date-order mdy"
    if day_first is not None and month_first is not None:
        pair = f"{dates[day_first][0]!r} has the day first and {dates[month_first][0]!r} the month"
        raise CellError(f"{pair}: write all dates one way", max(day_first, month_first))
    if day_first is None and month_first is None:
        for number, match in dates.items():
            if int(match[1]) != int(match[2]):
                raise CellError(
                    f"{match[0]!r} is ambiguous, with the day or the month first: {advice}", number
                )
    return "dmy" if month_first is None else "mdy"


def _spelt_out(cells: list[str]) -> Floats:
    """Month names and the hour 24. The layouts run from the fastest to the most forgiving."""
    day_ends = np.array([re.search(r"[ T]24:00(:00)?$", cell) is not None for cell in cells], bool)
    cells = [re.sub(r"(?<=:\d\d),(?=\d)", ".", re.sub(r"[ T]24:00(:00)?$", "", cell)) for cell in cells]
    cells = [cell if _WITH_YEAR.search(cell) and not _GUESSWORK.match(cell) else "" for cell in cells]
    with warnings.catch_warnings(action="ignore"):
        guessed = guess_datetime_format(next(filter(None, cells), ""))
    seconds = _by_layouts(cells, filter(None, (*_STRICT, guessed, "mixed")))
    seconds[day_ends] += DAY
    return seconds


def _by_layouts(cells: list[str], layouts: Iterable[str]) -> Floats:
    """Each cell by the first layout that reads it."""
    seconds = np.full(len(cells), np.nan)
    for layout in layouts:
        left = np.flatnonzero(np.isnan(seconds))
        seconds[left] = _seconds([cells[number] for number in left], layout)
    return seconds


def from_wall_clock(wall: Floats, zone: str, series: NDArray[np.int64]) -> Floats:
    """Wall-clock seconds in a zone as Unix seconds, and NaN for times that its clocks skipped.

    When clocks go back an hour happens twice. Within each series, the order of the rows tells the two apart.
    """
    moments = pd.to_datetime(np.round(wall * 1000), unit="ms")
    one, other = (
        unix_seconds(moments.tz_localize(zone, ambiguous=np.full(len(wall), summer), nonexistent="NaT"))
        for summer in (True, False)
    )
    first, second = np.minimum(one, other), np.maximum(one, other)
    twice = np.flatnonzero(first < second)
    if not len(twice):
        return first
    once = first == second
    moves = pd.Series(wall[once]).groupby(series[once]).diff()
    forward, backward = (moves > 0).sum(), (moves < 0).sum()
    if min(forward, backward) > 0.1 * (forward + backward):
        cause = (
            f"this time happens twice in {zone}, and the rows are not in an order that tells which is meant"
        )
        raise CellError(
            f"{cause}: sort them as they were recorded, or write offsets such as +01:00", twice[0]
        )
    twice = twice[::-1] if backward > forward else twice
    passes = [series[twice], (wall[twice] + DAY / 2) // DAY]
    latest = pd.Series(wall[twice]).groupby(passes).cummax().groupby(passes).shift()
    again = twice[wall[twice] <= latest.to_numpy()]
    first[again] = second[again]
    return first
