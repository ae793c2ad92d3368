"""Reading what is committed, from any thread or process, while the station goes on writing."""

import json
import math
import sqlite3
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.records import Alarm, Readings, Step
from spotmesh.store.blocks import FOREVER, read_seal, read_series
from spotmesh.store.cases import FIND_CASES, Case, Entry, load_alarm
from spotmesh.store.catalogue import Catalogue
from spotmesh.store.rows import Rows, Tail, in_arrival_order, join, unpack
from spotmesh.store.schema import FIND_RECORDS, connect, connect_reader
from spotmesh.store.steps import StepSummary, unpack_step

PIECE = 100_000


class History(NamedTuple):
    time: NDArray[np.float64]
    value: NDArray[np.float64]
    received: NDArray[np.float64]
    flags: NDArray[np.uint8]


class Archive:
    def __init__(self, path: Path | None) -> None:
        """With no path it is empty, which is what a station with an unreadable database shows."""
        self.path = path
        self._lock = threading.Lock()
        self._names = Catalogue()
        self._tail = Tail()
        self._journal: deque[tuple[int, int]] = deque()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        """A connection in a transaction, so that it sees one moment."""
        try:
            with closing(connect_reader(self.path) if self.path else connect(None)) as database:
                database.execute("BEGIN")
                yield database
        except (sqlite3.DatabaseError, zlib.error) as error:
            raise InputError(
                f"cannot read the database ({error}): run `spotmesh doctor`", self.path
            ) from error

    @contextmanager
    def _with_journal(self) -> Iterator[tuple[sqlite3.Connection, Rows]]:
        with self._connected() as database:
            # The transaction's moment is its first read. Under the lock, moments come in order.
            with self._lock:
                self._names.catch_up(database)
                tail = self._catch_up_journal(database)
            yield database, tail

    def _catch_up_journal(self, database: sqlite3.Connection) -> Rows:
        (oldest,) = database.execute("SELECT coalesce(min(id), ?) FROM journal", [FOREVER]).fetchone()
        sealed = 0
        while self._journal and self._journal[0][0] < oldest:
            sealed += self._journal.popleft()[1]
        self._tail.drop_first(sealed)
        known = self._journal[-1][0] if self._journal else 0
        for number, count, data in database.execute(
            "SELECT * FROM journal WHERE id > ? ORDER BY id", [known]
        ):
            self._tail.append(unpack(data))
            self._journal.append((number, count))
        return self._tail.rows

    def query(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._connected() as database:
            return database.execute(statement, values).fetchall()

    def series(self) -> list[tuple[str, str]]:
        return self.query("SELECT name, channel FROM series JOIN sites ON sites.id = site ORDER BY series.id")

    def records(self, kind: str) -> dict[str, Any]:
        return {key: json.loads(text) for key, text in self.query(FIND_RECORDS, [kind])}

    def count(self) -> int:
        return int(
            self.query("SELECT (SELECT total(count) FROM seals) + (SELECT total(count) FROM journal)")[0][0]
        )

    def span(self) -> tuple[float, float] | None:
        """The times of the first and last readings."""
        with self._with_journal() as (database, tail):
            ends = [
                end
                for end in database.execute("SELECT min(first), max(last) FROM seals").fetchone()
                if end is not None
            ]
        ends += [int(tail["time"].min()), int(tail["time"].max())] if len(tail) else []
        return (min(ends) / 1000, max(ends) / 1000) if ends else None

    def history(
        self, site: str, channel: str, start: float | None = None, end: float | None = None
    ) -> History:
        """One channel of one site, in order of time, both ends included."""
        first, last = _milliseconds(start, -FOREVER), _milliseconds(end, FOREVER)
        with self._with_journal() as (database, tail):
            series = self._names.series_number.get((site, channel), -1)
            rows = join([read_series(database, series, first, last), tail[tail["series"] == series]])
        inside = np.flatnonzero((first <= rows["time"]) & (rows["time"] <= last))
        order = inside[np.argsort(rows["time"][inside], kind="stable")]
        time, value, received, flags = (rows[name][order] for name in ("time", "value", "received", "flags"))
        return History(time / 1000, value, received / 1000, flags)

    def readings(
        self,
        since: float | None = None,
        within: tuple[float, float] = (-math.inf, math.inf),
        series: Callable[[str, str], bool] | None = None,
    ) -> Iterator[Readings]:
        """All that arrived after a time, in order of arrival and in pieces, each with its position.

        `series` picks by site and channel. `within` only spares seals whose times all lie outside it.
        """
        after = _milliseconds(since, -FOREVER)
        chosen = series and [number for number, names in enumerate(self.series()) if series(*names)]
        for rows in self._merged(after, within, chosen):
            for start in range(0, len(rows), PIECE):
                with self._lock:
                    readings = self._names.readings(rows[start : start + PIECE])
                yield readings

    def _merged(self, after: int, within: tuple[float, float], chosen: list[int] | None) -> Iterator[Rows]:
        """An import's seals may overlap others, so rows wait until no later seal can precede them."""
        with self._with_journal() as (database, tail):
            listed = (
                "SELECT first_received, first_block, last_block FROM seals "
                "WHERE last_received > ? AND last >= ? AND first <= ?"
            )
            seals = database.execute(listed, (after, within[0] * 1000, within[1] * 1000)).fetchall()
        tail = tail[tail["received"] > after]
        tail = tail if chosen is None else tail[np.isin(tail["series"], chosen)]
        seals = sorted([*seals, (int(tail["received"].min(initial=FOREVER)), -1, -1)])
        waiting = tail[:0]
        for (_, first, last), (following, _, _) in zip(seals, [*seals[1:], (FOREVER, 0, 0)], strict=True):
            # Seals never change, so each has its own short transaction, and a slow reader holds nothing up.
            with self._connected() as database:
                rows = in_arrival_order(
                    join([waiting, tail if first < 0 else read_seal(database, first, last, chosen, after)])
                )
            ready = np.searchsorted(rows["received"], following)
            yield rows[:ready]
            waiting = rows[ready:].copy()

    def step_at(self, channel: str, time: float | None = None) -> Step | None:
        """The last closed step that ends at or before a time."""
        found = "SELECT id, end FROM steps WHERE channel = ? AND end <= ? ORDER BY end DESC LIMIT 1"
        return next(
            iter(self._steps(channel, self.query(found, (channel, FOREVER if time is None else time)))), None
        )

    def steps(self, channel: str, start: float, end: float, most: int = 400) -> list[Step]:
        """Steps in a span, evenly thinned."""
        found = self.query(
            "SELECT id, max(end) FROM steps WHERE channel = ? AND end BETWEEN ? AND ? "
            "GROUP BY CAST((end - ?) / ? AS INTEGER) ORDER BY 2",
            (channel, start, end, start, _bucket(start, end, most)),
        )
        return self._steps(channel, found)

    def _steps(self, channel: str, found: list[tuple[int, float]]) -> list[Step]:
        with self._connected() as database:
            sites = tuple(name for (name,) in database.execute("SELECT name FROM sites ORDER BY id"))
            return [
                unpack_step(channel, end, sites, data)
                for number, end in found
                for (data,) in database.execute("SELECT data FROM step_sites WHERE step = ?", [number])
            ]

    def step_summary(self, channel: str, start: float, end: float, most: int = 2000) -> StepSummary:
        found = self.query(
            "SELECT max(end), avg(median), min(lowest), max(highest), max(top_score), avg(reporting) "
            "FROM steps WHERE channel = ? AND end BETWEEN ? AND ? "
            "GROUP BY CAST((end - ?) / ? AS INTEGER) ORDER BY 1",
            (channel, start, end, start, _bucket(start, end, most)),
        )
        return StepSummary(*np.array(found, np.float64).reshape(-1, 6).T)

    def cases(
        self, start: float | None = None, end: float | None = None, limit: int | None = None
    ) -> list[Case]:
        """Alarms that were open at some time in a span, newest first."""
        found = self.query(
            f"{FIND_CASES} WHERE (?1 IS NULL OR cleared IS NULL OR cleared >= ?1) "
            "AND (?2 IS NULL OR opened <= ?2) ORDER BY opened DESC, rowid DESC LIMIT ?3",
            (start, end, -1 if limit is None else limit),
        )
        return [Case.from_row(row) for row in found]

    def case(self, alarm_id: str) -> Case | None:
        return next(
            (Case.from_row(row) for row in self.query(f"{FIND_CASES} WHERE id = ?", [alarm_id])), None
        )

    def revisions(self, alarm_id: str) -> list[Alarm]:
        """An alarm as it stood at each change, oldest first."""
        found = self.query("SELECT alarm FROM revisions WHERE id = ? ORDER BY updated", [alarm_id])
        return [load_alarm(zlib.decompress(data)) for (data,) in found]

    def audit(self, alarm_id: str | None = None, limit: int = 200) -> list[Entry]:
        """The latest entries of the audit trail, oldest first."""
        chosen, values = ("", [limit]) if alarm_id is None else ("WHERE alarm = ?", [alarm_id, limit])
        found = self.query(f"SELECT * FROM audit {chosen} ORDER BY rowid DESC LIMIT ?", values)
        return [Entry(*row) for row in reversed(found)]


def _milliseconds(time: float | None, otherwise: int) -> int:
    return otherwise if time is None else round(min(max(time * 1000, -FOREVER), FOREVER))


def _bucket(start: float, end: float, most: int) -> float:
    """A width that cuts a span, with both its ends, into no more than so many."""
    return (end - start + 0.001) / most
