import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import spotmesh
from spotmesh.network import Network
from spotmesh.reports.scan import write_scan_report
from spotmesh.reports.sitemap import Group, site_map
from tests.console.town import MARKUP

GRID = np.array([(column, row) for row in range(9) for column in range(9)], float)
RING = np.flatnonzero(np.abs(GRID - 4).max(axis=1) == 1)


def test_the_command_writes_one_page_that_draws_its_map_offline(cli, tmp_path, visit):
    sites = [MARKUP if site == RING[0] else f"{site:03}" for site in range(len(GRID))]
    cases = np.where(np.isin(np.arange(len(GRID)), RING), 40, 10)
    table = {
        "site": sites,
        "lon": GRID[:, 0] / 100,
        "lat": 60 + GRID[:, 1] / 200,
        "cases": cases,
        "population": 1000,
    }
    pd.DataFrame(table).to_csv(tmp_path / "counts.csv", index=False)
    cli(
        "scan",
        tmp_path / "counts.csv",
        "--method",
        "uls",
        "--replicates",
        99,
        "--report",
        tmp_path / "scan.html",
    )

    page = visit((tmp_path / "scan.html").as_uri())
    finding = "1 cluster stands out from chance. The strongest holds 8 sites, with 320 cases"
    expect(page.locator("body > p")).to_contain_text(finding)
    expect(page.locator("section").first.locator(".contourlevel path").first).to_be_attached()
    expect(page.get_by_role("cell", name=MARKUP, exact=True)).to_be_visible()
    assert page.locator("img").count() == 0


def test_a_report_says_so_when_nothing_stands_out_and_there_is_no_map(tmp_path):
    chain = [(site, site + 1) for site in range(5)]
    result = spotmesh.scan(
        cases=[5, 6, 5, 4, 5, 5], population=[10] * 6, edges=chain, method="uls", replicates=99
    )
    write_scan_report(tmp_path / "scan.html", result, "Calm")
    page = (tmp_path / "scan.html").read_text("utf-8")
    assert "No cluster stands out from chance" in page
    assert "gives no coordinates" in page


def test_an_outline_holds_its_sites_and_leaves_the_hole_of_a_ring():
    figure = site_map(Network(tuple(map(str, range(len(GRID)))), GRID, False), groups=[Group("Ring", RING)])
    (outline,) = figure.select_traces({"type": "contour"})
    columns, rows = (
        np.abs(axis[:, None] - at).argmin(axis=0)
        for axis, at in zip((outline.x, outline.y), GRID.T, strict=True)
    )
    assert np.flatnonzero(outline.z[rows, columns] > 0).tolist() == RING.tolist()


def test_a_network_across_the_180th_meridian_stays_in_one_piece():
    figure = site_map(Network(("west", "east"), np.array([(179.9, -17.0), (-179.9, -17.0)])))
    assert figure.data[0].x == pytest.approx([179.9, 180.1])


def test_a_site_with_no_value_is_a_cross_and_no_colour():
    figure = site_map(Network(("a", "b", "c"), GRID[:3], False), values=[1, np.nan, 2])
    assert list(figure.data[0].marker.symbol) == ["circle", "x-thin", "circle"]
