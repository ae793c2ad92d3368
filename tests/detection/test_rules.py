import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh import InputError
from spotmesh.detection import Detector
from spotmesh.records import Flag
from spotmesh.settings import load_settings
from tests.detection.scenes import GRID, START, alarms, calm, listed, watch

LIMIT = {"pm25": {"limit": 100, "unit": "ug/m3", "valid": [0, 1000]}}


def breaches(rows, channels=LIMIT, **rule):
    recording = listed([(row[0], row[1], "pm25", *row[2:]) for row in rows])
    found = alarms(recording, channels=channels, rules=[{"channel": "pm25", **rule}] if rule else [])
    return [alarm for alarm in found if alarm.kind == "rule"]


def test_the_first_reading_ever_alarms_before_the_step_is_known():
    (alarm,) = Detector(watch(step=None, channels=LIMIT)).feed(listed([(0, "a", "pm25", 140)])).alarms
    assert (alarm.kind, alarm.sites, alarm.opened, alarm.late) == ("rule", ("a",), START, False)
    assert alarm.summary == "pm25 is above the limit of 100 ug/m3 at a; the highest reading is 140 ug/m3."


@pytest.mark.parametrize(
    ("values", "expected"),
    [([100], 0), ([101], 1), ([95], 0), ([95, 91], 1), ([95, 80], 0), ([80, 76, 77], 1), ([80, 76, 75], 0)],
)
def test_default_tiers(values, expected):
    assert len(breaches([(at, f"s0{at}", value) for at, value in enumerate(values)])) == expected


@given(
    st.lists(
        st.tuples(st.integers(0, 60), st.sampled_from([0, 1, 2, 7, 35]), st.sampled_from([10, 80, 95, 105])),
        min_size=1,
        max_size=25,
        unique_by=lambda row: row[:2],
    ),
    st.integers(1, 3),
    st.sampled_from([None, 600.0]),
)
def test_the_first_alarm_comes_when_brute_force_says_whatever_the_order_of_arrival(rows, repeats, within):
    def met(seen):
        for needed, level in ((1, 100), (2, 90), (3, 75)):
            for end, _, _ in seen:
                votes = [site for time, site, value in seen if end - 10 <= time <= end and value > level]
                for group in combinations({site for site in votes if votes.count(site) >= repeats}, needed):
                    apart = [np.linalg.norm(GRID.xy[a] - GRID.xy[b]) for a, b in combinations(group, 2)]
                    if within is None or max(apart, default=0) <= within:
                        return True
        return False

    rule = {"channel": "pm25", "window": 10, "repeats": repeats, "within": within}
    detector = Detector(watch(channels=LIMIT, rules=[rule]), GRID)
    for count, (time, site, value) in enumerate(rows, 1):
        found = detector.feed(listed([(time, f"s{site:02}", "pm25", value, 60)])).alarms
        assert bool(found) == met(rows[:count])
        if found:
            break


def test_a_duplicate_or_a_cached_value_is_no_second_confirmation():
    assert not breaches([(0, "a", 150), (0, "a", 150, 1), (5, "a", 150, 5, Flag.CACHED)], repeats=2)
    assert breaches([(0, "a", 150), (5, "a", 150)], repeats=2)


def test_a_retained_value_does_not_alarm():
    assert not breaches([(0, "a", 150, 0, Flag.CACHED)])


def test_a_day_old_backlog_alarms_and_is_marked_late():
    (alarm,) = breaches([(86_400, "b", 10), (0, "a", 95, 86_500), (60, "c", 95, 86_900)])
    assert (alarm.late, set(alarm.sites), alarm.opened) == (True, {"a", "c"}, START + 60)
    assert json.loads(json.dumps(alarm.as_json()))["late"] is True


def test_it_holds_through_a_wobble_and_through_silence_and_clears_a_window_after_the_fall():
    rows = [(0, "a", 101), (60, "a", 98), (900, "a", 97), (960, "a", 102), (9000, "b", 5), (9060, "a", 20)]
    (alarm,) = breaches([*rows, (9700, "b", 5)])
    assert alarm.cleared == START + 9660
    assert len(breaches([*rows, (9700, "a", 120)])) == 2


def test_many_sites_over_the_limit_are_one_alarm_but_a_later_one_elsewhere_is_its_own():
    (alarm,) = breaches([(site, f"s{site:02}", 150) for site in range(30)])
    assert len(alarm.evidence) == 30
    usual = [(0, name, 5) for name in GRID.sites]
    assert len(breaches([*usual, (10, "s00", 150), (5000, "s35", 150)])) == 2


def test_no_fault_or_baseline_silences_a_limit():
    values = calm(400)
    values[100:, 3] = 150
    values[350, 20] = 5000
    found = [alarm for alarm in alarms(values, channels=LIMIT) if alarm.kind == "rule"]
    assert [(alarm.sites[0], alarm.cleared is None) for alarm in found] == [("s03", True), ("s20", False)]


def test_a_minimum_has_no_default_tiers():
    channels = {"pm25": {"minimum": 6.5}}
    assert not breaches([(0, site, 7.0) for site in "abc"], channels)
    assert "below the limit of 6.5" in breaches([(0, "a", 6.4)], channels)[0].summary


def test_between_two_limits_the_tiers_are_shares_of_the_band():
    channels = {"pm25": {"minimum": 6.5, "limit": 8.5}}
    found = [len(breaches([(0, site, value) for site in "abc"], channels)) for value in (6.7, 6.8, 8.2, 8.3)]
    assert found == [1, 0, 0, 1]


def test_a_rule_with_no_limit_is_refused(tmp_path):
    (tmp_path / "spotmesh.toml").write_text('[[rules]]\nchannel = "pm25"\n')
    with pytest.raises(InputError, match=r"needs a limit under \[channels.pm25\]"):
        load_settings(tmp_path / "spotmesh.toml")
