"""What `scan` takes as arrays, and what it refuses."""

import json
import re

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from spotmesh import InputError, scan
from tests.scanning.maps import block, grid

GOOD = {"cases": [1, 2, 9], "population": [10, 10, 10], "edges": [(0, 1), (1, 2)]}
VALUES = {"cases": None, "population": None, "values": [1, 2, 3]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cases": [1, np.nan, 2]}, "cases[1] is nan"),
        ({"cases": [1, -2, 2]}, "cases[1] is -2: it cannot be negative"),
        ({"cases": [1, 2.5, 2]}, "cases[1] is 2.5: it must be a whole number"),
        ({"cases": ["a", "b", "c"]}, "cases must be an array of numbers"),
        ({"cases": []}, "give an entry for each site"),
        ({"cases": [1e11, 0, 0]}, "at most 10,000,000,000 cases"),
        ({"population": [10, 10]}, "population has the shape (2,), but cases has (3,)"),
        ({"population": [10, np.inf, 10]}, "population[1] is inf"),
        ({"population": [10, 10, 0]}, "cases[2] is 9: but its population is 0"),
        ({"population": None}, "needs expected or controls or population"),
        ({"population": [10, 10, 8], "model": "bernoulli"}, "more than its population"),
        ({"edges": [(0, 3)]}, "edges[0, 1] is 3: it must be an index from 0 to 2"),
        ({"edges": [(-1, 2)]}, "edges[0, 0] is -1"),
        ({"edges": [(0, 1, 2)]}, "edges must be pairs"),
        ({"edges": None}, "give edges, or the sites' coordinates"),
        ({"lengths": [1]}, "one entry for each of the edges"),
        ({"xy": [(0, 0), (1, 1)]}, "3 sites need (3, 2)"),
        ({"lonlat": [(0, 0), (1, 100), (2, 2)]}, "(longitude, latitude)"),
        ({"method": "circular"}, "circles need each site's coordinates"),
        ({"method": "circluar"}, "did you mean 'circular'"),
        ({"replicas": 9}, "did you mean 'replicates'"),
        ({"replicates": -1}, "replicates must be a whole number"),
        ({"max_share": 50}, "max_share must be above 0 and at most 1"),
        ({"max_share": np.nan}, "max_share must be above 0"),
        ({"max_radius": 5}, "max_radius is for the circular and network methods"),
        ({"gumbel": True, "method": "uls"}, "Gumbel p-values hold for"),
        ({"prospective": True}, "need data over time"),
        ({"values": [1, 2, 3]}, "either cases or values"),
        ({"model": "normal"}, "not for cases"),
        ({"model": "bernoulli", "covariates": [1, 2, 3]}, "no use for covariates"),
        ({"model": "bernoulli", "null": "sar"}, "poisson, normal or lognormal"),
        (
            VALUES | {"values": [1, 0, 3], "model": "gamma"},
            "values[1] is 0: the gamma model needs values above 0",
        ),
        (VALUES | {"site": [0, 1]}, "site has the shape (2,)"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=re.escape(message)):
        scan(**GOOD | change)


def test_too_many_circles_are_refused_at_once():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="set max_sites or max_radius"):
        scan(values=rng.normal(size=50_000), xy=rng.random((50_000, 2)), method="circular")


@pytest.mark.parametrize("method", ["multiscale", "uls", "circular", "network"])
@pytest.mark.parametrize(
    "data",
    [
        {"cases": [0] * 9, "population": 5},
        {"cases": [3] * 9, "population": 0.7},
        {"values": [0.1] * 9},
        {"values": [0.1] * 9, "model": "gamma"},
        {"cases": [2] * 9, "controls": 0},
    ],
)
def test_flat_data_have_no_cluster(method, data):
    result = scan(**data, **grid(3), method=method, replicates=19)
    assert result.clusters == []
    assert np.isfinite(result.null_statistics).all()
    assert result.as_frame().columns[0] == "sites"


@pytest.mark.filterwarnings("error")
@settings(max_examples=250)
@given(st.data())
def test_odd_little_maps_give_sound_results(data):
    sites, steps = data.draw(st.integers(1, 7)), data.draw(st.sampled_from([1, 1, 3]))

    def table(choices, columns=steps):
        cells = st.lists(st.sampled_from(choices), min_size=sites * columns, max_size=sites * columns)
        return np.reshape(data.draw(cells), (sites, columns)).astype(float)

    model = data.draw(
        st.sampled_from(["poisson", "bernoulli", "expectation", "normal", "lognormal", "gamma"])
    )
    if model in ("normal", "lognormal", "gamma"):
        arguments = {"values": table([1e-9, 1, 1, 2, 1e12])}
    else:
        people = table([0, 1, 2, 1000]) + (np.arange(sites) == 0)[:, None]
        arguments = {
            "cases": np.minimum(table([0, 0, 1, 900]), people),
            "expected" if model == "expectation" else "population": people,
        }
    site = st.integers(0, sites - 1)
    xy, edges = table([0, 1, 1e6], 2), data.draw(st.none() | st.lists(st.tuples(site, site), max_size=9))
    assume(sites == 1 or edges is not None or (xy != xy[0]).any())  # all at one position is refused
    result = scan(
        **arguments, model=model, xy=xy, edges=edges, replicates=9,
        method=data.draw(st.sampled_from(["multiscale", "multiscale", "uls", "circular", "network"])),
        direction=data.draw(st.sampled_from(["high", "low", "both"])),
        max_share=data.draw(st.sampled_from([0.01, 0.5, 1])),
    )  # fmt: skip
    assert np.isfinite(result.null_statistics).all()
    assert all(
        0.1 <= cluster.p_value <= 1 and 0 <= cluster.llr < np.inf and len(cluster.sites)
        for cluster in result.clusters
    )
    json.dumps([result.as_json(), result.as_geojson()], allow_nan=False)


@pytest.mark.parametrize("method", ["multiscale", "uls", "circular"])
def test_a_raster_is_a_grid_and_its_masked_cells_are_left_out(method):
    inside = block(10, slice(2, 5), slice(5, 8))
    values = np.random.default_rng(1).normal(size=100) + 8 * inside
    as_raster = scan(values=values.reshape(10, 10), method=method, replicates=19)
    assert as_raster.labels().reshape(10, 10)[2:5, 5:8].tolist() == [[1] * 3] * 3
    values[36] = np.nan
    holed = scan(values=np.ma.masked_invalid(values.reshape(10, 10)), method=method, replicates=19)
    assert set(holed.clusters[0].sites) == set(np.flatnonzero(inside)) - {36}


def test_circles_are_measured_over_the_earth_and_across_the_date_line():
    lonlat = [(179.9, 0), (-179.9, 0), (170, 0), (-170, 0), (0, 0)]
    [cluster] = scan(cases=[50, 50, 5, 5, 5], population=1, lonlat=lonlat, method="circular").clusters
    assert cluster.sites.tolist() == [0, 1]
    assert cluster.radius == pytest.approx(22_239, abs=1)
