"""A table of items to rank: their names, and a number for each indicator."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spotmesh.errors import InputError

if TYPE_CHECKING:
    from spotmesh.files import Hints, Table
    from spotmesh.files.table import Source

MAX_ITEMS = 2000
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True, eq=False)
class Indicators:
    names: list[str]
    columns: list[str]
    values: NDArray[np.float64]
    notes: tuple[str, ...] = ()


def from_mapping(rows: Mapping[str, ArrayLike]) -> Indicators:
    if not 1 <= len(rows) <= MAX_ITEMS:
        raise InputError(_wrong_size(len(rows)))
    try:
        values = np.array(list(rows.values()), np.float64).reshape(len(rows), -1)
    except (ValueError, TypeError):
        values = np.empty((0, 0))
    if not values.size or not np.isfinite(values).all():
        raise InputError("each name needs a number for every indicator")
    return Indicators(
        [str(name) for name in rows], [str(number + 1) for number in range(values.shape[1])], values
    )


def from_table(source: "Source", hints: "Hints | None") -> Indicators:
    from spotmesh.files import Hints, read_table  # pandas, which the console's ranking does without

    table = read_table(source, hints or Hints())
    if not 1 <= len(table) <= MAX_ITEMS:
        raise table.error(_wrong_size(len(table)))
    first, *others = _columns(table)
    if not (columns := [name for name in others if not np.isnan(table.numbers_or_nan(name)).all()]):
        raise table.error("expected a column of names, then a column of numbers for each indicator")
    names: dict[str, None] = {}
    for row, name in enumerate(table.text(first)):
        if name in names:
            raise table.error(
                f"{name!r} names two rows (the first column, {first}, must hold the names)", row
            )
        names[name] = None
    left_out = [
        f"left out {name!r}, which holds no numbers ({first!r} names the rows)"
        for name in others
        if name not in columns
    ]
    values = np.column_stack([table.numbers(name) for name in columns])
    return Indicators(list(names), columns, values, (*table.notes, *left_out))


def _columns(table: "Table") -> list[str]:
    """The column of names, then the others."""
    from spotmesh.files.numbers import is_number

    first, *others = table.columns
    if table.file and others and all(map(is_number, others)) and not all(map(_YEAR.fullmatch, others)):
        raise table.error(f"the row of {first!r} holds numbers: put a row above it that names the columns")
    if not first and others and np.isnan(table.numbers_or_nan(others[0])).all():
        # R and pandas number the rows in a first column with no name.
        return others if np.isfinite(table.numbers_or_nan(first)).all() else table.columns
    return table.columns


def _wrong_size(items: int) -> str:
    return f"ranking takes 1 to {MAX_ITEMS:,} items, not {items:,}"
