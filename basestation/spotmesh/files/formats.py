"""A file of any supported format as a grid of text, with the header found among its first rows."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spotmesh.errors import InputError
from spotmesh.files.cells import Cells, read_cells
from spotmesh.files.numbers import is_number
from spotmesh.files.roles import ROLES, simplified
from spotmesh.text import decode

MAX_BYTES = 2**30
MAX_COLUMNS = 100_000
_SAMPLE_ROWS = 120
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", *_WORKBOOKS, *_OPENERS)


@dataclass(frozen=True)
class Grid:
    header: list[str]
    body: list[Cells]
    lines: NDArray[np.int64]
    """Each row's line, were there no line breaks inside cells."""
    separator: str = ""
    notes: list[str] = field(default_factory=list)


def read_grid(path: Path, named: Collection[str]) -> Grid:
    """`named` are column names that the user gave, which help to tell the header from a title."""
    if path.suffix.lower() in _WORKBOOKS:
        return _workbook(path, named)
    text = decode(_contents(path), path)
    if re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text):
        return _json(text, path)
    return _delimited(text, path, named)


def _contents(path: Path) -> bytes:
    too_large = InputError(
        f"the limit for one file is {MAX_BYTES >> 30} GB unpacked: split it into several", path
    )
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            data: bytes = file.read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"it cannot be unpacked: {error}", path) from None
    if len(data) > MAX_BYTES:
        raise too_large
    return data


def _delimited(text: str, path: Path, named: Collection[str]) -> Grid:
    from clevercsv import Detector

    lines = list(islice(io.StringIO(text[: 2**24], newline=None), _SAMPLE_ROWS))
    filled = [line for line in lines if line.strip(" \t\n,;|") and not line.startswith("# ")]
    dialect = Detector().detect("".join(filled[-20:])[:20_000], delimiters=[",", ";", "\t", "|"])
    separator = (dialect and dialect.delimiter) or " "
    try:
        # A line at a time, so that a stray quote in a title does not swallow the header.
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]
    except csv.Error as error:
        raise InputError(f"this is not a table: {error}", path) from None
    top = _header_row(rows, named, path)
    data = text.encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        # One spare column, to see a row that has too many cells.
        header, body = read_cells(data.split(b"\n", top)[-1], separator, max(map(len, rows[top:])) + 1)
    except pd.errors.ParserError as error:
        raise _parser_error(str(error), path, top) from None
    return Grid(header, body, np.arange(top + 2, top + 2 + len(body[0])), separator)


def _parser_error(message: str, path: Path, top: int) -> InputError:
    if match := re.search(r"in line (\d+), saw (\d+)", message):
        return InputError(f"this row has {match[2]} cells, more than the header", path, top + int(match[1]))
    if match := re.search(r"string starting at row (\d+)", message):
        return InputError("a quotation mark is never closed", path, top + int(match[1]) + 1)
    return InputError(f"this is not a table: {message}", path)


def _header_row(rows: list[list[str]], named: Collection[str], path: Path) -> int:
    """The first row as wide as the data, unless it has no usual column name and a later one clearly does."""
    widths = [max((place + 1 for place, cell in enumerate(row) if cell.strip()), default=0) for row in rows]
    used = [width for width in widths if width]
    if not used:
        raise InputError("the file is empty", path)
    if max(used) > MAX_COLUMNS:
        raise InputError(f"the limit is {MAX_COLUMNS:,} columns", path)
    usual = median_high(used[len(used) // 2 :])
    known = {name for names in ROLES.values() for name in names} | {simplified(name) for name in named}
    names = {
        number: {simplified(cell) for cell in rows[number][:50]} & known
        for number, width in enumerate(widths)
        if width >= max(usual - 1, min(usual, 2))
    }
    first = next(number for number in names if widths[number] >= usual or len(names[number]) > 1)
    # A row with a number and no word for time, such as `North,Station,5`, is data.
    clear = [
        number
        for number, found in names.items()
        if found & {"time", "timestamp"}
        or (len(found) > 1 and (found & set(ROLES["time"]) or not any(map(is_number, rows[number]))))
    ]
    return clear[0] if clear and len(names[clear[0]]) > len(names[first]) else first


def _workbook(path: Path, named: Collection[str]) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_contents(path)))
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"this is not a workbook: {error}", path) from None
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        raise InputError("the file is empty", path)
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    rows = [[cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    top = _header_row(rows[:_SAMPLE_ROWS], named, path)
    body = list(np.array(rows, object)[top + 1 :].T)
    notes = [f"{path}: only the largest sheet, {sheet.name!r}, was read"] if len(sheets) > 1 else []
    return Grid(rows[top], body, np.arange(top + 1, len(rows)) + 1, notes=notes)


def cell_text(cell: object) -> str:
    """A typed cell as it would be written. Spreadsheets hold the site `12` as 12.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _json(text: str, path: Path) -> Grid:
    """JSON Lines, a list of objects, an object that holds such a list, or GeoJSON."""
    decoder, space = json.JSONDecoder(parse_float=str, parse_int=str), re.compile(r"\s*")
    documents, lines, line, end = [], [], 1, 0
    try:
        while (start := space.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", end, start)
            document, end = decoder.raw_decode(text, start)
            documents.append(document)
            lines.append(line)
    except json.JSONDecodeError as error:
        raise InputError(f"this is not valid JSON: {error.msg}", path, error.lineno) from None
    except RecursionError:
        raise InputError("this JSON is nested too deeply to be a table", path) from None
    records = documents if len(documents) > 1 else _records_in(documents[0])
    if not all(isinstance(record, dict) for record in records):
        raise InputError("a JSON table is a list of objects, one for each row", path)
    rows = [_feature(record) if record.get("type") == "Feature" else record for record in records]
    body = pd.DataFrame(rows, index=lines if len(documents) > 1 else [0] * len(rows), dtype=object)
    cells = body.fillna("").astype(str).to_numpy(object)
    return Grid(list(body.columns), list(cells.T), body.index.to_numpy(np.int64))


def _records_in(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    lists = [
        part for part in document.values() if isinstance(part, list) and part and isinstance(part[0], dict)
    ]
    return lists[0] if len(lists) == 1 else [document]


def _feature(feature: dict[str, Any]) -> dict[str, Any]:
    row = {"id": feature["id"]} if "id" in feature else {}
    match feature.get("properties"):
        case dict(properties):
            row |= properties
    match feature.get("geometry"):
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            row |= {"lon": lon, "lat": lat}
    return row
