"""A scan's result for people."""

from collections.abc import Callable
from pathlib import Path

from spotmesh.cli.output import print_table
from spotmesh.files import write_csv
from spotmesh.scanning import Cluster, Result, export
from spotmesh.units import count_of, describe_duration

_ALWAYS_SHOWN = 3
_SITES_NAMED = 12


def print_result(result: Result) -> None:
    extent = count_of(result.layout.sites, "site") + (
        f" by {count_of(len(result.steps), 'step')}" if result.steps else ""
    )
    tested = f", {count_of(len(result.null_statistics), 'replicate')}" if len(result.null_statistics) else ""
    print(f"{result.method} scan, {result.model} model, {extent}{tested}")
    if result.diagnostics:
        print(", ".join(f"{name} = {value:.3g}" for name, value in result.diagnostics.items()))
    if not result.clusters:
        print("No zone stands out.")
        return
    shown = [
        cluster
        for rank, cluster in enumerate(result.clusters)
        if rank < _ALWAYS_SHOWN or (cluster.p_value or 0) <= 0.2
    ]
    cells = {title: [cell(cluster) for cluster in shown] for title, cell in _columns(result).items()}
    cells = {"#": [str(rank + 1) for rank in range(len(shown))]} | {
        title: column for title, column in cells.items() if any(column)
    }
    print_table(list(cells), zip(*cells.values(), strict=True))
    print(_verdict(result, len(result.clusters) - len(shown)))


def _columns(result: Result) -> dict[str, Callable[[Cluster], str]]:
    def recurrence(cluster: Cluster) -> str:
        if cluster.recurrence and result.step_seconds:
            return describe_duration(cluster.recurrence * result.step_seconds)
        return count_of(round(cluster.recurrence), "step") if cluster.recurrence else ""

    any_low = any(cluster.direction == "low" for cluster in result.clusters)
    return {
        "kind": lambda cluster: cluster.direction if any_low else "",
        "when": lambda cluster: " to ".join(dict.fromkeys(result.period(cluster))) if result.steps else "",
        "cases" if result.counts else "mean": lambda cluster: _number(cluster.observed),
        "expected": lambda cluster: _number(cluster.expected),
        "rel. risk": lambda cluster: _optional(cluster.relative_risk, ".2f"),
        "LLR": lambda cluster: f"{cluster.llr:.2f}",
        "p": lambda cluster: _optional(cluster.p_value, ".3g"),
        "Gumbel p": lambda cluster: _optional(cluster.gumbel_p, ".2g"),
        "probability": lambda cluster: _optional(cluster.probability, ".2f"),
        "by chance every": recurrence,
        "sites": lambda cluster: _named(result, cluster),
    }


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _optional(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _named(result: Result, cluster: Cluster) -> str:
    names = ", ".join(result.network.sites[site] for site in cluster.sites[:_SITES_NAMED])
    return (
        names
        if len(cluster.sites) <= _SITES_NAMED
        else f"{names} and {len(cluster.sites) - _SITES_NAMED:,} more"
    )


def _verdict(result: Result, hidden: int) -> str:
    lines = []
    if len(result.null_statistics) >= 19:
        significant = sum(
            cluster.p_value is not None and cluster.p_value <= 0.05 for cluster in result.clusters
        )
        lines.append(f"{count_of(significant, 'cluster') if significant else 'No cluster'} with p <= 0.05.")
    if hidden:
        lines.append(f"--json lists {hidden} more, all with p above 0.2.")
    if kept := result.confidence_set:
        places, sure, possible = (
            len(set(kept.loci.tolist())),
            (kept.membership == 1).sum(),
            (kept.membership > 0).sum(),
        )
        lines.append(
            f"The {kept.level:.0%} confidence set has {count_of(len(kept.zones), 'outline')} "
            f"in {count_of(places, 'place')}: "
            f"{count_of(sure, 'site')} in all of them, {possible:,} in at least one."
        )
    return "\n".join(lines)


def write_sites(path: Path, result: Result) -> None:
    columns = export.site_columns(result)
    with path.open("w", newline="", encoding="utf-8") as file:
        write_csv(file, list(columns), zip(*columns.values(), strict=True))
