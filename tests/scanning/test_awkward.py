"""Small, odd but ordinary inputs: each gets the right answer or says what is wrong."""

import json

import numpy as np
import pandas as pd
import pytest

from spotmesh import InputError, scan
from spotmesh.network import Network
from spotmesh.reports.scan import write_scan_report
from spotmesh.reports.sitemap import Group, site_map
from spotmesh.scanning.wording import when

LINE = pd.DataFrame({"site": [f"{site:03}" for site in range(10)], "x": range(10), "y": 0})
COUNTS = LINE.assign(cases=[30, 30] + [4] * 8, population=100)
METHODS = ("multiscale", "uls", "circular")


def found(table, **options):
    document = json.loads(json.dumps(scan(table, replicates=39, **options).as_json(), allow_nan=False))
    return [cluster["sites"] for cluster in document["clusters"]]


@pytest.mark.parametrize("method", METHODS)
def test_one_site_no_cases_and_equal_values_have_no_cluster(method):
    for table in (COUNTS[:1], COUNTS.assign(cases=0), COUNTS.assign(cases=3), LINE.assign(value=0.1)):
        assert found(table, method=method) == []


@pytest.mark.parametrize("method", METHODS)
def test_sites_may_share_a_position_but_not_all_of_them(method):
    assert found(COUNTS.assign(x=COUNTS.x // 2), method=method)[0] == ["000", "001"]
    with pytest.raises(InputError, match="all the sites are at one position"):
        found(COUNTS.assign(x=0), method=method)


def test_a_site_too_large_for_any_cluster_is_named():
    result = scan(COUNTS.assign(cases=[900] + [4] * 9, population=[1000] + [100] * 9), replicates=0)
    assert result.clusters == []
    assert result.notes == (
        "the site '000' is over max_share (0.5) of the whole, and so can be in no cluster",
    )
    assert scan(COUNTS, replicates=0).notes == ()


def test_a_channel_picks_its_column_of_a_wide_table():
    wide = LINE.assign(value=COUNTS.cases, no2=COUNTS.cases[::-1].to_numpy())
    assert found(wide, channel="no2")[0] == ["008", "009"]
    assert found(wide, channel="pm25")[0] == ["000", "001"]
    with pytest.raises(InputError, match="no channel 'no'"):
        found(wide.drop(columns="value"), channel="no")


@pytest.mark.parametrize(
    ("model", "lacking"), [("expectation", "'expected'"), ("permutation", "a time column")]
)
def test_a_model_names_the_column_that_it_lacks(model, lacking):
    with pytest.raises(InputError, match=f"the {model} model needs .*{lacking}$"):
        found(COUNTS, model=model)


@pytest.mark.parametrize("kind", [list, set, iter])
def test_edges_may_be_any_collection_of_pairs(kind):
    edges = kind([(site, site + 1) for site in range(9)])
    result = scan(cases=list(COUNTS.cases), population=[100] * 10, edges=edges, replicates=0)
    assert result.clusters[0].sites.tolist() == [0, 1]


def test_the_sites_of_a_cluster_add_up_to_it_over_its_own_period():
    cases = np.full((10, 6), 5)
    cases[:2, 2:4] = 30
    result = scan(cases=cases, population=100, xy=LINE[["x", "y"]], method="circular", replicates=0)
    observed, expected = result.during(best := result.clusters[0])
    assert observed.tolist() == [60, 60] + [10] * 8
    assert expected[best.sites].sum() == pytest.approx(best.expected)


def test_the_command_takes_a_radius_with_its_unit_and_checks_where_it_will_write(cli, tmp_path):
    COUNTS.assign(x=COUNTS.x * 1000).to_csv(table := tmp_path / "counts.csv", index=False)
    done = cli("scan", table, "--method", "circular", "--max-radius", "0.5km", "--replicates", 0, "--json")
    assert [len(cluster["sites"]) for cluster in json.loads(done.stdout)["clusters"]] == [1, 1]
    done = cli("scan", table, "--json", "--report", tmp_path / "none" / "page.html", exit_code=2)
    assert not done.stdout
    assert "there is no folder" in done.stderr


def test_a_report_over_time_shows_a_cluster_in_its_own_period(tmp_path):
    cases = np.full((10, 6), 5)
    cases[:2, 2:4] = 30
    result = scan(cases=cases, population=100, xy=LINE[["x", "y"]], method="circular", replicates=19)
    write_scan_report(tmp_path / "page.html", result, "flu")
    page = (tmp_path / "page.html").read_text("utf-8")
    period = when(result, result.clusters[0])
    assert f"<td>1</td><td>{period}</td><td>120</td><td>26.67</td>" in page
    assert "<td>1</td><td>0</td><td>60</td><td>13.33</td>" in page
    assert f"expected, {period}" in page
    assert "2 sites within 1 of 0" in page
    assert "Upper level set tree" not in page


def test_an_outline_has_a_hole_only_for_a_site_that_is_not_in_it():
    turns = np.exp(2j * np.pi * np.arange(12) / 12)
    for middle, is_inside in ((9, True), (0, False)):
        points = np.column_stack([np.r_[turns.real, middle], np.r_[turns.imag, 0]])
        figure = site_map(Network(tuple("abcdefghijklm"), points, False), groups=[Group("ring", range(12))])
        depth = next(trace.z for trace in figure.data if trace.type == "contour")
        assert (depth[len(depth) // 2, len(depth) // 2] > 0) == is_inside
