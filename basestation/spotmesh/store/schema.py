"""The tables, the migrations that make them, and how a connection is opened."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from spotmesh.errors import InputError

# A database's user_version counts the scripts that it has had. Never edit a released one: add another.
MIGRATIONS = (
    """
    -- x and y are the last position that a reading or the operator gave.
    CREATE TABLE sites (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, x REAL, y REAL);
    CREATE TABLE series (id INTEGER PRIMARY KEY, site INTEGER NOT NULL, channel TEXT NOT NULL);

    -- A commit appends one journal row, however many sites it holds: a page or two for the card to write.
    -- A full journal is sealed into a block per series. Times in these three tables are milliseconds.
    CREATE TABLE journal (id INTEGER PRIMARY KEY AUTOINCREMENT, count INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE TABLE blocks (
        id INTEGER PRIMARY KEY, series INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        data BLOB NOT NULL
    );
    CREATE INDEX blocks_by_series ON blocks (series, last, first);
    CREATE TABLE seals (
        first_block INTEGER PRIMARY KEY, last_block INTEGER NOT NULL, count INTEGER NOT NULL,
        first INTEGER NOT NULL, last INTEGER NOT NULL,
        first_received INTEGER NOT NULL, last_received INTEGER NOT NULL
    );
    """,
    """
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY, channel TEXT NOT NULL, end REAL NOT NULL,
        median REAL, lowest REAL, highest REAL, top_score REAL, reporting INTEGER NOT NULL,
        UNIQUE (channel, end)
    );
    -- Apart from `steps`, so that a year's timeline reads no blobs.
    CREATE TABLE step_sites (step INTEGER PRIMARY KEY, data BLOB NOT NULL);

    CREATE TABLE alarms (
        id TEXT PRIMARY KEY, opened REAL NOT NULL, cleared REAL, alarm TEXT NOT NULL, first REAL NOT NULL,
        acknowledged REAL, acknowledged_by TEXT, verdict TEXT, told TEXT NOT NULL
    );
    CREATE INDEX alarms_by_opened ON alarms (opened);
    CREATE INDEX alarms_by_cleared ON alarms (cleared);
    CREATE TABLE revisions (
        id TEXT NOT NULL, updated REAL NOT NULL, alarm BLOB NOT NULL, UNIQUE (id, updated)
    );
    CREATE TABLE audit (
        time REAL NOT NULL, alarm TEXT, who TEXT NOT NULL, action TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE INDEX audit_by_alarm ON audit (alarm);

    -- Small JSON records that the station holds in memory: silences, unsent notices, nodes, waiting sites.
    CREATE TABLE records (
        kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
    -- Which of each node's sequence numbers are stored.
    CREATE TABLE seen (node INTEGER PRIMARY KEY, seen BLOB NOT NULL);
    CREATE TABLE checkpoint (id INTEGER PRIMARY KEY CHECK (id = 1), fed REAL NOT NULL, state BLOB NOT NULL);
    """,
)
FIND_RECORDS = "SELECT key, value FROM records WHERE kind = ?"


def connect(path: Path | None, *, durable: bool = True) -> sqlite3.Connection:
    """The writer's connection, with the schema brought up to date. No path: an empty database in memory."""
    database = sqlite3.connect(path or ":memory:", isolation_level=None, check_same_thread=False, timeout=2)
    try:
        _refuse_newer(database, path)
        database.execute("PRAGMA journal_mode = WAL")
        # In WAL mode only FULL syncs at each commit, and a node forgets a reading once it is acknowledged.
        database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        database.execute("PRAGMA fullfsync = ON")
        database.execute("PRAGMA journal_size_limit = 16777216")
        migrate(database, MIGRATIONS)
    except BaseException:
        database.close()
        raise
    return database


def connect_reader(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True, isolation_level=None)
    _refuse_newer(database, path)
    return database


def migrate(database: sqlite3.Connection, scripts: Sequence[str]) -> None:
    """Run each script that the database has not had, whole or not at all."""
    for number in range(version(database), len(scripts)):
        try:
            database.executescript(f"BEGIN; {scripts[number]} PRAGMA user_version = {number + 1}; COMMIT;")
        finally:
            database.rollback()


def version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _refuse_newer(database: sqlite3.Connection, path: Path | None) -> None:
    if (found := version(database)) > len(MIGRATIONS):
        raise InputError(
            f"a newer spotmesh wrote this database (schema {found}; we read up to {len(MIGRATIONS)}): "
            "upgrade spotmesh, or restore a backup",
            path,
        )
