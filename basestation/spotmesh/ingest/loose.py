"""Readings that come one at a time as JSON values, gathered into columns."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import Any

import numpy as np

from spotmesh.ingest.rejects import Rejects
from spotmesh.records import Readings

Point = tuple[float, float]
NOWHERE: Point = (math.nan, math.nan)
_LEAST_MILLISECONDS = 1e11
"""As seconds this is the year 5138; as milliseconds, 1973. Microseconds and nanoseconds follow suit."""
_COMPACT = re.compile(r"(20\d{6})(\d{4}|\d{6})?")
"""202603011430. No epoch count of this century has 8, 12 or 14 digits and starts like that."""
# C's printf spells these in lower case, which is no JSON. The first branch steps over strings.
_C_NUMBERS = re.compile(r'("(?:[^"\\]|\\.)*+"?)|-?\b(?:nan|inf)\b')


def parse_json(payload: bytes) -> Any:
    """Raises ValueError. One field of `nan` does not lose the others."""
    text = payload.decode("utf-8-sig")
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            return json.loads(_C_NUMBERS.sub(lambda match: match[1] or "NaN", text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def as_number(value: object) -> float:
    """NaN where it is none."""
    try:
        return (
            float(value) if isinstance(value, int | float | str) and not isinstance(value, bool) else math.nan
        )
    except (ValueError, OverflowError):
        return math.nan


def parse_time(stamp: object, zone: tzinfo, now: float) -> tuple[float, bool]:
    """Unix seconds (NaN if unreadable) from ISO 8601 or an epoch count, and whether it lacked a zone."""
    text = stamp.strip() if isinstance(stamp, str) else ""
    if compact := _COMPACT.fullmatch(text):
        text = "T".join(filter(None, compact.groups()))
    elif math.isfinite(number := as_number(stamp)):
        thousands = sum(number > _LEAST_MILLISECONDS * 1000**power for power in range(3))
        return number / 1000**thousands, False
    try:
        moment = datetime.fromisoformat(text)
        if moment.tzinfo:
            return moment.timestamp(), False
        # When clocks go back an hour comes twice, and a live reading is of the nearer one.
        both = [moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)]
    except (ValueError, OverflowError):
        return math.nan, False
    return min(both, key=lambda time: abs(time - now)), True


def position_in(fields: dict[str, Any], *, geographic: bool) -> Point:
    x, y = ("lon", "lat") if geographic else ("x", "y")
    return (as_number(fields[x]), as_number(fields.get(y))) if x in fields else NOWHERE


class Gathered:
    def __init__(self) -> None:
        self._sites: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._rows: list[tuple[float, ...]] = []

    def add(
        self, site: str, channel: str, time: float, received: float, value: float, flags: int, at: Point
    ) -> None:
        numbers = (
            self._sites.setdefault(site, len(self._sites)),
            self._channels.setdefault(channel, len(self._channels)),
        )
        self._rows.append((*numbers, time, received, value, flags, *at))

    def readings(self) -> Readings:
        table = np.array(self._rows, np.float64).reshape(-1, 8)
        site, channel, time, received, value, flags = table[:, :6].T
        numbers = site.astype(np.int32), channel.astype(np.int32)
        names = list(self._sites), list(self._channels)
        return Readings(*names, *numbers, time, received, value, flags.astype(np.uint8), table[:, 6:])


def read_pushed(
    rows: Iterable[object], now: float, zone: tzinfo, rejects: Rejects, *, geographic: bool
) -> tuple[Readings, Counter[str]]:
    """The rows of a push as readings, and the causes of those that are none."""
    gathered, refused = Gathered(), Counter[str]()
    times: dict[object, float] = {None: now}
    for row in rows:
        cause = _fault_in(row)
        if isinstance(row, dict) and not cause:
            if (stamp := row.get("time")) not in times:
                times[stamp] = parse_time(stamp, zone, now)[0]
            if not math.isnan(time := times[stamp]):
                at = position_in(row, geographic=geographic)
                gathered.add(
                    str(row["site"]).strip(),
                    row["channel"].strip(),
                    time,
                    now,
                    as_number(row["value"]),
                    0,
                    at,
                )
                continue
        refused[cause or "unreadable time"] += 1
        rejects.add("push", cause or "unreadable time", row)
    return gathered.readings(), refused


def _fault_in(row: object) -> str | None:
    if not isinstance(row, dict):
        return "not an object"
    if type(row.get("site")) not in (str, int):
        return "no site"
    if not isinstance(row.get("channel"), str):
        return "no channel"
    if "value" not in row:
        return "no value"
    if "time" not in row and not row.keys().isdisjoint(("timestamp", "Time", "ts", "date", "datetime")):
        return "time under another name"
    return "unreadable time" if isinstance(row.get("time"), list | dict | bool) else None
