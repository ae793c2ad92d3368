"""Faults that people who run sensor networks have met."""

from dataclasses import replace

import numpy as np
import pytest

from spotmesh.detection import Detector, replay
from spotmesh.network import Network
from spotmesh.records import Flag
from tests.detection.scenes import (
    CORNER,
    GRID,
    NAMES,
    START,
    STEP,
    alarms,
    calm,
    kinds,
    listed,
    named,
    readings,
    step_of,
    watch,
)


def run(recording, network=GRID, **settings):
    steps = []
    return replay(recording, network, watch(**settings), on_step=steps.append).alarms, steps


@pytest.mark.parametrize("stamp", [0.0, START + 3e8])
def test_a_reading_stamped_1970_or_years_ahead_counts_by_its_arrival(stamp):
    recording = readings(values := calm(100))
    recording.time[50 * 36 + 3] = stamp
    found, steps = run(recording)
    assert [(alarm.cause, alarm.sites) for alarm in found] == [("clock", ("s03",))]
    assert np.array([step.value for step in steps]) == pytest.approx(values)


@pytest.mark.parametrize(("row", "stamp"), [(0, 0.0), (-1, START + 3e8)])
def test_such_a_stamp_in_a_file_with_no_arrival_times_does_not_move_time(row, stamp):
    recording = readings(calm(100))
    recording.time[row] = recording.received[row] = stamp
    found, steps = run(recording)
    assert (kinds(found), len(steps)) == (["clock"], 100)


@pytest.mark.parametrize("behind", [lambda age: 7 * 3600, lambda age: 0.1 * age])
def test_a_clock_that_is_behind_or_runs_slow_is_a_fault_and_its_readings_still_count(behind):
    recording = readings(values := calm(200))
    own = recording.site == 5
    recording.time[own] -= behind(recording.time[own] - START)
    found, steps = run(recording)
    assert [(alarm.cause, alarm.sites, alarm.cleared) for alarm in found] == [("clock", ("s05",), None)]
    assert [step.value[5] for step in steps[-100:]] == pytest.approx(values[-100:, 5])


def test_a_backlog_is_no_clock_fault():
    recording = readings(calm(200))
    held = np.flatnonzero(
        (recording.site == 5) & (recording.time > START + 3000) & (recording.time < START + 6600)
    )
    recording.received[held] = START + 6600 + np.arange(len(held)) // 10 * 4
    assert kinds(alarms(recording[np.argsort(recording.received, kind="stable")])) == ["silent"]


def test_one_unreadable_channel_loses_only_itself():
    _, steps = run(listed([(0, "a", "temperature", np.nan), (0, "a", "humidity", 40)]))
    assert [(step.channel, step.value[0]) for step in steps] == [("humidity", 40)]


def test_a_retained_value_does_not_prove_a_node_alive():
    recording = readings(calm(100))
    recording.flags[(recording.site == 5) & (recording.time > START + 3000)] = Flag.CACHED
    assert [(alarm.cause, alarm.sites) for alarm in alarms(recording)] == [("silent", ("s05",))]


def test_a_packet_heard_by_two_gateways_is_one_vote():
    rows = [(0, "a", "pm25", 10), (0, "a", "pm25", 10, 1), (20, "a", "pm25", 40)]
    assert run(listed(rows))[1][0].value[0] == 25


def test_a_gps_fix_near_0_0_leaves_the_site_where_it_was():
    values = calm(330)
    values[300:, CORNER] += 8
    globe = Network(NAMES, GRID.coordinates / 1e5 + (10, 50))
    recording = readings(values)
    position = globe.coordinates[recording.site]
    position[(recording.site == 0) & (recording.time > START + 290 * STEP)] = 0.0001, -0.0002
    (alarm,) = alarms(replace(recording, position=position), globe)
    assert set(alarm.sites) == named(CORNER)


@pytest.mark.parametrize("since", [0, 100])
def test_a_frozen_value_is_a_fault_and_loses_its_vote(since):
    values = calm(200)
    values[since:180, 8] = 20.5
    (alarm,), steps = run(readings(values))
    assert (alarm.cause, alarm.sites, step_of(alarm.cleared)) == ("stuck", ("s08",), 180)
    assert (np.isnan(steps[170].score[8]), np.isnan(steps[190].score[8])) == (True, False)


def test_a_channel_that_is_normally_constant_is_no_fault_and_still_alarms():
    values = np.zeros((400, 36))
    values[350:360, CORNER] = 40
    assert kinds(alarms(values)) == ["hotspot"]


def test_a_coarse_sensor_that_moves_by_one_digit_is_neither_stuck_nor_a_spike():
    drift = np.random.default_rng(0).normal(0, 0.0003, (1500, 1)).cumsum(axis=0)
    assert alarms((0.17 + drift).round(2)) == []


@pytest.mark.parametrize("seed", range(3))
def test_one_pinned_sensor_is_no_hotspot(seed):
    values = calm(500, seed=seed)
    values[300:, 14] = 999.9
    found = alarms(values, channels={"pm25": {"valid": [0, 1000]}})
    assert (kinds(found), {alarm.sites for alarm in found}) == (["spike", "stuck"], {("s14",)})


def test_neighbours_pinned_together_are_a_hotspot_for_as_long_as_they_are_pinned():
    values = calm(500)
    values[300:, CORNER] = 999.9
    (alarm,) = alarms(values, channels={"pm25": {"valid": [0, 1000]}})
    assert (alarm.kind, set(alarm.sites), alarm.cleared) == ("hotspot", named(CORNER), None)


def test_a_value_out_of_range_is_a_fault_and_no_spike():
    values = calm(400)
    values[300:310:2, 14], values[320, 30] = 65535, -999
    assert kinds(alarms(values, channels={"pm25": {"valid": [0, 1000]}})) == ["range", "range"]


@pytest.mark.parametrize("lost", [slice(0, 20), slice(None)])
def test_a_gateway_or_the_station_going_down_is_one_notice(lost):
    values = calm(200)
    values[100:160, lost] = np.nan
    recording = readings(values)
    recording.time[:] = recording.received[:] = recording.time + recording.site * 1.6 - 29
    (alarm,) = alarms(recording)
    assert (alarm.cause, alarm.sites, step_of(alarm.cleared)) == ("silent", NAMES[lost], 160)


def test_an_hour_that_arrives_late_is_still_scanned():
    values = calm(400)
    values[320:340, CORNER] += 8
    recording = readings(values)
    away = (recording.time > START + 300 * STEP) & (recording.time < START + 360 * STEP)
    recording.received[away] = START + 360 * STEP + recording.site[away] * 0.5
    found = alarms(recording[np.argsort(recording.received, kind="stable")])
    assert kinds(found) == ["silent", "hotspot"]
    assert 320 <= step_of(found[1].opened) <= 323


def test_a_step_closes_when_its_sites_have_reported_or_after_the_allowance():
    recording, detector = readings(calm(12)), Detector(watch(), GRID)
    detector.feed(recording[: 10 * 36])
    assert [step.end for step in detector.advance(START + 600).steps] == [START + 600]
    detector.feed(recording[10 * 36 : 11 * 36 - 1])
    assert not detector.advance(START + 660 + 119).steps
    assert [step.end for step in detector.advance(START + 660 + 120).steps] == [START + 660]
    detector.feed(listed([(630, "s35", "pm25", 20, 800)]))
    assert detector.status().late == 1


@pytest.mark.parametrize(("full", "empty"), [(4.1, 3.2), (100, 5)])
def test_a_low_battery_is_one_notice(full, empty):
    charge = np.linspace(full, empty, 300)[:, None] * (1 + 0.01 * (calm(300, 1) - 20))
    assert kinds(alarms(readings(pm25=calm(300, 1), battery=charge))) == ["battery"]
