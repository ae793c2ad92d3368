"""`spotmesh replay`, and the real events in the public recordings."""

import json

import numpy as np
import pandas as pd
import pytest

import spotmesh
from spotmesh.settings.detection import Watch
from tests.detection.scenes import CORNER, GRID, NAMES, START, calm, named


@pytest.fixture
def files(tmp_path):
    values = calm(200)
    values[150:170, CORNER] += 10
    times = pd.to_datetime(START + 3600 * np.arange(200), unit="s")
    table = pd.DataFrame(values, times.rename("time"), pd.Index(NAMES, name="site")).stack().rename("value")
    table.to_csv(tmp_path / "readings.csv")
    pd.DataFrame(GRID.xy, pd.Index(NAMES, name="site"), ["x", "y"]).to_csv(tmp_path / "sites.csv")
    return tmp_path / "readings.csv", "--sites", tmp_path / "sites.csv", "--channel", "pm25"


def test_json_follows_the_contract(cli, files):
    document = json.loads(cli("replay", *files, "--false-alarms", "1/month", "--json").stdout)
    (alarm,) = document["alarms"]
    assert (document["readings"], document["rejected"]) == (7200, 0)
    assert (alarm["kind"], alarm["channel"], set(alarm["sites"])) == ("hotspot", "pm25", named(CORNER))
    assert alarm["opened"] == "2026-01-07T07:00:00Z"


def test_it_prints_for_people_and_warns_when_it_cannot_see_hotspots(cli, files):
    done = cli("replay", files[0], *files[3:])
    assert "7,200 readings in 200 steps of 1 hour" in done.stdout
    assert "no position is known for 36 sites" in done.stderr


@pytest.mark.parametrize(
    "option", [("--step", "soon"), ("--step", "1ms"), ("--false-alarms", "0/7d"), ("--direction", "up")]
)
def test_a_bad_option_is_refused(cli, files, option):
    assert cli("replay", *files, *option, exit_code=2).stderr.startswith("error: ")


def recorded(folder, settings=None, **options):
    """The statistical alarms in a public recording, and the start and end of its known events."""
    recording, network = (
        spotmesh.read_readings(folder / "readings.csv.gz"),
        spotmesh.read_network(folder / "sites.csv"),
    )
    found = spotmesh.replay(recording, network, settings, **options).alarms
    events = pd.read_csv(folder / "events.csv")
    spans = [[pd.Timestamp(time).timestamp() for time in events[side]] for side in ("start", "end")]
    return [alarm for alarm in found if alarm.kind != "fault"], *np.array(spans)


def test_an_alarm_opens_within_each_danube_flood(shared_data):
    found, start, end = recorded(shared_data / "recordings" / "danube", step="24h", false_alarms="1/168d")
    opened = np.array([[alarm.opened] for alarm in found])
    assert ((start <= opened) & (opened <= end)).any(axis=0).tolist() == [True] * 4
    assert len(found) <= 1.5 * 8766 / 168


def test_the_late_august_smoke_alarms_and_the_first_week_hardly_does(shared_data):
    found, (start,), (end,) = recorded(shared_data / "recordings" / "nw_smoke_2015")

    def share_in_alarm(first, last):
        hours = np.arange(first, last, 3600)
        return np.any(
            [(one.opened <= hours) & (hours < (one.cleared or np.inf)) for one in found], axis=0
        ).mean()

    first = pd.Timestamp("2015-07-24T07:00Z").timestamp()
    assert share_in_alarm(first, first + 8 * 86400) < 0.15
    assert share_in_alarm(start, end) > 0.2


def test_most_drinking_water_events_are_caught_within_the_budget(shared_data):
    both = Watch.model_validate({"detection": {"direction": "both"}})
    found, start, end = recorded(shared_data / "recordings" / "gecco2018_water", both, step="1min")
    opened = np.array([[alarm.opened] for alarm in found])
    assert ((start <= opened) & (opened <= end)).any(axis=0).sum() >= 40
    assert (~((start <= opened) & (opened <= end + 3600)).any(axis=1)).sum() <= 14
