"""Sealed readings: a block for each series in each seal, so that one site's history is a short read."""

import sqlite3
from collections.abc import Iterator

import numpy as np

from spotmesh.store.rows import Rows, join, pack, unpack

Block = tuple[int, int, int, bytes]
"""Series, first time, last time, packed rows."""

FOREVER = 2**62


def cut_blocks(rows: Rows) -> Iterator[Block]:
    order = np.argsort(rows["series"], kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(rows["series"][order])) + 1):
        part = rows.take(own)
        yield int(part["series"][0]), int(part["time"].min()), int(part["time"].max()), pack(part)


def write_seal(database: sqlite3.Connection, rows: Rows, blocks: list[Block]) -> None:
    (first,) = database.execute("SELECT coalesce(max(id), 0) + 1 FROM blocks").fetchone()
    numbered = ((number, *block) for number, block in enumerate(blocks, first))
    database.executemany("INSERT INTO blocks VALUES (?, ?, ?, ?, ?)", numbered)
    spans = [int(end) for name in ("time", "received") for end in (rows[name].min(), rows[name].max())]
    seal = (first, first + len(blocks) - 1, len(rows), *spans)
    database.execute("INSERT INTO seals VALUES (?, ?, ?, ?, ?, ?, ?)", seal)


def read_series(database: sqlite3.Connection, series: int, start: int, end: int) -> Rows:
    """A series' sealed rows in the blocks that touch a span of time, with whatever else those blocks hold."""
    found = database.execute(
        "SELECT data FROM blocks WHERE series = ? AND last >= ? AND first <= ? ORDER BY last",
        (series, start, end),
    )
    return join([unpack(data) for (data,) in found])


def read_newest(database: sqlite3.Connection, series: int) -> Rows:
    found = database.execute("SELECT data FROM blocks WHERE series = ? ORDER BY last DESC LIMIT 1", [series])
    return join([unpack(data) for (data,) in found])


def read_seal(
    database: sqlite3.Connection, first_block: int, last_block: int, chosen: list[int] | None, after: int
) -> Rows:
    """The rows of the chosen series, or of all, that arrived after a time."""
    found = database.execute(
        "SELECT series, data FROM blocks WHERE id BETWEEN ? AND ?", (first_block, last_block)
    )
    wanted = set(chosen or ())
    blocks = (unpack(data) for series, data in found if chosen is None or series in wanted)
    return join(
        [rows if rows["received"].min() > after else rows[rows["received"] > after] for rows in blocks]
    )
