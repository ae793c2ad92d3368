import json
import time
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spotmesh
from spotmesh.network import Network
from spotmesh.planning.tasking import places_for_alarm
from spotmesh.planning.tasking.ratings import NOISE, Ground, Ratings
from spotmesh.planning.tasking.route import APART, choose_route
from spotmesh.records import Alarm, Evidence
from spotmesh.station import Station
from spotmesh_hil.survey import CHANNEL, ROVER, Expedition
from spotmesh_hil.survey_fields import SIDE, Field, lawnmower

GRID = lawnmower(10)
INSIDE = np.hypot(*(GRID - (400, 600)).T) < 180


def network_at(xy, **more):
    return Network(tuple(map(str, range(len(xy)))), np.asarray(xy, float), geographic=False, **more)


def points(places):
    return np.array([place.coordinates for place in places])


def alarm_at(sites):
    return Alarm("a", "hotspot", "c", "warning", 0, 0, tuple(sites), tuple(map(Evidence, sites)), "")


@pytest.mark.parametrize("seed", range(5))
def test_each_choice_is_the_one_that_refitting_would_make(seed):
    rng = np.random.default_rng(seed)
    xy, options, ground = (
        rng.random((12, 2)),
        rng.random((15, 2)),
        Ground(rng.random((40, 2)), np.full(40, 1 / 40)),
    )
    ratings = Ratings(xy, (xy[:, 0] < 0.4) * 1.0, ground)
    doubt = ratings.doubt(ground.xy, ratings.known(ground.xy))

    def explained(rows):
        taken = np.vstack([xy, options[rows]])
        shared = ratings.likeness(taken, ground.xy)
        return (
            shared * np.linalg.solve(ratings.likeness(taken, taken) + NOISE * np.eye(len(taken)), shared)
        ).sum(0) @ doubt

    chosen = []
    for _ in range(3):
        free = [
            row
            for row in range(15)
            if (np.hypot(*(options[chosen] - options[row]).T) >= APART * ratings.reach).all()
        ]
        chosen.append(max(free, key=lambda row: explained([*chosen, row])))
    assert sorted(choose_route(ratings, ground, options, 3, None, np.inf)) == sorted(chosen)


@pytest.mark.parametrize(("direction", "sign"), [("high", 1), ("low", -1)])
def test_places_lie_spread_along_the_hotspots_edge(direction, sign):
    values = sign * (6 * INSIDE + np.random.default_rng(0).normal(size=len(GRID)))
    survey = spotmesh.task(network_at(GRID), values, count=6, direction=direction)
    assert ((survey.membership > 0.5) == INSIDE).all()
    assert np.hypot(*(points(survey.places) - (400, 600)).T) == pytest.approx(np.full(6, 180), abs=60)
    assert min(np.hypot(*(a - b)) for a, b in combinations(points(survey.places), 2)) > 60
    assert len({place.reason for place in survey.places}) == 6
    assert survey.rating_at([(400, 600), (900, 100)]).round().tolist() == [1, 0]


def test_noise_seldom_passes_for_a_hotspot():
    fields = np.random.default_rng(1).normal(size=(20, len(GRID)))
    assert (
        sum("No hotspot" in spotmesh.task(network_at(GRID), values, count=0).summary for values in fields)
        >= 17
    )


def test_a_hotspot_is_not_lost_once_most_samples_straddle_its_edge():
    field, xy = Field(328), np.full((1, 2), SIDE / 2)
    values, held = field.measure(xy), []
    while len(xy) < 55:
        survey = spotmesh.task(
            network_at(xy), values, count=3, start=xy[-1], travel=1500, area=(0, 0, SIDE, SIDE)
        )
        held.append((survey.membership >= 0.5).sum())
        xy, values = np.vstack([xy, new := points(survey.places)]), np.r_[values, field.measure(new)]
    assert min(held[-8:]) >= 8


def test_with_no_hotspot_it_searches_the_unknown_ground():
    survey = spotmesh.task(network_at(GRID[GRID[:, 0] < 500]), np.ones(50), area=[(0, 0), (SIDE, SIDE)])
    assert (points(survey.places)[:, 0] > 550).all()


@settings(max_examples=15)
@given(st.floats(1, 3000), st.tuples(st.floats(-200, 1200), st.floats(-200, 1200)))
def test_the_way_keeps_to_the_travel_limit(travel, start):
    survey = spotmesh.task(network_at(GRID), membership=INSIDE, count=6, start=start, travel=travel)
    way = np.vstack([start, points(survey.places).reshape(-1, 2)])
    assert np.hypot(*np.diff(way, axis=0).T).sum() == pytest.approx(survey.travel, abs=0.5)
    assert survey.travel <= travel + 0.5
    assert travel < 2500 or len(survey.places) == 6


def test_on_a_river_the_places_are_on_the_river_by_the_ends_of_the_stretch():
    network = network_at(np.arange(30)[:, None] * (100, 50), edges=np.c_[np.arange(29), np.arange(1, 30)])
    found = points(places_for_alarm(alarm_at(["10", "11", "12", "13"]), network, count=2))
    assert found[:, 0] == pytest.approx(2 * found[:, 1])
    assert sorted(found[:, 0] // 100) == [9, 13]


def test_an_alarm_among_thousands_of_sites_or_with_no_position():
    xy = np.random.default_rng(0).random((5000, 2)) * 20_000
    near = np.flatnonzero(np.hypot(*(xy - 7000).T) < 800)
    found = points(places_for_alarm(alarm_at([*map(str, near)]), network_at(xy)))
    assert np.hypot(*(found - 7000).T) == pytest.approx(np.full(5, 800), abs=350)
    assert places_for_alarm(alarm_at(["0"]), network_at([(np.nan, np.nan), (1, 1)])) == []
    assert len(places_for_alarm(alarm_at(["0"]), network_at([(5, 5)]))) == 5


@pytest.mark.parametrize(
    "options",
    [
        {"count": 1000},
        {"travel": 0},
        {"start": (1, np.nan)},
        {"area": (0, 0, 0, 9)},
        {"membership": [1]},
        {"values": INSIDE},
    ],
)
def test_bad_input_is_refused(options):
    with pytest.raises(spotmesh.InputError):
        spotmesh.task(network_at(GRID), **{"membership": INSIDE} | options)


def test_the_command_picks_among_named_places(cli, tmp_path):
    lon, lat = (GRID / (71_500, 111_200) + (8, 50)).T
    pd.DataFrame({"lat": lat, "lon": lon, "membership": INSIDE * 1}).to_csv(
        tmp_path / "samples.csv", index=False
    )
    (tmp_path / "taps.csv").write_text(
        "site,lat,lon\nfar,50.0009,8.0126\nedge,50.0054,8.0081\nmiddle,50.0054,8.0056\n"
    )
    options = ("--candidates", "taps.csv", "--count", 1, "--start", "50,8", "--report", "task.html", "--json")
    (place,) = json.loads(cli("task", "samples.csv", *options, cwd=tmp_path).stdout)["places"]
    assert (place["site"], place["lat"], place["leg"]) == ("edge", 50.0054, pytest.approx(834, abs=3))
    assert "Likely outline" in (tmp_path / "task.html").read_text()


def test_a_closed_loop_through_firmware_and_station_beats_a_lawnmower_of_twice_the_samples(tmp_path):
    tasked, mown = [], []
    for seed in range(6):
        with Expedition(tmp_path / f"tasked{seed}", Field(seed), np.full(2, SIDE / 2)) as trip:
            samples, score = list(trip.adaptive(40))[-1]
            assert trip.station.counts["stored"] == samples <= 42
            tasked.append(score)
        with Expedition(tmp_path / f"mown{seed}", Field(seed), lawnmower(9)[0]) as trip:
            mown.append(trip.mow(9))
    assert np.median(tasked) > max(0.8, np.median(mown))


def test_the_command_sends_waypoints_that_the_firmware_accepts(cli, tmp_path):
    with Expedition(tmp_path, Field(0), np.full(2, SIDE / 2), began=time.time() - 3600) as trip:
        list(trip.adaptive(20))
        here = trip.rover.position()
    options = ("--channel", CHANNEL, "--node", ROVER, "--travel", "800m", "--send", "--json")
    answer = json.loads(cli("task", tmp_path, *options).stdout)
    first = answer["places"][0]
    away = np.hypot((first["lat"] - here[0] / 1e6) * 111_200, (first["lon"] - here[1] / 1e6) * 71_500)
    assert first["leg"] == pytest.approx(away, abs=2)
    sent = [(round(place["lat"] * 1e6), round(place["lon"] * 1e6)) for place in answer["places"]]
    with Station(tmp_path, durable=False) as trip.station:
        assert trip.simulation.run_until(lambda: trip.rover.board.node.waypoints == sent, 600)
    assert "did you mean 'level'" in cli("task", tmp_path, "--channel", "levl", exit_code=2).stderr
