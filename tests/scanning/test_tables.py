"""`spotmesh scan` and `spotmesh.scan` on tables."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from spotmesh import InputError, scan
from spotmesh.cli import app

SITES = pd.DataFrame({"site": ["001", "002", "=003", "004"], "x": [0, 1, 2, 3], "y": 0, "population": 100})


def daily(first="2026-03-01", days=14):
    """Two cases a site and day, and 20 at one site on the last three days."""
    table = SITES[["site"]].merge(pd.DataFrame({"date": pd.date_range(first, periods=days)}), how="cross")
    return table.assign(
        cases=np.where((table.site == "002") & (table.date > table.date.max() - pd.Timedelta(days=3)), 20, 2)
    )


def first_cluster(table, **options):
    return scan(table, method="circular", replicates=99, **options).as_json()["clusters"][0]


def test_the_command_writes_json_geojson_a_table_and_a_report(cli, shared_data, tmp_path):
    folder = shared_data / "scans/nc_sids"
    files = (
        "--geojson",
        tmp_path / "map.geojson",
        "--csv",
        tmp_path / "sites.csv",
        "--report",
        tmp_path / "page.html",
    )
    done = cli(
        "scan",
        folder / "sites.csv",
        "--edges",
        folder / "edges.csv",
        "--method",
        "uls",
        "--max-share",
        0.1,
        "--confidence",
        0.95,
        "--json",
        *files,
    )
    first = json.loads(done.stdout)["clusters"][0]
    assert (sorted(first["sites"]), first["p_value"]) == (
        ["Bladen", "Columbus", "Hoke", "Robeson", "Scotland"],
        0.001,
    )
    assert first["llr"] == pytest.approx(25.380685, abs=1e-6)
    features = json.loads((tmp_path / "map.geojson").read_text())["features"]
    assert (features[0]["geometry"]["type"], len(features[0]["geometry"]["coordinates"])) == ("MultiPoint", 5)
    assert sum(feature["geometry"]["type"] == "Point" for feature in features) == 100
    assert pd.read_csv(tmp_path / "sites.csv", index_col="site").loc[
        "Robeson", ["cluster", "membership"]
    ].tolist() == pytest.approx([1, 0.6], abs=0.4)
    assert "Robeson" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_the_command_prints_for_people(tmp_path, capsys):
    daily().to_csv(tmp_path / "counts.csv", index=False)
    SITES.to_csv(tmp_path / "sites.csv", index=False)
    app(
        ["scan", str(tmp_path / "counts.csv"), "--sites", str(tmp_path / "sites.csv"), "--prospective"],
        standalone_mode=False,
    )
    assert re.search(r"2026-03-12 to 2026-03-14 +60 .* 0.001 +3 years +002", capsys.readouterr().out)


def test_the_command_names_the_line_at_fault(cli, tmp_path):
    (tmp_path / "t.csv").write_text("site,x,y,Cases,Population\na,0,0,1,10\n\nb,1,0,3,0\n")
    assert (
        "t.csv, line 4: Cases is 3: but its population is 0"
        in cli("scan", tmp_path / "t.csv", exit_code=2).stderr
    )


def test_a_frame_gives_what_its_arrays_give():
    table = SITES.assign(cases=[3, 30, 25, 4])
    edges = pd.DataFrame({"a": ["001", "002", "=003"], "b": ["002", "=003", "004"]})
    from_arrays = scan(
        cases=table.cases, population=table.population, xy=table[["x", "y"]], edges=[(0, 1), (1, 2), (2, 3)]
    )
    from_frame = scan(table, edges=edges)
    assert from_frame.null_statistics.tolist() == from_arrays.null_statistics.tolist()
    assert from_frame.as_frame().sites[0] == ["002", "=003"]


@pytest.mark.parametrize(
    ("options", "start", "end", "observed"),
    [
        ({}, "2026-03-12", "2026-03-14", 60),
        ({"step": "1w"}, "2026-03-08", "2026-03-14", 68),
        ({"end": "2026-03-13"}, "2026-03-12", "2026-03-13", 40),
        ({"end": "2026-03-15", "prospective": True}, "2026-03-12", "2026-03-15", 60),
        ({"step": "all"}, None, None, 82),
    ],
)
def test_steps_and_periods(options, start, end, observed):
    first = first_cluster(daily(), sites=SITES, **options)
    assert (first["sites"], first.get("start"), first.get("end"), first["observed"]) == (
        ["002"],
        start,
        end,
        observed,
    )


def test_months_follow_the_calendar_and_expect_cases_by_their_length():
    table = daily("2026-01-01", 90)
    first = first_cluster(table, sites=SITES, step="month")
    assert (first["start"], first["end"]) == ("2026-03", "2026-03")
    assert first["expected"] == pytest.approx(table.cases.sum() / 4 * 31 / 90)
    monthly = table.groupby(["site", table.date.dt.strftime("%Y-%m-01")]).cases.sum().reset_index()
    assert first_cluster(monthly, sites=SITES) == first


def test_one_long_table_may_leave_out_its_zeros():
    table = daily().merge(SITES)
    table.loc[[3, 40], "cases"] = 0
    assert first_cluster(table[table.cases > 0])["llr"] == pytest.approx(first_cluster(table)["llr"])
    with pytest.raises(InputError, match="add rows with 0 cases"):
        scan(table.assign(population=100 + table.index)[table.cases > 0])


def test_strata_are_standardised_indirectly():
    table = SITES.merge(pd.DataFrame({"age": ["young", "old"]}), how="cross")
    table["population"], table["cases"] = (
        [900, 100, 100, 900, 900, 100, 900, 100],
        [9, 10, 1, 90, 9, 10, 9, 10],
    )
    result = scan(table, covariates="age", method="circular")
    assert result.expected == pytest.approx([19, 91, 19, 19])
    assert not [cluster for cluster in result.clusters if cluster.p_value < 1]


def test_missing_values_are_left_out_with_a_note():
    result = scan(SITES.assign(value=[1.0, np.nan, 7, 2]), method="uls")
    assert (result.notes, result.as_json()["clusters"][0]["sites"]) == (
        ("1 row with no value left out",),
        ["=003"],
    )


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (SITES, {}, "no 'cases' or 'value' column"),
        (SITES.assign(cases=[1, 2, -1, 3]), {}, "row 3: cases is '-1'"),
        (SITES.assign(cases=1).drop(columns="population"), {}, "need a 'population'"),
        (SITES.assign(cases=1).iloc[[0, 1, 2, 1]], {}, "row 4: the site '002' is listed twice"),
        (SITES.assign(cases=1, x=[0, 1, np.nan, 3]), {}, "row 3: the site '=003' has no position"),
        (SITES.assign(value=[1, 2, 0, 3]), {"model": "lognormal"}, "row 3: value is 0"),
        (SITES.assign(value=1, channel=list("aabb")), {}, "pick one of a, b"),
        (SITES.assign(cases=1), {"covariates": ["income"]}, "no 'income' column"),
        (SITES.assign(cases=1), {"edges": [(0, 1)]}, "edges must be a table too"),
        (daily(), {}, "give --sites or --edges"),
        (daily(), {"sites": SITES[:3]}, "'004' is not among the sites"),
        (daily(), {"sites": SITES, "start": "2027-01-01"}, "ends before it starts"),
        (daily(), {"sites": SITES, "end": "soon"}, "'soon' is not a time"),
        (daily(), {"sites": SITES, "step": "1s"}, "use a longer step"),
    ],
)
def test_bad_tables_are_named(table, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        scan(table, **options)


def test_numbered_times_keep_their_spacing_within_a_period():
    table = daily(days=6)
    table = table.assign(year=1980 + 5 * table.date.dt.day).drop(columns="date")
    first = first_cluster(table, sites=SITES, start=1990, max_duration=3)
    assert (first["start"], first["end"], first["observed"]) == ("2000", "2014", 60)
    assert first["expected"] == pytest.approx(table.cases[table.year >= 1990].sum() / 4 * 3 / 5)
