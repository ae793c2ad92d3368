"""A user's table: its columns by role, as text, numbers or times, with the line of any cell at fault."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.errors import InputError, suggestion
from spotmesh.files.cells import Cells, distinct_bytes
from spotmesh.files.formats import cell_text, read_grid
from spotmesh.files.hints import NO_HINTS, Hints
from spotmesh.files.numbers import MISSING, decimal_marks, doubtful, parse_numbers, without_symbol
from spotmesh.files.roles import ROLES, simplified
from spotmesh.files.tidying import tidied
from spotmesh.files.times import CellError, from_wall_clock, numeric_times, parse_times, unix_seconds
from spotmesh.files.writing import from_cell
from spotmesh.text import canonical

Source = str | PathLike[str] | pd.DataFrame
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
_LAST_TIME = 253_402_300_799  # the end of the year 9999


@dataclass(frozen=True, eq=False)
class Column:
    """Each distinct cell is kept, and parsed, once."""

    name: str
    cells: NDArray[np.object_]
    codes: NDArray[np.int32]
    """Each row's index into `cells`."""
    typed: "pd.Index[Any] | None" = None
    """The cells as a data frame held them, where those were numbers or times."""

    @classmethod
    def of(cls, name: str, values: "pd.Series[Any]") -> "Column":
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        cells = [canonical(cell) if isinstance(cell, str) else cell_text(cell) for cell in distinct.tolist()]
        text = np.where(pd.isna(distinct), "", np.array(cells, object))
        return cls(name, text, codes.astype(np.int32), distinct if distinct.dtype.kind in "iufM" else None)

    @classmethod
    def of_text(cls, name: str, cells: Cells) -> "Column":
        codes, distinct = distinct_bytes(cells) if cells.dtype.kind == "S" else pd.factorize(cells)
        spelt = map(str.strip if "".join(distinct).isascii() else canonical, distinct)
        return cls(name, np.fromiter(spelt, object, len(distinct)), codes.astype(np.int32))

    def cell(self, row: int) -> str:
        return str(self.cells[self.codes[row]])

    def blank(self) -> Mask:
        """The rows that are empty or hold a mark for a missing value."""
        return np.array([cell.lower() in MISSING for cell in self.cells], bool)[self.codes]


@dataclass(frozen=True, eq=False)
class Table:
    """Wherever a method takes a `column`, that is a role such as `site`, or a column's own name."""

    file: Path | None
    data: list[Column]
    lines: NDArray[np.int64]
    hints: Hints = NO_HINTS
    separator: str = ""
    notes: list[str] = field(default_factory=list)
    """What the user should be told about how it was read."""

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def columns(self) -> list[str]:
        return [column.name for column in self.data]

    @cached_property
    def _named(self) -> dict[str, list[Column]]:
        named: dict[str, list[Column]] = {}
        for column in self.data:
            named.setdefault(column.name, []).append(column)
        return named

    @cached_property
    def _simplified(self) -> dict[str, str]:
        return {simplified(name): name for name in reversed(self.columns)}

    def find(self, column: str) -> str | None:
        """The name that the table has for it."""
        given = self.hints.columns.get(column)
        if (given or column) in self._named:
            return given or column
        names = (simplified(given),) if given else ROLES.get(column, (simplified(column),))
        return next((self._simplified[name] for name in names if name in self._simplified), None)

    def has(self, column: str) -> bool:
        return self.find(column) is not None

    def __getitem__(self, column: str) -> Column:
        name = self.find(column)
        if name is None and column in self.hints.columns:
            given = self.hints.columns[column]
            raise self.error(f"there is no column {given!r}: {suggestion(given, self.columns)}")
        if name is None:
            found = ", ".join(self.columns[:12])[:200]
            raise self.error(
                f"there is no {column!r} column among {found}: name it with --column {column}=NAME"
            )
        if len(self._named[name]) > 1:
            raise self.error(f"two columns are called {name!r}")
        return self._named[name][0]

    def take(self, rows: NDArray[Any]) -> "Table":
        """Some of the rows, by index or mask."""
        data = []
        for column in self.data:
            codes, used = pd.factorize(column.codes[rows])
            typed = None if column.typed is None else column.typed[used]
            data.append(Column(column.name, column.cells[used], codes.astype(np.int32), typed))
        return replace(self, data=data, lines=self.lines[rows])

    def error(self, cause: str, row: int | None = None) -> InputError:
        if row is None:
            return InputError(cause, self.file)
        if not self.lines[row]:
            return InputError(f"row {row + 1}: {cause}", self.file)
        return InputError(cause, self.file, int(self.lines[row]))

    def cell_error(self, column: str, row: int, expected: str) -> InputError:
        found = self[column]
        cell = found.cell(row)
        return self.error(f"{found.name} is {repr(cell[:60]) if cell else 'empty'}, not {expected}", row)

    def text(self, column: str, missing: bool = False) -> NDArray[np.object_]:
        """An empty cell is an error unless `missing` allows it."""
        found = self[column]
        text: NDArray[np.object_] = np.array([from_cell(cell) for cell in found.cells], object)[found.codes]
        if not missing and (empty := text == "").any():
            raise self.error(f"{found.name} is empty", int(empty.argmax()))
        return text

    def note_lookalikes(self, column: str) -> None:
        """Ids are exact, so one that was typed in two ways counts twice. Say so."""
        found, spellings = self[column], dict[str, str]()
        for code, cell in enumerate(found.cells):
            first = spellings.setdefault(normalize("NFKC", cell).casefold().rstrip("."), cell)
            if first != cell:
                cause = f"{cell!r} and {first!r} in {found.name} look alike, but are taken to differ"
                self.notes.append(str(self.error(cause, int((found.codes == code).argmax()))))
                return

    def numbers(self, column: str, missing: bool = False) -> Floats:
        """With `missing`, an empty cell or a mark such as NA gives NaN. Any other text is an error."""
        values = self.numbers_or_nan(column)
        self._refuse_gaps(column, values, missing, "a number")
        return values

    def times(self, column: str, missing: bool = False) -> Floats:
        """Unix seconds, to the millisecond."""
        values = self.times_or_nan(column)
        self._refuse_gaps(column, values, missing, self.time_wanted)
        return values

    @property
    def time_wanted(self) -> str:
        zone = "" if self.hints.timezone == "UTC" else f" that exists in {self.hints.timezone}"
        return f"a time{zone}, such as 2026-04-03T14:30:00Z"

    def _refuse_gaps(self, column: str, values: Floats, missing: bool, expected: str) -> None:
        wrong = np.isnan(values)
        if missing and wrong.any():
            wrong &= ~self[column].blank()
        if wrong.any():
            raise self.cell_error(column, int(wrong.argmax()), expected)

    def numbers_or_nan(self, column: str) -> Floats:
        found = self[column]
        if found.typed is not None and found.typed.dtype.kind != "M":
            values = found.typed.to_numpy(np.float64, na_value=np.nan)
        else:
            found = replace(found, cells=without_symbol(found.cells))
            values = parse_numbers(found.cells, self._decimal_mark(found))
        return np.where(np.isfinite(values), values, np.nan)[found.codes]

    def _decimal_mark(self, column: Column) -> str:
        if self.hints.decimal:
            return self.hints.decimal
        if len(marks := decimal_marks(column.cells)) == 1:
            return marks.pop()
        if (cell := doubtful(column.cells)) is None:
            return "."
        mark = cell[-4]
        # Degrees never reach a thousand, and a column that groups thousands does so in every cell.
        if column.name in (self.find("lat"), self.find("lon")) or any(
            re.match(r"-?\d{4}", c) for c in column.cells
        ):
            return mark
        if len(marks := decimal_marks(chain.from_iterable(other.cells[:1000] for other in self.data))) == 1:
            return marks.pop()
        if mark == "." and self.separator != ";":
            return mark
        row = int((column.cells[column.codes] == cell).argmax())
        cause = f"{cell!r} in {column.name} is ambiguous, with a decimal mark or a thousands separator"
        raise self.error(f"{cause}: pass --decimal . or --decimal ,", row)

    def times_or_nan(self, column: str) -> Floats:
        found = self._with_date(column)
        try:
            seconds, local = self._parse_times(found)
        except CellError as error:
            raise self.error(str(error), int((found.codes == error.cell).argmax())) from None
        seconds = np.where(np.abs(seconds) <= _LAST_TIME, np.round(seconds, 3), np.nan)[found.codes]
        rows = np.flatnonzero(local[found.codes]) if self.hints.timezone != "UTC" else np.empty(0, int)
        if len(rows):
            series = np.zeros(len(self), np.int64)
            for role in filter(self.has, ("site", "channel")):
                series = series * len(self[role].cells) + self[role].codes
            try:
                seconds[rows] = from_wall_clock(seconds[rows], self.hints.timezone, series[rows])
            except CellError as error:
                raise self.error(str(error), rows[error.cell]) from None
        return seconds

    def _parse_times(self, column: Column) -> tuple[Floats, Mask]:
        if isinstance(column.typed, pd.DatetimeIndex):
            return unix_seconds(column.typed), np.full(len(column.cells), column.typed.tz is None)
        sample = [cell for cell in column.cells[:100] if cell]
        numeric = [cell for cell in sample if re.fullmatch(r"-?\d+([.,][\deE+]+)?", cell)]
        if len(numeric) > len(sample) / 2:
            seconds, local = numeric_times(
                parse_numbers(column.cells, "," if "," in "".join(numeric) else ".")
            )
            return seconds, np.full(len(seconds), local)
        return parse_times(column.cells, self.hints.date_order)

    def _with_date(self, column: str) -> Column:
        """The time column, joined to the date where the two are kept apart."""
        if column != "time" or not (self.has("date") and self.has("clock")):
            return self[column]
        date, clock = self["date"], self["clock"]
        if not any(re.match(r"\d\d?:\d\d", cell) for cell in clock.cells[:100]):
            return self[column]
        codes, pairs = pd.factorize(date.codes.astype(np.int64) * len(clock.cells) + clock.codes)
        days, clocks = np.divmod(pairs, len(clock.cells))
        dates = np.array([cell.removesuffix(" 00:00:00") for cell in date.cells], object)
        return Column(clock.name, dates[days] + " " + clock.cells[clocks], codes.astype(np.int32))


def read_table(source: Source, hints: Hints = NO_HINTS) -> Table:
    """Read CSV with any separator, Excel, JSON, JSON Lines or GeoJSON, packed or not, or a data frame."""
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index() if any(source.index.names) else source
        data = [Column.of(str(name).strip(), values) for name, values in frame.items()]
        return Table(None, data, np.zeros(len(frame), np.int64), hints)
    if not isinstance(source, str | PathLike):
        raise InputError(f"a table is a data frame or a file's path, not a {type(source).__name__}")
    path = Path(source)
    grid = read_grid(path, hints.columns.values())
    names = [from_cell(canonical(name)) for name in grid.header]
    data = [Column.of_text(name, cells) for name, cells in zip(names, grid.body, strict=True)]
    lines = grid.lines
    for column in data if grid.separator else ():
        if "\n" in "".join(column.cells):
            breaks = np.array([cell.count("\n") for cell in column.cells])[column.codes]
            lines = lines + np.cumsum(breaks) - breaks
    return tidied(Table(path, data, lines, hints, grid.separator, grid.notes))
