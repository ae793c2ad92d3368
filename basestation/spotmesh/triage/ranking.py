"""Order items on several indicators without inventing weights, after Patil and Taillie."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spotmesh.errors import InputError, suggestion
from spotmesh.triage.extensions import SAMPLES, count_ranks, sample_ranks
from spotmesh.triage.indicators import from_mapping, from_table
from spotmesh.triage.posets import Order, alike, blocks, covers, dominance
from spotmesh.units import count_of

if TYPE_CHECKING:
    from pandas import DataFrame

    from spotmesh.files import Hints

MAX_WEIGHT_RATIO = 1000
EXACT_STATES = 2**16
"""Enough to count any 16 items exactly, and many more where few are incomparable."""
_LATER_STATES = 2**11
_QUANTILES = np.arange(1, 32) / 32 + 1e-9


@dataclass(frozen=True, eq=False)
class Ranking:
    names: list[str]
    """In the table's order, as are the rows of the arrays."""
    above: Order
    """`above[a, b]`: a is at least as bad as b on every indicator, and worse on one."""
    tiers: list[list[int]]
    """Rows, worst first. Those in one tier are tied."""
    shares: NDArray[np.float64]
    """The share of extensions in which each row takes each rank."""
    counts: NDArray[Any]
    """The same as counts out of `extensions`."""
    extensions: int
    """How many orders agree with every indicator or, unless `exact`, how many were sampled."""
    exact: bool
    notes: tuple[str, ...] = ()

    @property
    def order(self) -> list[str]:
        return [self.names[row] for tier in self.tiers for row in tier]

    @property
    def ranks(self) -> dict[str, int]:
        """1 is the worst. Tied items share a rank, and the next ranks are skipped: 1, 2, 2, 4."""
        ranks: dict[str, int] = {}
        for tier in self.tiers:
            ranks |= dict.fromkeys((self.names[row] for row in tier), len(ranks) + 1)
        return ranks

    @property
    def cumulative(self) -> dict[str, list[float]]:
        """In how many extensions each item takes each rank or a more urgent one."""
        totals = self.counts.cumsum(axis=1)
        return dict(
            zip(self.names, (totals if totals.dtype == object else totals.round(3)).tolist(), strict=True)
        )

    @property
    def hasse(self) -> list[tuple[str, str]]:
        return [(self.names[upper], self.names[lower]) for upper, lower in np.argwhere(covers(self.above))]

    @property
    def summary(self) -> str:
        if not self.exact:
            return f"From a sample of {self.extensions:,} orders that all the indicators allow."
        count = count_of(self.extensions, "order") if self.extensions < 10**12 else "the many orders"
        return f"Counted exactly over {count} that all the indicators allow."

    def table(self) -> tuple[Sequence[str], list[Sequence[object]]]:
        """Column names and rows, for people."""
        ranks, rows = self.ranks, list[Sequence[object]]()
        for row in (row for tier in self.tiers for row in tier):
            low, high = np.searchsorted(self.shares[row].cumsum(), [0.05, 0.95]) + 1
            name, first = self.names[row], f"{self.shares[row, 0]:.0%}"
            rows.append(
                (
                    ranks[name],
                    name,
                    first,
                    f"{low} to {high}",
                    self.above[row].sum(),
                    self.above[:, row].sum(),
                )
            )
        return ("Rank", "Name", "Comes first", "Usual ranks", "Outranks", "Outranked by"), rows

    def as_json(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("order", "ranks", "extensions", "exact", "cumulative", "hasse")
        }


def rank(
    table: "str | PathLike[str] | DataFrame | Mapping[str, ArrayLike]",
    *,
    weights: Mapping[str, float] | None = None,
    lower_is_worse: Collection[str] = (),
    seed: int = 0,
    hints: "Hints | None" = None,
) -> Ranking:
    """Rank a table's rows, worst first. Its first column names them, and higher is worse in the others.

    A mapping from names to rows does as well; its indicators are called "1", "2" and so on. `weights` says
    how much an indicator matters (1 by default). They never overturn what all indicators agree on.
    """
    given = from_mapping(table) if isinstance(table, Mapping) else from_table(table, hints)
    indicators = given.columns
    for name in (*(weights or {}), *lower_is_worse):
        if name not in indicators:
            raise InputError(f"there is no indicator {name!r}: {suggestion(name, indicators)}")
    importance = np.array([(weights or {}).get(name, 1.0) for name in indicators], np.float64)
    if not 0 < importance.max() <= importance.min() * MAX_WEIGHT_RATIO < np.inf:
        raise InputError(f"weights must be above zero, and within {MAX_WEIGHT_RATIO} times one another")
    values = given.values * [-1 if name in lower_is_worse else 1 for name in indicators]
    return replace(rank_rows(given.names, values, _urgency(values, importance), seed), notes=given.notes)


def rank_rows(
    names: Sequence[str],
    values: NDArray[np.float64],
    urgency: NDArray[np.float64] | None = None,
    seed: int = 0,
    states: int = EXACT_STATES,
) -> Ranking:
    """`rank` for checked arrays. Past `states` sets of items, extensions are sampled instead of counted."""
    # Work in an order that the rows' values decide, so that shuffling a table cannot change a sampled answer.
    rows = np.lexsort(values.T)
    above, rng = dominance(values), np.random.default_rng(seed)
    urgency = np.ones(len(rows)) if urgency is None else urgency
    parts = [_Block(rows[part], above, urgency, rng, states) for part in _parts(above, rows)]
    exact = all(part.extensions for part in parts)
    extensions = prod(part.extensions for part in parts) if exact else SAMPLES
    shares = np.zeros(above.shape)
    whole = exact and np.ptp(urgency) == 0
    counts, start = np.zeros(above.shape, object), 0
    for part in parts:
        place = (part.rows, slice(start, start := start + len(part.rows)))
        shares[place] = part.shares
        if whole:
            counts[place] = part.tally * (extensions // part.extensions)
    mean_rank = (shares @ np.arange(len(rows))).round(9)
    tiers = [sorted(tier, key=lambda row: (mean_rank[row], row)) for part in parts for tier in part.tiers()]
    if not whole:
        counts = shares * min(extensions, 10**300)
    return Ranking(list(names), above, tiers, shares, counts, extensions, exact)


def _parts(above: Order, rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    return blocks(above[np.ix_(rows, rows)])


class _Block:
    """Items whose order among themselves is open, and how often each takes each rank."""

    def __init__(
        self,
        rows: NDArray[np.intp],
        above: Order,
        urgency: NDArray[np.float64],
        rng: np.random.Generator,
        states: int,
    ) -> None:
        self.rows, self.above, self.urgency, self.rng = rows, above[np.ix_(rows, rows)], urgency[rows], rng
        counted = (
            count_ranks(self.above, self.urgency, states) if len(rows) > 1 else (1, np.ones((1, 1), object))
        )
        self.tally: NDArray[Any]
        self.extensions, self.tally = counted or (0, sample_ranks(self.above, self.urgency, rng))
        if self.tally.dtype != object:
            # Neither sampling noise nor rounding may part items that stand alike.
            label = alike(self.above, self.urgency)
            sums = np.zeros(self.tally.shape)
            np.add.at(sums, label, self.tally)
            self.tally = sums[label] / np.bincount(label)[label, None]
        self.shares = (self.tally / self.tally[0].sum()).astype(np.float64)

    def tiers(self) -> list[list[int]]:
        """Order the items by their cumulative curves, and repeat on that order until it is total."""
        if len(self.rows) == 1:
            return [self.rows.tolist()]
        curves = (self.tally.cumsum(axis=1) / self.tally[0].sum()).astype(np.float64).round(13)
        mean = curves.sum(axis=1).round(11)
        if not self.extensions:
            # Sampled curves cross by chance in their tails, so compare them where they are well known.
            curves = -np.array([np.searchsorted(curve, _QUANTILES) for curve in curves], np.float64)
        finer = dominance(np.column_stack([curves, mean]))
        if finer.sum() <= self.above.sum():
            return [self.rows[mean == tier].tolist() for tier in np.unique(mean)[::-1]]
        parts = (_Block(part, finer, self.urgency, self.rng, _LATER_STATES) for part in blocks(finer))
        return [self.rows[tier].tolist() for part in parts for tier in part.tiers()]


def _urgency(values: NDArray[np.float64], importance: NDArray[np.float64]) -> NDArray[np.float64]:
    """A weight of w makes the worst item on that indicator w times as likely to come next as the mildest."""
    exponent = np.zeros(len(values))
    for column, weight in zip(values.T, importance / importance.min(), strict=True):
        ordered = np.sort(column)
        midrank = np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right") - 1
        exponent += np.log(weight) * midrank / max(2 * len(values) - 2, 1)
    # Past a millionfold, sums of urgencies would lose the smallest.
    return np.exp(exponent * min(1, 14 / max(exponent.max(), 1))).round(9)
