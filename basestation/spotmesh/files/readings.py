"""Recordings: one or more tables of readings, long or wide, as `Readings` in order of arrival."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.errors import InputError, suggestion
from spotmesh.files.formats import SUFFIXES
from spotmesh.files.hints import NO_HINTS, Hints
from spotmesh.files.layouts import Values, value_columns
from spotmesh.files.numbers import SENTINELS
from spotmesh.files.roles import simplified
from spotmesh.files.sites import positions
from spotmesh.files.table import Source, Table, read_table
from spotmesh.files.writing import from_cell
from spotmesh.network import Network
from spotmesh.records import Readings
from spotmesh.units import count_of

DAMAGE_ALLOWED = 0.001
"""Power cuts leave a few broken lines in any long log. More than this share means that it is misread."""
NO_FIX_DEGREES = 0.01


@dataclass(frozen=True, eq=False)
class Recording:
    readings: Readings
    network: Network
    """Its sites, each at the first position that its rows give."""
    rejected: Counter[str] = field(default_factory=Counter)
    """Rows that gave no reading, by cause."""
    notes: list[str] = field(default_factory=list)
    """What the user should be told about how it was read."""


def read_readings(
    sources: Source | Iterable[Source],
    hints: Hints = NO_HINTS,
    channel: str | None = None,
    sites: Collection[str] = (),
) -> Recording:
    """Read files, folders of them, or data frames.

    `channel` picks one, or names the values of a table that has none. The known `sites` help to tell whether
    the columns of a wide table are sites or channels.
    """
    listed = [sources] if isinstance(sources, str | PathLike | pd.DataFrame) else list(sources)
    gathered = _Gathered(channel)
    for source in _expanded(listed):
        gathered.add(read_table(source, hints), frozenset(sites))
    return gathered.recording(None if len(listed) != 1 or isinstance(listed[0], pd.DataFrame) else listed[0])


def _expanded(sources: list[Source]) -> Iterator[Source]:
    for source in sources:
        if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
            yield source
            continue
        files = sorted(path for path in Path(source).rglob("[!.~]*") if path.suffix.lower() in SUFFIXES)
        if not files:
            raise InputError("this folder holds no tables", source)
        yield from files


class _Gathered:
    """The readings of several tables, under one numbering of sites and channels."""

    def __init__(self, channel: str | None) -> None:
        self.wanted = channel
        self.sites: dict[str, int] = {}
        self.channels: dict[str, int] = {}
        self.parts: list[dict[str, NDArray[Any]]] = []
        self.rejected: Counter[str] = Counter()
        self.notes: list[str] = []
        self.geographic: bool | None = None
        self.in_arrival_order = False

    def add(self, table: Table, sites: Collection[str]) -> None:
        table["time"]  # refuses a table without one
        if not len(table):
            return
        columns = value_columns(table, self.wanted, sites)
        shared = self._row_facts(table)
        for values in columns:
            self._add_values(table, values, shared, wide=len(columns) > 1)
        self.notes += table.notes

    def _row_facts(self, table: Table) -> dict[str, NDArray[Any]]:
        time = table.times_or_nan("time")
        self._set_aside(table, "time", np.isnan(time), table.time_wanted)
        facts: dict[str, NDArray[Any]] = {
            "time": time,
            "received": time,
            "flags": np.zeros(len(table), np.uint8),
        }
        if table.has("received"):
            self.in_arrival_order = True
            received = table.times("received", missing=True)
            facts["received"] = np.where(np.isnan(received), time, received)
            if table.has("flags"):
                facts["flags"] = np.nan_to_num(table.numbers("flags", missing=True)).astype(np.uint8)
        position, geographic = positions(table)
        if position is not None and np.isfinite(position).any():
            if self.geographic not in (None, geographic):
                raise table.error("some files give lat,lon and others x,y")
            if geographic:
                position[(np.abs(position) < NO_FIX_DEGREES).all(axis=1)] = np.nan
            self.geographic, facts["position"] = geographic, position
        return facts

    def _add_values(self, table: Table, values: Values, shared: dict[str, NDArray[Any]], wide: bool) -> None:
        channel = _numbered(table, "channel", values.channel, self.channels)
        picked = np.isin(channel, self._picked()) | (channel < 0)
        if not picked.any():
            return
        site = _numbered(table, "site", values.site, self.sites)
        value = table.numbers_or_nan(values.column)
        absent = np.isin(value, SENTINELS)
        if np.isnan(value).any():
            column = table[values.column]
            infinite = np.array([cell.lower().lstrip("+-") in ("inf", "infinity") for cell in column.cells])
            absent |= column.blank() | infinite[column.codes]
            picked &= ~(wide & (column.cells == "")[column.codes])  # a wide table has a cell for every pair
        timed = np.isfinite(shared["time"])
        if missing := int((picked & absent & timed).sum()):
            self.rejected["no value"] += missing
        picked &= ~absent & timed
        for name, wrong, expected in (
            (values.column, np.isnan(value), "a number"),
            ("site", site < 0, "a site"),
            ("channel", channel < 0, "a channel"),
        ):
            self._set_aside(table, name, picked & wrong, expected)
            picked &= ~wrong
        part: dict[str, NDArray[Any]] = shared | {"site": site, "channel": channel, "value": value}
        self.parts.append(part if picked.all() else {name: column[picked] for name, column in part.items()})

    def _picked(self) -> list[int]:
        if self.wanted is None:
            return list(self.channels.values())
        if self.wanted in self.channels:
            return [self.channels[self.wanted]]
        return [
            number for name, number in self.channels.items() if simplified(name) == simplified(self.wanted)
        ]

    def _set_aside(self, table: Table, column: str, wrong: NDArray[np.bool_], expected: str) -> None:
        if count := int(wrong.sum()):
            error = table.cell_error(column, int(wrong.argmax()), expected)
            if count > DAMAGE_ALLOWED * len(table):
                raise error
            self.rejected["unreadable"] += count
            self.notes.append(f"{error} ({count_of(count, 'such row')} left out)")

    def recording(self, file: str | PathLike[str] | None) -> Recording:
        if self.wanted and self.channels and not self._picked():
            raise InputError(
                f"there is no channel {self.wanted!r}: {suggestion(self.wanted, self.channels)}", file
            )
        if not sum(len(part["value"]) for part in self.parts):
            raise InputError("there are no readings", file)
        readings = self._joined()
        # Where arrival times tie, an export's own order is the one that the station saw.
        series = readings.site.astype(np.int64) * len(readings.channels) + readings.channel
        readings = readings[
            np.lexsort((readings.received,) if self.in_arrival_order else (series, readings.time))
        ]
        if missing := self.rejected["no value"]:
            self.notes.append(f"{count_of(missing, 'row')} had no value, or a mark for a missing one")
        return Recording(readings, self._network(readings), self.rejected, list(dict.fromkeys(self.notes)))

    def _joined(self) -> Readings:
        for part in self.parts if self.geographic is not None else ():
            part.setdefault("position", np.full((len(part["value"]), 2), np.nan))
        columns = {
            name: np.concatenate([part.pop(name) for part in self.parts]) for name in list(self.parts[0])
        }
        sites, columns["site"] = _by_name(self.sites, columns["site"])
        channels, columns["channel"] = _by_name(self.channels, columns["channel"])
        readings = Readings(sites, channels, **columns)
        return replace(readings, channels=(self.wanted,)) if self.wanted and len(channels) == 1 else readings

    def _network(self, readings: Readings) -> Network:
        coordinates = np.full((len(readings.sites), 2), np.nan)
        if readings.position is not None:
            placed = np.flatnonzero(np.isfinite(readings.position[:, 0]))
            sites, first = np.unique(readings.site[placed], return_index=True)
            coordinates[sites] = readings.position[placed[first]]
        return Network(tuple(readings.sites), coordinates, self.geographic is not False)


def _numbered(table: Table, role: str, name: str | None, numbers: dict[str, int]) -> NDArray[np.int32]:
    """Each row's number for the one name, or else for the name in its own cell. An empty cell gives -1."""
    if name is not None:
        return np.full(len(table), numbers.setdefault(name, len(numbers)), np.int32)
    known = [numbers.setdefault(from_cell(cell), len(numbers)) if cell else -1 for cell in table[role].cells]
    return np.array(known, np.int32)[table[role].codes]


def _by_name(numbers: dict[str, int], used: NDArray[np.int32]) -> tuple[tuple[str, ...], NDArray[np.int32]]:
    """Renumber in order of name, so that the order of the rows leaves no trace."""
    counts = np.bincount(used, minlength=len(numbers))
    names = tuple(sorted(name for name, number in numbers.items() if counts[number]))
    renumbered = np.zeros(len(numbers), np.int32)
    renumbered[[numbers[name] for name in names]] = np.arange(len(names))
    return names, renumbered[used]
