"""`spotmesh scan`: find clusters in a table or a SaTScan project."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from spotmesh.cli import options as shared
from spotmesh.cli.output import print_json, progress_bar, warn
from spotmesh.units import parse_distance


def _zones(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Zones", **more)


def _time(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Over time", **more)


def _test(text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Model and test", **more)


def _radius(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return parse_distance(text)


_METHODS = "multiscale (the default: any shape), uls, circular, network, bayes, rnnh or rsvc."
_MODELS = "poisson, bernoulli, permutation, expectation, normal, lognormal or gamma. Default: by the columns."
_NOT_PASSED = ("table", "as_json", "geojson", "csv", "report", "timezone", "date_order", "decimal", "columns")


def scan(
    context: Context,
    table: Annotated[
        Path, Argument(metavar="TABLE|SATSCAN.prm", help="Cases and population, or values, by site.")
    ],
    edges: shared.EdgesFile = None,
    sites: shared.SitesFile = None,
    channel: shared.ChannelName = None,
    method: Annotated[str | None, _zones(_METHODS, metavar="M")] = None,
    direction: Annotated[str | None, _zones("Default: high.", metavar="high|low|both")] = None,
    max_share: Annotated[float | None, _zones("Of the population in one cluster. Default: 0.5.")] = None,
    max_sites: Annotated[int | None, _zones("Sites in one cluster.")] = None,
    max_radius: Annotated[
        float | None, _zones("Of a circle: 3km, or a number in the unit of x,y.", parser=_radius, metavar="R")
    ] = None,
    min_cases: Annotated[int | None, _zones("In a high cluster. Default: 2, or none for uls.")] = None,
    max_clusters: Annotated[int | None, _zones("How many to report. Default: 10.")] = None,
    step: Annotated[
        str | None, _time("Such as 1d, 1w or month; all sums over time.", metavar="LENGTH")
    ] = None,
    start: Annotated[str | None, _time("Default: the first time in the table.", metavar="TIME")] = None,
    end: Annotated[str | None, _time("Default: the last time in the table.", metavar="TIME")] = None,
    prospective: Annotated[bool, _time("Only clusters that reach the last step.", "--prospective")] = False,
    min_duration: Annotated[int | None, _time("Default: 1.", metavar="STEPS")] = None,
    max_duration: Annotated[int | None, _time("Default: half of the steps.", metavar="STEPS")] = None,
    model: Annotated[str | None, _test(_MODELS, metavar="M")] = None,
    covariates: Annotated[
        list[str] | None, _test("Fit a column's effect; a/b is a ratio.", "--covariate", metavar="COLUMN")
    ] = None,
    risk: Annotated[str | None, _test("Known relative risks.", metavar="COLUMN")] = None,
    null: Annotated[str | None, _test("Allow for neighbours being alike.", metavar="plain|sar|car")] = None,
    replicates: Annotated[int | None, _test("Default: 999.")] = None,
    early_stop: Annotated[bool, _test("Stop once nothing can be significant.", "--early-stop")] = False,
    gumbel: Annotated[bool, _test("Add Gumbel p-values, which can be very small.", "--gumbel")] = False,
    confidence: Annotated[
        float | None, _test("Add the confidence set at this level: 0.95.", metavar="LEVEL")
    ] = None,
    seed: shared.Seed = 0,
    threads: shared.Threads = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.Json = False,
    geojson: Annotated[
        Path | None, shared.output_file("FILE", "Write the clusters and sites for a map.")
    ] = None,
    csv: Annotated[Path | None, shared.output_file("FILE", "Write a row for each site.")] = None,
    report: shared.Report = None,
    timezone: shared.Timezone = "UTC",
    date_order: shared.DateOrder = None,
    decimal: shared.Decimal = None,
    columns: shared.Columns = None,
) -> None:
    """Find where counts or values are unusually high, and test whether that is chance."""
    from spotmesh.cli.scan_output import print_result, write_sites
    from spotmesh.files import Hints, scans

    # Only what was given is passed on, so that a SaTScan project keeps its own settings.
    given = {
        name: value
        for name, value in context.params.items()
        if name not in _NOT_PASSED and value is not None and value is not False and value != ()
    }
    with progress_bar("Scanning") as progress:
        result = scans.scan(
            table, Hints.from_options(timezone, date_order, decimal, columns), progress=progress, **given
        )
    for note in result.notes:
        warn(note)
    if geojson:
        geojson.write_text(json.dumps(result.as_geojson(), allow_nan=False), encoding="utf-8")
    if csv:
        write_sites(csv, result)
    if report:
        from spotmesh.reports.scan import write_scan_report

        write_scan_report(report, result, table.name)
    if as_json:
        print_json(result.as_json())
    else:
        print_result(result)
