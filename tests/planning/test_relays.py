from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import spotmesh
from spotmesh.planning.placement import from_distances
from spotmesh.planning.placement.relays import relay_points


def is_one_mesh(xy, reach):
    return connected_components(cdist(xy, xy) <= reach)[0] == 1


@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 1500)), min_size=1, max_size=9))
def test_relays_join_any_nodes(nodes):
    xy = np.array(nodes, float)
    relays = relay_points(xy, 250.5)
    assert is_one_mesh(np.vstack([xy, relays]), 250.5)
    assert bool(len(relays)) != is_one_mesh(xy, 250.5)


def test_one_relay_in_the_middle_serves_three_nodes():
    angles = np.radians([0, 120, 240])
    assert relay_points(90 * np.c_[np.cos(angles), np.sin(angles)], 100) == pytest.approx(
        np.zeros((1, 2)), abs=10
    )


def test_a_mesh_in_degrees_is_still_joined_when_read_back(tmp_path):
    lon, lat = np.random.default_rng(0).random((2, 40)) * [[0.06], [0.03]] + [[179.97], [64]]
    sites = pd.DataFrame({"site": [f"={number}" for number in range(40)], "lat": lat, "lon": lon})
    plan = spotmesh.place(from_distances(sites), 6, radio_range=300, gateway="=0", installed=["=1"])
    files = plan.write(tmp_path)
    network = spotmesh.read_network(files[0], files[2])
    assert {*plan.sensors, "=0", "=1", *plan.mesh.relays} == set(network.sites)
    assert is_one_mesh(network.xy, 300)
    assert network.lengths.max() <= 300
    assert {network.sites[end] for end in spotmesh.read_network(*files[:2]).edges.ravel()} == set(
        plan.sensors
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_budget_pays_for_relays_too(seed):
    xy = np.random.default_rng(seed).random((12, 2)) * 1000
    problem = from_distances(
        pd.DataFrame({"site": [*"abcdefghijkl"], "x": xy[:, 0], "y": xy[:, 1], "cost": 3})
    )
    plan = spotmesh.place(problem, budget=14, radio_range=200, relay_cost=1)
    best = min(
        cdist(xy, xy[[*some]]).min(axis=1).sum()
        for size in range(1, 5)
        for some in combinations(range(12), size)
        if 3 * size + len(relay_points(xy[[*some]], 200)) <= 14
    )
    assert plan.cost == 3 * len(plan.sensors) + len(plan.mesh.relays) <= 14
    assert is_one_mesh(plan.mesh.network.xy, 200)
    assert plan.bound <= best <= plan.objective + 1e-6 <= 1.15 * best


def test_a_hopeless_range_and_overwriting_a_users_file_are_refused(tmp_path):
    problem = from_distances(pd.DataFrame({"site": ["a", "b"], "x": [0, 1e6], "y": 0}))
    with pytest.raises(spotmesh.InputError, match="over the limit"):
        spotmesh.place(problem, 2, radio_range=10)
    assert "more gateways" in spotmesh.place(problem, 2, radio_range=5000).notes[0]
    spotmesh.place(problem, 2, radio_range=5000).write(tmp_path)
    files = spotmesh.place(problem, 2).write(tmp_path)
    assert set(tmp_path.iterdir()) == set(files)
    files[0].write_text("site,x,y\na,0,0\n")
    with pytest.raises(spotmesh.InputError, match="would be lost"):
        spotmesh.place(problem, 2).write(tmp_path)
    assert files[0].read_text() == "site,x,y\na,0,0\n"
