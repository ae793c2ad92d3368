"""What a file holds besides its data: empty rows and columns, comments, units, totals, repeated headers."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from spotmesh.files.numbers import MISSING, starts_as_number

if TYPE_CHECKING:
    from spotmesh.files.table import Table


def tidied(table: Table) -> Table:
    filled, heading = np.zeros(len(table), np.int32), np.ones(len(table), bool)
    for column in table.data:
        filled += (column.cells != "")[column.codes]
        heading &= (column.cells == column.name)[column.codes]
    data = [column for column in table.data if column.name or (column.cells != "").any()]
    if len(data) > 1:
        comments = np.array([cell.startswith(("#", "```")) for cell in data[0].cells], bool)
        heading |= (filled == 1) & comments[data[0].codes]
    if table.columns[:2] == ["a", "b"]:
        heading &= filled == 1  # not a repeated header, but the edge that joins the sites a and b
    if data and not data[-1].name:
        row = int((data[-1].cells != "")[data[-1].codes].argmax())
        raise table.error("this row has more cells than the header: is a separator inside a value?", row)
    table, kept = replace(table, data=data), (filled > 0) & ~heading
    for row, what in _asides(table, np.flatnonzero(kept)):
        kept[row] = False
        table.notes.append(str(table.error(f"a row of {what} was left out", row)))
    return table if kept.all() else table.take(kept)


def _asides(table: Table, rows: NDArray[np.intp]) -> list[tuple[int, str]]:
    """A first row of units and a last row of totals, where there are such."""
    if len(rows) < 2:
        return []
    first, second, last = ([column.cell(row) for column in table.data] for row in rows[[0, 1, -1]])
    asides = [(int(rows[0]), "units")] if _are_units(first, second) else []
    if re.fullmatch(r"(grand )?totals?:?|summe|sum|gesamt", last[0].lower()):
        asides.append((int(rows[-1]), "totals"))
    return asides


def _are_units(row: list[str], below: list[str]) -> bool:
    """The row names nothing, and has only dashes, or words over numbers."""
    nameless = any(row[1:]) and row[0][:1] + row[0][-1:] in ("", "()", "[]")
    return nameless and all(
        cell in ("", "-")
        or (starts_as_number(under) and not starts_as_number(cell) and cell.lower() not in MISSING)
        for cell, under in zip(row[1:], below[1:], strict=True)
    )
