import json

import numpy as np
import pytest

import spotmesh
from benchmarks.hotspot_stories import (
    HEADING,
    SPEED,
    STORIES,
    main_track,
    river,
    river_release,
    sightings_of,
    town,
)
from spotmesh.network import Network
from spotmesh.records import Alarm, Evidence
from spotmesh.station import Station
from spotmesh.station.folder import create_station
from spotmesh.triage.priority import order_alarms
from spotmesh.triage.tracking import track_alarms
from spotmesh.units import iso


def history(name, sightings, kind="hotspot", severity="warning", strength=1.0, cleared=None):
    opened, named = sightings[0]
    common = {
        "id": name,
        "kind": kind,
        "channel": "c",
        "severity": severity,
        "summary": "",
        "strength": strength,
    }
    common |= {"opened": opened, "sites": tuple(named)}
    revisions = [
        Alarm(**common, updated=time, evidence=tuple(map(Evidence, sites))) for time, sites in sightings
    ]
    return revisions + ([Alarm(**common, updated=cleared, evidence=(), cleared=cleared)] if cleared else [])


def line(size=40, **more):
    return Network(
        tuple(map(str, range(size))), np.c_[np.arange(size) * 100.0, np.zeros(size)], False, **more
    )


def span(first, last):
    return [str(site) for site in range(first, last + 1)]


@pytest.mark.parametrize("story", STORIES)
def test_each_type_is_recognised_through_flicker(story):
    types = []
    for seed in range(10):
        network = town(seed)
        types.append(main_track(spotmesh.track(sightings_of(story, network, seed), network)).type)
    assert types.count(story) >= 9, types


def test_heading_speed_and_identity_of_a_drifting_cloud():
    network = town(3)
    found = main_track(spotmesh.track(sightings_of("shifting", network, 3), network))
    assert len(found.path) == 16
    assert found.heading == pytest.approx(HEADING, abs=8)
    assert found.speed == pytest.approx(SPEED, rel=0.1)
    assert "heading north-east" in found.summary


def test_heading_across_the_date_line():
    lon = (179.9 + 0.01 * np.arange(30) + 180) % 360 - 180
    network = Network(tuple(span(0, 29)), np.c_[lon, np.full(30, 60.0)])
    (found,) = spotmesh.track([(60.0 * step, span(step, step + 3)) for step in range(18)], network)
    assert (found.type, found.compass) == ("shifting", "east")
    assert found.speed == pytest.approx(556 / 60, rel=0.01)


def test_a_plume_that_lengthens_from_its_source_is_expanding():
    (found,) = spotmesh.track([(60.0 * step, span(5, 7 + step)) for step in range(12)], line())
    assert (found.type, found.compass, found.source) == ("expanding", "east", None)


def test_three_sightings_of_growth_are_enough():
    assert (
        spotmesh.track([(0, span(1, 1)), (1200, span(1, 2)), (3600, span(1, 3))], line())[0].type
        == "expanding"
    )


def test_a_missed_step_keeps_the_identity_and_a_later_event_gets_its_own():
    times = [0, 60, 120, 240, 300, 86400, 86460]
    assert [len(found.path) for found in spotmesh.track([(time, span(3, 6)) for time in times], line())] == [
        5,
        2,
    ]


def test_the_source_on_branching_rivers():
    right = 0
    for seed in range(30):
        network = river(seed)
        source, sightings = river_release(network, seed)
        right += main_track(spotmesh.track(sightings, network)).source == source
    assert right >= 27


def test_downstream_sites_come_nearest_first_with_their_arrival():
    edges = np.array([(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (6, 4)])
    network = Network(tuple("abcdeft"), np.full((7, 2), np.nan), edges=edges, lengths=np.full(6, 500.0))
    sightings = [(0, "b"), (100, "bc"), (200, "bcd")]
    (found,) = spotmesh.track(sightings, network)
    assert found.source == "b"
    assert [tuple(vars(site).values()) for site in found.downstream] == [("e", 500, 100), ("f", 1000, 200)]
    json.dumps(found.as_json(), allow_nan=False)
    assert spotmesh.track(sightings, network, flow=False)[0].source is None
    both_ways = Network(network.sites, network.coordinates, edges=np.vstack([edges, edges[:, ::-1]]))
    assert spotmesh.track(sightings, both_ways)[0].source is None


def test_a_silent_site_that_feeds_two_raised_branches_is_the_source():
    edges = np.array([(0, 1), (1, 2), (2, 3), (1, 4), (4, 5)])
    network = Network(tuple("abcdef"), np.full((6, 2), np.nan), edges=edges)
    assert spotmesh.track([(0, "ce"), (60, "cdef")], network)[0].source == "b"


def test_alarms_that_run_together_are_merging():
    west = history("w", [(60.0 * step, span(2, 8 + step) if step < 6 else span(2, 30)) for step in range(9)])
    east = history("e", [(60.0 * step, span(26 - step, 30)) for step in range(6)], cleared=360.0)
    spike = history("s", [(0.0, ["35"])], kind="spike")
    tracks = track_alarms([west, east, spike], line())
    assert {name: (found.type, found.merged_into) for name, found in tracks.items()} == {
        "w": ("merging", None),
        "e": ("merging", "w"),
    }


def test_an_alarm_that_takes_over_part_of_another_is_a_split():
    whole = history("a", [(60.0 * step, span(2, 20) if step < 4 else span(2, 9)) for step in range(8)])
    part = history("b", [(60.0 * step, span(13, 20)) for step in range(4, 8)])
    tracks = track_alarms([whole, part], line())
    assert [(found.type, found.split_from) for found in tracks.values()] == [
        ("splitting", None),
        ("splitting", "a"),
    ]


def test_one_alarm_whose_sites_draw_apart_is_splitting():
    sightings = [(60.0 * step, span(15 - step, 19 - step) + span(20 + step, 24 + step)) for step in range(6)]
    assert track_alarms([history("a", sightings)], line())["a"].type == "splitting"


def test_alarms_side_by_side_keep_their_own_sites_and_times():
    first = history("a", [(60.0 * step, span(2, 6)) for step in range(9)])
    second = history("b", [(60.0 * step, span(7, 9)) for step in range(3, 6)], cleared=360.0)
    tracks = track_alarms([first, second], line())
    assert [(found.type, len(found.sites), len(found.path)) for found in tracks.values()] == [
        ("stationary", 5, 9),
        ("stationary", 3, 3),
    ]


def test_an_alarm_whose_early_revisions_are_gone_keeps_its_source():
    network = line(edges=np.c_[np.arange(39), np.arange(1, 40)])
    revisions = history("a", [(60.0 * step, span(step + 2, step + 4)) for step in range(20)])
    assert track_alarms([revisions], network)["a"].source == "2"
    assert track_alarms([revisions[-19:]], network)["a"].source == "2"


def test_alarms_at_sites_that_have_left_the_network_have_no_track():
    assert track_alarms([history("a", [(0.0, ["gone"])])], line()) == {}
    assert track_alarms([history("a", [(0.0, ["1"])], cleared=60.0)[-1:]], line())["a"].sites == ("1",)


def test_open_alarms_are_ordered_with_reasons():
    network = line(population=np.r_[np.full(30, 10.0), np.full(10, 500.0)])
    histories = [
        history("fault", [(0, ["0"])], kind="fault", severity="critical", strength=9),
        history("small", [(0, span(1, 2))], strength=1.1),
        history("twin", [(0, span(3, 4))], strength=1.1),
        history("growing", [(0, span(30, 31)), (60, span(30, 36))], strength=2),
        history("limit", [(0, ["9"])], kind="rule", severity="critical"),
    ]
    ordered = order_alarms(histories, network)
    assert [(entry.alarm.id, entry.rank) for entry in ordered] == [
        ("limit", 1),
        ("growing", 2),
        ("small", 3),
        ("twin", 3),
        ("fault", 5),
    ]
    assert ordered[1].indicators == {"strength": 2, "size": 7, "growth": 5, "people": 3500}
    assert "the fastest growing" in ordered[1].reason
    assert "tied with 1 other" in ordered[2].reason
    assert order_alarms([], network) == []


def test_a_flood_of_alarms_is_ordered_in_full():
    histories = [history(str(number), [(0, span(0, number % 7))], strength=number) for number in range(150)]
    assert len({entry.alarm.id for entry in order_alarms(histories, line())}) == 150


def test_the_command_on_a_table_of_raised_sites(cli, tmp_path):
    sites, raised, page = tmp_path / "sites.csv", tmp_path / "raised.csv", tmp_path / "track.html"
    sites.write_text("site,x,y\n" + "".join(f"{site},0,{100 * site}\n" for site in range(30)))
    rows = [f"{iso(1.8e9 + 60 * step)},{site}\n" for step in range(12) for site in span(step, step + 3)]
    raised.write_text("time,site\n" + "".join(rows))
    answer = json.loads(cli("track", raised, "--sites", sites, "--json", "--report", page).stdout)
    assert [(found["type"], found["compass"]) for found in answer["tracks"]] == [("shifting", "north")]
    assert "heading north at 6 km/h" in page.read_text()
    raised.write_text("time,site\n2027-01-01T00:00:00Z,nowhere\n")
    assert "line 2" in cli("track", raised, "--sites", sites, exit_code=2).stderr


def test_the_commands_on_a_stations_alarm(cli, tmp_path):
    folder = create_station(tmp_path, line(edges=np.c_[np.arange(39), np.arange(1, 40)]))
    with Station(folder.path, durable=False) as station:
        station.record_history(
            history("a", [(1.7e9 + 60 * step, span(5, 7 + step)) for step in range(8)]), []
        )
    (found,) = json.loads(cli("track", tmp_path, "--json").stdout)["tracks"]
    assert (found["id"], found["type"], found["source"]) == ("a", "expanding", "5")
    assert found["downstream"][0] == {"site": "15", "metres": 100, "seconds": pytest.approx(60)}
    places = json.loads(cli("task", tmp_path, "--alarm", "a", "--count", 2, "--json").stdout)["places"]
    assert sorted(place["x"] // 100 for place in places) == [4, 14]
