"""A user's table as the arrays of a scan: a row for each site, or a long table over times, strata or readings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.errors import InputError, suggestion
from spotmesh.files.scan_periods import Period, period_of
from spotmesh.files.sites import network_of, positions
from spotmesh.files.table import Source, Table, read_table
from spotmesh.network import Network
from spotmesh.scanning.covariates import MOST_COVARIATES
from spotmesh.scanning.options import COUNT_MODELS, MOST_CELLS
from spotmesh.units import count_of

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Reading:
    """How to read a scan table."""

    sites: Source | None = None
    edges: Source | None = None
    channel: str | None = None
    covariates: Sequence[str] = ()
    risk: str | None = None
    step: str | None = None
    start: str | None = None
    end: str | None = None


@dataclass
class ScanTable:
    arguments: dict[str, Any]
    rows: Table
    """Its rows are the first axis of the arrays in `arguments`."""
    notes: list[str] = field(default_factory=list)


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
        is_counts and not (exposure and table.has(exposure))
    )
    period = (
        period_of(table, reading.step, reading.start, reading.end)
        if is_long or reading.step or reading.start or reading.end
        else None
    )
    notes = table.notes + (sites.notes if reading.sites is not None else [])
    if period and not period.inside.all():
        if not period.inside.any():
            raise table.error("no row lies in the period")
        notes.append(f"{count_of(int((~period.inside).sum()), 'row')} outside the period left out")
        table, period = table.take(period.inside), Period(period.times[period.inside], period.steps)
    long = _Long(table, sites, _site_indices(table, network), period, reading, notes)
    found = long.counts(exposure) if is_counts else long.values(exposure)
    found.arguments["network"] = network
    if period:
        found.arguments |= {"step_labels": period.steps.labels, "step_seconds": period.steps.seconds}
    return found


def _one_channel(table: Table, channel: str | None) -> Table:
    if not table.has("channel"):
        return table
    channels = table.text("channel")
    names = sorted(set(channels))
    if channel is None and len(names) > 1:
        raise table.error(f"it has several channels: pick one of {', '.join(names[:12])} with --channel")
    if channel is not None and channel not in names:
        raise table.error(f"there is no channel {channel!r}: {suggestion(channel, names)}")
    return table if len(names) == 1 else table.take(channels == channel)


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
    return next(iter(named + [role for holder in (table, sites) for role in roles if holder.has(role)]), None)


@dataclass(frozen=True, eq=False)
class _Long:
    table: Table
    sites: Table
    site: NDArray[np.int64]
    period: Period | None
    reading: Reading
    notes: list[str]

    def values(self, expected: str | None) -> ScanTable:
        if self.table.has("count") and len(np.unique(self.site)) < len(self.site):
            return self._repeated(self._whole("count")).values_once(expected)
        return self.values_once(expected)

    def _repeated(self, counts: Floats) -> "_Long":
        """In a long table, a count says how many times its value was seen, as in SaTScan."""
        if counts.sum() > MOST_CELLS:
            raise self.table.error(f"the counts add up to more than {MOST_CELLS:,} values")
        self.notes.append("each value is taken as many times as its count says")
        rows = np.repeat(np.arange(len(counts)), counts.astype(np.int64))
        period = self.period and Period(self.period.times[rows], self.period.steps)
        return replace(self, table=self.table.take(rows), site=self.site[rows], period=period)

    def _whole(self, column: str) -> Floats:
        numbers = self.table.numbers(column)
        if (wrong := (numbers < 0) | (numbers != np.floor(numbers))).any():
            raise self.table.cell_error(column, int(wrong.argmax()), "a whole number of zero or more")
        return numbers

    def values_once(self, expected: str | None) -> ScanTable:
        values = np.ma.masked_invalid(self.table.numbers("value", missing=True))
        if gaps := int(np.ma.count_masked(values)):
            self.notes.append(f"{count_of(gaps, 'row')} with no value left out")
        return self._by_row({"values": values}, expected)

    def counts(self, exposure: str | None) -> ScanTable:
        cases = self._whole("cases")
        if exposure is None or not self.table.has(exposure):
            return self._by_site(cases, exposure)
        times = self.period.times if self.period else np.zeros(len(cases))
        keys = pd.DataFrame(
            {"site": self.site, "time": times} | {f" {name}": self.table.text(name) for name in self._strata}
        )
        if (repeated := keys.duplicated().to_numpy()).any():
            row = int(repeated.argmax())
            raise self.table.error(
                f"the site {self.table.text('site')[row]!r} is listed twice"
                + " for one time" * bool(self.period),
                row,
            )
        if self.period and self._has_gaps(self.period):
            return self._with_zeros(cases, exposure)
        return self._by_row({"cases": cases}, exposure)

    @property
    def _strata(self) -> list[str]:
        return [
            name for name in (*self.reading.covariates, self.reading.risk) if name and self.table.has(name)
        ]

    def _has_gaps(self, period: Period) -> bool:
        pairs = len(pd.DataFrame({"site": self.site, "time": period.times}).drop_duplicates())
        times = max(len(np.unique(period.times)), len(period.steps.labels))
        return pairs < len(np.unique(self.site)) * times

    def _with_zeros(self, cases: Floats, exposure: str) -> ScanTable:
        """Tables often leave out the zeros, whose population is known only if it never changes."""
        amounts = self.table.numbers(exposure)
        changes = amounts != pd.Series(amounts).groupby(self.site).transform("first").to_numpy()
        if (
            changes.any()
            or exposure != "population"
            or len(np.unique(self.site)) < len(self.sites)
            or self.reading.sites is not None
        ):
            raise self.table.error(
                f"some sites have no row for some times: add rows with 0 cases and their {exposure}"
            )
        return self._by_site(cases, exposure)

    def _by_row(self, arguments: dict[str, Any], exposure: str | None) -> ScanTable:
        arguments |= {"site": self.site} | (
            {"step": self.period.steps.of(self.period.times)} if self.period else {}
        )
        if exposure:
            arguments[exposure] = self.table.numbers(exposure)

        def holder(name: str) -> Table:
            return (
                self.sites.take(self.site)
                if self.sites.has(name) and not self.table.has(name)
                else self.table
            )

        if self.reading.risk:
            arguments["risk"] = holder(self.reading.risk).numbers(self.reading.risk)
        if self.reading.covariates:
            arguments["covariates"] = np.hstack(
                [_covariate(holder(name), name) for name in self.reading.covariates]
            )
        return ScanTable(arguments, self.table, self.notes)

    def _by_site(self, cases: Floats, exposure: str | None) -> ScanTable:
        """Cases summed into [site, step], and all else from the table of sites."""
        lengths = np.diff(self.period.steps.bounds) if self.period else np.ones(1)
        shape = len(self.sites), len(lengths)
        if shape[0] * shape[1] > MOST_CELLS:
            raise self.table.error(
                f"{shape[0]:,} sites by {shape[1]:,} steps is over {MOST_CELLS:,} cells: use a longer step"
            )
        step = self.period.steps.of(self.period.times) if self.period else 0
        arguments = {
            "cases": np.bincount(self.site * shape[1] + step, cases, shape[0] * shape[1]).reshape(shape)
        }
        if exposure is None and shape[1] == 1:
            raise self.table.error(
                "cases need a 'population', 'expected' or 'controls' column, or a time column"
            )
        if exposure == "controls" and shape[1] > 1:
            raise InputError("controls over time must be in the same table as the cases", self.sites.file)
        if exposure:
            arguments[exposure] = self.sites.numbers(exposure)
            if np.ptp(lengths):
                arguments[exposure] = np.outer(arguments[exposure], lengths / lengths.max())
        if self.reading.risk:
            arguments["risk"] = self.sites.numbers(self.reading.risk)
        if self.reading.covariates:
            columns = np.hstack([_covariate(self.sites, name) for name in self.reading.covariates])
            arguments["covariates"] = np.repeat(columns[:, None], shape[1], axis=1)
        return ScanTable(arguments, self.sites, self.notes)


def _covariate(table: Table, name: str) -> Floats:
    """A column of numbers, a ratio `a/b` of two, or an indicator for each category of a column of text."""
    above, slash, below = name.partition("/")
    if slash and not table.has(name):
        divisor = table.numbers(below)
        return (table.numbers(above) / np.where(divisor == 0, np.inf, divisor))[:, None]
    if np.isfinite(table.numbers_or_nan(name)).mean() > 0.5:
        return table.numbers(name)[:, None]
    codes, categories = pd.factorize(table.text(name))
    if len(categories) > MOST_COVARIATES:
        raise table.error(f"{name} has {len(categories):,} categories, over the limit of {MOST_COVARIATES}")
    return np.eye(len(categories))[codes, 1:]
