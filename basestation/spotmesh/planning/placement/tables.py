"""Problems from an impact table in Chama's format, a matrix, or the distances between sites."""

import numpy as np
import pandas as pd

from spotmesh.errors import InputError, suggestion
from spotmesh.files import Hints, Table, network_of, read_network, read_table
from spotmesh.files.hints import NO_HINTS
from spotmesh.files.table import Source
from spotmesh.files.writing import from_cell
from spotmesh.planning.placement.candidates import amounts, distinct, each_type_at, flags, read_types, weights
from spotmesh.planning.placement.problem import (
    Candidates,
    Floats,
    Indices,
    Problem,
    check_size,
    rows_of,
    weighted_graph,
)
from spotmesh.units import count_of

_ELSEWHERE = dict.fromkeys(("probability", "weight", "undetected impact"), "--scenarios") | dict.fromkeys(
    ("cost", "installed"), "--candidates"
)


def from_impacts(
    impacts: Source,
    *,
    scenarios: Source | None = None,
    candidates: Source | None = None,
    sites: Source | None = None,
    edges: Source | None = None,
    hints: Hints = NO_HINTS,
) -> Problem:
    """`impacts` has `Scenario`, `Sensor` and `Impact`; a row with no impact lists a scenario as unseen.

    `scenarios` may add `Probability` and `Undetected Impact`, and `candidates` each `Sensor`'s `Cost`,
    `Site`, `Type` and whether it is `Installed`. `sites` gives the positions that a mesh and a map need.
    """
    table = read_table(impacts, hints)
    check_size(len(table))
    if np.isnan(impact := table.numbers("impact", missing=True)).all():
        raise table.error("no row has an impact")
    if (negative := impact < 0).any():
        raise table.cell_error("impact", int(negative.argmax()), "zero or more (leave it empty if unseen)")
    scenario, weight, miss = _scenarios(table, None if scenarios is None else read_table(scenarios, hints))
    sensor, offered = _sensors(table, impact, None if candidates is None else read_table(candidates, hints))
    table.note_lookalikes("scenario")
    table.note_lookalikes(_sensor_column(table))
    notes = table.notes + [
        f"the column {table.find(column)!r} is not read from the impacts: give it in {option}"
        for column, option in _ELSEWHERE.items()
        if table.has(column) and (scenarios if option == "--scenarios" else candidates) is None
    ]
    if blank := int(np.isnan(impact).sum()):
        notes.append(f"took {count_of(blank, 'row')} with no impact to mean that the sensor sees nothing")
    if unlisted := int(np.count_nonzero((sensor < 0) & ~np.isnan(impact))):
        notes.append(f"left out {count_of(unlisted, 'row')} of sensors that are not among the candidates")
    seen = (sensor >= 0) & ~np.isnan(impact)
    pairs = _earliest(scenario[seen], sensor[seen], impact[seen], len(offered.ids))
    return Problem(
        offered, weight, miss, *pairs, network=read_network(sites, edges, hints), notes=tuple(notes)
    )


def from_matrix(impacts: Floats) -> Problem:
    """A row per scenario and a column per sensor, named "0", "1" and so on. NaN or infinity: unseen."""
    if impacts.ndim != 2 or not impacts.size or impacts.dtype.kind not in "iuf":
        raise InputError("a matrix of impacts needs numbers, in a row per scenario and a column per sensor")
    check_size(int(np.count_nonzero(seen := np.isfinite(impacts))))
    offered = _plain([str(number) for number in range(impacts.shape[1])])
    scenario, sensor = (
        numbers[seen] for numbers in np.broadcast_arrays(*np.indices(seen.shape, np.int32, sparse=True))
    )
    count = len(impacts)
    return Problem(
        offered,
        np.ones(count),
        np.full(count, np.nan),
        scenario,
        sensor,
        impacts[seen].astype(np.float64, copy=False),
    )


def from_distances(sites: Source, edges: Source | None = None, *, hints: Hints = NO_HINTS) -> Problem:
    """Every site is a candidate and, weighted by its `population`, a place to serve.

    Distances are straight lines, or with `edges` the shortest ways along them in either direction.
    """
    from scipy.sparse.csgraph import dijkstra
    from scipy.spatial.distance import cdist

    table = read_table(sites, hints)
    network, weight = network_of(table, edges, hints), weights(table, "population", "weight")
    users = np.flatnonzero(weight)
    check_size(len(users) * len(weight))
    if network.edges is None:
        distances = cdist(network.xy[users], network.xy[rows_of(network.sites, network)])
    else:
        distances = dijkstra(
            weighted_graph(network, network.edges, len(weight)), directed=False, indices=users
        )
    reached = np.isfinite(distances)
    miss = np.full(len(users), distances[reached].max() * (1 if reached.all() else 10) or 1.0)
    notes = (
        ()
        if reached.all()
        else (f"the network is in parts: a site with no sensor in its part counts {miss[0]:g}",)
    )
    offered = each_type_at(list(network.sites), read_types(None, 0, hints), table)
    unit = "m" if np.isfinite(network.edge_lengths).all() else "edges"
    scenario, sensor = np.nonzero(reached)
    return Problem(
        offered, weight[users], miss, scenario, sensor, distances[reached], "distance", unit, network, notes
    )


def _numbered(table: Table, column: str, names: list[str] | None) -> tuple[Indices, list[str]]:
    """Each row's place among the names, or -1. With none given, the names are those that occur."""
    found = table[column]
    cells = [from_cell(cell) for cell in found.cells]
    names = [name for name in dict.fromkeys(cells) if name] if names is None else names
    return pd.Index(names, dtype=object).get_indexer(pd.Index(cells, dtype=object))[found.codes], names


def _scenarios(table: Table, listed: Table | None) -> tuple[Indices, Floats, Floats]:
    scenario, names = _numbered(table, "scenario", None if listed is None else distinct(listed, "scenario"))
    if (unknown := scenario < 0).any():
        name = table.text("scenario")[row := int(unknown.argmax())]
        raise table.error(f"{name!r} is not among the scenarios: {suggestion(name, names)}", row)
    weight, miss = np.ones(len(names)), np.full(len(names), np.nan)
    if listed is not None:
        weight = weights(listed, "probability", "weight")
        miss = listed.numbers("undetected impact") if listed.has("undetected impact") else miss
    return scenario, weight, miss


def _sensors(table: Table, impact: Floats, listed: Table | None) -> tuple[Indices, Candidates]:
    column = _sensor_column(table)
    sensor, ids = _numbered(table, column, None)
    if (nameless := (sensor < 0) & ~np.isnan(impact)).any():
        raise table.cell_error(column, int(nameless.argmax()), "a sensor's name")
    if not ids:
        raise table.error("it names no sensor")
    if listed is None:
        return sensor, _plain(ids)
    ids = distinct(listed, _sensor_column(listed))
    return _numbered(table, column, ids)[0], Candidates(
        ids,
        list(listed.text("site")),
        list(listed.text("type", missing=True)) if listed.has("type") else [""] * len(ids),
        amounts(listed, "cost", 1.0),
        flags(listed, "installed") if listed.has("installed") else np.zeros(len(ids), bool),
    )


def _sensor_column(table: Table) -> str:
    return (
        "site"
        if table.has("site") and not table.has("sensor") and "sensor" not in table.hints.columns
        else "sensor"
    )


def _plain(ids: list[str]) -> Candidates:
    return Candidates(ids, ids, [""] * len(ids), np.ones(len(ids)), np.zeros(len(ids), bool))


def _earliest(
    scenario: Indices, sensor: Indices, impact: Floats, sensors: int
) -> tuple[Indices, Indices, Floats]:
    """In order of scenario. Where a sensor sees one several times, the first counts."""
    pairs = scenario * sensors + sensor
    if (pairs[1:] > pairs[:-1]).all():
        return scenario, sensor, impact
    order = np.argsort(pairs)
    firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    return scenario[order[firsts]], sensor[order[firsts]], np.minimum.reduceat(impact[order], firsts)
