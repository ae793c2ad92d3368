"""CSV that a spreadsheet opens as text, never as formulas, and that reads back unchanged."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_cell(text: str) -> str:
    """Text that would start a formula gets an apostrophe in front."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """Undo `as_cell`, and the `="001"` by which spreadsheets keep leading zeros."""
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Pass numbers as numbers: a negative one in a string would be guarded as text."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_cell, header))
    writer.writerows([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
