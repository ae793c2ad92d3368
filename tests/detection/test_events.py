import json

import numpy as np
import pytest

from spotmesh.detection import Detector, replay
from spotmesh.network import Network
from tests.detection.scenes import (
    CORNER,
    FAR_CORNER,
    GRID,
    NAMES,
    SIDE,
    START,
    STEP,
    alarms,
    calm,
    kinds,
    named,
    readings,
    step_of,
    watch,
)


def raised(steps=400, at=300, until=330, sites=CORNER, by=5, seed=0):
    values = calm(steps, seed=seed)
    values[at:until, sites] += by
    return values


def test_a_calm_network_raises_nothing():
    assert alarms(calm(1500)) == []


@pytest.mark.parametrize("seed", range(4))
def test_one_event_is_one_alarm_that_opens_soon_and_clears(seed):
    (alarm,) = alarms(raised(seed=seed))
    assert (alarm.kind, alarm.channel) == ("hotspot", "pm25")
    assert len(set(alarm.sites) & named(CORNER)) >= 3 > len(set(alarm.sites) - named(CORNER))
    assert 300 <= step_of(alarm.opened) <= 304
    assert alarm.opened % STEP == 0
    assert 330 <= step_of(alarm.cleared) <= 338


def test_an_alarm_says_where_how_far_since_when_and_how_rare():
    (alarm,) = alarms(raised(by=10), channels={"pm25": {"unit": "ug/m3"}})
    assert alarm.summary.startswith("pm25 is high at 4 sites (s0")
    for words in ("since 2026-01-01 0", "ug/m3 against a normal", "Nothing as strong in the 5 hours"):
        assert words in alarm.summary
    assert [part.value for part in alarm.evidence] == pytest.approx([30] * 4, abs=4)
    assert [part.normal for part in alarm.evidence] == pytest.approx([20] * 4, abs=1.5)
    json.dumps(alarm.as_json(), allow_nan=False)


def test_a_lasting_event_is_not_learnt_as_normal():
    (alarm,) = alarms(raised(steps=1500, until=1400, by=6))
    assert 1400 <= step_of(alarm.cleared) <= 1410


def test_a_plume_that_moves_stays_one_alarm():
    values = calm(420)
    for row in range(6):
        values[300 + 10 * row : 320 + 10 * row, [6 * row + 2, 6 * row + 3]] += 9
    result = replay(readings(values), GRID, watch())
    assert kinds(result.alarms) == ["hotspot"]
    outlines = [set(change.involved) for change in result.changes]
    assert outlines[0] <= named([2, 3, 8, 9])
    assert any(named([32, 33]) <= outline and not outline & named([2, 3]) for outline in outlines)


def test_two_events_at_once_are_two_alarms():
    values = raised()
    values[301:330, FAR_CORNER] += 5
    found = alarms(values)
    assert kinds(found) == ["hotspot"] * 2
    assert {bool(set(alarm.sites) & named(CORNER)) for alarm in found} == {True, False}


def test_the_budget_is_no_quota():
    values = calm(1300)
    starts = range(300, 1300, 125)
    for at in starts:
        values[at : at + 15, CORNER] += 6
    opened = [step_of(alarm.opened) for alarm in alarms(values)]
    assert opened == pytest.approx([at + 1 for at in starts], abs=2)


@pytest.mark.parametrize("interval", [50, 200])
def test_correlated_noise_keeps_to_the_budget(interval):
    from scipy.ndimage import gaussian_filter

    rng = np.random.default_rng(interval)
    weather = gaussian_filter(rng.standard_t(4, (6000, 6, 6)), (3, 1, 1)).reshape(6000, -1)
    found = alarms(20 * np.exp(weather + rng.normal(0, 0.02, weather.shape)), false_alarms=interval * STEP)
    assert 0.4 <= sum(alarm.kind != "fault" for alarm in found) / (6000 / interval) <= 1.4


def test_caution_fades_so_that_plain_noise_uses_much_of_the_budget():
    found = [alarm for seed in range(3) for alarm in alarms(calm(4600, seed=seed), false_alarms=300 * STEP)]
    assert 0.5 <= sum(step_of(alarm.opened) > 600 for alarm in found) / (3 * 4000 / 300) <= 1.2


def test_a_rise_of_the_whole_network_is_one_regional_alarm_for_as_long_as_it_lasts():
    (alarm,) = alarms(raised(steps=900, until=800, sites=slice(None), by=12))
    assert (alarm.kind, len(alarm.sites), step_of(alarm.opened)) == ("regional", 36, 300)
    assert 800 <= step_of(alarm.cleared) <= 815


def test_a_spike_does_not_wait_for_its_step():
    recording = readings(raised(at=300, until=301, sites=[14], by=80))
    detector = Detector(watch(), GRID)
    (alarm,) = detector.feed(recording[: 300 * 36 + 15]).alarms
    assert (alarm.kind, alarm.sites, alarm.opened) == ("spike", ("s14",), START + 300.5 * STEP)
    assert "No neighbour confirms it" in alarm.summary


def test_one_site_that_settles_at_a_new_level_becomes_a_notice_until_it_goes_back():
    spike, notice = alarms(raised(steps=2000, until=1900, sites=[14], by=40))
    assert spike.cleared - spike.opened == pytest.approx(86400, abs=120)
    assert (spike.kind, notice.cause, notice.opened) == ("spike", "shifted", spike.cleared)
    assert 1900 <= step_of(notice.cleared) <= 1905


def flapping(sites=SIDE * SIDE):
    values = calm(1200, sites)
    values[200:1000:100, sites // 2] = 100
    values[1100, sites // 2] = 5000
    return values


def test_a_sensor_that_keeps_spiking_becomes_a_notice_and_still_alarms_for_worse():
    found = alarms(flapping())
    assert sorted(kinds(found)) == ["erratic", *["spike"] * 4]
    assert [step_of(alarm.opened) for alarm in found if alarm.kind == "spike"] == [200, 300, 400, 1100]


def test_spikes_are_not_doubted_at_a_lone_site_or_once_marked_real():
    assert kinds(alarms(flapping(1), Network())) == ["spike"] * 9
    recording, detector = readings(flapping()), Detector(watch(), GRID)
    first, *_ = detector.feed(recording[: 450 * 36]).alarms
    detector = Detector.restore(detector.snapshot(), watch(), GRID)
    (notice,) = detector.mark(first.id, "real").alarms
    assert (notice.cause, notice.cleared is not None) == ("erratic", True)
    assert step_of(detector.feed(recording[450 * 36 :]).alarms[0].opened) == 500


def test_a_spike_that_becomes_a_hotspot_no_longer_says_that_it_is_alone():
    values = raised(sites=[0], by=60)
    values[310:330, [1, 6]] += 7
    assert ["No neighbour" in alarm.summary for alarm in alarms(values)] == [True, False]


@pytest.mark.parametrize("wild", [3.4e38, 1e308, -1e308, 1e-320])
@pytest.mark.parametrize("at", [0, 10, 26, 200])
def test_a_wild_reading_neither_stops_nor_blinds_it(wild, at):
    values = raised(by=8)
    values[at, 1] = wild
    found = alarms(values, detection={"direction": "both"})
    json.dumps([alarm.as_json() for alarm in found], allow_nan=False)
    assert set(next(alarm for alarm in found if step_of(alarm.opened) >= 300).sites) == named(CORNER)


@pytest.mark.parametrize(
    ("channel", "direction", "by", "expected"),
    [
        ("pm25", None, -6, 0),
        ("pm25", "fall", -6, 1),
        ("pm25", "fall", 6, 0),
        ("pm25", "both", 6, 1),
        ("pm25", "none", 6, 0),
        ("free_chlorine", None, -6, 1),
        ("battery", None, 6, 0),
    ],
)
def test_directions(channel, direction, by, expected):
    found = alarms(readings(**{channel: raised(by=by) + 10}), channels={channel: {"direction": direction}})
    assert kinds(found) == ["hotspot"] * expected
    assert all((" is low " in alarm.summary) == (by < 0) for alarm in found)


@pytest.mark.parametrize(("least", "expected"), [(3, 1), (15, 0)])
def test_least_effect(least, expected):
    assert len(alarms(raised(by=7), channels={"pm25": {"least_effect": least}})) == expected


def test_channels_that_agree_catch_what_none_would_alone():
    channels = {f"gas{seed}": raised(by=1.7, seed=seed) for seed in range(6)}
    assert sum(len(alarms(values)) for values in channels.values()) <= 1
    (alarm,) = alarms(readings(**channels))
    assert alarm.kind == "hotspot"
    assert set(alarm.sites) & named(CORNER)


def test_an_event_in_two_channels_is_one_alarm():
    (alarm,) = alarms(readings(pm25=raised(by=8), pm10=raised(by=8, seed=1)))
    assert "pm25 is high" in alarm.summary
    assert "pm10 is high" in alarm.summary


def test_daily_cycles_are_learnt_site_by_site():
    hours = np.arange(24 * 40)[:, None]
    phases = np.random.default_rng(1).uniform(0, 2 * np.pi, 36)
    values = calm(len(hours)) + 40 + 8 * np.sin(2 * np.pi * hours / 24 + phases)
    values[900:912, CORNER] += 7
    found = alarms(readings(values, step=3600), step=3600, false_alarms="1/60d")
    assert [
        step_of(alarm.opened, 3600) for alarm in found if alarm.opened > START + 7 * 86400
    ] == pytest.approx([901], abs=2)


def test_gaps_and_sites_that_join_or_report_seldom():
    values = raised(by=7)
    values[np.random.default_rng(2).random(values.shape) < 0.2] = np.nan
    values[:150, :12] = values[::2, 1] = np.nan
    values[200:, 20] = np.nan
    found = alarms(values)
    assert kinds(found) == ["silent", "hotspot"]
    assert set(found[1].sites) <= named(CORNER)


def test_neighbours_follow_the_pipes_even_through_a_junction_with_no_sensor():
    order = np.random.default_rng(0).permutation(36)
    chain = np.insert(order, 2, 36)
    pipes = Network(
        (*NAMES, "junction"), np.full((37, 2), np.nan), edges=np.column_stack([chain[:-1], chain[1:]])
    )
    (alarm,) = alarms(raised(sites=order[:4], by=7), pipes)
    assert (alarm.kind, set(alarm.sites)) == ("hotspot", named(order[:4]))


def test_a_site_that_moves_learns_its_new_place_and_joins_its_new_neighbours():
    values = calm(500)
    values[200:, 35] += 30
    values[450:470, [0, 1, 35]] += [9, 9, 20]
    recording = readings(values)
    position = GRID.coordinates[recording.site]
    position[(recording.site == 35) & (recording.time > START + 200 * STEP)] = 0, 250
    (alarm,) = alarms(type(recording)(**vars(recording) | {"position": position}))
    assert (alarm.kind, set(alarm.sites), step_of(alarm.opened) >= 450) == (
        "hotspot",
        named([0, 1, 35]),
        True,
    )


def test_it_watches_from_its_first_hour_and_says_how_far_it_has_learnt():
    result = replay(readings(raised(steps=70, at=50, until=60, by=15)), GRID, watch())
    assert kinds(result.alarms) == ["hotspot"]
    assert 0 < result.status.learning < 0.01
    assert "cautious" in result.status.summary
    assert replay(readings(calm(300)), GRID, watch(false_alarms="1/h")).status.learning == 1


def test_an_imported_recording_is_learnt_and_raises_nothing():
    recording = readings(raised(steps=420, at=402, until=420, by=6) + np.eye(420, 36, -200) * 50)
    detector, steps = Detector(watch(), GRID), []
    assert detector.learn(recording[: 400 * 36], steps.append)
    assert (len(steps), detector.open_alarms) == (400, [])
    found = detector.feed(recording[400 * 36 :]).alarms
    assert {alarm.kind for alarm in found[1:]} == {"hotspot"}
    assert not detector.learn(recording[: 100 * 36])


def test_an_alarm_marked_false_clears_and_its_level_becomes_normal():
    recording, detector = readings(raised(steps=600, until=600, by=8)), Detector(watch(), GRID)
    detector.feed(recording[: 320 * 36])
    (cleared,) = detector.mark(detector.open_alarms[0].id, "false").alarms
    assert cleared.cleared is not None
    assert detector.feed(recording[320 * 36 :]).alarms == []


def test_an_event_on_the_move_does_not_hide_the_next():
    values = raised(steps=420, at=402, until=420, by=6)
    values[200:236] += 50 * np.eye(36)
    assert [step_of(alarm.opened) for alarm in alarms(values)] == pytest.approx([201, 403], abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_alarms_marked_real_are_left_out_of_the_threshold(seed):
    """Strong events are left out unasked, so these are faint."""
    values = calm(1500, seed=seed)
    for at in range(100, 1400, 50):
        values[at : at + 10, CORNER if at % 100 else FAR_CORNER] += 3
    values[1450:1470, [14, 15, 20, 21]] += 3
    recording, last = readings(values), {}
    for marking in (False, True):
        detector = Detector(watch(false_alarms=300 * STEP), GRID)
        for start in range(0, 1440 * 36, 720):
            for alarm in detector.feed(recording[start : start + 720]).alarms if marking else ():
                detector.mark(alarm.id, "real")
            if not marking:
                detector.feed(recording[start : start + 720])
        last[marking] = max(
            (alarm.strength for alarm in detector.feed(recording[1440 * 36 :]).alarms), default=0
        )
    assert last[True] > max(1, last[False])
