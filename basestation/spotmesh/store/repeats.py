"""Find readings that have been stored before, so that a retry or a second import adds nothing."""

import sqlite3

import numpy as np
from numpy.typing import NDArray

from spotmesh.store.blocks import read_series
from spotmesh.store.rows import Rows, join


def repeated(
    rows: Rows, newest: NDArray[np.int64], tail: Rows, database: sqlite3.Connection
) -> NDArray[np.bool_]:
    """Which rows have the series, time and value of a known or an earlier one. `newest` is by series."""
    suspects = rows[rows["time"] <= newest[rows["series"]]]
    both = join([*_known_near(suspects, len(newest), tail, database), np.ascontiguousarray(rows)])
    # The sort is stable, so of equal readings the known one, or else the first, leads.
    order = np.lexsort((both["value"], both["time"], both["series"]))
    same = np.ones(max(len(both) - 1, 0), bool)
    for name in ("series", "time", "value"):
        column = both[name][order]
        same &= column[1:] == column[:-1]
    repeats = np.zeros(len(both), bool)
    repeats[order[1:]] = same
    return repeats[len(both) - len(rows) :]


def _known_near(suspects: Rows, series_count: int, tail: Rows, database: sqlite3.Connection) -> list[Rows]:
    if not len(suspects):
        return []
    first, last = np.full(series_count, 2**62), np.full(series_count, -(2**62))
    np.minimum.at(first, suspects["series"], suspects["time"])
    np.maximum.at(last, suspects["series"], suspects["time"])
    recent = tail.take(np.flatnonzero(tail["time"] >= first.min()))
    near = (first[recent["series"]] <= recent["time"]) & (recent["time"] <= last[recent["series"]])
    involved = np.flatnonzero(first <= last).tolist()
    return [recent[near], *(read_series(database, one, int(first[one]), int(last[one])) for one in involved)]
