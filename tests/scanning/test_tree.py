import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh.scanning.graph import graph_of, smooth
from spotmesh.scanning.ordering import descending
from spotmesh.scanning.tree import members, totals, uls_tree
from tests.scanning.oracles import upper_level_sets


@st.composite
def surfaces(draw):
    surface = draw(
        st.lists(st.sampled_from([np.nan, -1.0, 0.0, 1.0, 2.5]) | st.floats(-3, 3), min_size=1, max_size=40)
    )
    site = st.integers(0, len(surface) - 1)
    return np.array(surface), draw(st.lists(st.tuples(site, site), max_size=70))


@given(surfaces())
def test_zones_are_the_components_of_upper_level_sets(case):
    surface, edges = case
    tree = uls_tree(graph_of(edges, len(surface)), surface, -np.inf)
    nodes = np.flatnonzero(tree.is_zone)
    zones = [frozenset(members(tree, node).tolist()) for node in nodes]
    assert len(zones) == len(set(zones))
    assert set(zones) == upper_level_sets(surface, edges)
    assert totals(tree, np.ones(len(surface)))[nodes].tolist() == [len(zone) for zone in zones]


@pytest.mark.parametrize("size", [0, 1, 25, 5000])
def test_sort_is_exact_on_awkward_values(size):
    rng = np.random.default_rng(size)
    noise = rng.normal(size=size)
    lumps = rng.integers(3, size=size) + 1e-13 * noise
    for values in (noise, np.exp(60 * noise), lumps, np.zeros(size), np.where(noise > 1, np.inf, noise)):
        for floor in (-np.inf, 0.5):
            order, levels = descending(values, floor)
            assert levels.tolist() == values[order].tolist() == sorted(values[values >= floor], reverse=True)
            assert len(set(order)) == len(order)


def test_smoothing_counts_each_neighbour_once():
    graph = graph_of([(0, 1), (1, 0), (1, 1), (1, 2)], 4)
    assert smooth(graph, np.array([1.0, 10, 100, 1000])).tolist() == [11, 111, 110, 1000]
