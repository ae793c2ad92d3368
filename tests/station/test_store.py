import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh.errors import InputError
from spotmesh.records import Step
from spotmesh.store import Archive, Store, schema
from spotmesh.store.rows import ROW, pack, unpack
from spotmesh.store.steps import pack_step, unpack_step

whole = st.integers(-(2**61), 2**61)
real = st.floats() | st.integers(-(10**6), 10**6).map(lambda number: number / 100)


@given(
    st.lists(
        st.tuples(st.integers(0, 2**31 - 1), whole, whole, st.integers(0, 255), real, real, real), min_size=1
    )
)
def test_packing_loses_nothing(listed):
    rows = np.array(listed, ROW)
    back = unpack(pack(rows))
    for name in ROW.names:
        np.testing.assert_array_equal(back[name], rows[name])


def test_a_sensors_readings_pack_into_under_two_bytes():
    rows = np.zeros(1000, ROW)
    rows["time"] = rows["received"] = 1_800_000_000_000 + 60_000 * np.arange(1000)
    rows["value"], rows["x"], rows["y"] = (
        np.random.default_rng(0).normal(20, 2, 1000).round(1),
        10.1234,
        50.1234,
    )
    assert len(pack(rows)) < 2000


triples = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 9), st.integers(0, 1)), min_size=1, max_size=12
)


@given(
    st.lists(st.tuples(triples, st.sampled_from(["hold", "commit", "seal", "reopen", "import"])), max_size=8)
)
def test_each_reading_is_stored_once_wherever_its_twin_lies(tmp_path_factory, batches):
    path = tmp_path_factory.mktemp("store") / "db"
    store, archive, expected = Store(path, durable=False), Archive(path), set()
    for arrival, (batch, then) in enumerate(batches, 1):
        listed = [
            (store.series_number(f"s{site}", "c"), time, arrival, 0, value, 0, 0)
            for site, time, value in batch
        ]
        rows = np.array(listed, ROW)
        rows = rows[~store.repeated(rows)]
        expected |= {(f"s{site}", time / 1000, value) for site, time, value in batch}
        store.add_history(rows) if then == "import" and len(rows) else store.add(rows)
        if then != "hold":
            assert store.commit()
            archive.span()
        if then == "seal":
            list(store.seal())
        if then == "reopen":
            store.close()
            store = Store(path, durable=False)
    store.commit()
    store.close()
    pieces = list(archive.readings())
    found = [(p.sites[s], t, v) for p in pieces for s, t, v in zip(p.site, p.time, p.value, strict=True)]
    arrivals = [time for piece in pieces for time in piece.received]
    assert sorted(found) == sorted(expected)
    assert arrivals == sorted(arrivals)
    assert archive.count() == store.count == len(expected)
    history = archive.history("s1", "c", 0.002, 0.007)
    assert history.time.tolist() == sorted(
        time for site, time, _ in expected if site == "s1" and 0.002 <= time <= 0.007
    )


def test_readings_that_arrive_during_a_seal_stay(tmp_path):
    with closing(Store(tmp_path / "db", durable=False)) as store:
        series = store.series_number("a", "c")
        store.add(np.array([(series, 1, 1, 0, 1, 0, 0)], ROW))
        sealing = store.seal()
        next(sealing)
        store.add(np.array([(series, 2, 2, 0, 2, 0, 0)], ROW))
        list(sealing)
    assert Archive(tmp_path / "db").history("a", "c").value.tolist() == [1, 2]


def test_steps_keep_four_digits_and_gaps():
    columns = np.array([[1013.25, np.nan], [1009.5, 0.001], [1015.75, np.inf], [-2.5, np.nan]], np.float32)
    back = unpack_step(
        "c", 60, ("b", "new", "a", "newer"), pack_step(Step("c", 60, ("a", "b"), *columns), np.array([2, 0]))
    )
    np.testing.assert_allclose(
        np.array([back.value, back.low, back.high, back.score])[:, [2, 0]], columns, rtol=2e-5
    )
    assert np.isnan(back.value[[1, 3]]).all()


@pytest.mark.parametrize("had", range(1, len(schema.MIGRATIONS)))
def test_an_older_database_is_brought_up_to_date_with_its_readings(tmp_path, had):
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as old:
        schema.migrate(old, schema.MIGRATIONS[:had])
        old.executescript(
            "INSERT INTO sites (id, name) VALUES (0, 'a'); INSERT INTO series VALUES (0, 0, 'c');"
        )
        old.execute(
            "INSERT INTO journal VALUES (1, 1, ?)", [pack(np.array([(0, 5000, 5000, 0, 7.5, 0, 0)], ROW))]
        )
    with closing(Store(tmp_path / "db")) as store:
        assert schema.version(store.database) == len(schema.MIGRATIONS)
    assert Archive(tmp_path / "db").history("a", "c").value.tolist() == [7.5]


def test_packed_readings_of_the_first_release_still_read():
    rows = unpack(
        bytes.fromhex(
            "785e6362606060faff9fe1c08186030c0ccc401e08bc8032eeb04205a0d43414ae8a03"
            "84ebe97081fd023bc75b2600cf530aba"
        )
    )
    assert rows.tolist() == [(3, 1000, 1500, 0, 1.5, 10.0, 50.0), (3, 2000, 2500, 4, -2.25, 10.0, 50.0)]


def test_a_failed_migration_changes_nothing(tmp_path):
    with closing(schema.connect(tmp_path / "db")) as database:
        with pytest.raises(sqlite3.OperationalError):
            schema.migrate(database, [*schema.MIGRATIONS, "DROP TABLE journal; no such statement;"])
        assert schema.version(database) == len(schema.MIGRATIONS)
        assert database.execute("SELECT count(*) FROM journal").fetchone() == (0,)


def test_a_newer_database_is_refused(tmp_path):
    with closing(schema.connect(tmp_path / "db")) as database:
        database.execute("PRAGMA user_version = 999")
    for opening in (lambda: Store(tmp_path / "db"), Archive(tmp_path / "db").count):
        with pytest.raises(InputError, match="newer spotmesh"):
            opening()


def test_commits_are_synced_by_default(tmp_path):
    with closing(Store(tmp_path / "db")) as store:
        assert store.read("PRAGMA synchronous") + store.read("PRAGMA journal_mode") == [(2,), ("wal",)]
