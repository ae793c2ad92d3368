"""The answers of SaTScan, smerc and scanstatistics on public data."""

import json

import numpy as np
import pandas as pd
import pytest

import spotmesh

MODELS = {"0": "poisson", "1": "bernoulli", "2": "permutation", "5": "normal"}
DATA_SETS = ["humberside", "nc_sids", "nm_brain_cancer", "normal_fake", "ny_leukemia", "nyc_fever"]


def arguments_for(folder, name, options):
    """A run as a scan of the data set's plain tables."""
    if name.startswith("definition"):
        return "sites.csv", {
            "method": "uls",
            "model": options["model"],
            "max_share": options["max_population_share"],
        }
    if name.startswith("smerc"):
        model = options["type"].replace("binomial", "bernoulli")
        return "sites.csv", {"method": name.split("_")[1], "model": model, "max_share": options["ubpop"]}
    arguments = {
        "method": "network" if "network" in name else "circular",
        "model": MODELS[options["ModelType"]],
    }
    if options["AnalysisType"] == "1":
        return (
            ("values.csv", arguments | {"sites": folder / "sites.csv"})
            if "normal" in name
            else ("sites.csv", arguments)
        )
    arguments |= {
        "sites": folder / "sites.csv",
        "prospective": True,
        "max_duration": int(options["MaxTemporalSize"]),
    }
    return "counts.csv", arguments | ({"max_radius": 3000 * 6371 / 6367} if "3km" in name else {})


def assert_same(result, published, how_many):
    """The same clusters, where equal ones may swap places and sites that weigh nothing may come and go."""
    counted = set(np.array(result.network.sites)[result.expected != 0])
    found = result.as_json()["clusters"]
    for rank, cluster in enumerate(published[:how_many]):
        assert found[rank]["llr"] == pytest.approx(cluster["llr"], abs=1e-6)
        tied = [other for other in found if other["llr"] == pytest.approx(cluster["llr"], abs=1e-6)]
        same = [other for other in tied if counted & {*other["sites"]} == counted & {*cluster["members"]}]
        if rank and not same:
            # Two windows about the same cases may also tie.
            same = [other for other in tied if {*other["sites"]} & {*cluster["members"]}]
            assert same[0]["expected"] == pytest.approx(cluster["expected_recomputed"], rel=1e-12)
        assert same, (cluster, tied)
        if result.steps:
            for end in ("start", "end"):
                ours = [int(part) for part in same[0][end].split("-")]
                assert ours == [int(part) for part in str(cluster[end]).split("/")][: len(ours)]
        if "p_value" in cluster:
            chance = max(cluster["p_value"] * (1 - cluster["p_value"]), 0.003)
            assert found[rank]["p_value"] == pytest.approx(
                cluster["p_value"], abs=4 * (2 * chance / 999) ** 0.5
            )


@pytest.mark.parametrize("data_set", DATA_SETS)
def test_tables_give_the_published_answers(shared_data, data_set):
    folder = shared_data / "scans" / data_set
    runs = json.loads((folder / "expected.json").read_text())["runs"]
    # The others need the project's age groups or a baseline of their own, and have their own tests.
    runs = {
        name: run for name, run in runs.items() if data_set != "nm_brain_cancer" or name.endswith("simple")
    }
    assert runs
    for name, run in runs.items():
        table, arguments = arguments_for(folder, name, run["options"])
        result = spotmesh.scan(folder / table, edges=folder / "edges.csv", max_clusters=30, **arguments)
        assert_same(result, run["clusters"], 1 if name.startswith("smerc") else 5)


@pytest.mark.parametrize("data_set", ["humberside", "nm_brain_cancer", "normal_fake", "nyc_fever"])
def test_projects_give_satscans_answers(shared_data, project, data_set):
    runs = json.loads((shared_data / "scans" / data_set / "expected.json").read_text())["runs"]
    runs = [run for name, run in runs.items() if name.startswith("satscan") and not name.endswith("simple")]
    assert_same(spotmesh.scan(project(data_set), max_clusters=30), runs[0]["clusters"], 5)
    for run in runs[1:]:
        assert_same(spotmesh.scan(project(data_set, **run["options"]), max_clusters=30), run["clusters"], 5)


def test_a_project_with_generic_times(shared_data, project):
    folder = shared_data / "scans/nm_brain_cancer"
    run = json.loads((folder / "expected.json").read_text())["runs"]["satscan_prospective_poisson_simple"]
    file = project("nm_brain_cancer", **run["options"])
    pd.read_csv(folder / "counts.csv")[["site", "cases", "year"]].to_csv(
        file.with_name("nm.cas"), sep=" ", header=False, index=False
    )
    people = pd.read_csv(folder / "sites.csv").assign(year=1982)[["site", "year", "population"]]
    people.to_csv(file.with_name("nm.pop"), sep=" ", header=False, index=False)
    assert_same(spotmesh.scan(file), run["clusters"], 5)


def test_a_project_with_a_network_file(shared_data, project):
    folder = shared_data / "scans/nc_sids"
    run = json.loads((folder / "expected.json").read_text())["runs"]["satscan_network_poisson_50"]
    names = {
        "CaseFile": "nc.cas",
        "PopulationFile": "nc.pop",
        "CoordinatesFile": "nc.geo",
        "LocationsNetworkFilename": "nc.nwk",
    }
    file, sites = (
        project("humberside", **run["options"], **names),
        pd.read_csv(folder / "sites.csv").assign(year=2000),
    )
    tables = (
        sites[["site", "cases"]],
        sites[["site", "year", "population"]],
        sites[["site", "x", "y"]],
        pd.read_csv(folder / "edges.csv"),
    )
    for name, table in zip(names.values(), tables, strict=True):
        table.replace(" ", "_", regex=True).to_csv(file.with_name(name), sep="\t", header=False, index=False)
    assert_same(spotmesh.scan(file), run["clusters"], 5)


def test_expected_counts_from_a_baseline(shared_data):
    folder = shared_data / "scans/nm_brain_cancer"
    [published] = json.loads((folder / "expected.json").read_text())["runs"]["scanstatistics_eb_poisson"][
        "clusters"
    ]
    sites, counts = pd.read_csv(folder / "sites.csv"), pd.read_csv(folder / "counts.csv")
    sites["expected"] = (
        counts.cases[counts.year < 1983].sum() / 10 * sites.population / sites.population.sum()
    )
    limits = {"max_sites": 15, "max_share": 1, "max_duration": 9, "prospective": True}
    result = spotmesh.scan(
        counts, sites=sites, start="1983", method="circular", model="expectation", **limits
    )
    assert_same(result, [published], 1)


def test_race_explains_the_second_sids_cluster(shared_data):
    sites = pd.read_csv(shared_data / "scans/nc_sids/sites.csv")
    sites["nonwhite"] = sites.nwbir74 + sites.nwbir79
    result = spotmesh.scan(sites, method="circular", covariates=["nonwhite/population"])
    significant = [
        set(cluster["sites"]) for cluster in result.as_json()["clusters"] if cluster["p_value"] <= 0.05
    ]
    assert any({"Hoke", "Scotland"} <= names for names in significant)
    assert not any("Northampton" in names for names in significant)


def test_the_simulated_release_is_named(shared_data):
    folder = shared_data / "recordings/sic2004"
    release = set(pd.read_csv(folder / "events.csv").sites[0].split())
    result = spotmesh.scan(folder / "readings.csv.gz", sites=folder / "sites.csv", start="2004-01-12")
    named = {
        site
        for cluster in result.as_json()["clusters"]
        if cluster["p_value"] <= 0.01
        for site in cluster["sites"]
    }
    assert named <= release
    assert len(named) >= 12
    assert result.network.sites[np.nanargmax(result.observed)] in named
