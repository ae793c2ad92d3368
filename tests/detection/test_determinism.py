import json
from dataclasses import replace
from io import BytesIO
from itertools import pairwise
from zipfile import ZipFile

import numpy as np
import pytest

from spotmesh import InputError
from spotmesh.detection import Detector, replay
from tests.detection.scenes import CORNER, FAR_CORNER, GRID, START, calm, kinds, listed, readings, watch

TABLES = {"channels": {"pm25": {"limit": 60, "valid": [0, 1000]}}}


@pytest.fixture(scope="module")
def untidy():
    """Events of every kind, among readings that are lost, late, repeated and misdated."""
    rng = np.random.default_rng(3)
    dust, gas = calm(420), calm(420, seed=1)
    dust[150:170, CORNER] += 8
    dust[200:204, 14], dust[250:280] = 300, dust[250:280] + 15
    gas[330:350, FAR_CORNER] += 9
    dust[300:, 9], dust[60:90, 20:30], dust[:70, 33] = 21, np.nan, np.nan
    recording = readings(pm25=dust, gas=gas)
    rows = np.sort(rng.choice(len(recording), len(recording) * 2))
    recording = recording[rows]
    recording.received[:] += rng.exponential(15, len(rows)).round() + 900 * (rng.random(len(rows)) < 0.01)
    recording.time[recording.site == 3] -= 3600
    position = (
        GRID.coordinates[recording.site]
        + 2000 * ((recording.site == 17) & (recording.time > START + 7000))[:, None]
    )
    return replace(recording, position=position)[np.argsort(recording.received, kind="stable")]


def last_values(changes):
    return sorted({alarm.id: alarm for alarm in changes}.values(), key=lambda alarm: (alarm.opened, alarm.id))


@pytest.mark.parametrize(("seed", "step"), [(0, 60), (1, None), (2, 120)])
def test_batches_ticks_and_restarts_change_nothing(untidy, seed, step):
    settings, rng = watch(step=step, **TABLES), np.random.default_rng(seed)
    expected = replay(untidy, GRID, settings)
    assert {"hotspot", "spike", "rule", "silent", "clock"} <= set(kinds(expected.alarms))
    detector, changes = Detector(settings, GRID), []
    cuts = np.r_[0, 5, np.sort(rng.integers(6, len(untidy), 1500)), len(untidy)]
    for number, (start, stop) in enumerate(pairwise(cuts)):
        changes += detector.advance(untidy.received[start] - rng.choice([0, 0.5, 20])).alarms
        changes += detector.feed(untidy[start:stop]).alarms
        if number % 60 == 0:
            detector = Detector.restore(detector.snapshot(), settings, GRID)
    changes += detector.finish().alarms
    assert last_values(changes) == expected.alarms
    assert detector.status() == expected.status
    json.dumps([alarm.as_json() for alarm in changes] + [expected.as_json()], allow_nan=False)


def test_a_recording_cut_short_opens_the_same_alarms(untidy):
    whole, half = (
        replay(part, GRID, watch(**TABLES)).alarms for part in (untidy, untidy[: len(untidy) * 2 // 3])
    )
    early = [
        [(one.id, one.opened, one.sites) for one in found if one.opened < START + 270 * 60]
        for found in (whole, half)
    ]
    assert early[0] == early[1] != []


def test_the_step_is_observed_where_none_is_stated():
    assert replay(readings(calm(10), step=297), GRID).status.step == 300
    assert replay(readings(calm(10), step=297), GRID, interval=600).status.step == 600


def test_memory_does_not_grow_with_time():
    detector, sizes = Detector(watch(false_alarms="1/h", **TABLES), GRID, keep_steps=False), []
    recording = readings(calm(12_000, 9))
    for start in range(0, len(recording), 36_000):
        detector.feed(recording[start : start + 36_000])
        sizes.append(sum(entry.file_size for entry in ZipFile(BytesIO(detector.snapshot())).infolist()))
    assert sizes[2] < 1.02 * sizes[0]


def test_a_new_step_or_rule_closes_what_it_cannot_follow_and_says_so():
    values = calm(330)
    values[300:, CORNER] += 80
    detector = Detector(watch(**TABLES), GRID)
    detector.feed(readings(values))
    same = Detector.restore(detector.snapshot(), watch(false_alarms="1/d", **TABLES), GRID)
    assert sorted(kinds(same.open_alarms)) == ["hotspot", "rule"]
    changed = Detector.restore(detector.snapshot(), watch(step=600), GRID)
    found = changed.feed(listed([(30_000, "s00", "pm25", 20)])).alarms
    assert ["no all-clear" in alarm.summary for alarm in found] == [True, True]
    assert changed.status().step == 600


def test_a_damaged_snapshot_is_refused():
    with pytest.raises(InputError, match="damaged"):
        Detector.restore(Detector(watch()).snapshot()[:-40], watch())


def test_nothing_at_all_is_no_error():
    for step in (None, 60):
        detector = Detector(watch(step=step), GRID)
        assert detector.feed(listed([(0, "a", "pm25", np.nan)])).alarms == []
        assert detector.advance(START + 1e6).alarms == detector.finish().alarms == []
        assert detector.mark("unknown", "real").alarms == []
        assert Detector.restore(detector.snapshot(), watch(step=step)).status().learning == 0


@pytest.mark.parametrize("wild", [1e29, -999, 1e300, 0.0])
@pytest.mark.parametrize("at", [0, 5, 100])
def test_a_wild_value_does_not_blind_the_detector(wild, at):
    values = calm(330)
    values[at, 0] = wild
    values[300:, CORNER] += 12
    result = replay(readings(values), GRID, watch(detection={"direction": "both"}))
    assert (result.alarms[-1].kind, len(result.alarms[-1].sites)) == ("hotspot", 4)
    json.dumps(result.as_json(), allow_nan=False)
