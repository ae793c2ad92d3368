"""A user's table as the arrays of a scan: a row for each site, or a long table over times or strata."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.errors import suggestion
from spotmesh.files.scan_periods import Period, period_of
from spotmesh.files.scan_rows import Reading, Rows, ScanTable
from spotmesh.files.sites import network_of, positions
from spotmesh.files.table import Source, Table, read_table
from spotmesh.network import Network
from spotmesh.scanning.options import COUNT_MODELS
from spotmesh.units import count_of


def read_scan_table(table: Table, reading: Reading, model: str | None) -> ScanTable:
    if not len(table):
        raise table.error("it has no rows")
    table = _one_channel(table, reading.channel)
    sites = _first_rows(table) if reading.sites is None else read_table(reading.sites, table.hints)
    network = _network(sites, reading.edges)
    is_counts = _is_counts(table, sites, model)
    exposure = _exposure(table, sites, model) if is_counts else "expected" if table.has("expected") else None
    # With one row for each site, a date says only when that site was measured.
    is_long = len(set(table.text("site"))) < len(table) or (
        is_counts and not table.has(exposure or "expected")
    )
    period = None
    if is_long or reading.step or reading.start or reading.end:
        period = period_of(table, reading.step, reading.start, reading.end)
    if model == "permutation" and period is None:
        raise table.error("the permutation model needs a time column")
    if is_long and reading.sites is None:
        table.note_lookalikes("site")
    notes = table.notes + (sites.notes if reading.sites is not None else [])
    if network.edges is not None and not len(network.edges):
        notes.append("the edges join no two sites")
    if period and not period.inside.all():
        if not period.inside.any():
            raise table.error("no row lies in the period")
        notes.append(f"{count_of(int((~period.inside).sum()), 'row')} outside the period left out")
        table, period = table.take(period.inside), Period(period.times[period.inside], period.steps)
    rows = Rows(table, sites, _site_indices(table, network), period, reading, notes)
    found = rows.counts(exposure) if is_counts else rows.values(exposure)
    found.arguments["network"] = network
    if period:
        found.arguments |= {"step_labels": period.steps.labels, "step_seconds": period.steps.seconds}
    return found


def _one_channel(table: Table, channel: str | None) -> Table:
    if not table.has("channel"):
        return table if channel is None else _one_column(table, channel)
    channels = table.text("channel")
    names = sorted(set(channels))
    if channel is None and len(names) > 1:
        raise table.error(f"it has several channels: pick one of {', '.join(names[:12])} with --channel")
    if channel is not None and channel not in names:
        raise table.error(f"there is no channel {channel!r}: {suggestion(channel, names)}")
    return table if len(names) == 1 else table.take(channels == channel)


def _one_column(table: Table, channel: str) -> Table:
    """In a table with a column for each channel, that one holds the values."""
    if table.find(channel) == table.find("cases") is not None:
        return table
    if not table.has(channel):
        if table.has("value") or table.has("cases"):
            return table
        raise table.error(f"there is no channel {channel!r}: {suggestion(channel, table.columns)}")
    return replace(table, hints=replace(table.hints, columns={"value": channel, **table.hints.columns}))


def _first_rows(table: Table) -> Table:
    """A table of sites out of one that may repeat them."""
    names = table.text("site")
    first = np.flatnonzero(~pd.Index(names).duplicated())
    if len(first) == len(table):
        return table
    if (points := positions(table)[0]) is not None:
        moved = (np.abs(points - points[first][pd.factorize(names)[0]]) > 0).any(axis=1)
        if moved.any():
            raise table.error(
                f"the site {names[moved.argmax()]!r} is listed twice, at different places",
                int(moved.argmax()),
            )
    return table.take(first)


def _network(sites: Table, edges: Source | None) -> Network:
    if edges is None and positions(sites)[0] is None:
        raise sites.error(
            "there are no lat,lon or x,y columns: give --sites or --edges, or name them with --column"
        )
    network = network_of(sites, edges, sites.hints)
    unplaced = np.isnan(network.coordinates).any(axis=1)
    if unplaced.any() and (edges is None or not unplaced.all()):
        raise sites.error(
            f"the site {network.sites[unplaced.argmax()]!r} has no position", int(unplaced.argmax())
        )
    return network


def _site_indices(table: Table, network: Network) -> NDArray[np.int64]:
    names = table.text("site")
    site = pd.Index(network.sites, dtype=object).get_indexer(pd.Index(names, dtype=object))
    if (site < 0).any():
        name = names[row := int(site.argmin())]
        raise table.error(f"{name!r} is not among the sites: {suggestion(name, network.sites)}", row)
    return site.astype(np.int64)


def _is_counts(table: Table, sites: Table, model: str | None) -> bool:
    if model:
        return model in COUNT_MODELS
    if table.has("cases") and table.has("value"):
        return "value" not in table.hints.columns and _exposure(table, sites, None) is not None
    if not (table.has("cases") or table.has("value")):
        found = ", ".join(table.columns[:12])[:200]
        raise table.error(
            f"there is no 'cases' or 'value' column among {found}: name it with --column cases=NAME"
        )
    return table.has("cases")


def _exposure(table: Table, sites: Table, model: str | None) -> str | None:
    roles = {"permutation": (), "bernoulli": ("controls", "population"), "expectation": ("expected",)}.get(
        model or "", ("expected", "controls", "population")
    )
    named = [role for role in roles if role in table.hints.columns]
    found = named + [role for holder in (table, sites) for role in roles if holder.has(role)]
    if model and roles and not found:
        raise table.error(f"the {model} model needs a column of {' or '.join(map(repr, roles))}")
    return next(iter(found), None)
