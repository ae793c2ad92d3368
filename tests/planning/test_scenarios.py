import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spotmesh
from spotmesh.planning.placement import from_epanet, from_plume
from spotmesh.planning.placement.plume import dilution
from spotmesh.settings import load_settings

# Water runs from a reservoir down 600 m pipes at 1 m/s, so takes 10 minutes from one junction to the next.
MAIN = """[JUNCTIONS]
a 0 0
b 0 0
c 0 70.686
[RESERVOIRS]
works 100
[PIPES]
1 works a 600 300 130
2 a b 600 300 130
3 c b 600 300 130
[REACTIONS]
Global Bulk -900
[QUALITY]
works 5
[OPTIONS]
Units LPS
[COORDINATES]
works 1 1
a 3 1
b 5 1
c 7 1
[END]
"""
needs_wntr = pytest.mark.skipif(not find_spec("wntr"), reason="the wntr extra is not installed")


def as_matrix(problem):
    matrix = np.full((len(problem.weight), len(problem.candidates.ids)), np.nan)
    matrix[problem.scenario, problem.sensor] = problem.impact
    return matrix


def net3():
    return Path(find_spec("wntr").origin).parent / "library" / "networks" / "Net3.inp"


@needs_wntr
def test_a_straight_main_gives_its_travel_times_flow_and_scale(tmp_path):
    (model := tmp_path / "main.inp").write_text(MAIN)
    problem = from_epanet(model, horizon=6 * 3600, starts=[0, 3600])
    expected = np.array([[5, 15, 25], [np.nan, 5, 15], [np.nan, np.nan, 5]]).repeat(2, axis=0)
    assert as_matrix(problem) == pytest.approx(expected, nan_ok=True)
    sites = problem.network.sites
    assert [(sites[a], sites[b]) for a, b in problem.network.edges] == [
        ("works", "a"),
        ("a", "b"),
        ("b", "c"),
    ]
    assert np.ptp(problem.network.xy[:, 0]) == pytest.approx(1800)
    drawn = from_epanet(model, horizon=6 * 3600, objective="impact")
    assert drawn.miss == pytest.approx([0.070686 * 7200] * 3, rel=0.05)


@needs_wntr
def test_net3_gives_the_published_impacts(shared_data):
    problem = from_epanet(net3())
    ids, table = (
        problem.candidates.ids,
        pd.read_csv(shared_data / "placement" / "net3_impact_minutes.csv", dtype=str),
    )
    minutes = as_matrix(problem)[
        [ids.index(name[1:]) for name in table.Scenario], [*map(ids.index, table.Sensor)]
    ]
    assert len(problem.impact) == len(table)
    assert minutes == pytest.approx(table.Impact.astype(float), abs=5)


@needs_wntr
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("site,x\n1,2\n", "EPANET model"),
        (MAIN.replace("2 a b", "2 a nowhere"), "nowhere"),
        (MAIN.replace("[RESERVOIRS]", "alone 0 1\n[RESERVOIRS]"), "alone"),
    ],
    ids=range(3),
)
def test_a_bad_model_is_refused(tmp_path, text, message):
    (tmp_path / "bad.inp").write_text(text)
    with pytest.raises(spotmesh.InputError, match=message):
        from_epanet(tmp_path / "bad.inp")


@needs_wntr
def test_from_an_epanet_file_to_a_station(cli, tmp_path):
    options = ("--sensors", 8, "--radio-range", "500m", "--out", "plan", "--report", "plan.html", "--json")
    answer = json.loads(cli("place", "--epanet", net3(), *options, cwd=tmp_path).stdout)
    cli("init", "station", "--sites", "plan/sites.csv", "--edges", "plan/edges.csv", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["plan", "plan.html", "station"]
    network = spotmesh.read_network(tmp_path / "station" / "sites.csv", tmp_path / "station" / "edges.csv")
    assert [*network.sites] == answer["sensors"] + [relay["site"] for relay in answer["mesh"]["relays"]]
    assert {network.sites[site] for site in network.edges.ravel()} == set(answer["sensors"])
    with (config := tmp_path / "station" / "spotmesh.toml").open("a") as file:
        file.write((tmp_path / "plan" / "relays.toml").read_text())
    settings = load_settings(config)
    assert [site for site in network.sites if settings.node(site).sensors != ()] == answer["sensors"]


@pytest.mark.parametrize("distance", [50.0, 2000.0])
def test_a_plume_carries_all_that_is_released(distance):
    across, up = np.meshgrid(np.linspace(-1, 1, 801) * distance, (np.arange(400) + 0.5) / 400 * distance)
    level = dilution(np.full(up.shape, distance), across, up, 10.0, 3.0, np.array([0.08, 0.06, 0.0015, -0.5]))
    assert level.sum() * (distance / 400) ** 2 * 3.0 == pytest.approx(1, rel=1e-3)


def test_sensors_go_downwind_and_the_dearer_type_only_where_it_is_needed():
    sources = pd.DataFrame({"x": [0], "y": [0]})
    wind = pd.DataFrame(
        {"direction": ["W", "0", "E"], "speed": [2, 4, 1], "frequency": [6, 3, 0], "stability": "A"}
    )
    sites = pd.DataFrame({"site": ["east", "south", "west"], "x": [120, 0, -100], "y": [0, -1200, 0]})
    types = pd.DataFrame({"type": ["cheap", "fine"], "cost": [1, 5], "threshold": [5, 0.01]})
    problem = from_plume(sources, wind, sites, types=types)
    plan = spotmesh.place(problem, budget=6)
    assert (plan.sensors, plan.seen) == (["east:cheap", "south:fine"], 1)
    assert plan.objective == pytest.approx((6 * 1 + 3 * 5) / 9, rel=0.05)
    kept = from_plume(sources, wind, sites.assign(installed=["fine", "", "no"]), types=types)
    assert spotmesh.place(kept, budget=5).sensors == ["east:fine", "south:fine"]
    with pytest.raises(spotmesh.InputError, match="row 1: direction is 'up'"):
        from_plume(sources, wind.assign(direction="up"), sites)
