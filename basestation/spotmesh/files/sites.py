"""Tables of sites and edges."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.errors import suggestion
from spotmesh.files.hints import NO_HINTS, Hints
from spotmesh.files.table import Source, Table, read_table
from spotmesh.network import Network

_FARTHEST = 10**12


def read_network(sites: Source | None, edges: Source | None = None, hints: Hints = NO_HINTS) -> Network:
    """The network in a table of sites, a table of edges, or both."""
    if sites is not None:
        return network_of(read_table(sites, hints), edges, hints)
    if edges is None:
        return Network()
    table = read_table(edges, hints)
    names = tuple(sorted({*table.text("a"), *table.text("b")}))
    return _joined(Network(names, np.full((len(names), 2), np.nan)), table)


def network_of(table: Table, edges: Source | None = None, hints: Hints = NO_HINTS) -> Network:
    """The network of a table that has one row for each site, in the order of its rows."""
    sites = table.text("site")
    if not len(sites):
        raise table.error("it lists no sites")
    if (repeated := pd.Index(sites).duplicated()).any():
        row = int(repeated.argmax())
        raise table.error(f"the site {sites[row]!r} is listed twice", row)
    coordinates, geographic = positions(table)
    if coordinates is None:
        if edges is None and set(table.columns) - {table.find("site"), table.find("name")}:
            advice = "name them with --column lat=NAME --column lon=NAME, or give --edges"
            raise table.error(f"there are no lat,lon or x,y columns: {advice}")
        coordinates = np.full((len(sites), 2), np.nan)
    names = _distinct_names(sites, table.text("name", missing=True)) if table.has("name") else {}
    people = np.nan_to_num(_not_negative(table, "population")) if table.has("population") else None
    network = Network(tuple(sites), coordinates, geographic, names=names, population=people)
    return network if edges is None else _joined(network, read_table(edges, hints))


def _distinct_names(sites: NDArray[np.object_], labels: NDArray[np.object_]) -> dict[str, str]:
    """Gauges are often all named after their river, and an alarm must tell them apart."""
    uses = Counter(labels)
    named = ((site, label) for site, label in zip(sites, labels, strict=True) if label not in ("", site))
    return {site: label if uses[label] == 1 else f"{label} ({site})" for site, label in named}


def positions(table: Table) -> tuple[NDArray[np.float64] | None, bool]:
    """Each row's position as in `Network.coordinates`, if the table has any, and whether they are degrees."""
    if table.has("x") and table.has("y") and not (table.has("lat") and table.has("lon")):
        metres = _pairs(table, "x", "y")
        _refuse_beyond(table, metres, {"x": _FARTHEST, "y": _FARTHEST}, "(does it mark a missing value?)")
        return metres, False
    if not (table.has("lat") or table.has("lon")):
        return None, True
    degrees = _pairs(table, "lon", "lat")
    _refuse_beyond(table, degrees, {"lon": 360, "lat": 90}, "(are lat and lon swapped, or are they x,y?)")
    degrees[degrees[:, 0] > 180, 0] -= 360
    return degrees, True


def _refuse_beyond(table: Table, pairs: NDArray[np.float64], bounds: dict[str, int], advice: str) -> None:
    for axis, (role, bound) in enumerate(bounds.items()):
        if (outside := np.abs(pairs[:, axis]) > bound).any():
            unit = "metres" if role in ("x", "y") else "degrees"
            raise table.cell_error(role, int(outside.argmax()), f"within {bound:,} {unit} of zero {advice}")


def _pairs(table: Table, first: str, second: str) -> NDArray[np.float64]:
    pairs = np.column_stack([table.numbers(first, missing=True), table.numbers(second, missing=True)])
    pairs[np.isnan(pairs).any(axis=1)] = np.nan
    return pairs


def _not_negative(table: Table, column: str) -> NDArray[np.float64]:
    values = table.numbers(column, missing=True)
    if (negative := values < 0).any():
        raise table.cell_error(column, int(negative.argmax()), "zero or more")
    return values


def _joined(network: Network, table: Table) -> Network:
    ends = []
    for role in ("a", "b"):
        names = table.text(role)
        ends.append(pd.Index(network.sites, dtype=object).get_indexer(pd.Index(names, dtype=object)))
        if (unknown := ends[-1] < 0).any():
            name = names[row := int(unknown.argmax())]
            raise table.error(f"{name!r} is not among the sites: {suggestion(name, network.sites)}", row)
    pairs = np.column_stack(ends).astype(np.int64)
    kept = (pairs[:, 0] != pairs[:, 1]) & ~pd.DataFrame(pairs).duplicated().to_numpy()
    lengths = _not_negative(table, "length")[kept] if table.has("length") else None
    return replace(network, edges=pairs[kept], lengths=lengths)
