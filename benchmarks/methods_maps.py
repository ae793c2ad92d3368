"""Point hotspots and the Bayesian map, beside the scan's usual methods."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree

import spotmesh
from benchmarks.bayes_simulation import draw_prior
from benchmarks.harness import SHARED, best_seconds, command, figure
from benchmarks.point_scenarios import GRID, SCENARIOS, in_polygons, instance
from spotmesh.scanning.graph import grid_edges

_REPLICATES = {"rnnh": 39, "rsvc": 39, "circular": 199, "multiscale": 199}
SIDE = 10
EDGES = grid_edges(SIDE, SIDE)
CELLS = np.indices((SIDE, SIDE)).reshape(2, -1).T


def points(full):
    for scenario, name in enumerate(SCENARIOS):
        instances = [instance(scenario, seed) for seed in range(30)]
        for method, replicates in _REPLICATES.items():
            scores = [one.accuracy(_area(one, method, 999 if full else replicates)) for one in instances]
            figure(
                f"{name}, {method}: precision, recall, F",
                " ".join(f"{x:.3f}" for x in np.mean(scores, axis=0)),
            )


def _area(one, method, replicates):
    """What the significant clusters cover: polygons, circles, or the ground nearest to their points."""
    # The hotspot may hold over half of the points, which the default share would deny to the others.
    options = {"method": method, "replicates": replicates, "max_share": 0.6, "threads": 1}
    found = spotmesh.scan(cases=one.cases, controls=1 - one.cases, xy=one.xy, **options)
    covered = np.zeros(len(GRID), bool)
    for cluster in (cluster for cluster in found.clusters if cluster.p_value <= 0.05):
        if cluster.polygons:
            covered |= in_polygons(cluster.polygons, GRID)
        elif method == "circular":
            covered |= np.hypot(*(GRID - one.xy[cluster.centre]).T) <= cluster.radius
        else:
            covered |= np.isin(KDTree(one.xy).query(GRID)[1], cluster.sites)
    return covered


def faint_points(full):
    rng, found = np.random.default_rng(0), {"rnnh": [], "rsvc": [], "multiscale": []}
    for _ in range(100 if full else 20):
        xy = rng.random((500, 2))
        cases = rng.random(500) < np.where(np.hypot(*(xy - 0.5).T) < 0.25, 0.55, 0.3)
        for method, hits in found.items():
            clusters = spotmesh.scan(
                cases=cases * 1, controls=1 - cases, xy=xy, method=method, replicates=39
            ).clusters
            hits.append(any(cluster.p_value <= 0.05 for cluster in clusters))
    for method, hits in found.items():
        figure(f"a wide disc at 1.8 times the risk: power of {method}", np.mean(hits))


def calibration(full):
    rng, maps = np.random.default_rng(0), 600 if full else 100
    _, chance, effect = draw_prior(EDGES, SIDE**2, maps, rng)
    raised = rng.random(chance.shape) < chance
    # The level is measured from the overall rate, so its prior hardly matters, and it is left at zero.
    _calibrate("drawn from the prior", raised, rng.poisson(15 * np.exp(np.minimum(raised * effect, 5))))
    planted = np.array([_patches(rng, number % 4) for number in range(maps)])
    _calibrate(
        "0 to 3 planted patches", planted, rng.poisson(15 * (1 + planted * rng.uniform(0.3, 1, (maps, 1))))
    )


def _patches(rng, count):
    centres = rng.uniform(0, SIDE - 1, (count, 1, 2))
    return (np.linalg.norm(CELLS - centres, axis=2) <= rng.uniform(1, 2, (count, 1))).any(axis=0)


def _calibrate(name, raised, cases):
    said = {}
    for method, replicates in (("bayes", 19), ("multiscale", 99)):
        options = {"population": np.ones(SIDE**2), "edges": EDGES, "method": method, "replicates": replicates}
        said[method] = np.array([spotmesh.scan(cases=row, threads=1, **options).posterior for row in cases])
        figure(f"{name}: Brier score of {method}", ((said[method] - raised) ** 2).mean())
    band = np.digitize(said["bayes"], [0.05, 0.2, 0.5, 0.8, 0.95])
    for number in np.unique(band):
        held = band == number
        label = f"{name}: of {held.sum():,} sites given {said['bayes'][held].mean():.3f}, truly raised"
        figure(label, raised[held].mean())


def map_speed(full):
    folder = SHARED / "data" / "scans" / "nc_sids"
    arguments = ("scan", folder / "sites.csv", "--edges", folder / "edges.csv", "--method", "bayes", "--json")
    figure(
        "bayes on NC SIDS, whole process", min(command(*arguments).seconds for _ in range(2)), "s", "under 5"
    )
    rng = np.random.default_rng(0)
    for side in (32, 100) if full else (32,):
        rates = 15 + 10 * (np.hypot(*np.indices((side, side)) - side / 2) < side / 8)
        data = {"cases": rng.poisson(rates), "population": np.ones((side, side))}
        _time(f"bayes, {side**2:,} sites", method="bayes", **data)
    for method, count in product(("rnnh", "rsvc"), (400, 4000) if full else (400,)):
        xy = rng.normal(size=(count, 2))
        cases = rng.random(count) < np.where(np.hypot(*(xy - 1).T) < 0.7, 0.9, 0.3)
        _time(
            f"{method}, {count:,} points, 999 replicates",
            method=method,
            cases=cases * 1,
            controls=1 - cases,
            xy=xy,
        )


def _time(name, **arguments):
    figure(name, best_seconds(lambda: spotmesh.scan(**arguments), 1), "s")
