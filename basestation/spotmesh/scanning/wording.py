"""A scan's clusters as a table for people, in the terminal and on the page."""

from collections.abc import Mapping, Sequence
from math import isnan

from spotmesh.scanning.result import Cluster, Result
from spotmesh.units import count_of, describe_duration

MOST_NAMED = 12


def cluster_table(
    result: Result, clusters: Sequence[Cluster], names: Mapping[str, str]
) -> tuple[list[str], list[list[str]]]:
    """Column names and rows, without the columns that do not apply. A site with no name shows its id."""
    rows = [{"#": str(rank)} | _cells(result, cluster, names) for rank, cluster in enumerate(clusters, 1)]
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    return columns, [[row[column] for column in columns] for row in rows]


def number(value: float) -> str:
    if isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def when(result: Result, cluster: Cluster) -> str:
    return " to ".join(dict.fromkeys(result.period(cluster))) if result.steps else ""


def _cells(result: Result, cluster: Cluster, names: Mapping[str, str]) -> dict[str, str]:
    any_low = any(other.direction == "low" for other in result.clusters)
    ids = [result.network.sites[site] for site in cluster.sites[:MOST_NAMED]]
    more = f" and {len(cluster.sites) - len(ids):,} more" if len(cluster.sites) > len(ids) else ""
    return {
        "kind": cluster.direction if any_low else "",
        "when": when(result, cluster),
        "cases" if result.counts else "mean": number(cluster.observed),
        "expected": number(cluster.expected),
        "rel. risk": _optional(cluster.relative_risk, ".2f"),
        "LLR": f"{cluster.llr:.2f}",
        "p": _optional(cluster.p_value, ".3g"),
        "Gumbel p": _optional(cluster.gumbel_p, ".2g"),
        "probability": _optional(cluster.probability, ".2f"),
        "by chance every": _recurrence(result, cluster),
        "sites": ", ".join(names.get(site, site) for site in ids) + more,
    }


def _optional(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _recurrence(result: Result, cluster: Cluster) -> str:
    if not cluster.recurrence:
        return ""
    if result.step_seconds:
        return describe_duration(cluster.recurrence * result.step_seconds)
    return count_of(round(cluster.recurrence), "step")
