"""Looking after the database: checking it, and forgetting what is past the retention period."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from spotmesh.store.schema import connect_reader
from spotmesh.store.writer import Store

STEPS_A_TURN = 500


def check_database(path: Path, *, readings: bool = False) -> None:
    """Read every page, and with `readings` their checksums too. Raises one of `UNREADABLE`."""
    with closing(connect_reader(path)) as database:
        (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
        for (data,) in (
            database.execute("SELECT data FROM blocks UNION ALL SELECT data FROM journal") if readings else ()
        ):
            zlib.decompress(data)


def forget_before(store: Store, time: float) -> Iterator[None]:
    """Delete what is wholly older than a time, a little in each turn."""
    old_seals = "SELECT first_block, last_block, count FROM seals WHERE max(last, last_received) < ?"
    for first, last, count in store.read(old_seals, time * 1000):
        store.write("DELETE FROM blocks WHERE id BETWEEN ? AND ?", first, last)
        store.write("DELETE FROM seals WHERE first_block = ?", first)
        store.count -= count
        store.commit()
        yield
    old_steps = "SELECT id FROM steps WHERE channel = ? AND end < ? LIMIT ?"
    for channel in list(store.names.channels):
        while store.commit() and (found := store.read(old_steps, channel, time, STEPS_A_TURN)):
            for (step,) in found:
                store.write("DELETE FROM step_sites WHERE step = ?", step)
                store.write("DELETE FROM steps WHERE id = ?", step)
            yield
    old_alarms = "SELECT id FROM alarms WHERE cleared < ?1"
    store.write(f"DELETE FROM revisions WHERE id IN ({old_alarms})", time)
    store.write(f"DELETE FROM audit WHERE alarm IN ({old_alarms}) OR (alarm IS NULL AND time < ?1)", time)
    store.write("DELETE FROM alarms WHERE cleared < ?", time)
    store.commit()
