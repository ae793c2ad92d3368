"""Every method against its definition, on the data and on the replicates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spotmesh.scanning import scan
from spotmesh.scanning.engine import split_arguments
from spotmesh.scanning.graph import edges_over_time
from spotmesh.scanning.likelihood import Likelihood, curvature, gain
from spotmesh.scanning.nulls import plain_null
from spotmesh.scanning.sample import sample_of
from tests.scanning import oracles
from tests.scanning.maps import data_for, grid

SIDES = {"high": [1], "low": [-1], "both": [1, -1]}


@st.composite
def small_maps(draw):
    """Tiny numbers, so that ties, empty sites, shared positions and islands are common."""
    sites = draw(st.integers(1, 12))

    def column(low, high):
        return np.array(draw(st.lists(st.integers(low, high), min_size=sites, max_size=sites)), float)

    people = column(0, 6)
    people[0] += 1
    site = st.integers(0, sites - 1)
    return {
        "cases": np.minimum(column(0, 4), people),
        "population": people,
        "edges": draw(st.lists(st.tuples(site, site), max_size=20)),
        "xy": np.column_stack([column(0, 3), column(0, 3)]),
        "model": draw(st.sampled_from(["poisson", "bernoulli"])),
        "max_share": draw(st.sampled_from([0.2, 0.5, 1.0])),
    }


def scored(zones, model, y, w, sides, share=0.5, fewest=0):
    def score(zone, side):
        allowed = w[list(zone)].sum() <= share * w.sum() + 1e-9 and (
            side < 0 or y[list(zone)].sum() >= fewest
        )
        return oracles.llr(model, zone, y, w, side) if allowed else 0.0

    return [(max(score(zone, side) for side in sides), zone) for zone in zones]


def best(scores):
    return max((score for score, _ in scores), default=0.0)


def replicates_of(arguments, count):
    sample = sample_of(*split_arguments(arguments))
    return plain_null(sample, 0).draw(0, count), sample


@given(small_maps())
def test_uls_on_counts(data):
    def zones(cases):
        rate = cases / np.maximum(data["population"], 1)
        found = oracles.upper_level_sets(rate, data["edges"])
        return scored(found, data["model"], cases, data["population"], [1], data["max_share"])

    result = scan(**data, method="uls", replicates=6, max_clusters=20)
    expected = oracles.best_apart(zones(data["cases"]))
    assert [cluster.llr for cluster in result.clusters][:1] == pytest.approx(expected[:1])
    if len(set(np.round([score for score, _ in zones(data["cases"]) if score], 9))) == sum(
        score > 0 for score, _ in zones(data["cases"])
    ):
        assert [cluster.llr for cluster in result.clusters] == pytest.approx(expected)
    assert result.null_statistics == pytest.approx(
        [best(zones(cases)) for cases in replicates_of(data, 6)[0]]
    )


@given(small_maps(), st.sampled_from(list(SIDES)))
def test_circles_on_counts(data, direction):
    windows = {window for windows in oracles.circles(data["xy"]) for window in windows}

    def highest(cases):
        return best(
            scored(windows, data["model"], cases, data["population"], SIDES[direction], data["max_share"], 2)
        )

    result = scan(**data, method="circular", direction=direction, replicates=4)
    assert (result.clusters[0].llr if result.clusters else 0) == pytest.approx(highest(data["cases"]))
    assert result.null_statistics == pytest.approx([highest(cases) for cases in replicates_of(data, 4)[0]])


@pytest.mark.parametrize("direction", ["high", "low"])
@pytest.mark.parametrize("model", ["poisson", "bernoulli", "expectation", "normal", "lognormal", "gamma"])
@pytest.mark.parametrize("method", ["uls", "circular", "network"])
def test_every_model_with_every_zone(method, model, direction):
    rng, [side] = np.random.default_rng(1), SIDES[direction]
    layout = grid(4) | {"lengths": rng.uniform(1, 2, 24)}
    data = data_for(model, rng, np.ones(16))
    y = data.get("cases", data.get("values")).astype(float)
    w = data.get("population", data.get("expected", np.ones(16)))

    def highest(y):
        if method == "uls":
            zones = oracles.upper_level_sets(side * y / w, layout["edges"].tolist())
        else:
            grown = (
                oracles.circles(layout["xy"])
                if method == "circular"
                else oracles.path_windows(16, layout["edges"], layout["lengths"])
            )
            zones = {window for windows in grown for window in windows}
        return best(scored(zones, model, y, w, [side]))

    result = scan(**data, **layout, method=method, direction=direction, replicates=1)
    [replicate], _ = replicates_of(data | layout, 1)
    shuffled = np.sort(y)[replicate.argsort().argsort()] if "values" in data else replicate
    assert result.clusters[0].llr == pytest.approx(highest(y), rel=1e-6)
    assert result.null_statistics[0] == pytest.approx(highest(shuffled), rel=1e-5)


@pytest.mark.parametrize("direction", ["high", "low"])
@pytest.mark.parametrize("model", ["poisson", "bernoulli", "expectation", "normal", "gamma"])
@pytest.mark.parametrize(("method", "share"), [("uls", 0.5), ("uls", 0.05), ("circular", 0.5)])
def test_shortcuts_in_replicates_change_no_answer(method, share, model, direction):
    """Replicates skip work by bounds. The data are scanned in full, so each replicate is scanned as data."""
    data = data_for(model, np.random.default_rng(2), np.ones(400)) | grid(20)
    data |= {"method": method, "direction": direction, "max_share": share}
    draws, _ = replicates_of(data, 12)
    name = "values" if "values" in data else "cases"
    in_full = [scan(**data | {name: draw}, replicates=0, max_clusters=1).clusters[0].llr for draw in draws]
    assert scan(**data, replicates=12).null_statistics == pytest.approx(in_full, rel=1e-5)


@given(st.integers(0, 4), st.floats(0.01, 0.99), st.floats(0.001, 0.999), st.floats(0, 1))
def test_the_bound_is_a_true_bound(kind, mean, share, fraction):
    model, w = Likelihood(kind, mean, 1000.0, 0.0), 1000 * share
    low, high = (max(0, 1000 * mean - 1000 + w), min(w, 1000 * mean)) if kind == 1 else (0, 1000 * mean)
    y = low + fraction * (high - low)
    excess = y - mean * w
    assert gain(model, y, w) <= excess**2 * curvature(model, excess, w) * (1 + 1e-9) + 1e-12


@pytest.mark.parametrize("prospective", [False, True])
@pytest.mark.parametrize("model", ["poisson", "permutation"])
@pytest.mark.parametrize("method", ["circular", "uls"])
def test_space_and_time(method, model, prospective):
    sites, steps, layout = 9, 6, grid(3)
    data = data_for(model, np.random.default_rng(3), np.ones((sites, steps))) | layout
    limits = {"prospective": prospective, "min_duration": 2, "max_duration": 3}
    cases = data["cases"]
    w = data.get("population", np.outer(cases.sum(axis=1), cases.sum(axis=0))).T.ravel()
    edges = edges_over_time(layout["edges"], sites, steps).tolist()

    def highest(y):
        if method == "uls":
            zones = oracles.upper_level_sets(
                np.where((np.arange(len(y)) >= 3 * sites) | (not prospective), y / w, np.nan), edges
            )
        else:
            by_site = w.reshape(steps, sites).sum(axis=0)
            windows = {
                window
                for row in oracles.circles(layout["xy"])
                for window in row
                if by_site[list(window)].sum() <= w.sum() / 2
            }
            spans = [range(start, end) for end in range(steps + 1) for start in range(end)]
            zones = {
                frozenset(step * sites + site for step in span for site in window)
                for window in windows
                for span in spans
            }
        zones = [zone for zone in zones if 1 <= max(zone) // sites - min(zone) // sites <= 2]
        return best(
            scored(
                [zone for zone in zones if max(zone) // sites == steps - 1 or not prospective],
                "poisson",
                y,
                w,
                [1],
            )
        )

    result = scan(**data, **limits, method=method, replicates=3)
    assert result.clusters[0].llr == pytest.approx(highest(cases.T.ravel()))
    assert result.null_statistics == pytest.approx([highest(y) for y in replicates_of(data, 3)[0]])
    assert result.clusters[0].recurrence == (1 / result.clusters[0].p_value if prospective else None)


def test_tied_sites_enter_together():
    """Entering in row order, the first few of the tied sites would make a zone."""
    cases = np.r_[np.full(8, 5), np.zeros(4)]
    line = [(site, site + 1) for site in range(11)]
    assert scan(cases=cases, population=1, edges=line, method="uls", replicates=0).clusters == []


@pytest.mark.parametrize("limit", [{"max_sites": 7}, {"max_radius": 0.1}, {"max_share": 0.03}])
def test_limited_circles_among_clumped_points(limit):
    rng = np.random.default_rng(4)
    xy = rng.normal(size=(300, 2)) * rng.choice([0.01, 0.3, 5], (300, 1))
    values = rng.normal(size=300)
    distances = np.linalg.norm(xy[:, None] - xy, axis=2)
    sizes, nearest = np.arange(1, 301), distances.argsort(axis=1)
    allowed = (sizes <= limit.get("max_sites", 300 * limit.get("max_share", 0.5))) & (
        np.sort(distances) <= limit.get("max_radius", np.inf)
    )
    rise = (values - values.mean())[nearest].cumsum(axis=1) / np.sqrt(sizes * (300 - sizes) + 1e-9) * allowed
    centre, size = np.unravel_index(rise.argmax(), rise.shape)
    [cluster] = scan(values=values, xy=xy, method="circular", replicates=0, max_clusters=1, **limit).clusters
    assert set(cluster.sites) == set(nearest[centre, : size + 1])
    assert cluster.radius == pytest.approx(distances[cluster.centre, cluster.sites].max())
