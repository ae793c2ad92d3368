"""A scan's result for people."""

from pathlib import Path

from spotmesh.cli.output import print_table
from spotmesh.files import write_csv
from spotmesh.scanning import Result, export
from spotmesh.scanning.wording import cluster_table
from spotmesh.units import count_of

_ALWAYS_SHOWN = 3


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
    print_table(*cluster_table(result, shown, names={}))
    print(_verdict(result, len(result.clusters) - len(shown)))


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
        places = len(set(kept.loci.tolist()))
        sure, possible = (kept.membership == 1).sum(), (kept.membership > 0).sum()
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
