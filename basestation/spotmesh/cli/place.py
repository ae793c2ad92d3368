"""`spotmesh place`."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from spotmesh.cli.options import Columns, Decimal, EdgesFile, Json, Report, SitesFile
from spotmesh.cli.output import print_json, print_table, progress_bar, warn
from spotmesh.errors import InputError
from spotmesh.units import MINUTE, parse_distance, parse_duration

if TYPE_CHECKING:
    from spotmesh.files import Hints
    from spotmesh.planning.placement import Plan, Problem

_SCENARIOS, _LIMITS, _GOAL, _MESH = "Scenarios", "Limits", "Objective", "Radio mesh"
# The options that each source of scenarios takes, the one that names it first.
_SOURCES = (
    ("impacts", "scenarios", "candidates", "sites", "edges"),
    ("epanet", "sites", "types", "threshold", "strength", "release", "start", "horizon", "most_sources"),
    ("plume", "wind", "sites", "types", "threshold", "horizon"),
    ("sites", "edges"),
)


def _option(panel: str, metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel=panel)


def place(
    impacts: Annotated[Path | None, _option(_SCENARIOS, "FILE", "Table of Scenario, Sensor, Impact.")] = None,
    scenarios: Annotated[
        Path | None, _option(_SCENARIOS, "FILE", "Scenario, Probability, Undetected Impact.")
    ] = None,
    candidates: Annotated[
        Path | None, _option(_SCENARIOS, "FILE", "Sensor, Cost, Site, Type, Installed.")
    ] = None,
    epanet: Annotated[Path | None, _option(_SCENARIOS, "FILE.inp", "Try a release at each junction.")] = None,
    plume: Annotated[
        Path | None, _option(_SCENARIOS, "FILE", "Sources of a plume: position, rate, height.")
    ] = None,
    wind: Annotated[
        Path | None, _option(_SCENARIOS, "FILE", "Wind rose: direction, speed, frequency.")
    ] = None,
    sites: SitesFile = None,
    edges: EdgesFile = None,
    types: Annotated[
        Path | None, _option(_SCENARIOS, "FILE", "Kinds of sensor: type, cost, threshold.")
    ] = None,
    threshold: Annotated[
        float | None, _option(_SCENARIOS, "X", "mg/L in water, ug/m3 in air (default 1).")
    ] = None,
    strength: Annotated[
        float | None, _option(_SCENARIOS, "MG/L", "Of a release in water (default 100).")
    ] = None,
    release: Annotated[str | None, _option(_SCENARIOS, "2h", "How long it lasts.")] = None,
    start: Annotated[
        list[float] | None, _option(_SCENARIOS, "HOUR", "When it begins; may be repeated.")
    ] = None,
    horizon: Annotated[str | None, _option(_SCENARIOS, "48h", "How long to watch (2h for a plume).")] = None,
    most_sources: Annotated[int | None, _option(_SCENARIOS, "300", "Sample this many junctions.")] = None,
    sensors: Annotated[int | None, _option(_LIMITS, "K", "At most this many new sensors.")] = None,
    budget: Annotated[float | None, _option(_LIMITS, "X", "At most this cost.")] = None,
    installed: Annotated[
        list[str] | None, _option(_LIMITS, "SENSOR", "Keep this one; may be repeated.")
    ] = None,
    objective: Annotated[
        Literal["impact", "time", "distance", "coverage"] | None, Option(rich_help_panel=_GOAL)
    ] = None,
    miss_cost: Annotated[
        float | None, _option(_GOAL, "X", "The impact of a scenario that goes unseen.")
    ] = None,
    seen_by: Annotated[int, _option(_GOAL, "K", "Cover each scenario with this many sensors.")] = 1,
    within: Annotated[str | None, _option(_GOAL, "X", "Cover within this impact, time or distance.")] = None,
    method: Annotated[Literal["auto", "greedy", "exact"], Option(rich_help_panel=_GOAL)] = "auto",
    time_limit: Annotated[str, _option(_GOAL, "DURATION", "Then give the best plan so far.")] = "60s",
    radio_range: Annotated[str | None, _option(_MESH, "300m", "Add relays to make one mesh.")] = None,
    relay_cost: Annotated[float, _option(_MESH, "X", "What a relay takes from the budget.")] = 0.0,
    gateway: Annotated[str | None, _option(_MESH, "SITE", "The mesh must reach this site.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the files that `spotmesh init` takes.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    decimal: Decimal = None,
    columns: Columns = None,
) -> None:
    """Choose where to put sensors, within a count or a budget. With --sites alone: least distance."""
    given = {
        name: value for name, value in locals().items() if value is not None and name in sum(_SOURCES, ())
    }
    from spotmesh.files import Hints
    from spotmesh.planning import placement

    if sensors is None and budget is None:
        raise InputError("give a number of sensors with --sensors, or a --budget")
    reach, seconds = parse_distance(radio_range) if radio_range else None, parse_duration(time_limit)
    problem = _problem(given, objective, Hints.from_options("UTC", None, decimal, columns))
    goal: dict[str, Any] = {
        "objective": objective,
        "seen_by": seen_by,
        "within": _within(within, problem.unit),
    }
    goal |= {"miss_cost": miss_cost, "installed": installed or (), "method": method, "time_limit": seconds}
    mesh: dict[str, Any] = {"radio_range": reach, "relay_cost": relay_cost, "gateway": gateway}
    with _solver_at_work():
        plan = placement.place(problem, sensors, budget=budget, curve=bool(report), **goal, **mesh)
    _show(plan, out, report, as_json)


def _problem(given: dict[str, Any], objective: str | None, hints: "Hints") -> "Problem":
    from spotmesh.planning import placement

    takes = next((names for names in _SOURCES if names[0] in given), None)
    if takes is None:
        raise InputError(
            "give scenarios with --impacts, --epanet or --plume, or places to serve with --sites"
        )
    if stray := [name for name in given if name not in takes]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not go with --{takes[0]}")
    given |= {name: parse_duration(given[name]) for name in ("release", "horizon") if name in given}
    path = given.pop(takes[0])
    if takes[0] == "impacts":
        return placement.from_impacts(path, hints=hints, **given)
    if takes[0] == "sites":
        return placement.from_distances(path, hints=hints, **given)
    if takes[0] == "plume":
        if not {"wind", "sites"} <= given.keys():
            raise InputError("--plume needs a --wind rose, and the --sites where sensors could go")
        return placement.from_plume(path, hints=hints, **given)
    given |= {"starts": [hour * 60 * MINUTE for hour in given.pop("start", [0])]}
    given |= {"objective": "impact" if objective == "impact" else "time"}
    with progress_bar("Simulating releases") as progress:
        return placement.from_epanet(path, hints=hints, progress=progress, **given)


def _within(text: str | None, unit: str) -> float | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        if unit not in ("m", "min"):
            raise InputError(
                f"--within takes a plain number, in the impacts' own unit, not {text!r}"
            ) from None
        return parse_distance(str(text)) if unit == "m" else parse_duration(str(text)) / MINUTE


@contextmanager
def _solver_at_work() -> Iterator[None]:
    """HiGHS sometimes prints a stray line of its own, and does not return to Python to notice Ctrl-C."""
    output, interrupt = os.dup(1), signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(2, 1)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, interrupt)
        sys.stdout = os.fdopen(output, "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors)


def _show(plan: "Plan", out: Path | None, report: Path | None, as_json: bool) -> None:
    for note in plan.notes:
        warn(note)
    files = plan.write(out) if out else []
    if report:
        from spotmesh.planning.placement.pictures import write_plan

        write_plan(report, plan)
    if as_json:
        print_json(plan.as_json())
        return
    print_table(*plan.table())
    print(plan.summary)
    if plan.mesh:
        print(plan.mesh.summary)
    if files:
        print(f"Next: spotmesh init STATION --sites {files[0]} --edges {files[1]}")
    if files and plan.mesh and len(plan.mesh.network.sites) > len(plan.sites):
        print(f"Then add {files[3]} to its spotmesh.toml, so that the relays are flashed with no sensors.")
