"""Durations, distances, rates and times as people write them. Inside, all are seconds and metres."""

import re
from datetime import UTC, datetime

from spotmesh.errors import InputError

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
YEAR = 365.25 * DAY

_SECONDS = {
    name: size
    for size, names in (
        (0.001, "ms"),
        (1.0, "s sec secs second seconds"),
        (MINUTE, "m min mins minute minutes"),
        (HOUR, "h hr hrs hour hours"),
        (DAY, "d day days"),
        (7 * DAY, "w wk week weeks"),
        (YEAR / 12, "mo month months"),
        (YEAR, "y yr year years"),
    )
    for name in names.split()
}
_METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
_QUANTITY = re.compile(r"\s*(\d+(?:\.\d*)?(?:e[-+]?\d+)?|\.\d+)?\s*([a-z]+)\s*")


def _quantity(text: str, sizes: dict[str, float], kind: str, examples: str) -> float:
    match = _QUANTITY.fullmatch(text.lower())
    if not match or match[2] not in sizes or not 0 < float(match[1] or 1) < float("inf"):
        raise InputError(f"{text!r} is not a {kind} above zero, such as {examples}")
    return float(match[1] or 1) * sizes[match[2]]


def parse_duration(text: str) -> float:
    """Seconds in `30s`, `10min`, `1h`, `7d` or `month`."""
    return _quantity(text, _SECONDS, "duration", "30s, 10min, 1h or 7d")


def parse_distance(text: str) -> float:
    """Metres in `500m` or `2km`."""
    return _quantity(text, _METRES, "distance", "500m or 2km")


def parse_budget(text: str) -> float:
    """Mean seconds between false alarms in `1/7d` or `2/month`."""
    count, _, period = text.partition("/")
    try:
        interval = parse_duration(period) / float(count)
    except (ValueError, ZeroDivisionError):
        interval = 0.0
    if not 0 < interval < float("inf"):
        raise InputError(f"{text!r} is not a count per duration, such as 1/7d or 2/month")
    return interval


def describe_duration(seconds: float) -> str:
    """A rounded duration in words: `3 hours`."""
    for size, unit in ((YEAR, "year"), (DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if seconds / size in (1.5, 2.5):
            return f"{seconds / size} {unit}s"
        if seconds >= 1.5 * size or seconds == size:
            return count_of(round(seconds / size), unit)
    return count_of(round(seconds), "second")


def count_of(number: int, noun: str) -> str:
    """`1 site` or `1,200 sites`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def iso(time: float) -> str:
    """Unix seconds as ISO 8601 in UTC, with milliseconds only where there are any."""
    moment = datetime.fromtimestamp(round(time, 3), UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds") + "Z"
