"""The rows of a scan table, once their sites and steps are known, as cases or values."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.files.numbers import SENTINELS
from spotmesh.files.scan_periods import Period
from spotmesh.files.table import Source, Table
from spotmesh.scanning.compiled import sum_by
from spotmesh.scanning.covariates import MOST_COVARIATES
from spotmesh.scanning.options import MOST_CELLS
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
    """The last time that counts."""


@dataclass
class ScanTable:
    arguments: dict[str, Any]
    rows: Table
    """Its rows are the first axis of the arrays in `arguments`."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Rows:
    table: Table
    sites: Table
    site: NDArray[np.int64]
    period: Period | None
    reading: Reading
    notes: list[str]

    def values(self, expected: str | None) -> ScanTable:
        if self.table.has("count") and len(np.unique(self.site)) < len(self.site):
            return self._repeated(self._whole("count"))._values(expected)
        return self._values(expected)

    def _repeated(self, counts: Floats) -> "Rows":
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

    def _values(self, expected: str | None) -> ScanTable:
        numbers = self.table.numbers("value", missing=True)
        values = np.ma.masked_invalid(np.where(np.isin(numbers, SENTINELS), np.nan, numbers))
        if not values.count():
            raise self.table.error("no row has a value")
        if gaps := int(np.ma.getmaskarray(values).sum()):
            self.notes.append(f"{count_of(gaps, 'row')} with no value left out")
        if self.period and len(self.period.steps.labels) > 1:
            self.notes.append(
                "these p-values take every value as independent, which a sensor's readings are not: "
                "for a recording use `spotmesh replay`, or pick one time with --start and --end"
            )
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
        arguments = {"cases": sum_by(self.site * shape[1] + step, cases, shape[0] * shape[1]).reshape(shape)}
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
