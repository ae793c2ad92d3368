"""The one writer. Changes wait in memory until a commit takes them all. A failed one keeps them."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spotmesh.records import Flag
from spotmesh.store import blocks
from spotmesh.store.catalogue import Catalogue
from spotmesh.store.repeats import repeated
from spotmesh.store.rows import ROW, Rows, Tail, join, pack, unpack
from spotmesh.store.schema import FIND_RECORDS, connect

UNREADABLE = (sqlite3.Error, zlib.error)
MOST_HELD = 500_000
"""Readings that wait in memory for a disk that refuses them."""
MOST_STATEMENTS = 100_000
MOST_JOURNAL_ROWS = 20_000
BLOCK_READINGS = 120
BLOCKS_A_TURN = 100


class Store:
    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self.failure: str | None = None
        """Why the last commit failed."""
        self.damaged = False
        """Once set, nothing more is written."""
        self._statements: list[tuple[str, Sequence[Any]]] = []
        self._records: dict[tuple[str, str], Any] = {}
        self._replaced: dict[tuple[str, Any], Sequence[Any]] = {}
        self._held: list[Rows] = []
        self.held = 0
        """How many readings wait for a commit."""
        try:
            self._open(connect(path, durable=durable))
            self._file = path, path.stat().st_ino
        except UNREADABLE as error:
            self._open(connect(None))
            self.failure, self.damaged = str(error), True

    def _open(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.names = Catalogue()
        self.names.catch_up(database)
        self.latest: Rows = np.empty(0, ROW)
        """Each series' newest reading that is not a cached one, by series number."""
        self._newest = np.empty(0, np.int64)
        self._tail = Tail()
        self._journal_rows = 0
        for (data,) in database.execute("SELECT data FROM journal ORDER BY id"):
            self._tail.append(unpack(data))
            self._journal_rows += 1
        self.count: int = len(self._tail) + int(
            database.execute("SELECT total(count) FROM seals").fetchone()[0]
        )
        newest = [
            blocks.read_newest(database, series)[-1000:].copy() for series in range(len(self.names.parts))
        ]
        self._note_latest(join([*newest, self._tail.rows]))

    def close(self) -> None:
        self.database.close()

    def site_number(self, site: str) -> int:
        if site not in self.names.site_number:
            self._statements.append(
                ("INSERT INTO sites (id, name) VALUES (?, ?)", (self.names.add_site(site), site))
            )
        return self.names.site_number[site]

    def series_number(self, site: str, channel: str) -> int:
        if (site, channel) not in self.names.series_number:
            number = self.site_number(site)
            row = (self.names.add_series(site, channel), number, channel)
            self._statements.append(("INSERT INTO series VALUES (?, ?, ?)", row))
        return self.names.series_number[site, channel]

    def write(self, statement: str, *values: Any) -> None:
        if len(self._statements) < MOST_STATEMENTS or self.failure is None:
            self._statements.append((statement, values))

    def replace(self, statement: str, *values: Any) -> None:
        """Write a row whose first value is its key. Only the last of each key waits for the commit."""
        self._replaced[statement, values[0]] = values

    def keep(self, kind: str, key: str, value: Any) -> None:
        """Set a small JSON record, or with None remove it."""
        self._records[kind, key] = value

    def kept(self, kind: str) -> dict[str, Any]:
        return dict(self.read(FIND_RECORDS, kind, parse=lambda row: (row[0], json.loads(row[1]))))

    def read(self, query: str, *values: Any, parse: Callable[[Any], Any] = tuple) -> list[Any]:
        """Committed rows, or none from a database that turns out to be damaged."""
        try:
            return list(map(parse, self.database.execute(query, values).fetchall()))
        except (sqlite3.Error, json.JSONDecodeError) as error:
            self.fail(error)
            return []

    def repeated(self, rows: Rows) -> NDArray[np.bool_]:
        """Which rows have the series, time and value of one that is stored, held, or earlier among them."""
        self._note_latest(rows[:0])
        try:
            return repeated(rows, self._newest, self._tail.rows, self.database)
        except UNREADABLE as error:
            self.fail(error)
            return np.zeros(len(rows), bool)

    def is_newest(self, rows: Rows) -> NDArray[np.bool_]:
        """Which rows are no older than all that their series has."""
        self._note_latest(rows[:0])
        return np.asarray(rows["time"] >= self._newest[rows["series"]])

    @property
    def full(self) -> bool:
        """No more readings can wait in memory."""
        return self.failure is not None and self.held >= MOST_HELD

    def add(self, rows: Rows) -> None:
        if len(rows):
            self._note_latest(rows)
            self._held.append(rows)
            self.held += len(rows)
            self.count += len(rows)
            self._tail.append(rows)

    def add_history(self, rows: Rows) -> bool:
        """Seal old readings at once. Whether they are on disk."""
        cut = list(blocks.cut_blocks(rows))
        if stored := self.commit(lambda: blocks.write_seal(self.database, rows, cut)):
            self._note_latest(rows)
            self.count += len(rows)
        return stored

    @property
    def unwritten(self) -> int:
        return len(self._statements)

    @property
    def dirty(self) -> bool:
        return bool(self._held or self._statements or self._replaced or self._records)

    def commit(self, more: Callable[[], object] | None = None) -> bool:
        """Write all that waits, and `more`, in one transaction. Whether it is on disk."""
        if not self.damaged and not self._in_place():
            self.fail(sqlite3.DatabaseError("the database's file has been removed or replaced"))
        if self.damaged:
            return False
        try:
            self.database.execute("BEGIN IMMEDIATE")
            with self.database:
                self._write_waiting()
                if more:
                    more()
        except sqlite3.Error as error:
            self.fail(error)
            return False
        self._journal_rows += bool(self._held)
        self._statements, self._replaced, self._records = [], {}, {}
        self._held, self.held, self.failure = [], 0, None
        return True

    def _in_place(self) -> bool:
        """SQLite would go on writing to a file that no longer has a name."""
        path, inode = self._file
        try:
            return path.stat().st_ino == inode
        except OSError:
            return False

    def fail(self, error: Exception) -> None:
        self.failure = str(error)
        # A full or busy disk is an OperationalError, and may pass. Damage does not.
        self.damaged |= not isinstance(error, sqlite3.OperationalError)

    def _write_waiting(self) -> None:
        for statement, values in self._statements:
            self.database.execute(statement, values)
        for (statement, _), values in self._replaced.items():
            self.database.execute(statement, values)
        records = self._records.items()
        changed = ((*key, json.dumps(value)) for key, value in records if value is not None)
        self.database.executemany("REPLACE INTO records VALUES (?, ?, ?)", changed)
        removed = (key for key, value in records if value is None)
        self.database.executemany("DELETE FROM records WHERE kind = ? AND key = ?", removed)
        if self._held:
            self.database.execute(
                "INSERT INTO journal (count, data) VALUES (?, ?)", (self.held, pack(join(self._held)))
            )

    def _note_latest(self, rows: Rows) -> None:
        if missing := len(self.names.parts) - len(self.latest):
            blank = np.zeros(missing, ROW)
            blank["time"] = -blocks.FOREVER
            self.latest = join([self.latest, blank])
            self._newest = np.concatenate([self._newest, blank["time"]])
        np.maximum.at(self._newest, rows["series"], rows["time"])
        newest = rows[
            (rows["time"] == self._newest[rows["series"]]) & (rows["flags"] & Flag.CACHED.value == 0)
        ]
        self.latest[newest["series"]] = newest

    @property
    def journal_start(self) -> float | None:
        """When the oldest unsealed reading arrived."""
        return float(self._tail.rows["received"][0] / 1000) if len(self._tail) else None

    @property
    def ripe(self) -> bool:
        """The journal would make blocks of a good size, or has grown slow to read."""
        enough = min(max(BLOCK_READINGS * len(self.latest), 200_000), 1_000_000)
        return len(self._tail) >= enough or self._journal_rows >= MOST_JOURNAL_ROWS

    def seal(self) -> Iterator[None]:
        """Turn the journal into blocks, yielding often so that alarms do not wait for it."""
        if not (len(self._tail) and self.commit()):
            return
        rows, journal_rows, cut = self._tail.rows, self._journal_rows, []
        last = self.read("SELECT max(id) FROM journal")
        for block in blocks.cut_blocks(rows):
            cut.append(block)
            if len(cut) % BLOCKS_A_TURN == 1:
                yield

        def swap() -> None:
            self.database.execute("DELETE FROM journal WHERE id <= ?", last[0])
            blocks.write_seal(self.database, rows, cut)

        if self.commit(swap):
            self._tail.drop_first(len(rows))
            self._journal_rows -= journal_rows
