import json

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import poisson

import spotmesh
from benchmarks.point_scenarios import GRID, in_polygons, instance
from spotmesh.scanning.points import density, rsvc
from spotmesh.scanning.points.density import Crowding, Intensity

METHODS = ["rnnh", "rsvc"]


def scan(points, method, **options):
    options = {"xy": points.xy, "replicates": 19, "threads": 1} | options
    return spotmesh.scan(cases=points.cases, controls=1 - points.cases, method=method, **options)


def signed_area(ring):
    return (ring[:-1, 0] @ ring[1:, 1] - ring[1:, 0] @ ring[:-1, 1]) / 2


def test_the_baseline_density_equals_a_plain_sum_of_kernels():
    rng = np.random.default_rng(0)
    xy, weights, probes = rng.random((20, 2)), rng.integers(1, 5, 20) * 1.0, rng.random((50, 2))
    widths = 0.6 * np.sort(cdist(xy, xy))[:, density.WIDTH_NEIGHBOUR]
    kernels = np.exp(-0.5 * (cdist(probes, xy) / widths) ** 2) / (2 * np.pi * widths**2)
    floor = 3 / 20 / np.ptp(xy, axis=0).max() ** 2
    assert Intensity(xy, weights, 7)(probes) == pytest.approx(7 * (kernels @ weights / weights.sum() + floor))


def test_the_joining_distance_shrinks_where_the_baseline_is_dense():
    points = instance(0, 0)
    crowding = Crowding(points.xy, points.cases * 1.0, 1.0 - points.cases)
    reach = np.sort(cdist(crowding.points, crowding.points))[:, density.CROWD - 1]
    chance = poisson.sf(density.CROWD - 2, crowding.usual * np.pi * reach**2)
    assert np.array_equal(crowding.crowded, chance < density.CHANCE)
    # The two circles are about equally thick with cases. The first 100 lie among the baseline.
    assert crowding.crowded[:100].mean() < 0.15
    assert crowding.crowded[100:200].mean() > 0.95


def test_the_sphere_is_the_smallest_by_a_general_solver():
    points = instance(0, 1)
    xy, cases = points.xy[::6], points.cases[::6] * 1.0
    crowding = Crowding(xy, cases, 1 - cases)
    members = np.arange(17, 34)
    sphere, count = rsvc.Sphere(crowding, members), len(crowding.points)
    variance = 1 / (crowding.usual + (rsvc.WIDEST * sphere.spacing) ** -2)
    gram = rsvc.kernel(crowding.points, variance, crowding.points, variance)
    assert np.linalg.eigvalsh(gram).min() > -1e-9
    most = 1 / (count - len(members) + rsvc.SLACK * count)
    limits = {"bounds": [(0, most)] * count, "constraints": {"type": "eq", "fun": lambda a: a.sum() - 1}}
    weights = minimize(lambda a: a @ gram @ a, np.full(count, 1 / count), tol=1e-12, **limits).x
    on_sphere = (weights > 1e-5) & (weights < most - 1e-5)
    wanted = gram @ weights / (gram @ weights)[on_sphere].mean()
    assert sphere.depth(crowding.points) + rsvc.LEVEL == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_the_polygon_covers_the_hotspot_and_holds_the_clusters_own_points(method):
    points = instance(0, 2)
    best = scan(points, method).clusters[0]
    assert best.p_value == 0.05
    assert points.accuracy(in_polygons(best.polygons, GRID))[2] > 0.85
    assert len(np.setxor1d(np.flatnonzero(in_polygons(best.polygons, points.xy)), best.sites)) <= 2


def test_a_hole_is_a_ring_of_its_own_and_winds_the_other_way():
    [[outer, *holes]] = scan(instance(2, 0), "rnnh", replicates=0).clusters[0].polygons
    assert np.array_equal(outer[0], outer[-1])
    assert signed_area(outer) > 80
    assert min(map(signed_area, holes)) < -15


@pytest.mark.parametrize("method", METHODS)
def test_a_town_is_no_hotspot(method):
    points, p_values = instance(0, 3), []
    for seed in range(10):
        cases = np.random.default_rng(seed).permutation(points.cases)
        found = spotmesh.scan(
            cases=cases, controls=1 - cases, xy=points.xy, method=method, replicates=9, seed=seed
        )
        p_values.append(min((cluster.p_value for cluster in found.clusters), default=1))
    assert np.mean(p_values) > 0.35


@pytest.mark.parametrize("method", METHODS)
def test_threads_and_units_change_nothing(method):
    points = instance(1, 4)
    one, other = scan(points, method), scan(points, method, threads=3, xy=1024 * points.xy)
    assert one.null_statistics == pytest.approx(other.null_statistics)
    assert np.array_equal(one.clusters[0].sites, other.clusters[0].sites)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "xy", [np.eye(30, 2), np.arange(60.0).reshape(30, 2), np.repeat([[0, 0], [1, 1.0]], 15, axis=0)]
)
@pytest.mark.parametrize("count", [0, 1, 12, 30])
def test_degenerate_points_give_an_answer(method, xy, count):
    cases = (np.arange(30) < count).astype(int)
    found = spotmesh.scan(cases=cases, controls=1 - cases, xy=xy, method=method, replicates=3)
    assert all(cluster.observed > cluster.expected and cluster.polygons for cluster in found.clusters)


def test_what_the_methods_cannot_do_is_refused():
    with pytest.raises(spotmesh.InputError, match="coordinates"):
        spotmesh.scan(cases=[1, 0], controls=[0, 1], edges=[(0, 1)], method="rnnh")
    with pytest.raises(spotmesh.InputError, match="cases against controls"):
        spotmesh.scan(values=[1, 0], xy=np.eye(2), method="rnnh")
    with pytest.raises(spotmesh.InputError, match="totals by area"):
        spotmesh.scan(cases=[10, 30], population=[900, 900], xy=np.eye(2), method="rnnh")
    with pytest.raises(spotmesh.InputError, match="at most 3,000"):
        spotmesh.scan(cases=np.ones(3001), controls=np.ones(3001), xy=np.eye(3001, 2), method="rsvc")


def test_the_command_gives_polygons_in_degrees(cli, tmp_path):
    points, table = instance(0, 5), tmp_path / "points.csv"
    lonlat = points.xy / [100, 200] + [24, 60]
    rows = (
        f"p{n},{lat},{lon},{case},{1 - case}"
        for n, ((lon, lat), case) in enumerate(zip(lonlat, points.cases, strict=True))
    )
    table.write_text("site,lat,lon,cases,controls\n" + "\n".join(rows))
    best = json.loads(cli("scan", table, "--method", "rnnh", "--replicates", 19, "--json").stdout)[
        "clusters"
    ][0]
    polygons = [
        [(np.array(ring) - [24, 60]) * [100, 200] for ring in polygon] for polygon in best["polygons"]
    ]
    planar = scan(points, "rnnh", replicates=0).clusters[0].polygons
    assert (in_polygons(polygons, GRID) != in_polygons(planar, GRID)).sum() < 0.03 * points.hot(GRID).sum()
