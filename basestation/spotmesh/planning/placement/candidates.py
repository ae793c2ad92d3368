"""Which sensors could go where, from the user's tables of sites and types."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.files import Hints, Table, read_table
from spotmesh.files.table import Source
from spotmesh.planning.placement.problem import Candidates, Floats

_YES = {"1", "1.0", "true", "yes", "y", "x"}
_NO = {"", "0", "0.0", "false", "no", "n"}


@dataclass(frozen=True, eq=False)
class Types:
    names: list[str]
    cost: Floats
    threshold: Floats
    """The least concentration that each notices."""


def read_types(source: Source | None, threshold: float, hints: Hints) -> Types:
    """A table of `type`, `cost` and `threshold`; with none, one nameless type that costs 1."""
    if source is None:
        return Types([""], np.ones(1), np.array([threshold]))
    table = read_table(source, hints)
    return Types(distinct(table, "type"), amounts(table, "cost", 1.0), amounts(table, "threshold", threshold))


def each_type_at(sites: list[str], types: Types, table: Table | None) -> Candidates:
    """Every type at every site, all of the first type first.

    In the table of sites, `cost` is that of fitting one out and `installed` names the type that is there.
    """
    pairs = [(site, kind) for kind in types.names for site in sites]
    cost, installed = np.repeat(types.cost, len(sites)), np.zeros(len(pairs), bool)
    if table is not None and table.has("cost"):
        cost = np.tile(amounts(table, "cost"), len(types.names)) + (cost if types.names != [""] else 0)
    if table is not None and table.has("installed"):
        there = table.text("installed", missing=True)
        named = np.array([there == kind for kind in types.names]) & (there != "")
        if len(types.names) == 1:
            named[0] |= flags(table, "installed", named[0])
        elif (wrong := flags(table, "installed", named.any(axis=0))).any():
            raise table.cell_error("installed", int(wrong.argmax()), "one of the types")
        installed = named.ravel()
    ids = [f"{site}:{kind}" if kind else site for site, kind in pairs]
    return Candidates(ids, [site for site, _ in pairs], [kind for _, kind in pairs], cost, installed)


def distinct(table: Table, column: str) -> list[str]:
    names = table.text(column)
    if not len(names):
        raise table.error("it has no rows")
    if (repeated := pd.Index(names).duplicated()).any():
        raise table.error(f"{names[repeated.argmax()]!r} is listed twice", int(repeated.argmax()))
    return list(names)


def amounts(table: Table, column: str, default: float | None = None) -> Floats:
    """Numbers of zero or more. With a default, the column may be absent."""
    if default is not None and not table.has(column):
        return np.full(len(table), default)
    values = table.numbers(column)
    if (negative := values < 0).any():
        raise table.cell_error(column, int(negative.argmax()), "zero or more")
    return values


def weights(table: Table, *columns: str) -> Floats:
    """The first of those columns that the table has; otherwise all rows weigh alike."""
    column = next(filter(table.has, columns), columns[0])
    values = amounts(table, column, 1.0)
    if not values.any():
        raise table.error(f"no {column} is above zero")
    return values


def flags(table: Table, column: str, skipped: NDArray[np.bool_] | bool = False) -> NDArray[np.bool_]:
    words = [word.lower() for word in table.text(column, missing=True)]
    yes, no = (np.array([word in meaning for word in words], bool) for meaning in (_YES, _NO))
    if (wrong := ~(yes | no | skipped)).any():
        raise table.cell_error(column, int(wrong.argmax()), "yes or no")
    return np.where(skipped, False, yes)
