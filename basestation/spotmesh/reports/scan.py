"""A scan's result as one page: what was found, where, and how it compares with chance."""

from os import PathLike

import numpy as np
from numpy.typing import NDArray

from spotmesh.reports.page import Section, write_page
from spotmesh.reports.scan_charts import chance_chart, tree_chart
from spotmesh.reports.sitemap import Group, Path, site_map
from spotmesh.scanning import Cluster, Result
from spotmesh.scanning.wording import cluster_table, number, when
from spotmesh.units import count_of

LEVEL = 0.05
MOST_OUTLINED = 6
MOST_SITE_ROWS = 2000


def write_scan_report(path: str | PathLike[str], result: Result, title: str) -> None:
    placed = bool(np.isfinite(result.network.coordinates).any())
    sections = [
        _map(result) if placed else Section("Map", "The table gives no coordinates, so there is no map."),
        _clusters(result),
        _membership(result) if placed else None,
        _chance(result),
        _tree(result),
        _sites(result),
        Section("Notes", " ".join(result.notes)) if result.notes else None,
    ]
    write_page(path, title, [section for section in sections if section], _finding(result))


def _stands_out(cluster: Cluster) -> bool:
    if cluster.p_value is not None:
        return cluster.p_value <= LEVEL
    return cluster.probability is not None and cluster.probability >= 0.5


def _shown(result: Result) -> list[tuple[int, Cluster]]:
    """The best cluster, and the others that stand out, each with its rank."""
    ranked = enumerate(result.clusters, 1)
    return [(rank, cluster) for rank, cluster in ranked if rank == 1 or _stands_out(cluster)][:MOST_OUTLINED]


def _evidence(cluster: Cluster) -> str:
    if cluster.p_value is not None:
        return f"p = {cluster.p_value:.3g}"
    return "not tested" if cluster.probability is None else f"probability {cluster.probability:.2f}"


def _finding(result: Result) -> str:
    how = f"Method {result.method}, model {result.model}, {count_of(len(result.network.sites), 'site')}" + (
        f", {count_of(replicates, 'replicate')}." if (replicates := len(result.null_statistics)) else "."
    )
    if not result.clusters:
        return f"No cluster was found. {how}"
    best, found = result.clusters[0], sum(map(_stands_out, result.clusters))
    verdict = f"{count_of(found, 'cluster')} {'stands' if found == 1 else 'stand'} out from chance. "
    if best.p_value is None:
        verdict = ""
    elif not found:
        verdict = f"No cluster stands out from chance at the {LEVEL:.0%} level. "
    amount = f"{number(best.observed)} cases" if result.counts else f"a mean of {number(best.observed)}"
    extent = count_of(len(best.sites), "site")
    if best.centre is not None and best.radius:
        unit = " m" if result.network.geographic else ""
        extent += f" within {number(best.radius)}{unit} of {_name(result, best.centre)}"
    if result.steps:
        extent += f" ({when(result, best)})"
    return (
        f"{verdict}The strongest holds {extent}, with {amount} where "
        f"{number(best.expected)} would be expected ({_evidence(best)}). {how}"
    )


def _map(result: Result) -> Section:
    label, values = _shading(result)
    groups, outlines = [], []
    for rank, cluster in _shown(result):
        name = f"Cluster {rank} ({_evidence(cluster)})"
        groups.append(Group(name, cluster.sites, outline=not cluster.polygons))
        outlines += [Path(name, ring, closed=True) for polygon in cluster.polygons for ring in polygon]
    figure = site_map(result.network, values, label, groups, outlines)
    text = "Drag to move about, and point at a site for its name."
    if not np.isfinite(values).all():
        text += f" A cross is a site {'where no case is expected' if result.counts else 'with no value'}."
    return Section("Map", text, figure)


def _shading(result: Result) -> tuple[str, NDArray[np.float64]]:
    """Over the strongest cluster's period, since a short outbreak is lost in the sums of all steps."""
    span, observed, expected = "", result.observed, result.expected
    if result.steps and result.clusters:
        span, (observed, expected) = (
            f", {when(result, result.clusters[0])}",
            result.during(result.clusters[0]),
        )
    if not result.counts:
        return f"Value{span}", observed
    with np.errstate(all="ignore"):
        return f"Observed / expected{span}", observed / expected


def _membership(result: Result) -> Section | None:
    if result.membership is None or not any(map(_stands_out, result.clusters)):
        return None
    meaning = "The chance that each site is raised."
    if result.method == "multiscale":
        meaning = "The chance that each site is in a cluster, if that cluster is real."
    if kept := result.confidence_set:
        outlines = count_of(len(kept.zones), "outline")
        meaning = f"Of the {outlines} in the {kept.level:.0%} confidence set, the share that hold each site."
    figure = site_map(result.network, result.membership, "Membership", scale=(0, 1))
    return Section("How sure each site is to belong", meaning, figure)


def _clusters(result: Result) -> Section | None:
    if not result.clusters:
        return None
    return Section("Clusters", table=cluster_table(result, result.clusters, result.network.names))


def _name(result: Result, site: int) -> str:
    network = result.network
    return network.names.get(network.sites[site], network.sites[site])


def _chance(result: Result) -> Section | None:
    if not (len(result.null_statistics) and result.clusters):
        return None
    marks = {f"Cluster {rank}": cluster.statistic for rank, cluster in _shown(result)}
    text = "The best score of each replicate. A cluster's p is the share of them that reach its line."
    return Section("Against chance", text, chance_chart(result.null_statistics, marks))


def _tree(result: Result) -> Section | None:
    # Beside circles, the tree's far higher scores would read as clusters that the scan had missed.
    if result.method in ("circular", "network") and not result.confidence_set:
        return None
    if (tree := result.tree()) is None or len(tree.parent) < 2:
        return None
    text = (
        "Each branch is a connected zone as the level falls: tips are local peaks, and junctions are merges."
    )
    return Section("Upper level set tree", text, tree_chart(tree, lambda site: _name(result, site)))


def _sites(result: Result) -> Section | None:
    rows, membership = [], result.membership
    for rank, cluster in _shown(result):
        observed, expected = result.during(cluster)
        rows += [
            [str(rank), _name(result, site), number(observed[site]), number(expected[site])]
            + ([] if membership is None else [f"{membership[site]:.2f}"])
            for site in cluster.sites[:MOST_SITE_ROWS].tolist()
        ]
    columns = ["cluster", "site", "cases" if result.counts else "mean", "expected"]
    columns += ["membership"] * (membership is not None)
    text = "Each over its cluster's period. " if result.steps else ""
    if any(len(cluster.sites) > MOST_SITE_ROWS for _, cluster in _shown(result)):
        text += f"The first {MOST_SITE_ROWS:,} of each. --json lists them all."
    return Section("Sites in the clusters", text.strip(), table=(columns, rows)) if rows else None
