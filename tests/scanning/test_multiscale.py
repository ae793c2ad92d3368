import itertools

import numpy as np
import pytest

from spotmesh.scanning import scan
from spotmesh.scanning.graph import graph_of
from spotmesh.scanning.multiscale import _noise
from spotmesh.scanning.trails import GOING_ON, _course, _forwards, _onwards
from tests.scanning.maps import block, data_for, f_measure, grid
from tests.scanning.oracles import components

ROWS, COLUMNS = np.indices((30, 30)).reshape(2, -1)
SHAPES = {
    "disc": np.hypot(ROWS - 12, COLUMNS - 15) < 3,
    "ring": abs(np.hypot(ROWS - 14, COLUMNS - 15) - 7) < 1,
    "plume": (abs(ROWS - 15 - 3 * np.sin(COLUMNS / 4)) < 1.1) & (abs(COLUMNS - 15) < 11),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("model", ["poisson", "bernoulli", "expectation", "normal", "lognormal", "gamma"])
def test_any_shape_is_found_and_outlined(shape, model):
    inside, layout = SHAPES[shape], grid(30)
    result = scan(**data_for(model, np.random.default_rng(1), 1 + 1.2 * inside), **layout, replicates=39)
    first = result.clusters[0]
    assert first.p_value == 1 / 40
    assert f_measure(first.sites, inside) > 0.75
    assert len(components(first.sites.tolist(), layout["edges"].tolist())) == 1
    assert result.posterior[inside].mean() > 0.65 > 0.03 > result.posterior[~inside].mean()


def test_high_and_low_clusters_are_told_apart_and_never_overlap():
    high, low = block(20, slice(2, 6), slice(2, 6)), block(20, slice(12, 17), slice(10, 14))
    values = np.random.default_rng(2).normal(size=400) + 4 * high - 4 * low
    result = scan(values=values.reshape(20, 20), direction="both", replicates=99)
    found = {cluster.direction: cluster.sites for cluster in result.clusters[:2]}
    assert min(f_measure(found["high"], high), f_measure(found["low"], low)) > 0.9
    named = np.concatenate([cluster.sites for cluster in result.clusters])
    assert len(named) == len(set(named))
    assert [cluster.p_value for cluster in result.clusters] == sorted(
        cluster.p_value for cluster in result.clusters
    )


@pytest.mark.parametrize("limit", [{"max_sites": 10}, {"max_share": 0.025}])
def test_outlines_keep_the_limits(limit):
    values = np.random.default_rng(3).normal(size=400) + 3 * block(20, slice(2, 9), slice(2, 9))
    assert (
        max(
            len(cluster.sites) for cluster in scan(values=values, **grid(20), **limit, replicates=39).clusters
        )
        <= 10
    )


def test_a_cluster_never_jumps_between_pipes():
    """Two pipes lie side by side, and only the edges say that they are apart."""
    along, pipe = np.tile(np.arange(60), 2), np.repeat([0, 1], 60)
    edges = [(site, site + 1) for site in range(119) if site != 59]
    values = np.random.default_rng(4).normal(size=120) + 4 * (abs(along - 30) < 4)
    for coordinates in ({"xy": np.column_stack([along, pipe * 0.01])}, {}):
        clusters = scan(values=values, edges=edges, **coordinates, replicates=99).clusters
        assert sorted(np.unique(pipe[cluster.sites]).tolist() for cluster in clusters[:2]) == [[0], [1]]


def test_a_moving_cluster_is_followed_through_time():
    risk = np.ones((12, 12, 10))
    for step in range(4, 9):
        risk[4:7, step - 3 : step, step] = 4
    cases = np.random.default_rng(5).poisson(10 * risk)
    first = scan(cases=cases, population=1, replicates=39).clusters[0]
    assert (first.start, first.end, first.p_value) == (4, 8, 1 / 40)
    assert (first.slices[-1] % 12).mean() - (first.slices[0] % 12).mean() > 2


def test_noise_after_smoothing():
    edges = np.random.default_rng(6).integers(15, size=(25, 2))
    once = np.eye(15)
    once[tuple(np.r_[edges, edges[:, ::-1]].T)] = 1
    expected = [(np.linalg.matrix_power(once, passes) ** 2).sum(axis=1) for passes in (1, 2, 3)]
    assert _noise(graph_of(edges, 15), 3) == pytest.approx(np.array(expected))


def test_trails_are_summed_as_if_listed():
    rng = np.random.default_rng(7)
    edges, ratios = (
        {tuple(sorted(pair)) for pair in rng.integers(8, size=(16, 2)).tolist() if pair[0] != pair[1]},
        rng.gamma(2, size=8),
    )
    ending, through = np.zeros(8), np.zeros(8)
    for trail in itertools.chain.from_iterable(
        itertools.combinations(range(8), size) for size in range(1, 9)
    ):
        if set(itertools.pairwise(trail)) <= edges:
            weight = ratios[list(trail)].prod() * np.prod(
                [GOING_ON / sum(b == site for _, b in edges) for site in trail[1:]]
            )
            ending[trail[-1]] += weight
            through[list(trail)] += weight
    course, sums = _course(graph_of(list(edges), 8), np.arange(8.0)), np.empty((8, 1))
    _forwards(course, ratios[:, None].copy(), sums, np.ones(1))
    assert sums[:, 0] == pytest.approx(ending)
    assert sums[:, 0] * _onwards(course, ratios) == pytest.approx(through)
