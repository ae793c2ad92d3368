from math import inf, nan
from types import SimpleNamespace

import numpy as np
import pytest

from spotmesh.records import Flag
from spotmesh_hil.parts import Sensor
from spotmesh_node.sampling import Instruments
from spotmesh_node.thresholds import ALARM, CALM, SUSPECT, Thresholds
from spotmesh_protocol import frames
from spotmesh_protocol.messages import Sampling

LETTERS = {CALM: ".", SUSPECT: "?", ALARM: "!"}
HERE = 57_140_000, -2_150_000


@pytest.mark.parametrize(
    ("levels", "confirm", "values", "expected"),
    [
        ((75, 60), 2, [74, 80, 74, 75, 90, 61, 60, 59, 70], ".?.?!!!.."),
        ((75, 60), 1, [80, 70, 50], "!!."),
        ((20, 25), 2, [30, 20, 10, 24, 26, 22], ".?!!.."),
        ((75, 60), 2, [80, None, 80, None, None, None, None, 70], "??!!!!.."),
    ],
)
def test_a_threshold_needs_confirming_and_lets_go_late(levels, confirm, values, expected):
    thresholds = Thresholds(Sampling(0, 1, 1, 0, confirm, [(0, *levels)]))
    assert "".join(LETTERS[thresholds.check([value])] for value in values) == expected


def test_a_failing_sensor_does_not_stop_the_others():
    sensors = [
        Sensor("a", lambda: 1 / 0),
        Sensor("bcde", lambda: [nan, inf, "7", 1]),
        Sensor("fg", lambda: [1.26, 1260]),
    ]
    instruments = Instruments(sensors, [*((name, 1) for name in "abcdf"), ("g", -2)], None, 0)
    assert instruments.read() == [None, None, None, None, 13, 13]
    assert instruments.failing == 0b1111


def test_routine_samples_are_batched_on_the_grid_and_never_held_too_long(bench):
    bench.line(2, sampling={"hold_ms": 30_000})
    bench.run(900)  # across the wrap of the tick counter
    rows = bench.stored("n1")[5:]
    assert {row.time % 10 for row in rows} == {0}
    assert set(np.diff([row.time for row in rows])) == {10}
    assert max(abs(row.time - bench.taken["n1"][int(row.value)]) for row in rows) < 0.3
    assert 30 < max(row.received - row.time for row in rows) < 32
    assert len({row.received for row in rows}) <= len(rows) / 4 + 1


def test_above_the_threshold_it_samples_faster_and_reports_at_once(bench):
    bench.line(2, sampling={"hold_ms": 300_000})
    bench.run(65)
    bench.level["n1"] = 80
    bench.run(20)
    bench.level["n1"] = 10
    bench.run(30)
    rows = sorted(bench.stored("n1", "level"), key=lambda row: row.time)
    urgent = [row for row in rows if row.flags & Flag.URGENT]
    assert [row.time - bench.simulation.start for row in urgent] == list(range(72, 85, 2))
    assert max(row.received - row.time for row in urgent) < 1
    # What led up to the alarm, and the sample that ended it, do not wait for their batch either.
    assert [row.value for row in rows] == [0] * 7 + [80] * 8 + [10]
    assert bench.taken["n1"][-1] - bench.taken["n1"][-2] == pytest.approx(10, abs=0.1)


def test_samples_from_before_the_first_sync_are_dated_afterwards(bench):
    bench.up = False
    bench.line(2)
    bench.run(1800)
    bench.up = True
    bench.assert_exactly_once()
    assert all(abs(row.time - bench.taken["n1"][int(row.value)]) < 0.5 for row in bench.stored("n1"))
    assert not any(row.flags for row in bench.rows)


@pytest.mark.parametrize("seconds", [5, 300])
def test_a_power_cut_before_the_first_sync_leaves_times_in_order_and_flagged(bench, seconds):
    bench.up = False
    _, board = bench.line(2)
    bench.run(seconds)
    board.node.flush()
    board.power_off()
    before = len(bench.taken["n1"])
    bench.run(100)
    board.power_on()
    bench.run(100)
    bench.up = True
    bench.assert_exactly_once()
    rows = sorted(bench.stored("n1"), key=lambda row: row.time)
    assert [row.value for row in rows] == list(range(len(rows)))
    assert len({row.time for row in rows}) == len(rows)
    assert [row.flags for row in rows] == [Flag.RESTAMPED] * before + [0] * (len(rows) - before)
    assert max(abs(row.time - bench.taken["n1"][int(row.value)]) for row in rows) < 101


def test_a_station_without_a_clock_still_gets_alarms_and_sets_no_time(bench):
    bench.clock_works, bench.level["n1"] = False, 99
    _, board = bench.line(2)
    bench.run(30)
    assert board.node.time_ms() is None
    assert bench.stored("n1")[-1].flags == Flag.URGENT | Flag.RESTAMPED
    bench.clock_works = True
    assert bench.run_until(board.node.time_ms, 130)


def test_a_given_time_arrives_unchanged(bench):
    _, board = bench.line(2, sampling={"interval_ms": 0})
    for time_ms in (1_500_000_000_123, 1_400_000_000_999):
        board.node.sample(time_ms)
    bench.run(20)
    assert [(row.time, row.flags) for row in bench.stored("n1")] == [
        (1_500_000_000.123, 0),
        (1_400_000_000.999, 0),
    ]


def test_a_gps_gives_the_time_while_the_station_is_away(bench):
    bench.up = False
    _, board = bench.line(
        2, gps=SimpleNamespace(position=lambda: None, time_ms=lambda: int(bench.time() * 1000))
    )
    bench.run(5)
    assert board.node.time_ms() == pytest.approx(bench.time() * 1000, abs=5)


def test_each_reading_has_the_position_at_which_it_was_taken(bench):
    moved = HERE[0] + 500, HERE[1]
    fixes = [None, HERE, (HERE[0] + 30, HERE[1]), (0, 0), (20, -3), None, moved, moved]
    gps = SimpleNamespace(position=lambda: fixes[len(bench.taken["n1"])], time_ms=lambda: None)
    bench.line(2, gps=gps, position=(-2.0, 57.0))
    bench.run(75)
    expected = [[-2.0, 57.0]] + [[-2.15, 57.14]] * 5 + [[-2.15, 57.1405]] * 2
    assert [row.position for row in bench.stored("n1")] == expected


def test_an_unchanged_position_is_not_sent_unless_the_station_has_lost_it(bench):
    bench.line(2, gps=SimpleNamespace(position=lambda: HERE, time_ms=lambda: None))
    bench.run(65)
    sent = [
        frame for _, bundle in bench.upward for frame in frames.unbundle(bundle) if frame[:3] == b"\x13\0\2"
    ]
    assert len(sent[-1]) <= len(sent[0]) - 7
    bench.seen.clear()
    bench.restart_station()
    bench.run(60)
    bench.assert_exactly_once()
    assert {tuple(row.position) for row in bench.stored("n1")} == {(-2.15, 57.14)}
    assert not bench.rejected


def test_health_names_the_parent_the_battery_and_a_failing_channel(bench):
    *_, board = bench.line(3)
    board.battery_mv, bench.level["n2"] = 3712, None
    bench.run(310)
    health = [one for one in bench.health if one.site == "n2"][-1]
    assert (health.parent, health.hops, health.battery, health.failing) == ("n1", 2, 3.712, ("level",))
    assert (health.boots, health.dropped, health.rejected, health.gateway) == (1, 0, 0, False)
    assert -92 < health.rssi < -70


def test_a_leaf_sleeps_between_samples_and_through_an_outage(bench):
    *_, leaf = bench.line(3, leaf=True, sampling={"interval_ms": 60_000})
    behind = bench.add("behind", (180, 0))
    awake = 0
    for second in range(1800):
        bench.up = not 600 < second < 1200
        bench.run(1)
        awake += leaf.radio.on and second < 600
    assert awake < 30
    assert not behind.node.connected
    assert bench.counts("n2") != sorted(bench.counts("n2")) == list(range(len(bench.taken["n2"]) - 1))
    assert max(abs(row.time - bench.taken["n2"][int(row.value)]) for row in bench.stored("n2")) < 1
    assert {one.boots for one in bench.health} == {1}
