import json
import re
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh.errors import InputError
from spotmesh.records import Readings
from spotmesh.settings import load_settings
from spotmesh.store.views import Choice, cleared_cases
from spotmesh.units import DAY, iso
from spotmesh.web import console
from spotmesh.web.console.series import extremes
from tests.console.town import MARKUP, SILENT, START, STEP, reading, send


def get(api, path, **parameters):
    parameters = {name.rstrip("_"): value for name, value in parameters.items()}
    return api.get(path, params=parameters).raise_for_status().json()


def store(station, site, time, value):
    zeros = np.zeros(len(time), np.int32)
    station.import_readings(
        Readings([site], ["pm25"], zeros, zeros, time, time, value, zeros.astype(np.uint8))
    )


def test_open_alarms_come_most_urgent_first_with_the_reason(api, town, clock, hotspot):
    clock.time += 5
    send(town.station, [reading("s0", 140, clock.time)])
    alarms = get(api, "alarms", state="open")
    assert {"rule", "hotspot", "fault"} <= {alarm["kind"] for alarm in alarms}
    assert (alarms[0]["severity"], alarms[-1]["kind"]) == ("critical", "fault")
    assert [alarm["priority"]["rank"] for alarm in alarms] == sorted(
        alarm["priority"]["rank"] for alarm in alarms
    )
    assert "times the threshold" in alarms[0]["priority"]["reason"]
    assert [alarm["id"] for alarm in get(api, "alarms", site=MARKUP)] == [hotspot.id]
    assert [alarm["sites"] for alarm in get(api, "alarms", kind="fault")] == [[SILENT]]
    assert get(api, "alarms", to=iso(START + DAY)) == []
    assert len(get(api, "alarms", limit=1)) == 1


def test_an_alarm_tells_its_course_its_rules_and_where_to_sample(api, hotspot):
    alarm = get(api, f"alarms/{hotspot.id}")
    assert alarm["track"]["path"][-1]["centre"][0] > alarm["track"]["path"][0]["centre"][0]
    tiers = [(tier["needs"], tier["level"], tier["sensors"]) for tier in alarm["rules"][0]["tiers"]]
    assert tiers == [(1, 100, 0), (2, 90, 0), (3, 75, 0)]
    assert [len(place["position"]) for place in alarm["places"]] == [2, 2, 2]
    assert alarm["period"]["from"] < alarm["opened"] <= alarm["peak"]["time"] <= alarm["period"]["to"]


def test_each_action_takes_effect_and_goes_on_the_record(api, hotspot):
    def post(action, **body):
        return api.post(f"alarms/{hotspot.id}/{action}", json=body).raise_for_status().json()

    assert post("acknowledge")["state"] == "acknowledged"
    post("notes", text="A bonfire")
    silence = post("silence", duration="4h", reason="Known")
    assert (silence["kind"], silence["channel"]) == ("hotspot", "pm25")
    assert get(api, f"alarms/{hotspot.id}")["silenced"]
    assert api.post(f"silences/{silence['id']}/lift").json() == []
    assert post("mark", verdict="false")["verdict"] == "false"

    assert [alarm["id"] for alarm in get(api, "alarms", state="cleared", kind="hotspot")] == [hotspot.id]
    history = get(api, f"alarms/{hotspot.id}")["history"]
    done = [entry["action"] for entry in reversed(history) if entry["who"] == "token"]
    assert done == ["acknowledged", "note", "silenced", "silence ended", "marked"]


def test_the_archive_finds_cleared_alarms_by_kind_channel_and_site(town, hotspot):
    town.station.mark(hotspot.id, "test", "false")

    def found(*wanted):
        cases = cleared_cases(town.station.archive, Choice(hotspot.opened, np.inf, *wanted), limit=1)
        return [case.alarm.id for case in cases]

    assert found(("hotspot",), "pm25", MARKUP) == [hotspot.id]
    assert found(("rule", "fault")) == found(("hotspot",), "no2") == found(("hotspot",), None, SILENT) == []


def test_bad_calls_are_refused_with_the_cause(api, hotspot):
    alarm = f"alarms/{hotspot.id}"
    refusals = [
        (api.get("alarms/nothing"), 404, "no alarm 'nothing'"),
        (api.post("alarms/nothing/acknowledge"), 404, "no alarm"),
        (api.get("alarms?stat=open"), 400, "stat"),
        (api.get("alarms?from=yesterday"), 400, "from"),
        (api.get("timeline?channel=pm25&to=9999-12-31T23:59-10:00"), 400, "year"),
        (api.get("timeline"), 400, "channel"),
        (api.get("timeline?channel=pm25&points=99999999"), 400, "20000"),
        (api.get("timeline?channel=pm25&from=2026-02-02&to=2026-01-01"), 400, "after"),
        (api.get("periodic?channel=pm25&zone=Mars/Olympus"), 400, "zone"),
        (api.get("layer"), 404, "console.layer"),
        (api.post(f"{alarm}/notes", content="{"), 400, "JSON"),
        (api.post(f"{alarm}/notes", json={"text": " "}), 400, "empty"),
        (api.post(f"{alarm}/mark", json={"verdict": "maybe"}), 400, "'real' or 'false'"),
        (api.post(f"{alarm}/silence", json={"duration": "soon"}), 400, "not a duration"),
        (api.post("fleet/thresholds", json={"site": "s1", "thresholds": {"pm25": 1}}), 400, "no node"),
        (api.post(f"{alarm}/acknowledge", headers={"Authorization": ""}), 401, "token"),
    ]
    for answer, status, cause in refusals:
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text


def test_the_map_shows_each_moment_as_it_was_and_old_data_as_none(api, clock, hotspot):
    sites = get(api, "network")["sites"]
    heart, silent = sites.index(MARKUP), sites.index(SILENT)
    now, before = get(api, "map", channel="pm25"), get(api, "map", channel="pm25", at=iso(START + DAY))
    assert now["value"][heart] > 25 > now["high"][heart]
    assert (now["value"][silent], [outline["id"] for outline in now["hotspots"]]) == (None, [hotspot.id])
    assert (before["hotspots"], before["time"]) == ([], iso(START + DAY))
    assert before["value"][heart] < 16
    assert before["value"][silent] > 8

    first = get(api, "map", channel="pm25", at=iso(hotspot.opened))["hotspots"][0]["membership"]
    assert set(hotspot.sites) <= set(first)
    assert first != now["hotspots"][0]["membership"]
    peaks = get(api, "map", channel="pm25", from_=iso(START))
    assert peaks["score"][heart] >= now["score"][heart]

    clock.time += 10 * STEP
    assert set(get(api, "map", channel="pm25")["value"]) == {None}
    assert get(api, "status")["stale"]


def test_a_long_history_keeps_its_peak_its_dip_and_its_gap(api, town):
    time = START - 60.0 * np.arange(100_000, 0, -1)
    value = np.random.default_rng(0).normal(10, 1, len(time)).round(2)
    value[[12_345, 77_777]] = 500, -40
    measured = np.r_[:40_000, 45_000 : len(time)]
    store(town.station, "s1", time[measured], value[measured])
    readings = get(api, "timeline", channel="pm25", site="s1", to=iso(START - 1), points=400)["readings"]
    assert (readings["count"], len(readings["time"]) <= 401) == (95_000, True)
    assert readings["time"][readings["value"].index(500)] == iso(time[12_345])
    assert -40 in readings["value"]
    (gap,) = (at for at, value in zip(readings["time"], readings["value"], strict=True) if value is None)
    assert iso(time[40_000]) < gap < iso(time[45_000])


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(-99, 99)), max_size=80), st.integers(1, 8))
def test_thinning_keeps_the_extremes_of_every_part(points, parts):
    time, value = np.array(sorted(points), float).reshape(-1, 2).T
    kept = extremes(time, value, parts)
    assert len(kept) <= 2 * parts
    assert kept.tolist() == sorted(set(kept))
    starts = np.linspace(time[0], time[-1], parts, endpoint=False) if points else []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=False):
        inside = (start <= time) & (time < end)
        if inside.any():
            assert {value[inside].min(), value[inside].max()} <= set(value[kept][inside[kept]])


def test_the_periodic_view_follows_the_local_clock_across_daylight_saving(api, town):
    sundays = ["2025-10-19T07:30+03:00", "2025-11-02T07:30+02:00", "2025-11-01T00:10+02:00"]
    time = np.array([datetime.fromisoformat(text).timestamp() for text in sundays])
    store(town.station, "lone", time, np.array([10.0, 20.0, 60.0]))
    found = get(api, "periodic", channel="pm25", site="lone", zone="Europe/Helsinki")
    cells = {
        (day, hour): cell["mean"]
        for day, row in enumerate(found["hours"])
        for hour, cell in enumerate(row)
        if cell
    }
    assert cells == {(6, 7): 15, (5, 0): 60}
    assert [cell and cell["mean"] for cell in found["months"][9:]] == [10, 40, None]


def test_alarms_are_still_served_when_the_database_cannot_be_read(api, town, hotspot, tmp_path):
    town.station.archive.path = tmp_path / "spoilt.db"
    town.station.archive.path.write_bytes(b"not a database" * 400)
    assert "spotmesh doctor" in api.get("map?channel=pm25").json()["error"]
    assert get(api, "status")["sites"] == 49
    assert get(api, "alarms")[0]["id"] == get(api, f"alarms/{hotspot.id}")["id"] == hotspot.id


def test_the_stream_tells_of_a_change(api, town, hotspot):
    with api.stream("GET", "events") as stream:
        revisions = (
            json.loads(line[5:])["revision"] for line in stream.iter_lines() if line.startswith("data:")
        )
        first = next(revisions)
        town.station.acknowledge(hotspot.id, "test")
        assert next(revision for revision in revisions if revision != first) > first


def test_every_call_is_documented(town):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    for route in console.routes(town.station):
        if route.path.startswith("/api/"):
            method = "POST" if "POST" in route.methods else "GET"
            assert f"{method} {re.sub(r'{.*}', 'ID', route.path)}" in manual


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('tiles = "https://tiles.example.org; script-src */{z}/{x}/{y}"', "must look like"),
        ('tiles = "https://tiles.example.org/map.png"', "must look like"),
        ('floor_plan = "plan.png"', "needs floor_plan_bounds"),
        ('floor_plan = "secrets.toml"', "must be a picture"),
        ('layer = "secrets.toml"', "must be a GeoJSON file"),
    ],
)
def test_a_wrong_backdrop_is_refused(tmp_path, setting, cause):
    (path := tmp_path / "spotmesh.toml").write_text(f"[console]\n{setting}\n")
    with pytest.raises(InputError, match=cause):
        load_settings(path)
